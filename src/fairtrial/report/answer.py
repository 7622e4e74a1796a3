"""What a report says first, and the tables that it keeps for later."""

from itertools import starmap

from fairtrial.analysis.comparison import Comparison, Decision
from fairtrial.analysis.results import Results
from fairtrial.analysis.summary import Summary
from fairtrial.records.plans import PASS_RATE
from fairtrial.records.runs import Manifest
from fairtrial.records.verdicts import Outcome, Verdict
from fairtrial.report.experiment import FINDINGS, frontier_table, repeats_table, slice_table
from fairtrial.report.wording import detail_table, difference_sentence, directional, headline, security_lines
from fairtrial.text.values import plural


def answer(summary: Summary) -> str:
    """What the run found, in one sentence. `gate_sentence` says what the gate made of it."""
    leaks = security_lines(summary)
    return leaks[0] if leaks else f"{_found(summary)} {directional(summary)}".rstrip()


def _found(summary: Summary) -> str:
    comparisons, arms = summary.comparisons, summary.arms
    if (plan := summary.plan) and plan.primary != PASS_RATE and plan.findings:
        claims = (f"that {name} is {plan.claim} is {FINDINGS[outcome]}" for name, outcome in plan.findings.items())
        return f"On {plan.primary}, {'; '.join(claims)}."
    arm = next(iter(arms.values()))
    passed, cases = arm.cases.get(Verdict.PASS, 0), sum(arm.cases.values()) + summary.cases.rejected
    if len(comparisons) == 1:
        (only,) = comparisons
        # An earlier run, as the baseline, may have had any number of repeats.
        trials = 2 * only.cases * arm.planned // cases if only.baseline in arms else 0
        return difference_sentence(only, trials=trials)
    if comparisons:
        return _ranking(comparisons)
    failed, flaky = (arm.cases.get(verdict, 0) for verdict in (Verdict.FAIL, Verdict.FLAKY))
    rest = {"failed": failed, "flaky": flaky, "undecided": cases - passed - failed - flaky}
    others = ", ".join(f"{count:,} {word}" for word, count in rest.items() if count)
    return f"{passed:,} of {plural(cases, 'case')} passed{'; ' * bool(others)}{others}."


def _ranking(comparisons: list[Comparison]) -> str:
    def group(decision: Decision, word: str) -> str:
        arms = [comparison.arm for comparison in comparisons if comparison.decision is decision]
        named = " and ".join(arms) if len(arms) < 3 else f"{len(arms)} arms"
        return f"{named} {'is' if len(arms) == 1 else 'are'} {word}" if arms else ""

    words = {Decision.BETTER: "better", Decision.WORSE: "worse", Decision.EQUIVALENT: "equivalent"}
    words |= {Decision.NO_WORSE: "no worse", Decision.UNDECIDED: "undecided"}
    return f"Against {comparisons[0].baseline}: {'; '.join(filter(None, starmap(group, words.items())))}."


def gate_sentence(summary: Summary) -> str:
    why = headline(summary)
    return f"The gate holds: {why}." if summary.outcome is Outcome.GREEN else f"{why[0].upper()}{why[1:]}."


def first_sentence(results: Results) -> str:
    """An unfinished run has no answer yet."""
    tally = results.tally
    if results.run.seal is None and not results.summary.security_events:
        return f"This run has not ended: {tally.done:,} of {plural(tally.planned, 'trial')} so far."
    return answer(results.summary)


def caveats(manifest: Manifest) -> list[str]:
    """What narrows the answer, and so must stand beside it."""
    applies = {
        "Only part of the suite": manifest.selection.narrows_cases,
        "Imported: another tool gave the verdicts": manifest.origin and manifest.origin.kind == "import",
        "Some checks are llm_assisted": any(use.llm_assisted for use in manifest.checks),
    }
    return [caveat for caveat, holds in applies.items() if holds]


def details(summary: Summary) -> list[list[list[str]]]:
    """The tables for whoever reads on. Any may be empty."""
    frontier = frontier_table(summary.frontier) if summary.frontier else []
    return [detail_table(summary), frontier, repeats_table(summary.arms), slice_table(summary.slices)]
