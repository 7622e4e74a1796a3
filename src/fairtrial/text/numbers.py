"""Reads one number out of text, as a person would, and refuses to guess."""

import math
import re
from decimal import Decimal
from typing import Any

_CANDIDATE = re.compile(
    r"(?P<sign>(?<![\w)])[-−–](?:[$€£¥]\s?)?|^\s*[-−–]\s(?=\S+\s*$))?"
    r"(?P<digits>\d(?:[\d.,]*\d)?|(?<![\w.])\.\d+)(?P<exponent>[eE][-+]?\d{1,4}(?!\d))?"
)
_PLAIN = re.compile(r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d+)?")
_DECIMAL_COMMA = re.compile(r"(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+),\d+")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．－", "0123456789.-")
_SCALED = re.compile(r"[kKMB]\b|\s?(?:thousand|million|billion|trillion)\b|\s?[万亿千百¼½¾²³]")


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
    value = value if value.isascii() else value.translate(_FULL_WIDTH)
    found = _CANDIDATE.search(value)
    if found is None:
        raise ValueError("it holds no number")
    if _CANDIDATE.search(value, found.end()):
        raise ValueError("it holds more than one number; `extract` can pick one")
    before = value[found.start() - 1 : found.start()]
    if _SCALED.match(value, found.end()) or (before.isascii() and before.isalpha()):
        raise ValueError("its number is part of a word, or is scaled by one")
    digits = found["digits"]
    if _PLAIN.fullmatch(digits):
        digits = digits.replace(",", "")
    elif decimal_comma and _DECIMAL_COMMA.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    else:
        raise ValueError("its digits are not grouped as one number")
    return Decimal(("-" if found["sign"] else "") + digits + (found["exponent"] or ""))
