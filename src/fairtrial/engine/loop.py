"""The run loop: lanes take batches from the schedule, and every trial goes to the store as it ends."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any

from fairtrial.analysis.tally import Tally
from fairtrial.engine.schedule import Schedule, StopRule
from fairtrial.engine.trials import Executor
from fairtrial.records.evidence import Evidence, Fault
from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import POLICY
from fairtrial.store.writer import RunWriter
from fairtrial.suite.cases import CaseSet

Progress = Callable[[Tally], None]
_LEAST_TRIAL_SECONDS = 0.001
"""Batches are sized as if no trial were quicker. Larger ones gain nothing, and fall out of the processor's cache."""


class RunLoop:
    def __init__(self, cases: CaseSet, writer: RunWriter, tally: Tally, rules: Sequence[StopRule] = ()) -> None:
        self.writer, self.tally, self.rules = writer, tally, rules
        self.schedule = Schedule(cases, tally.has if tally.done else None, rules)
        self._size = 1
        self._unwritten = asyncio.Event()
        self._batch_ended = asyncio.Event()

    async def run(self, executor: Executor, progress: Progress | None = None) -> None:
        """However it ends, every finished trial is on disk."""
        most = self.tally.planned - self.tally.done
        lanes: list[asyncio.Task[None]] = []
        chores = [asyncio.create_task(chore) for chore in (self._write(), self._show(progress))]
        ended: set[asyncio.Future[Any]] = set()
        groups: list[asyncio.Future[Any]] = []
        try:
            while not ended:
                if (more := min(executor.lanes, most) - len(lanes)) > 0 or not groups:
                    lanes += [asyncio.create_task(self._lane(executor)) for _ in range(more)]
                    groups.append(asyncio.gather(*lanes))
                ended, _ = await asyncio.wait([groups[-1], *chores], timeout=0.25, return_when=asyncio.FIRST_COMPLETED)
            for future in ended:
                future.result()
        finally:
            for task in (*lanes, *chores):
                task.cancel()
            await asyncio.gather(*groups, *lanes, *chores, return_exceptions=True)
            self.writer.flush()

    async def _lane(self, executor: Executor) -> None:
        while (batch := self.schedule.take(self._size)) is not None:
            if not batch:
                await self._batch_ended.wait()
                continue
            started = time.perf_counter()
            fault = await executor.run(batch, self.record)
            self.schedule.finish(batch)
            if fault:
                self.schedule.halt(fault)
            if executor.batch_seconds:
                each = max(_LEAST_TRIAL_SECONDS, (time.perf_counter() - started) / len(batch))
                self._resize(executor.batch_seconds / each)
            self._batch_ended.set()
            self._batch_ended.clear()
            await asyncio.sleep(0)

    def _resize(self, fitting: float) -> None:
        """A batch lasts a moment, and is a sliver of the run so far, so arms stay interleaved and lanes even."""
        self._size = max(1, min(int(fitting), self.tally.done // 64))

    def record(self, trial: Trial, encoded: bytes | None = None) -> None:
        self.tally.add(trial)
        self.writer.append(trial, encoded)
        self._unwritten.set()
        for rule in self.rules:
            rule.observe(trial)

    async def _write(self) -> None:
        while True:
            await self._unwritten.wait()
            self._unwritten.clear()
            self.writer.flush()

    async def _show(self, progress: Progress | None) -> None:
        while True:
            await asyncio.sleep(0.1)
            if progress:
                progress(self.tally)

    def record_the_rest(self, fault: Fault) -> None:
        """Gives every trial that never started the reason why."""
        grid, verdict = self.tally.grid, POLICY[fault.cause].verdict
        for index, case in enumerate(grid.ids[: grid.kept]):
            for arm in grid.arms:
                for repeat in range(1, grid.repeats + 1):
                    if not self.tally.has(index, arm, repeat):
                        evidence = Evidence(fault=fault)
                        self.record(
                            Trial(index, case, arm, repeat, verdict, fault.cause, evidence, [], reason=fault.reason)
                        )
