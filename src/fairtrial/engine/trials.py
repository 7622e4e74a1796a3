"""Runs trials on this machine: prepare, run, grade, record."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from fairtrial.engine import grading
from fairtrial.engine.attempt import attempt
from fairtrial.engine.hooks import Surroundings
from fairtrial.engine.recording import Recorder, Underway
from fairtrial.engine.replay import Regrade, Replay, as_of_today
from fairtrial.engine.schedule import Slot
from fairtrial.engine.workspaces import close_workspace, rebuild_workspace
from fairtrial.errors import Unusable
from fairtrial.records.evidence import Evidence, Fault, failed
from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import POLICY, Cause, Verdict
from fairtrial.suite.jobs import Job, JobMaker
from fairtrial.suite.load import Suite
from fairtrial.targets.asking import held_to_limits
from fairtrial.targets.attempts import no_turn_in_time, with_retries
from fairtrial.targets.base import Call
from fairtrial.targets.site import Site

Record = Callable[[Trial, bytes], None]
"""Takes a masked trial, and its JSON."""


class Executor(Protocol):
    @property
    def lanes(self) -> int:
        """How many batches it runs at once. It may grow during a run."""

    @property
    def batch_seconds(self) -> float:
        """Quick trials are handed over many at a time, in batches that last about this long. 0 means singly."""

    async def run(self, slots: list[Slot], record: Record) -> Fault | None:
        """Records each trial as it ends. A fault means that nothing more may start."""


class LocalExecutor:
    def __init__(
        self,
        suite: Suite,
        site: Site,
        put: Callable[[bytes], str],
        replay: Replay | None = None,
        keep_in: Path | None = None,
    ) -> None:
        """`put` stores a blob. `keep_in` is where the workspaces of trials that did not pass are kept."""
        self.site, self.replay, self.keep_in = site, replay, keep_in
        self.makers = [JobMaker(suite, arm, site) for arm in suite.arms]
        self.surroundings = Surroundings(suite.spec)
        self.recorder = Recorder(site, put)
        self.lanes = suite.concurrency
        calls_nothing = isinstance(replay, Regrade)
        self._hooked = bool(suite.spec.setup or suite.spec.reset) and not calls_nothing
        self._direct = [arm.target.batches and not arm.spec.requires and not self._hooked for arm in suite.arms]
        self.batches = (all(self._direct) or calls_nothing) and not self._hooked
        self.batch_seconds = 0.06 if self.batches else 0
        self._halt: Fault | None = None

    async def run(self, slots: list[Slot], record: Record) -> Fault | None:
        if self._hooked:
            await self._run_case(slots, record)
        elif self.batches:
            for arm in dict.fromkeys(slot.arm for slot in slots):
                await self._run_together([slot for slot in slots if slot.arm == arm], record)
        else:
            for slot in slots:
                await self._run_together([slot], record)
        return self.surroundings.spoiled or self._halt

    async def _run_case(self, slots: list[Slot], record: Record) -> None:
        """The slots are of one case, and are all of it if anything is set up or reset for each case."""
        surroundings, call, alone = self.surroundings, self._prepare(slots[0]).job.call, slots[0].case.alone
        if alone:
            await surroundings.reset_fully(call)
        fault = surroundings.spoiled or await surroundings.set_up("case", call)
        for slot in slots:
            if fault:
                trial = self._prepare(slot)
                self._finish(trial, Evidence(fault=fault), grading.begin(trial.job, Evidence(fault=fault)), record)
                continue
            await self._run_together([slot], record)
            if alone and slot is not slots[-1]:
                await surroundings.reset_fully(call)
        await surroundings.reset("case", call)
        if alone:
            await surroundings.reset_fully(call)

    async def _run_together(self, slots: list[Slot], record: Record) -> None:
        trials = [self._prepare(slot) for slot in slots]
        waiting = []
        for trial, running in [(trial, self._start(trial)) for trial in trials]:
            evidence = await running
            if evidence.fault or trial.job.call.budget or self.site.throttle.spacing:
                evidence = await self._see_through(trial, evidence)
            if self.recorder.watched:
                self.recorder.note_leaks(trial, evidence)
            parts = grading.begin(trial.job, evidence, trial.stored)
            if grading.is_settled(parts):
                self._finish(trial, evidence, parts, record)
            else:
                waiting.append((trial, evidence, parts))
        for trial, evidence, parts in waiting:
            await grading.settle(parts)
            self._finish(trial, evidence, parts, record)
        for trial in trials if self.surroundings.around_trials else ():
            if not trial.stored:
                await self.surroundings.reset("trial", trial.job.call)

    def _prepare(self, slot: Slot) -> Underway:
        maker = self.makers[slot.arm]
        try:
            return Underway(slot, maker.make(slot.case))
        except Unusable as error:
            # It was rendered before the run began, so a file that it reads has changed since.
            evidence = failed(Cause.NOT_CONFIGURED, str(error))
            stand_in = Trial(0, "", "", 0, Verdict.NOT_CONFIGURED, Cause.NOT_CONFIGURED, evidence, [])
            return Underway(slot, Job(slot.case, maker.arm, Call(self.site), []), stand_in)

    def _start(self, trial: Underway) -> Awaitable[Evidence]:
        job, call = trial.job, trial.job.call
        if self.replay and not trial.stored:
            trial.stored = self.replay.find(trial.slot, job.arm.name)
        if trial.stored:
            return self._recall(trial, trial.stored)
        if self._direct[trial.slot.arm] and not (job.turns or call.files or call.canaries):
            return job.arm.target.run(call)
        return self._attempt_in_turn(job)

    async def _attempt_in_turn(self, job: Job) -> Evidence:
        throttle = self.site.throttle
        if throttle.spacing and not await throttle.turn_within(job.call.timeout):
            return no_turn_in_time()
        return await attempt(job, self.surroundings)

    async def _recall(self, trial: Underway, stored: Trial) -> Evidence:
        trial.attempts, trial.leaks = stored.attempts, stored.leaks
        evidence = as_of_today(stored.evidence, trial.job)
        if self.replay and evidence.files:
            self.replay.run.copy_files(stored, self.recorder.put)
        if self.replay and any("files" in rule.reads for rule, _ in trial.job.expectations):
            try:
                await rebuild_workspace(trial.job, evidence, self.replay.run.blobs.get)
            except (OSError, Unusable) as error:
                fault = Fault(Cause.NO_EVIDENCE, f"the workspace could not be rebuilt: {error}")
                return replace(evidence, fault=evidence.fault or fault)
        return evidence

    async def _see_through(self, trial: Underway, first: Evidence) -> Evidence:
        """Retries what the environment spoiled, each time in a fresh workspace, and holds the result to its budget."""
        attempts = [first]

        async def again() -> Evidence:
            self.recorder.note_leaks(trial, attempts[-1])
            close_workspace(trial.job)
            await self.surroundings.reset("trial", trial.job.call)
            trial.job = self._prepare(trial.slot).job
            attempts.append(await attempt(trial.job, self.surroundings))
            return attempts[-1]

        if not trial.stored:
            await with_retries(again, self.site.throttle, trial.job.call.timeout, first)
            trial.attempts = tuple(attempts[:-1])
        evidence = held_to_limits(attempts[-1], trial.job.call)
        if evidence.fault and POLICY[evidence.fault.cause].halts and not trial.stored:
            self._halt = evidence.fault
        return evidence

    def _finish(self, underway: Underway, evidence: Evidence, parts: list[grading.Part], record: Record) -> None:
        stored, reused = underway.stored, None
        if stored and self.replay and stored.key:
            reused = stored.reused or self.replay.run.manifest.id
        trial, encoded = self.recorder.record(underway, evidence, parts, reused)
        record(trial, encoded)
        if underway.job.call.workspace:
            keep = self.keep_in and trial.verdict is not Verdict.PASS
            name = f"{trial.index + 1}-{underway.slot.arm + 1}-{trial.repeat}"
            close_workspace(underway.job, self.keep_in / name if keep and self.keep_in else None)
