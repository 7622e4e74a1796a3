"""What `compare` is asked, and what it finds."""

from typing import Literal

from msgspec import Struct

from fairtrial.analysis.comparison import Comparison
from fairtrial.analysis.frontier import Frontier
from fairtrial.analysis.measures import Contrast
from fairtrial.analysis.rates import Counts
from fairtrial.analysis.slices import Slice
from fairtrial.analysis.standing import Standing
from fairtrial.analysis.summary import ArmSummary
from fairtrial.experiment.study import Effort, Failures
from fairtrial.records.gate import Claim
from fairtrial.records.verdicts import Outcome


class Asked(Struct, frozen=True, kw_only=True):
    """What is left out is as the run has it."""

    baseline: str | None = None
    only: tuple[str, ...] = ()
    """The arms to compare with the baseline."""
    undecided: Literal["unknown", "fail"] = "unknown"
    cluster: str | None = None
    alpha: float | None = None
    margin: float | None = None
    sequential: bool = False
    seed: int | None = None
    unpaired: bool = False
    require: Claim | None = None


class Pairing(Struct, frozen=True):
    """Goes with the comparison at the same place."""

    baseline: str
    arm: str
    only_baseline: list[str]
    """Cases that the other side lacks. They are left out of the comparison."""
    only_arm: list[str]
    claims: dict[Claim, Outcome]
    """Superiority and, with a margin, non-inferiority and equivalence. Here those cases count as undecided."""


class Compared(Struct, frozen=True, kw_only=True):
    name: str
    outcome: Outcome
    status: Literal["confirmatory", "exploratory"]
    arms: dict[str, ArmSummary]
    comparisons: list[Comparison]
    pairings: list[Pairing]
    required: Claim | None
    cases_used: int | None
    """By the sequential rule, in the comparison that took longest."""
    measures: list[Contrast]
    effort: dict[str, Effort]
    probes: dict[str, dict[str, Counts]]
    failures: dict[str, Failures]
    slices: list[Slice]
    frontier: Frontier | None
    plans: list[Standing]
    """Of those runs that had one."""
    notes: list[str]
