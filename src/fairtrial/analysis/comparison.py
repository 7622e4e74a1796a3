"""An arm against its baseline, case by case. A decision must hold with the undecided trials set either way."""

from collections import Counter
from enum import StrEnum

from msgspec import Struct

from fairtrial.analysis.grid import MISSING, Grid, pair_cases
from fairtrial.stats.paired import mcnemar, newcombe_paired, paired_interval


class Decision(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    EQUIVALENT = "equivalent"
    NO_WORSE = "no_worse"
    UNDECIDED = "undecided"


class Bounds(Struct, frozen=True):
    low: float
    high: float


class Comparison(Struct, frozen=True):
    baseline: str
    arm: str
    cases: int
    difference: float | None
    """Over the cases that are decided on both sides."""
    low: float | None
    """With every undecided trial set against the arm."""
    high: float | None
    """With every undecided trial set for it."""
    p: float | None
    decision: Decision
    alpha: float
    undecided_trials: int = 0
    broken: str | None = None
    """The side that crashed on every trial."""
    mcnemar_p: float | None = None
    newcombe: Bounds | None = None


class Side(Struct, frozen=True):
    name: str
    rows: list[bytes]
    """For each case, the verdict letters of its repeats."""
    broken: bool = False


def side(grid: Grid, arm: str) -> Side:
    return Side(arm, grid.rows(arm), arm in grid.broken)


def compare(baseline: Side, arm: Side, alpha: float = 0.05, margin: float | None = None) -> Comparison:
    pairs = Counter(zip(baseline.rows, arm.rows, strict=True))
    worst: Counter[float] = Counter()
    best: Counter[float] = Counter()
    total, both_decided, undecided = 0.0, 0, 0
    for (old, new), count in pairs.items():
        (old_passed, old_failed), (new_passed, new_failed) = ((row.count(b"P"), row.count(b"F")) for row in (old, new))
        worst[new_passed / len(new) - (len(old) - old_failed) / len(old)] += count
        best[(len(new) - new_failed) / len(new) - old_passed / len(old)] += count
        undecided += count * (len(old) + len(new) - old_passed - old_failed - new_passed - new_failed)
        if old_passed + old_failed and new_passed + new_failed:
            total += count * (new_passed / (new_passed + new_failed) - old_passed / (old_passed + old_failed))
            both_decided += count
    names, broken = (baseline.name, arm.name, len(arm.rows)), next((s.name for s in (baseline, arm) if s.broken), None)
    if broken or not both_decided:
        return Comparison(*names, None, None, None, None, Decision.UNDECIDED, alpha, undecided, broken)
    against, in_favour = paired_interval(worst, alpha), paired_interval(best, alpha)
    low, high = against.low, in_favour.high
    sums = [sum(value * count for value, count in extreme.items()) for extreme in (worst, best)]
    p = against.p if sums[0] > 0 else in_favour.p if sums[1] < 0 else 1.0
    textbook = _textbook(pairs) if len(baseline.rows[0]) == len(arm.rows[0]) == 1 else (None, None)
    return Comparison(
        *names, total / both_decided, low, high, p, decide(low, high, margin), alpha, undecided, None, *textbook
    )


def decide(low: float, high: float, margin: float | None) -> Decision:
    if low > 0:
        return Decision.BETTER
    if margin is not None and low > -margin:
        return Decision.EQUIVALENT if high < margin else Decision.NO_WORSE
    return Decision.WORSE if high < 0 else Decision.UNDECIDED


def _textbook(pairs: Counter[tuple[bytes, bytes]]) -> tuple[float, Bounds]:
    both, arm_only, baseline_only, neither = (pairs[old, new] for new in (b"P", b"F") for old in (b"P", b"F"))
    return mcnemar(arm_only, baseline_only), Bounds(*newcombe_paired(both, arm_only, baseline_only, neither))


def matching_arms(old: Grid, new: Grid) -> dict[str, str]:
    """For each new arm that has one, its old counterpart: the one of that name, or the only one."""
    if len(old.arms) == 1 and not old.arms.keys() & new.arms.keys():
        return dict.fromkeys(new.arms, next(iter(old.arms)))
    return {name: name for name in new.arms if name in old.arms}


def paired_sides(old: Grid, new: Grid, old_arm: str, new_arm: str, *, count_vanished: bool) -> tuple[Side, Side]:
    """The cases that two runs share. With `count_vanished`, a case that was dropped stays in, as undecided."""
    before, after, pairing = old.rows(old_arm), new.rows(new_arm), pair_cases(old, new)
    pairs = [(before[earlier], after[index]) for index, earlier in enumerate(pairing) if earlier is not None]
    if count_vanished:
        pairs += [(before[index], MISSING * new.repeats) for index in set(range(old.kept)).difference(pairing)]
    return (
        Side(old_arm, [row for row, _ in pairs], old_arm in old.broken),
        Side(new_arm, [row for _, row in pairs], new_arm in new.broken),
    )
