"""The one process launcher: its own group, output drained and capped, then TERM, grace and KILL."""

import asyncio
import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from fairtrial.sandbox.strays import Family

OUTPUT_CAP = 8 << 20
"""Bytes kept of each stream. The rest is read and dropped."""
ENDLESS = 256 << 20
"""A process that prints this much is ended."""
GRACE = 0.5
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


class Watch:
    """Follows a running process's output, and can end it early."""

    def __init__(self, on_output: Callable[[bytes], None] | None = None) -> None:
        self.on_output = on_output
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
        self.loop = asyncio.get_running_loop()
        self.fd, self.child_end = os.pipe()
        self.data = bytearray()
        self.total = 0
        self.on_endless, self.on_output = on_endless, on_output
        os.set_blocking(self.fd, False)
        self.loop.add_reader(self.fd, self.read)

    def read(self) -> bool:
        try:
            chunk = os.read(self.fd, 1 << 16)
        except BlockingIOError:
            return False
        self.total += len(chunk)
        self.data += chunk[: OUTPUT_CAP - len(self.data)]
        if self.on_output:
            self.on_output(chunk)
        if not chunk:
            self.loop.remove_reader(self.fd)
        elif self.total > ENDLESS:
            self.on_endless()
        return bool(chunk) and self.total <= ENDLESS

    def close(self) -> None:
        while self.read():
            pass
        self.loop.remove_reader(self.fd)
        os.close(self.fd)

    def text(self) -> str:
        return capped_text(self.data, cut=self.total > OUTPUT_CAP)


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


async def _ended(process: subprocess.Popen[bytes]) -> None:
    if not hasattr(os, "pidfd_open"):
        while process.poll() is None:
            await asyncio.sleep(0.002)
        return
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    fd = os.pidfd_open(process.pid)
    loop.add_reader(fd, ended.set)
    try:
        await ended.wait()
    finally:
        loop.remove_reader(fd)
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
    pass_fds: Sequence[int] = (),
) -> Finished:
    """Raises OSError if it cannot start. However this ends, cancelled too, the process's group has been killed."""
    out, err = (_Stream(lambda: signal_group(process), seen) for seen in (watch.on_output if watch else None, None))
    family = Family() if detached_too else None
    source, timed_out, started = _stdin(stdin), False, time.perf_counter()
    try:
        try:
            with family or contextlib.nullcontext():
                process = subprocess.Popen(
                    argv,
                    stdin=source,
                    stdout=out.child_end,
                    stderr=err.child_end,
                    cwd=cwd,
                    env=env,
                    start_new_session=True,
                    pass_fds=pass_fds,
                )
        finally:
            for fd in (source, out.child_end, err.child_end):
                os.close(fd)
        try:
            async with asyncio.timeout(timeout):
                await _ended(process)
        except TimeoutError:
            timed_out = True
            signal_group(process, signal.SIGTERM)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(_ended(process), GRACE)
        finally:
            seconds = time.perf_counter() - started
            signal_group(process)
            process.wait()
            if family:
                family.end(process.pid, seconds)
    finally:
        out.close()
        err.close()
    over = {"output": out.total > OUTPUT_CAP, "stderr": err.total > OUTPUT_CAP}
    over["exit_code"] = max(out.total, err.total) > ENDLESS
    cut = tuple(name for name, is_over in over.items() if is_over)
    return Finished(process.returncode, out.text(), err.text(), seconds, timed_out, cut)
