"""Reads a model target's input and tools, in the forms that people write them."""

import base64
from pathlib import Path
from typing import Any

from fairtrial.errors import Unusable
from fairtrial.llm.chat import Tool
from fairtrial.targets.site import Site
from fairtrial.text.templates import structured
from fairtrial.text.values import as_text, is_blank

_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
_ROLES = ("system", "user", "assistant", "tool")
_TOOL_KEYS = frozenset({"name", "description", "parameters", "input_schema", "result", "strict", "type"})


def read_messages(value: Any, site: Site) -> list[dict[str, Any]]:
    """From text, a list of messages, or a list of one message's parts. A part may be `{image: PATH}`."""
    if is_blank(value) or value == []:
        raise Unusable("the model's input is blank. Set `input`, or give the cases a column of that name")
    items = value if isinstance(value, list) else [value]
    if not any(isinstance(item, dict) and "role" in item for item in items):
        has_parts = any(isinstance(item, dict) and ("image" in item or "type" in item) for item in items)
        items = [{"role": "user", "content": items if has_parts else as_text(value)}]
    return [_message(item, site) for item in items]


def _message(item: Any, site: Site) -> dict[str, Any]:
    if not isinstance(item, dict) or item.get("role") not in _ROLES or not item.keys() & {"content", "tool_calls"}:
        raise Unusable(f"each message needs `content`, and a `role` out of {', '.join(_ROLES)}")
    content = item.get("content")
    message = item | {"content": [_part(p, site) for p in content] if isinstance(content, list) else as_text(content)}
    if calls := item.get("tool_calls"):
        message["tool_calls"] = [_earlier_call(call) for call in (calls if isinstance(calls, list) else [calls])]
    return message


def _earlier_call(call: Any) -> dict[str, Any]:
    function = call.get("function", call) if isinstance(call, dict) else None
    if not isinstance(function, dict) or "name" not in function:
        raise Unusable("each tool call in a message needs a `name`")
    arguments = as_text(function.get("arguments", function.get("args", {})))
    return {"id": call.get("id"), "type": "function", "function": {"name": function["name"], "arguments": arguments}}


def _part(part: Any, site: Site) -> dict[str, Any]:
    if not isinstance(part, dict):
        return {"type": "text", "text": as_text(part)}
    if "image" not in part:
        return {"type": "text"} | part
    path: Path = site.folder / as_text(part["image"])
    if path.suffix.lower() not in _IMAGES or not path.is_file():
        raise Unusable(f"`{part['image']}` must be an existing image: {', '.join(_IMAGES)}")
    site.inputs.add(path)
    data = base64.b64encode(path.read_bytes()).decode()
    return {"type": "image", "media_type": f"image/{_IMAGES[path.suffix.lower()]}", "data": data}


def read_tools(value: Any) -> tuple[tuple[Tool, ...], dict[str, str]]:
    """The tools, in either API's shape, and the canned results of those that have one."""
    entries = [] if is_blank(value) else structured(value, "tools")
    tools, results = [], {}
    for entry in entries if isinstance(entries, list) else [entries]:
        spec = {**entry, **entry.get("function", {})} if isinstance(entry, dict) else {}
        if not isinstance(spec.get("name"), str) or spec.keys() - _TOOL_KEYS - {"function"}:
            raise Unusable("each tool needs a `name`, and may have only `description`, `parameters` and `result`")
        schema = spec.get("parameters") or spec.get("input_schema") or {"type": "object", "properties": {}}
        tools.append(Tool(spec["name"], as_text(spec.get("description")), schema))
        if "result" in spec:
            results[spec["name"]] = as_text(spec["result"])
    return tuple(tools), results
