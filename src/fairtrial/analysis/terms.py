"""The terms of a comparison: what is claimed, and how much evidence that takes."""

from math import inf

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.records.gate import Claim, Gate
from fairtrial.records.plans import ALPHA, PASS_RATE, Plan
from fairtrial.records.verdicts import Outcome


class Terms(Struct, frozen=True):
    alpha: float = ALPHA
    margin: float | None = None
    claim: Claim = "better"
    sides: int = 2

    @property
    def tail(self) -> float:
        """The chance that the lower bound is too high. The upper bound always gets half of alpha."""
        return self.alpha / self.sides

    @property
    def floor(self) -> float:
        """The claim is that the difference is above this, and below the ceiling."""
        return 0.0 if self.claim == "better" else -(self.margin or 0.0)

    @property
    def ceiling(self) -> float:
        return (self.margin or 0.0) if self.claim == "equivalent" else inf

    @property
    def name(self) -> str:
        if self.claim == "better":
            return "better than the baseline"
        relation = "no worse than" if self.claim == "no_worse" else "equivalent to"
        return f"{relation} the baseline, within {self.margin:g}"

    def shared_by(self, comparisons: int) -> "Terms":
        return replace(self, alpha=self.alpha / max(1, comparisons))

    def judge(self, low: float | None, high: float | None) -> Outcome:
        """Green if the whole interval bears the claim out, red if none of it does."""
        if low is None or high is None:
            return Outcome.UNDECIDED
        if low > self.floor and high < self.ceiling:
            return Outcome.GREEN
        return Outcome.RED if high <= self.floor or low >= self.ceiling else Outcome.UNDECIDED


def terms_of(plan: Plan | None, gate: Gate | str | None, measure: str = PASS_RATE) -> Terms:
    """A plan's claim is about its primary measure, and a gate's about the pass rate."""
    stated = gate if isinstance(gate, Gate) and measure == PASS_RATE else Gate()
    plan = plan or Plan()
    if plan.primary != measure:
        return Terms(plan.alpha, stated.margin, stated.comparison or "better")
    claim = plan.claim or stated.comparison or ("no_worse" if plan.margin and not plan.effect else "better")
    return Terms(plan.alpha, plan.margin or stated.margin, claim, 1 if plan.sides in ("one", "1") else 2)
