"""The harness's side of one worker process: sends batches of calls, and reports what became of each."""

import asyncio
import os
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from fairtrial.records.evidence import Evidence, Fault, failed
from fairtrial.records.verdicts import Cause
from fairtrial.sandbox.process import describe_exit, last_line, signal_group
from fairtrial.text.values import MAX_DEPTH, shallow, to_json

_ANSWER_SECONDS = 1.0
"""A worker that does not answer in this time is stuck as a whole, not just in one call."""

_decode = msgspec.json.Decoder(tuple[int, Evidence | None]).decode


def decode_reply(line: bytes | bytearray) -> tuple[int, Evidence | None]:
    try:
        reply = _decode(line)
        if len(line) > 2 * MAX_DEPTH and reply[1]:
            shallow([reply[1].output, *(used.args for used in reply[1].tool_calls or ())])
    except (ValueError, RecursionError) as error:
        return int(line[1 : line.index(b",")]), failed(Cause.CRASH, f"returned what cannot be recorded: {error}", 0)
    return reply


class Request(msgspec.Struct, gc=False):
    arguments: tuple[Any, dict[str, Any]]
    timeout: float
    answer: asyncio.Future[Evidence]

    def settle(self, evidence: Evidence) -> None:
        if not self.answer.done():
            self.answer.set_result(evidence)


class Recipe(NamedTuple):
    argv: list[str]
    cwd: str
    env: dict[str, str]
    load: dict[str, Any]
    load_seconds: float


class _Batch(msgspec.Struct):
    requests: deque[Request]
    since: float
    """When its first unanswered call started."""


class Worker:
    """`resend` gets the calls that never started. `blame` gets those that were running when the process was lost."""

    def __init__(
        self, recipe: Recipe, resend: Callable[[list[Request]], None], blame: Callable[[list[Request], Fault], None]
    ) -> None:
        self.loop = asyncio.get_running_loop()
        self.resend, self.blame = resend, blame
        self.batches: dict[int, _Batch] = {}
        self.loaded: asyncio.Future[Fault | None] = self.loop.create_future()
        self.retired = self.closed = False
        self._count = 0
        self._received = bytearray()
        self._unsent = bytearray()
        self._alarm = self.loop.call_later(recipe.load_seconds, self._lose, Cause.TIMEOUT)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            recipe.argv, 0, None, pipe, pipe, self._log, cwd=recipe.cwd, env=recipe.env, start_new_session=True
        )
        assert self.process.stdin and self.process.stdout
        self._pipes = self.process.stdin, self.process.stdout
        self._in, self._out = (pipe.fileno() for pipe in self._pipes)
        os.set_blocking(self._in, False)
        self.loop.add_reader(self._out, self._read)
        self._write(recipe.load)

    def send(self, requests: list[Request]) -> None:
        self._count += 1
        self.batches[self._count] = _Batch(deque(requests), self.loop.time())
        self._write((self._count, [request.arguments for request in requests]))
        due = self.loop.time() + min(request.timeout for request in requests)
        if self.loaded.done() and due < self._alarm.when():
            self._set_alarm(due, self._check_clock)

    def _write(self, message: Any) -> None:
        self._unsent += to_json(message) + b"\n"
        self._drain()

    def _drain(self) -> None:
        try:
            del self._unsent[: os.write(self._in, self._unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent.clear()
        if self._unsent:
            self.loop.add_writer(self._in, self._drain)
        else:
            self.loop.remove_writer(self._in)

    def _read(self) -> None:
        chunk = os.read(self._out, 1 << 18)
        if not chunk:
            self._lose(Cause.CRASH)
            return
        self._received += chunk
        if b"\n" not in chunk:
            return
        *lines, self._received = self._received.split(b"\n")
        now = self.loop.time()
        for line in lines:
            number, evidence = decode_reply(line)
            if number == 0:
                self._on_notice(evidence or Evidence())
            elif batch := self.batches.get(number):
                if evidence is None:
                    self.resend(list(batch.requests))
                    batch.requests.clear()
                else:
                    batch.requests.popleft().settle(evidence)
                    batch.since = now
                if not batch.requests:
                    del self.batches[number]
        if self.retired and not self.batches:
            self.close()

    def _on_notice(self, notice: Evidence) -> None:
        if not self.loaded.done():
            self._on_loaded(notice.fault)
            return
        # The worker answers and starts no more calls, so an overdue call is hanging on its own account.
        # Its own clock counts: a call may have had to wait for its turn there.
        for number, batch in list(self.batches.items()):
            age = (notice.metrics or {}).get(str(number)) or 0
            batch.since = self.loop.time() - age
            if age >= batch.requests[0].timeout:
                late, *rest = self.batches.pop(number).requests
                late.settle(failed(Cause.TIMEOUT, "timed out", late.timeout))
                self.resend(rest)
        self._watch_clock()

    def _on_loaded(self, fault: Fault | None) -> None:
        fault = fault and Fault(Cause.NOT_CONFIGURED, f"loading the function {fault.reason}")
        self.loaded.set_result(fault)
        for batch in self.batches.values():
            batch.since = self.loop.time()
            for request in batch.requests if fault else ():
                request.settle(Evidence(fault=fault))
        self.close() if fault else self._watch_clock()

    def _set_alarm(self, when: float, callback: Callable[..., None], *args: Any) -> None:
        self._alarm.cancel()
        self._alarm = self.loop.call_at(when, callback, *args)

    def _watch_clock(self) -> None:
        due = (batch.since + min(r.timeout for r in batch.requests) for batch in self.batches.values())
        now = self.loop.time()
        self._set_alarm(max(now + 0.01, min(due, default=now + 3600)), self._check_clock)

    def _check_clock(self) -> None:
        now = self.loop.time()
        if all(batch.since + batch.requests[0].timeout > now for batch in self.batches.values()):
            self._watch_clock()
        else:
            self.retired = True
            self._write(None)
            self._set_alarm(now + _ANSWER_SECONDS, self._lose, Cause.TIMEOUT)

    def _lose(self, cause: Cause) -> None:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - (1 << 16)))
        said = last_line(self._log.read().decode(errors="replace"))
        batches = list(self.batches.values())
        self.close()
        died = cause is Cause.CRASH
        fault = Fault(cause, f"the process {describe_exit(self.process.returncode)}{said}" if died else "timed out")
        if not self.loaded.done():
            self._on_loaded(Fault(cause, f"failed: {fault.reason}"))
        elif batches:
            self.blame([batch.requests.popleft() for batch in batches], fault)
            for batch in batches:
                self.resend(list(batch.requests))

    def close(self) -> None:
        if self.closed:
            return
        self.retired = self.closed = True
        self._alarm.cancel()
        self.loop.remove_reader(self._out)
        self.loop.remove_writer(self._in)
        signal_group(self.process)
        self.process.wait()
        for file in (*self._pipes, self._log):
            file.close()
