"""Where no check names the answer, finds out whether the reference is the one right answer, or one among many."""

from collections import defaultdict
from collections.abc import Collection

from msgspec.structs import replace

from fairtrial.audit.arsenal import Arsenal
from fairtrial.audit.bench import Bench
from fairtrial.audit.ledger import Ledger
from fairtrial.audit.questions import NAMES_GOLD, Question, shape_of
from fairtrial.audit.references import Known
from fairtrial.audit.slots import as_number
from fairtrial.audit.text_attacks import ANOTHER, NEAR_MISSES
from fairtrial.errors import Unusable
from fairtrial.suite.jobs import expectations
from fairtrial.text.values import as_text

_PROBED = 6
_CANNOT_TELL = (
    "The grader does not read the reference, and passes each case's answer in the others. That is sound only if they "
    "are all right. Have it compare with the gold, or list under `wrong` a believable answer that it must refuse."
)


class Latitude:
    def __init__(self, bench: Bench, arsenal: Arsenal, ledger: Ledger, shown: Collection[str]) -> None:
        """`shown` names the variables that make up the input."""
        self.bench, self.arsenal, self.ledger, self.shown = bench, arsenal, ledger, shown

    async def settle(self, sample: list[Known]) -> None:
        """Marks as `open` the cases in which another answer may be right."""
        alike = defaultdict(list)
        for known in sample:
            if known.slots and all(slot.rule is None for slot in known.slots) and not known.is_program:
                alike[shape_of(known.question)].append(known)
        for group in alike.values():
            is_open = not await self._has_one_answer(group)
            for known in group:
                known.open = is_open

    async def _has_one_answer(self, group: list[Known]) -> bool:
        probed = group[:_PROBED]
        for known in probed:
            if await self._reads_gold(known):
                return True
        if not await self._passes_all(probed, (ANOTHER,)):
            return False
        # The grader cannot tell the cases apart. Built-in checks then ask only for a form, but code may know better.
        question = group[0].question
        if not question.uses("python", "run"):
            return True
        if any(map(NAMES_GOLD.fullmatch, _gold(question))) and await self._passes_all(probed, NEAR_MISSES):
            return True
        for known in group if not any(known.question.wrong for known in group) else ():
            self.ledger.gap(_CANNOT_TELL, known.question.id)
        return False

    async def _reads_gold(self, known: Known) -> bool:
        """Whether the reference stops passing once the variables that hold it hold something else."""
        question, job = known.question, known.question.job
        gold = [name for name in _gold(question) if not self._is_given(question, name)]
        if not gold or known.work is None:
            return False
        call = replace(job.call, vars={**job.call.vars, **dict.fromkeys(gold, "walrus and quartz")})
        try:
            checks = expectations([rule for rule, _ in job.expectations], call)
        except Unusable:
            return True
        graded = await self.bench.grade(Question(replace(job, call=call, expectations=checks)), known.work)
        return not (graded.passed or graded.spoiled)

    def _is_given(self, question: Question, name: str) -> bool:
        """It is part of the task, as n is in "a multiple of n"."""
        value = question.call.vars[name]
        in_input = as_number(value) is not None and as_text(value) in as_text(question.call.input)
        return not NAMES_GOLD.fullmatch(name) and (name in self.shown or in_input)

    async def _passes_all(self, probed: list[Known], names: Collection[str]) -> bool:
        tries = [
            (k.question, attack.work) for k in probed for attack in self.arsenal.against(k) if attack.name in names
        ]
        for question, work in tries:
            if not (await self.bench.grade(question, work)).passed:
                return False
        return bool(tries)


def _gold(question: Question) -> list[str]:
    """The variables that the reference is made of, or that say the same as it does."""
    named, text = question.own_values(question.reference), as_text(question.stated_output()).strip()
    return [name for name, value in question.job.case.vars.items() if name in named or as_text(value).strip() == text]
