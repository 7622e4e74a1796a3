"""What a run says about its plan: whether the hypothesis held, and all that a reader must know to weigh that."""

from collections.abc import Sequence

from msgspec import Struct

from fairtrial.analysis.comparison import Comparison, Side
from fairtrial.analysis.measures import Contrast
from fairtrial.analysis.tally import Tally
from fairtrial.analysis.terms import Terms, terms_of
from fairtrial.records.plans import PASS_RATE, Deviation, Plan, Try
from fairtrial.records.verdicts import Outcome

LOWER_IS_BETTER = ("seconds", "tokens", "cost", "tool_calls")


class Standing(Struct, frozen=True):
    hypothesis: str
    primary: str
    claim: str
    findings: dict[str, Outcome]
    """For each primary arm: green if the claim is shown, red if it is refuted."""
    measures: list[Contrast]
    """The plan's primary and secondary measures, other than the pass rate."""
    exploratory: tuple[str, ...]
    """Why the run is not confirmatory."""
    lock: str | None = None
    committed: bool | None = None
    deviations: tuple[Deviation, ...] = ()
    tries: tuple[Try, ...] = ()
    """The earlier runs in the ledger."""
    later_tries: tuple[Try, ...] = ()
    """Known only where the run is opened beside its suite."""


def standing(tally: Tally, sides: Sequence[Side], comparisons: list[Comparison]) -> Standing | None:
    manifest, sealed = tally.manifest, tally.manifest.registration
    if not (manifest.plan or sealed):
        return None
    plan = manifest.plan or Plan()
    terms = terms_of(plan, manifest.gate, plan.primary).shared_by(len(comparisons))
    primary = [side for side in sides[1:] if plan.is_about(side.name)]
    measures = _measures(tally, [sides[0], *primary], plan, terms)
    if plan.primary == PASS_RATE:
        findings = {found.arm: terms.judge(found.low, found.high) for found in comparisons if plan.is_about(found.arm)}
    else:
        findings = {found.arm: _judged(found, plan, terms) for found in measures if found.measure == plan.primary}
    stated = plan.hypothesis, plan.primary, terms.name, findings, measures
    if sealed is None:
        return Standing(*stated, ("the plan is not sealed",))
    reasons = (*sealed.exploratory, edits_in_words(tally.edited)) if tally.edited else sealed.exploratory
    return Standing(*stated, reasons, sealed.lock, sealed.committed, sealed.deviations, sealed.tries)


def edits_in_words(edited: Sequence[str]) -> str:
    return f"{', '.join(edited[:5])}{', ...' * (len(edited) > 5)} changed while it ran"


def _measures(tally: Tally, sides: Sequence[Side], plan: Plan, terms: Terms) -> list[Contrast]:
    shown_already = {PASS_RATE, *(use.name for use in tally.manifest.checks)}
    names = [name for name in dict.fromkeys((plan.primary, *plan.secondary)) if name not in shown_already]
    if not names or len(sides) < 2:
        return []
    from fairtrial.analysis.contrasts import contrast, samples_of

    found = []
    for name in names:
        samples = [samples_of(tally, side.name, name) for side in sides]
        own = terms if name == plan.primary else Terms(terms.alpha)
        for side, measured in zip(sides[1:], samples[1:], strict=True):
            found.append(contrast(name, (sides[0], side), (samples[0], measured), own, tally.manifest.seed))
    return found


def _judged(found: Contrast, plan: Plan, terms: Terms) -> Outcome:
    """A measure has no bounds, so one missing trial could have been anything; nor does no spread prove a margin."""
    if (
        found.missing
        or found.low is None
        or found.high is None
        or (found.low == found.high and terms.claim != "better")
    ):
        return Outcome.UNDECIDED
    lower = plan.direction == "lower" if plan.direction else plan.primary in LOWER_IS_BETTER
    return terms.judge(-found.high, -found.low) if lower else terms.judge(found.low, found.high)
