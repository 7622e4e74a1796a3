"""The conditions that a run must meet."""

from typing import Annotated, Literal

from msgspec import Meta

from fairtrial.records.evidence import Positive, Record

Share = Annotated[float, Meta(gt=0, le=1)]
BOUND = r"^(mean|median|min|max|total|p[1-9]\d?)_at_(least|most)$"
Bound = Annotated[str, Meta(pattern=BOUND, examples=["mean_at_least", "p95_at_most"])]
Claim = Literal["better", "no_worse", "equivalent"]


class Steadiness(Record, frozen=True):
    """How alike the repeats must be."""

    identical_outputs: Share | None = None
    """The least share of cases whose repeats all give the same output."""
    latency_range: Positive | None = None
    """The most that the repeats' median times may differ, as a share of the middle one."""


class Gate(Record, frozen=True):
    """All conditions must hold, on every arm but the baseline."""

    pass_rate: Share | None = None
    """The least share of trials that must pass."""
    tags: dict[str, Share] | None = None
    """The same for the cases with a tag, such as `{"priority=P0": 1.0}`."""
    checks: dict[str, Share] | None = None
    """The same for one named check."""
    metrics: dict[str, dict[Bound, float]] | None = None
    """Bounds on measures, such as `{seconds: {p95_at_most: 3}}`."""
    comparison: Claim | None = None
    """How each arm must stand against the baseline."""
    margin: Share | None = None
    """The loss in pass rate that `no_worse` accepts, and the difference that `equivalent` does."""
    stability: Steadiness | None = None
    """Such as `{identical_outputs: 1.0, latency_range: 0.1}`."""
