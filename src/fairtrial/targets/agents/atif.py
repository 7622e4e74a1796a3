"""The Agent Trajectory Interchange Format, which has no word for failure: only the exit code tells of one."""

from typing import Any

from fairtrial.llm.chat import tool_call
from fairtrial.targets.agents.session import Session, dollars, text_of


class Atif(Session):
    streams = False
    states_cost = True

    def read(self, event: dict[str, Any]) -> None:
        steps, agent = event["steps"], event.get("agent") or {}
        self.model, self.version = agent.get("model_name"), agent.get("version")
        for position, step in enumerate(steps):
            self._step(step)
            self.count(position, step.get("metrics"))
        # The totals also cover subagents, and the earlier files of a session that was continued.
        totals = {name.removeprefix("total_"): value for name, value in (event.get("final_metrics") or {}).items()}
        if totals.get("prompt_tokens") is not None and totals.get("completion_tokens") is not None:
            self.counts = {}
            self.count(None, totals)
        by_step = sum((step.get("metrics") or {}).get("cost_usd") or 0 for step in steps)
        self.cost, self.ended = dollars(totals.get("cost_usd") or by_step), True

    def _step(self, step: dict[str, Any]) -> None:
        self.say("assistant" if step["source"] == "agent" else step["source"], step.get("message"))
        calls = step.get("tool_calls") or ()
        for used in calls:
            self.call(tool_call(used["function_name"], used.get("arguments"), used.get("tool_call_id")))
        for result in (step.get("observation") or {}).get("results") or ():
            if call_id := result.get("source_call_id") or (calls and calls[-1].get("tool_call_id")):
                self.result(call_id, result.get("content"))
            else:
                self.say("user", text_of(result.get("content")))
