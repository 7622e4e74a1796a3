"""Runs a target to its end: in time, in a workspace if it needs one, and within its budget."""

import asyncio
import os
import stat

from msgspec.structs import replace

from fairtrial.errors import Unusable
from fairtrial.records.evidence import Budget, Evidence, Fault, failed
from fairtrial.records.verdicts import Cause
from fairtrial.sandbox.workspace import Workspace
from fairtrial.targets.attempts import with_retries
from fairtrial.targets.base import Call, Target
from fairtrial.targets.furnishing import furnish


async def run_once(target: Target, call: Call) -> Evidence:
    try:
        async with asyncio.timeout(None if target.keeps_time else call.seconds):
            return await target.run(call)
    except TimeoutError:
        return failed(Cause.TIMEOUT, "timed out", call.seconds)
    except Unusable as error:
        return failed(Cause.NO_EVIDENCE, str(error))


async def ask(target: Target, call: Call) -> list[Evidence]:
    """For judges, reviewers and advisers: every attempt, unmasked, of which the last one counts."""

    async def attempt() -> Evidence:
        workspace = call.site.workspace() if target.needs_workspace else None
        try:
            if workspace:
                await furnish(workspace, call, untrusted=target.untrusted)
                if call.read_only:
                    _protect(workspace)
            return held_to_limits(await run_once(target, replace(call, workspace=workspace)), call)
        except (OSError, Unusable) as error:
            return failed(Cause.ENV_ERROR, f"the workspace could not be filled: {error}")
        finally:
            if workspace:
                workspace.remove()

    return await with_retries(attempt, call.site.throttle, call.timeout)


def _protect(workspace: Workspace) -> None:
    for name, original in workspace.before.items():
        if stat.S_ISREG(original.mode):
            os.chmod(f"{workspace.path}/{name}", 0o555 if original.mode & 0o100 else 0o444)


def held_to_limits(evidence: Evidence, call: Call) -> Evidence:
    """Tells a broken budget, which fails, from the end of the harness's patience, which decides nothing."""
    fault, budget = evidence.fault, call.budget
    if fault and fault.cause is Cause.TIMEOUT:
        if budget and budget.seconds and budget.seconds <= call.timeout:
            fault = Fault(Cause.OVER_BUDGET, f"went over its budget of {budget.seconds:g} seconds")
        elif fault.reason == "timed out":
            fault = Fault(Cause.TIMEOUT, f"no answer within the time-out of {call.timeout:g} seconds")
    elif budget and (fault is None or fault.cause in (Cause.CRASH, Cause.CUT_OFF)):
        spent = against_budget(budget, evidence)
        fault = spent if spent and (spent.cause is Cause.OVER_BUDGET or fault is None) else fault
    return evidence if fault is evidence.fault else replace(evidence, fault=fault)


def against_budget(budget: Budget, evidence: Evidence) -> Fault | None:
    used = {
        "seconds": evidence.seconds,
        "tokens": evidence.tokens.total if evidence.tokens else None,
        "tool_calls": None if evidence.tool_calls is None else len(evidence.tool_calls),
        "cost": evidence.cost,
    }
    unknown = None
    for name, amount in used.items():
        if (limit := getattr(budget, name)) is None:
            continue
        if amount is None:
            unknown = Fault(Cause.NO_EVIDENCE, f"the target did not report `{name}`, which has a budget")
        elif amount > limit:
            return Fault(Cause.OVER_BUDGET, f"went over its budget: {name} {amount:g}, of {limit:g} allowed")
    return unknown
