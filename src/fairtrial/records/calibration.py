"""The part of a calibration that `drift` reads. Whoever writes one may add fields, by subclassing."""

from msgspec import Struct

from fairtrial.records.evidence import Positive, Record


class ItemResult(Record, frozen=True):
    """What a judge made of one item. All three are None if its reply was unreadable."""

    verdict: str | None = None
    score: float | None = None
    passed: bool | None = None
    """The result of the gate that its score is held against."""


class Scorecard(Struct, frozen=True, kw_only=True):
    """One judge, or one panel, on one set of labelled items."""

    recall: float | None = None
    precision: float | None = None
    pass_rate: float | None = None
    rates: dict[str, float | None] = {}
    """Further shares to watch, by name."""
    gates: dict[str, bool] = {}
    """Conclusions about the judge as a whole, such as `better than chance`."""
    scale: Positive = 100
    """The top of the scores' range. A point is a hundredth of it."""
    results: dict[str, ItemResult]


class Calibration(Struct, frozen=True):
    judges: dict[str, Scorecard]
