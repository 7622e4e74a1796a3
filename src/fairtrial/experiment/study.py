"""Runs and tables in one shape: arms with a score for each case, ready to be compared."""

from msgspec import Struct, field

from fairtrial.analysis.contrasts import Samples
from fairtrial.analysis.measures import Measure
from fairtrial.analysis.results import Results
from fairtrial.analysis.scores import Clusters, Row, Tagged, clusters_of
from fairtrial.analysis.summary import ArmSummary


class Failures(Struct, frozen=True):
    by_check: dict[str, int] = field(default_factory=dict)
    """Failed trials, under each gating check that failed, or under their cause."""
    by_class: dict[str, int] = field(default_factory=dict)
    """Failing cases, by their triage note."""


class Effort(Struct, frozen=True):
    seconds_per_success: float | None = None
    first_success: Measure | None = None
    """The seconds that a case's repeats took, up to the first that passed; over the cases that had one."""


class Column(Struct, frozen=True):
    """One arm."""

    rows: dict[int, Row]
    """By the case's number in the study, for the cases that the arm has."""
    summary: ArmSummary
    samples: dict[str, Samples]
    failures: Failures = field(default_factory=Failures)
    effort: Effort = Effort()
    probes: tuple[str, ...] = ()
    unsettled: frozenset[str] = frozenset()
    """Measures that can be shown, but not yet compared."""
    evidence: frozenset[tuple[str, str]] = frozenset()
    """The runs and arms that its trials were first recorded in."""


class Study(Struct, frozen=True):
    name: str
    ids: list[str]
    columns: dict[str, Column]
    pairs: list[tuple[str, str]]
    """What is compared by default: a baseline, and an arm."""
    tagged: Tagged = field(default_factory=dict)
    cluster: str | None = None
    """A tag."""
    notes: list[str] = field(default_factory=list)
    runs: list[Results] = field(default_factory=list)
    graded_alike: bool = True

    def clusters(self) -> Clusters | None:
        return clusters_of(self.tagged, self.cluster, len(self.ids))
