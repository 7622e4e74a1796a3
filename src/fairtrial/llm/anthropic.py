"""Anthropic's messages protocol."""

from typing import Any

import msgspec
from msgspec import Struct

from fairtrial.llm.chat import Prompt, Reply, tool_call
from fairtrial.records.evidence import Count, Tokens
from fairtrial.text.values import as_text

BASE_URL = "https://api.anthropic.com"
KEY_ENV = "ANTHROPIC_API_KEY"
DEFAULT_MAX_TOKENS = 4096


class _Block(Struct):
    type: str
    text: str = ""
    id: str | None = None
    name: str = ""
    input: Any = None


class _Usage(Struct):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None


class _Message(Struct):
    content: list[_Block]
    model: str | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None


_decode = msgspec.json.Decoder(_Message).decode


def endpoint(base_url: str) -> str:
    return base_url.rstrip("/").removesuffix("/messages").removesuffix("/v1") + "/v1/messages"


def headers(key: str | None) -> dict[str, str]:
    return {"Content-Type": "application/json", "anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def request(prompt: Prompt, base_url: str) -> dict[str, Any]:
    system = [prompt.system, *(as_text(m["content"]) for m in prompt.messages if m["role"] == "system")]
    body: dict[str, Any] = {
        "model": prompt.model,
        "max_tokens": prompt.max_tokens or DEFAULT_MAX_TOKENS,
        "messages": _messages([message for message in prompt.messages if message["role"] != "system"]),
    }
    if any(system):
        body["system"] = "\n\n".join(filter(None, system))
    if prompt.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in prompt.tools
        ]
    if prompt.schema is not None:
        body["output_config"] = {"format": {"type": "json_schema", "schema": prompt.schema}}
    return body | (prompt.params or {})


def _messages(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    converted: list[dict[str, Any]] = []
    after_result = False
    for message in messages:
        if message["role"] != "tool":
            converted.append({"role": message["role"], "content": _content(message)})
        else:
            # The results of one turn's calls go in one user message.
            if not after_result:
                converted.append({"role": "user", "content": []})
            result = {"type": "tool_result", "tool_use_id": message.get("tool_call_id"), "content": message["content"]}
            converted[-1]["content"].append(result)
        after_result = message["role"] == "tool"
    return converted


def _content(message: dict[str, Any]) -> Any:
    content = message.get("content") or ""
    if isinstance(content, str) and not message.get("tool_calls"):
        return content
    parts = [_part(part) for part in content] if isinstance(content, list) else [{"type": "text", "text": content}]
    for call in message.get("tool_calls") or ():
        used = tool_call(call["function"]["name"], call["function"].get("arguments"), call.get("id"))
        parts.append({"type": "tool_use", "id": used.id, "name": used.name, "input": used.args})
    return [part for part in parts if part.get("text") != ""]


def _part(part: dict[str, Any]) -> dict[str, Any]:
    if "media_type" not in part:
        return part
    return {"type": "image", "source": {"type": "base64", "media_type": part["media_type"], "data": part["data"]}}


def reply(body: bytes) -> Reply:
    message = _decode(body)
    usage, tokens = message.usage or _Usage(), None
    written = usage.cache_creation_input_tokens or 0
    if usage.input_tokens is not None and usage.output_tokens is not None:
        # This API counts cached input apart from the rest.
        read = usage.input_tokens + (usage.cache_read_input_tokens or 0) + written
        tokens = Tokens(read + usage.output_tokens, read, usage.output_tokens, usage.cache_read_input_tokens)
    text = "".join(block.text for block in message.content if block.type == "text")
    calls = [tool_call(block.name, block.input, block.id) for block in message.content if block.type == "tool_use"]
    cut_off = message.stop_reason in ("max_tokens", "model_context_window_exceeded")
    return Reply(text, calls, tokens, message.model, cut_off, written)
