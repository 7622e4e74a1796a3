"""Reads YAML as it was typed, with the line of every entry.

An unquoted word becomes a number, a boolean or null only if it would print the same again, so `007`, `no`
and `1.10` stay those words. Repeated keys, deep nesting and alias bombs are refused.
"""

import re
from pathlib import Path
from typing import Any

import yaml

from fairtrial.errors import BadInput
from fairtrial.text.files import read_text
from fairtrial.text.values import MAX_DEPTH, Numeral, as_text, parse_json

MAX_ALIASED = 1_000_000
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,300})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?")
_WORDS = {"true": True, "false": False, "null": None, "": None, "~": None}
_HINTS = (
    ("```", "Remove the Markdown fence."),
    ("\xa0", "There is a no-break space here; type a plain one."),
    ("\t", "Indent with spaces, not tabs."),
    ('"', "In double quotes a backslash is an escape: put a pattern in single quotes, and a whole template in quotes."),
    ("", "Check the indentation, and put quotes around text that holds `: ` or starts with `{`."),
)


class Mapping(dict[str, Any]):
    lines: dict[str, int]


class Sequence(list[Any]):
    lines: dict[int, int]


def load_yaml(path: Path, name: str | None = None) -> Any:
    name = name or str(path)
    return parse_yaml(read_text(path, name, limit=64 << 20), name)


def parse_yaml(text: str, name: str) -> Any:
    try:
        return _Builder(text, name).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        context = f" {error.context}" if error.context else ""
        near = "\n".join(text.split("\n")[max(0, line - 2) : line])
        hint = next(advice for mark, advice in _HINTS if mark in near)
        raise BadInput(f"{name}:{line}: not valid YAML: {error.problem}{context}. {hint}") from None
    except yaml.YAMLError as error:
        raise BadInput(f"{name}: not valid YAML: {' '.join(str(error).split())}.") from None


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _scalar(event: Any) -> Any:
    text = event.value
    if event.style or event.tag:
        return text
    if text in _WORDS:
        return _WORDS[text]
    if _NUMBER.fullmatch(text):
        number = parse_json(text)
        return number if as_text(number) == text else Numeral(text)
    return text


class _Builder:
    def __init__(self, text: str, name: str) -> None:
        self.events: Any = yaml.parse(text, Loader=yaml.CSafeLoader)
        self.name = name
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.size = self.aliased = 0
        self.repeated: list[str] = []

    def problem(self, event: Any, message: str) -> str:
        return f"{self.name}:{_line(event)}: {message}"

    def document(self) -> Any:
        documents: list[Any] = []
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent) and (value := self.node(next(self.events), 0)) is not None:
                if documents:
                    raise BadInput(self.problem(event, "a second YAML document starts here. Remove the `---`."))
                documents.append(value)
        if self.repeated:
            raise BadInput(*self.repeated)
        return documents[0] if documents else None

    def node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event)
        if depth > MAX_DEPTH:
            raise BadInput(self.problem(event, f"nested more than {MAX_DEPTH} levels deep."))
        before = self.size
        self.size += 1
        if isinstance(event, yaml.ScalarEvent):
            self.size += len(event.value) >> 8
            value = _scalar(event)
        else:
            value = self.mapping(depth + 1) if isinstance(event, yaml.MappingStartEvent) else self.sequence(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - before
        return value

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise BadInput(self.problem(event, f"`*{event.anchor}` names no earlier anchor. Quote it if it is text."))
        value, size = self.anchors[event.anchor]
        self.size += size
        self.aliased += size
        if self.aliased > MAX_ALIASED:
            raise BadInput(self.problem(event, f"aliases expand to more than {MAX_ALIASED:,} values."))
        return value

    def sequence(self, depth: int) -> Sequence:
        items = Sequence()
        items.lines = {}
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            items.lines[len(items)] = _line(event)
            items.append(self.node(event, depth))
        return items

    def mapping(self, depth: int) -> Mapping:
        entries = Mapping()
        entries.lines = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise BadInput(self.problem(event, 'a key must be text. A template needs quotes: "{{ name }}".'))
            key, value = event.value, self.node(next(self.events), depth)
            if key == "<<" and not event.style:
                for merged in value if isinstance(value, list) else [value]:
                    if not isinstance(merged, dict):
                        raise BadInput(self.problem(event, "`<<` merges mappings only."))
                    entries.update({name: item for name, item in merged.items() if name not in entries})
                continue
            if first := entries.lines.get(key):
                self.repeated.append(self.problem(event, f"the key `{key}` is already on line {first}. Keep one."))
            entries[key] = value
            entries.lines[key] = _line(event)
        return entries
