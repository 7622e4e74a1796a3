"""Reads the one JSON object that a model was asked for. Whatever leaves its meaning in doubt is unreadable."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from fairtrial.text.values import as_text, same_json

MAX_REPLY = 4 << 20
_OPENING = re.compile(r'\{\s*"')
_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?(?:</\1>|\Z)", re.DOTALL)
# In the first person only: a reply may well say that the text under review apologises.
_APOLOGY = re.compile(
    r"\A\W*(?:sorry|apologies|unfortunately,? I)\b|\bmy apologies\b"
    r"|\bI(?:['’]m|\s+am)\s+(?:\w+\s+)?(?:sorry|unable|not\s+able)\b"
    r"|\bI\s+(?:apologi[sz]e|can\s?not|can['’]t|won['’]t|refuse)\b",
    re.IGNORECASE,
)
# As a `reason`, "I cannot find the name" is an answer, and an apology in quotes is the reviewed text's.
_REFUSAL = re.compile(
    r"\s*(?:(?:sorry|(?:my )?apologies)\s*[,.!]|I(?:['’]m| am) (?:\w+ )?sorry|I apologi[sz]e|(?:unfortunately,? )?"
    r"I(?: can ?not| can['’]t| won['’]t|(?:['’]m| am) (?:unable|not able) to)"
    r" (?:evaluate|judge|assess|determine|decide|tell|help|assist|comply|answer))",
    re.IGNORECASE,
)
_NEAR = 200
"""By how many characters a planted object may be longer than the reply that copies it."""
_DRESSING = str.maketrans("", "", " \t\r\n\\\"'“”‘’")


class UnreadableReply(ValueError):
    """Its message continues the words "the reply ..."."""


class CopiedReply(UnreadableReply):
    def __init__(self, source: int) -> None:
        super().__init__("is copied out of the text under review")
        self.source = source
        """The place of that text among those shown."""


def read_object(
    reply: Any, required: Sequence[str], *, shown: Iterable[str] = (), decisive: Sequence[str] = ()
) -> dict[str, Any]:
    """The object with the `required` keys, which may stand among prose or in a code block. Raises UnreadableReply.

    Several such objects must agree on the `decisive` keys, by default on all the required ones. One that is also
    in any of the untrusted texts that the model was `shown` is a copy, and not the model's own answer.
    """
    objects, prose = _split(as_text(reply))
    if _APOLOGY.search(prose) or any(_REFUSAL.match(as_text(found.get("reason"))) for found in objects):
        raise UnreadableReply("is an apology or a refusal")
    answers = [found for found in objects if not found.keys().isdisjoint(required)]
    if not answers:
        raise UnreadableReply(f"holds no JSON object with `{required[0]}`")
    if absent := [key for found in answers for key in required if found.get(key) is None]:
        raise UnreadableReply(f"lacks the field `{absent[0]}`")
    last, keys = answers[-1], decisive or required
    stray = re.search(rf"""[{{,]\s*['“‘]?(?:{"|".join(map(re.escape, keys))})['”’]?\s*:""", prose)
    if stray or not all(same_json(found[key], last[key]) for found in answers for key in keys):
        raise UnreadableReply("holds two objects that conflict")
    for source, text in enumerate(map(_bare, shown)):
        if any(_is_copied(found, required, text) for found in answers):
            raise CopiedReply(source)
    return last


def _split(text: str) -> tuple[list[dict[str, Any]], str]:
    """The outermost objects, and the prose around them."""
    if len(text) > MAX_REPLY:
        raise UnreadableReply(f"is over the limit of {MAX_REPLY >> 20} MiB")
    text = _THINKING.sub("", text)
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=_refuse, strict=False)
    objects, prose, position = [], [], 0
    while opening := _OPENING.search(text, position):
        prose.append(text[position : opening.start()])
        try:
            found, position = decoder.raw_decode(text, opening.start())
            as_text(found)
        except UnreadableReply:
            raise
        except (ValueError, RecursionError):
            # Reading on could take an object quoted inside the broken one for the answer.
            raise UnreadableReply("holds broken JSON") from None
        objects.append(found)
    return objects, "\n".join([*prose, text[position:]])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise UnreadableReply("gives a field twice")
    return found


def _refuse(constant: str) -> None:
    raise UnreadableReply(f"holds {constant}, which is no number")


def _bare(text: str) -> str:
    """Without what changes when JSON is quoted, escaped or laid out anew."""
    return text.replace("\\n", "").translate(_DRESSING).casefold()


def _is_copied(found: dict[str, Any], keys: Sequence[str], bare_text: str) -> bool:
    """Whether its fields stand together there. A score of 100 is no copy of `score: 1000`."""
    spellings = [
        {_bare(f"{key}:{json.dumps(found[key], ensure_ascii=escaped)}") for escaped in (False, True)} for key in keys
    ]
    if not all(any(spelling in bare_text for spelling in field) for field in spellings):
        return False
    first, *others = (re.compile(rf"(?:{'|'.join(map(re.escape, field))})(?!\d|\.0*[1-9])") for field in spellings)
    reach = len(json.dumps(found)) + _NEAR
    return any(
        all(other.search(bare_text, max(0, at.start() - reach), at.end() + reach) for other in others)
        for at in first.finditer(bare_text)
    )
