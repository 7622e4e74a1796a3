"""The summary of a run: derived from its manifest and its trials alone."""

from collections import Counter

from msgspec import Struct

from fairtrial.analysis.comparison import Comparison, compare, matching_arms, paired_sides, side
from fairtrial.analysis.gate import Condition, judge
from fairtrial.analysis.grid import VERDICTS, Grid, row_verdict
from fairtrial.analysis.measures import Measure, measure
from fairtrial.analysis.rates import Counts, PassRate, check_counts, pass_rate
from fairtrial.analysis.tally import Tally
from fairtrial.records.gate import Gate
from fairtrial.records.runs import CaseCounts, CheckUse
from fairtrial.records.verdicts import Outcome, Verdict

ALPHA = 0.05


class ArmSummary(Struct, frozen=True):
    trials: dict[Verdict, int]
    cases: dict[Verdict, int]
    pass_rate: PassRate
    planned: int
    """Trials, with those of rejected cases."""
    undecided: int
    checks: dict[str, Counts]
    measures: dict[str, Measure]
    cost: float | None
    """Over all attempts. None if any trial's cost is unknown."""
    judge_cost: float | None
    versions: dict[str, int]
    broken: bool
    reused: int
    retried: int


class SecurityEvent(Struct, frozen=True):
    secret: str
    cases: list[str]


class KnownFailure(Struct, frozen=True):
    case: str
    reason: str
    passes_on: list[str]
    """The arms on which it now passes."""


class Summary(Struct, frozen=True):
    name: str
    outcome: Outcome
    cases: CaseCounts
    arms: dict[str, ArmSummary]
    comparisons: list[Comparison]
    gate: list[Condition]
    checks: tuple[CheckUse, ...]
    security_events: list[SecurityEvent]
    known_failures: list[KnownFailure]
    grid: str | None = None
    """The blob with every trial's verdict, for a quick look from the next run."""


def summarise(tally: Tally, baseline: Grid | None = None) -> Summary:
    """`baseline` is the grid of the earlier run that the manifest names, if it names one."""
    manifest, grid = tally.manifest, tally.finished_grid()
    comparisons = _comparisons(tally, grid, baseline)
    outcome, conditions = judge(tally, comparisons)
    rows = {arm: grid.rows(arm) for arm in manifest.arms}
    return Summary(
        manifest.name,
        outcome,
        manifest.counts,
        {arm: _arm(tally, arm, rows[arm]) for arm in manifest.arms},
        comparisons,
        conditions,
        manifest.checks,
        [SecurityEvent(name, [grid.ids[i] for i in sorted(set(cases))]) for name, cases in sorted(tally.leaks.items())],
        [
            KnownFailure(grid.ids[i], reason, [arm for arm in rows if row_verdict(rows[arm][i]) is Verdict.PASS])
            for i, reason in tally.known_failures.items()
        ],
    )


def _comparisons(tally: Tally, grid: Grid, baseline: Grid | None) -> list[Comparison]:
    manifest = tally.manifest
    if baseline and manifest.baseline:
        whole = not manifest.selection.narrows_cases
        pairs = [
            paired_sides(baseline, grid, old, new, count_vanished=whole)
            for new, old in matching_arms(baseline, grid).items()
        ]
        pairs = [(type(old)(manifest.baseline.run, old.rows, old.broken), new) for old, new in pairs]
    else:
        pairs = [(side(grid, manifest.arms[0]), side(grid, arm)) for arm in manifest.arms[1:]]
    margin = manifest.gate.margin if isinstance(manifest.gate, Gate) else None
    return [compare(old, new, ALPHA / len(pairs), margin) for old, new in pairs]


def _arm(tally: Tally, name: str, rows: list[bytes]) -> ArmSummary:
    arm, grid = tally.arms[name], tally.grid
    trials: Counter[Verdict] = Counter()
    cases: Counter[Verdict] = Counter()
    for row, count in Counter(rows[: grid.kept]).items():
        cases[row_verdict(row)] += count
        for letter in row:
            trials[VERDICTS[letter]] += count
    measures = {label: found for label, values in sorted(arm.measures.items()) if (found := measure(values))}
    return ArmSummary(
        {verdict: trials[verdict] for verdict in Verdict if trials[verdict]},
        {verdict: cases[verdict] for verdict in Verdict if cases[verdict]},
        pass_rate(rows),
        len(arm.letters),
        Counts.of(rows).undecided,
        check_counts(tally, name),
        measures,
        None if arm.unpriced or arm.cost is None else round(arm.cost, 10),
        None if arm.judges_unpriced or arm.judge_cost is None else round(arm.judge_cost, 10),
        dict(sorted(arm.versions.items())),
        name in grid.broken,
        arm.reused,
        arm.retried,
    )
