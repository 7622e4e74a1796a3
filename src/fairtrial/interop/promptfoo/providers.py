"""promptfoo's prompts as inputs, and its providers as targets."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairtrial.errors import Unusable
from fairtrial.interop.promptfoo.assertions import BRIDGE
from fairtrial.interop.promptfoo.reading import (
    as_jinja,
    each_text,
    files_named,
    is_file,
    listed,
    load_data,
    refuse_others,
    with_secrets,
)
from fairtrial.text.files import read_text
from fairtrial.text.values import as_text, parse_json

_MODEL = re.compile(r"(openai|anthropic|ollama|openrouter):(?:(?:chat|messages):)?(.+)")
_OTHER_ENDPOINT = re.compile(r"(?:completion|embeddings?|responses|assistant|image|realtime|moderation|agents)\b")
_HOSTS = {
    "ollama": {"base_url": "http://localhost:11434/v1"},
    "openrouter": {"base_url": "https://openrouter.ai/api/v1", "key_env": "OPENROUTER_API_KEY"},
}
_PARAMS = {"temperature", "max_tokens", "max_completion_tokens", "top_p", "top_k", "stop", "seed", "reasoning_effort"}
_PARAMS |= {"frequency_penalty", "presence_penalty", "response_format"}
_PICK = re.compile(r"(?:json|data)((?:\??\.[A-Za-z_]\w*|\[\d+\])*)")
_CREDENTIAL_HEADERS = ("authorization", "x-api-key", "api-key", "x-auth-token")


def read_prompts(written: Any, folder: Path) -> Iterator[tuple[str | None, Any]]:
    """Each prompt's label, and its template; or an Unusable in place of that."""
    entries = (
        [{"id": name, "label": label} for name, label in written.items()] if isinstance(written, dict) else written
    )
    for entry in listed(entries or "{{prompt}}"):
        entry = entry if isinstance(entry, dict) else {"id": entry}
        try:
            refuse_others(entry, {"id", "raw", "label"}, "a prompt")
            text = as_text(entry.get("raw") or entry.get("id"))
            if text.startswith("exec:"):
                raise Unusable(f"the prompt `{text}`")
            names_file = is_file(text) or re.fullmatch(r"[^\s{]+\.(?:txt|md|j2|json|ya?ml|py|js)(?::\w+)?", text)
            for path in files_named(text, folder) if names_file else [None]:
                for prompt in _from_file(path) if path else [text]:
                    yield entry.get("label") or (path.stem if path else None), each_text(_structured(prompt), as_jinja)
        except Unusable as error:
            yield entry.get("label"), error


def _from_file(path: Path) -> list[Any]:
    if path.suffix == ".txt":
        return [part.strip() for part in re.split(r"(?m)^---[ \t\r]*$", read_text(path)) if part.strip()]
    if path.suffix not in (".md", ".j2", ".json", ".yaml", ".yml"):
        raise Unusable(f"prompts from `{path.name}`")
    return [load_data(path) if path.suffix in (".yaml", ".yml") else read_text(path)]


def _structured(prompt: Any) -> Any:
    """A prompt that is a JSON list is a list of messages."""
    with suppress(ValueError):
        if isinstance(prompt, str) and isinstance(messages := parse_json(prompt), list):
            return messages
    return prompt


def provider_settings(entry: Any, folder: Path) -> list[dict[str, Any]]:
    """In the long form, with `id`. A file may hold several."""
    if is_file(entry) and entry.endswith((".yaml", ".yml", ".json")):
        inner = (item for path in files_named(entry, folder) for item in listed(load_data(path)))
        return [item if isinstance(item, dict) else {"id": item} for item in inner]
    if isinstance(entry, dict) and "id" not in entry and len(entry) == 1:
        ((name, settings),) = entry.items()
        return [{"id": name, **(settings if isinstance(settings, dict) else {})}]
    return [entry if isinstance(entry, dict) else {"id": entry}]


def as_target(provider: dict[str, Any], prompt: Any, depends: set[str]) -> dict[str, Any]:
    """Raises Unusable. `depends` gains the words that may name the provider's own files."""
    name, config = as_text(provider.get("id")), provider.get("config") or {}
    refuse_others(provider, {"id", "label", "config", "delay"}, f"the provider `{name}`")
    if not isinstance(config, dict):
        raise Unusable(f"the `config` of `{name}`")
    if name == "echo":
        return {"recorded": prompt}
    if re.match(r"https?(?:://|$)", name):
        return {"http": _http(name, config)}
    if (model := _MODEL.fullmatch(name)) and not _OTHER_ENDPOINT.match(model[2]):
        return {"model": _model(model[1], model[2], config)}
    if name.startswith("exec:"):
        try:
            depends.update(words := shlex.split(name.removeprefix("exec:")))
        except ValueError as error:
            raise Unusable(f"the provider `{name}`: {error}") from None
        return _bridged("call_program", config, command=words)
    if script := re.fullmatch(r"(?:file://|python:)(.+\.py)(?::(\w+))?", name):
        depends.add(script[1])
        return _bridged("call_python", config, file=script[1], function=script[2] or "call_api")
    raise Unusable(f"the provider `{name}`")


def _bridged(bridge: str, config: dict[str, Any], /, **args: Any) -> dict[str, Any]:
    args |= {"config": with_secrets(config), "variables": "{{ vars }}"}
    return {"python": {"function": f"{BRIDGE}:{bridge}", "args": args}}


def _model(maker: str, name: str, config: dict[str, Any]) -> dict[str, Any]:
    refuse_others(config, {*_PARAMS, "apiBaseUrl", "apiKey", "apiKeyEnvar"}, f"the provider `{maker}:{name}`")
    params = {key: value for key, value in config.items() if key in _PARAMS}
    if any(map(is_file, params.values())):
        raise Unusable(f"a file in the settings of `{maker}:{name}`")
    if maker != "ollama" and not re.match(r"o\d|gpt-[5-9]", name):
        # promptfoo's own defaults.
        params = {"temperature": 0} | ({} if "max_completion_tokens" in params else {"max_tokens": 1024}) | params
    model: dict[str, Any] = {"name": name, "api": "anthropic" if maker == "anthropic" else "openai"}
    model |= _HOSTS.get(maker, {})
    if config.get("apiBaseUrl"):
        model["base_url"] = with_secrets(config["apiBaseUrl"])
    if config.get("apiKeyEnvar") or config.get("apiKey"):
        named = re.fullmatch(r"\{\{\s*env\.(\w+)\s*\}\}", as_text(config.get("apiKey")))
        model["key_env"] = config.get("apiKeyEnvar") or (named[1] if named else f"{maker.upper()}_API_KEY")
    return model | ({"params": params} if params else {})


def _http(name: str, config: dict[str, Any]) -> dict[str, Any]:
    refuse_others(
        config, {"url", "method", "headers", "body", "transformResponse", "responseParser"}, "an HTTP provider"
    )
    body, headers = config.get("body"), config.get("headers") or {}
    http = {"url": config.get("url") or name, "method": as_text(config.get("method") or "GET").upper()}
    if not isinstance(headers, dict) or is_file(body) or re.search(r"\{\{[^}]*\binput\b", as_text([http, config])):
        raise Unusable("an HTTP request that is in a file, or that reads a variable named `input`")
    if headers:
        http["headers"] = {header: _header(header, as_text(value)) for header, value in headers.items()}
    if body is not None:
        is_json = isinstance(body, str) and "json" in as_text(headers).lower()
        with suppress(ValueError):
            body = parse_json(body) if is_json else body
        http["json" if isinstance(body, dict | list) else "body"] = body
    request: dict[str, Any] = each_text(with_secrets(http), lambda text: re.sub(r"(\{\{\s*)prompt\b", r"\1input", text))
    if pick := config.get("transformResponse") or config.get("responseParser"):
        if not (path := _PICK.fullmatch(as_text(pick).strip())) and pick != "text":
            raise Unusable(f"the JavaScript `{pick}` in `transformResponse`")
        request |= {"output": path[1].replace("?", "").lstrip(".") or "@"} if path else {}
    return request


def _header(name: str, value: str) -> str:
    """A credential is never copied into the suite."""
    if name.lower() not in _CREDENTIAL_HEADERS or "{{" in value:
        return value
    scheme = re.match(r"(?:Bearer|Basic|Token) ", value)
    return f"{scheme[0] if scheme else ''}{{{{ secrets.API_TOKEN }}}}"
