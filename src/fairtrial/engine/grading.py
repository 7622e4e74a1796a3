"""Applies the checks to the evidence, and names the cause of the verdict."""

from collections.abc import Awaitable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.checks.base import Subject
from fairtrial.checks.rule import Rule
from fairtrial.errors import Unusable
from fairtrial.records.evidence import Evidence
from fairtrial.records.trials import CheckResult, Trial
from fairtrial.records.verdicts import Cause
from fairtrial.suite.jobs import Expectation, Job, expectations
from fairtrial.suite.turns import turn_call
from fairtrial.targets.base import Call
from fairtrial.text.values import is_blank

_IDLE = {"exit_code": 0, "stderr": "", "status": 200}
"""What a target that does nothing leaves behind."""


class Part(Struct, gc=False):
    """The whole trial or one turn, with its checks and their results so far."""

    subject: Subject
    expectations: list[Expectation]
    results: list[Any]
    """Each is a CheckResult, or an awaitable of one until `settle`."""
    turn: int | None = None


def begin(job: Job, evidence: Evidence, stored: Trial | None = None) -> list[Part]:
    """Starts every check. `stored` is the record that the evidence was read from, if it is not fresh."""
    parts = [Part(Subject(evidence, job.call), job.expectations, [])]
    if job.turns:
        parts = turn_parts(job, evidence) + parts
    for part in parts:
        if evidence.fault:
            part.results = [rule.not_run(expected) for rule, expected in part.expectations]
        elif stored:
            part.subject.earlier = [result for result in stored.checks if result.turn == part.turn]
            part.results = [_regrade(rule, expected, part.subject, stored) for rule, expected in part.expectations]
        elif not part.results:
            for rule, expected in part.expectations:
                part.results.append(rule.grade(expected, part.subject))
    return parts


def turn_parts(job: Job, evidence: Evidence) -> list[Part]:
    parts: list[Part] = []
    earlier: list[tuple[Call, Evidence]] = []
    replies = evidence.turns or []
    for number, plan in enumerate(job.turns or (), 1):
        reply = replace(replies[number - 1], canaries=evidence.canaries) if number <= len(replies) else Evidence()
        try:
            call = turn_call(job, earlier)
            parts.append(Part(Subject(reply, call), expectations(plan.rules, call), [], number))
        except Unusable as error:
            call, undecided = job.call, [rule.not_run(reason=str(error)) for rule in plan.rules]
            parts.append(Part(Subject(reply, call), [(rule, None) for rule in plan.rules], undecided, number))
        earlier.append((call, reply))
    return parts


def _regrade(rule: Rule, expected: Any, subject: Subject, stored: Trial) -> CheckResult | Awaitable[CheckResult]:
    """A check on masked evidence keeps its result if it is the same check, and is undecided if it is not."""
    if not stored.masked or rule.check.llm_assisted or rule.reads.isdisjoint(stored.masked):
        return rule.grade(expected, subject)
    key = rule.key(expected, subject.call)
    for result in subject.earlier:
        if result.key == key:
            return replace(result, name=rule.label, gating=rule.gating)
    if rule.reads == {"files"}:
        # The rebuilt workspace knows which of its files are not the real ones.
        return rule.grade(expected, subject)
    return rule.not_run(expected, "the check has changed, and its evidence was masked or not kept")


def is_settled(parts: list[Part]) -> bool:
    for part in parts:
        for result in part.results:
            if type(result) is not CheckResult:
                return False
    return True


async def settle(parts: list[Part]) -> None:
    for part in parts:
        part.results = [result if isinstance(result, CheckResult) else await result for result in part.results]


def results_of(parts: list[Part], *, keyed: bool = False) -> list[CheckResult]:
    """`keyed` results can be recognised by a regrade that cannot repeat them."""
    if len(parts) == 1 and not keyed:
        return parts[0].results
    return [
        replace(result, turn=part.turn, key=rule.key(expected, part.subject.call) if keyed else None)
        for part in parts
        for (rule, expected), result in zip(part.expectations, part.results, strict=True)
    ]


def conclude(evidence: Evidence, parts: list[Part], leaks: tuple[str, ...]) -> tuple[Cause, str]:
    """The first that applies: a leak; the execution's own fault; a failed check; an undecided one; no proof of work."""
    if leaks:
        return Cause.LEAK, f"leaked the secret {', '.join(leaks)}"
    if evidence.fault:
        return evidence.fault.cause, evidence.fault.reason
    judged, undecided = False, None
    for part in parts:
        for result in part.results:
            if result.gating:
                judged = True
                if result.passed is False:
                    return Cause.CHECK_FAILED, _because(result, "failed", part.turn)
                if result.passed is None and undecided is None:
                    undecided = _because(result, "is undecided", part.turn)
    if undecided or not judged:
        return Cause.CHECK_UNDECIDED, undecided or "no gating check applied"
    if evidence.cut and ("exit_code" in evidence.cut or parts[0].subject.call.site.secrets):
        return Cause.CUT_OFF, "the output was cut off, so a crash or a leak after that point would not have been seen"
    for part in parts[:-1] or parts:
        if is_blank(part.subject.evidence.output) and not _shows_work(part):
            where = f"turn {part.turn}: " if part.turn else ""
            return Cause.NO_PROOF, f"{where}no proof of work: the output is blank, and no file or tool was touched"
    return Cause.PASSED, ""


def _because(result: CheckResult, what: str, turn: int | None) -> str:
    where = f"turn {turn}: " if turn else ""
    return f"{where}the check `{result.name}` {what}{': ' + result.reason if result.reason else ''}"


def _shows_work(part: Part) -> bool:
    """Despite a blank output: a changed file, a tool call, or a passed check that doing nothing would have failed."""
    evidence = part.subject.evidence
    if evidence.files or evidence.tool_calls:
        return True
    for (rule, expected), result in zip(part.expectations, part.results, strict=True):
        field = rule.of.field
        if not (result.gating and result.passed and rule.check.selects) or len(rule.reads) > 1:
            continue
        if field == "output" and rule.operator == "equals" and expected == "":
            return True
        if field in _IDLE and not rule.check.llm_assisted:
            idle = rule.grade(expected, Subject(replace(evidence, **{field: _IDLE[field]}), part.subject.call))
            if isinstance(idle, CheckResult) and idle.passed is False:
                return True
    return False
