"""Has work graded by the engine's own code, and stores nothing."""

import asyncio
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.audit.questions import Question
from fairtrial.audit.work import MadeUp, Work
from fairtrial.checks.rule import Rule
from fairtrial.engine import grading
from fairtrial.engine.attempt import attempt
from fairtrial.engine.hooks import Surroundings
from fairtrial.engine.workspaces import close_workspace
from fairtrial.records.evidence import Evidence, failed
from fairtrial.records.trials import CheckResult
from fairtrial.records.verdicts import POLICY, Cause, Verdict
from fairtrial.sandbox.workspace import TooLarge
from fairtrial.suite.arms import Arm
from fairtrial.suite.jobs import Job
from fairtrial.suite.load import Suite
from fairtrial.suite.spec import ArmSpec
from fairtrial.targets.base import Target
from fairtrial.targets.site import Site

_NO_OVERLAY = ArmSpec()


def site_for(suite: Suite, environ: Mapping[str, str]) -> Site:
    """A secret that is not set gets a made-up value, since the target that needs it does not run."""
    made_up = {name: f"made-up-{os.urandom(12).hex()}" for name in absent_secrets(suite, environ)}
    return suite.site({**environ, **made_up})


def absent_secrets(suite: Suite, environ: Mapping[str, str]) -> list[str]:
    return [name for name in suite.secret_names if not environ.get(name, "").strip()]


class Graded(Struct, gc=False):
    cause: Cause
    reason: str
    checks: list[tuple[Rule, CheckResult]]
    work: Work
    seconds: float

    @property
    def passed(self) -> bool:
        return self.cause is Cause.PASSED

    @property
    def failed(self) -> bool:
        return POLICY[self.cause].verdict is Verdict.FAIL

    @property
    def crashed(self) -> bool:
        return self.cause is Cause.CHECK_UNDECIDED and ": the grader " in self.reason

    @property
    def spoiled(self) -> bool:
        """It never came before the grader."""
        return not self.failed and self.cause not in (Cause.PASSED, Cause.CHECK_UNDECIDED, Cause.NO_PROOF)

    def refusing(self) -> Iterator[Rule]:
        return (rule for rule, result in self.checks if rule.gating and result.passed is False)


def grades_workspace(question: Question) -> bool:
    has_one = question.job.arm.target.needs_workspace or bool(question.call.files)
    return any(
        "files" in rule.reads and (has_one or rule.operator == "run") and rule.operator != "no_leak"
        for rule, _ in question.job.expectations
    )


class Bench:
    """The suite's `setup` and `reset` run only where they can matter: around a real target, or to fill a workspace."""

    def __init__(self, suite: Suite) -> None:
        self.hooked = bool(suite.spec.setup or suite.spec.reset)
        self._hooks = Surroundings(suite.spec)
        self._no_hooks = Surroundings(
            replace(suite.spec, setup=type(suite.spec.setup)(), reset=type(suite.spec.reset)())
        )
        self._set_up: asyncio.Task[Any] | None = None
        self._first: Job | None = None

    async def grade(self, question: Question, work: Work, patience: float | None = None) -> Graded:
        return await self.run(question, MadeUp(work, grades_workspace(question)), patience)

    async def run(self, question: Question, target: Target, patience: float | None = None) -> Graded:
        """`patience` ends work that loops, which is then neither passed nor failed."""
        job, started = question.job, time.perf_counter()
        idle = isinstance(target, MadeUp) and not target.in_workspace
        call = replace(job.call, budget=None, files=None if idle else job.call.files)
        job = Job(job.case, Arm("audit", target, _NO_OVERLAY, {}), call, job.expectations)
        try:
            if patience is None:
                return await self._graded(job, self.hooked and not idle, started)
            async with asyncio.timeout(patience):
                return await self._graded(job, self.hooked and not idle, started)
        except TimeoutError:
            return Graded(Cause.TIMEOUT, f"grading took over {patience:.0f} seconds", [], Work(), patience or 0)
        finally:
            close_workspace(job)
            if self.hooked and not idle:
                await self._hooks.reset("trial", call)
                await self._hooks.reset("case", call)

    async def _graded(self, job: Job, hooked: bool, started: float) -> Graded:
        target = job.arm.target
        evidence = await (self._attempt_with_hooks(job) if hooked else attempt(job, self._no_hooks))
        work = target.work if isinstance(target, MadeUp) else _left_by(job, evidence)
        parts = grading.begin(job, evidence)
        if not grading.is_settled(parts):
            await grading.settle(parts)
        checks = [(rule, result) for (rule, _), result in zip(job.expectations, parts[0].results, strict=True)]
        return Graded(*grading.conclude(evidence, parts, ()), checks, work, time.perf_counter() - started)

    async def _attempt_with_hooks(self, job: Job) -> Evidence:
        if self._set_up is None:
            self._first, self._set_up = job, asyncio.create_task(self._hooks.set_up("run", job.call))
        fault = await asyncio.shield(self._set_up) or await self._hooks.set_up("case", job.call)
        return failed(fault.cause, fault.reason) if fault else await attempt(job, self._hooks)

    async def close(self) -> None:
        if self._first:
            await self._hooks.reset("run", self._first.call)


def _left_by(job: Job, evidence: Evidence) -> Work:
    """What a real target did, in a form that can be handed in again."""
    files: dict[str, bytes | None] = {}
    if workspace := job.call.workspace:
        for name in evidence.files or ():
            with suppress(TooLarge):
                files[name] = workspace.read(name)
    executable = frozenset(name for name, file in (evidence.files or {}).items() if file.executable)
    return Work(replace(evidence, files=None, diff=None, canaries=None), files, executable)
