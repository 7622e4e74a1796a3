"""A suite built in code, as the plain data that a suite file would hold, with its functions packed."""

import dataclasses
import datetime
import enum
import math
import os
from collections.abc import Iterator, Mapping, Set, ValuesView
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from fairtrial.errors import BadInput
from fairtrial.sandbox.pickled import functions_in, pickled

MAX_FUNCTIONS = 200
"""Each has a process of its own for the whole run."""
_NAMES_A_FUNCTION = ("python", "not_python", "function", "generate")
_BARE = dict.fromkeys(("target", "checks", "requires", "judges", "reference", "wrong"), "python")
_BARE["cases"] = "generate"
"""Where a function may stand alone, and the key that it then stands for."""


def as_written(suite: Mapping[str, Any]) -> dict[str, Any]:
    try:
        written = _plain(suite, "", "")
    except RecursionError:
        raise BadInput("suite: it holds itself, or is nested too deeply.") from None
    if len(set(functions_in(written))) > MAX_FUNCTIONS:
        raise BadInput(
            f"suite: it holds more than {MAX_FUNCTIONS} different functions, and each needs a process. "
            "Write one check for all cases, and give it what differs in `vars`."
        )
    return dict(written)


def _plain(value: Any, key: str, outer: str) -> Any:
    """Anything else would be read as its `repr`, which no output holds, so a negated check would pass."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Mapping):
        return {str(_plain(name, key, outer)): _plain(item, name, key) for name, item in value.items()}
    if isinstance(value, list | tuple | range | Set | ValuesView | Iterator):
        items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
        return [_plain(item, key, outer) for item in items]
    if callable(value):
        return _function(value, key, outer)
    if isinstance(value, float):
        # pandas writes a blank cell as NaN.
        return float(value) if math.isfinite(value) else None
    return _plain(_simpler(value, key), key, outer)


def _function(function: Any, key: str, outer: str) -> Any:
    if outer == "arms":
        return {"target": _function(function, "target", key)}
    if outer == "vars" or key not in (*_NAMES_A_FUNCTION, *_BARE):
        raise BadInput(f"suite: `{key}` cannot be a function. One can be a target, a check or a generator of cases.")
    packed = pickled(function, Path.cwd())
    return {_BARE[key]: packed} if key in _BARE else packed


def _simpler(value: Any, key: str) -> Any:
    match value:
        case enum.Enum():
            return value.value
        case str() | Decimal() | UUID():
            return f"{value}"
        case os.PathLike():
            return os.fsdecode(value)
        case datetime.date() | datetime.time():
            return value.isoformat()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # NumPy's values, and Pydantic's.
    for method in ("tolist", "model_dump"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise BadInput(f"suite: `{key}` holds a value of the type {type(value).__name__}. Give text or JSON data.")
