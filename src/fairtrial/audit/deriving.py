"""Makes a reference out of the checks' expected values, where they are enough for one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import msgspec

from fairtrial.audit.documents import as_document, instance_of, placed, steps_of
from fairtrial.audit.questions import Question
from fairtrial.audit.regexes import HOLE, sample_of
from fairtrial.audit.work import Work, carries_answer, channel_of
from fairtrial.checks.rule import Rule
from fairtrial.checks.selector import Extract
from fairtrial.records.evidence import Tokens, ToolCall
from fairtrial.suite.jobs import Expectation
from fairtrial.text.templates import structured
from fairtrial.text.values import as_text, parse_json

NUMERIC = ("number", "at_most", "at_least")
_NUMBERS = ("exit_code", "status", "seconds", "cost", "tokens")
_TEXTS = ("stderr", "diff")
_GIVES_DATA = ("Python", "Recorded", "Http")


def derive(question: Question) -> Work:
    """Work that meets each check that says what it wants. Whether it meets them all is for the grader to say."""
    work, by_channel = Work(), defaultdict(list)
    for rule, expected in question.gating:
        if rule.check.selects:
            by_channel[channel_of(rule, question.call)].append((rule, expected))
        elif rule.operator == "calls":
            made = [ToolCall(expected["name"], expected.get("args", {}))] * _times(rule)
            work = work.having("tool_calls", [*work.at("tool_calls"), *made])
        elif rule.operator in ("exists", "not_unchanged", "not_exists"):
            text = None if rule.operator == "not_exists" else "x\n"
            work = work.writing({path.replace("*", "x"): text for path in expected})
    for channel, checks in by_channel.items():
        if (value := _value(checks)) is not None:
            work = with_value(work, channel, value, question)
    return work


def _times(rule: Rule) -> int:
    count: int | None = getattr(rule.check, "count", None)
    return 1 if count is None else min(count, 1000)


def with_value(work: Work, channel: str, value: Any, question: Question) -> Work:
    """The work with the value in that channel, in the type that a real target would give there."""
    if channel in _NUMBERS:
        number = _plain(value)
        return work.having(
            channel, Tokens(int(number)) if channel == "tokens" and not isinstance(number, str) else number
        )
    if channel in ("output", "body") and type(question.job.arm.target).__name__ in _GIVES_DATA:
        return work.having(channel, value)
    if carries_answer(channel) or channel in _TEXTS:
        return work.having(channel, as_text(value))
    if channel == "tool_calls":
        try:
            return work.having(channel, msgspec.convert(value, list[ToolCall]))
        except msgspec.ValidationError:
            return work
    return work.having(channel, value) if channel in ("jobs", "metrics") else work


def _plain(value: Any) -> Any:
    try:
        number = parse_json(as_text(value))
    except ValueError:
        return as_text(value)
    return number if isinstance(number, int | float) else as_text(value)


def _value(checks: list[Expectation]) -> Any:
    """One channel's value: a document if any check has a `path`, else text."""
    by_place = defaultdict(list)
    for rule, expected in checks:
        if (steps := steps_of(rule.path)) is not None:
            by_place[steps].append((rule, expected))
    document = None
    for steps in sorted(by_place, key=len):
        if (value := _at_one_place(by_place[steps], nested=bool(steps))) is not None:
            document = placed(document, steps, value)
    return document


def _at_one_place(checks: list[Expectation], *, nested: bool) -> Any:
    wanted = defaultdict(list)
    for rule, expected in checks:
        wanted["extract" if rule.extract else rule.operator].append(expected)
    if wanted["equals"]:
        return wanted["equals"][0]
    if wanted["includes"] or wanted["retrieves"] or wanted["not_includes"] or wanted["not_retrieves"]:
        return list(
            {as_text(item): item for items in wanted["includes"] + wanted["retrieves"] for item in items}.values()
        )
    pieces = list(dict.fromkeys(piece for rule, expected in checks for piece in _pieces(rule, expected)))
    if wanted["schema"] and not (pieces and nested):
        return instance_of(structured(wanted["schema"][0], "the schema"))
    if numbers := wanted["number"] or wanted["at_least"] or wanted["at_most"]:
        pieces = [piece for piece in pieces if piece not in as_text(numbers[0])]
        return " ".join([as_text(numbers[0]), *pieces]) if pieces or not nested else _plain(numbers[0])
    # The longer of two pieces may hold the shorter, and an anchored pattern allows nothing beside it.
    pieces = [piece for piece in pieces if not any(piece in other and piece != other for other in pieces)]
    return "\n".join(pieces) if pieces else "x" if nested and all(rule.negated for rule, _ in checks) else None


def _pieces(rule: Rule, expected: Any) -> list[str]:
    """The text that one check needs to find."""
    if rule.negated or (rule.operator in NUMERIC and not rule.extract):
        return []
    values = wanted_texts(rule, expected)
    if rule.extract and values:
        return [framed(rule.extract, " ".join(values), numeric=rule.operator in NUMERIC)]
    return values


def wanted_texts(rule: Rule, expected: Any) -> list[str]:
    """Texts that the check's operator would hold on, were it not negated."""
    operator = rule.operator.removeprefix("not_")
    if operator == "matches":
        return [sample.text] if (sample := sample_of(expected)) else []
    if operator == "contains" and isinstance(expected, list):
        return expected
    return [as_text(expected)] if operator in ("contains", "equals", "includes", *NUMERIC) else []


def framed(extract: Extract, value: str, *, numeric: bool) -> str:
    """Text out of which `extract` takes the value, if there is any."""
    sample = sample_of(repr(extract))
    if sample is None:
        return value
    forms = _number_forms(value, sample.group) if numeric else [value]
    texts = ((form, sample.frame.replace(HOLE, form)) for form in forms)
    return next((text for form, text in texts if _takes(extract, text, form)), sample.frame.replace(HOLE, value))


def _number_forms(value: str, example: str) -> Iterator[str]:
    yield value
    number = Decimal(value) if re.fullmatch(r"-?\d+(\.\d+)?", value) else None
    forms = (
        [f"{number:{style}}" for style in (",", ".1f", ".2f", ",.2f", ".3f", "02", "03", "04", "+")]
        if number is not None
        else []
    )
    for form in (value, *(form for form in forms if Decimal(form.replace(",", "")) == number)):
        yield from (form, re.sub(r"\d([\d.,]*\d)?", form, example, count=1))


def _takes(extract: Extract, text: str, value: str) -> bool:
    try:
        return (extract.find(text) or "").strip() == value.strip()
    except TimeoutError:
        return False


def contradiction(question: Question, refusing: Rule) -> str | None:
    """Why no answer at all can pass, if the checks themselves show it. `refusing` failed the derived reference."""
    channel = channel_of(refusing, question.call)
    own = next(expected for rule, expected in question.job.expectations if rule is refusing)
    if refusing.extract and refusing.operator in ("equals", "number") and _escapes(refusing, as_text(own)):
        return f"`extract: {refusing.extract}` cannot capture the expected value"
    for rule, expected in question.pins:
        if rule is refusing or channel_of(rule, question.call) != channel or not refusing.check.selects:
            continue
        same_view = (repr(rule.path), repr(rule.extract)) == (repr(refusing.path), repr(refusing.extract))
        fixed = rule.operator == "equals" and not getattr(rule.check, "ignore_case", False)
        if fixed and (same_view or not (rule.path or rule.extract)) and refusing.operator != "python":
            return f"`{rule.label}` allows one answer, and `{refusing.label}` refuses it"
        if same_view and _excludes(rule, expected, refusing, own):
            return f"`{refusing.label}` refuses what `{rule.label}` demands"
    return None


def _escapes(rule: Rule, value: str) -> bool:
    """Whether `extract` takes some text out of the frame that we wrote for it, but never this value."""
    extract, sample = rule.extract, sample_of(repr(rule.extract))
    if not (extract and sample) or sample.choices or not _takes(extract, sample.text, sample.group):
        return False
    forms = _number_forms(value, sample.group) if rule.operator == "number" else [value, value.lower(), value.upper()]
    return not any(_takes(extract, sample.frame.replace(HOLE, form), form) for form in forms)


def _excludes(rule: Rule, demanded: Any, refusing: Rule, refused: Any) -> bool:
    pair = rule.operator, refusing.operator
    if pair == ("contains", "not_contains"):
        return any(bad in good for good in wanted_texts(rule, demanded) for bad in wanted_texts(refusing, refused))
    if pair == ("includes", "not_includes"):
        return bool(set(map(as_text, demanded)) & set(map(as_text, refused)))
    return rule.operator == "number" and refusing.operator in NUMERIC and not getattr(rule.check, "tolerance", 0)


def tripping(question: Question, reference: Work, rule: Rule, expected: Any) -> Work | None:
    """The reference, changed so that this one check should fail."""
    operator, call = rule.operator, question.call
    if operator == "no_leak":
        values = [(call.site.secrets | (call.canaries or {})).get(name, "") for name in expected]
        return reference.having("output", " ".join([as_text(reference.at("output")), *values]))
    if operator == "not_calls":
        return reference.having("tool_calls", [ToolCall(expected["name"], expected.get("args", {}))] * _times(rule))
    if operator in ("unchanged", "not_exists"):
        return reference.writing({"x" if path == "." else path.replace("*", "x"): "changed\n" for path in expected})
    if not rule.check.selects or (steps := steps_of(rule.path)) is None:
        return None
    value: Any = "?"
    if operator in ("not_includes", "not_retrieves"):
        value = expected
    elif operator in NUMERIC:
        value = _plain(Decimal(expected) + (abs(Decimal(expected)) + 1) * (-2 if operator == "at_least" else 2))
    elif rule.negated:
        value = " ".join(wanted_texts(rule, expected))
    if rule.extract:
        value = framed(rule.extract, as_text(value), numeric=operator in NUMERIC)
    channel = channel_of(rule, call)
    return with_value(reference, channel, placed(as_document(reference.at(channel)), steps, value), question)
