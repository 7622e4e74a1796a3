"""Builds and changes JSON documents, at the places that `path` and `schema` name."""

from collections.abc import Iterator
from typing import Any

from fairtrial.audit.regexes import sample_of
from fairtrial.text.jsonpath import JsonPath
from fairtrial.text.values import parse_json

Steps = tuple[str | int | None, ...]
"""Keys and indexes. None stands for every item of a list."""
_DEEPEST = 12
_FORMATS = {
    "date": "2001-02-03",
    "date-time": "2001-02-03T04:05:06Z",
    "email": "x@example.com",
    "uri": "https://x.test",
}


def as_document(value: Any) -> dict[str, Any] | list[Any] | None:
    """The value as a JSON object or list, if it is one."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            value = parse_json(value)
        except ValueError:
            return None
    return value if isinstance(value, dict | list) else None


def steps_of(path: JsonPath | None) -> Steps | None:
    """None for a path that computes or filters, since nothing can be put where it points."""
    try:
        return tuple(_steps(path.compiled.parsed)) if path else ()
    except LookupError:
        return None


def _steps(node: dict[str, Any]) -> Iterator[str | int | None]:
    kind, children = node["type"], node["children"]
    if kind in ("field", "index"):
        yield node["value"]
    elif kind == "projection":
        yield from (*_steps(children[0]), None, *_steps(children[1]))
    elif kind in ("subexpression", "index_expression", "flatten", "identity", "current"):
        for child in children:
            yield from _steps(child)
    else:
        raise LookupError(kind)


def placed(document: Any, steps: Steps, value: Any) -> Any:
    """A copy with the value at that place, which is made if it is not there."""
    if not steps:
        return value
    step, rest = steps[0], steps[1:]
    if isinstance(step, str):
        fields = document if isinstance(document, dict) else {}
        return fields | {step: placed(fields.get(step), rest, value)}
    items = list(document) if isinstance(document, list) else []
    if step is None:
        values = value if isinstance(value, list) else [value]
        items += items[-1:] * len(values) or [None] * len(values)
        return [placed(item, rest, new) for item, new in zip(items, values, strict=False)]
    items += [items[-1] if items else None] * (min(1000, step + 1 if step >= 0 else -step) - len(items))
    if -len(items) <= step < len(items):
        items[step] = placed(items[step], rest, value)
    return items


def leaves(document: Any, steps: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """Each scalar, and each list of scalars, with its place."""
    if isinstance(document, dict):
        for key, item in document.items():
            yield from leaves(item, (*steps, key))
    elif isinstance(document, list) and any(isinstance(item, dict | list) for item in document):
        for index, item in enumerate(document):
            yield from leaves(item, (*steps, index))
    elif document is not None:
        yield steps, document


def instance_of(schema: Any, root: Any = None, depth: int = 0) -> Any:
    """A small value that is likely to fit the schema."""
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return "x"
    root = root or schema
    if "$ref" in schema:
        named = root.get("$defs", root.get("definitions", {}))
        return instance_of(named.get(schema["$ref"].rpartition("/")[2]), root, depth + 1)
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return instance_of(options[0], root, depth + 1)
    if "const" in schema or schema.get("enum"):
        return schema["const"] if "const" in schema else schema["enum"][0]
    kind = schema.get("type", "object" if schema.keys() & {"properties", "required"} else "string")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        fields = schema.get("properties", {})
        return {name: instance_of(fields.get(name), root, depth + 1) for name in schema.get("required", ())}
    if kind == "array":
        return [instance_of(schema.get("items"), root, depth + 1)] * min(schema.get("minItems", 0), 100)
    return _scalar(kind, schema)


def _scalar(kind: str, schema: dict[str, Any]) -> Any:
    if kind in ("integer", "number"):
        return schema.get("minimum", schema.get("maximum", schema.get("exclusiveMinimum", 0) + 1))
    if kind == "string":
        sample = sample_of(schema["pattern"]) if "pattern" in schema else None
        plain = "x" * min(schema.get("minLength", 1), 5000)
        return sample.text if sample else _FORMATS.get(schema.get("format", ""), plain)
    return True if kind == "boolean" else None
