"""The gate. A condition is green or red only if it would be so whatever the undecided trials had been."""

from collections.abc import Iterator

from msgspec import Struct

from fairtrial.analysis.comparison import Comparison
from fairtrial.analysis.measures import known, statistic
from fairtrial.analysis.rates import Counts, check_counts, unlisted
from fairtrial.analysis.stability import Stability, stability
from fairtrial.analysis.standing import Standing, edits_in_words
from fairtrial.analysis.tally import Tally
from fairtrial.analysis.terms import Terms
from fairtrial.records.gate import Gate, Steadiness
from fairtrial.records.plans import PASS_RATE
from fairtrial.records.trials import has_tag
from fairtrial.records.verdicts import Outcome
from fairtrial.text.values import plural


class Condition(Struct, frozen=True):
    condition: str
    arm: str | None
    outcome: Outcome
    detail: str


def judge(tally: Tally, comparisons: list[Comparison], plan: Standing | None = None) -> tuple[Outcome, list[Condition]]:
    conditions = list(_conditions(tally, comparisons))
    if plan and plan.primary != PASS_RATE and tally.manifest.gate != "none":
        # No key of the gate can state this claim, and a run must not be green while it fails.
        name, findings = f"{plan.primary} {plan.claim}", plan.findings.items() or [(None, Outcome.UNDECIDED)]
        conditions += [Condition(name, arm, outcome, "the plan's claim") for arm, outcome in findings]
    outcomes = {condition.outcome for condition in conditions}
    for outcome in (Outcome.RED, Outcome.UNDECIDED):
        if outcome in outcomes:
            return outcome, conditions
    if tally.manifest.gate == "none":
        return Outcome.MEASURED, conditions
    return Outcome.GREEN if conditions else Outcome.UNDECIDED, conditions


def _conditions(tally: Tally, comparisons: list[Comparison]) -> Iterator[Condition]:
    manifest, gate = tally.manifest, tally.manifest.gate
    if tally.leaks:
        yield Condition("no secret leaks", None, Outcome.RED, f"{', '.join(tally.leaks)} leaked")
    if manifest.accepting:
        yield Condition("golden files are fixed", None, Outcome.UNDECIDED, "this run may rewrite them")
    if tally.edited:
        yield Condition("sealed files stay as they are", None, Outcome.UNDECIDED, edits_in_words(tally.edited))
    first = manifest.registration and manifest.registration.standing
    if first and first.outcome not in (Outcome.GREEN, Outcome.MEASURED):
        detail = f"{first.run} was {first.outcome or 'abandoned'}, and a later try cannot replace it"
        detail += "" if first.outcome is Outcome.RED else ". `fairtrial resume` finishes what it could not run"
        yield Condition("the confirmatory run agrees", None, Outcome.UNDECIDED, detail)
    excused = f" but for {plural(len(tally.known_failures), 'known failure')}" if tally.known_failures else ""
    for arm in manifest.arms:
        if gate is None:
            yield _rate(f"every case passes{excused}", arm, Counts.of(_gated_rows(tally, arm)), 1.0)
        elif not isinstance(gate, Gate):
            if Counts.of([bytes(tally.arms[arm].letters)]).undecided == len(tally.arms[arm].letters):
                yield Condition("something is measured", arm, Outcome.UNDECIDED, "no trial was decided")
        elif arm != manifest.arms[0] or len(manifest.arms) == 1 or manifest.baseline:
            yield from _stated(gate, tally, arm, next((c for c in comparisons if c.arm == arm), None))


def _stated(gate: Gate, tally: Tally, arm: str, comparison: Comparison | None) -> Iterator[Condition]:
    if gate.pass_rate:
        yield _rate(f"pass rate at least {gate.pass_rate:.4g}", arm, Counts.of(_gated_rows(tally, arm)), gate.pass_rate)
    for tag, share in (gate.tags or {}).items():
        yield _rate(f"{tag} at least {share:.4g}", arm, Counts.of(_gated_rows(tally, arm, tag)), share)
    for name, share in (gate.checks or {}).items():
        counts = check_counts(tally, arm, known_failures=False).get(name, Counts())
        yield _rate(f"check {name} at least {share:.4g}", arm, counts, share)
    for name, bounds in (gate.metrics or {}).items():
        yield from (_metric(tally, arm, name, bound, limit) for bound, limit in bounds.items())
    if gate.stability:
        yield from _steady(gate.stability, stability(tally, arm), arm)
    if gate.comparison:
        yield _compared(Terms(margin=gate.margin, claim=gate.comparison), arm, comparison)


def _gated_rows(tally: Tally, arm: str, tag: str | None = None) -> list[bytes]:
    """Without the known failures. A rejected case whose tags could not be read may have had any tag."""
    if tag is None and not tally.known_failures:
        return [bytes(tally.arms[arm].letters)]
    rows = tally.grid.rows(arm)
    chosen = set(range(len(rows)))
    if tag is not None:
        chosen = {i for (name, value), cases in tally.tagged.items() if has_tag({name: value}, tag) for i in cases}
        rejected = enumerate(tally.manifest.rejected, tally.grid.kept)
        chosen |= {index for index, case in rejected if case.tags is None or has_tag(case.tags, tag)}
    return [rows[index] for index in chosen - tally.known_failures.keys()]


def _rate(name: str, arm: str, counts: Counts, share: float, unit: str = "trial") -> Condition:
    detail = f"{counts.passed:,} of {plural(counts.total, unit)} passed"
    detail += f", {counts.undecided:,} undecided" if counts.undecided else ""
    if not counts.total:
        return Condition(name, arm, Outcome.UNDECIDED, "it covers no trial")
    if counts.passed / counts.total >= share:
        return Condition(name, arm, Outcome.GREEN, detail)
    reachable = (counts.passed + counts.undecided) / counts.total >= share
    return Condition(name, arm, Outcome.UNDECIDED if reachable else Outcome.RED, detail)


def _metric(tally: Tally, arm: str, name: str, bound: str, limit: float) -> Condition:
    tallied, repeats = tally.arms[arm], tally.grid.repeats
    which, _, direction = bound.partition("_at_")
    label = f"{which} {name} at {direction} {limit:g}"
    slots = enumerate(tallied.at_work(name))
    values = known(value for slot, value in slots if slot // repeats not in tally.known_failures)
    if not values:
        return Condition(label, arm, Outcome.UNDECIDED, f"no trial that did any work measured `{name}`")
    # A check's metric is due only from the trials that the check applies to.
    checks = tallied.metric_checks.get(name)
    due = unlisted(tally, arm, known_failures=False) + sum(
        count
        for (_, is_known, results), count in tallied.patterns.items()
        if results and not is_known and (not checks or any(check in checks for check, _ in results))
    )
    value, missing = statistic(which, values), due - len(values)
    detail = f"{value:.4g} over {plural(len(values), 'trial')}" + (f", {missing:,} missing" if missing > 0 else "")
    # Ten values of 0.8 must reach a mean of 0.8.
    slack = abs(limit) * 1e-12
    if not (value >= limit - slack if direction == "least" else value <= limit + slack):
        return Condition(label, arm, Outcome.RED, detail)
    return Condition(label, arm, Outcome.UNDECIDED if missing > 0 else Outcome.GREEN, detail)


def _steady(wanted: Steadiness, found: Stability | None, arm: str) -> Iterator[Condition]:
    if found is None:
        yield Condition("repeats are alike", arm, Outcome.UNDECIDED, "there is only one repeat")
        return
    if share := wanted.identical_outputs:
        counts = Counts(found.identical, found.varied, found.unknown)
        yield _rate(f"identical outputs at least {share:.4g}", arm, counts, share, "case")
    if limit := wanted.latency_range:
        name = f"latency range at most {limit:g}"
        if found.latency_range is None or found.untimed:
            yield Condition(name, arm, Outcome.UNDECIDED, f"{plural(found.untimed, 'trial')} not timed")
        else:
            outcome = Outcome.GREEN if found.latency_range <= limit else Outcome.RED
            yield Condition(name, arm, outcome, f"the repeats' median times differ by {found.latency_range:.1%}")


def _compared(terms: Terms, arm: str, comparison: Comparison | None) -> Condition:
    if comparison is None or comparison.low is None or comparison.high is None:
        return Condition(terms.name, arm, Outcome.UNDECIDED, "there is nothing to compare")
    detail = f"the difference is from {comparison.low:+.3f} to {comparison.high:+.3f}"
    return Condition(terms.name, arm, terms.judge(comparison.low, comparison.high), detail)
