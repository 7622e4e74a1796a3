"""Faults of a plan that show only beside the rest of its suite."""

from collections.abc import Iterator

from fairtrial.errors import BadInput, suggest
from fairtrial.records.gate import Gate
from fairtrial.records.plans import PASS_RATE, Plan
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.coherence import unmeasured
from fairtrial.suite.load import Suite
from fairtrial.text.rejections import describe_rejected


def require_sound_plan(cases: CaseSet, *, has_baseline: bool = False) -> None:
    suite = cases.suite
    if (plan := suite.spec.plan) is None:
        return
    checks = {PASS_RATE, *(use.name for use in cases.checks)}
    measures = [name for name in (plan.primary, *plan.secondary) if name not in checks]
    problems = [*_arms(plan, suite), *_claim(plan, suite), *unmeasured(measures, cases)]
    if plan.primary in checks - {PASS_RATE}:
        problems.append(f"`{plan.primary}` is a check. Make it the only gating one, and keep `primary: pass_rate`.")
    if plan.primary != PASS_RATE and (len(suite.arms) < 2 or has_baseline) and not suite.selection.arms:
        problems.append(f"`primary: {plan.primary}` compares the suite's own arms, so it needs two, and no --baseline.")
    if plan.sequential:
        problems += _sequential(plan, suite, has_baseline)
    if problems:
        raise BadInput(*(f"{suite.at.within(suite.written, 'plan')}: {problem}" for problem in problems))


def _arms(plan: Plan, suite: Suite) -> Iterator[str]:
    names = [arm.name for arm in suite.all_arms]
    yield from (f"there is no arm `{name}`. {suggest(name, names)}" for name in plan.arms if name not in names)
    if plan.arms == (names[0],) and len(names) > 1:
        yield f"`{names[0]}` is the baseline. Name an arm to compare with it."
    if names[0] in plan.arms[1:]:
        yield f"the baseline is the suite's first arm, `{names[0]}`. Put it first in `arms`, or reorder the suite's."


def _claim(plan: Plan, suite: Suite) -> Iterator[str]:
    on_rate = plan.primary == PASS_RATE
    gate = suite.spec.gate if isinstance(suite.spec.gate, Gate) and on_rate else Gate()
    if plan.claim in ("no_worse", "equivalent") and not (plan.margin or gate.margin):
        yield f"`claim: {plan.claim}` needs a `margin`, such as 0.05 for five points of pass rate."
    if plan.margin and gate.margin and plan.margin != gate.margin:
        yield f"the plan's margin is {plan.margin:g} and the gate's is {gate.margin:g}. Make them the same."
    if on_rate and ((plan.effect or 0) > 1 or (plan.margin or 0) >= 1):
        yield "`effect` and `margin` are shares of the pass rate: write 0.1 for ten points."
    if on_rate and plan.direction == "lower":
        yield "a higher pass rate is always the better one. Remove `direction`."


def _sequential(plan: Plan, suite: Suite, has_baseline: bool) -> Iterator[str]:
    if len(suite.all_arms) < 2 or has_baseline:
        yield "`stopping: sequential` compares arms as they run, so it needs two of them, and no --baseline."
    if plan.primary != PASS_RATE:
        yield "`stopping: sequential` needs a measure with bounds, so `primary` must be `pass_rate`."
    if suite.spec.cluster:
        yield "`stopping: sequential` takes cases as independent, and `cluster` says that they are not. Drop one."


def require_fit_to_seal(cases: CaseSet) -> None:
    suite, problems = cases.suite, []
    if not (suite.spec.plan and suite.spec.plan.hypothesis.strip()):
        problems.append(
            f"{suite.at.file}: there is no hypothesis to seal. Add one, such as "
            "`plan: {hypothesis: The new prompt passes more cases., effect: 0.1}`."
        )
    if cases.rejected:
        problems += describe_rejected(cases.inspector.site.masker.value(cases.rejected, None))
        problems.append(f"{suite.at.file}: a plan with rejected cases cannot be sealed. Mend them, or remove them.")
    baseline, *others = cases.inspector.makers
    for maker in others:
        if maker.budget != baseline.budget or (
            maker.arm.spec.budget != baseline.arm.spec.budget and _cases_have_budgets(cases)
        ):
            problems.append(
                f"{suite.at.file}: the arms `{baseline.arm.name}` and `{maker.arm.name}` have unequal budgets, "
                "so a difference could be the budget's. Give both the same."
            )
    if problems:
        raise BadInput(*problems)


def _cases_have_budgets(cases: CaseSet) -> bool:
    """An arm that restates the suite's budget overlays a case's own, and the other arms do not."""
    return any(cases.suite.settings_of(case).budget for case in cases)
