"""`equals`: the same text, or the same JSON value."""

from typing import Any

from fairtrial.checks.base import Check, Subject, as_json, expected_value
from fairtrial.targets.base import Call
from fairtrial.text.templates import FileTemplate, Template
from fairtrial.text.values import as_text, parse_json, same_json


class Equals(Check, frozen=True):
    value: Template
    """Text, or a JSON value. Only a literal `""` asks for blank."""
    exact: bool = False
    """Outer white space and the kind of line end count too."""
    ignore_case: bool = False

    @property
    def golden(self) -> FileTemplate | None:
        """The file that holds the expected output, if one does."""
        return self.value if isinstance(self.value, FileTemplate) and self.value.form == "file" else None

    def expect(self, call: Call) -> Any:
        value = self.value
        if value.source == "" or (isinstance(value, FileTemplate) and value.may_be_missing):
            return value.render(call.vars)
        return expected_value(value, call)

    def grade(self, actual: Any, expected: Any, subject: Subject) -> bool:
        if isinstance(expected, dict | list):
            return same_json(as_json(actual), expected)
        if isinstance(actual, str) or actual is None:
            # As text: the version 1.10 is not 1.1.
            return actual == expected or self._plain(as_text(actual)) == self._plain(as_text(expected))
        if isinstance(expected, str):
            try:
                expected = parse_json(expected.lower() if isinstance(actual, bool) else expected)
            except ValueError:
                return False
        return same_json(actual, expected)

    def _plain(self, text: str) -> str:
        text = text if self.exact else text.strip().replace("\r\n", "\n")
        return text.casefold() if self.ignore_case else text
