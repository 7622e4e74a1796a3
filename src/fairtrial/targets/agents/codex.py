"""Codex: `codex exec --json`."""

from typing import Any

from fairtrial.llm.chat import tool_call
from fairtrial.records.evidence import ToolCall
from fairtrial.targets.agents.session import Recipe, Session, Start, provider_failure

_OFF = ("plugins", "remote_plugin", "apps", "daemon_auto_start", "daemon_updates", "unbounded_connection_retries")
_QUIET = (
    "analytics.enabled=false",
    "feedback.enabled=false",
    "check_for_update_on_startup=false",
    "web_search=disabled",
)
_NOT_CALLS = ("agent_message", "reasoning", "error", "todo_list")
_NOT_ARGUMENTS = ("id", "type", "status", "aggregated_output", "exit_code", "result", "error")


class Codex(Session):
    program = "codex"
    package = "npm install -g @openai/codex"

    @staticmethod
    def recipe(start: Start) -> Recipe:
        provider = f'{{name="relay",base_url="{start.url}/v1",env_key="OPENAI_API_KEY",wire_api="responses"}}'
        settings = [*_QUIET, *(f"features.{name}=false" for name in _OFF)]
        settings += ["model_provider=relay", f"model_providers.relay={provider}", "allow_login_shell=false"]
        arguments = [
            "exec",
            "--json",
            "--skip-git-repo-check",
            "--ephemeral",
            "--dangerously-bypass-approvals-and-sandbox",
        ]
        arguments += [word for setting in settings for word in ("-c", setting)]
        return Recipe([*arguments, *(["-m", start.model] if start.model else []), *start.args, "-"], {}, start.task)

    def read(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "turn.started":
                self.ended = False
            case "item.started" | "item.updated" | "item.completed" as stage:
                self._item(event["item"], is_done=stage == "item.completed")
            case "error":
                # It may be only a notice of reconnecting, in which case the turn still completes.
                self.fault = provider_failure(str(event.get("message")))
            case "turn.failed":
                self.ended, self.fault = True, provider_failure(str((event.get("error") or {}).get("message")))
            case "turn.completed":
                self.ended, self.fault = True, None
                self.count(len(self.counts), event.get("usage"))

    def _item(self, item: dict[str, Any], *, is_done: bool) -> None:
        kind = item["type"]
        if kind == "agent_message" and is_done:
            self.say("assistant", item["text"])
        if kind in _NOT_CALLS:
            return
        if kind == "mcp_tool_call":
            self.call(tool_call(item["tool"], item.get("arguments"), item["id"]))
        else:
            self.call(
                ToolCall(kind, {key: value for key, value in item.items() if key not in _NOT_ARGUMENTS}, id=item["id"])
            )
        if is_done:
            failed = item.get("status") in ("failed", "declined") or bool(item.get("exit_code"))
            self.result(
                item["id"], item.get("aggregated_output") or item.get("result") or item.get("error"), failed=failed
            )
