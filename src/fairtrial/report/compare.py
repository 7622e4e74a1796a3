"""What `compare` says: its sentences and tables, and their form in the terminal."""

from collections.abc import Iterator

from fairtrial.analysis.comparison import Comparison, Decision
from fairtrial.analysis.measures import Measure
from fairtrial.experiment.compared import Compared, Pairing
from fairtrial.records.gate import Claim
from fairtrial.records.verdicts import Outcome
from fairtrial.report import experiment, wording
from fairtrial.report.experiment import FINDINGS, amount
from fairtrial.report.terminal import banner, line, sections, table
from fairtrial.report.wording import dollars, duration, p_value, percent, points
from fairtrial.text.values import plural

_TESTS: dict[Claim, str] = {"better": "superiority", "no_worse": "non-inferiority", "equivalent": "equivalence"}
_MOST_SLICES = 40


def compared_text(found: Compared) -> str:
    comparisons = [
        [line(wording.comparison_sentence(one), bold=True), *(line(f"  {said}") for said in particulars(one, pairing))]
        for one, pairing in zip(found.comparisons, found.pairings, strict=True)
    ]
    return sections(
        [banner(found.outcome, f"{found.name}: {headline(found)}")],
        map(line, standing_lines(found)),
        table(arm_table(found)),
        *comparisons,
        *(table(rows) for rows in tables(found).values()),
        [line(experiment.frontier_sentence(found.frontier), bold=True)] if found.frontier else (),
        map(line, found.notes),
    )


def headline(found: Compared) -> str:
    if found.required:
        return f"{_TESTS[found.required]} is {FINDINGS[found.outcome]} ({found.status})"
    if found.outcome is Outcome.UNDECIDED:
        return "an arm has no decided trial"
    return f"{plural(len(found.arms), 'arm')}, {found.status}"


def standing_lines(found: Compared) -> list[str]:
    return [said for plan in found.plans for said in experiment.plan_lines(plan)]


def particulars(found: Comparison, pairing: Pairing) -> Iterator[str]:
    if found.difference is not None:
        yield _counts(found)
    if found.cases_used is not None:
        yield f"The sequential rule used {plural(found.cases_used, 'case')}, and the interval is valid at that stop."
    if found.margin:
        tests = ", ".join(f"{_TESTS[claim]} {FINDINGS[outcome]}" for claim, outcome in pairing.claims.items())
        yield f"With a margin of {points(found.margin)} points: {tests}."
    if found.newcombe:
        name, p = ("McNemar", found.mcnemar_p) if found.two_proportion_p is None else ("z test", found.two_proportion_p)
        span = f"{points(found.newcombe.low)} to {points(found.newcombe.high)}"
        yield f"Textbook figures, uncorrected: {name} {p_value(p)}; Newcombe {span} points."
    for side, cases in ((found.baseline, pairing.only_baseline), (found.arm, pairing.only_arm)):
        if cases:
            yield f"Left out, since only {side} has them: {plural(len(cases), 'case')} ({_some(cases)})."
    claimed = "better" if found.decision is Decision.WORSE else found.decision
    if any(claim == claimed and outcome is Outcome.UNDECIDED for claim, outcome in pairing.claims.items()):
        yield "With those cases counted both ways, this would not be settled."


def _counts(found: Comparison) -> str:
    parts = []
    if found.two_proportion_p is None:
        parts.append(f"it wins on {plural(found.wins, 'case')}, ties on {found.ties:,} and loses on {found.losses:,}")
    if found.nnt:
        every = "case" if abs(found.nnt) < 1.05 else f"{abs(found.nnt):,.1f} cases"
        parts.append(f"one {'more pass' if found.nnt > 0 else 'pass fewer'} in every {every}")
    parts += [plural(found.clusters, "cluster")] if found.clusters else []
    parts += [f"alpha {found.alpha:.3g}{', one-sided' * (found.sides == 1)}"]
    said = "; ".join(parts)
    return f"{said[0].upper()}{said[1:]}."


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + ", ..." * (len(names) > 8)


def arm_table(found: Compared) -> list[list[str]]:
    arms, efforts = found.arms.values(), found.effort.values()
    columns = {
        "arm": list(found.arms),
        "pass rate": [percent(arm.pass_rate.estimate) for arm in arms],
        "95% interval": [wording.interval(arm.pass_rate) for arm in arms],
        "cases": [wording.verdict_counts(arm) for arm in arms],
    }
    if any(arm.undecided for arm in arms):
        columns["worst to best"] = [f"{percent(a.pass_rate.worst)} to {percent(a.pass_rate.best)}" for a in arms]
    if any(arm.cost_per_success is not None for arm in arms):
        columns["cost a success"] = [dollars(a.cost_per_success) if a.pass_rate.worst else "no success" for a in arms]
    if any(effort.first_success for effort in efforts):
        columns["time to first success"] = [
            duration(e.first_success.median if e.first_success else None) for e in efforts
        ]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def tables(found: Compared) -> dict[str, list[list[str]]]:
    """By title. Those with nothing to show are left out."""
    slices = experiment.slice_table(found.slices[:_MOST_SLICES])
    if more := found.slices[_MOST_SLICES:]:
        slices.append([f"{len(more):,} more, in --json", *[""] * (len(slices[0]) - 1)])
    every = {
        "Measures": _measures(found),
        "Repeats": experiment.repeats_table(found.arms),
        "Slices": slices,
        "Probes": _probes(found),
        "Failures": _failures(found),
        "Frontier": experiment.frontier_table(found.frontier) if found.frontier else [],
    }
    return {title: rows for title, rows in every.items() if len(rows) > 1}


def _measures(found: Compared) -> list[list[str]]:
    contrasts = {(each.measure, each.arm): each for each in found.measures}
    names = dict.fromkeys(each.measure for each in found.measures) or {
        n: 0 for a in found.arms.values() for n in a.measures
    }
    rows = [["measure", "arm", "mean", "median", "quartiles", "against the baseline"]]
    for name in names:
        for place, (label, arm) in enumerate(found.arms.items()):
            against, said = contrasts.get((name, label)), ""
            if against and against.difference is not None:
                said = "+" * (against.difference > 0) + amount(name, against.difference)
                said += f" ({experiment.contrast_span(against)})"
                said += f", on {plural(against.cases, 'case')}" if against.missing else ""
            rows.append([name * (not place), label, *_spread(name, arm.measures.get(name)), said])
    return rows if found.measures else [row[:-1] for row in rows]


def _spread(name: str, found: Measure | None) -> list[str]:
    if found is None:
        return ["unknown"] * 3
    return [
        amount(name, found.mean),
        amount(name, found.median),
        f"{amount(name, found.q1)} to {amount(name, found.q3)}",
    ]


def _probes(found: Compared) -> list[list[str]]:
    rows = [
        [name, *(f"{on[arm].passed:,} of {on[arm].total:,}" if arm in on else "unknown" for arm in found.arms)]
        for name, on in found.probes.items()
    ]
    return [["probe", *found.arms], *rows]


def _failures(found: Compared) -> list[list[str]]:
    rows = [["failed", *found.arms]]
    for field, unit in (("by_check", "trials"), ("by_class", "cases")):
        groups = [getattr(failures, field) for failures in found.failures.values()]
        for name in dict.fromkeys(name for group in groups for name in group):
            rows.append([f"{name} ({unit})", *(f"{group.get(name, 0):,}" for group in groups)])
    return rows
