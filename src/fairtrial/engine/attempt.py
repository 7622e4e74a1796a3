"""One attempt at a trial: a fresh workspace, set-up, proof that the treatment arrived, and the target."""

from msgspec.structs import replace

from fairtrial.checks.base import Subject
from fairtrial.checks.rule import Rule
from fairtrial.engine.conversation import converse
from fairtrial.engine.hooks import Surroundings
from fairtrial.engine.workspaces import note_changes, open_workspace, take_stock
from fairtrial.errors import Unusable
from fairtrial.records.evidence import Evidence, Fault, failed
from fairtrial.records.trials import CheckResult
from fairtrial.records.verdicts import Cause
from fairtrial.suite.jobs import Job, expectations
from fairtrial.targets.asking import run_once

_KNOWN_BEFOREHAND = frozenset({"input", "files"})


async def attempt(job: Job, surroundings: Surroundings) -> Evidence:
    """Leaves the workspace in `job.call`, for the checks."""
    call, requires = job.call, job.arm.spec.requires
    if surroundings.spoiled:
        return Evidence(fault=surroundings.spoiled)
    try:
        await open_workspace(job)
    except (OSError, Unusable) as error:
        return failed(Cause.ENV_ERROR, f"the workspace could not be filled: {error}")
    if surroundings.around_trials and (fault := await surroundings.set_up_trial(call)):
        return Evidence(fault=fault)
    await take_stock(job)
    if requires and (fault := await _unmet([rule for rule in requires if _comes_first(rule)], job, Evidence())):
        return Evidence(fault=fault)
    evidence = await note_changes(job, await (converse(job) if job.turns else run_once(job.arm.target, call)))
    if call.canaries:
        evidence = replace(evidence, canaries=call.canaries)
    if requires and not evidence.fault:
        evidence = replace(evidence, fault=await _unmet([r for r in requires if not _comes_first(r)], job, evidence))
    return evidence


def _comes_first(rule: Rule) -> bool:
    """A check on the input or the workspace can be made before any money is spent."""
    return rule.reads <= _KNOWN_BEFOREHAND or (rule.check.selects and rule.of.field in _KNOWN_BEFOREHAND)


async def _unmet(rules: list[Rule], job: Job, evidence: Evidence) -> Fault | None:
    for rule, expected in expectations(rules, replace(job.call)):
        graded = rule.grade(expected, Subject(evidence, job.call))
        result = graded if isinstance(graded, CheckResult) else await graded
        if not result.passed:
            why = result.reason or f"expected {expected}"
            return Fault(Cause.NOT_CONFIGURED, f"the treatment did not arrive: `{rule.label}` does not hold: {why}")
    return None
