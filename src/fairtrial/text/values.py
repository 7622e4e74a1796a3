"""Values as text, as JSON and as digests."""

import hashlib
from collections.abc import Sequence
from typing import Any

import msgspec

MAX_DEPTH = 100
sorted_json = msgspec.json.Encoder(order="sorted").encode
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"


class Numeral(str):
    """An unquoted number that would not print as it was typed, such as `1.10`. It is text unless JSON is asked for."""

    __slots__ = ()


class Previous(str):
    """The last reply's text. Templates can also read its `output`, `status` and `body`, and the fields of those."""

    parts: dict[str, Any]

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        holders = (self.parts, self.parts["output"], self.parts["body"])
        return next((holder for holder in holders if isinstance(holder, dict) and key in holder), {})[key]


def _encode_other(value: Any) -> Any:
    if isinstance(value, Numeral):
        return msgspec.Raw(str(value))
    return str(value)


to_json = msgspec.json.Encoder(enc_hook=_encode_other).encode


def as_text(value: Any) -> str:
    """Text stays as it is, nothing is blank, and all else is written as JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    return msgspec.json.format(to_json(value), indent=0).decode()


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and (not value or value.isspace()))


def parse_json(text: str | bytes) -> Any:
    """Raises ValueError for anything that is not JSON of a sane depth."""
    try:
        value = msgspec.json.decode(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None
    return shallow(value) if len(text) > 2 * MAX_DEPTH else value


def shallow(value: Any) -> Any:
    """The value, unless it is nested so deep that walking it could overflow the stack. Raises ValueError then."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        inner = (one.values() if type(one) is dict else one for one in level if type(one) in (dict, list))
        if not (level := [item for items in inner for item in items if type(item) is not str]):
            return value
    raise ValueError(_TOO_DEEP)


def same_json(a: Any, b: Any) -> bool:
    """Equality of JSON values, in which true is not 1."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_json(item, b[key]) for key, item in a.items())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same_json, a, b))
    return isinstance(a, bool) == isinstance(b, bool) and bool(a == b)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest(value: Any) -> str:
    """A short digest that tells values apart. Seals use whole hashes."""
    return hashlib.sha256(to_json(value)).hexdigest()[:20]


def clip(value: Any, width: int = 100) -> str:
    """One short line for a person. Only for text that is already masked: a clipped secret would not be recognised."""
    text = as_text(value)
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width and len(text) <= width * 8 else line[: width - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def parse_typed(text: str) -> Any:
    """Reads back what `to_json` wrote of parsed YAML, with `1.10` still as it was typed."""

    def number(typed: str) -> Any:
        return value if as_text(value := float(typed)) == typed else Numeral(typed)

    return msgspec.json.Decoder(float_hook=number).decode(text)
