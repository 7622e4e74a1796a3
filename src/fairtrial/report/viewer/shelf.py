"""The runs in a folder, and what was built from them. Nothing is kept once its run's files have changed."""

import asyncio
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from fairtrial.errors import BadInput
from fairtrial.store.locate import notes_beside, run_folders

_T = TypeVar("_T")
_REST = 4
"""A growing run is read again only after this many times as long as reading it took, to leave it the machine."""


class Stamp(NamedTuple):
    """Differs once any file was touched. A file's change time cannot be set back, unlike its modification time."""

    sealed: bool
    size: int
    files: int


def _entries(*folders: Path) -> list[os.DirEntry[str]]:
    return [entry for folder in folders if folder.is_dir() for entry in os.scandir(folder)]


def stamp_of(run: Path) -> Stamp:
    """Refuses a run with a link in it, which could lead outside the folder of runs."""
    notes = notes_beside(run)
    entries, beside = _entries(run, run / "blobs"), _entries(notes)
    if notes.is_symlink() or any(entry.is_symlink() for entry in entries + beside):
        raise BadInput(f"{run.name} holds a symbolic link, and the viewer follows none. Copy the files instead.")
    # Of all that is beside a run, only the triage notes show on its page.
    entries += [entry for entry in beside if entry.name == "triage.jsonl"]
    stats = [(entry.name, entry.stat()) for entry in entries if not entry.name.startswith(".")]
    files = hash(frozenset((name, stat.st_ino, stat.st_size, stat.st_ctime_ns) for name, stat in stats))
    return Stamp((run / "seal").exists(), sum(stat.st_size for _, stat in stats), files)


class Shelf:
    def __init__(self, runs: Path | None) -> None:
        self.runs = runs
        self._known: dict[str, Path] = {}

    def folders(self) -> list[Path]:
        """Oldest first."""
        self._known = {run.name: run for run in run_folders(self.runs) if not run.is_symlink()}
        return list(self._known.values())

    def find(self, name: str) -> Path | None:
        """A name is only ever looked up among the listed runs, and never made into a path."""
        if name not in self._known or self._known[name].is_symlink():
            self.folders()
        return self._known.get(name)


class _Build(Generic[_T]):
    def __init__(self, build: Callable[[Path], _T], run: Path, stamp: Stamp, earlier: _T | None) -> None:
        self.run, self.stamp = run, stamp
        self.earlier = earlier
        """The last that was built while the run had no seal, and so is not green."""
        self.started = self.due = time.monotonic()
        self.task = asyncio.ensure_future(asyncio.to_thread(build, run))
        self.task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Future[_T]) -> None:
        self.due += (time.monotonic() - self.started) * (1 + _REST)
        failed = task.cancelled() or task.exception()
        self.earlier = None if failed or self.stamp.sealed or (self.run / "seal").exists() else task.result()

    def is_recent(self) -> bool:
        """Recent enough, for a run that keeps growing."""
        if not self.task.done():
            return not self.stamp.sealed
        return self.earlier is not None and time.monotonic() < self.due


class Kept(Generic[_T]):
    """Builds something from a run in a thread, and keeps it for the `most` runs last asked for."""

    def __init__(self, build: Callable[[Path], _T], most: int) -> None:
        self._build, self._most = build, most
        self._builds: dict[Path, _Build[_T]] = {}

    async def get(self, run: Path, patience: float | None = None) -> _T | None:
        """None if it is not ready in `patience` seconds. Only an unsealed run may show as it was a moment ago."""
        stamp, build = stamp_of(run), self._builds.pop(run, None)
        if build is None or (build.stamp != stamp and (stamp.sealed or not build.is_recent())):
            build = _Build(self._build, run, stamp, build.earlier if build else None)
        self._builds[run] = build
        if len(self._builds) > self._most:
            del self._builds[next(iter(self._builds))]
        await asyncio.wait([build.task], timeout=patience)
        return build.task.result() if build.task.done() else build.earlier
