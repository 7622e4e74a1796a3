"""`schema`: JSON that fits a JSON Schema. No reference is ever fetched."""

from functools import lru_cache
from typing import Any

import jsonschema_rs

from fairtrial.checks.base import Answer, Check, Finding, Subject, as_json, expected_value
from fairtrial.errors import Unusable, suggest
from fairtrial.targets.base import Call
from fairtrial.text.templates import Template, structured
from fairtrial.text.values import as_text

_ONE = ("items", "additionalProperties", "additionalItems", "not", "if", "then", "else", "contains", "propertyNames")
_MANY = ("allOf", "anyOf", "oneOf", "prefixItems")
_NAMED = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_KEYWORDS = frozenset(
    {*_ONE, *_MANY, *_NAMED, "type", "enum", "const", "required", "format", "pattern", "multipleOf", "uniqueItems"}
    | {f"{end}{what}" for end in ("min", "max") for what in ("imum", "Length", "Items", "Properties", "Contains")}
    | {"exclusiveMinimum", "exclusiveMaximum", "dependentRequired", "dependencies", "discriminator", "nullable"}
    | {"unevaluatedItems", "unevaluatedProperties", "contentEncoding", "contentMediaType", "contentSchema", "id"}
    | {"title", "description", "default", "example", "examples", "deprecated", "readOnly", "writeOnly"}
)


class Schema(Check, frozen=True):
    schema: Template
    """A JSON Schema, or `{file: PATH}`."""

    def expect(self, call: Call) -> str:
        text = as_text(expected_value(self.schema, call))
        _validator(text)
        return text

    def grade(self, actual: Any, expected: str, subject: Subject) -> Answer:
        error = next(_validator(expected).iter_errors(as_json(actual)), None)
        if error is None:
            return True
        return Finding(False, f"at /{'/'.join(map(str, error.instance_path))}: {error.message}")


def _no_fetching(uri: str) -> Any:
    raise ValueError("a schema must be complete in itself")


@lru_cache(maxsize=256)
def _validator(text: str) -> Any:
    schema = structured(text, "the schema")
    if not isinstance(schema, dict) or not schema:
        raise Unusable("the schema must be a mapping with something in it, such as {type: object}")
    _refuse_unknown_keywords(schema)
    try:
        return jsonschema_rs.validator_for(
            schema, validate_formats=True, ignore_unknown_formats=False, retriever=_no_fetching
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise Unusable(f"the schema is not valid: {getattr(error, 'message', error)}") from None


def _refuse_unknown_keywords(schema: Any) -> None:
    """JSON Schema ignores a misspelt keyword, and would then accept anything."""
    for key, value in schema.items() if isinstance(schema, dict) else ():
        if key not in _KEYWORDS and not key.startswith(("$", "x-")):
            raise Unusable(f"`{key}` is no JSON Schema keyword. {suggest(key, sorted(_KEYWORDS))}")
        if key in _NAMED and isinstance(value, dict):
            value = list(value.values())
        if key in (*_ONE, *_MANY, *_NAMED):
            for inner in value if isinstance(value, list) else [value]:
                _refuse_unknown_keywords(inner)
