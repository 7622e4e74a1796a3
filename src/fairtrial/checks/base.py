"""The Check protocol. Undecided and unreadable are exceptions, so that negation cannot turn them into a pass."""

from collections.abc import Awaitable, Sequence
from typing import Any, ClassVar

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.errors import Unusable
from fairtrial.records.evidence import Evidence
from fairtrial.records.judging import Judgement
from fairtrial.records.trials import CheckResult
from fairtrial.targets.base import Call
from fairtrial.text.templates import Escape, Template
from fairtrial.text.values import as_text, is_blank, parse_json

EVERYTHING = frozenset(Evidence.__struct_fields__)
_SHEET_ERRORS = ("#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!")


class Unreadable(Exception):
    """The evidence is not of the shape that the check needs. The check fails, negated or not."""


class Undecidable(Exception):
    """The evidence or the grader is at fault. The check is undecided, negated or not."""


class Finding(Struct, frozen=True):
    """An answer with more to say than yes or no. `held` is None when it is undecided."""

    held: bool | None
    reason: str = ""
    actual: Any = None
    metrics: dict[str, float] | None = None
    judgements: tuple[Judgement, ...] = ()


Answer = bool | Finding


class Subject(Struct, gc=False):
    """The trial, or the turn of one, that is being graded."""

    evidence: Evidence
    call: Call
    earlier: Sequence[CheckResult] = ()
    """What an earlier run's checks made of this same evidence."""


class Check(Struct, frozen=True, dict=True):
    """A kind of check: its fields are its settings, and the first is the value of its key."""

    long_form: ClassVar[bool] = False
    """A mapping as the key's value holds the fields."""
    selects: ClassVar[bool] = True
    """It is given the evidence that `of`, `path` and `extract` pick."""
    reads: ClassVar[frozenset[str]] = frozenset()
    """The evidence that it reads by itself."""
    negative: ClassVar[bool] = False
    """It says what must not happen."""
    monotone: ClassVar[bool] = False
    """What it finds in the start of a text is in the whole text too."""
    llm_assisted: ClassVar[bool] = False
    metrics: ClassVar[tuple[str, ...] | None] = ()
    """The metrics that it records; None if they cannot be known beforehand. Unreadable evidence scores 0 on each."""

    def expect(self, call: Call) -> Any:
        """The expected value for this case, as plain data. Raises Unusable to reject the case."""
        return None

    def grade(self, actual: Any, expected: Any, subject: Subject) -> Answer | Awaitable[Answer]:
        raise TypeError(f"{type(self).__name__} must define `grade`")

    def grade_negated(self, actual: Any, expected: Any, subject: Subject) -> Answer | Awaitable[Answer]:
        answer = self.grade(actual, expected, subject)
        return _inverted(answer) if isinstance(answer, bool | Finding) else _inverted_later(answer)

    def identity(self, call: Call) -> Any:
        """All that its answer depends on besides the evidence and the expected value."""
        return repr(self)

    def missing(self, call: Call) -> list[str]:
        """The prerequisites that are absent, each as a sentence. It runs nothing of the user's."""
        return []

    async def start(self, call: Call) -> list[str]:
        """Gets ready, before the first trial of a run, and lists what stands in the way."""
        return []


def _inverted(answer: Answer) -> Answer:
    if isinstance(answer, bool):
        return not answer
    return answer if answer.held is None else replace(answer, held=not answer.held)


async def _inverted_later(answer: Awaitable[Answer]) -> Answer:
    return _inverted(await answer)


def _blank(template: Template) -> Unusable:
    return Unusable(f"the expected value `{template}` comes out blank, so the check would mean nothing")


def expected_value(template: Template, call: Call) -> Any:
    """Raises Unusable if the value is blank, or if any value put into its text is."""
    value = template.fill(call.vars, None)
    if is_blank(value):
        raise _blank(template)
    if type(value) is str and value[0] == "#" and value in _SHEET_ERRORS and template.names:
        raise Unusable(f"the expected value is the spreadsheet error `{value}`")
    if template.joins:
        expected_text(template, call, str)
    return value


def expected_text(template: Template, call: Call, escape: Escape) -> str:
    def filled(text: str) -> str:
        if not text or text.isspace():
            raise _blank(template)
        return escape(text)

    text = template.text(call.vars, filled)
    if not text or text.isspace():
        raise _blank(template)
    return text


def expected_items(template: Template, call: Call, *, split: bool = True) -> list[Any]:
    """One or more items. With `split`, text is a JSON list, or items between commas, semicolons, bars or lines."""
    value = expected_value(template, call)
    items = value if isinstance(value, list) else _split(value) if split and template.names else [value]
    if not items or any(map(is_blank, items)):
        raise _blank(template)
    return items


def _split(value: Any) -> list[Any]:
    if not isinstance(value, str):
        return [value]
    if value.lstrip().startswith("["):
        try:
            return list(parse_json(value))
        except ValueError:
            raise Unusable(f'`{value}` is not a JSON list. Write it like ["a", "b"], or as a, b') from None
    separator = next((mark for mark in "\n|;," if mark in value.strip()), "\n")
    return [item.strip() for item in value.split(separator) if item.strip()]


def as_json(actual: Any) -> Any:
    if not isinstance(actual, str):
        return actual
    try:
        return parse_json(actual)
    except ValueError as error:
        raise Unreadable(f"it is not JSON: {error}") from None


def as_list(actual: Any) -> list[Any]:
    items = as_json(actual)
    if not isinstance(items, list):
        raise Unreadable("it is not a list. `path` can pick one out")
    return items


def item_key(item: Any) -> str:
    """Items agree as text, so the cell `7` is the id 7."""
    item = int(item) if isinstance(item, float) and item.is_integer() else item
    return as_text(dict(sorted(item.items())) if isinstance(item, dict) else item).strip()
