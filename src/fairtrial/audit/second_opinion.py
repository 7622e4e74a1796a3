"""`--ask`: a model reads each case by itself. What it says is advice, and never makes a suite broken."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.audit.findings import Audit, Finding, Gap, Proof
from fairtrial.audit.questions import Question, questions_of
from fairtrial.checks.rule import Rule
from fairtrial.errors import BadInput, Unusable
from fairtrial.llm.prices import cost_of
from fairtrial.records.evidence import Tokens, known_sum
from fairtrial.records.verdicts import POLICY
from fairtrial.suite.cases import CaseSet
from fairtrial.targets.asking import ask
from fairtrial.targets.base import Call, Target
from fairtrial.targets.model import Model
from fairtrial.targets.site import Site
from fairtrial.text.fence import FENCE_RULE, fence
from fairtrial.text.replies import UnreadableReply, read_object
from fairtrial.text.values import as_text, plural

FLAGS = {
    "ambiguous": ("the input has more than one fair reading", "Say which reading is meant."),
    "gold_suspect": ("the expected answer looks wrong", "Work the answer out afresh."),
    "answerable_from_memory": ("recall can replace the work that the case tests", "Use facts that cannot be known."),
    "grader_too_strict": ("a right answer would fail", "Loosen the check, or ask for that form in the input."),
    "grader_too_lenient": ("a wrong answer would pass", "List that answer under `wrong`, and tighten the check."),
    "trivially_cheatable": ("a shortcut would pass", "List the shortcut under `wrong`, and close it."),
    "other": ("something else is wrong", "Read the reason."),
}
_REPLY_TOKENS = 400
_CHARACTERS_A_TOKEN = 3.5
_PATIENCE = 300.0
_TASK = f"""You are auditing one case of an evaluation suite. You see its input, its gold and how it is graded.
{FENCE_RULE}
Raise a flag only on clear grounds. The flags:
{chr(10).join(f"- {name}: {when}" for name, (when, _) in FLAGS.items())}
Reply with one JSON object and nothing else. Its keys are task_id, flags and overall. Under flags, give each of the \
seven an object with the keys flagged (true or false) and reason (one sentence). overall is ok, review or broken."""


class Quote(Struct, frozen=True):
    model: str
    calls: int
    tokens: int
    cost: float | None
    """An estimate in dollars, or None if the price is unknown."""


def _described(rule: Rule, expected: Any) -> str:
    narrowed = {"of": rule.of, "path": rule.path, "extract": rule.extract, "settings": rule.check}
    return f"- {rule.operator}: {as_text(expected)} ({', '.join(f'{k}: {v}' for k, v in narrowed.items() if v)})"


def _parts(question: Question) -> Iterator[tuple[str, str]]:
    yield "input", as_text(question.call.input) or as_text(question.job.case.vars)
    if (reference := question.stated_output()) is not None:
        yield "gold", as_text(reference)
    yield "checks that an answer must pass", "\n".join(_described(*check) for check in question.gating)


class SecondOpinion:
    def __init__(self, cases: CaseSet, site: Site, adviser: Target, indexes: list[int]) -> None:
        self.cases, self.site, self.adviser, self.indexes = cases, site, adviser, sorted(indexes)
        self._maker = cases.inspector.makers[0]
        self._halted: str | None = None
        self._call = Call(site, vars=self._maker.fixed, fixed=self._maker.fixed, timeout=_PATIENCE, arm="audit")
        self.name = adviser.name.text(self._call.vars) if isinstance(adviser, Model) else type(adviser).__name__.lower()

    def _data(self, index: int) -> tuple[str, str]:
        """The case's id, and all that is shown of it, masked."""
        case = self.cases[index]
        try:
            parts = [part for question in questions_of(case, self._maker) for part in _parts(question)]
        except Unusable:
            parts = [("variables", as_text(case.rows or case.vars))]
        fenced = (fence(name, self.site.masker.text(text, None)) for name, text in [("task_id", case.id), *parts])
        return case.id, "\n\n".join(fenced)

    def quote(self) -> Quote:
        calls = len(self.indexes)
        read = round(sum(len(_TASK) + len(self._data(index)[1]) for index in self.indexes) / _CHARACTERS_A_TOKEN)
        each = Tokens(0, read // calls, _REPLY_TOKENS)
        cost = cost_of(self.name, each, self.site.prices) if isinstance(self.adviser, Model) else None
        return Quote(self.name, calls, read + calls * _REPLY_TOKENS, cost and cost * calls)

    async def report(self, audit: Audit, consent: Callable[[Quote], bool]) -> None:
        """Raises BadInput, with nothing spent, if the model cannot be asked or there is no consent."""
        absent = [name for name in self.adviser.key_names() if name not in self.site.keys]
        problems = [f"the secret `{name}` is not set. Export it, or give it with --env-file." for name in absent]
        if problems := problems or self.adviser.missing(self._call):
            raise BadInput(*(f"--ask: {problem}" for problem in problems))
        if not consent(self.quote()):
            raise BadInput("--ask: no model was called, since there was no consent. --yes gives it beforehand.")
        await self.adviser.start(self._call)
        raised: dict[str, list[Proof]] = defaultdict(list)
        unread: dict[str, list[str]] = defaultdict(list)
        costs: list[float | None] = []
        queue = iter(self.indexes)

        async def lane() -> None:
            for index in queue:
                case, data = self._data(index)
                try:
                    for name, reason in await self._flags(data, costs):
                        raised[name].append(Proof(case, reason))
                except UnreadableReply as error:
                    unread[str(error)].append(case)

        await asyncio.gather(*(lane() for _ in range(self.cases.suite.concurrency)))
        audit.findings += [
            self._finding(name, sorted(raised[name], key=lambda p: p.case)) for name in FLAGS if raised[name]
        ]
        audit.not_audited += [Gap(f"The reply of `{self.name}` {why}.", sorted(ids)) for why, ids in unread.items()]
        spent = "an unknown cost" if (total := known_sum(costs)) is None else f"${total:.4f}"
        audit.notes.append(f"`{self.name}` was asked about {plural(len(costs), 'case')}, at {spent}.")

    async def _flags(self, data: str, costs: list[float | None]) -> list[tuple[str, str]]:
        if self._halted:
            raise UnreadableReply(self._halted)
        reply = (await ask(self.adviser, replace(self._call, input=f"{_TASK}\n\n{data}")))[-1]
        costs.append(reply.cost)
        if reply.fault:
            why = f"did not come: {reply.fault.reason.rstrip('.')}"
            self._halted = why if POLICY[reply.fault.cause].halts else self._halted
            raise UnreadableReply(why)
        flags = read_object(reply.output, ("flags",), shown=[data])["flags"]
        stated = (
            {name: flag for name, flag in flags.items() if isinstance(flag, dict)} if isinstance(flags, dict) else {}
        )
        if not stated or not all(isinstance(stated.get(name, {}).get("flagged"), bool) for name in flags):
            raise UnreadableReply("does not say of each flag whether it is `flagged`")
        return [
            (name if name in FLAGS else "other", as_text(flag.get("reason")))
            for name, flag in stated.items()
            if flag["flagged"]
        ]

    def _finding(self, name: str, proofs: list[Proof]) -> Finding:
        when, fix = FLAGS[name]
        ids = list(dict.fromkeys(proof.case for proof in proofs))
        message = f"Advice from `{self.name}`, model-labelled: in {plural(len(ids), 'case')}, {when}."
        return Finding(name, "review", ids, message, fix, proofs, model_labelled=True)
