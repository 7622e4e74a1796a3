"""The summary of a run: derived from its manifest and its trials alone."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, cast

from msgspec import Struct, field
from msgspec.structs import replace

from fairtrial.analysis.comparison import Comparison, Side, compare_on, matching_arms, paired_sides, side
from fairtrial.analysis.frontier import Frontier, frontier
from fairtrial.analysis.gate import Condition, judge
from fairtrial.analysis.grid import MISSING, VERDICTS, Grid, row_verdict
from fairtrial.analysis.measures import Measure, measure
from fairtrial.analysis.rates import Counts, PassRate, check_counts, pass_curves, pass_rate
from fairtrial.analysis.slices import Slice, slices
from fairtrial.analysis.stability import Stability, stability
from fairtrial.analysis.standing import Standing, standing
from fairtrial.analysis.tally import Tally
from fairtrial.analysis.terms import Terms, terms_of
from fairtrial.records import plans
from fairtrial.records.runs import CaseCounts, CheckUse
from fairtrial.records.verdicts import Outcome, Verdict

ALPHA = plans.ALPHA


class ArmSummary(Struct, frozen=True):
    trials: dict[Verdict, int]
    cases: dict[Verdict, int]
    pass_rate: PassRate
    planned: int
    """Trials, with those of rejected cases."""
    undecided: int
    checks: dict[str, Counts] = field(default_factory=dict)
    measures: dict[str, Measure] = field(default_factory=dict)
    cost: float | None = None
    """Over all attempts. None if any trial's cost is unknown."""
    judge_cost: float | None = None
    versions: dict[str, int] = field(default_factory=dict)
    broken: bool = False
    reused: int = 0
    retried: int = 0
    pass_at: dict[int, float] = field(default_factory=dict)
    """By k, the chance that at least one of k tries passes."""
    pass_all: dict[int, float] = field(default_factory=dict)
    """By k, the chance that all of k tries pass."""
    cost_per_success: float | None = None
    """None if the cost is unknown, or nothing passed."""
    stability: Stability | None = None


class Sequential(Struct, frozen=True):
    cases_used: int
    """By the comparison that took longest."""
    cases_run: int
    """More, where some were under way at the stop."""
    cases_planned: int
    stopped_early: bool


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
    status: Literal["confirmatory", "exploratory"] = "exploratory"
    plan: Standing | None = None
    sequential: Sequential | None = None
    slices: list[Slice] = field(default_factory=list)
    frontier: Frontier | None = None
    """For a sweep: a `matrix`, or more than two arms."""
    grid: str | None = None
    """The blob with every trial's verdict, for a quick look from the next run."""


def summarise(tally: Tally, baseline: Grid | None = None) -> Summary:
    """`baseline` is the grid of the earlier run that the manifest names, if it names one."""
    manifest, grid, clusters = tally.manifest, tally.finished_grid(), tally.clusters()
    sides = [side(grid, arm, clusters) for arm in manifest.arms]
    terms = terms_of(manifest.plan, manifest.gate)
    comparisons = _with_run(tally, baseline, terms) if baseline else compare_arms(tally, sides, terms)
    sequential = _sequential(tally, comparisons, terms)
    plan = standing(tally, sides, comparisons)
    # The gate still counts the cases that an early stop left out, as undecided.
    outcome, conditions = judge(tally, comparisons, plan)
    run = sequential.cases_run if sequential and sequential.stopped_early else grid.kept
    if run < grid.kept:
        sides = [each.part([*range(run), *range(grid.kept, len(grid.ids))]) for each in sides]
    arms = {each.name: arm_summary(tally, each, run) for each in sides}
    tagged = tally.tagged if run == grid.kept else {key: [i for i in v if i < run] for key, v in tally.tagged.items()}
    within = None if sequential or baseline else terms.shared_by(len(comparisons))
    is_sweep = len(sides) > 2 or (len(sides) > 1 and isinstance(manifest.suite, dict) and "matrix" in manifest.suite)
    return Summary(
        manifest.name,
        outcome,
        manifest.counts,
        arms,
        comparisons,
        conditions,
        manifest.checks,
        [SecurityEvent(name, [grid.ids[i] for i in sorted(set(cases))]) for name, cases in sorted(tally.leaks.items())],
        [KnownFailure(grid.ids[i], reason, _passing_arms(grid, i)) for i, reason in tally.known_failures.items()],
        "confirmatory" if plan and not plan.exploratory else "exploratory",
        plan,
        sequential,
        slices(sides, tagged, within, manifest.cluster),
        frontier(sides, {name: arm.measures for name, arm in arms.items()}, terms) if is_sweep else None,
    )


def _passing_arms(grid: Grid, index: int) -> list[str]:
    start, end = index * grid.repeats, (index + 1) * grid.repeats
    return [arm for arm, letters in grid.arms.items() if row_verdict(bytes(letters[start:end])) is Verdict.PASS]


def compare_arms(tally: Tally, sides: Sequence[Side], terms: Terms) -> list[Comparison]:
    """Each side against the first, by the rule under which the run was made."""
    manifest, terms = tally.manifest, terms.shared_by(len(sides) - 1)
    if not (manifest.plan and manifest.plan.sequential):
        return [compare_on(terms, sides[0], each) for each in sides[1:]]
    from fairtrial.analysis.sequential import compare_in_order, finished_prefix

    stages = manifest.registration.stages if manifest.registration else ()
    prefixes = finished_prefix((cast(Sequence[bytes], each.rows) for each in sides), stages)
    first, *others = (replace(each, rows=rows) for each, rows in zip(sides, prefixes, strict=True))
    return [compare_in_order(terms, first, each, len(manifest.rejected)) for each in others]


def _with_run(tally: Tally, baseline: Grid, terms: Terms) -> list[Comparison]:
    manifest, grid = tally.manifest, tally.grid
    assert manifest.baseline
    whole, arms = not manifest.selection.narrows_cases, matching_arms(baseline, grid)
    pairs = (
        paired_sides(baseline, grid, old, new, count_vanished=whole, clusters=tally.clusters())
        for new, old in arms.items()
    )
    return [compare_on(terms.shared_by(len(arms)), replace(old, name=manifest.baseline.run), new) for old, new in pairs]


def _sequential(tally: Tally, comparisons: list[Comparison], terms: Terms) -> Sequential | None:
    plan, grid = tally.manifest.plan, tally.grid
    if not (plan and plan.sequential and comparisons):
        return None
    primary = [found for found in comparisons if plan.is_about(found.arm)] or comparisons
    settled = all(terms.judge(found.low, found.high) is not Outcome.UNDECIDED for found in primary)
    run = max(-(-len(letters.rstrip(MISSING)) // grid.repeats) for letters in grid.arms.values())
    used = max(found.cases_used or 0 for found in primary)
    return Sequential(used, run, grid.kept, settled and run < grid.kept)


def verdict_counts(rows: Sequence[bytes]) -> tuple[dict[Verdict, int], dict[Verdict, int]]:
    """Of the trials, and of the cases."""
    trials: Counter[Verdict] = Counter()
    cases: Counter[Verdict] = Counter()
    for row, count in Counter(rows).items():
        cases[row_verdict(row)] += count
        for letter in row:
            trials[VERDICTS[letter]] += count
    return {v: trials[v] for v in Verdict if trials[v]}, {v: cases[v] for v in Verdict if cases[v]}


def arm_summary(tally: Tally, side: Side, run: int) -> ArmSummary:
    """`side` holds the `run` cases that were owed, and then the rejected ones."""
    arm, rows = tally.arms[side.name], cast(Sequence[bytes], side.rows)
    counts, checks = Counts.of(rows), check_counts(tally, side.name)
    for check in checks.values():
        check.undecided -= len(arm.letters) - counts.total
    cost = None if arm.unpriced or arm.cost is None else round(arm.cost, 10)
    return ArmSummary(
        *verdict_counts(rows[:run]),
        pass_rate(rows, side.clusters),
        counts.total,
        counts.undecided,
        checks,
        {label: found for label, values in sorted(arm.measures.items()) if (found := measure(values))},
        cost,
        None if arm.judges_unpriced or arm.judge_cost is None else round(arm.judge_cost, 10),
        dict(sorted(arm.versions.items())),
        side.broken,
        arm.reused,
        arm.retried,
        *pass_curves(rows),
        cost / counts.passed if cost is not None and counts.passed else None,
        stability(tally, side.name, len(rows)),
    )
