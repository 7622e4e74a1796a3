"""Reads labels and verdicts as people write them, so that `Yes`, `TRUE` and `1` are one class."""

import re
import unicodedata
from collections.abc import Collection

PASS, FAIL = "pass", "fail"
_BINARY = {
    **dict.fromkeys(("pass", "passed", "yes", "y", "true", "correct", "good", "1"), PASS),
    **dict.fromkeys(("fail", "failed", "no", "n", "false", "incorrect", "wrong", "bad", "0"), FAIL),
}
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,15}(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")


def as_number(text: str) -> float | None:
    """The whole text as a rating or a score. None of those is in the thousands, so a comma is a decimal one."""
    text = unicodedata.normalize("NFKC", text).strip()
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def spelling(text: str) -> str:
    """One spelling for all that differ in letter case, spacing, a full stop or the way that a number is written."""
    if (number := as_number(text)) is not None:
        return f"{number + 0.0:.15g}"
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def pass_or_fail(text: str) -> str | None:
    return _BINARY.get(spelling(text))


def classes_of(values: Collection[str]) -> dict[str, str]:
    """Each value's class: pass or fail if all of them are ways to say those, and else its one spelling."""
    is_binary = all(map(pass_or_fail, values))
    return {value: (is_binary and pass_or_fail(value)) or spelling(value) for value in values}


def scale_for(score: float) -> float:
    """The top of the smallest usual scale that holds this score."""
    return next((top for top in (1, 5, 10, 100) if score <= top), score)
