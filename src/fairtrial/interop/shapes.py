"""The suite as the loader reads it: its structs' keys, with their docstrings. The schema and the reference use this."""

import ast
import inspect
import textwrap
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from msgspec import Struct

from fairtrial.text.binding import fields_of


class Key(NamedTuple):
    name: str
    kind: Any
    about: str
    required: bool
    default: Any
    """Only a plain one that says something; else None."""


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def summary_of(kind: type) -> str:
    """The first paragraph of its own docstring, or else of its module's."""
    own = kind.__dict__.get("__doc__") or inspect.getdoc(inspect.getmodule(kind)) or ""
    return _one_line(own.partition("\n\n")[0])


@cache
def _attribute_docs(kind: type) -> dict[str, str]:
    try:
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    except (OSError, TypeError):
        return {}
    return {
        ast.unparse(field.target): _one_line(str(after.value.value))
        for field, after in pairwise(getattr(definition, "body", ()))
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
    }


def keys_of(kind: type[Struct]) -> list[Key]:
    docs = {name: text for base in reversed(kind.__mro__) for name, text in _attribute_docs(base).items()}
    return [
        Key(
            name,
            field.type,
            docs.get(field.name, ""),
            field.required,
            field.default if isinstance(field.default, str | int | float) else None,
        )
        for name, field in fields_of(kind).items()
    ]
