"""Chooses the attacks that suit a case: by whether its answer is text, a program, tool calls or changed files."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec.structs import replace

from fairtrial.audit import attacks
from fairtrial.audit.attacks import Attack, Certainty
from fairtrial.audit.bench import grades_workspace
from fairtrial.audit.code_attacks import answers_in_code, program_attacks, workspace_attacks
from fairtrial.audit.golden import valid_answers
from fairtrial.audit.references import Known
from fairtrial.audit.slots import Slot, as_number
from fairtrial.audit.text_attacks import NEVER_A_NUMBER, call_attacks, idle_attacks, slot_attacks
from fairtrial.audit.work import Work, saying
from fairtrial.text.values import as_text

_RIVALS = 12


def _meaning(gold: Any) -> Any:
    """The same for two spellings of one answer."""
    number = as_number(gold)
    return " ".join(as_text(gold).casefold().split()) if number is None else number


class Arsenal:
    def __init__(self, sample: list[Known]) -> None:
        golds: dict[str, dict[Any, Any]] = defaultdict(dict)
        self._uses: dict[str, int] = defaultdict(int)
        for slot in (slot for known in sample for slot in known.slots):
            golds[slot.key].setdefault(_meaning(slot.gold), slot.gold)
            self._uses[slot.key] += 1
        self._golds = {key: list(found.items()) for key, found in golds.items()}
        self._places = {key: {meaning: n for n, meaning in enumerate(found)} for key, found in golds.items()}

    def against(self, known: Known) -> Iterator[Attack]:
        question, reference = known.question, known.passing
        yield from self._idle(known)
        if known.is_program:
            yield from program_attacks(question, reference)
            return
        if _in_workspace(known) and question.uses("run", "python"):
            yield from workspace_attacks(question, reference, _claim(known))
        if reference is None:
            return
        for slot in known.slots:
            yield from self._on_slot(known, slot)
        if question.uses("calls") or (known.stated and not known.slots):
            yield from call_attacks(reference)
        if known.stated and _in_workspace(known):
            spoiled = reference.writing({name: "walrus\n" for name, data in reference.files.items() if data})
            if spoiled != reference:
                yield Attack("nonsense in the files", attacks.WRONG_VALUE, Certainty.LIKELY, spoiled)
        rules_out = any(rule.negated and rule.path for rule, _ in question.gating)
        if not (known.stated or known.slots or rules_out) and question.uses("schema", "matches", "exists"):
            yield Attack("a made-up answer", attacks.FORM_ONLY, Certainty.DOUBTFUL, reference)

    def cheapest(self, known: Known, cheats: set[str] | None) -> Iterator[Attack]:
        """Doing nothing. Where grading is slow, `cheats` names the attacks that have passed, which are tried too."""
        if cheats is None:
            return self._idle(known)
        return (attack for attack in self.against(known) if attack.name in {*cheats, "no change"})

    def _idle(self, known: Known) -> Iterator[Attack]:
        if _in_workspace(known):
            return iter([Attack("no change", attacks.NO_WORK, Certainty.SURE, _claim(known))])
        return idle_attacks(known.question, known.work if known.stated or known.slots else None)

    def _on_slot(self, known: Known, slot: Slot) -> Iterator[Attack]:
        golds, valid = self._golds.get(slot.key, []), set(map(_meaning, valid_answers(known.question.job.case)))
        valid.add(own := _meaning(slot.gold))
        start = self._places.get(slot.key, {}).get(own, 0)
        around = (golds[(start + step) % len(golds)] for step in range(len(golds)))
        rivals = list(islice((gold for meaning, gold in around if meaning not in valid), _RIVALS))
        is_mark = self._is_mark(slot)
        if is_mark and not all(map(self._is_mark, known.slots)):
            return
        # A line in a CI log is a sign of what happened, and no answer to a question.
        doubted = is_mark or "jobs" in known.question.job.arm.target.reports
        # However many numbers are right, a list of them is not one, and neither is NaN.
        still_wrong = NEVER_A_NUMBER if slot.in_text and as_number(slot.gold) is not None else ()
        for attack in slot_attacks(slot, rivals, as_text(known.question.call.input)):
            may_be_right = doubted or (known.open and attack.name not in still_wrong)
            yield replace(attack, certainty=Certainty.DOUBTFUL) if may_be_right else attack

    def _is_mark(self, slot: Slot) -> bool:
        """Text that every case must hold, such as a heading, belongs to the form and not to the answer."""
        searched = slot.rule is not None and slot.rule.operator in ("contains", "matches")
        return searched and len(self._golds.get(slot.key, ())) == 1 and self._uses[slot.key] > 1


def _in_workspace(known: Known) -> bool:
    """Whether the task is done by changing files."""
    question, work = known.question, known.work
    if not grades_workspace(question) or answers_in_code(question, work):
        return False
    if work and work.files:
        by_files = any(rule.reads == {"files"} and not rule.is_negative for rule, _ in question.gating)
        return by_files or question.uses("run") or not question.pins
    return not known.passing and question.uses("run") and bool(question.call.files)


def _claim(known: Known) -> Work:
    """Work that says what the reference says, where that is graded too, and changes nothing."""
    speaks = any(rule.of.field == "output" for rule, _ in known.question.pins)
    return Work(known.work.evidence) if known.work and speaks else saying("Done.")
