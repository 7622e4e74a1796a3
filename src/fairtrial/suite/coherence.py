"""Faults of a suite that show only once its cases are read: a check or a gate that can judge nothing."""

from collections.abc import Iterable, Iterator

from fairtrial.errors import BadInput, suggest
from fairtrial.records.gate import Gate
from fairtrial.records.trials import has_tag
from fairtrial.suite.cases import CaseSet
from fairtrial.targets.recorded import Recorded
from fairtrial.text.values import as_text

MEASURES = ("seconds", "tokens", "cost", "tool_calls")


def require_coherence(cases: CaseSet, *, has_baseline: bool = False) -> None:
    """Raises BadInput with every such fault. `has_baseline` says that an earlier run is the baseline."""
    suite = cases.suite
    problems = [*_idle_checks(cases), *_out_of_reach(cases), *_same_arms(cases), *_no_clusters(cases)]
    problems += _unread_variables(cases)
    # What the command line narrowed away leaves its conditions undecided, so that one case can be tried alone.
    if isinstance(gate := suite.spec.gate, Gate) and not (suite.selection.narrows_cases or suite.selection.arms):
        at = suite.at.within(suite.written, "gate")
        problems += [f"{at}: {problem}" for problem in _gate(gate, cases, has_baseline)]
    if problems:
        raise BadInput(*problems)


def _unread_variables(cases: CaseSet) -> Iterator[str]:
    """A mistyped `--var url=...` would test the wrong server."""
    suite = cases.suite
    known = suite.variables | {"input", *suite.spec.vars}
    for name in (suite.selection.vars or {}).keys() - known:
        may_read_any = any(rule.operator.endswith("python") for rule in cases.inspector.rules.values())
        texts = [as_text(suite.written["cases"]), *(case.own for case in cases if case.own)]
        if not may_read_any and "vars" not in known and not any(name in text for text in texts):
            yield f"--var: nothing in the suite reads `{name}`. {suggest(name, sorted(known))}"


def _idle_checks(cases: CaseSet) -> Iterator[str]:
    idle = {use.name for use in cases.checks if not use.cases}
    for rule in cases.suite.rules:
        if rule.label in idle and not cases.suite.selection.narrows_cases:
            yield f"{rule.place}: the check `{rule.label}` applies to no case. Mend its `when`, or remove it."


def _out_of_reach(cases: CaseSet) -> Iterator[str]:
    suite, rules = cases.suite, cases.inspector.rules.values()
    reported = {"input"}.union(*(arm.target.reports for arm in suite.arms))
    for rule in rules:
        own = rule.check.reads if len(rule.check.reads) == 1 else {rule.of.field} if rule.check.selects else set()
        for name in own - reported:
            yield f"{rule.place}: the check `{rule.label}` needs `{name}`, which this kind of target does not give."
    for maker in cases.inspector.makers:
        for name in MEASURES:
            if getattr(maker.budget, name, None) is not None and name not in maker.arm.target.reports:
                at = suite.at.within(suite.written, "budget")
                yield f"{at}: the target of `{maker.arm.name}` cannot report `{name}`, so that budget cannot be held."
        if maker.files and not maker.arm.target.needs_workspace and not any("files" in rule.reads for rule in rules):
            at = suite.at.within(suite.written, "files")
            yield f"{at}: the target of `{maker.arm.name}` has no workspace, so it would never see `files`."


def _same_arms(cases: CaseSet) -> Iterator[str]:
    suite = cases.suite
    for a, b in sorted(cases.inspector.alike)[:5] if not suite.spec.aa_test else ():
        first, second = suite.arms[a], suite.arms[b]
        # Two systems may well have given the same answers, and a few chosen cases may miss what differs.
        may_agree = isinstance(first.target, Recorded) or suite.selection.narrows_cases
        if not may_agree or first.written == second.written:
            yield (
                f"{suite.at.within(suite.written, 'arms')}: the arms `{first.name}` and `{second.name}` give the "
                "target exactly the same thing, so no treatment would arrive. If that is meant, add `aa_test: true`."
            )


def _no_clusters(cases: CaseSet) -> Iterator[str]:
    suite, tag = cases.suite, cases.suite.spec.cluster
    if tag and not suite.selection.narrows_cases and not any(tag in (case.tags or ()) for case in cases):
        yield (
            f"{suite.at.within(suite.written, 'cluster')}: no case has the tag `{tag}`, so none would be clustered. "
            f'Give the cases `tags: {{{tag}: "{{{{ {tag} }}}}"}}`.'
        )


def _gate(gate: Gate, cases: CaseSet, has_baseline: bool) -> Iterator[str]:
    suite = cases.suite
    if gate.comparison and len(suite.arms) < 2 and not has_baseline:
        yield "`comparison` needs two arms, or an earlier run given with --baseline."
    if gate.stability and suite.repeats < 2:
        yield "`stability` compares repeats, so it needs `repeats: 2` or more."
    if gate.tags:
        tagged = [case.tags for case in cases if case.tags and not case.known_failure]
        for wanted in gate.tags:
            if not any(has_tag(tags, wanted) for tags in tagged):
                known = sorted({f"{name}={value}" for tags in tagged for name, value in tags.items()})
                yield f"no case has the tag `{wanted}`, so the gate cannot judge it. {suggest(wanted, known)}"
    used = [use.name for use in cases.checks if use.cases]
    yield from (f"there is no check `{name}`. {suggest(name, used)}" for name in gate.checks or () if name not in used)
    yield from unmeasured(gate.metrics or (), cases)


def unmeasured(names: Iterable[str], cases: CaseSet) -> Iterator[str]:
    """A problem for each name that no target or check can measure."""
    suite, rules = cases.suite, cases.inspector.rules.values()
    if all(rule.check.metrics is not None for rule in rules) and not any("metrics" in t.reports for t in suite.targets):
        known = [name for name in MEASURES if any(name in target.reports for target in suite.targets)]
        known += [full for r in rules for name in r.check.metrics or () for full in (name, f"{r.label}.{name}")]
        for name in names:
            if name not in known:
                yield f"nothing measures `{name}`. {suggest(name, known)}"
