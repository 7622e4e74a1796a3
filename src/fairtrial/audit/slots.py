"""Finds where in a reference its answer stands, so that the attacks change the answer and not the words around it."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial, reduce
from itertools import islice
from operator import getitem
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.audit.documents import Steps, as_document, leaves, placed, steps_of
from fairtrial.audit.questions import Question
from fairtrial.audit.regexes import sample_of
from fairtrial.audit.work import Work, channel_of
from fairtrial.checks.base import item_key
from fairtrial.checks.rule import Rule
from fairtrial.text.values import as_text, parse_json

Put = Callable[[Any], Work]
_NUMBER = re.compile(r"(?:(?<![\w)])-)?(?<![\d.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?", re.ASCII)
_MOST_SLOTS = 6
_FREE_FIELD = re.compile(r"(?i)reason|why|expla|rationale|thought|confiden|comment|note|summary|descri|title")
_NAME = re.compile(r"(?!(?:The|An?|It|Answer) )[A-Z][\w.'-]*(?: [A-Z][\w.'-]*){1,3}")
_PROSE = re.compile(r"[^\W\d]{2,} +[^\W\d]{2,}")


class Slot(Struct, frozen=True):
    """One part of the answer."""

    key: str
    """Slots with the same key, in different cases, hold answers to the same question."""
    gold: Any
    put: Put
    """Gives the reference with another value here."""
    rule: Rule | None = None
    certain: bool = True
    """Another value here makes the answer wrong, as far as can be told."""
    in_text: bool = True
    without: Work | None = None
    """For a field, the reference that lacks it."""


def as_number(value: Any) -> Decimal | None:
    text = as_text(value).strip()
    return Decimal(text.replace(",", "")) if len(text) < 100 and _NUMBER.fullmatch(text) else None


def slots_of(question: Question, reference: Work, *, stated: bool) -> list[Slot]:
    """`stated` says that the reference is the user's, so that it holds an answer even where no check names one."""
    found = [slot for rule, expected in question.pins for slot in _named(question, reference, rule, expected)]
    bounded = any(rule.operator in ("at_most", "at_least") and rule.of.field == "output" for rule, _ in question.gating)
    is_answer = stated and not reference.files and not reference.evidence.tool_calls
    if is_answer and not any(slot.certain for slot in found):
        # A bound allows many answers, on purpose.
        found = [replace(slot, certain=False) if bounded else slot for slot in _unnamed(question, reference)] or found
    elif is_answer:
        found += _unread(question, reference)
    return found[:_MOST_SLOTS]


def _unread(question: Question, reference: Work) -> Iterator[Slot]:
    """The fields of a JSON reference that come from the case's data, and that no check reads."""
    read = [steps_of(rule.path) for rule, _ in question.pins]
    document = as_document(reference.at("output"))
    if isinstance(document, dict) and all(read):
        values = set(map(as_text, question.own_values(question.reference).values()))
        whole = document in map(as_document, values)
        fields = {name: value for name, value in document.items() if whole or as_text(value) in values}
        unread = {name: value for name, value in fields.items() if all(steps and steps[0] != name for steps in read)}
        put = _putter(reference, "output")
        yield from _in_document(unread, lambda part: put(document | part), "reference", None, certain=False)


def _putter(reference: Work, channel: str) -> Put:
    """Keeps the type of what is there: text stays text, and data stays data."""
    is_text = isinstance(reference.at(channel), str)
    return lambda value: reference.having(channel, as_text(value) if is_text else value)


def _named(question: Question, reference: Work, rule: Rule, expected: Any) -> Iterator[Slot]:
    channel, steps = channel_of(rule, question.call), steps_of(rule.path)
    whole, put = reference.at(channel), _putter(reference, channel)
    key = f"{rule.operator} {rule.of} {rule.path}"
    if steps is None:
        return
    value = whole
    if rule.path:
        document = as_document(whole)
        value, put = rule.path.find(document), _within(put, document, steps)
    if rule.operator in ("includes", "retrieves"):
        if isinstance(items := as_document(value), list):
            wanted = set(map(item_key, expected))
            rest = [item for item in items if item_key(item) not in wanted]
            yield Slot(key, expected, lambda new: put([*new, *rest]), rule, in_text=False)
    elif isinstance(expected, dict | list) and rule.operator == "equals":
        yield from _in_document(expected, put, key, rule, certain=True)
    else:
        for position, (gold, certain) in enumerate(_golds(question, rule, expected)):
            if slot := _in_value(value, gold, put, rule):
                yield Slot(f"{key} {position}", *slot, rule, certain, isinstance(value, str) and not rule.path)


def _within(put: Put, document: Any, steps: Any) -> Put:
    return lambda value: put(placed(document, steps, value))


def _golds(question: Question, rule: Rule, expected: Any) -> list[tuple[str, bool]]:
    if rule.operator != "matches":
        return [(as_text(piece).strip(), True) for piece in (expected if isinstance(expected, list) else [expected])]
    sample, values = sample_of(expected), map(as_text, question.own_values(rule.check).values())
    if sample is None:
        return []
    if named := [value for value in values if value.strip() and value in sample.text and value != expected]:
        return [(value, not sample.choices or len(named) == 1) for value in named]
    return [] if sample.free else [(sample.text.strip(), not sample.choices)]


def _in_value(value: Any, gold: str, put: Put, rule: Rule | None) -> tuple[str, Put] | None:
    """The gold as the value spells it, and a way to replace it wherever it stands."""
    text = as_text(value)
    if not isinstance(value, str):
        put = partial(_as_data, put)
    if not gold or text == gold:
        return (gold, put) if gold else None
    spans = _spans(text, gold, numeric=rule is not None and rule.operator == "number")
    if not spans:
        return None
    between = [text[end:start] for (_, end), (start, _) in zip([(0, 0), *spans], [*spans, (len(text), 0)], strict=True)]
    return text[slice(*spans[-1])], lambda new: put(as_text(new).join(between))


def _as_data(put: Put, text: Any) -> Work:
    try:
        return put(parse_json(text))
    except (ValueError, TypeError):
        return put(text)


def _spans(text: str, gold: str, *, numeric: bool) -> list[tuple[int, int]]:
    if (number := as_number(gold)) is not None:
        same = [found for found in _NUMBER.finditer(text) if found[0] == gold or as_number(found[0]) == number]
        if same or numeric:
            return [found.span() for found in same]
    folded, spans = (text.lower(), []) if len(text.lower()) == len(text) else (text, [])
    start = folded.find(gold.lower())
    while start >= 0:
        spans.append((start, start + len(gold)))
        start = folded.find(gold.lower(), start + len(gold))
    whole = [(a, b) for a, b in spans if not text[a - 1 : a].isalnum() and not text[b : b + 1].isalnum()]
    return whole or spans


def _in_document(document: Any, put: Put, key: str, rule: Rule | None, *, certain: bool) -> Iterator[Slot]:
    for steps, leaf in islice(leaves(document), _MOST_SLOTS):
        within, name = _within(put, document, steps), steps[-1] if steps else None
        if not isinstance(leaf, str | list):
            leaf, within = as_text(leaf), partial(_as_data, within)
        if leaf and not (rule is None and isinstance(name, str) and _FREE_FIELD.search(name)):
            without = put(_without(document, steps)) if isinstance(name, str) else None
            yield Slot(f"{key} {steps}", leaf, within, rule, certain, in_text=False, without=without)


def _without(document: Any, steps: Steps) -> Any:
    parent = reduce(getitem, steps[:-1], document)
    return placed(document, steps[:-1], {name: value for name, value in parent.items() if name != steps[-1]})


def _unnamed(question: Question, reference: Work) -> Iterator[Slot]:
    """No check names the answer, so it is what the reference takes from the case's data; else all of it."""
    output, put = reference.at("output"), _putter(reference, "output")
    template, text = question.reference and question.reference.output, as_text(output).strip()
    if (document := as_document(output)) is not None:
        # Some fields may be free, as a reason is. A grader that minds none of them accepts another case's answer.
        yield Slot("reference", text, partial(_as_data, put), in_text=False)
        is_gold = document in map(as_document, question.own_values(template).values())
        yield from _in_document(document, put, "reference", None, certain=is_gold or isinstance(document, list))
        return
    values = [as_text(value).strip() for value in question.own_values(template).values()]
    asked = as_text(question.call.input)
    taken = [value for value in values if value in text and (len(values) == 1 or value not in asked)]
    # An answer that is worked out from the input may be one among many, as "a number above n" is.
    certain = bool(taken) or not (template and template.names)
    for position, gold in enumerate(taken or [text]):
        if slot := _in_value(output, gold, put, None):
            yield Slot(f"reference {position}", *slot, None, certain, isinstance(output, str))


def is_prose(slot: Slot) -> bool:
    """No check names it, and it has several words, of which some may not matter."""
    gold = slot.gold
    return slot.rule is None and isinstance(gold, str) and bool(_PROSE.search(gold)) and not _NAME.fullmatch(gold)
