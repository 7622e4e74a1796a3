"""`judge`: model judges are asked about one statement. They give a signal, and the counting here decides."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable
from typing import Annotated, Any, ClassVar, Self

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from fairtrial.checks.base import Answer, Check, Finding, Subject, Undecidable, expected_text, expected_value
from fairtrial.checks.judge_panel import Seat, absent, panel
from fairtrial.checks.judge_questions import LOSS, TIE, WIN, YES, Question, Reading, Scoring, both_orders
from fairtrial.checks.selector import SOURCES, Source
from fairtrial.errors import Unusable
from fairtrial.records.evidence import Positive
from fairtrial.records.judging import Judgement
from fairtrial.targets.base import Call
from fairtrial.text.binding import At, bind, mapping
from fairtrial.text.classes import scale_for
from fairtrial.text.masking import addresses_in
from fairtrial.text.templates import Template, parse_template
from fairtrial.text.values import as_text, plural, to_json

_LONE_NAME = re.compile(r"(\w+)|\{\{\s*(\w+)\s*\}\}")
_WINS = {WIN: 1.0, TIE: 0.5, LOSS: 0.0}


class Shown(Struct, frozen=True):
    """A template, `{of: EVIDENCE}`, or a lone name: that of a variable if there is one, else that of evidence."""

    template: Template | None = None
    source: Source | None = None
    name: str | None = None

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        if isinstance(value, dict) and list(value) == ["of"]:
            return cls(source=Source.from_suite(value["of"], at))
        if isinstance(value, str) and value.startswith("file:"):
            return cls(source=Source.from_suite(value, at))
        lone = _LONE_NAME.fullmatch(value) if isinstance(value, str) else None
        name = (lone[1] or lone[2]) if lone else None
        if name in SOURCES:
            return cls(source=Source(name), name=name)
        return cls(Template.from_suite(value, at), name=name)

    def known(self, call: Call) -> Any:
        """Its value, or None for evidence, which is not there until the trial has run."""
        if self.name in call.vars:
            return expected_value(parse_template(f'{{{{ vars["{self.name}"] }}}}'), call)
        return expected_value(self.template, call) if self.template else None

    def read(self, subject: Subject) -> Any:
        if (value := self.known(subject.call)) is not None or not self.source:
            return value
        if self.source.field in subject.evidence.cut:
            raise Undecidable(f"`{self.source}` was cut off")
        return self.source.read(subject)


class Given(dict[str, Shown]):
    """By name; or a list of the names of variables and evidence."""

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        if not isinstance(value, dict):
            value = {name: name if ":" in name else f"{{{{ {name} }}}}" for name in bind(value, list[str], at)}
        if taken := [name for name in mapping(value, at) if name.casefold().split()[:1] == ["output"]]:
            raise at.error(f"the judge would take `{taken[0]}` for the output under review. Give it another name.")
        return cls((name, Shown.from_suite(item, at.within(value, name))) for name, item in value.items())


class _Opinion(Struct, frozen=True):
    """One judge's part, over both orders where there are two."""

    route: str
    reading: Reading
    vote: bool | None
    judgements: list[Judgement]


class Judge(Check, frozen=True):
    statement: Template
    """One concrete claim about the output, such as `The error message names the missing file`."""
    given: Given = field(default_factory=Given)
    """More for the judges to see, by name: a template, or evidence such as `{of: tool_calls}`."""
    quorum: Annotated[int, Meta(ge=1, le=3)] | None = None
    """How many judges must give the wanted answer; by default all."""
    threshold: Positive | None = None
    """Asks for a score, and takes this one or more for a yes."""
    scale: Positive | None = None
    """The top score: by default the first of 1, 5, 10 and 100 that reaches the threshold."""
    against: Template | None = None
    """Another output. The judges compare the two in both orders, and the trial's own must win."""
    allow_tie: bool = False
    """With `against`: not losing is enough."""

    long_form: ClassVar[bool] = True
    llm_assisted: ClassVar[bool] = True
    metrics: ClassVar[tuple[str, ...]] = ("score", "win")

    @property
    def reads(self) -> frozenset[str]:  # type: ignore[override]
        return frozenset("files" for shown in self.given.values() if shown.source and shown.source.file)

    def validate(self, at: At) -> None:
        if self.against and self.threshold:
            raise at.error("a judge either compares (`against`) or scores (`threshold`). Keep one.")
        if (self.scale and not self.threshold) or (self.allow_tie and not self.against):
            raise at.error("`scale` goes with `threshold`, and `allow_tie` with `against`.")
        if self.threshold and self.threshold > (self.scale or 100):
            raise at.error(f"no score can reach the `threshold`, since the `scale` ends at {self.scale or 100:g}.")

    def expect(self, call: Call) -> str:
        for shown in self.given.values():
            shown.known(call)
        if self.against:
            expected_value(self.against, call)
        # Resolving the judges puts their scripts among the files that a run and a plan are sealed with.
        call.site.shared(Judge, lambda: _resolve_judges(call))
        return expected_text(self.statement, call, str)

    def identity(self, call: Call) -> Any:
        return repr(self), [seat.settings(call) for seat in panel(call.site)]

    def missing(self, call: Call) -> list[str]:
        judges = len(call.site.judges)
        if self.quorum and self.quorum > judges > 0:
            return [f"`quorum: {self.quorum}` cannot be met, since the suite lists {plural(judges, 'judge')}."]
        return absent(call)

    async def start(self, call: Call) -> list[str]:
        return [
            f"the judge `{seat.route}`: {problem}"
            for seat in panel(call.site)
            for problem in await seat.target.start(seat.call(call))
        ]

    def grade(self, actual: Any, expected: str, subject: Subject) -> Awaitable[Answer]:
        return self._poll(self._questions(actual, expected, subject), subject, wanted=True)

    def grade_negated(self, actual: Any, expected: str, subject: Subject) -> Awaitable[Answer]:
        """The quorum must say no. Judges that are split pass neither a statement nor its negation."""
        return self._poll(self._questions(actual, expected, subject), subject, wanted=False)

    def _questions(self, actual: Any, statement: str, subject: Subject) -> list[Question]:
        call = subject.call
        given = {name: shown.read(subject) for name, shown in self.given.items()}
        context = {"conversation so far": call.history or None, "input": call.input} | given
        other = self.against and self.against.render(call.vars)
        parts, masker = (statement, context, actual, other), call.site.masker
        if masker.suspects(to_json(parts)):
            statement, context, actual, other = masker.value(parts, addresses_in((call.vars, call.input)))
        blocks = [(name, as_text(value)) for name, value in context.items() if value is not None]
        if self.against:
            return both_orders(statement, blocks, as_text(actual), as_text(other))
        outputs = [("output", as_text(actual))]
        if self.threshold:
            return [Scoring(statement, blocks, outputs, self.threshold, self.scale or scale_for(self.threshold))]
        return [Question(statement, blocks, outputs)]

    def _vote(self, answer: str | None, wanted: bool) -> bool | None:
        return None if answer is None else (answer in (YES, WIN) or (answer == TIE and self.allow_tie)) == wanted

    async def _opinion(self, seat: Seat, questions: list[Question], subject: Subject, wanted: bool) -> _Opinion:
        readings, judgements = [], []
        for question in questions:
            reply = await seat.reply(question.prompt, subject.call, subject.earlier)
            read = Reading(None, reply.fault) if reply.fault else question.read(reply.reply or "")
            vote = self._vote(read.answer, wanted)
            readings.append(read)
            judgements.append(replace(reply, swapped=question.swapped, answer=read.answer, score=read.score, vote=vote))
        whole = _over_orders(readings)
        return _Opinion(seat.route, whole, self._vote(whole.answer, wanted), judgements)

    async def _poll(self, questions: list[Question], subject: Subject, wanted: bool) -> Finding:
        asked = [self._opinion(seat, questions, subject, wanted) for seat in panel(subject.call.site)]
        if not asked:
            raise Undecidable("the suite lists no `judges`")
        opinions = await asyncio.gather(*asked) if len(asked) > 1 else [await asked[0]]
        held = _count([opinion.vote for opinion in opinions], self.quorum or len(opinions))
        telling = (opinion for opinion in opinions if held or opinion.vote is held)
        judgements = tuple(judgement for opinion in opinions for judgement in opinion.judgements)
        metrics = _metrics([opinion.reading for opinion in opinions])
        return Finding(held, "; ".join(map(_said, telling)), None, metrics, judgements)


def _resolve_judges(call: Call) -> None:
    for seat in panel(call.site):
        with contextlib.suppress(Unusable):
            seat.settings(call)


def _over_orders(readings: list[Reading]) -> Reading:
    if undecided := [reading for reading in readings if reading.answer is None]:
        return undecided[0]
    agree = len({reading.answer for reading in readings}) == 1
    return readings[0] if agree else Reading(TIE, "its verdict changed with the order")


def _count(votes: list[bool | None], quorum: int) -> bool | None:
    """Decided only if it would stand whatever the undecided judges had said."""
    if votes.count(True) >= quorum:
        return True
    return False if len(votes) - votes.count(False) < quorum else None


def _said(opinion: _Opinion) -> str:
    answer, reason = opinion.reading.answer, opinion.reading.reason
    return f"{opinion.route} {f'says {answer}' if answer else 'is undecided'}{f' ({reason})' if reason else ''}"


def _metrics(readings: list[Reading]) -> dict[str, float] | None:
    """Only where every judge answered: a mean over some of them would be another measure."""
    found = {"score": [r.score for r in readings], "win": [_WINS.get(r.answer or "") for r in readings]}
    return {name: sum(filter(None, got)) / len(got) for name, got in found.items() if None not in got} or None
