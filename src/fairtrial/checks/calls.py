"""`calls`: a tool was called."""

from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from fairtrial.checks.base import Answer, Check, Finding, Subject, Undecidable, Unreadable, expected_value
from fairtrial.errors import Unusable
from fairtrial.targets.base import Call
from fairtrial.text.templates import Template, structured
from fairtrial.text.values import as_text, parse_json, plural, same_json


class Calls(Check, frozen=True):
    name: Template
    """The tool."""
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
        expected = {"name": as_text(expected_value(self.name, call)).strip()}
        if self.args is None:
            return expected
        args = structured(expected_value(self.args, call), "args")
        if not isinstance(args, dict):
            raise Unusable(f"`args` must be a mapping, but it is `{as_text(args)}`")
        return expected | {"args": args}

    def grade(self, actual: Any, expected: dict[str, Any], subject: Subject) -> Answer:
        made = subject.evidence.tool_calls
        if made is None:
            raise Undecidable("the target reported no `tool_calls`")
        named = [used for used in made if used.name == expected["name"]]
        if any(used.malformed for used in named):
            raise Unreadable(f"`{expected['name']}` was called with malformed arguments")
        wanted, exact = expected.get("args"), self.match == "exact"
        count = sum(wanted is None or _fits(used.args or {}, wanted, exact) for used in named)
        held = (count > 0 if self.count is None else count == self.count) and not (self.only and count < len(made))
        shown = [{"name": used.name, "args": used.args} for used in made]
        return Finding(held, f"{count} of {plural(len(made), 'call')} fit", shown)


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
