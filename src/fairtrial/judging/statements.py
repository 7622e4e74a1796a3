"""Tells, from its words alone, a statement that no judge can answer with a plain yes or no. It reads English."""

import re

_NOT_ITS_OWN = re.compile(r"""\{\{.*?\}\}|\{%.*?%\}|`[^`]*`|"[^"]*"|“[^”]*”|(?<!\w)'[^']*'(?!\w)""", re.DOTALL)
_VAGUE = re.compile(
    r"\b(?:good|great|bad|nice|fine|okay|ok|excellent|decent|best|quality|helpful|useful|(?:in)?appropriate(?:ly)?"
    r"|reasonable|acceptable|adequate(?:ly)?|satisfactory|sensible|proper(?:ly)?|suitable|interesting|engaging"
    r"|well[- ](?:written|done|made|structured)|makes sense|overall|etc|and so on)\b",
    re.IGNORECASE,
)
_ONE_THING = re.compile(r"\b(?:between|compares?|differences?|sum of|product of|terms)\b[^,;]*?\band\b", re.IGNORECASE)
_JOINT = re.compile(r"\b(?:and|but|as well as|also)\b|;|(?<!\.\w)[.?!]\s+(?=(?-i:[A-Z]))|\n\s*[-*\d]", re.IGNORECASE)


def vague(statement: str) -> str | None:
    """Why it is vague, if it is."""
    own = _NOT_ITS_OWN.sub("X", statement)
    if found := _VAGUE.search(own):
        return f"`{found[0]}` is a matter of taste"
    return (
        "it is too short to name anything that can be checked"
        if own.isascii() and len(own.split()) < 3 and "X" not in own
        else None
    )


def asks_two_things(statement: str) -> str | None:
    """What joins the two, if it does."""
    found = _JOINT.search(_ONE_THING.sub("X", _NOT_ITS_OWN.sub("X", statement.strip())))
    if found is None:
        return None
    return f"`{found[0]}` joins two claims" if found[0][0].isalpha() else "it has more than one sentence"
