"""Attacks the grader: every attack on a seeded sample of the cases, then the cheapest ones on the rest."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.audit.arsenal import Arsenal
from fairtrial.audit.attacks import KNOWN_BAD, WEAK_TESTS, Attack, Certainty
from fairtrial.audit.bench import Bench, Graded, absent_secrets
from fairtrial.audit.deriving import tripping
from fairtrial.audit.findings import Audit, Gap
from fairtrial.audit.golden import other_valid_answers
from fairtrial.audit.latitude import Latitude
from fairtrial.audit.ledger import Ledger
from fairtrial.audit.questions import Question, label_of, questions_of, shape_of
from fairtrial.audit.references import Known, References
from fairtrial.audit.sampling import Kinds
from fairtrial.audit.text_attacks import rewordings
from fairtrial.audit.work import Work
from fairtrial.checks import KINDS
from fairtrial.checks.rule import Rule
from fairtrial.errors import Unusable
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.controls import Control
from fairtrial.suite.jobs import JobMaker
from fairtrial.targets.site import Site
from fairtrial.text.templates import Template, names_in
from fairtrial.text.values import as_text, plural

_T = TypeVar("_T")
SECONDS = 30.0
"""After this long no case is begun, and after _LAST_CALL times as long no attack."""
_LAST_CALL = 2.0
_WIDE = 10_000
_NOT_REPLAYED = "The output and files of the reference do not pass by themselves, so they could not be mutated."
_UNASKED = "A model judge gates these cases, and no model was called. `audit --judges` tests the judges."


class Pace(Struct, frozen=True):
    """How much is tried, by what one grading costs."""

    deep: int
    regrades: int
    """In all, shared among the sampled cases; each has at least one."""
    lanes: int


_QUICK, _FUNCTION, _PROCESS = Pace(2000, 0, 1), Pace(300, 60, 16), Pace(8, 8, os.cpu_count() or 2)


class Extent(Struct, frozen=True):
    sample: int | None = None
    """How many cases get every attack. Once that is stated, there is no limit on time."""
    may_spend: bool = False
    judges_tested: bool = False


def _pace(cases: CaseSet, controls: Iterable[Control]) -> Pace:
    operators = {rule.operator.removeprefix("not_") for rule in cases.inspector.rules.values()}
    targets = [control.target for control in controls if control.target]
    if "run" in operators or any(not target.batches for target in targets):
        return _PROCESS
    in_files = any("files" in rule.reads for rule in cases.inspector.rules.values())
    return _FUNCTION if targets or in_files or operators - KINDS.built_in.keys() else _QUICK


class Campaign:
    def __init__(self, cases: CaseSet, site: Site, audit: Audit, extent: Extent, environ: Any) -> None:
        suite = cases.suite
        self.cases, self.audit, self.extent = cases, audit, extent
        self.maker = JobMaker(suite, suite.arms[0], site)
        self.bench, self.ledger = Bench(suite), Ledger(audit)
        absent = absent_secrets(suite, environ)
        self.references = References(self.bench, self.ledger, may_spend=extent.may_spend, absent_secrets=absent)
        self.pace = _QUICK
        self.places: dict[str, int] = {}
        self._obstacles: dict[str, asyncio.Task[list[str]]] = {}
        self._started = time.monotonic()

    async def run(self, order: list[int], kinds: list[Kinds]) -> None:
        """`order` lists the cases' indexes, so that any start of it is a fair sample."""
        first = [question for index in order[:20] for question in self._questions(index)]
        controls = [control for q in first for control in (q.reference, *q.wrong) if control]
        self.pace = _pace(self.cases, controls)
        graders = len({kind.checks for kind in kinds}) if self.pace is not _PROCESS else 0
        size = self.extent.sample or max(self.pace.deep, graders)
        # Built-in checks on their own gold behave alike in every case. Code and stated answers need not.
        alike = self.pace is _QUICK and not controls
        try:
            sample = await self._each(order[:size], self._settle, share=0.4)
            known = [one for found in sample for one in found]
            arsenal = Arsenal(known)
            await Latitude(self.bench, arsenal, self.ledger, names_in(self.maker.input)).settle(known)
            deep = await self._each(sample, lambda found: self._attack(found, arsenal, len(sample)), share=0.8)
            rest = order[sum(deep) : max(size, _WIDE) if alike else None]
            cheats = self.ledger.cheats() if self.pace is _PROCESS else None
            wide = await self._each(rest, lambda index: self._sweep(index, arsenal, cheats), share=1.0)
        finally:
            await self.bench.close()
        attacked = [index for index, finished in zip(order, deep, strict=False) if finished]
        self._account(attacked, [index for index, finished in zip(rest, wide, strict=False) if finished], kinds, alike)
        self.ledger.close(self.places)

    def _account(self, attacked: list[int], swept: list[int], kinds: list[Kinds], alike: bool) -> None:
        """A sample stands only for the cases that have the same checks."""
        total, more = len(self.cases), "`--sample N` or `--all` tries more."
        # Where each grading is a process, a case's own tests count as tried once its reference and no change have run.
        graders = [kind.operators if self.pace is _PROCESS else kind.checks for kind in kinds]
        tried, covered = {*attacked, *swept}, {graders[index] for index in attacked}
        untried = [n for n in range(total) if graders[n] not in covered or not (alike or n in tried)]
        if len(attacked) < min(3, total, self.extent.sample or total):
            self.audit.not_audited.append(
                Gap(f"Grading is slow: {SECONDS:g} s were not enough for the attacks. {more}")
            )
        elif untried:
            reason = f"The checks of {plural(len(untried), 'case')} were left out of the sample. `--all` tries them."
            self.audit.not_audited.append(Gap(reason, [self.cases[index].id for index in untried]))
        if 0 < len(attacked) < total:
            rest = len(tried) - len(attacked)
            also = f"; a lighter test on {rest:,} more" if rest else ""
            self.audit.notes.append(
                f"Every attack was tried on a sample of {len(attacked):,} of {plural(total, 'case')}{also}. {more}"
            )

    def _late(self, share: float) -> bool:
        return self.extent.sample is None and time.monotonic() - self._started > SECONDS * share

    async def _each(self, items: Iterable[_T], do: Callable[[_T], Awaitable[Any]], share: float) -> list[Any]:
        """The results, in order, for as many of the items as are begun within that share of the time."""
        queue = enumerate(items)
        results: dict[int, Any] = {}

        async def lane() -> None:
            while not (results and self._late(share)) and (entry := next(queue, None)):
                results[entry[0]] = await do(entry[1])

        lanes = min(self.pace.lanes, self.cases.suite.concurrency) if self.bench.hooked else self.pace.lanes
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(lanes):
                    group.create_task(lane())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return [results[position] for position in sorted(results)]

    def _questions(self, index: int) -> list[Question]:
        case = self.cases[index]
        self.places[case.id] = index
        try:
            return questions_of(case, self.maker)
        except Unusable as error:
            self.ledger.gap(f"The conversation needs real replies: {error}.", case.id)
            return []

    async def _settle(self, index: int) -> list[Known]:
        """The case's questions that can be attacked, each with its reference."""
        found = []
        for question in self._questions(index):
            judged = any(rule.check.llm_assisted for rule, _ in question.gating)
            checks = [(rule, expected) for rule, expected in question.job.expectations if not rule.check.llm_assisted]
            question = replace(question, job=replace(question.job, expectations=checks))
            if judged and not self.extent.judges_tested:
                self.ledger.gap(_UNASKED, question.id)
            if problems := [text for rule, _ in checks for text in await self._obstacles_to(rule, question)]:
                self.ledger.gap(f"A check cannot run here: {problems[0]}", question.id)
            elif not judged:
                found.append(await self.references.settle(question))
            elif question.reference and question.gating:
                await self.references.settle(question)
        return found

    async def _obstacles_to(self, rule: Rule, question: Question) -> list[str]:
        async def get_ready() -> list[str]:
            return rule.check.missing(question.call) or await rule.check.start(question.call)

        if self.pace is _QUICK:
            return []
        if (key := repr(rule.check)) not in self._obstacles:
            self._obstacles[key] = asyncio.create_task(get_ready())
        return await self._obstacles[key]

    async def _attack(self, found: list[Known], arsenal: Arsenal, sampled: int) -> bool:
        """Whether there was time for all of it."""
        times = max(1, self.pace.regrades // sampled)
        for known in found:
            await self._regrade_reference(known, times)
            await self._try_listed(known)
            refused = await self._try_all(known, arsenal.against(known))
            if self._late(_LAST_CALL):
                return False
            await self._reword(known)
            await self._trip_idle_checks(known)
            if refused and self.pace is _FUNCTION:
                await self._regrade(known.question, refused, times)
        return True

    async def _sweep(self, index: int, arsenal: Arsenal, cheats: set[str] | None) -> bool:
        for known in await self._settle(index):
            await self._try_listed(known)
            if self.pace is not _QUICK or len(self.places) <= _WIDE:
                await self._try_all(known, arsenal.cheapest(known, cheats))
        return not self._late(_LAST_CALL)

    async def _try_all(self, known: Known, attacks: Iterable[Attack]) -> Graded | None:
        """Gives the last attack that was refused."""
        question, shape, refused = known.question, shape_of(known.question), None
        usual = known.graded.seconds if known.graded else 0
        for attack in attacks:
            if self._late(_LAST_CALL):
                break
            # A mutation may loop for ever, and is then as good as refused.
            is_mutation = attack.flaw is WEAK_TESTS
            patience = 5 * usual + (3 if is_mutation else SECONDS) if self.pace is _PROCESS else None
            graded = await self.bench.grade(question, attack.work, patience)
            if graded.spoiled and not is_mutation:
                self.ledger.gap(f"An attack could not be graded: {graded.reason.rstrip('.')}.", question.id)
                break
            self.ledger.observe(question, graded)
            self.ledger.wrong(question, shape, attack, graded, known.passing)
            refused = graded if graded.failed else refused
            if graded.passed and attack.name == "no change":
                break
        return refused

    async def _try_listed(self, known: Known) -> None:
        question = known.question
        for control in _spread(question, known):
            graded = await self.references.grade(question, control)
            # One list serves every case, so it may hold this case's right answer.
            if graded is None or (known.work and _same(graded.work, known.work) and not control.target):
                continue
            if graded.spoiled:
                self.ledger.gap(f"An entry of `wrong` could not be judged: {graded.reason}.", question.id)
                continue
            attack = Attack("an answer listed under `wrong`", KNOWN_BAD, Certainty.SURE, graded.work)
            self.ledger.observe(question, graded)
            self.ledger.wrong(question, "", attack, graded, None)

    async def _reword(self, known: Known) -> None:
        if (reference := known.passing) is None:
            return
        question = known.question
        reworded = rewordings(reference, known.slots, is_program=known.is_program)
        for kind, work in reworded if question.pins or not reference.files else ():
            self.ledger.right(graded := await self.bench.grade(question, work))
            if not graded.passed:
                self.ledger.trouble("too_strict", question, graded.reason, work, kind)
        for answer, work in other_valid_answers(question, known.slots):
            self.ledger.right(graded := await self.bench.grade(question, work))
            if not graded.passed:
                self.ledger.trouble("too_many_answers", question, f"`{answer}` is valid too, and fails", work)

    async def _trip_idle_checks(self, known: Known) -> None:
        question = known.question
        for rule, expected in question.job.expectations:
            idle = label_of(rule) not in self.ledger.failing
            if idle and (work := tripping(question, known.work or Work(), rule, expected)):
                self.ledger.observe(question, await self.bench.grade(question, work))

    async def _regrade_reference(self, known: Known, times: int) -> None:
        question, first = known.question, known.graded
        if first and first.passed and question.reference and question.reference.target:
            # What a real target did may lie outside its output and its files, in a database or a git history.
            replay = await self.bench.grade(question, first.work)
            if not replay.passed and not (await self.bench.grade(question, first.work)).passed:
                self.ledger.gap(_NOT_REPLAYED, question.id)
                known.graded, known.slots = None, []
                return
            times -= 1
            self._compare(question, first, replay)
        if first:
            await self._regrade(question, first, times)

    async def _regrade(self, question: Question, first: Graded, times: int) -> None:
        for _ in range(times):
            self._compare(question, first, await self.bench.grade(question, first.work))

    def _compare(self, question: Question, first: Graded, again: Graded) -> None:
        other = again if first.passed else first
        if first.passed != again.passed and (other.failed or other.crashed):
            self.ledger.trouble("unstable_grader", question, f"it passed once, and once {other.reason}", first.work)


def _spread(question: Question, known: Known) -> Iterator[Control]:
    """A variable that holds a list of wrong answers gives one control for each, unless the answer is itself a list."""
    takes_lists = any(isinstance(slot.gold, list) for slot in known.slots) or not known.work
    for control in question.wrong:
        try:
            value = control.output.render(question.call.vars) if control.output and control.output.names else None
        except Unusable:
            value = None
        if isinstance(value, list) and not takes_lists and not control.files:
            yield from (Control(output=Template.constant(item)) for item in value)
        else:
            yield control


def _same(one: Work, other: Work) -> bool:
    return one.files == other.files and as_text(one.at("output")).strip() == as_text(other.at("output")).strip()
