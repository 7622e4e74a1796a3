"""Finds and ends the descendants of a process, however they have detached. It does nothing outside Linux.

They are known by a mark that each inherits: a unique value of the limit on file locks, which Linux has ignored
since 2.4.25. Unlike a session, a parent or a variable, it outlasts `setsid`, a double fork and `env -i`.
"""

import contextlib
import itertools
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable, Iterable

_LOCKS = 10
_UNLIMITED = resource.RLIM_INFINITY
ENDS_ALL = sys.platform == "linux" and resource.getrlimit(_LOCKS)[1] == _UNLIMITED
STARTING = threading.Lock()
"""Held while a process is started, so that it gets no other's mark."""
_SALT = int.from_bytes(os.urandom(4)) >> 2
_FAMILY_BITS = 31
_NUMBERS = itertools.count()


def clan() -> int:
    """The upper part of the mark, which all the families of this process share."""
    return _SALT ^ os.getpid() | 1 << 30


def end_clan(which: int) -> None:
    _end_all(lambda mark: mark >> _FAMILY_BITS == which, _everyone, set())


class Family:
    """A process that is started in a `with` block of this belongs to it, and so does all that it starts."""

    def __init__(self) -> None:
        self.mark = clan() << _FAMILY_BITS | next(_NUMBERS) % (1 << _FAMILY_BITS)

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
        _end_all(self.mark.__eq__, lambda: _since(first, seconds), {first})


def _end_all(is_ours: Callable[[int], bool], candidates: Callable[[], Iterable[int]], ended: set[int]) -> None:
    # One may fork while it is being looked for, so the search goes on until it finds nobody new.
    while ENDS_ALL and (found := [pid for pid in candidates() if pid not in ended and _is_marked(pid, is_ours)]):
        ended.update(found)
        for pid in found:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)


def _is_marked(pid: int, is_ours: Callable[[int], bool]) -> bool:
    try:
        with STARTING:
            # Another thread may have started a process of its own just then, but that one is in our session.
            return is_ours(resource.prlimit(pid, _LOCKS)[0]) and os.getsid(pid) != os.getsid(0)
    except OSError:
        return False


def _since(first: int, seconds: float) -> Iterable[int]:
    """The ids that a descendant may have. They are given out in order, so after a short run they are few."""
    fd = os.open("/proc/loadavg", os.O_RDONLY)
    newest = int(os.read(fd, 128).rpartition(b" ")[2])
    os.close(fd)
    if seconds < 1 and 0 <= newest - first < 500:
        return range(first + 1, newest + 1)
    return _everyone()


def _everyone() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]
