"""Finds and ends the descendants of a process, however they have detached. It does nothing outside Linux.

They are known by a mark that each inherits: a unique value of the limit on file locks, which Linux has ignored
since 2.4.25. Unlike a session, a parent or a variable, it outlasts `setsid`, a double fork and `env -i`.
"""

import contextlib
import os
import resource
import signal
import sys
import threading
from collections.abc import Iterable

_LOCKS = 10
_UNLIMITED = resource.RLIM_INFINITY
ENDS_ALL = sys.platform == "linux" and resource.getrlimit(_LOCKS)[1] == _UNLIMITED
STARTING = threading.Lock()
"""Held while a process is started, so that it gets no other's mark."""


class Family:
    """A process that is started in a `with` block of this belongs to it, and so does all that it starts."""

    def __init__(self) -> None:
        self.mark = int.from_bytes(os.urandom(7)) | 1 << 60

    def __enter__(self) -> None:
        STARTING.acquire()
        if ENDS_ALL:
            self._before = resource.prlimit(0, _LOCKS, (self.mark, _UNLIMITED))

    def __exit__(self, *raised: object) -> None:
        if ENDS_ALL:
            resource.prlimit(0, _LOCKS, self._before)
        STARTING.release()

    def end(self, first: int, seconds: float) -> None:
        """`first` is the id of the process that was started, this many seconds ago."""
        ended = {first, os.getpid()}
        # One may fork while it is being looked for, so the search goes on until it finds nobody new.
        while ENDS_ALL and (found := [pid for pid in _since(first, seconds) if pid not in ended and self._has(pid)]):
            ended.update(found)
            for pid in found:
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)

    def _has(self, pid: int) -> bool:
        try:
            with STARTING:
                # Another thread may have started a process of its own just then, but that one is in our session.
                return resource.prlimit(pid, _LOCKS)[0] == self.mark and os.getsid(pid) != os.getsid(0)
        except OSError:
            return False


def _since(first: int, seconds: float) -> Iterable[int]:
    """The ids that a descendant may have. They are given out in order, so after a short run they are few."""
    fd = os.open("/proc/loadavg", os.O_RDONLY)
    newest = int(os.read(fd, 128).rpartition(b" ")[2])
    os.close(fd)
    if seconds < 1 and 0 <= newest - first < 500:
        return range(first + 1, newest + 1)
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]
