"""Settles a case's reference: the user's own, else one made from its checks, else a variable that is named as gold."""

import asyncio
import re
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from fairtrial.audit.bench import Bench, Graded, grades_workspace
from fairtrial.audit.code_attacks import answers_in_code
from fairtrial.audit.deriving import contradiction, derive, with_value
from fairtrial.audit.ledger import Ledger
from fairtrial.audit.questions import NAMES_GOLD, Question
from fairtrial.audit.slots import Slot, slots_of
from fairtrial.audit.work import Work, carries_answer, channel_of, laid_out
from fairtrial.errors import Unusable
from fairtrial.records.verdicts import Cause
from fairtrial.suite.controls import Control
from fairtrial.targets.base import Target
from fairtrial.text.templates import parse_template
from fairtrial.text.values import is_blank

_MAY_BE_GOLD = re.compile(rf"{NAMES_GOLD.pattern}|(\w+_)?(reference|solution|target)(_\w+)?")
_COSTLY = ("Model", "Agent", "Workflow")
_NO_REFERENCE = "No right answer could be made from the checks, so only answers that take no work were tried. Give one"
_AN_OUTPUT, _A_PATCH = '`reference: "{{ answer }}"`', "`reference: {files: {calc.py: solution/calc.py}}`"


class Known(Struct):
    """A question, with the work that is known to be right if there is any."""

    question: Question
    work: Work | None = None
    graded: Graded | None = None
    stated: bool = False
    """It is the user's, and not made from the checks."""
    slots: list[Slot] = field(default_factory=list)
    open: bool = False
    """Other answers may be right as well."""

    @property
    def is_program(self) -> bool:
        return answers_in_code(self.question, self.passing)

    @property
    def passing(self) -> Work | None:
        return self.work if self.graded and self.graded.passed else None


class References:
    def __init__(self, bench: Bench, ledger: Ledger, *, may_spend: bool, absent_secrets: list[str]) -> None:
        self.bench, self.ledger = bench, ledger
        self.may_spend = may_spend
        self.absent_secrets = absent_secrets
        self._started: dict[int, tuple[Target, asyncio.Task[list[str]]]] = {}

    async def settle(self, question: Question) -> Known:
        known = await self._stated(question, question.reference) if question.reference else None
        known = known or await self._derived(question)
        if known.graded:
            self.ledger.right(known.graded)
            self.ledger.observe(question, known.graded)
        if known.passing:
            known.slots = slots_of(known.question, known.passing, stated=known.stated)
        return known

    async def grade(self, question: Question, control: Control) -> Graded | None:
        """None if the control is blank for this case, or cannot be tried."""
        try:
            if control.target:
                return await self._run(question, control.target)
            output = control.output.render(question.call.vars) if control.output else None
            layout = control.files.layout(question.call.vars) if control.files else None
        except Unusable as error:
            self.ledger.gap(f"A `reference` or `wrong` cannot be used: {error}.", question.id)
            return None
        if layout:
            work = await laid_out(layout, _answering(question, output), question.call.site)
            return await self.bench.grade(question, work)
        return None if is_blank(output) else await self.bench.grade(question, _answering(question, output))

    async def _run(self, question: Question, target: Target) -> Graded | None:
        if id(target) not in self._started:
            self._started[id(target)] = target, asyncio.create_task(self._obstacles(question, target))
        if problems := await self._started[id(target)][1]:
            self.ledger.gap(f"A target under `reference` or `wrong` was not run: {problems[0]}", question.id)
            return None
        graded = await self.bench.run(question, target)
        if not grades_workspace(question):
            graded.work = Work(graded.work.evidence)
        return graded

    async def _obstacles(self, question: Question, target: Target) -> list[str]:
        if type(target).__name__ in _COSTLY and not self.may_spend:
            return ["it may cost money. Allow that with --yes."]
        try:
            return target.missing(question.call) or await target.start(question.call)
        except Unusable as error:
            return [f"{error}."]

    async def _stated(self, question: Question, control: Control) -> Known | None:
        if (graded := await self.grade(question, control)) is None:
            return None
        if not graded.passed:
            if excuse := self._excuse(question, control, graded):
                self.ledger.gap(f"The reference could not be judged: {excuse}.", question.id)
                return Known(question)
            self.ledger.trouble("reference_fails", question, graded.reason, graded.work)
        return Known(question, graded.work, graded, stated=True)

    def _excuse(self, question: Question, control: Control, graded: Graded) -> str | None:
        """Why a reference that did not pass says nothing about the suite."""
        if self.absent_secrets and (control.target or graded.crashed):
            return f"the secret `{self.absent_secrets[0]}` is not set"
        if not (graded.failed or graded.crashed or graded.cause is Cause.NO_PROOF):
            return graded.reason.rstrip(".")
        if control.target or not graded.failed:
            return None
        for rule in graded.refusing():
            channel = channel_of(rule, question.call) if rule.check.selects or rule.operator == "run" else ""
            if channel == "output" or (control.files and (carries_answer(channel) or "files" in rule.reads)):
                return None
        return f"`{next(graded.refusing()).label}` needs more than it gives. Make it a target that does the task"

    async def _derived(self, question: Question) -> Known:
        work = derive(question)
        graded = await self.bench.grade(question, work) if work != Work() or question.pins else None
        if graded and graded.passed:
            # Checks that ask only for a form say less about the answer than a variable that is named as gold.
            guessed = await self._guessed(question, NAMES_GOLD) if _only_a_form(question, work) else None
            return guessed or Known(question, work, graded)
        for rule in graded.refusing() if graded else ():
            if why := contradiction(question, rule):
                self.ledger.trouble("reference_fails", question, f"no answer can pass: {why}", work)
                return Known(question, work, graded)
        if guessed := await self._guessed(question, _MAY_BE_GOLD):
            return guessed
        if any(not rule.is_negative and carries_answer(rule.of.field) for rule, _ in question.gating) or work != Work():
            example = _A_PATCH if question.call.files and grades_workspace(question) else _AN_OUTPUT
            self.ledger.gap(f"{_NO_REFERENCE}, as in {example}.", question.id)
        return Known(question)

    async def _guessed(self, question: Question, names: re.Pattern[str]) -> Known | None:
        for name in filter(names.fullmatch, question.job.case.vars):
            guess = Control(
                output=parse_template(f"{{{{ {name} }}}}" if name.isidentifier() else f'{{{{ vars["{name}"] }}}}')
            )
            if (graded := await self.grade(question, guess)) and graded.passed:
                return Known(replace(question, reference=guess), graded.work, graded, stated=True)
        return None


def _only_a_form(question: Question, derived: Work) -> bool:
    if not (question.uses("schema", "matches") and derived.at("output")):
        return False
    return not any(slot.certain for slot in slots_of(question, derived, stated=False))


def _answering(question: Question, output: Any) -> Work:
    """The output, with whatever else the checks ask for beside it, such as an exit code."""
    work = Work(replace(derive(question).evidence, body=None))
    return with_value(work, "output", work.at("output") or "Done." if is_blank(output) else output, question)
