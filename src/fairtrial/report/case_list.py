"""A run's cases in the order that they are worth reading: regressions and flaky cases first."""

from array import array
from collections.abc import Sequence
from functools import cache
from itertools import chain

from fairtrial.analysis.diff import SincePrevious
from fairtrial.analysis.grid import Grid, row_verdict
from fairtrial.records.verdicts import DECIDED, Verdict

KINDS = ("regressed", "flaky", "failed", "undecided", "improved", "passed")
"""In reading order. A case is of every kind that fits it, and is listed by the first."""


def _kinds(rows: tuple[bytes, ...], regressed_since: bool) -> tuple[str, ...]:
    baseline, *others = verdicts = [row_verdict(row) for row in rows]
    shares = [row.count(b"P") / decided for row in rows if (decided := row.count(b"P") + row.count(b"F"))]
    fits = {
        "regressed": regressed_since or (baseline in DECIDED and min(shares) < shares[0]),
        "flaky": Verdict.FLAKY in verdicts,
        "failed": any(b"F" in row for row in rows),
        "undecided": any(row.strip(b"PF") for row in rows),
        "improved": baseline in DECIDED and bool(others) and max(shares) > shares[0],
        "passed": set(verdicts) == {Verdict.PASS},
    }
    return tuple(kind for kind in KINDS if fits[kind])


class CaseList:
    """A case has regressed if it does worse than on the baseline arm, or than in the previous run."""

    def __init__(self, grid: Grid, previous: SincePrevious | None, spared: range) -> None:
        self.grid = grid
        moves = previous.changes.regressions + previous.changes.newly_flaky if previous else []
        lost = {move.case for move in moves if move.before is Verdict.PASS or move.after is Verdict.FAIL}
        rows = zip(*map(grid.rows, grid.arms), strict=True)
        self.kinds = list(map(cache(_kinds), rows, map(lost.__contains__, grid.ids)))
        ranks = {kinds: (KINDS.index(kinds[0]), "improved" in kinds) for kinds in set(self.kinds)}
        owed = chain(range(spared.start), range(spared.stop, len(grid.ids)))
        self.order = array("I", sorted(owed, key=lambda index: ranks[self.kinds[index]]))
        self._of_kind = {kind: array("I") for kind in KINDS}
        for index in self.order:
            for kind in self.kinds[index]:
                self._of_kind[kind].append(index)

    def of_kind(self, kind: str) -> Sequence[int]:
        """All of them, for a word that is no kind."""
        return self._of_kind.get(kind, self.order)

    def letters(self, index: int) -> list[str]:
        """For each arm, a letter for each repeat."""
        step = self.grid.repeats
        return [arm[index * step : (index + 1) * step].decode() for arm in self.grid.arms.values()]
