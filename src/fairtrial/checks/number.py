"""`number`, `at_most` and `at_least`: the value, read as exactly one number."""

from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta

from fairtrial.checks.base import Check, Subject, Unreadable, expected_value
from fairtrial.errors import Unusable
from fairtrial.targets.base import Call
from fairtrial.text.numbers import read_number
from fairtrial.text.templates import Template
from fairtrial.text.values import as_text


class Number(Check, frozen=True):
    value: Template
    """The number, or text that holds one."""
    tolerance: Annotated[float, Meta(ge=0)] = 0
    """How far off it may be."""

    def expect(self, call: Call) -> int | str:
        value = expected_value(self.value, call)
        try:
            number = read_number(value, decimal_comma=True)
        except ValueError as error:
            raise Unusable(f"the expected value `{as_text(value)}` cannot be used: {error}") from None
        # As text, unless whole: a float would lose the digits that were typed.
        return int(number) if abs(number) < 2**53 and number == int(number) else str(number)

    def grade(self, actual: Any, expected: int | str, subject: Subject) -> bool:
        try:
            excess = read_number(actual) - Decimal(expected)
        except ValueError as error:
            raise Unreadable(str(error)) from None
        return self.allows(excess, Decimal(repr(self.tolerance)))

    def allows(self, excess: Decimal, tolerance: Decimal) -> bool:
        return abs(excess) <= tolerance


class AtMost(Number, frozen=True):
    def allows(self, excess: Decimal, tolerance: Decimal) -> bool:
        return excess <= tolerance


class AtLeast(Number, frozen=True):
    def allows(self, excess: Decimal, tolerance: Decimal) -> bool:
        return excess >= -tolerance
