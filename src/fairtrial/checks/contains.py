"""`contains`: the text holds all the given pieces; negated, none of them."""

from typing import Any, ClassVar

from fairtrial.checks.base import Check, Subject, expected_items
from fairtrial.targets.base import Call
from fairtrial.text.templates import Template
from fairtrial.text.values import as_text


class Contains(Check, frozen=True):
    text: Template
    """A piece of text, or a list of them."""
    ignore_case: bool = False

    monotone: ClassVar[bool] = True

    def expect(self, call: Call) -> str | list[str]:
        pieces = [as_text(item) for item in expected_items(self.text, call, split=False)]
        # A cell's outer spaces and a file's last line break are slips; those typed in the suite are meant.
        if self.text.names or isinstance(self.text.source, dict):
            pieces = [piece.strip() for piece in pieces]
        return pieces[0] if len(pieces) == 1 else pieces

    def _found(self, actual: Any, expected: str | list[str]) -> list[bool]:
        # In JSON text a quote or a line break is escaped, so a structure's own strings are searched as well.
        text = actual if isinstance(actual, str) else "\0".join([as_text(actual), *_strings(actual)])
        pieces = [expected] if isinstance(expected, str) else expected
        if self.ignore_case:
            text, pieces = text.casefold(), [piece.casefold() for piece in pieces]
        return [piece in text for piece in pieces]

    def grade(self, actual: Any, expected: Any, subject: Subject) -> bool:
        return all(self._found(actual, expected))

    def grade_negated(self, actual: Any, expected: Any, subject: Subject) -> bool:
        return not any(self._found(actual, expected))


def _strings(value: Any) -> list[str]:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return [value] if isinstance(value, str) else [text for part in parts for text in _strings(part)]
