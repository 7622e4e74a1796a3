"""What would keep a card's content from its reader. No message repeats a secret."""

import re
import unicodedata
from collections.abc import Iterator

from fairtrial.handoff.cards import HEADINGS, SAFE_ID, Card, is_placeholder
from fairtrial.text.credentials import credential_in
from fairtrial.text.values import as_text, clip

_HEADING = re.compile(r"\s*#{1,6}\s*(.+)|\s*\*\*([^*]+)\*\*[:：]?\s*")


def card_faults(card: Card, file_id: str | None = None) -> list[str]:
    """`file_id` is the file's name without its ending. A draft may have any name that is not an id."""
    faults = [*_secrets(card), *_lost_text(card)]
    if not SAFE_ID.fullmatch(card.id):
        faults.append("its id is unsafe, so the reader skips it. An id is like ho-m5x2k9ab-7f3q.")
    elif file_id and SAFE_ID.fullmatch(file_id) and file_id != card.id:
        faults.append(f"its id `{card.id}` is not its file's name, so the reader skips it.")
    if not any(map(_says_something, card.sections.values())):
        faults.append("its sections hold nothing, or only placeholders.")
    return faults


def _says_something(section: str) -> bool:
    return any(line.strip() and not line.startswith("#") and not is_placeholder(line) for line in section.splitlines())


def _lost_text(card: Card) -> Iterator[str]:
    fenced, reported = False, False
    # A section that is there and empty was left so on purpose. One that is absent may be under another name.
    present = {section for _, section, _ in card.body}
    absent = [heading for heading, name in HEADINGS.items() if name not in present and name != "suggested"]
    for number, section, line in card.body:
        fenced ^= line.lstrip().startswith("```")
        heading = None if fenced else _HEADING.fullmatch(line)
        meant = _meant(heading[1] or heading[2]) if heading and (section or not line.startswith("# ")) else None
        if meant and (meant in absent or not _says_something(card.sections[HEADINGS[meant]].partition(line)[0])):
            choices = [meant]
        else:
            choices = absent if heading and not meant and line.startswith("## ") else []
        if choices:
            advice = f"so that section arrives empty. Write {' or '.join(f'`{choice}`' for choice in choices)}"
            yield f"line {number}: the reader does not know `{_shown(line)}`, {advice}."
        elif section is None and line.strip() and not line.startswith("# ") and not reported:
            yield f"line {number}: `{_shown(line)}` comes before any known heading, so it reaches no section."
        else:
            continue
        reported = True


def _meant(title: str) -> str | None:
    """The known heading that this one is a variant of."""
    title = unicodedata.normalize("NFKC", title).casefold()
    words = re.findall(r"[a-z]+", title)
    for heading, name in HEADINGS.items():
        if heading[3:] in title or (len(words) <= 2 and name.rstrip("s") in [word.rstrip("s") for word in words]):
            return heading
    return None


def _shown(line: str) -> str:
    return "this line" if credential_in(line) else clip(line, 60)


def _secrets(card: Card) -> Iterator[str]:
    # `from.session` only points at a session.
    front = {key: value for key, value in card.front.items() if key != "from"} | {"title": card.field("from", "title")}
    outside = "\n".join(line for _, section, line in card.body if section is None)
    for place, value in (front | card.sections | {"its preamble": outside}).items():
        if kind := credential_in(as_text(value)):
            yield f"`{place}` holds a secret ({kind}). Remove it, and rotate it."
