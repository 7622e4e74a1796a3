"""Turns parsed YAML into typed settings, and gathers every error with its line and a suggestion.

The types are the definition: structs, containers, unions, literals and `msgspec.Meta` bounds. A type with a
`from_suite(value, at)` class method reads itself. A struct with a `validate(at)` method is then asked to
check that its fields agree.
"""

import math
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec

from fairtrial.errors import BadInput, Problems, suggest
from fairtrial.text.files import read_text
from fairtrial.text.values import Numeral, as_text, parse_json
from fairtrial.text.yamlfile import Mapping

Json = Annotated[Any, "json"]
"""Any value, in which `1.10` is a number. Under plain `Any` it stays that text."""

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_S = TypeVar("_S", bound=msgspec.Struct)


class At(msgspec.Struct, frozen=True):
    """Where a value was written."""

    file: str
    folder: Path
    inputs: set[Path]
    """Every file and folder that the suite has named so far, to be fingerprinted."""
    line: int = 0
    key: str = ""
    accepting: bool = False
    """Golden files are about to be written, so they may be missing."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def within(self, container: Any, key: Any) -> "At":
        line = getattr(container, "lines", {}).get(key, self.line)
        return At(self.file, self.folder, self.inputs, line, key if isinstance(key, str) else self.key, self.accepting)

    def moved(self, file: str, folder: Path) -> "At":
        return At(file, folder, self.inputs, accepting=self.accepting)

    def error(self, message: str) -> BadInput:
        return BadInput(f"{self}: {message}")

    def path(self, name: str) -> Path:
        """An existing file or folder that the suite depends on."""
        path = Path(os.path.normpath(self.folder / os.path.expanduser(name)))
        if not os.path.exists(path):
            beside = sorted(os.listdir(path.parent)) if os.path.isdir(path.parent) else []
            raise self.error(f"there is no file `{name}`. {suggest(path.name, beside)}")
        self.inputs.add(path)
        return path

    def read(self, name: str) -> str:
        return read_text(self.path(name), f"{self}: {name}")


def pick(value: dict[str, Any], keep: Callable[[str], bool]) -> Mapping:
    """Some entries of a mapping, still knowing their lines."""
    part = Mapping({key: item for key, item in value.items() if keep(key)})
    part.lines = dict(getattr(value, "lines", {}))
    return part


def overlay(base: dict[str, Any], over: dict[str, Any], *, deep: bool = False) -> Mapping:
    merged = Mapping({**base, **over})
    merged.lines = {**getattr(base, "lines", {}), **getattr(over, "lines", {})}
    for key in base.keys() & over.keys() if deep else ():
        if all(isinstance(side[key], dict) and not names_file(side[key]) for side in (base, over)):
            merged[key] = overlay(base[key], over[key], deep=True)
    return merged


def names_file(value: Any) -> bool:
    """Whether this is `{file: PATH}` or `{template: PATH}`."""
    return isinstance(value, dict) and len(value) == 1 and isinstance(value.get("file", value.get("template")), str)


def plain(value: Any, *, numbers: bool = False) -> Any:
    """The value in built-in types."""
    if isinstance(value, dict):
        return {str(key): plain(item, numbers=numbers) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, numbers=numbers) for item in value]
    if isinstance(value, Numeral):
        return parse_json(str(value)) if numbers else str(value)
    return value


def bind(value: Any, kind: Any, at: At) -> Any:
    """Reads `value` as `kind`, or raises BadInput with every problem in it."""
    if kind is Any or kind is Json:
        return plain(value, numbers=kind is Json)
    origin, args = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _bounded(bind(value, args[0], at), args[1], at)
    if origin in (Union, UnionType):
        return _union(value, args, at)
    if hasattr(kind, "from_suite"):
        return kind.from_suite(value, at)
    if origin in (list, tuple):
        return origin(_entries(value if isinstance(value, list | tuple) else [value], None, args[0], at).values())
    if origin is dict:
        return _entries(mapping(value, at), args[0], args[1], at)
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return bind_fields(value, kind, at)
    return _scalar(value, kind, at)


def mapping(value: Any, at: At) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _wrong(value, "a mapping of keys to values", at)
    return value


@cache
def fields_of(kind: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(kind)}


def bind_fields(value: Any, kind: type[_S], at: At, also: tuple[str, ...] = ()) -> _S:
    """Reads a mapping as a struct. `also` names further keys, read elsewhere, to offer for a misspelt one."""
    known, problems, given = fields_of(kind), Problems(), {}
    where = f" in `{at.key}`" if at.key else ""
    for key, item in mapping(value, at).items():
        with problems:
            if key not in known:
                raise at.within(value, key).error(f"unknown key `{key}`{where}. {suggest(key, [*known, *also])}")
            given[known[key].name] = bind(item, known[key].type, at.within(value, key))
    missing = [key for key, field in known.items() if field.required and key not in value]
    problems.found += [f"{at}: the key `{key}` is missing{where}." for key in missing]
    problems.stop()
    bound = kind(**given)
    if validate := getattr(bound, "validate", None):
        validate(at)
    return bound


def _entries(container: Any, key_kind: Any, kind: Any, at: At) -> dict[Any, Any]:
    problems, bound = Problems(), {}
    for key, item in container.items() if key_kind else enumerate(container):
        with problems:
            here = at.within(container, key)
            bound[bind(key, key_kind, here) if key_kind else key] = bind(item, kind, here)
    problems.stop()
    return bound


def _union(value: Any, kinds: tuple[Any, ...], at: At) -> Any:
    if value is None and NoneType in kinds:
        return None
    real = [kind for kind in kinds if kind is not NoneType]
    fitting = [kind for kind in real if _has_shape(value, kind)]
    return bind(value, (fitting or real)[0], at)


def _has_shape(value: Any, kind: Any) -> bool:
    origin = get_origin(kind) or kind
    if origin is Literal:
        return not isinstance(value, dict | list)
    if origin in (list, tuple):
        return isinstance(value, list | tuple)
    if origin is dict or hasattr(kind, "__struct_fields__"):
        return isinstance(value, dict)
    return hasattr(kind, "from_suite") or not isinstance(value, dict | list)


def _scalar(value: Any, kind: Any, at: At) -> Any:
    if kind is Path:
        return at.path(_scalar(value, str, at))
    if kind is str and names_file(value) and "file" in value:
        return at.read(value["file"])
    text = None if value is None or isinstance(value, dict | list) else str(as_text(value))
    if kind is str:
        if text is None:
            raise _wrong(value, "text", at)
        return text
    if get_origin(kind) is Literal:
        if text not in get_args(kind):
            raise at.error(f"`{at.key}` cannot be {_shown(value)}. {suggest(text or '', get_args(kind))}")
        return text
    if kind is bool:
        if (text or "").lower() not in _FLAGS:
            raise _wrong(value, "true or false", at)
        return _FLAGS[(text or "").lower()]
    try:
        if math.isfinite(number := kind(text)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise _wrong(value, "a whole number" if kind is int else "a number", at)


def _bounded(value: Any, meta: Any, at: At) -> Any:
    if not isinstance(meta, msgspec.Meta):
        return value
    limits: list[tuple[Any, str, Callable[[], bool]]] = [
        (meta.gt, "above", lambda: value > meta.gt),
        (meta.ge, "at least", lambda: value >= meta.ge),
        (meta.lt, "below", lambda: value < meta.lt),
        (meta.le, "at most", lambda: value <= meta.le),
        (meta.min_length, "of length at least", lambda: len(value) >= (meta.min_length or 0)),
        (meta.max_length, "of length at most", lambda: len(value) <= (meta.max_length or 0)),
    ]
    for limit, words, holds in limits:
        if limit is not None and not holds():
            raise _wrong(value, f"{words} {limit}", at)
    if meta.pattern and not re.search(meta.pattern, value):
        raise at.error(f"`{value}` is not valid here. Write it like {' or '.join(meta.examples or [meta.pattern])}.")
    return value


def _shown(value: Any) -> str:
    if isinstance(value, dict | list | tuple):
        return "a mapping" if isinstance(value, dict) else f"a list of {len(value)}"
    return "empty" if value is None or value == "" else f"`{as_text(value)}`"


def _wrong(value: Any, wanted: str, at: At) -> BadInput:
    return at.error(f"{f'`{at.key}`' if at.key else 'this'} must be {wanted}, but it is {_shown(value)}.")
