"""One run on one worker. Secrets are read from the worker's environment, and nothing leaves it unmasked."""

import asyncio
import os
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from fairtrial.engine.cluster.shipment import Mirror, Shipment
from fairtrial.engine.hooks import Surroundings
from fairtrial.engine.preflight import first_jobs, get_ready
from fairtrial.engine.schedule import Slot
from fairtrial.engine.trials import LocalExecutor
from fairtrial.errors import BadInput, Unusable
from fairtrial.records.evidence import Fault
from fairtrial.records.trials import Case
from fairtrial.sandbox.trees import remove_tree
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.inspection import Inspector
from fairtrial.suite.load import Suite
from fairtrial.text.masking import Masker
from fairtrial.text.values import sha256

_LOOK_SECONDS = 0.25


class Reply(Struct):
    trials: list[bytes] = field(default_factory=list)
    blobs: list[bytes] = field(default_factory=list)
    halt: Fault | None = None
    problems: list[str] = field(default_factory=list)
    ended: bool = False
    """The session is no more, so the trials must go elsewhere."""


class _Sample(CaseSet):
    """Stands for the run's cases in the preflight, so that no worker reads them all."""

    def __init__(self, suite: Suite, cases: list[Case]) -> None:
        self.suite, self.inspector, self._cases = suite, Inspector(suite), cases
        for case in cases:
            try:
                self.inspector.inspect(case)
            except Unusable as error:
                raise BadInput(f"{case.place}: {error}.") from None

    def __len__(self) -> int:
        return len(self._cases)

    def __getitem__(self, index: int) -> Case:
        return self._cases[index]


class Session:
    """Has a thread and an event loop of its own. It ends by itself, with all its processes, once it is not `wanted`."""

    def __init__(self, shipment: Shipment, store: Path, wanted: Callable[[], bool]) -> None:
        self.shipment, self.store, self.wanted = shipment, store, wanted
        self.opened: Future[Reply] = Future()
        self.closed: Future[Reply] = Future()
        self.masker = Masker({})
        self._batches: set[asyncio.Task[object]] = set()
        self._ending = False
        self._fault: Fault | None = None
        self._surroundings: Surroundings | None = None
        threading.Thread(target=lambda: asyncio.run(self._live()), name="fairtrial", daemon=True).start()

    def run(self, slots: list[Slot]) -> Reply:
        try:
            return asyncio.run_coroutine_threadsafe(self._run(slots), self._loop).result()
        except CancelledError:
            return Reply(ended=True)
        except Exception as error:
            return Reply(ended=True) if self._ending else self._failed(error)

    def close(self) -> None:
        self.wanted = lambda: False
        with suppress(AttributeError, RuntimeError):
            self._loop.call_soon_threadsafe(self._look_now.set)

    async def _live(self) -> None:
        self._look_now, self._loop, last = asyncio.Event(), asyncio.get_running_loop(), Reply(ended=True)
        try:
            async with AsyncExitStack() as stack:
                opening = asyncio.create_task(self._open(stack))
                while self.wanted() and not (opening.done() and opening.exception()):
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._look_now.wait(), _LOOK_SECONDS)
                await self._stop(opening)
        except Exception as error:
            last = self._failed(error)
        finally:
            last.halt = self.masker.value(self._surroundings.spoiled if self._surroundings else None)
            for waiting in (self.opened, self.closed):
                if not waiting.done():
                    waiting.set_result(last)

    async def _stop(self, opening: "asyncio.Task[None]") -> None:
        self._ending = True
        for task in (tasks := [opening, *self._batches]):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if not opening.cancelled():
            opening.result()

    async def _open(self, stack: AsyncExitStack) -> None:
        root = os.path.realpath(tempfile.mkdtemp(prefix="fairtrial-suite-"))
        stack.callback(remove_tree, root)
        self.mirror = Mirror(self.shipment, Path(root), self.store)
        self.suite = suite = self.mirror.suite()
        self.site = site = await stack.enter_async_context(suite.site(os.environ))
        self.masker, site.cache = site.masker, self.store.with_name("fairtrial-cache")
        site.hidden += [Path(root), self.store]
        cases = _Sample(suite, [self.mirror.case(case) for case in self.shipment.sample])
        await get_ready(cases, site)
        self._surroundings = surroundings = Surroundings(suite.spec)
        if suite.spec.setup or suite.spec.reset:
            call = first_jobs(cases, site)[0].call
            stack.push_async_callback(surroundings.reset, "run", call)
            self._fault = await surroundings.set_up("run", call)
        self.opened.set_result(Reply())

    async def _run(self, slots: list[Slot]) -> Reply:
        reply, task = Reply(), asyncio.current_task()
        if self._ending or not task or not self._surroundings:
            return Reply(ended=True)
        self._batches.add(task)
        task.add_done_callback(self._batches.discard)

        def put(data: bytes) -> str:
            reply.blobs.append(data)
            return sha256(data)

        executor = LocalExecutor(self.suite, self.site, put)
        executor.surroundings = self._surroundings
        slots = [replace(slot, case=self.mirror.case(slot.case)) for slot in slots]
        halt = self._fault or await executor.run(slots, lambda trial, encoded: reply.trials.append(encoded))
        reply.halt = self.masker.value(halt)
        return reply

    def _failed(self, error: Exception) -> Reply:
        lines = error.problems if isinstance(error, BadInput) else [f"{type(error).__name__}: {error}"]
        return Reply(problems=[self.masker.text(line) for line in lines])
