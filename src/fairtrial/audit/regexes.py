"""Writes a short text that a regular expression matches. Whoever uses it has the real check confirm it."""

import importlib
import re
import warnings
from functools import lru_cache
from typing import Any, NamedTuple

_parser: Any = importlib.import_module("re._parser")
_CLASSES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "SPACE": r"\s", "NOT_SPACE": r"\S", "WORD": r"\w", "NOT_WORD": r"\W"}
_CHARACTERS = "x7X -.,:_" + "".join(map(chr, range(33, 127))) + "\n"
_LONGEST_REPEAT = 5000
HOLE = "\0"


class Sample(NamedTuple):
    text: str
    frame: str
    """The text, with HOLE where the first group is; or HOLE alone, if there is no group."""
    group: str
    free: bool
    """Some character was ours to choose, so the pattern names a form and not one answer."""
    choices: bool


@lru_cache(maxsize=4096)
def sample_of(pattern: str) -> Sample | None:
    writer = _Writer()
    try:
        with warnings.catch_warnings(action="ignore"):
            frame = writer.text(_parser.parse(pattern))
    except (re.error, RecursionError, OverflowError):
        return None
    if HOLE not in frame:
        return Sample(frame, HOLE, frame, writer.free, writer.choices)
    group = writer.groups[1]
    return Sample(frame.replace(HOLE, group), frame, group, writer.free, writer.choices)


class _Writer:
    def __init__(self) -> None:
        self.groups: dict[int, str] = {}
        self.free = self.choices = False

    def text(self, nodes: Any) -> str:
        return "".join(self._node(kind.name, value) for kind, value in nodes)

    def _node(self, kind: str, value: Any) -> str:
        if kind == "LITERAL":
            return chr(value)
        if kind == "SUBPATTERN":
            self.groups[value[0]] = inner = self.text(value[3])
            return HOLE if value[0] == 1 else inner
        if kind == "BRANCH":
            self.choices = True
            return self.text(value[1][0])
        if kind.endswith("_REPEAT"):
            return self._repeat(*value)
        if kind == "GROUPREF":
            return self.groups.get(value, "")
        if kind == "ATOMIC_GROUP":
            return self.text(value)
        if kind == "ASSERT":
            return self.text(value[1])
        if kind in ("IN", "ANY", "NOT_LITERAL"):
            return self._character(kind, value)
        return ""

    def _repeat(self, least: int, most: int, nodes: Any) -> str:
        if least == 0:
            # What is optional is left out, but for the space that a person would type, and for the group.
            before = self.free, self.choices
            once = self.text(nodes)
            self.free, self.choices = before
            return once if HOLE in once or (once == " " and most > 1) else ""
        return self.text(nodes) * min(least, _LONGEST_REPEAT)

    def _character(self, kind: str, value: Any) -> str:
        members = value if kind == "IN" else []
        negated = kind != "IN" or members[0][0].name == "NEGATE"
        listed = [chr(item) for sort, item in members if sort.name == "LITERAL"] if not negated else []
        ranged = [chr(item[0]) for sort, item in members if sort.name == "RANGE"]

        def fits(char: str) -> bool:
            held = any(_holds(sort.name, item, char) for sort, item in members)
            return held != negated and (kind != "NOT_LITERAL" or ord(char) != value)

        char = next(filter(fits, [*_CHARACTERS[:4], *listed, *_CHARACTERS, *ranged]), "x")
        if listed and len(listed) == len(members):
            self.choices |= len({letter.lower() for letter in listed}) > 1
        else:
            self.free |= not char.isspace()
        return char


def _holds(kind: str, item: Any, char: str) -> bool:
    if kind == "CATEGORY":
        return bool(re.match(_CLASSES[item.name.removeprefix("CATEGORY_")], char))
    return bool(item[0] <= ord(char) <= item[1] if kind == "RANGE" else kind == "LITERAL" and item == ord(char))
