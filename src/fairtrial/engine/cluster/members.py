"""The workers that take part in a run: admits those that come, and notices those that go."""

import asyncio
import os
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from distributed import KilledWorker
from msgspec import msgpack

from fairtrial import __version__
from fairtrial.engine.cluster.session import Reply
from fairtrial.engine.cluster.shipment import Packer
from fairtrial.errors import BadInput, Problems
from fairtrial.text.values import to_json

PATIENCE = 600.0
"""Seconds to go on with no worker at all. A batch system may take a while to start one."""
_LOOK_SECONDS = 0.5
_ANSWER_SECONDS = 60.0


class Lost(Exception):
    """The worker went away, and whatever it was doing with it."""


def _entry_points() -> tuple[Any, Any]:
    """Local functions are pickled by value, so the scheduler needs no fairtrial."""

    def fairtrial(name: str, token: str, request: bytes) -> Any:
        return getattr(__import__("importlib").import_module("fairtrial.engine.cluster.tasks"), name)(token, request)

    async def fairtrial_end(token: str) -> Any:
        return await fairtrial("end", token, b"")

    return fairtrial, fairtrial_end


_TASK, _END = _entry_points()


class Member:
    def __init__(self, client: Any, address: str, slots: int) -> None:
        self.client, self.address, self.slots = client, address, slots
        self.token = f"fairtrial-{os.urandom(16).hex()}"
        self.busy = 0
        self.ready = False
        self.gone: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._lease: Any = None

    def _submit(self, name: str, request: bytes, key: str | None = None) -> Any:
        return self.client.submit(_TASK, name, self.token, request, key=key, workers=[self.address], pure=False)

    async def _answer(self, task: Any) -> bytes:
        # Dask would wait for ever for the one worker that may run the task.
        answer = asyncio.ensure_future(task.result())
        try:
            await asyncio.wait([answer, self.gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            answer.cancel()
        if not answer.done() or answer.cancelled():
            raise Lost
        if (error := answer.exception()) and not self.ready and not isinstance(error, KilledWorker | CancelledError):
            raise BadInput(f"{error}. Each worker needs the same Python and fairtrial[cluster], and room for files.")
        if error:
            raise Lost from error
        return bytes(answer.result())

    async def ask(self, name: str, request: bytes) -> bytes:
        task = self._submit(name, request)
        try:
            return await self._answer(task)
        finally:
            task.release()

    async def join(self, packer: Packer) -> None:
        """Sends the pieces that the worker lacks, and has it get ready. Raises BadInput or Lost."""
        version, lacking = msgpack.decode(await self.ask("lacking", msgpack.encode(list(packer.places))))
        if version != __version__:
            raise BadInput(f"it has fairtrial {version}, and this is {__version__}. Install the same on both.")
        for parcel in packer.parcels(lacking):
            await self.ask("keep", msgpack.encode(parcel))
        self._lease = self._submit("begin", to_json(packer.shipment), self.token)
        reply = msgpack.decode(await self._answer(self._lease), type=Reply)
        if reply.problems:
            raise BadInput(*(line.replace(", or give it with --env-file", " there") for line in reply.problems))
        if reply.ended:
            raise Lost
        self.ready = True

    async def leave(self) -> Reply:
        """Ends the session. If that cannot be asked for, it ends when its lease does."""
        reply = Reply()
        with suppress(Exception):
            if self._lease and not self.gone.done():
                answers = self.client.run(_END, self.token, workers=[self.address])
                reply = msgpack.decode((await asyncio.wait_for(answers, PATIENCE))[self.address], type=Reply)
        self.drop()
        return reply

    def drop(self) -> None:
        self.ready = False
        if not self.gone.done():
            self.gone.set_result(None)
            if self._lease:
                self._lease.release()


class Members:
    def __init__(self, client: Any, packer: Packer, say: Callable[[str], None], *, grows: bool) -> None:
        """Unless it `grows`, a worker that comes late is taken only when none is left."""
        self.client, self.packer, self.say, self.grows = client, packer, say, grows
        self.known: dict[str, Member] = {}
        self._joining: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()
        self._failure: OSError | None = None

    @property
    def ready(self) -> list[Member]:
        return [member for member in self.known.values() if member.ready]

    async def assemble(self) -> None:
        """Gets every worker that is there ready. Raises BadInput with all that stands in the way."""
        deadline = time.monotonic() + PATIENCE
        if not await self._admit_all():
            self.say("Waiting for a worker to join the scheduler.")
        while not self.ready and not await self._admit_all():
            if time.monotonic() > deadline:
                raise BadInput(f"--cluster: no worker joined the scheduler in {PATIENCE:g} s.")
            await asyncio.sleep(_LOOK_SECONDS)

    async def _admit_all(self) -> bool:
        problems = Problems()
        for error in await asyncio.gather(*map(self._join, await self._look()), return_exceptions=True):
            with problems:
                if error:
                    raise error
        problems.stop()
        return bool(self.ready)

    async def watch(self) -> None:
        """Runs beside the trials."""
        deadline = time.monotonic() + PATIENCE
        try:
            while time.monotonic() < deadline:
                await asyncio.sleep(_LOOK_SECONDS)
                for member in await self._look(admit=self.grows or not (self.ready or self._joining)):
                    self._joining.add(task := asyncio.create_task(self._join_late(member)))
                    task.add_done_callback(self._joining.discard)
                deadline = time.monotonic() + PATIENCE if self.ready or self._joining else deadline
            self._failure = OSError(f"there has been no worker for {PATIENCE:g} s")
        except OSError as error:
            self._failure = error
        for member in self.known.values():
            member.drop()
        self._announce()

    async def _look(self, *, admit: bool = True) -> list[Member]:
        """Drops those that have gone, and returns those that are new."""
        try:
            present = await asyncio.wait_for(self.client.nthreads(), _ANSWER_SECONDS)
        except Exception as error:
            raise OSError(f"the scheduler does not answer ({str(error) or type(error).__name__})") from None
        for member in [member for address, member in self.known.items() if address not in present]:
            self.lose(member)
        new = {name: Member(self.client, name, n) for name, n in present.items() if admit and name not in self.known}
        self.known |= new
        return list(new.values())

    async def _join(self, member: Member) -> None:
        try:
            await member.join(self.packer)
        except Lost:
            self.lose(member)
        except BadInput as error:
            raise BadInput(*(f"The worker {member.address}: {line}" for line in error.problems)) from None
        self._announce()

    async def _join_late(self, member: Member) -> None:
        try:
            await self._join(member)
        except (BadInput, OSError) as error:
            self.say(f"{error}\nThat worker gets no trials.")

    def lose(self, member: Member) -> None:
        if member.ready:
            self.say(f"The worker {member.address} is gone. Its unfinished trials will run again.")
        member.drop()
        if self.known.get(member.address) is member:
            del self.known[member.address]

    async def take(self) -> Member:
        """The least busy worker, once one has a free slot. Raises OSError if none ever will."""
        while not self._failure:
            member = min(self.ready, key=lambda member: member.busy / member.slots, default=None)
            if member and member.busy < member.slots:
                member.busy += 1
                return member
            await self._changed.wait()
        raise self._failure

    def give_back(self, member: Member) -> None:
        member.busy -= 1
        self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def dismiss(self) -> None:
        for task in self._joining:
            task.cancel()
        members = list(self.known.values())
        for member, reply in zip(members, await asyncio.gather(*(m.leave() for m in members)), strict=True):
            if reply.halt:
                self.say(f"The worker {member.address}: {reply.halt.reason}.")
