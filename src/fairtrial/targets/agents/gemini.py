"""Gemini CLI: `gemini --output-format stream-json`."""

from pathlib import Path
from typing import Any

from fairtrial.llm.chat import tool_call
from fairtrial.targets.agents.session import Recipe, Session, Start, own_failure, provider_failure
from fairtrial.text.values import to_json

_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
_ITS_OWN = ("FatalTurnLimitedError", "FatalToolExecutionError", "FatalInputError")


class Gemini(Session):
    program = "gemini"
    package = "npm install -g @google/gemini-cli"
    api = "gemini"

    def __init__(self) -> None:
        super().__init__()
        self._deltas: list[str] = []
        self._last_error = ""

    @staticmethod
    def recipe(start: Start) -> Recipe:
        (folder := Path(start.home, ".gemini")).mkdir(exist_ok=True)
        (folder / "settings.json").write_bytes(to_json(_SETTINGS))
        arguments = ["--output-format", "stream-json", *(["--model", start.model] if start.model else [])]
        arguments += [] if any(word.startswith("--approval-mode") for word in start.args) else ["--yolo"]
        env = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
        return Recipe(arguments + start.args, env, start.task)

    def read(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        if kind == "message" and event["role"] == "assistant":
            self._deltas.append(event["content"])
            return
        if kind != "error":
            self.say("assistant", "".join(self._deltas))
            self._deltas.clear()
        match kind:
            case "init":
                self.model = event.get("model")
            case "tool_use":
                self.call(tool_call(event["tool_name"], event.get("parameters"), event.get("tool_id")))
            case "tool_result":
                content = event.get("output") or (event.get("error") or {}).get("message")
                self.result(event["tool_id"], content, failed=event.get("status") == "error")
            case "error":
                self._last_error = str(event.get("message"))
            case "result":
                self._end(event)

    def _end(self, event: dict[str, Any]) -> None:
        self.ended, error = True, event.get("error") or {}
        self.count(None, event.get("stats"))
        if event.get("status") != "success":
            failure = own_failure if error.get("type") in _ITS_OWN else provider_failure
            self.fault = failure(str(error.get("message") or self._last_error))
