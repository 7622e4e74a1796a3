"""`includes`: a list holds all the given items; negated, none of them."""

from typing import Any

from fairtrial.checks.base import Answer, Check, Finding, Subject, Unreadable, as_list, expected_items, item_key
from fairtrial.targets.base import Call
from fairtrial.text.templates import Template


class Includes(Check, frozen=True):
    items: Template
    """An item or a list. A variable that is text is a JSON list, or items between commas, semicolons or bars."""
    ignore_case: bool = False

    def expect(self, call: Call) -> list[Any]:
        return expected_items(self.items, call)

    def _sorted(self, actual: Any, expected: list[Any], present: bool) -> list[str]:
        """The expected items that are present, or those that are absent."""
        items, fold = as_list(actual), str.casefold if self.ignore_case else str
        if any(isinstance(item, dict | list) for item in items) and not isinstance(expected[0], dict | list):
            raise Unreadable("its items are objects or lists. `path` can pick from each, as in `[*].name` or `[]`")
        held = {fold(item_key(item)) for item in items}
        return [key for key in map(item_key, expected) if (fold(key) in held) == present]

    def grade(self, actual: Any, expected: list[Any], subject: Subject) -> Answer:
        absent = self._sorted(actual, expected, present=False)
        return Finding(False, f"it lacks {', '.join(absent)}") if absent else True

    def grade_negated(self, actual: Any, expected: list[Any], subject: Subject) -> Answer:
        present = self._sorted(actual, expected, present=True)
        return Finding(False, f"it holds {', '.join(present)}") if present else True
