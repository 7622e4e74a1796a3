"""Pass rates that never lose a trial from their denominator."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from fairtrial.analysis.tally import Tally
from fairtrial.records.verdicts import POLICY, Cause, Verdict
from fairtrial.stats.proportions import rate_over_cases


class PassRate(Struct, frozen=True):
    estimate: float | None
    """The mean over cases of each case's decided trials; None if none was decided."""
    low: float | None
    high: float | None
    worst: float
    """With every undecided trial counted as failed."""
    best: float


class Counts(Struct):
    passed: int = 0
    failed: int = 0
    undecided: int = 0

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.undecided

    @classmethod
    def of(cls, rows: Iterable[bytes]) -> "Counts":
        letters = b"".join(rows)
        passed, failed = letters.count(b"P"), letters.count(b"F")
        return cls(passed, failed, len(letters) - passed - failed)


def pass_rate(rows: list[bytes]) -> PassRate:
    decided: Counter[tuple[int, int]] = Counter()
    for row, count in Counter(rows).items():
        if trials := row.count(b"P") + row.count(b"F"):
            decided[row.count(b"P"), trials] += count
    counts = Counts.of(rows)
    estimate, low, high = rate_over_cases(decided) if decided else (None, None, None)
    return PassRate(estimate, low, high, counts.passed / counts.total, 1 - counts.failed / counts.total)


def unlisted(tally: Tally, arm: str, *, known_failures: bool) -> int:
    """Trials of which it is not known what checks apply: those with no record, or with no checks in it."""
    patterns = tally.arms[arm].patterns.items()
    listed = sum(count for (_, known, results), count in patterns if results and (known_failures or not known))
    cases = len(tally.grid.ids) - (0 if known_failures else len(tally.known_failures))
    return cases * tally.grid.repeats - listed


def check_counts(tally: Tally, arm: str, *, known_failures: bool = True) -> dict[str, Counts]:
    """For each check, the trials that it applies to. A trial that failed as a whole fails all its checks."""
    counts = {use.name: Counts() for use in tally.manifest.checks}
    for (cause, known, results), count in tally.arms[arm].patterns.items():
        for name in {name for name, _ in results} if known_failures or not known else ():
            answers = [passed for other, passed in results if other == name]
            tallied = counts.setdefault(name, Counts())
            if False in answers or (POLICY[cause].verdict is Verdict.FAIL and cause is not Cause.CHECK_FAILED):
                tallied.failed += count
            elif None in answers or cause not in (Cause.PASSED, Cause.CHECK_FAILED, Cause.CHECK_UNDECIDED):
                tallied.undecided += count
            else:
                tallied.passed += count
    for tallied in counts.values():
        tallied.undecided += unlisted(tally, arm, known_failures=known_failures)
    return counts
