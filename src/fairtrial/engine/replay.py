"""Stored evidence in place of a target: a regrade calls none, and reuse calls only for what is new."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

from msgspec.structs import replace

from fairtrial.analysis.grid import Grid, pair_cases
from fairtrial.engine.grading import turn_parts
from fairtrial.engine.schedule import Slot
from fairtrial.records.evidence import Evidence, Fault, failed
from fairtrial.records.statuses import SUCCESS
from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import DECIDED, POLICY, Cause
from fairtrial.store.index import TrialIndex
from fairtrial.store.reader import StoredRun
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.jobs import Job
from fairtrial.targets.base import Call


class Replay(Protocol):
    run: StoredRun

    def find(self, slot: Slot, arm: str) -> Trial | None:
        """The whole trial to take the evidence from, or None to run the target."""


class Reuse:
    """Finds trials whose resolved target, input, files, local code and repeat are unchanged. Each serves once."""

    def __init__(self, run: StoredRun, cases: CaseSet) -> None:
        self.run = run
        self._index = TrialIndex(run)
        self._own: dict[tuple[str, int, str, str], int] = {}
        self._spare: dict[tuple[str, int], list[tuple[int, str]]] = defaultdict(list)
        names = [arm.name for arm in cases.suite.arms]
        wanted = {(case.id, name, key) for case in cases for name, key in zip(names, case.keys, strict=True)}
        for trial in run.trials():
            if trial.verdict not in DECIDED and (trial.masked or trial.cause not in _GRADED):
                continue
            # A trial stays with its own case and arm. Only if those were renamed can it serve another.
            if (trial.case, trial.arm, trial.key) in wanted:
                self._own[trial.key, trial.repeat, trial.case, trial.arm] = trial.index
            else:
                self._spare[trial.key, trial.repeat].append((trial.index, trial.arm))

    def find(self, slot: Slot, arm: str) -> Trial | None:
        key = slot.case.keys[slot.arm]
        if (index := self._own.pop((key, slot.repeat, slot.case.id, arm), None)) is not None:
            return self._index.get(index, arm, slot.repeat)
        spare = self._spare.get((key, slot.repeat))
        return self._index.get(*spare.pop(), slot.repeat) if spare else None


_GRADED = (Cause.CHECK_UNDECIDED, Cause.NO_PROOF)
"""Undecided, but with the target's whole answer on record."""


class Regrade:
    """Finds every trial's counterpart. Where there is none, or it was asked something else, the trial is undecided."""

    def __init__(self, run: StoredRun, cases: CaseSet) -> None:
        self.run = run
        self._index = TrialIndex(run)
        self._pairing: Sequence[int | None] = range(len(cases))
        is_ordered = any(chosen.shuffled or chosen.limit for chosen in (run.manifest.selection, cases.suite.selection))
        if is_ordered or cases.digest != run.manifest.cases_digest:
            self._pairing = pair_cases(Grid.of_cases(run.cases()), Grid.of_cases(cases), mended=True)

    def find(self, slot: Slot, arm: str) -> Trial:
        index = self._pairing[slot.position]
        trial = None if index is None else self._index.get(index, arm, slot.repeat)
        if trial is None:
            evidence = failed(Cause.NO_RUN, "the source run has no such trial")
            return Trial(0, "", arm, slot.repeat, POLICY[Cause.NO_RUN].verdict, Cause.NO_RUN, evidence, [])
        asked, asked_now = (key.partition(".")[0] for key in (trial.key, slot.case.keys[slot.arm]))
        if asked and asked != asked_now and not trial.evidence.fault:
            fault = Fault(Cause.NO_EVIDENCE, "the case's input or files have changed since this evidence was recorded")
            return replace(trial, evidence=replace(trial.evidence, fault=fault))
        return trial


def as_of_today(evidence: Evidence, job: Job) -> Evidence:
    """An error that a check used to ask about is a crash once none does."""
    if evidence.fault:
        return evidence
    if len(evidence.turns or ()) != len(job.turns or ()):
        return replace(evidence, fault=Fault(Cause.NO_EVIDENCE, "the conversation has changed since it was recorded"))
    replies = [(part.subject.evidence, part.subject.call) for part in turn_parts(job, evidence)] if job.turns else []
    for reply, call in replies or [(evidence, job.call)]:
        if reason := _unasked_error(reply, call):
            return replace(evidence, fault=Fault(Cause.CRASH, reason))
    return evidence


def _unasked_error(evidence: Evidence, call: Call) -> str | None:
    if evidence.exit_code and "exit_code" not in call.asks:
        return f"exited with code {evidence.exit_code}"
    if "status" in call.asks:
        return None
    if isinstance(evidence.status, int) and evidence.status >= 300:
        return f"the service answered {evidence.status}"
    return f"the run ended as {evidence.status}" if evidence.jobs and evidence.status != SUCCESS else None
