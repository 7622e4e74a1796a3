"""Tells a credential of no known shape: a random-looking value under a name such as `password` or `api_key`."""

import math
import re
from collections import Counter

from fairtrial.text.masking import key_shape

_NAME = r"(?i:password|passwd|secret|token|cookie|(?:api|access|private)[ _-]?key)[\w-]{0,40}"
_ASSIGNED = rf"""{_NAME}["']?\s{{0,4}}[:=]\s{{0,4}}["']?([^\s"'&;{{]{{16,}})"""


def credential_in(text: str) -> str | None:
    """The kind of credential that the text seems to hold, as in `token: VALUE` or `?api_key=VALUE`."""
    if shape := key_shape(text):
        return shape
    values = (found[1] for found in re.finditer(_ASSIGNED, text)) if len(text) > 20 else ()
    return "an assigned value" if any(map(_looks_random, values)) else None


def _looks_random(value: str) -> bool:
    entropy = -sum(count / len(value) * math.log2(count / len(value)) for count in Counter(value).values())
    is_path = value.startswith(("/", "./", "$", "http"))
    return entropy >= 3.5 and not is_path and any(map(str.isdigit, value)) and any(map(str.isalpha, value))
