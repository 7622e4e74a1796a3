"""Claude Code: `claude -p --output-format stream-json`."""

import re
from typing import Any

from fairtrial.llm.chat import tool_call
from fairtrial.targets.agents.session import Recipe, Session, Start, dollars, own_failure, provider_failure

_QUIET = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_AUTOUPDATER",
)
_FROM_THE_API = re.compile(r"(?i)api error|overloaded|rate.limit|connection error|timed out")


class ClaudeCode(Session):
    program = "claude"
    package = "npm install -g @anthropic-ai/claude-code"
    api = "anthropic"
    states_cost = True

    @staticmethod
    def recipe(start: Start) -> Recipe:
        # Not --bare, which would skip the CLAUDE.md, skills and hooks that are on trial.
        arguments = ["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"]
        arguments += ["--permission-mode", "bypassPermissions", *(["--model", start.model] if start.model else [])]
        # Without IS_SANDBOX it refuses that mode to root, which is who a container's user is.
        return Recipe(arguments + start.args, dict.fromkeys([*_QUIET, "IS_SANDBOX"], "1"), start.task)

    def read(self, event: dict[str, Any]) -> None:
        match event.get("type"), event.get("subtype"):
            case "system", "init":
                self.model, self.version = event.get("model"), event.get("claude_code_version")
                self.say(
                    "system", "\n".join(_loaded(event, kind) for kind in ("tools", "skills", "plugins", "mcp_servers"))
                )
            case (("assistant" | "user") as role, _):
                self._message(role, event["message"])
            case "result", _:
                self._end(event)

    def _message(self, role: str, message: dict[str, Any]) -> None:
        content = message["content"]
        for block in content if isinstance(content, list) else [{"type": "text", "text": content}]:
            if block["type"] == "text":
                self.say(role, block["text"])
            elif block["type"] == "tool_use":
                self.call(tool_call(block["name"], block.get("input"), block.get("id")))
            elif block["type"] == "tool_result":
                self.result(block["tool_use_id"], block.get("content"), failed=bool(block.get("is_error")))
        # These counts are not final, but they are enough to stop an agent that is already over its budget.
        self.count(message.get("id"), message.get("usage"))

    def _end(self, event: dict[str, Any]) -> None:
        self.ended, self.counts, self.fault = True, {}, None
        models = event.get("modelUsage") or {None: event.get("usage") or {}}
        for model, usage in models.items():
            self.count(model, usage)
        is_priced = all(usage.get("costBasis") != "unknown" for usage in models.values())
        self.cost = dollars(event.get("total_cost_usd")) if is_priced else None
        answer = event["structured_output"] if event.get("structured_output") is not None else event.get("result")
        self.answer = self.answer if answer is None else answer
        subtype, said = event.get("subtype"), str(event.get("result") or "; ".join(map(str, event.get("errors") or ())))
        if subtype != "success":
            from_the_api = subtype == "error_during_execution" and (
                event.get("api_error_status") or _FROM_THE_API.search(said)
            )
            self.fault = provider_failure(said) if from_the_api else own_failure(f"{subtype} {said}".strip())
        elif event.get("is_error") or event.get("api_error_status") or said.startswith("API Error: "):
            self.fault = provider_failure(f"{event.get('api_error_status') or ''} {said}".strip())


def _loaded(init: dict[str, Any], kind: str) -> str:
    items = [item if isinstance(item, dict) else {"name": item} for item in init.get(kind) or ()]
    return f"{kind}: " + ", ".join(
        str(item["name"]) for item in items if item.get("status", "connected") == "connected"
    )
