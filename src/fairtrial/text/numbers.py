"""Reads one number out of text, as a person would, and refuses to guess."""

import math
import re
from decimal import Decimal
from typing import Any

_DIGITS = re.compile(r"(?P<digits>\d(?:[\d.,]*\d)?|(?<![A-Za-z0-9.])\.\d+)(?P<exponent>[eE][-+]?\d{1,4}(?!\d))?")
_PLAIN = re.compile(r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d+)?")
_DECIMAL_COMMA = re.compile(r"(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+),\d+")
_PLAIN_FORMS = str.maketrans("０１２３４５６７８９．－−‐‑‒–", "0123456789.------")
_DRESSING = r"[\\*_({$¢-¥\u20a0-\u20cf]"
"""Markup and currency signs, which may stand between a number and its sign."""
_NEGATIVE = re.compile(
    rf"(?i)(?:(?<![a-z)-])-|(?:\A|[=:(]) ?- |\bminus |\bnegative |[负負]){_DRESSING}*(?:(?<={_DRESSING}) )?\Z"
)
_UNCLEAR = re.compile(rf"(?i)(?:[-—±√] ?|sqrt){_DRESSING}*\Z|[a-z]\Z")
"""A dash that may or may not be a sign, a root, or the letters of a word."""
_SCALED = re.compile(
    r"[kKMB]\b|[*_}]* ?(?:(?i:hundred|thousand|million|billion|trillion|dozen)s?\b|\\pi|\\sqrt|[π√万亿千百¼½¾²³])"
)


def read_number(value: Any, *, decimal_comma: bool = False) -> Decimal:
    """Raises ValueError unless the value is, or its text holds, exactly one number.

    `decimal_comma` also accepts `3,14`. That suits a cell that is known to be a number, but not a
    target's output, where it may be a list of two.
    """
    if isinstance(value, int | float) and not isinstance(value, bool):
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError("it is not a finite number")
        return Decimal(repr(value))
    if not isinstance(value, str):
        raise ValueError("it is not a number")
    text = (value if value.isascii() else value.translate(_PLAIN_FORMS)).strip()
    if (found := _DIGITS.search(text)) is None:
        raise ValueError("it holds no number")
    if _DIGITS.search(text, found.end()):
        raise ValueError("it holds more than one number; `extract` can pick one")
    before = text[max(0, found.start() - 20) : found.start()]
    negative = before and _NEGATIVE.search(before)
    if _SCALED.match(text, found.end()) or (before and not negative and _UNCLEAR.search(before)):
        raise ValueError("its number is part of a word or a formula, or its sign is unclear")
    return Decimal(("-" if negative else "") + _ungrouped(found["digits"], decimal_comma) + (found["exponent"] or ""))


def _ungrouped(digits: str, decimal_comma: bool) -> str:
    if _PLAIN.fullmatch(digits):
        return digits.replace(",", "")
    if decimal_comma and _DECIMAL_COMMA.fullmatch(digits):
        return digits.replace(".", "").replace(",", ".")
    raise ValueError("its digits are not grouped as one number")
