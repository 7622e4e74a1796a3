"""A model's request and reply, in one shape for every API.

Messages are in OpenAI's chat shape. A part of one may be `{"type": "image", "media_type": ..., "data": base64}`.
"""

from typing import Any, Protocol

from msgspec import Struct

from fairtrial.records.evidence import Tokens, ToolCall
from fairtrial.text.values import is_blank, parse_json


class Tool(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


class Prompt(Struct):
    model: str
    messages: list[dict[str, Any]]
    system: str | None = None
    tools: tuple[Tool, ...] = ()
    schema: dict[str, Any] | None = None
    max_tokens: int | None = None
    """A limit to send if `params` states none."""
    params: dict[str, Any] | None = None


class Reply(Struct, frozen=True):
    text: str
    tool_calls: list[ToolCall]
    tokens: Tokens | None
    model: str | None
    cut_off: bool
    cache_written: int = 0
    filtered: bool = False
    """The provider's content filter ended it."""


class Api(Protocol):
    """One module for each API."""

    BASE_URL: str
    KEY_ENV: str

    def endpoint(self, base_url: str) -> str: ...

    def headers(self, key: str | None) -> dict[str, str]: ...

    def request(self, prompt: Prompt, base_url: str) -> dict[str, Any]: ...

    def reply(self, body: bytes) -> Reply:
        """Raises ValueError if the body is no reply of this API."""


def tool_call(name: str, arguments: Any, call_id: str | None) -> ToolCall:
    """Arguments come as an object or as its JSON text. Anything else is malformed."""
    try:
        args = {} if is_blank(arguments) else parse_json(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        args = None
    if isinstance(args, dict):
        return ToolCall(name, args, id=call_id)
    return ToolCall(name, arguments, id=call_id, malformed=True)
