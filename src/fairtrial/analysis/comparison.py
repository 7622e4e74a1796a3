"""An arm against its baseline, case by case. A decision must hold with the undecided trials set either way."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.analysis.grid import MISSING, Grid, pair_cases
from fairtrial.analysis.scores import Clusters, Row, Score, by_cluster, scored
from fairtrial.analysis.terms import Terms
from fairtrial.records.plans import ALPHA
from fairtrial.stats.paired import Interval, clustered_interval, mcnemar, newcombe_paired, paired_interval

Pairs = Mapping[tuple[Score, Score], int]
"""Counts the cases by their scores on the baseline and on the arm."""
_PASSED, _FAILED = Score(1, 1, 1), Score(0, 1, 1)


class Decision(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    EQUIVALENT = "equivalent"
    NO_WORSE = "no_worse"
    UNDECIDED = "undecided"


class Bounds(Struct, frozen=True):
    low: float
    high: float


class Step(Struct, frozen=True):
    """A sequential interval, after so many cases."""

    cases: int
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
    wins: int = 0
    ties: int = 0
    losses: int = 0
    nnt: float | None = None
    """The number needed to treat: cases for one more pass. Negative, for one fewer."""
    margin: float | None = None
    sides: int = 2
    clusters: int | None = None
    two_proportion_p: float | None = None
    """The textbook test, where the design is unpaired."""
    cases_used: int | None = None
    """By the sequential rule."""
    path: tuple[Step, ...] = ()


class Side(Struct, frozen=True):
    name: str
    rows: Sequence[Row]
    """One for each case."""
    broken: bool = False
    clusters: Clusters | None = None

    def part(self, cases: Sequence[int]) -> "Side":
        clusters = self.clusters and [self.clusters[index] for index in cases]
        return Side(self.name, [self.rows[index] for index in cases], self.broken, clusters)


def side(grid: Grid, arm: str, clusters: Clusters | None = None) -> Side:
    return Side(arm, grid.rows(arm), arm in grid.broken, clusters)


def compare(baseline: Side, arm: Side, alpha: float = ALPHA, margin: float | None = None) -> Comparison:
    return compare_on(Terms(alpha, margin), baseline, arm)


def compare_on(terms: Terms, baseline: Side, arm: Side) -> Comparison:
    """For a number of cases that was fixed beforehand."""
    pairs = _scored(Counter(zip(baseline.rows, arm.rows, strict=True)))
    found = describe(terms, baseline, arm, pairs)
    if found.difference is None:
        return found
    if arm.clusters is None:
        return _with_textbook(conclude(terms, found, _interval(terms, [pairs], _unclustered)), pairs)
    groups = list(map(_scored, by_cluster(zip(baseline.rows, arm.rows, strict=True), arm.clusters)))
    found = replace(conclude(terms, found, _interval(terms, groups, clustered_interval)), clusters=len(groups))
    return _with_textbook(found, pairs)


def _scored(rows: Mapping[tuple[Row, Row], int]) -> Pairs:
    pairs: Counter[tuple[Score, Score]] = Counter()
    for (old, new), count in rows.items():
        pairs[scored(old), scored(new)] += count
    return pairs


def describe(terms: Terms, baseline: Side, arm: Side, pairs: Pairs) -> Comparison:
    """The counts and the difference, with nothing decided yet."""
    undecided = sum(count * (score.trials - score.decided) for pair, count in pairs.items() for score in pair)
    broken = next((each.name for each in (baseline, arm) if each.broken), None)
    names = baseline.name, arm.name, sum(pairs.values())
    found = Comparison(*names, None, None, None, None, Decision.UNDECIDED, terms.alpha, undecided, broken)
    found = replace(found, margin=terms.margin, sides=terms.sides)
    gaps = [(new.mean - old.mean, count) for (old, new), count in pairs.items() if old.decided and new.decided]
    if broken or not gaps:
        return found
    decided = sum(count for _, count in gaps)
    wins, losses = sum(count for gap, count in gaps if gap > 0), sum(count for gap, count in gaps if gap < 0)
    difference = sum(gap * count for gap, count in gaps) / decided
    nnt = 1 / difference if abs(difference) > 1e-12 else None
    return replace(found, difference=difference, wins=wins, ties=decided - wins - losses, losses=losses, nnt=nnt)


def extremes(pairs: Pairs) -> tuple[Counter[float], Counter[float]]:
    """The cases' differences with the undecided trials set against the arm, and set for it."""
    worst: Counter[float] = Counter()
    best: Counter[float] = Counter()
    for (old, new), count in pairs.items():
        worst[new.worst - old.best] += count
        best[new.best - old.worst] += count
    return worst, best


def _unclustered(groups: Sequence[Mapping[float, int]], alpha: float) -> Interval:
    return paired_interval(groups[0], alpha)


def _interval(
    terms: Terms, groups: list[Pairs], method: Callable[[Sequence[Mapping[float, int]], float], Interval]
) -> Interval:
    worst, best = zip(*map(extremes, groups), strict=True)
    against, in_favour = method(worst, 2 * terms.tail), method(best, terms.alpha)
    if _total(worst) > 0:
        return Interval(against.low, in_favour.high, against.p * terms.sides / 2)
    return Interval(against.low, in_favour.high, in_favour.p if _total(best) < 0 else 1.0)


def _total(groups: Sequence[Mapping[float, int]]) -> float:
    return sum(value * count for group in groups for value, count in group.items())


def conclude(terms: Terms, found: Comparison, interval: Interval) -> Comparison:
    low, high, p = interval
    return replace(found, low=low, high=high, p=p, decision=decide(low, high, terms.margin))


def decide(low: float, high: float, margin: float | None) -> Decision:
    if low > 0:
        return Decision.BETTER
    if margin is not None and low > -margin:
        return Decision.EQUIVALENT if high < margin else Decision.NO_WORSE
    return Decision.WORSE if high < 0 else Decision.UNDECIDED


def _with_textbook(found: Comparison, pairs: Pairs) -> Comparison:
    """McNemar and Newcombe are for one trial a case, passed or failed."""
    if any(score.trials > 1 or score.passed % 1 for pair in pairs for score in pair):
        return found
    table = [pairs.get((old, new), 0) for new in (_PASSED, _FAILED) for old in (_PASSED, _FAILED)]
    both, arm_only, baseline_only, neither = table
    bounds = Bounds(*newcombe_paired(both, arm_only, baseline_only, neither))
    return replace(found, mcnemar_p=mcnemar(arm_only, baseline_only), newcombe=bounds)


def matching_arms(old: Grid, new: Grid) -> dict[str, str]:
    """For each new arm that has one, its old counterpart: the one of that name, or the only one."""
    if len(old.arms) == 1 and not old.arms.keys() & new.arms.keys():
        return dict.fromkeys(new.arms, next(iter(old.arms)))
    return {name: name for name in new.arms if name in old.arms}


def changed_cases(old: Grid, new: Grid) -> list[int]:
    """The old run's cases whose own content, such as their gold, is different in the new."""
    pairs = ((index, earlier) for index, earlier in enumerate(pair_cases(old, new)[: new.kept]) if earlier is not None)
    return [earlier for index, earlier in pairs if earlier < old.kept and old.digest(earlier) != new.digest(index)]


def paired_sides(
    old: Grid, new: Grid, old_arm: str, new_arm: str, *, count_vanished: bool, clusters: Clusters | None = None
) -> tuple[Side, Side]:
    """The cases that two runs share. With `count_vanished`, a case that was dropped stays in, as undecided.

    `clusters` are those of the new run's cases.
    """
    pairing = pair_cases(old, new)
    shared = {index: earlier for index, earlier in enumerate(pairing) if earlier is not None}
    vanished = sorted(set(range(old.kept)).difference(pairing)) if count_vanished else []
    after = side(new, new_arm, clusters).part(list(shared))
    rows = [*after.rows, *[MISSING * new.repeats] * len(vanished)]
    after = replace(after, rows=rows, clusters=clusters and [*(after.clusters or ()), *((i,) for i in vanished)])
    return side(old, old_arm).part([*shared.values(), *vanished]), after
