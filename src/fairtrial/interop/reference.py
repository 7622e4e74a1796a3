"""The suite reference, as Markdown, from the schema's definitions."""

from collections.abc import Iterable, Iterator

from fairtrial.checks.rule import RuleOptions
from fairtrial.interop.schema import Schema, Walk
from fairtrial.text.values import as_text

_HEAD = """\
# Suite reference

Every key of a suite file. `fairtrial schema --markdown` writes this page from the types that the loader reads, and
`fairtrial schema` gives the same to [an editor](ci.md#editors-and-shells). For how the keys work together, see
[suites](suites.md).

Where a list is expected, one item may stand alone. The first key of a target or a check is the value of its name:
`contains: Paris` sets `text`. Its other keys go beside that name. `not_` before a check's name negates it.
"""
_FIRST = ("suite", "case", "source", "arm")


def reference_page() -> str:
    definitions = (walk := Walk(plugins=False)).definitions
    kinds = [name for name in definitions if name.partition(".")[0] in ("target", "check")]
    parts = [_HEAD]
    for name in _FIRST:
        parts += _section(f"## {name.capitalize()}", definitions[name])
    for what in ("target", "check"):
        common = walk.fields(RuleOptions)["properties"] if what == "check" else {}
        parts += _section(f"## {what.capitalize()}", {"properties": common})
        for name in (name for name in kinds if name.startswith(f"{what}.")):
            parts += _section(f"### The `{name.partition('.')[2]}` {what}", definitions[name])
    parts.append("## Other settings\n")
    for name in sorted(definitions.keys() - {*_FIRST, *kinds}):
        parts += _section(f"### {name.capitalize()}", definitions[name])
    return "\n".join(parts)


def _section(heading: str, definition: Schema) -> Iterator[str]:
    yield f"{heading}\n"
    if rows := [_row(key, shape, definition) for key, shape in definition["properties"].items()]:
        yield "\n".join(["| Key | Value | Meaning |", "|---|---|---|", *rows, ""])


def _row(key: str, shape: Schema, definition: Schema) -> str:
    notes = [shape.get("description", "")]
    notes += ["Required."] if key in definition.get("required", ()) else []
    notes += [f"Default: `{as_text(shape['default'])}`."] if shape.get("default", "") != "" else []
    cells = (f"`{key}`", _value(shape), " ".join(filter(None, notes)))
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _either(words: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(filter(None, words)))


def _value(shape: Schema) -> str:
    if "title" in shape:
        return str(shape["title"])
    if "$ref" in shape:
        name = shape["$ref"].rpartition("/")[2]
        return f"[{name}](#{name})"
    if "enum" in shape:
        return _either(f"`{word}`" for word in shape["enum"])
    if "items" in shape:
        return f"list of {_value(shape['items'])}"
    if "additionalProperties" in shape:
        return f"mapping to {_value(shape['additionalProperties'])}"
    return _either(map(_value, shape.get("anyOf") or shape["allOf"]))
