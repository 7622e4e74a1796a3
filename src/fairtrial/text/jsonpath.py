"""JMESPath, in which a mistyped field finds nothing, and never an empty list or a null inside the answer."""

from collections.abc import Iterator
from typing import Any, Self

from fairtrial.text.binding import At, bind


class JsonPath:
    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled
        nodes = list(_nodes(compiled.parsed))
        self.fields = {node["value"] for node in nodes if node["type"] == "field"}
        self.is_plain = all(node["type"] in _PLAIN for node in nodes)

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
        return found if self.is_plain or self._is_meant_for(data) else None

    def _is_meant_for(self, data: Any) -> bool:
        """Every field that it names is in the data; or else it looks into a list that is empty."""
        entries = list(_entries(data))
        is_empty = data == [] or any(value == [] for key, value in entries if key in self.fields)
        return is_empty or self.fields <= {key for key, _ in entries}


_PLAIN = ("field", "subexpression", "index_expression", "index", "identity", "current")


def _nodes(node: Any) -> Iterator[dict[str, Any]]:
    """Without the alternatives of `a || b` and `not_null`, which are meant to be absent at times."""
    if isinstance(node, dict):
        yield node
        if node["type"] != "or_expression" and node.get("value") != "not_null":
            yield from (inner for child in node["children"] for inner in _nodes(child))


def _entries(data: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(data, dict):
        yield from data.items()
    for inner in data.values() if isinstance(data, dict) else data if isinstance(data, list | tuple) else ():
        if not isinstance(inner, str):
            yield from _entries(inner)
