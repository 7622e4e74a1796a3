"""What `plan` has to say."""

from msgspec import Struct

from fairtrial.experiment.forecast import Forecast
from fairtrial.records.plans import Deviation, Try


class Sealed(Struct, frozen=True):
    file: str
    id: str
    sealed: str
    changed: list[str]
    """Since it was sealed or last amended. While there is any, `run` refuses."""
    exploratory: list[str]
    """Why no further run can be confirmatory."""
    deviations: tuple[Deviation, ...]
    tries: list[Try]


class Planned(Struct, frozen=True):
    forecast: Forecast
    differences: dict[str, list[str]]
    """How each arm differs from the baseline."""
    lock: Sealed | None
    gated: bool
    rejected: int
