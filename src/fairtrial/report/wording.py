"""The sentences that every report shares, as plain text."""

from msgspec.structs import replace

from fairtrial.analysis.comparison import Comparison, Decision
from fairtrial.analysis.diff import Changes, Diff, Move, SincePrevious
from fairtrial.analysis.rates import PassRate
from fairtrial.analysis.results import Results
from fairtrial.analysis.summary import ArmSummary, Summary
from fairtrial.records.trials import CheckResult, Trial, failed_checks
from fairtrial.records.verdicts import Cause, Outcome
from fairtrial.stats.paired import paired_interval
from fairtrial.text.values import as_text, clip, plural

BROKEN = "The seal is broken: this run is not as it was recorded, so none of its results are shown."
_FEW_CASES = 6
"""With fewer, even one way on every case is within chance."""


def percent(share: float | None) -> str:
    """Never rounds to 100% or 0% what is not."""
    if share is None:
        return "unknown"
    return f"{share:.0%}" if share in (0, 1) else f"{min(0.999, max(0.001, share)):.1%}"


def points(difference: float) -> str:
    """Never rounds to zero what is not: the sign of an interval's end is the decision."""
    return f"{difference * 100:.1g}" if 1e-9 < abs(difference) < 0.0005 else f"{difference * 100:z.1f}"


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:,.2f}" if cost >= 1 or cost == 0 else f"${cost:.3g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"


def interval(rate: PassRate) -> str:
    return "" if rate.low is None else f"{percent(rate.low)} to {percent(rate.high)}"


def headline(summary: Summary) -> str:
    """Why the outcome is what it is."""
    if summary.outcome is Outcome.MEASURED:
        return "there is no gate, so nothing is judged"
    deciding = [condition for condition in summary.gate if condition.outcome is summary.outcome]
    if not deciding:
        return "the gate could judge nothing"
    first = deciding[0]
    if summary.outcome is Outcome.GREEN:
        return " and ".join(dict.fromkeys(condition.condition for condition in deciding))
    arm = f" on {first.arm}" if first.arm and len(summary.arms) > 1 else ""
    verb = "does not hold" if summary.outcome is Outcome.RED else "is not settled"
    more = f" (and {len(deciding) - 1} more)" if len(deciding) > 1 else ""
    return f'"{first.condition}" {verb}{arm}: {first.detail}{more}'


def comparison_sentence(comparison: Comparison) -> str:
    return f"{difference_sentence(comparison)} {_too_few(comparison)}".rstrip()


def difference_sentence(comparison: Comparison, *, trials: int | None = None) -> str:
    """Given how many `trials` were compared, it is the short form, for a headline."""
    arm, baseline = comparison.arm, comparison.baseline
    difference, low, high = comparison.difference, comparison.low, comparison.high
    if comparison.broken:
        return f"{comparison.broken} crashed on every trial, so {arm} cannot be compared with {baseline}."
    if difference is None or low is None or high is None:
        return f"No case was decided on both {arm} and {baseline}, so they cannot be compared."
    span = f"{points(difference)} points, {points(low)} to {points(high)}"
    loss = f"{points(-difference)} points, {points(-high)} to {points(-low)}"
    sentence = {
        Decision.BETTER: f"{arm} is better than {baseline} by {span}",
        Decision.WORSE: f"{arm} is worse than {baseline} by {loss}",
        Decision.EQUIVALENT: f"{arm} and {baseline} are equivalent: the difference is {span}",
        Decision.NO_WORSE: f"{arm} is no worse than {baseline}: the difference is {span}",
        Decision.UNDECIDED: f"{arm} cannot be told from {baseline}: the difference is {span}",
    }[comparison.decision]
    if trials is None:
        sentence += f" ({plural(comparison.cases, 'case')}, {p_value(comparison.p)})"
    if undecided := comparison.undecided_trials:
        effect = "counted both ways" if comparison.decision is Decision.UNDECIDED else "too few to change that"
        count = f"{undecided:,} of {trials:,} trials" if trials else plural(undecided, "trial")
        sentence += f"; {count} undecided, {effect}"
    return f"{sentence}."


def _only_directional(samples: int, noun: str) -> str:
    return f"With {plural(samples, noun)}, the evidence is only directional."


def _too_few(comparison: Comparison) -> str:
    """Blank, unless even a win on every case could not have decided it."""
    samples, alpha = comparison.clusters or comparison.cases, comparison.alpha * 2 / comparison.sides
    if samples and comparison.decision is Decision.UNDECIDED and paired_interval({1.0: samples}, alpha).low <= 0:
        return _only_directional(samples, "cluster" if comparison.clusters else "case")
    return ""


def directional(summary: Summary) -> str:
    """Blank, unless the run compares or repeats too few cases to speak for any others."""
    if summary.comparisons:
        return next(filter(None, map(_too_few, summary.comparisons)), "")
    kept = summary.cases.kept
    repeated = any(arm.planned > kept + summary.cases.rejected for arm in summary.arms.values())
    return _only_directional(kept, "case") if repeated and kept < _FEW_CASES else ""


def claims(summary: Summary) -> list[str]:
    """Each comparison, and then, once, whether there are too few cases."""
    return list(filter(None, [*map(difference_sentence, summary.comparisons), directional(summary)]))


def p_value(p: float | None) -> str:
    return "" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def gate_table(summary: Summary) -> list[list[str]]:
    return [
        ["gate", "arm", "outcome", "detail"],
        *([c.condition, c.arm or "", c.outcome, c.detail] for c in summary.gate),
    ]


def verdict_counts(arm: ArmSummary) -> str:
    return ", ".join(f"{count:,} {verdict}" for verdict, count in arm.cases.items())


def cases_line(summary: Summary) -> str:
    counts = summary.cases
    rows = f" from {plural(counts.rows, 'row')}" if counts.rows else ""
    left_out = f", {counts.left_out:,} left out" if counts.left_out else ""
    return f"{plural(counts.read, 'case')} read{rows}: {counts.kept:,} kept, {counts.rejected:,} rejected{left_out}"


def arm_table(summary: Summary) -> list[list[str]]:
    """A header, then a row for each arm. A column that no arm measured is left out."""
    arms = summary.arms

    def mean(arm: ArmSummary, name: str) -> str:
        return f"{arm.measures[name].mean:,.0f}" if name in arm.measures else "unknown"

    columns = {
        "arm": list(arms),
        "pass rate": [percent(arm.pass_rate.estimate) for arm in arms.values()],
        "95% interval": [interval(arm.pass_rate) for arm in arms.values()],
        "cases": [verdict_counts(arm) for arm in arms.values()],
    }
    if any(arm.undecided for arm in arms.values()):
        columns["worst to best"] = [
            f"{percent(a.pass_rate.worst)} to {percent(a.pass_rate.best)}" for a in arms.values()
        ]
    measured = {name for arm in arms.values() for name in arm.measures}
    if "seconds" in measured:
        medians = (arm.measures["seconds"].median if "seconds" in arm.measures else None for arm in arms.values())
        columns["median time"] = list(map(duration, medians))
    if measured & {"tokens", "cost"}:
        columns["mean tokens"] = [mean(arm, "tokens") for arm in arms.values()]
        columns["cost"] = [dollars(arm.cost) for arm in arms.values()]
    if any(use.llm_assisted for use in summary.checks):
        columns["judges' cost"] = [dollars(arm.judge_cost) for arm in arms.values()]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def detail_table(summary: Summary) -> list[list[str]]:
    """Checks and metrics by arm. Empty if they would only repeat the pass rate."""
    arms, rows = summary.arms, []
    telling = any(not use.gating or use.llm_assisted or use.cases < summary.cases.kept for use in summary.checks)
    for use in summary.checks[:20] if telling else ():
        marks = [*["probe"] * (not use.gating), *["llm_assisted"] * use.llm_assisted, plural(use.cases, "case")]
        counts = (arm.checks[use.name] for arm in arms.values())
        rows.append([f"{use.name} ({', '.join(marks)})", *(f"{count.passed:,} of {count.total:,}" for count in counts)])
    metrics = {name for arm in arms.values() for name in arm.measures if "." not in name}
    for name in sorted(metrics - {"seconds", "tokens", "cost"})[:20]:
        means = [arm.measures[name].mean if name in arm.measures else None for arm in arms.values()]
        if name != "tool_calls" or any(means):
            rows.append([f"mean {name}", *("unknown" if mean is None else f"{mean:,.6g}" for mean in means)])
    return [["", *arms], *rows] if rows else []


def actual_of(check: CheckResult, trial: Trial) -> object:
    """A check that kept no actual value looked at the output."""
    turns = trial.evidence.turns
    evidence = turns[check.turn - 1] if turns and check.turn and check.turn <= len(turns) else trial.evidence
    return evidence.output if check.actual is None and " of " not in check.name else check.actual


def explain(trial: Trial, width: int = 100) -> list[str]:
    """The reason for a whole trial's verdict, then expected beside actual for the first check that failed."""
    lines = [clip(trial.reason, width * 3)]
    failed = next(failed_checks(trial), None)
    if failed and trial.cause is Cause.CHECK_FAILED:
        expected, actual = as_text(failed.expected), as_text(actual_of(failed, trial))
        # Long texts that start alike are shown from just before they differ.
        alike = next(
            (i for i, pair in enumerate(zip(expected, actual, strict=False)) if pair[0] != pair[1]),
            min(len(expected), len(actual)),
        )
        skip = alike - width // 4 if alike > width // 2 else 0
        if failed.expected is not None:
            lines.append(f"expected: {'…' * bool(skip)}{clip(expected[skip:], width) or '(blank)'}")
        lines.append(f"actual:   {'…' * bool(skip)}{clip(actual[skip:], width) or '(blank)'}")
    return lines


def notices(results: Results) -> list[str]:
    """What a reader must know beyond the rates."""
    summary, origin, lines = results.summary, results.run.manifest.origin, []
    for known in summary.known_failures[:10]:
        state = (
            f"now passes on {', '.join(known.passes_on)}: remove its `known_failure`"
            if known.passes_on
            else "is still open"
        )
        lines.append(f"Known failure {known.case} ({clip(known.reason)}) {state}.")
    if len(summary.known_failures) > 10:
        passing = sum(bool(known.passes_on) for known in summary.known_failures)
        lines.append(f"In all, {len(summary.known_failures):,} known failures, of which {passing:,} now pass.")
    reused, retried = (sum(getattr(arm, name) for arm in summary.arms.values()) for name in ("reused", "retried"))
    if origin and origin.kind == "reuse":
        lines.append(f"{plural(reused, 'trial')} reused from {origin.source}: graded afresh, and no new samples.")
    elif origin:
        verb = {"resume": "Resumed", "regrade": "Regraded", "import": "Imported"}[origin.kind]
        lines.append(f"{verb} from {origin.source}.")
    if retried:
        lines.append(f"{plural(retried, 'trial')} had to be tried again after a fault of the environment.")
    for name, arm in summary.arms.items():
        if len(arm.versions) > 1:
            lines.append(f"On {name}, more than one version answered: {', '.join(list(arm.versions)[:5])}.")
    return lines + [f"The run was cut short or left unclean: {clip(warning, 300)}." for warning in results.warnings]


def security_lines(summary: Summary) -> list[str]:
    return [
        f"Security event: the secret {event.secret} leaked in {plural(len(event.cases), 'case')}, "
        f"first in {event.cases[0]}. Rotate it."
        for event in summary.security_events
    ]


def changes_phrase(changes: Changes) -> str:
    counts = [
        (len(changes.regressions), "regressed"),
        (len(changes.fixes), "fixed"),
        (len(changes.newly_flaky), "newly flaky"),
        (len(changes.newly_undecided), "newly undecided"),
        (len(changes.newly_decided), "newly decided"),
        (len({move.case for move in changes.added}), "added"),
        (len({move.case for move in changes.removed}), "removed"),
        (len(changes.changed), "changed"),
    ]
    return ", ".join(f"{count:,} {word}" for count, word in counts if count) or "no verdict changed"


def moves_by_kind(changes: Changes) -> dict[str, list[Move]]:
    """The most alarming first."""
    kinds = ("regressions", "newly_flaky", "newly_undecided", "fixes", "newly_decided", "removed", "added")
    return {kind.replace("_", " ").capitalize(): moves for kind in kinds if (moves := getattr(changes, kind))}


def diff_sentences(diff: Diff) -> list[str]:
    return [comparison_sentence(replace(comparison, baseline="before")) for comparison in diff.comparisons]


def shift_table(diff: Diff) -> list[list[str]]:
    def shown(measure: str, value: float | None) -> str:
        if measure == "tokens":
            return "unknown" if value is None else f"{value:,.0f}"
        return (duration if measure == "seconds" else dollars)(value)

    shifts = [[s.arm, s.measure, shown(s.measure, s.before), shown(s.measure, s.after)] for s in diff.shifts]
    return [["arm", "mean for a trial", "before", "after"], *shifts] if shifts else []


def previous_line(previous: SincePrevious | None) -> str:
    if previous is None:
        return "There is no previous run of this suite to compare with."
    return f"Since the previous run ({previous.run}): {changes_phrase(previous.changes)}."
