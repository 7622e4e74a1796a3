"""Calls a user's function in long-lived workers, so that a hang or a crash harms only its own call."""

import asyncio
from typing import Any

from fairtrial.records.evidence import Evidence, Fault, failed
from fairtrial.records.verdicts import Cause
from fairtrial.sandbox.worker import Recipe, Request, Worker


class Pool:
    """One worker for each environment in use: usually just one."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.loop = asyncio.get_running_loop()
        self._current: dict[tuple[tuple[str, str], ...], Worker] = {}
        self._workers: list[Worker] = []
        self._queued: dict[Any, tuple[dict[str, str], list[Request]]] = {}
        self._inquiries: set[asyncio.Task[None]] = set()

    def call(
        self, arguments: tuple[Any, dict[str, Any]], env: dict[str, str], timeout: float
    ) -> asyncio.Future[Evidence]:
        """Calls that one task makes before it next waits go as one batch, and run in their order."""
        request = Request(arguments, timeout, self.loop.create_future())
        task = asyncio.current_task(self.loop)
        queued = self._queued.get(task)
        if queued is not None and queued[0] == env:
            queued[1].append(request)
        else:
            self._flush(task)
            self._queued[task] = env, [request]
            self.loop.call_soon(self._flush, task)
        return request.answer

    async def start(self, env: dict[str, str]) -> Fault | None:
        """Loads the function, and says what went wrong if anything did."""
        return await self._worker(env).loaded

    def _flush(self, task: Any) -> None:
        if queued := self._queued.pop(task, None):
            self._send(*queued)

    def _send(self, env: dict[str, str], requests: list[Request]) -> None:
        try:
            if requests:
                self._worker(env).send(requests)
        except OSError as error:
            for request in requests:
                request.settle(failed(Cause.ENV_ERROR, f"the worker process could not start: {error}"))

    def _worker(self, env: dict[str, str]) -> Worker:
        key = tuple(env.items())
        if key not in self._current or self._current[key].retired:
            for worker in self._current.values():
                if not worker.batches:
                    worker.close()
            self._current = {other: worker for other, worker in self._current.items() if not worker.closed}
            self._current[key] = self._spawn(env)
        return self._current[key]

    def _spawn(self, env: dict[str, str]) -> Worker:
        worker = Worker(
            self.recipe._replace(env=self.recipe.env | env),
            resend=lambda requests: self._send(env, requests),
            blame=lambda requests, fault: self._blame(env, requests, fault),
        )
        self._workers = [*(other for other in self._workers if not other.closed), worker]
        return worker

    def _blame(self, env: dict[str, str], suspects: list[Request], fault: Fault) -> None:
        if len(suspects) == 1:
            suspects[0].settle(Evidence(fault=fault))
            return
        inquiry = self.loop.create_task(self._inquire(env, suspects, fault))
        self._inquiries.add(inquiry)
        inquiry.add_done_callback(self._inquiries.discard)

    async def _inquire(self, env: dict[str, str], suspects: list[Request], fault: Fault) -> None:
        """Runs each call that shared a lost worker again, alone, to see which of them lost it."""
        room = asyncio.Semaphore(16)

        async def alone(suspect: Request) -> Evidence:
            async with room:
                request = Request(suspect.arguments, suspect.timeout, self.loop.create_future())
                try:
                    worker = self._spawn(env)
                except OSError as error:
                    return failed(Cause.ENV_ERROR, f"the worker process could not start: {error}")
                worker.send([request])
                evidence = await request.answer
                worker.close()
                return evidence

        results = await asyncio.gather(*map(alone, suspects))
        # Only a lost process leaves no time on its evidence.
        if fault.cause is Cause.CRASH and all(evidence.seconds is not None for evidence in results):
            # One of them did crash, so a second try that went well must not become its pass.
            reason = f"{fault.reason} while {len(suspects)} calls shared it, and none of them did that again alone"
            results = [failed(Cause.NO_EVIDENCE, reason)] * len(suspects)
        for suspect, evidence in zip(suspects, results, strict=True):
            suspect.settle(evidence)

    async def close(self) -> None:
        self._queued.clear()
        for inquiry in self._inquiries:
            inquiry.cancel()
        for worker in self._workers:
            worker.close()
