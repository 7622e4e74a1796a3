"""`calls`: a tool was called."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from fairtrial.checks.base import (
    Answer,
    Check,
    Finding,
    Subject,
    Undecidable,
    Unreadable,
    expected_items,
    expected_value,
)
from fairtrial.errors import Unusable
from fairtrial.targets.base import Call
from fairtrial.text.templates import Template, structured
from fairtrial.text.values import as_text, parse_json, plural, same_json


class Calls(Check, frozen=True):
    name: Template
    """The tool, or a list of tools that must all be called."""
    args: Template | None = None
    """Its arguments: a mapping, or JSON text."""
    match: Literal["subset", "exact"] = "subset"
    """With `subset`, the call may have further arguments."""
    count: Annotated[int, Meta(ge=0)] | None = None
    """Exactly how many such calls there must be; by default, at least one."""
    only: bool = False
    """There may be no other call."""

    long_form: ClassVar[bool] = True
    selects: ClassVar[bool] = False
    reads: ClassVar[frozenset[str]] = frozenset({"tool_calls"})

    def expect(self, call: Call) -> dict[str, Any]:
        names = [as_text(name).strip() for name in expected_items(self.name, call)]
        expected: dict[str, Any] = {"name": names[0] if len(names) == 1 else names}
        if self.args is None:
            return expected
        args = structured(expected_value(self.args, call), "args")
        if not isinstance(args, dict):
            raise Unusable(f"`args` must be a mapping, but it is `{as_text(args)}`")
        return expected | {"args": args}

    def _finding(self, expected: dict[str, Any], subject: Subject, holds: Callable[[list[int], int], bool]) -> Finding:
        """`holds` is given the number of calls that fit for each name, and the number of all calls."""
        made = subject.evidence.tool_calls
        if made is None:
            raise Undecidable("the target reported no `tool_calls`")
        names = expected["name"] if isinstance(expected["name"], list) else [expected["name"]]
        if broken := [used.name for used in made if used.malformed and used.name in names]:
            raise Unreadable(f"`{broken[0]}` was called with malformed arguments")
        wanted, exact = expected.get("args"), self.match == "exact"
        fitting = [used.name for used in made if wanted is None or _fits(used.args or {}, wanted, exact)]
        counts = [fitting.count(name) for name in dict.fromkeys(names)]
        shown = [{"name": used.name, "args": used.args} for used in made]
        return Finding(holds(counts, len(made)), f"{sum(counts)} of {plural(len(made), 'call')} fit", shown)

    def grade(self, actual: Any, expected: dict[str, Any], subject: Subject) -> Answer:
        def holds(counts: list[int], total: int) -> bool:
            enough = all(count > 0 if self.count is None else count == self.count for count in counts)
            return enough and not (self.only and sum(counts) < total)

        return self._finding(expected, subject, holds)

    def grade_negated(self, actual: Any, expected: dict[str, Any], subject: Subject) -> Answer:
        """No such call may be there, whatever `count` and `only` say."""
        return self._finding(expected, subject, lambda counts, total: not any(counts))


def _fits(actual: Any, wanted: Any, exact: bool) -> bool:
    if isinstance(wanted, dict) and isinstance(actual, dict):
        keys_fit = actual.keys() == wanted.keys() if exact else actual.keys() >= wanted.keys()
        return keys_fit and all(_fits(actual[key], value, exact) for key, value in wanted.items())
    if isinstance(wanted, str) and not isinstance(actual, str):
        # A cell is always text, so `3` there stands for the number as well.
        try:
            wanted = parse_json(wanted)
        except ValueError:
            return False
    return same_json(actual, wanted)
