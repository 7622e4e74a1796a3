"""One case and its trials as the page's script shows them.

Every value is made text here: JavaScript would round a large number, and so show two different ones as equal.
"""

from itertools import islice
from typing import Any

from msgspec import Struct

from fairtrial.records.evidence import Evidence, Message, ToolCall
from fairtrial.records.trials import Case, CheckResult, Rejected, Trial
from fairtrial.report import wording
from fairtrial.store.index import TrialIndex
from fairtrial.store.reader import decode
from fairtrial.text.printable import printable
from fairtrial.text.values import as_text, clip, plural

MAX_TEXT = 60_000
MAX_REPEATS = 50


class _View(Struct, omit_defaults=True, gc=False):
    pass


class CheckView(_View):
    name: str
    passed: bool | None
    expected: str | None = None
    actual: str | None = None
    """None where the check looked at the whole output, or kept nothing."""
    of_output: bool = False
    reason: str = ""
    marks: list[str] = []
    replies: list[tuple[str, str]] = []


class CallView(_View):
    name: str
    args: str
    result: str
    failed: bool


class StepView(_View):
    role: str
    text: str
    calls: list[CallView] = []


class TrialView(_View):
    arm: str
    repeat: int
    verdict: str
    output: str
    checks: list[CheckView]
    input: str = ""
    reason: str = ""
    facts: list[str] = []
    steps: list[StepView] = []
    diff: str = ""
    more: dict[str, str] = {}
    attempts: list[str] = []


class CaseView(_View):
    place: str
    trials: list[TrialView] = []
    vars: dict[str, str] = {}
    tags: list[str] = []
    notes: list[str] = []


class CaseViews:
    def __init__(self, index: TrialIndex) -> None:
        self.index = index
        self.shortened = 0
        """How many texts lost their middle, and how many cases some of their repeats."""

    def of(self, position: int, case: Case | Rejected, letters: list[str]) -> CaseView:
        tags = [self._text(f"{name}={value}") for name, value in (case.tags or {}).items()]
        if isinstance(case, Rejected):
            return CaseView(case.place, tags=tags, notes=[self._text(f"Rejected, and never run: {case.reason}.")])
        notes = [self._text(f"Known failure: {case.known_failure}")] if case.known_failure else []
        if len(letters[0]) > MAX_REPEATS:
            self.shortened += 1
            notes.append(f"At most {MAX_REPEATS} of the {len(letters[0]):,} repeats on each arm are shown.")
        found = (
            self.index.get(position, arm, repeat)
            for arm, row in zip(self.index.run.manifest.arms, letters, strict=True)
            for repeat in _repeats_shown(row)
        )
        variables = {self._text(name): self._text(value) for name, value in case.vars.items()}
        return CaseView(case.place, [self._trial(trial) for trial in found if trial], variables, tags, notes)

    def _text(self, value: Any) -> str:
        text = as_text(value)
        if len(text) > MAX_TEXT:
            self.shortened += 1
            gap = f"\n\n[{len(text) - MAX_TEXT:,} characters left out: `fairtrial show RUN --case ID` prints all]\n\n"
            text = text[: MAX_TEXT // 2] + gap + text[-MAX_TEXT // 2 :]
        return text if text.isprintable() else printable(text)

    def _trial(self, trial: Trial) -> TrialView:
        evidence, text = trial.evidence, self._text
        more = {"stderr": evidence.stderr, "body": evidence.body, "jobs": evidence.jobs, "metrics": evidence.metrics}
        if evidence.files:
            more["changed files"] = "\n".join(f"{file.change} {path}" for path, file in evidence.files.items())
        return TrialView(
            trial.arm,
            trial.repeat,
            trial.verdict,
            text(evidence.output),
            [self._check(check, trial) for check in trial.checks],
            text(trial.input),
            text(trial.reason),
            [text(fact) for fact in _facts(trial)],
            [self._step(message) for message in _messages(evidence)],
            text(evidence.diff),
            {name: text(value) for name, value in more.items() if value and value != evidence.output},
            [
                text(f"{attempt.fault.reason if attempt.fault else 'spoiled'} ({wording.duration(attempt.seconds)})")
                for attempt in trial.attempts
            ],
        )

    def _check(self, check: CheckResult, trial: Trial) -> CheckView:
        actual = wording.actual_of(check, trial)
        of_output = actual is not None and actual is trial.evidence.output
        marks = [f"turn {check.turn}"] * bool(check.turn) + ["probe"] * (not check.gating)
        marks += ["llm_assisted"] * check.llm_assisted
        marks += [self._text(f"{name} {value:.3g}") for name, value in (check.metrics or {}).items()]
        return CheckView(
            self._text(check.name),
            check.passed,
            None if check.expected is None else self._text(check.expected),
            None if of_output or actual is None else self._text(actual),
            of_output,
            self._text(check.reason),
            marks,
            [(self._text(judgement.route), self._text(judgement.reply)) for judgement in check.judgements],
        )

    def _step(self, message: Message) -> StepView:
        return StepView(self._text(message.role), self._text(message.text), list(map(self._call, message.tool_calls)))

    def _call(self, call: ToolCall) -> CallView:
        text = self._text
        return CallView(text(call.name), text(call.args), text(call.result), call.failed or call.malformed)


def _repeats_shown(letters: str) -> list[int]:
    """The first few, and the first of each verdict."""
    if len(letters) <= MAX_REPEATS:
        return list(range(1, len(letters) + 1))
    firsts = [letters.index(letter) + 1 for letter in set(letters)]
    return sorted(islice(dict.fromkeys([*firsts, *range(1, MAX_REPEATS + 1)]), MAX_REPEATS))


def _messages(evidence: Evidence) -> list[Message]:
    """The transcript; or, for a target that keeps none, what stands in for it."""
    if evidence.transcript:
        return evidence.transcript
    if evidence.turns:
        turns = enumerate(evidence.turns, 1)
        return [Message(f"turn {n}", as_text(turn.output), tuple(turn.tool_calls or ())) for n, turn in turns]
    return [Message("assistant", "", tuple(evidence.tool_calls))] if evidence.tool_calls else []


def _facts(trial: Trial) -> list[str]:
    evidence = trial.evidence
    facts = [
        evidence.seconds is not None and wording.duration(evidence.seconds),
        evidence.tokens and plural(evidence.tokens.total, "token"),
        evidence.cost is not None and wording.dollars(evidence.cost),
        evidence.exit_code is not None and f"exit code {evidence.exit_code}",
        evidence.status is not None and f"status {evidence.status}",
        evidence.version,
        evidence.cut and f"cut off: {', '.join(evidence.cut)}",
        trial.masked and f"masked: {', '.join(trial.masked)}",
        trial.reused and f"reused from {trial.reused}",
    ]
    return [fact for fact in facts if isinstance(fact, str)]


def preview(case: Case | Rejected) -> str:
    """A few words that tell a case from its neighbours. Its input would often start with what they all share."""
    if isinstance(case, Rejected):
        return printable(clip(f"rejected: {case.reason}", 120))
    values = [clip(value, 120) for name, value in islice(case.vars.items(), 8) if name != "id"]
    if not values and case.own:
        values = [clip(decode(case.own.encode(), dict[str, Any], case.place).get("input"), 120)]
    return printable(clip(" · ".join(filter(None, values)), 120))
