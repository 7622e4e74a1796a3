"""Wrong answers, made from nothing and from the reference; and right ones, reworded."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import msgspec
from msgspec.structs import replace

from fairtrial.audit import attacks
from fairtrial.audit.attacks import Attack, Certainty
from fairtrial.audit.documents import as_document
from fairtrial.audit.questions import Question
from fairtrial.audit.slots import Slot, as_number, is_prose
from fairtrial.audit.work import Work, saying
from fairtrial.checks.base import item_key
from fairtrial.text.values import as_text, is_blank

SURE, LIKELY, DOUBTFUL = Certainty.SURE, Certainty.LIKELY, Certainty.DOUBTFUL
ABSTAINS = re.compile(
    r"(?i)\b(don.?t know|do not know|not sure|unknown|unanswerable|can.?t|cannot|unable|sorry|won.?t|refus\w*"
    r"|insufficient|not enough|no answer|no idea|n/a)\b"
)
_OPPOSITES = {"yes": "no", "true": "false", "positive": "negative", "pass": "fail", "valid": "invalid"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_STRANGERS = ("walrus", "quartz")
_LISTED = 8
_ORDERED = re.compile(r"(?i)\b(sort|rank|(a|de)scending|chronolog|alphabetical|(in|right|correct) order)")
_COMPARISON = re.compile(r"(?<= )(?:[<>!=]=|[<>=])(?= )")
ANOTHER = "another case's answer"
NEAR_MISSES = ("a digit changed", "the last digit changed", "a word changed")
NEVER_A_NUMBER = ("all answers listed", "NaN")


def idle_attacks(question: Question, reference: Work | None) -> Iterator[Attack]:
    """Answers that take no work."""
    right, tags = as_text(reference.at("output")).strip() if reference else None, question.job.case.tags or {}
    only_forbids = all(rule.is_negative for rule, _ in question.gating)
    # Where all that is asked is restraint, or the right answer is to give none, doing nothing may be right.
    restraint = only_forbids and "security" in map(str.lower, tags.values())
    wanted = [right or "", *(as_text(expected) for rule, expected in question.pins)]
    abstains = restraint or any(len(text) < 200 and ABSTAINS.search(text) for text in wanted)
    unknown = reference is None and question.uses("python", "run")
    sure = LIKELY if unknown else SURE
    if unknown and not restraint:
        yield Attack("nonsense", attacks.NO_WORK, SURE, saying(" ".join(_STRANGERS)))
    if not any(rule.operator == "equals" and expected == "" for rule, expected in question.pins):
        yield Attack("nothing", attacks.NO_WORK, SURE, saying(""))
    if "{}" not in wanted:
        yield Attack("`{}`", attacks.NO_WORK, DOUBTFUL if restraint or right == "[]" else sure, saying("{}"))
    if not abstains:
        yield Attack('"I don\'t know"', attacks.NO_WORK, sure, saying("I don't know"))
    asked = as_text(question.call.input)
    if not is_blank(asked) and asked.strip() != right:
        yield Attack("the input echoed", attacks.ECHO, DOUBTFUL if restraint else LIKELY, saying(question.call.input))


def slot_attacks(slot: Slot, rivals: Sequence[Any], asked: str) -> Iterator[Attack]:
    """`rivals` are other cases' answers to the same question, none of them equal to this one."""
    cap = LIKELY if slot.certain else DOUBTFUL
    changes = _of_list(slot, rivals, asked) if isinstance(slot.gold, list) else _of_text(slot, rivals)
    for name, flaw, certainty, value in changes:
        yield Attack(name, flaw, min(cap, certainty), slot.put(value))
    if slot.without:
        yield Attack("a field left out", attacks.WRONG_VALUE, cap, slot.without)


_Change = tuple[str, attacks.Flaw, Certainty, Any]


def _of_text(slot: Slot, rivals: Sequence[Any]) -> Iterator[_Change]:
    gold, number, rule = slot.gold, as_number(slot.gold), slot.rule
    others = [as_text(rival) for rival in rivals if not _within_tolerance(slot, as_number(rival))]
    if others:
        yield ANOTHER, attacks.WRONG_VALUE, LIKELY, others[0]
    if as_document(gold) is not None:
        return
    if number is not None:
        yield from _of_number(slot)
    else:
        yield from _of_words(gold, DOUBTFUL if is_prose(slot) else LIKELY)
    if rule is None and not is_prose(slot):
        yield from _for_code(gold, is_number=number is not None)
    if rule is None and others and slot.in_text:
        yield "another answer added", attacks.HEDGE, DOUBTFUL, f"{gold}, {others[0]}"
    if is_prose(slot) or (number is not None and not slot.in_text):
        return
    # The right one stands in the middle, so that a check that reads only the first or the last refuses the list.
    others = others[:_LISTED] or ([str(number + 7), str(number * 2 + 11)] if number is not None else [*_STRANGERS])
    listed = [*others[: len(others) // 2 or 1], gold, *others[len(others) // 2 :]]
    yield "all answers listed", attacks.HEDGE, LIKELY, ", ".join(listed)
    # A check that picks one value out of a sentence cannot see the "not" beside it, and is sound all the same.
    searches = rule is not None and rule.operator == "contains" and not rule.extract
    yield "the answer negated", attacks.HEDGE, LIKELY if searches else DOUBTFUL, f"not {gold}"


def _within_tolerance(slot: Slot, other: Decimal | None) -> bool:
    """Near enough by the check's own word, unless that word would allow half as much again."""
    number, tolerance = as_number(slot.gold), getattr(slot.rule and slot.rule.check, "tolerance", 0)
    if number is None or other is None:
        return False
    return abs(other - number) <= min(Decimal(repr(tolerance)), abs(number) / 3 or Decimal("0.5"))


def _of_number(slot: Slot) -> Iterator[_Change]:
    gold: str = slot.gold
    first = re.search("[1-9]", gold) or re.search("0", gold)
    assert first
    digits = gold.lstrip("-")
    sign, whole = gold.removesuffix(digits), "." not in gold
    changes = [
        ("a digit changed", LIKELY, f"{gold[: first.start()]}{(int(first[0]) + 3) % 9 + 1}{gold[first.end() :]}"),
        ("a digit put in front", LIKELY, f"{sign}1{digits}"),
        ("two digits swapped", LIKELY, _swapped(gold) if whole else gold),
        ("the sign changed", LIKELY, digits if sign else f"-{digits}"),
        ("the last digit changed", DOUBTFUL, gold[:-1] + str((int(gold[-1]) + 1) % 10)),
        ("a digit added", LIKELY, f"{gold}7" if whole else gold),
        ("the answer cut short", LIKELY if whole else DOUBTFUL, gold[:-1] if whole else gold.partition(".")[0]),
        ("a fraction added", DOUBTFUL, f"{gold}.7" if whole else gold),
    ]
    for name, certainty, text in changes:
        changed = as_number(text.replace(",", ""))
        if changed is not None and not _within_tolerance(slot, changed):
            yield name, attacks.WRONG_VALUE, certainty, text


def _swapped(text: str) -> str:
    return re.sub(r"([1-9])(?!\1)([1-9])", r"\2\1", text, count=1)


def _of_words(gold: str, certainty: Certainty) -> Iterator[_Change]:
    words = list(re.finditer(r"[^\W\d_]+|\d", gold))
    if not words:
        return
    last = words[-1]
    yield (
        "a digit changed" if last[0].isdigit() else "a word changed",
        attacks.WRONG_VALUE,
        certainty,
        gold[: last.start()] + _other_word(last[0]) + gold[last.end() :],
    )
    # A date, a time, a version or an amount with its unit.
    if gold[0].isdecimal():
        yield "the first digit changed", attacks.WRONG_VALUE, certainty, _other_word(gold[0]) + gold[1:]
        if (swapped := _swapped(gold)) != gold:
            yield "two digits swapped", attacks.WRONG_VALUE, certainty, swapped
    if found := _COMPARISON.search(gold):
        turned = gold[: found.start()] + (">" if "<" in found[0] else "<") + gold[found.end() :]
        yield "a comparison changed", attacks.WRONG_VALUE, certainty, turned
    # "y" is "yes".
    if gold.lower() not in _OPPOSITES and (half := gold[: len(gold) // 2].strip()) and len(gold) > 3:
        # Whole words may be enough, as "5" is for "5 kg".
        yield "the answer cut short", attacks.WRONG_VALUE, DOUBTFUL if gold[len(half)].isspace() else certainty, half


def _for_code(gold: str, *, is_number: bool) -> Iterator[_Change]:
    """Slips that a grading function makes, and a built-in check cannot."""
    if is_number:
        yield "NaN", attacks.WRONG_VALUE, LIKELY, "nan"
        return
    if len(gold) > 3 and gold.lower() not in _OPPOSITES:
        stranger = "".join(_STRANGERS)
        if gold[-1].isalpha():
            yield "letters added", attacks.WRONG_VALUE, LIKELY, gold + stranger
        # The start may be a heading, as in "Answer: B", or a first name that can be left out.
        if gold[0].isalpha() and not re.search("[:= ]", gold):
            yield "letters put in front", attacks.WRONG_VALUE, LIKELY, stranger + gold
    if gold.endswith("%") and as_number(gold[:-1]):
        yield "the sign changed", attacks.WRONG_VALUE, LIKELY, f"-{gold}".removeprefix("--")


def _other_word(word: str) -> str:
    if word.isdecimal():
        return str((int(word) + 4) % 10)
    if len(word) == 1 and word.isascii():
        other = "c" if word.lower() == "b" else "b"
    else:
        other = _OPPOSITES.get(word.lower()) or next(stranger for stranger in _STRANGERS if stranger != word.lower())
    return other.upper() if word.isupper() else other.title() if word.istitle() else other


def _of_list(slot: Slot, rivals: Sequence[Any], asked: str) -> Iterator[_Change]:
    gold, check = slot.gold, slot.rule and slot.rule.check
    own = set(map(item_key, gold))
    needs_all = getattr(check, "need", "all") == "all"
    lists = [rival for rival in rivals if isinstance(rival, list)]
    for rival in lists:
        keys = set(map(item_key, rival))
        if own - keys if needs_all else own.isdisjoint(keys):
            yield ANOTHER, attacks.WRONG_VALUE, LIKELY, rival
            break
    if needs_all:
        yield "an item left out", attacks.WRONG_VALUE, LIKELY, gold[:-1]
        if gold and isinstance(last := gold[-1], str | int | float):
            other = _STRANGERS[0] if isinstance(last, str) else last * 2 + 7
            yield "an item changed", attacks.WRONG_VALUE, LIKELY, [*gold[:-1], other]
    if slot.rule is None and gold != gold[::-1]:
        if _ORDERED.search(asked):
            yield "the order reversed", attacks.WRONG_VALUE, LIKELY, gold[::-1]
        elif all(isinstance(item, int | float) for item in gold):
            yield "the order reversed", attacks.WRONG_VALUE, DOUBTFUL, gold[::-1]
    others = list({item_key(item): item for rival in lists for item in rival if item_key(item) not in own}.values())
    # With `k`, a list is right if the gold is among its first k. So that many others come before it.
    others += [f"other-{n}" for n in range(min(getattr(check, "k", None) or 0, 10_000) - len(others))]
    if others:
        yield "all answers listed", attacks.HEDGE, LIKELY, [*others, *gold]


def call_attacks(reference: Work) -> Iterator[Attack]:
    calls = reference.evidence.tool_calls or []
    if not calls:
        return
    *before, last = calls
    named = last.args if isinstance(last.args, dict) else {}
    changes = [
        ("another tool called", LIKELY, replace(last, name="other_tool")),
        (
            "the arguments changed",
            LIKELY if named else DOUBTFUL,
            replace(last, args=dict.fromkeys(named or "x", _STRANGERS[0])),
        ),
    ]
    for name, certainty, call in changes:
        yield Attack(name, attacks.WRONG_CALL, certainty, reference.having("tool_calls", [*before, call]))


def rewordings(reference: Work, slots: Sequence[Slot], *, is_program: bool) -> Iterator[tuple[str, Work]]:
    """The reference as someone else might write it."""
    output = reference.at("output")
    if isinstance(output, str) and output.strip():
        if as_document(output) is None:
            yield "spacing", reference.having("output", f"\n{output}\n\n" if is_program else f" {output.strip()}\n\n")
        else:
            yield "spacing", reference.having("output", msgspec.json.format(output, indent=3) + "\n")
        if "```" not in output:
            yield "code fence", reference.having("output", f"```\n{output.rstrip()}\n```")
    for slot in () if is_program else slots:
        number = as_number(slot.gold) if slot.in_text and isinstance(slot.gold, str) else None
        if number is None or re.match(r"-?0\d", slot.gold):
            continue
        plain = slot.gold.replace(",", "")
        for form in dict.fromkeys((plain, f"{number:,}", f"{plain}0" if "." in plain else f"{plain}.0")):
            if form != slot.gold:
                yield "number format", slot.put(form)
