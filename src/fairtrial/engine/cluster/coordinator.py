"""Hands batches to workers, and records what comes back. It takes one answer a batch, so no trial counts twice."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from distributed import Client
from msgspec import json, msgpack
from msgspec.structs import replace

from fairtrial.engine.cluster.members import Lost, Members
from fairtrial.engine.cluster.session import Reply
from fairtrial.engine.cluster.shipment import Packer
from fairtrial.engine.schedule import Slot
from fairtrial.engine.trials import Executor, Record
from fairtrial.errors import BadInput
from fairtrial.records.evidence import Evidence, Fault, failed
from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import POLICY, Cause
from fairtrial.store.writer import RunWriter
from fairtrial.suite.cases import CaseSet
from fairtrial.targets.site import Site
from fairtrial.text.values import to_json

MAX_LOSSES = 3
"""A trial that was running on this many workers when they died is not given to another."""
_CONNECT_SECONDS = 10
_LOST = failed(Cause.ENV_ERROR, "the worker that ran it was lost")
_trial = json.Decoder(Trial).decode


class ClusterExecutor:
    def __init__(self, cases: CaseSet, members: Members, writer: RunWriter, concurrency: int | None) -> None:
        suite, spec = cases.suite, cases.suite.spec
        self.members, self.writer, self.cases = members, writer, cases
        self.names = [arm.name for arm in suite.arms]
        # The default for one machine is no limit for a cluster, but taking turns for the sake of a reset is.
        self.limit = concurrency or spec.concurrency or (1 if suite.concurrency == 1 else None)
        self.together = bool(spec.setup or spec.reset)
        """The slots of a batch share a set-up, so they are not split."""
        self.batch_seconds = 0 if self.together else 0.5

    @property
    def lanes(self) -> int:
        slots = max(1, sum(member.slots for member in self.members.ready))
        return min(slots, self.limit or slots)

    async def run(self, slots: list[Slot], record: Record) -> Fault | None:
        return await self._run(slots, record, ())

    async def _run(self, slots: list[Slot], record: Record, lost: tuple[Evidence, ...]) -> Fault | None:
        if reply := await self._ask(slots):
            for blob in reply.blobs:
                self.writer.blobs.put(blob)
            for encoded in reply.trials:
                trial = _trial(encoded)
                if lost:
                    encoded = to_json(trial := replace(trial, attempts=lost + trial.attempts))
                record(trial, encoded)
            return reply.halt
        if len(lost) + 1 == MAX_LOSSES:
            for trial in (self._given_up(slot, lost) for slot in slots):
                record(trial, to_json(trial))
            return None
        # One at a time from here on, so that a trial which kills its worker takes no other with it.
        for part in [slots] if self.together else [[slot] for slot in slots]:
            if halt := await self._run(part, record, (*lost, _LOST)):
                return halt
        return None

    async def _ask(self, slots: list[Slot]) -> Reply | None:
        """None if the worker was lost."""
        member = await self.members.take()
        try:
            reply = msgpack.decode(await member.ask("trials", to_json(slots)), type=Reply)
        except Lost:
            reply = Reply(ended=True)
        finally:
            self.members.give_back(member)
        if reply.problems:
            raise OSError(f"the worker {member.address} failed: {' '.join(reply.problems)}")
        if reply.ended:
            self.members.lose(member)
        return None if reply.ended else reply

    def _given_up(self, slot: Slot, lost: tuple[Evidence, ...]) -> Trial:
        reason = f"{MAX_LOSSES} workers were lost while they ran it"
        case = self.cases.inspector.site.masker.text(slot.case.id, None)
        place, cause = (slot.position, case, self.names[slot.arm], slot.repeat), Cause.ENV_ERROR
        return Trial(*place, POLICY[cause].verdict, cause, failed(cause, reason), [], reason=reason, attempts=lost)


async def _client(address: str, stack: AsyncExitStack) -> Any:
    try:
        client = Client(address, asynchronous=True, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        stack.push_async_callback(client.close)
        return await client
    except (OSError, ValueError, TypeError) as error:
        raise BadInput(f"--cluster: no Dask scheduler answers at `{address}`: {error}") from None


@asynccontextmanager
async def connect(
    address: str, concurrency: int | None, say: Callable[[str], None], cases: CaseSet, site: Site, writer: RunWriter
) -> AsyncIterator[Executor]:
    spec = cases.suite.spec
    async with AsyncExitStack() as stack:
        client, packer = await _client(address, stack), Packer(cases)
        if withheld := sorted(os.path.relpath(path, cases.suite.folder) for path in packer.withheld):
            say(f"Not sent, in case they hold credentials: {', '.join(withheld[:10])}. `depends` sends a file.")
        # A late worker's set-up could pull a shared environment from under the trials that are running.
        members = Members(client, packer, say, grows=all(hook.per != "run" for hook in spec.setup + spec.reset))
        stack.push_async_callback(members.dismiss)
        await members.assemble()
        stack.callback(asyncio.create_task(members.watch()).cancel)
        yield ClusterExecutor(cases, members, writer, concurrency)
