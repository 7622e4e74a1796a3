"""`contains`: the text holds all the given pieces; negated, none of them."""

import contextlib
from typing import Any, ClassVar
from unicodedata import normalize

from fairtrial.checks.base import Check, Subject, expected_items
from fairtrial.targets.base import Call
from fairtrial.text.binding import At, names_file
from fairtrial.text.templates import Template
from fairtrial.text.values import as_text, parse_json


class Contains(Check, frozen=True):
    text: Template
    """A piece of text, or a list of them."""
    ignore_case: bool = False

    monotone: ClassVar[bool] = True

    def validate(self, at: At) -> None:
        source = self.text.source
        if any(
            isinstance(piece, dict) and not names_file(piece)
            for piece in (source if isinstance(source, list) else [source])
        ):
            raise at.error("this must be text, but YAML reads it as a mapping. Put it in quotes.")

    def expect(self, call: Call) -> str | list[str]:
        # A cell's outer spaces and a block's last line break are slips; spaces typed in the suite are meant.
        slips = None if self.text.names or isinstance(self.text.source, dict) else "\n"
        pieces = [as_text(item).strip(slips) for item in expected_items(self.text, call, split=False)]
        return pieces[0] if len(pieces) == 1 else pieces

    def _found(self, actual: Any, expected: str | list[str]) -> list[bool]:
        # In JSON text a quote or a line break is escaped, so a structure's own strings are searched as well.
        text = actual if isinstance(actual, str) else "\0".join([as_text(actual), *_strings(actual)])
        pieces = [expected] if isinstance(expected, str) else expected
        if self.ignore_case:
            text, pieces = text.casefold(), [piece.casefold() for piece in pieces]
        if not text.isascii():
            # An accent may be part of its letter or follow it, and both read the same.
            text, pieces = normalize("NFC", text), [normalize("NFC", piece) for piece in pieces]
        return [piece in text for piece in pieces]

    def grade(self, actual: Any, expected: Any, subject: Subject) -> bool:
        return all(self._found(actual, expected))

    def grade_negated(self, actual: Any, expected: Any, subject: Subject) -> bool:
        if isinstance(expected, str) and expected.startswith('["'):
            # A cell can hold a list only as JSON. Read as one piece, it would forbid nothing.
            with contextlib.suppress(ValueError):
                expected = [expected, *filter(None, map(as_text, parse_json(expected)))]
        return not any(self._found(actual, expected))


def _strings(value: Any) -> list[str]:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return [value] if isinstance(value, str) else [text for part in parts for text in _strings(part)]
