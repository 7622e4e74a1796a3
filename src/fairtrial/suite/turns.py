"""What each turn of a conversation is given: its variables, `history`, `previous` and `turn`."""

from typing import Any

from msgspec.structs import replace

from fairtrial.errors import Unusable
from fairtrial.records.evidence import Evidence
from fairtrial.suite.jobs import Job
from fairtrial.targets.base import Call
from fairtrial.text.values import Previous, as_text, is_blank


def turn_call(job: Job, earlier: list[tuple[Call, Evidence]]) -> Call:
    """The call for the turn after these. Raises Unusable."""
    assert job.turns
    plan = job.turns[len(earlier)]
    history: list[dict[str, Any]] = []
    for call, reply in earlier:
        history += _as_messages(call.input)
        history.append({"role": "assistant", "content": _as_said(reply)})
    last = earlier[-1][1] if earlier else Evidence("")
    previous = Previous(as_text(last.output))
    previous.parts = {"output": last.output, "body": last.body or {}, "status": last.status}
    turn = {"number": len(earlier) + 1, "last": len(earlier) + 1 == len(job.turns)}
    scope = {"turn": turn, **job.call.vars, **plan.vars, "history": history, "previous": previous}
    shown = plan.input.render(scope) if plan.input else scope.get("input")
    if plan.input and is_blank(shown) and not plan.input.names & {"history", "previous"}:
        raise Unusable(f"the input of turn {turn['number']} is blank")
    # The case's own checks see only the last status, so they excuse no earlier one.
    asks = job.call.asks if turn["last"] else frozenset()
    return replace(job.call, input=shown, vars=scope, history=history, asks=asks)


def _as_said(reply: Evidence) -> str:
    """A turn that only called tools is told as that, since an API may refuse an empty message."""
    calls = (f"(called {used.name} with {as_text(used.args)})" for used in reply.tool_calls or ())
    return as_text(reply.output) or "\n".join(calls)


def _as_messages(shown: Any) -> list[dict[str, Any]]:
    items = shown if isinstance(shown, list) else [shown]
    if items and all(isinstance(item, dict) and "role" in item for item in items):
        return items
    # An input that carries the history would otherwise double it on every turn.
    if isinstance(shown, dict) and "history" in shown:
        shown = {key: value for key, value in shown.items() if key != "history"}
    return [{"role": "user", "content": as_text(shown)}]
