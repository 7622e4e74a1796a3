"""The one process launcher: its own group, output drained and capped, then TERM, grace and KILL."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from fairtrial.sandbox.strays import STARTING, Family

OUTPUT_CAP = 8 << 20
"""Bytes kept of each stream. The rest is read and dropped."""
ENDLESS = 256 << 20
"""A process that prints this much is ended."""
GRACE = 0.5
_SOON = 0.02
_PIPE_HOLDS = 4096
_INHERITED = ("PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Finished(Struct, frozen=True):
    exit_code: int
    """Negative for a signal."""
    stdout: str
    stderr: str
    seconds: float
    timed_out: bool = False
    cut: tuple[str, ...] = ()
    """`output` and `stderr` when over the cap, and `exit_code` when the process was ended for printing."""

    @property
    def failure(self) -> str | None:
        """How it ended, unless that was in time and with code 0."""
        if self.timed_out:
            return "timed out"
        return describe_exit(self.exit_code) if self.exit_code else None


class Watch:
    """Follows a running process's output, and can end it early."""

    def __init__(self, on_output: Callable[[bytes], None] | None = None) -> None:
        self.on_output = on_output
        self.started: float | None = None
        """By `time.monotonic`, while it runs."""
        self.end: Callable[[], None] = lambda: None
        """Kills the process, while it runs."""


def clean_environment() -> dict[str, str]:
    """Enough to find programs and certificates, and nothing of the user's."""
    return {"LANG": "C.UTF-8"} | {name: os.environ[name] for name in _INHERITED if name in os.environ}


def signal_group(process: subprocess.Popen[bytes], number: int = signal.SIGKILL) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def describe_exit(code: int) -> str:
    return f"exited with code {code}" if code >= 0 else f"was ended by signal {-code} ({signal.strsignal(-code)})"


def last_line(text: str) -> str:
    """The end of an error stream, as a suffix for a reason."""
    line = text.rstrip().rpartition("\n")[2].strip()
    return f": {line}" if line else ""


def capped_text(data: bytes | bytearray, *, cut: bool) -> str:
    text = data.decode(errors="replace")
    # Half a secret would not be recognised, so a cut never falls inside a word.
    return text[: -min(4096, len(text[-4096:].rpartition("\n")[2].rpartition(" ")[2])) or None] if cut else text


class _Stream:
    def __init__(self, on_endless: Callable[[], None], on_output: Callable[[bytes], None] | None = None) -> None:
        self.fd, self.child_end = os.pipe()
        self.data = bytearray()
        self.total = 0
        self.on_endless, self.on_output = on_endless, on_output
        self._loop: asyncio.AbstractEventLoop | None = None
        os.set_blocking(self.fd, False)

    def follow(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self.fd, self.read)

    def read(self) -> bool:
        try:
            chunk = os.read(self.fd, 1 << 16)
        except BlockingIOError:
            return False
        if not chunk:
            self._let_go()
            return False
        self.total += len(chunk)
        self.data += chunk[: OUTPUT_CAP - len(self.data)]
        if self.on_output:
            self.on_output(chunk)
        if self.total > ENDLESS:
            self.on_endless()
        return self.total <= ENDLESS

    def _let_go(self) -> None:
        if self._loop:
            self._loop.remove_reader(self.fd)
            self._loop = None

    def close(self, *, still_written: bool) -> None:
        """A server that is left running would die of writing to a closed pipe, so its output is read and dropped."""
        while self.read():
            pass
        self._let_go()
        if still_written:
            threading.Thread(target=_drain, args=(self.fd,), daemon=True).start()
        else:
            os.close(self.fd)

    def text(self) -> str:
        return capped_text(self.data, cut=self.total > OUTPUT_CAP)


def _drain(fd: int) -> None:
    os.set_blocking(fd, True)
    while os.read(fd, 1 << 16):
        pass
    os.close(fd)


def _stdin(data: bytes) -> int:
    """A descriptor that holds all the input, so that nothing waits on a process that does not read it."""
    if len(data) <= _PIPE_HOLDS:
        reading, writing = os.pipe()
        os.write(writing, data)
        os.close(writing)
        return reading
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        return os.dup(file.fileno())


class _Running:
    """Waits for a process. Most end so soon that their output need not be followed, nor a time-out set."""

    def __init__(self, process: subprocess.Popen[bytes], streams: Sequence[_Stream], timeout: float) -> None:
        self.process, self.streams, self.timeout = process, streams, timeout
        self.timed_out = False
        self.loop = asyncio.get_running_loop()
        self.timer = self.loop.call_later(min(_SOON, timeout), self._settle_in)

    def _settle_in(self) -> None:
        for stream in self.streams:
            stream.follow()
        self.timer = self.loop.call_later(self.timeout - _SOON, self._time_out)

    def _time_out(self) -> None:
        self.timed_out = True
        signal_group(self.process, signal.SIGTERM)
        self.timer = self.loop.call_later(GRACE, signal_group, self.process)

    async def wait(self) -> None:
        if not hasattr(os, "pidfd_open"):
            while self.process.poll() is None:
                await asyncio.sleep(0.002)
            return
        ended, fd = self.loop.create_future(), os.pidfd_open(self.process.pid)
        self.loop.add_reader(fd, lambda: None if ended.done() else ended.set_result(None))
        try:
            await ended
        finally:
            self.loop.remove_reader(fd)
            os.close(fd)


async def run_process(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    stdin: bytes = b"",
    timeout: float,
    watch: Watch | None = None,
    detached_too: bool = False,
    leave_running: bool = False,
    pass_fds: Sequence[int] = (),
) -> Finished:
    """Raises OSError if it cannot start. However this ends, cancelled too, the process's group has been killed.

    With `detached_too`, so has every process that left the group. With `leave_running`, a process that ends by itself
    may leave a server in its group.
    """
    out = _Stream(lambda: signal_group(process), watch.on_output if watch else None)
    err = _Stream(out.on_endless)
    family, started = Family() if detached_too else None, time.monotonic()
    spared = False
    try:
        ends = _stdin(stdin), out.child_end, err.child_end
        with family or STARTING:
            process = _start(argv, cwd, env, ends, pass_fds)
        running = _Running(process, (out, err), timeout)
        try:
            if watch:
                watch.started, watch.end = started, out.on_endless
            await running.wait()
            spared = leave_running and not running.timed_out
        finally:
            seconds = time.monotonic() - started
            running.timer.cancel()
            if not spared:
                signal_group(process)
            process.wait()
            if watch:
                watch.started, watch.end = None, lambda: None
            if family:
                family.end(process.pid, seconds)
    finally:
        out.close(still_written=spared)
        err.close(still_written=spared)
    return Finished(process.returncode, out.text(), err.text(), seconds, running.timed_out, _cut(out.total, err.total))


def _start(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], ends: Sequence[int], pass_fds: Sequence[int]
) -> subprocess.Popen[bytes]:
    program, (stdin, out, err) = _found(argv[0], env.get("PATH", "")), ends
    try:
        return subprocess.Popen(
            argv, 0, program, stdin, out, err, cwd=cwd, env=env, start_new_session=True, pass_fds=pass_fds
        )
    finally:
        for fd in ends:
            os.close(fd)


@lru_cache(maxsize=256)
def _found(program: str, path: str) -> str | None:
    """Spares each start the search of PATH, unless the folder that it starts in has a say in that."""
    is_fixed = "/" not in program and all(folder.startswith("/") for folder in path.split(":"))
    return shutil.which(program, path=path) if is_fixed else None


def _cut(out: int, err: int) -> tuple[str, ...]:
    if max(out, err) <= OUTPUT_CAP:
        return ()
    over = {"output": out > OUTPUT_CAP, "stderr": err > OUTPUT_CAP, "exit_code": max(out, err) > ENDLESS}
    return tuple(name for name, is_over in over.items() if is_over)


async def run_git(folder: Path, *words: str, timeout: float = 10, **env: str) -> Finished | None:
    """For what we can do without: None if git is absent, or exits with an error."""
    try:
        done = await run_process(["git", *words], cwd=str(folder), env=clean_environment() | env, timeout=timeout)
    except OSError:
        return None
    return None if done.exit_code else done
