"""mini-swe-agent, which writes its trajectory to a file."""

import re
from typing import Any

from fairtrial.llm.chat import tool_call
from fairtrial.records.evidence import ToolCall
from fairtrial.targets.agents.session import Recipe, Session, Start, dollars, own_failure, provider_failure

_ENV = {
    "MSWEA_CONFIGURED": "true",
    "MSWEA_SILENT_STARTUP": "1",
    "MSWEA_COST_TRACKING": "ignore_errors",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
_SUBMITS = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
_FROM_THE_API = re.compile(
    r"API|RateLimit|InternalServer|ServiceUnavailable|BadGateway|Timeout$|Authentication|BadRequest|ContextWindow"
)


class MiniSweAgent(Session):
    program = "mini"
    package = "pipx install mini-swe-agent"
    streams = False
    states_cost = True

    @staticmethod
    def recipe(start: Start) -> Recipe:
        model = f"{start.api}/{(start.model or '').removeprefix(f'{start.api}/')}"
        arguments = ["--model", model, f"--task={start.task}", "--yolo", "--exit-immediately", "--cost-limit", "0"]
        addresses = {
            "OPENAI_API_BASE": f"{start.url}/v1",
            "ANTHROPIC_API_BASE": start.url,
            "GEMINI_API_BASE": f"{start.url}/v1beta",
        }
        return Recipe([*arguments, "--output", start.trajectory, *start.args], _ENV | addresses)

    def read(self, event: dict[str, Any]) -> None:
        info, messages = event["info"], event["messages"]
        for position, message in enumerate(messages):
            self._message(position, message, message.get("extra") or {})
        self.version, status = info.get("mini_version"), info.get("exit_status")
        self.cost = dollars((info.get("model_stats") or {}).get("instance_cost"))
        self.ended, self.answer = bool(status), (info.get("submission") or "").strip() or self.answer
        if status and status != "Submitted":
            failure = provider_failure if _FROM_THE_API.search(status) else own_failure
            self.fault = failure(f"{status}: {messages[-1].get('content', '') if messages else ''}")

    def _message(self, position: int, message: dict[str, Any], extra: dict[str, Any]) -> None:
        if isinstance(response := extra.get("response"), dict):
            self.count(position, response.get("usage"))
            self.model = response.get("model")
        role, call_id = message.get("role"), message.get("tool_call_id")
        if role == "tool":
            # The call that ends the session is recorded as not executed.
            submits = call_id in self.calls and _SUBMITS in str(self.calls[call_id].args)
            self.result(
                call_id,
                extra.get("raw_output", message["content"]),
                failed=bool(extra.get("returncode")) and not submits,
            )
        elif role in ("system", "user", "assistant"):
            self.say(role, message.get("content"))
        for used in message.get("tool_calls") or ():
            self.call(tool_call(used["function"]["name"], used["function"].get("arguments"), used.get("id")))
        for action in () if message.get("tool_calls") else extra.get("actions") or ():
            self.call(ToolCall("bash", {"command": action["command"]}, id=action.get("tool_call_id")))
