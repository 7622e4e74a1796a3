"""`matches`: a regular expression is found in the text."""

import re
from functools import cached_property
from typing import Any

from fairtrial.checks.base import Check, Subject, expected_text
from fairtrial.errors import Unusable
from fairtrial.targets.base import Call
from fairtrial.text.binding import At, names_file
from fairtrial.text.patterns import MATCH_SECONDS, compile_pattern
from fairtrial.text.templates import Template
from fairtrial.text.values import as_text


class Matches(Check, frozen=True):
    pattern: Template
    """A regular expression. A value put into it is escaped, unless it is marked `| safe`."""
    ignore_case: bool = False

    @cached_property
    def _literal(self) -> str | None:
        source = self.pattern.source
        is_literal = isinstance(source, str) and source.strip() and not re.search(r"\{[{%#]", source)
        return source.removesuffix("\n") if is_literal else None

    def validate(self, at: At) -> None:
        if isinstance(self.pattern.source, list | dict) and not names_file(self.pattern.source):
            raise at.error('a pattern is text. Put it in quotes, as in "[0-9]+", and give each pattern its own check.')
        try:
            if self._literal:
                compile_pattern(self._literal)
        except Unusable as error:
            raise at.error(f"{error}.") from None

    def expect(self, call: Call) -> str:
        if self._literal:
            return self._literal
        if not self.pattern.joins and isinstance(self.pattern.render(call.vars), list | dict):
            raise Unusable(f"`{self.pattern}` is a list, and a pattern is text. `contains` takes a list")
        pattern = expected_text(self.pattern, call, re.escape).removesuffix("\n")
        compile_pattern(pattern, self.ignore_case)
        return pattern

    def grade(self, actual: Any, expected: str, subject: Subject) -> bool:
        return compile_pattern(expected, self.ignore_case).search(as_text(actual), timeout=MATCH_SECONDS) is not None
