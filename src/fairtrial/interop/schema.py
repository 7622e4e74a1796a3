"""The suite's JSON Schema, made by the same walk over the types that the loader makes.

It helps an editor to complete and to catch misspelt keys. The loader is the judge, and is stricter.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import Meta, Struct

from fairtrial import checks, targets
from fairtrial.checks.judge import Given
from fairtrial.checks.rule import Rule, RuleOptions
from fairtrial.checks.selector import SOURCES
from fairtrial.checks.selector import Source as Evidence
from fairtrial.interop.shapes import keys_of, summary_of
from fairtrial.sandbox.files import Files
from fairtrial.sandbox.settings import SandboxSettings
from fairtrial.suite.controls import Control
from fairtrial.suite.spec import ArmSpec, CaseSpec, Hook, Hooks, Source, SuiteSpec, Variables
from fairtrial.targets.base import Target
from fairtrial.targets.command import CommandLine
from fairtrial.text.kinds import Kinds

Schema = dict[str, Any]
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum", "pattern": "pattern"}
_FROM_FILE = {"type": "object", "required": ["file"], "maxProperties": 1, "title": "`{file}`"}
_TEXT = {"anyOf": [{"type": ["string", "number", "boolean"]}, _FROM_FILE], "title": "text"}
_SHORT_FORM = {"not": {"type": "object"}, "title": ""}
_PLAIN: dict[Any, Schema] = {
    str: _TEXT,
    Path: {"type": "string", "title": "path"},
    int: {"type": "integer", "title": "whole number"},
    float: {"type": "number", "title": "number"},
    bool: {"enum": [True, False, "yes", "no", "on", "off", "True", "False"], "title": "true or false"},
    NoneType: {"type": "null", "title": ""},
    CommandLine: {"type": ["string", "array", "boolean", "object"], "title": "command"},
    Evidence: {
        "anyOf": [{"enum": list(SOURCES)}, {"type": "string", "pattern": "^(file|job):"}, _FROM_FILE],
        "title": "text",
    },
    Variables: {"type": "object", "title": "mapping"},
    Given: {"type": ["object", "array", "string"], "title": "mapping or list"},
}
_TITLES = {"Template": "template", "Condition": "expression", "Function": "function", "JsonPath": "JMESPath"}
_TITLES |= {"Extract": "regular expression", "Address": "URL"}
_NAMES: dict[Any, str] = {SuiteSpec: "suite", CaseSpec: "case", ArmSpec: "arm", SandboxSettings: "sandbox"}
_READ_LATER = {
    "cases": tuple[str | CaseSpec | Source, ...],
    "target": Target,
    "arms": dict[str, ArmSpec | None],
    "matrix": dict[str, dict[str, ArmSpec | None]],
}
"""The suite's keys that the loader keeps raw until it knows what they overlay."""


class Walk:
    def __init__(self, *, plugins: bool = True) -> None:
        self.plugins = plugins
        self.definitions: dict[str, Schema] = {}
        self.of(SuiteSpec)

    def of(self, kind: Any) -> Schema:
        origin, args = get_origin(kind), get_args(kind)
        if origin is Annotated:
            bounds = {word: getattr(args[1], name) for name, word in _BOUNDS.items() if isinstance(args[1], Meta)}
            bounds["pattern"] = (pattern := bounds.get("pattern")) and pattern.replace(r"\Z", "$")
            return self.of(args[0]) | {word: bound for word, bound in bounds.items() if bound is not None}
        if origin in (Union, UnionType):
            return {"anyOf": [self.of(arg) for arg in args]}
        if origin is Literal:
            return {"enum": list(args)}
        if origin in (list, tuple):
            # One item may stand for a list of one.
            return {"anyOf": [{"type": "array", "items": (item := self.of(args[0]))}, item | {"title": ""}]}
        if origin is dict:
            names = {"propertyNames": self.of(args[0])} if get_origin(args[0]) is Literal else {}
            return {"type": "object", "additionalProperties": self.of(args[1])} | names
        return _PLAIN.get(kind) or self._own(kind)

    def _own(self, kind: Any) -> Schema:
        if kind is Target:
            return self._defined("target", self._target)
        if kind is Rule:
            return self._defined("check", self._check)
        if kind is Hooks:
            return {"anyOf": [self.of(tuple[Hook, ...]), _PLAIN[CommandLine] | {"title": ""}]}
        if kind is Control:
            return {"title": "template or target"}
        if isinstance(kind, type) and issubclass(kind, Files):
            return {"type": "object", "title": "mapping"}
        if not (isinstance(kind, type) and issubclass(kind, Struct)):
            return {"title": _TITLES.get(getattr(kind, "__name__", ""), "any")}
        whole = self._defined(_NAMES.get(kind) or kind.__name__.strip("_").lower(), lambda: self.fields(kind))
        if kind is SandboxSettings:
            named = [{"required": [name], "title": ""} for name in ("bubblewrap", "container", "none")]
            return {"anyOf": [whole, {"type": "object", "anyOf": named, "title": ""}, _SHORT_FORM]}
        return {"anyOf": [whole, _SHORT_FORM, _FROM_FILE | {"title": ""}]} if hasattr(kind, "from_suite") else whole

    def _defined(self, name: str, make: Callable[[], Schema]) -> Schema:
        if name not in self.definitions:
            self.definitions[name] = {}
            self.definitions[name] = make()
        return {"$ref": f"#/definitions/{name}"}

    def fields(self, kind: type[Struct]) -> Schema:
        properties = {}
        for key in keys_of(kind):
            shape = self.of(_READ_LATER.get(key.name, key.kind) if kind is SuiteSpec else key.kind)
            said = {"description": key.about or None, "default": key.default}
            properties[key.name] = {"allOf": [shape]} | {word: x for word, x in said.items() if x is not None}
        return _mapping(properties, [key.name for key in keys_of(kind) if key.required])

    def _kinds(self, kinds: Kinds, what: str) -> Iterator[tuple[str, Schema, Schema]]:
        """Each kind's name, the value of its key, and its settings, which may stand beside that key or under it."""
        for name in kinds.all() if self.plugins else kinds.built_in:
            kind = kinds.load(name)
            settings = self.definitions[f"{what}.{name}"] = self.fields(kind) | {"required": []}
            first: Schema = next(iter(settings["properties"].values()), {})
            nested = {"anyOf": [{"$ref": f"#/definitions/{what}.{name}"}, _SHORT_FORM, _FROM_FILE]}
            about = first.get("description") or summary_of(kind)
            yield name, (nested if kind.long_form else first) | {"description": about}, settings["properties"]

    def _check(self) -> Schema:
        common = self.fields(RuleOptions)["properties"]
        return {
            "anyOf": [
                _mapping({**settings, **common, key: value}, [key])
                for name, value, settings in self._kinds(checks.KINDS, "check")
                for key in (name, f"not_{name}")
            ]
        }

    def _target(self) -> Schema:
        """An arm may give only the settings that differ, so no key is required."""
        kinds = list(self._kinds(targets.KINDS, "target"))
        # With a `format`, a `command` is an agent's setting.
        names = {name for name, _, _ in kinds} - {"command"}
        forms = [_mapping(settings | {name: value}, [name]) for name, value, settings in kinds]
        for _, _, settings in kinds:
            forms.append(_mapping({key: shape for key, shape in settings.items() if key not in names}, []))
        return {"anyOf": forms}


def _mapping(properties: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def suite_schema() -> Schema:
    definitions = Walk().definitions
    about = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A fairtrial suite"}
    return about | definitions.pop("suite") | {"definitions": definitions}
