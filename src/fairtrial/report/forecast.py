"""What `plan` prints."""

from collections.abc import Iterator

from fairtrial.experiment.forecast import CLUSTER_CORRELATION, MOST_CASES, POWER, Forecast
from fairtrial.experiment.planned import Planned, Sealed
from fairtrial.records.plans import PASS_RATE
from fairtrial.report.experiment import amount, deviation_sentence, try_sentence
from fairtrial.report.terminal import line, sections, table
from fairtrial.report.wording import dollars, duration, points
from fairtrial.text.values import plural


def planned_text(planned: Planned) -> str:
    found = planned.forecast
    return sections(
        [line(f"{found.name}: {_answer(found)}", bold=True)],
        map(line, _design(found)),
        table(_needs(found)) if found.needs else (),
        map(line, _differences(planned)),
        map(line, _remarks(planned)),
        map(line, _lock(planned.lock)),
    )


def _size(found: Forecast, value: float) -> str:
    primary = found.plan.primary
    return f"{points(value)} points" if primary == PASS_RATE else f"{amount(primary, value)} in {primary}"


def _answer(found: Forecast) -> str:
    if found.half_width is not None:
        return f"with one arm nothing is compared. The pass rate will be known to ±{points(found.half_width)} points."
    if found.noise is None:
        return f"what this design can detect in {found.plan.primary} depends on its spread. Give a --pilot run."
    if found.detectable is None:
        return f"this design can settle nothing: {plural(found.cases, 'case')} cannot show even the largest difference."
    better = found.terms.claim == "better"
    noun, stated = ("effect", found.plan.effect) if better else ("margin", found.terms.margin)
    can = f"can {'detect a gain' if better else 'hold equal arms to a margin'} of {_size(found, found.detectable)}"
    if found.power is None or stated is None:
        return f"this design {can} or more. State the `effect` that matters to see what that needs."
    chance = f"its chance for the stated {noun} of {_size(found, stated)} is {min(found.power, 0.99):.0%}"
    if found.power >= POWER:
        return f"this design {can} or more, and {chance}."
    return f"this design is too small to settle its question: {chance}. It {can} or more."


def _design(found: Forecast) -> Iterator[str]:
    plan, terms = found.plan, found.terms
    if plan.hypothesis:
        yield f"Hypothesis: {plan.hypothesis.strip()}"
    clusters = f" in {plural(found.clusters, 'cluster')}" if found.clusters else ""
    grid = (
        f"{plural(found.cases, 'case')}{clusters}, {plural(len(found.arms), 'arm')}, {plural(found.repeats, 'repeat')}"
    )
    yield f"{grid}: {'at most ' * plan.sequential}{plural(found.trials, 'trial')}."
    shared = f" ({terms.alpha:.3g} for each comparison)" if terms.alpha != plan.alpha else ""
    stops = "stops once the answer is known" if plan.sequential else "stops at the planned size"
    sides = "one-sided" if terms.sides == 1 else "two-sided"
    yield f"Claim: {terms.claim} on {plan.primary}; {sides}; alpha {plan.alpha:g}{shared}; {stops}."
    if found.seconds is None and found.cost is None:
        yield "The cost and the time are unknown. A --pilot run that measured them would tell."
    else:
        yield f"From the pilot: the cost is {dollars(found.cost)}, and the time about {duration(found.seconds)}."


def _needs(found: Forecast) -> list[list[str]]:
    rows = [
        [f"{need.repeats:,}", f"{need.cases:,}" if need.cases else f"over {MOST_CASES:,}", dollars(need.cost)]
        for need in found.needs
    ]
    width = 2 if found.cost is None else 3
    return [row[:width] for row in (["repeats", f"cases needed for an {POWER:.0%} chance", "cost"], *rows)]


def _differences(planned: Planned) -> Iterator[str]:
    for arm, differences in planned.differences.items():
        yield f"{arm} differs from {planned.forecast.arms[0]} in{':' if differences else ' nothing.'}"
        yield from (f"  {difference}" for difference in differences)


def _remarks(planned: Planned) -> Iterator[str]:
    found = planned.forecast
    if found.noise and found.noise.pilot:
        yield f"The noise is that of the pilot {found.noise.pilot}."
    elif found.noise:
        yield "With no --pilot, this assumes pass rates near 50%, and repeats that often disagree."
    if found.clusters:
        yield f"It assumes a correlation of {CLUSTER_CORRELATION} within a cluster."
    if planned.rejected:
        yield f"{plural(planned.rejected, 'case')} rejected, and left out here. `fairtrial check` lists them."
    if not planned.gated and len(found.arms) > 1:
        yield "With no `gate`, a run is green only if every case passes. `gate: {comparison: better}` tests the arms."


def _lock(lock: Sealed | None) -> Iterator[str]:
    if lock is None:
        yield "Not sealed, so a run is exploratory. Seal it with --seal."
        return
    yield f"Sealed on {lock.sealed[:10]} as {lock.id[:12]}. Commit {lock.file}."
    yield from map(deviation_sentence, lock.deviations)
    yield from map(try_sentence, lock.tries)
    yield from (f"Further runs are exploratory: {reason}." for reason in lock.exploratory)
    if lock.changed:
        yield f"`run` will refuse until this is undone or amended: {'; '.join(lock.changed)}."
