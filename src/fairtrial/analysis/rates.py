"""Pass rates that never lose a trial from their denominator."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from fairtrial.analysis.scores import Clusters, Row, Score, by_cluster, count_scores, scored
from fairtrial.analysis.tally import Tally
from fairtrial.records.verdicts import POLICY, Cause, Verdict
from fairtrial.stats.proportions import all_of, rate_over_cases, rate_over_clusters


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


def pass_rate(rows: Sequence[Row], clusters: Clusters | None = None) -> PassRate:
    decided: Counter[tuple[float, int]] = Counter()
    passed: dict[int, float] = defaultdict(float)
    failed: dict[int, float] = defaultdict(float)
    for score, count in count_scores(rows).items():
        if score.decided:
            decided[score.passed, score.decided] += count
        passed[score.trials] += count * score.passed
        failed[score.trials] += count * (score.decided - score.passed)
    worst, lost = (sum(total / (trials * len(rows)) for trials, total in sums.items()) for sums in (passed, failed))
    if not decided:
        return PassRate(None, None, None, worst, 1 - lost)
    estimate, low, high = rate_over_cases(decided)
    if clusters is not None:
        groups = filter(None, map(_means, by_cluster(rows, clusters)))
        wide_low, wide_high = rate_over_clusters(list(groups), estimate)
        low, high = min(low, wide_low), max(high, wide_high)
    return PassRate(estimate, low, high, worst, 1 - lost)


def _means(rows: Counter[Row]) -> Counter[float]:
    means: Counter[float] = Counter()
    for row, count in rows.items():
        if (score := scored(row)).decided:
            means[score.mean] += count
    return means


def pass_curves(rows: Sequence[Row]) -> tuple[dict[int, float], dict[int, float]]:
    """pass@k and pass^k, for each k that every case has trials for. An undecided trial is no pass."""
    scores = count_scores(rows)
    if not scores or any(score.passed % 1 for score in scores):
        return {}, {}
    most = min(score.trials for score in scores)
    ks = sorted({k for k in (*range(1, 11), 20, 50, 100, most) if k <= most})

    def all_are(k: int, hits: Callable[[Score], float]) -> float:
        return sum(count * all_of(k, int(hits(score)), score.trials) for score, count in scores.items()) / len(rows)

    return (
        {k: 1 - all_are(k, lambda score: score.trials - score.passed) for k in ks},
        {k: all_are(k, lambda score: score.passed) for k in ks},
    )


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
