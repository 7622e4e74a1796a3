"""JMESPath, with "found nothing" kept apart from "found an empty list"."""

from typing import Any, Self

from fairtrial.text.binding import At, bind

_PROJECTIONS = ("projection", "filter_projection", "value_projection", "flatten", "pipe")


class JsonPath:
    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled

    def __repr__(self) -> str:
        return str(self.compiled.expression)

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        import jmespath

        text = bind(value, str, at)
        try:
            return cls(jmespath.compile(text))
        except (ValueError, RecursionError):
            hint = "Write it like `items[0].name`, with no `$.` before it."
            raise at.error(f"`{text}` is not a JMESPath expression. {hint}") from None

    def find(self, data: Any) -> Any:
        """None if there is nothing. Raises ValueError if the data does not suit the expression."""
        try:
            found = self.compiled.search(data)
        except TypeError as error:
            raise ValueError(str(error)) from None
        return None if found == [] and not self._empty_at_source(data) else found

    def _empty_at_source(self, data: Any) -> bool:
        """`items[*].nmae` gives an empty list too. That is an answer only if `items` itself is empty."""
        from jmespath.visitor import TreeInterpreter

        node = self.compiled.parsed
        while node["type"] in _PROJECTIONS:
            node = node["children"][0]
        return TreeInterpreter().visit(node, data) in ([], {})
