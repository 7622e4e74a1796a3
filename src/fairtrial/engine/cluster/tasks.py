"""What the coordinator asks of a worker. Each request and each reply is bytes, which Dask passes on untouched."""

import asyncio
import os
import tempfile
from pathlib import Path

from distributed import Status, get_worker
from msgspec import json, msgpack

from fairtrial import __version__
from fairtrial.engine.cluster.session import Reply, Session
from fairtrial.engine.cluster.shipment import Shipment
from fairtrial.engine.schedule import Slot
from fairtrial.text.values import sha256

_sessions: dict[str, Session] = {}
"""By token. Dask gives the tasks of one worker nothing else in common."""
_slots = json.Decoder(list[Slot]).decode


def _store() -> Path:
    """Lasts as long as the worker, so a piece travels there once however many runs need it."""
    (store := Path(get_worker().local_directory, "fairtrial-pieces")).mkdir(exist_ok=True)
    return store


def lacking(token: str, request: bytes) -> bytes:
    """This worker's version, and which of the pieces it does not have."""
    present = set(os.listdir(_store()))
    return msgpack.encode((__version__, [name for name in msgpack.decode(request) if name not in present]))


def keep(token: str, request: bytes) -> bytes:
    store = _store()
    for piece in msgpack.decode(request):
        with tempfile.NamedTemporaryFile(dir=store, delete=False) as file:
            file.write(piece)
        os.replace(file.name, store / sha256(piece))
    return b""


def begin(token: str, request: bytes) -> bytes:
    """The token is this task's key. Dask forgets the task when the coordinator dies, and that ends the session."""
    worker = get_worker()

    def wanted() -> bool:
        task = worker.state.tasks.get(token)
        closing = worker.status in (Status.closing, Status.closed)
        return task is not None and task.state not in ("cancelled", "released", "forgotten") and not closing

    _sessions[token] = session = Session(json.decode(request, type=Shipment), _store(), wanted)
    session.closed.add_done_callback(lambda _: _sessions.pop(token, None))
    return msgpack.encode(session.opened.result())


def trials(token: str, request: bytes) -> bytes:
    session = _sessions.get(token)
    return msgpack.encode(session.run(_slots(request)) if session and session.opened.done() else Reply(ended=True))


async def end(token: str, request: bytes) -> bytes:
    """Runs on the worker's own loop, since every thread may be busy with a trial."""
    if session := _sessions.get(token):
        session.close()
        return msgpack.encode(await asyncio.wrap_future(session.closed))
    return msgpack.encode(Reply(ended=True))
