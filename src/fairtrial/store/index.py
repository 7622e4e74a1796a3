"""Finds a stored trial by its place in the grid, without holding the run in memory."""

import os
from array import array
from collections.abc import Iterator

from msgspec import Struct

from fairtrial.errors import BrokenSeal
from fairtrial.records.trials import Trial
from fairtrial.store.reader import StoredRun, decode


class _Place(Struct, gc=False):
    index: int
    arm: str
    repeat: int


class TrialIndex:
    """Building it checks the whole chain."""

    def __init__(self, run: StoredRun) -> None:
        manifest = run.manifest
        self.run = run
        self._arms = {name: position for position, name in enumerate(manifest.arms)}
        slots = manifest.counts.kept * len(manifest.arms) * manifest.repeats
        self._starts, self._sizes = array("Q", [0]) * slots, array("I", [0]) * slots
        start = 0
        for line in run.lines():
            place = decode(line, _Place, "trials.jsonl")
            if (slot := self._slot(place.index, place.arm, place.repeat)) is None or self._sizes[slot]:
                raise BrokenSeal("trials.jsonl: a trial is there twice, or is none of this run's.")
            self._starts[slot], self._sizes[slot] = start, len(line)
            start += len(line)
        self._file = os.open(run.folder / "trials.jsonl", os.O_RDONLY)

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            os.close(self._file)

    def _slot(self, index: int, arm: str, repeat: int) -> int | None:
        manifest = self.run.manifest
        if arm not in self._arms or not (0 <= index < manifest.counts.kept and 1 <= repeat <= manifest.repeats):
            return None
        return (index * len(self._arms) + self._arms[arm]) * manifest.repeats + repeat - 1

    def _at(self, slot: int) -> Trial:
        line = os.pread(self._file, self._sizes[slot], self._starts[slot])
        return self.run.whole(decode(line, Trial, "trials.jsonl"))

    def get(self, index: int, arm: str, repeat: int) -> Trial | None:
        """The whole trial, or None if it was never recorded."""
        slot = self._slot(index, arm, repeat)
        return self._at(slot) if slot is not None and self._sizes[slot] else None

    def __iter__(self) -> Iterator[Trial]:
        """The whole trials, by case, arm and repeat."""
        return (self._at(slot) for slot, size in enumerate(self._sizes) if size)
