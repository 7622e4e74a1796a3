"""Functions that imported suites name. They run in a worker process, in the suite's folder, as a user's own would."""

import importlib
import inspect
import json
import os
import re
import subprocess
import sys
from typing import Any

from fairtrial.results import EnvError, Result

_OUR_NAMES = ("trial", "suite_dir", "tags")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _context(variables: dict[str, Any]) -> dict[str, Any]:
    return {"vars": {name: value for name, value in variables.items() if name not in _OUR_NAMES}}


def call_program(prompt: Any, command: list[str], config: Any, variables: dict[str, Any]) -> str:
    """An `exec:` provider. As for any command, only the exit code 75 says that the environment failed."""
    argv = [*command, _text(prompt), _text({"config": config}), _text(_context(variables))]
    try:
        done = subprocess.run(argv, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise EnvError(f"`{command[0]}` cannot start: {error}") from None
    sys.stderr.write(done.stderr)
    if done.returncode:
        raise (EnvError if done.returncode == 75 else RuntimeError)(
            f"`{command[0]}` exited with code {done.returncode}"
        )
    return done.stdout.strip()


def call_python(prompt: Any, file: str, function: str, config: Any, variables: dict[str, Any]) -> Any:
    """A Python provider: `call_api(prompt, options, context)`, which returns `output` or `error`."""
    folder, name = os.path.split(os.path.abspath(file))
    if folder not in sys.path:
        sys.path.insert(0, folder)
    provide = getattr(importlib.import_module(name.removesuffix(".py")), function)
    reply = provide(_text(prompt), {"config": config}, _context(variables))
    return _later(reply) if inspect.isawaitable(reply) else _result(reply)


async def _later(reply: Any) -> Result:
    return _result(await reply)


def _result(reply: dict[str, Any]) -> Result:
    if reply.get("error"):
        raise EnvError(reply["error"])
    return Result(_text(reply["output"]), (reply.get("tokenUsage") or {}).get("total"), reply.get("cost"))


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


_decoder = json.JSONDecoder(parse_constant=_refuse)


def is_json(evidence: Any, variables: Any) -> bool:
    try:
        _decoder.decode(_text(evidence.value))
    except ValueError:
        return False
    return True


def contains_json(evidence: Any, variables: Any) -> bool:
    """Whether a JSON object stands anywhere in the output."""
    text = _text(evidence.value)
    for start in re.finditer(r'\{\s*["}]', text):
        try:
            _decoder.raw_decode(text, start.start())
        except ValueError:
            continue
        return True
    return False
