"""A failure as an outside reader needs it: how to see it again, and what was expected beside what happened."""

import os
import shlex

from msgspec import Struct

from fairtrial.records.trials import Trial, failed_checks
from fairtrial.records.verdicts import Cause, Verdict
from fairtrial.store.reader import StoredRun
from fairtrial.store.triage import Note
from fairtrial.text.values import as_text, clip

WIDTH = 400
SEVERITIES = ("critical", "high", "medium", "low", "unrated")
_PRIORITIES = dict(zip(("p0", "p1", "p2", "p3"), SEVERITIES, strict=False))
_EXPECTED = {
    Cause.LEAK: "no secret shows in what the target produces",
    Cause.OVER_BUDGET: "it stays within its budget",
    Cause.CRASH: "it finishes without an error",
    Cause.COMPILE_ERROR: "the workflow is accepted",
}


class Symptom(Struct, frozen=True, gc=False):
    """What one trial that did not pass has to show, clipped."""

    cause: Cause
    reason: str
    check: str | None = None
    expected: str = ""
    actual: str = ""
    input: str = ""


class Finding(Struct, frozen=True):
    """An open finding is of one case. A confirmed defect has all the cases of its note."""

    title: str
    arm: str
    cases: list[str]
    verdict: Verdict
    dimension: str
    severity: str
    check: str | None
    expected: str
    actual: str
    reproduce: str | None
    """A command. None for a run that has no suite file."""
    evidence: list[str]
    """The trial's own reason, what the note cites, and the command that prints the whole trial."""
    note: Note | None = None
    """On an open finding, this is a model's, and unconfirmed."""
    input: str = ""
    """What the target was shown, clipped."""


def symptom_of(trial: Trial) -> Symptom:
    reason, asked = clip(trial.reason, WIDTH), clip(trial.input, WIDTH)
    failed = next(failed_checks(trial), None)
    if trial.cause is not Cause.CHECK_FAILED or failed is None:
        return Symptom(trial.cause, reason, None, _EXPECTED.get(trial.cause, ""), reason, asked)
    # A check that kept no value gave a reason, or read evidence that was masked. Its label says if that was the output.
    unkept = failed.reason or ("not kept: see the trial" if " of " in failed.name else trial.evidence.output)
    actual = unkept if failed.actual is None else failed.actual
    expected = failed.name if failed.expected is None else f"{failed.name}: {as_text(failed.expected)}"
    return Symptom(trial.cause, reason, failed.name, clip(expected, WIDTH), clip(actual, WIDTH) or "nothing", asked)


def severity_of(note: Note | None, symptom: Symptom, tags: dict[str, str]) -> str:
    """A person's word, else critical for a leak, else what the case's `severity` or `priority` tag says."""
    if note and note.confirmed and note.severity:
        return note.severity
    stated = tags.get("severity", tags.get("priority", "")).lower()
    if symptom.cause is Cause.LEAK:
        return "critical"
    return stated if stated in SEVERITIES else _PRIORITIES.get(stated, "unrated")


class Commands:
    """The commands that show a case of a run, and that run it again, from the current folder."""

    def __init__(self, run: StoredRun) -> None:
        self.manifest = manifest = run.manifest
        self.folder = os.path.relpath(run.folder)
        self.suite = manifest.suite_path and os.path.relpath(run.folder / manifest.suite_path)
        chosen = manifest.selection
        options = {"repeats": chosen.repeats, "seed": chosen.seed, "timeout": chosen.timeout, "sandbox": chosen.sandbox}
        self.options = [word for name, value in (chosen.vars or {}).items() for word in ("--var", f"{name}={value}")]
        self.options += [f"--{name}={value}" for name, value in options.items() if value is not None]

    def show(self, case: str) -> str:
        return shlex.join(["fairtrial", "show", self.folder, "--case", case])

    def reproduce(self, case: str, arm: str) -> str | None:
        if not self.suite:
            return None
        arms = ["--arm", arm] if self.manifest.arms != ["default"] else []
        return shlex.join(["fairtrial", "run", self.suite, "--case", case, *arms, *self.options])
