"""The sequential rule. A live run, its summary and a replay all walk the cases through this same code."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import ceil, inf

from msgspec.structs import replace

from fairtrial.analysis.comparison import Comparison, Pairs, Side, Step, conclude, describe, extremes
from fairtrial.analysis.grid import MISSING
from fairtrial.analysis.scores import Row, Score, scored
from fairtrial.analysis.terms import Terms
from fairtrial.records.plans import Stage
from fairtrial.stats.paired import Interval
from fairtrial.stats.sequential import Bet, lower_bound, p_above_zero

_STEPS_KEPT = 24
_UNDECIDED = Score(0, 0, 1)


class Walk:
    """One comparison, case by case, until its claim is shown to hold or to fail.

    Rejected cases have no place in the order, so they are all charged at the start.
    """

    def __init__(self, terms: Terms, rejected: int = 0) -> None:
        self.terms = terms
        self.pairs: list[tuple[Score, Score]] = []
        self.settled = False
        # A margin of 1 is the whole scale, which leaves nothing to bet on.
        edges = [max(-0.999, min(0.999, edge)) for edge in (terms.floor, terms.ceiling) if edge < inf]
        self._above = [Bet(edge) for edge in edges]
        self._below = [Bet(-edge) for edge in edges]
        for _ in range(rejected):
            self.add(_UNDECIDED, _UNDECIDED)

    def add(self, baseline: Row, arm: Row) -> None:
        if self.settled:
            return
        old, new = scored(baseline), scored(arm)
        self.pairs.append((old, new))
        for bet in self._above:
            bet.add(new.worst - old.best)
        for bet in self._below:
            bet.add(old.worst - new.best)
        over_floor, *over_ceiling = (bet.won(self.terms.tail) for bet in self._above)
        under_floor, *under_ceiling = (bet.won(self.terms.alpha / 2) for bet in self._below)
        self.settled = (over_floor and all(under_ceiling)) or under_floor or any(over_ceiling)


def counted(row: bytes, index: int, stages: Sequence[Stage]) -> bytes:
    """A case that the rule has seen keeps the repeats that it had then: to see it afresh would be a second try."""
    return next((row[: stage.repeats] for stage in stages if index < stage.cases), row)


def finished_prefix(arms: Iterable[Sequence[bytes]], stages: Sequence[Stage] = ()) -> list[list[bytes]]:
    """Each arm's rows, up to the first case that still owes a trial."""
    columns = [[counted(row, index, stages) for index, row in enumerate(rows)] for rows in arms]
    owing = (index for index, rows in enumerate(zip(*columns, strict=True)) if MISSING in b"".join(rows))
    end = next(owing, None)
    return [rows[:end] for rows in columns]


def compare_in_order(terms: Terms, baseline: Side, arm: Side, rejected: int = 0) -> Comparison:
    """The comparison where the rule stops, or at the last case. Its interval is valid there."""
    walk = Walk(terms, rejected)
    for old, new in zip(baseline.rows, arm.rows, strict=True):
        walk.add(old, new)
        if walk.settled:
            break
    pairs = Counter(walk.pairs)
    found = replace(describe(terms, baseline, arm, pairs), cases_used=len(walk.pairs) - rejected)
    if found.difference is None:
        return found
    return replace(conclude(terms, found, _interval(terms, pairs)), path=_path(terms, walk.pairs))


def _interval(terms: Terms, pairs: Pairs) -> Interval:
    worst, best = extremes(pairs)
    negated = {-difference: count for difference, count in best.items()}
    p = min(1.0, terms.sides * p_above_zero(worst), 2 * p_above_zero(negated))
    return Interval(lower_bound(worst, terms.tail), -lower_bound(negated, terms.alpha / 2), p)


def _path(terms: Terms, pairs: list[tuple[Score, Score]]) -> tuple[Step, ...]:
    # Each step costs as much as there are different scores, and a table of part marks can have very many.
    steps = _STEPS_KEPT if len(set(pairs)) < 1000 else 2
    ends = sorted({ceil(len(pairs) * step / steps) for step in range(1, steps + 1)})
    return tuple(Step(end, *_interval(terms, Counter(pairs[:end]))[:2]) for end in ends)
