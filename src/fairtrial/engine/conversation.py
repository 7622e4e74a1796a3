"""Runs a conversation turn by turn, as one trial with one time-out and one budget."""

from msgspec.structs import replace

from fairtrial.errors import Unusable
from fairtrial.records.evidence import Evidence, Fault, Message, failed, known_sum, sum_tokens
from fairtrial.records.verdicts import Cause
from fairtrial.suite.jobs import Job, expectations
from fairtrial.suite.turns import turn_call
from fairtrial.targets.asking import held_to_limits, run_once
from fairtrial.targets.base import Call
from fairtrial.text.values import as_text


async def converse(job: Job) -> Evidence:
    """The last reply, with the totals of the whole conversation, and each turn's own evidence in `turns`."""
    earlier: list[tuple[Call, Evidence]] = []
    for plan in job.turns or ():
        call = job.call
        try:
            call = turn_call(job, earlier)
            expectations(plan.rules, call)
            spent = sum(reply.seconds or 0 for _, reply in earlier)
            reply = await run_once(job.arm.target, replace(call, timeout=max(0.001, job.call.seconds - spent)))
        except Unusable as error:
            reply = failed(Cause.NO_EVIDENCE, str(error))
        earlier.append((call, reply))
        if reply.fault or (job.call.budget and _over_budget(earlier, job.call)):
            break
    return _whole(earlier)


def _over_budget(earlier: list[tuple[Call, Evidence]], call: Call) -> bool:
    fault = held_to_limits(_whole(earlier), call).fault
    return fault is not None and fault.cause is Cause.OVER_BUDGET


def _whole(earlier: list[tuple[Call, Evidence]]) -> Evidence:
    replies, transcript = [reply for _, reply in earlier], []
    for call, reply in earlier:
        transcript.append(Message("user", as_text(call.input)))
        transcript += reply.transcript or [Message("assistant", as_text(reply.output), tuple(reply.tool_calls or ()))]
    last = replies[-1]
    answered = [reply for reply in replies if reply.output is not None or reply.fault is None]
    calls = [reply.tool_calls for reply in answered if reply.tool_calls is not None]
    fault = last.fault
    if fault and fault.cause is not Cause.TIMEOUT:
        fault = Fault(fault.cause, f"turn {len(replies)}: {fault.reason}", fault.retry_after)
    return replace(
        last,
        seconds=known_sum(reply.seconds for reply in answered),
        tokens=sum_tokens(reply.tokens for reply in answered),
        cost=known_sum(reply.cost for reply in answered),
        tool_calls=[used for turn in calls for used in turn] if calls else None,
        transcript=transcript,
        turns=replies,
        cut=tuple(dict.fromkeys(name for reply in replies for name in reply.cut)),
        fault=fault,
    )
