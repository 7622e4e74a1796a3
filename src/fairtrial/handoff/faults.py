"""What would keep a card's content from its reader. No message repeats a secret."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from fairtrial.handoff.cards import HEADINGS, SAFE_ID, Card, is_placeholder
from fairtrial.text.masking import key_shape
from fairtrial.text.values import as_text, clip

_ASSIGNMENT = re.compile(
    r"(?i)(?:password|passwd|secret|token|(?:api|access|private)[ _-]?key)[\w-]{0,40}"
    r"[\"']?\s{0,4}[:=]\s{0,4}[\"']?([^\s\"']{20,})"
)
_HEADING = re.compile(r"\s*(?:#{1,6}|\*\*)\s*(.+)")


def card_faults(card: Card) -> list[str]:
    faults = [*_secrets(card), *_lost_text(card)]
    if not SAFE_ID.fullmatch(card.id):
        faults.append("its id is unsafe, so the reader skips it. An id is like ho-m5x2k9ab-7f3q.")
    written = (line for _, section, line in card.body if section and not line.lstrip().startswith("#"))
    if not any(line.strip() and not is_placeholder(line) for line in written):
        faults.append("its sections hold nothing, or only placeholders.")
    return faults


def _lost_text(card: Card) -> Iterator[str]:
    fenced, reported = False, False
    for number, section, line in card.body:
        fenced ^= line.lstrip().startswith("```")
        heading = None if fenced else _HEADING.match(line)
        meant = _meant(heading[1]) if heading and (section or not line.startswith("# ")) else None
        if meant and not card.sections[HEADINGS[meant]]:
            reported = True
            advice = f"so that section arrives empty. Write `{meant}`"
            yield f"line {number}: the reader does not know `{_shown(line)}`, {advice}."
        elif section is None and line.strip() and not line.startswith("# ") and not reported:
            reported = True
            yield f"line {number}: `{_shown(line)}` comes before any known heading, so it reaches no section."


def _meant(title: str) -> str | None:
    """The known heading that this one is a variant of."""
    title = unicodedata.normalize("NFKC", title).casefold()
    words = re.findall(r"[a-z]+", title)
    for heading, name in HEADINGS.items():
        if heading[3:] in title or (len(words) <= 2 and name.rstrip("s") in [word.rstrip("s") for word in words]):
            return heading
    return None


def _shown(line: str) -> str:
    return "this line" if _secret_in(line) else clip(line, 60)


def _secrets(card: Card) -> Iterator[str]:
    named = {"title": card.field("from", "title"), "to": card.field("to"), "project": card.field("project")}
    outside = "\n".join(line for _, section, line in card.body if section is None)
    for place, value in (card.sections | named | {"its preamble": outside}).items():
        if kind := _secret_in(as_text(value)):
            yield f"`{place}` holds a secret ({kind}). Remove it, and rotate it."


def _secret_in(text: str) -> str | None:
    values = (found[1] for found in _ASSIGNMENT.finditer(text))
    return key_shape(text) or ("an assigned value" if any(map(_looks_random, values)) else None)


def _looks_random(value: str) -> bool:
    entropy = -sum(count / len(value) * math.log2(count / len(value)) for count in Counter(value).values())
    return entropy >= 3.5 and any(map(str.isdigit, value)) and any(map(str.isalpha, value))
