"""The sentences and tables about an experiment that every report shares, as plain text."""

from collections.abc import Iterator, Sequence

from fairtrial.analysis.frontier import Frontier
from fairtrial.analysis.measures import Contrast
from fairtrial.analysis.slices import Slice
from fairtrial.analysis.standing import Standing
from fairtrial.analysis.summary import ArmSummary, Sequential, Summary
from fairtrial.records.plans import Deviation, Try
from fairtrial.records.verdicts import Outcome
from fairtrial.report.wording import dollars, duration, p_value, percent, points
from fairtrial.text.values import plural

FINDINGS = {Outcome.GREEN: "shown", Outcome.RED: "refuted", Outcome.UNDECIDED: "not settled"}
_CHEAPEST = {"cost": "cheapest", "tokens": "most sparing with tokens", "seconds": "quickest"}


def amount(measure: str, value: float | None) -> str:
    if value is None:
        return "unknown"
    if measure in ("seconds", "cost"):
        return "-" * (value < 0) + (duration if measure == "seconds" else dollars)(abs(value))
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def experiment_lines(summary: Summary) -> list[str]:
    """All that a reader must be told of the plan, an early stop and a sweep. Empty for a plain run."""
    lines = list(plan_lines(summary.plan)) if summary.plan else []
    lines += [sequential_sentence(summary.sequential)] if summary.sequential else []
    return lines + ([frontier_sentence(summary.frontier)] if summary.frontier else [])


def plan_lines(plan: Standing) -> Iterator[str]:
    if plan.exploratory:
        yield f"Exploratory: {'; '.join(plan.exploratory)}."
    else:
        committed = "committed" if plan.committed else "not committed"
        yield f"Confirmatory: run under the sealed plan {(plan.lock or '')[:12]}, whose lock was {committed}."
    if plan.hypothesis:
        yield f"Hypothesis: {plan.hypothesis.strip()}"
    for arm, outcome in plan.findings.items():
        yield f"On {plan.primary}, that {arm} is {plan.claim}: {FINDINGS[outcome]}."
    yield from map(contrast_sentence, plan.measures)
    yield from map(deviation_sentence, plan.deviations)
    yield from map(try_sentence, plan.tries)
    yield from (try_sentence(later, "Later") for later in plan.later_tries)


def deviation_sentence(deviation: Deviation) -> str:
    when = "after results" if deviation.after_results else "before any result"
    changes = "; ".join(deviation.changes) or "nothing sealed changed"
    return f"Deviation on {deviation.at[:10]}, {when}: {deviation.why.rstrip('.')} ({changes})."


def try_sentence(other: Try, when: str = "Earlier") -> str:
    kind = "confirmatory" if other.confirmatory else "exploratory"
    return f"{when} try {other.run}, {kind}: {'; '.join([other.outcome or 'abandoned', *other.results])}."


def sequential_sentence(found: Sequential) -> str:
    used = f"{found.cases_used:,} of {plural(found.cases_planned, 'case')}"
    if not found.stopped_early:
        return f"The sequential rule used {used}. Its interval is valid at any stop, and so is wider."
    beyond = found.cases_run - found.cases_used
    more = f" ({beyond:,} more were under way, and count only in the rates)" if beyond > 0 else ""
    return f"Stopped early, after {used}{more}. The interval is valid at that stop; the estimate may overstate."


def frontier_sentence(found: Frontier) -> str:
    best = f"{_listed(found.best)} {'tie for' if len(found.best) > 1 else 'has'} the highest pass rate"
    close = [point.arm for point in found.points if point.not_worse and point.arm not in found.best]
    kind = (
        f"within {points(found.margin)} points of it" if found.margin else "tied with it, as far as the data can tell"
    )
    rest = f", and no other arm is {kind}" * (len(found.best) < len(found.points))
    sentence = f"{best}; {kind}: {_listed(close)}." if close else f"{best}{rest}."
    if found.by and len(found.best) + len(close) > 1:
        verb = "tie as the" if len(found.cheapest) > 1 else "is the"
        loss = max(point.may_lose or 0 for point in found.points if point.arm in found.cheapest)
        risk = f", and may be up to {points(loss)} points worse" if loss > 0 else ""
        sentence += f" Of those, {_listed(found.cheapest)} {verb} {_CHEAPEST[found.by]}{risk}."
    return f"{sentence} One case in {found.cases:,} is {100 / found.cases:.2g} points."


def _listed(names: Sequence[str]) -> str:
    shown = [*names[:8], f"{len(names) - 8:,} more"] if len(names) > 9 else list(names)
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else shown[0]


def frontier_table(found: Frontier) -> list[list[str]]:
    prices = [name for name in _CHEAPEST if any(getattr(point, name) is not None for point in found.points)]
    close = "not worse" if found.margin else "tie"
    rows = [
        [
            point.arm,
            percent(point.quality),
            *(amount(name, getattr(point, name)) for name in prices),
            "best" if point.arm in found.best else close if point.not_worse else "",
            "yes" if point.on_frontier else "",
        ]
        for point in sorted(found.points, key=lambda point: -point.quality)
    ]
    return [["arm", "passed", *(f"{name} a trial" for name in prices), "against the best", "on the frontier"], *rows]


def contrast_span(found: Contrast) -> str:
    if found.low is None:
        return "no interval"
    return f"{amount(found.measure, found.low)} to {amount(found.measure, found.high)}"


def contrast_sentence(found: Contrast) -> str:
    if found.difference is None:
        return f"{found.measure} is unknown on {found.arm} or on {found.baseline}."
    before, after, change = (amount(found.measure, v) for v in (found.before, found.after, found.difference))
    remarks = [contrast_span(found), *([p_value(found.p)] if found.p is not None else [])]
    remarks += [f"{plural(found.missing, 'trial')} not measured"] if found.missing else []
    means = f"{after} on {found.arm}, {before} on {found.baseline}"
    return f"Mean {found.measure}: {means}; the difference is {change} ({', '.join(remarks)})."


def slice_table(slices: Sequence[Slice]) -> list[list[str]]:
    """A difference is marked where it stands even though many slices were looked at."""
    if not slices:
        return []

    def cell(part: Slice, arm: str) -> str:
        marks = [found.decision for found in part.comparisons if found.arm == arm]
        told = f" ({marks[0]})" if marks and marks[0] in ("better", "worse") else ""
        return percent(part.arms[arm].estimate) + told if arm in part.arms else "unknown"

    arms = list(dict.fromkeys(arm for part in slices for arm in part.arms))
    rows = [[f"{part.tag}={part.value}", f"{part.cases:,}", *(cell(part, arm) for arm in arms)] for part in slices]
    return [["slice", "cases", *arms], *rows]


def repeats_table(arms: dict[str, ArmSummary]) -> list[list[str]]:
    """pass@k, pass^k and stability. Empty without repeats."""
    ks = sorted({k for arm in arms.values() for k in arm.pass_at})
    rows = [
        [f"{label}{k}", *(percent(getattr(arm, field).get(k)) for arm in arms.values())]
        for label, field in (("pass@", "pass_at"), ("pass^", "pass_all"))
        for k in (ks if len(ks) > 1 else ())
    ]
    if any(steady := [arm.stability for arm in arms.values()]):
        alike = (f"{s.identical:,} of {s.identical + s.varied + s.unknown:,}" if s else "unknown" for s in steady)
        rows += [
            ["identical outputs", *alike],
            ["latency range", *(_range(s.latency_range if s else None) for s in steady)],
        ]
    return [["over repeats", *arms], *rows] if rows else []


def _range(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.1%}"
