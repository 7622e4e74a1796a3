"""OpenAI's chat completions protocol."""

from typing import Any

import msgspec
from msgspec import Struct

from fairtrial.llm.chat import Prompt, Reply, tool_call
from fairtrial.records.evidence import Count, Tokens

BASE_URL = "https://api.openai.com/v1"
KEY_ENV = "OPENAI_API_KEY"


class _Function(Struct):
    name: str
    arguments: Any = None


class _Call(Struct):
    function: _Function
    id: str | None = None


class _Message(Struct):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Details(Struct):
    cached_tokens: Count | None = None


class _Usage(Struct):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    prompt_tokens_details: _Details | None = None


class _Completion(Struct):
    choices: list[_Choice]
    model: str | None = None
    usage: _Usage | None = None


_decode = msgspec.json.Decoder(_Completion).decode


def endpoint(base_url: str) -> str:
    base = base_url.rstrip("/").removesuffix("/chat/completions")
    return f"{base}{'' if base.count('/') > 2 else '/v1'}/chat/completions"


def headers(key: str | None) -> dict[str, str]:
    return {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})


def request(prompt: Prompt, base_url: str) -> dict[str, Any]:
    system = [{"role": "system", "content": prompt.system}] if prompt.system else []
    body: dict[str, Any] = {"model": prompt.model, "messages": system + [_message(m) for m in prompt.messages]}
    if prompt.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in prompt.tools]
    if prompt.schema is not None:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": prompt.schema}}
    if prompt.max_tokens:
        # OpenAI's newer models refuse the old name, and many other servers know only that one.
        body["max_completion_tokens" if base_url.startswith(BASE_URL) else "max_tokens"] = prompt.max_tokens
    return body | (prompt.params or {})


def _message(message: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(message.get("content"), list):
        return message
    return message | {"content": [_part(part) for part in message["content"]]}


def _part(part: dict[str, Any]) -> dict[str, Any]:
    if "media_type" not in part:
        return part
    return {"type": "image_url", "image_url": {"url": f"data:{part['media_type']};base64,{part['data']}"}}


def reply(body: bytes) -> Reply:
    completion = _decode(body)
    if not completion.choices or completion.choices[0].finish_reason == "error":
        raise ValueError("it has no finished choice")
    choice, usage, tokens = completion.choices[0], completion.usage, None
    if usage and usage.prompt_tokens is not None and usage.completion_tokens is not None:
        cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else None
        tokens = Tokens(
            usage.prompt_tokens + usage.completion_tokens, usage.prompt_tokens, usage.completion_tokens, cached
        )
    content = choice.message.content or choice.message.refusal or ""
    text = content if isinstance(content, str) else "".join(str(part.get("text", "")) for part in content)
    calls = [tool_call(c.function.name, c.function.arguments, c.id) for c in choice.message.tool_calls or ()]
    end = choice.finish_reason
    return Reply(text, calls, tokens, completion.model, end == "length", filtered=end == "content_filter")
