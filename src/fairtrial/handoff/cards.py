"""Reads a handoff card as its reader does: a heading must match exactly, and any other is no boundary."""

import re
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

from msgspec import Struct

from fairtrial.errors import BadInput
from fairtrial.text.files import read_text
from fairtrial.text.values import as_text
from fairtrial.text.yamlfile import parse_yaml

MAX_CARD = 8 << 20
HEADINGS = {
    "## 目标": "goal",
    "## 涉及文件": "files",
    "## 做到哪": "done",
    "## 还差什么": "remaining",
    "## 停在哪": "stopped",
    "## 读者警告": "warnings",
    "## 建议加载": "suggested",
}
SAFE_ID = re.compile(r"ho-([a-z0-9]+)-[a-z0-9]{4}")
_FRONT = re.compile(r"(?s)---[ \t]*\n(.*?)(?<=\n)---[ \t]*(?:\n|\Z)")
_BULLET = re.compile(r"^\s*(?:[-*+•]|\d+[.)])\s+")
_PLACEHOLDER = re.compile(r"（[^\n]*(?:无|不可用|未)[^\n]*）")
_EVIDENCE_TAG = re.compile(r"\b(?:CURRENT_OBSERVED|HISTORY_REPORTED|MISMATCH|UNAVAILABLE)\b", re.ASCII)


class Skip(StrEnum):
    """Why the reader passes a card over."""

    OVERSIZE = "oversize"
    PARSE_ERROR = "parse_error"
    UNSAFE_ID = "unsafe_id"


class Card(Struct, frozen=True):
    id: str
    front: dict[str, Any]
    sections: dict[str, str]
    """By English name. An absent one is empty."""
    body: list[tuple[int, str | None, str]]
    """Each line that is no known heading: its number, the section that it falls into, and its text."""

    def field(self, *path: str) -> Any:
        value: Any = self.front
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    @property
    def pushed_at(self) -> float | None:
        """From the front matter, else from the id, which starts with the time in base 36."""
        if (stated := moment(self.field("pushed_at"))) is not None:
            return stated
        parts = SAFE_ID.fullmatch(self.id)
        return int(parts[1], 36) / 1000 if parts and len(parts[1]) == 8 else None

    @property
    def evidence_tags(self) -> int:
        return len(_EVIDENCE_TAG.findall(self.sections["done"]))


def moment(value: Any) -> float | None:
    try:
        parsed = datetime.fromisoformat(as_text(value))
    except ValueError:
        return None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def without_bullet(line: str) -> str:
    return _BULLET.sub("", line, 1).strip()


def is_placeholder(line: str) -> bool:
    return _PLACEHOLDER.fullmatch(without_bullet(line)) is not None


def parse_card(text: str, name: str) -> Card:
    """`name` is the file's. Raises BadInput if the front matter does not parse."""
    text = text.replace("\r\n", "\n")
    fence = _FRONT.match(text)
    if not fence and text.startswith("---\n"):
        raise BadInput(f"{name}:1: the front matter has no closing `---`.")
    front = parse_yaml("\n" + fence[1], name) if fence else None
    if not isinstance(front, dict | None):
        raise BadInput(f"{name}:2: the front matter must be a mapping.")
    start, body, section = fence.end() if fence else 0, [], None
    for number, line in enumerate(text[start:].split("\n"), text.count("\n", 0, start) + 1):
        if line.rstrip() in HEADINGS:
            section = HEADINGS[line.rstrip()]
        else:
            body.append((number, section, line))
    sections = {key: "\n".join(line for _, at, line in body if at == key).strip() for key in HEADINGS.values()}
    front = front or {}
    return Card(as_text(front.get("id")) or Path(name).stem, front, sections, body)


def read_card(path: Path) -> Card | Skip:
    if path.stat().st_size > MAX_CARD:
        return Skip.OVERSIZE
    try:
        card = parse_card(read_text(path), path.name)
    except BadInput:
        return Skip.PARSE_ERROR
    return card if SAFE_ID.fullmatch(card.id) and card.id == path.stem else Skip.UNSAFE_ID
