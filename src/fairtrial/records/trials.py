"""Cases and trials, as they are stored."""

from collections.abc import Iterator
from typing import Any

from fairtrial.records.evidence import Evidence, Record
from fairtrial.records.judging import Judgement
from fairtrial.records.verdicts import Cause, Verdict


class Case(Record, frozen=True):
    id: str
    place: str
    """FILE:LINE."""
    vars: dict[str, Any]
    digest: str = ""
    """Of the case's own content, to tell when it has changed."""
    keys: tuple[str, ...] = ()
    """For each arm, `TASK.TARGET`: digests of its input and files, and of its resolved target."""
    numbered: bool = False
    """The id is only a row number."""
    tags: dict[str, str] | None = None
    own: str | None = None
    """The case's own settings (input, checks, files and so on), as JSON."""
    folder: str | None = None
    """What the paths in `own` are relative to, itself relative to the suite."""
    rows: list[dict[str, Any]] | None = None
    """The variables of each turn, when a sheet's rows were grouped."""
    known_failure: str | None = None
    alone: bool = False


class Rejected(Record, frozen=True):
    """A malformed case. It is never run, and counts as undecided trials on every arm."""

    id: str
    place: str
    reason: str
    tags: dict[str, str] | None = None
    """None when they could not be read."""


class CheckResult(Record, frozen=True):
    name: str
    passed: bool | None
    """None is undecided."""
    expected: Any = None
    actual: Any = None
    """Left out when the check passed on evidence that it did not narrow."""
    reason: str = ""
    metrics: dict[str, float] | None = None
    gating: bool = True
    llm_assisted: bool = False
    judgements: tuple[Judgement, ...] = ()
    turn: int | None = None
    key: str | None = None
    """Of the check and its expected value. Kept where a regrade could not repeat the check."""


class Trial(Record, frozen=True):
    index: int
    """The case's position in the run."""
    case: str
    arm: str
    repeat: int
    """From 1."""
    verdict: Verdict
    cause: Cause
    evidence: Evidence
    checks: list[CheckResult]
    input: Any = None
    key: str = ""
    """The case's key for this arm when the target ran. Equal keys mean the same trial."""
    reason: str = ""
    attempts: tuple[Evidence, ...] = ()
    """The earlier attempts, which the environment spoiled."""
    leaks: tuple[str, ...] = ()
    masked: tuple[str, ...] = ()
    """Names of evidence in which something was masked."""
    reused: str | None = None
    """The run that this evidence was first recorded in."""
    blob: str | None = None
    """Where the whole trial is, when it was too large for its line."""
    output_digest: str | None = None
    """Stands in for the output of such a trial, so that repeats can be told apart."""


def has_tag(tags: dict[str, str] | None, wanted: str) -> bool:
    """`wanted` is NAME=VALUE, or a name or a value alone."""
    name, equals, value = (part.strip() for part in wanted.partition("="))
    tags = tags or {}
    return tags.get(name) == value if equals else name in tags or name in tags.values()


def failed_checks(trial: Trial) -> Iterator[CheckResult]:
    """The gating ones, in order."""
    return (check for check in trial.checks if check.gating and check.passed is False)


def money_spent(trial: Trial) -> float:
    """The known dollars that this run paid for the trial, judges included."""
    judges = sum(j.cost or 0 for check in trial.checks for j in check.judgements if not j.replayed)
    if trial.reused:
        return judges
    return judges + sum(attempt.cost or 0 for attempt in (*trial.attempts, trial.evidence))
