"""Decides what starts next. It runs nothing itself."""

import random
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct

from fairtrial.records.evidence import Fault
from fairtrial.records.trials import Case, Trial
from fairtrial.suite.cases import CaseSet


class Slot(Struct, frozen=True, gc=False):
    """One trial of the grid."""

    position: int
    case: Case
    arm: int
    repeat: int


class Stop(NamedTuple):
    """No further case starts. With a fault, the remaining trials are recorded with it; without, they are not owed."""

    fault: Fault | None = None


class StopRule(Protocol):
    def observe(self, trial: Trial) -> None:
        """Sees every trial, those of an interrupted start included."""

    def admit(self, index: int, running: bool) -> bool | Stop:
        """Whether the case may start. False waits for a trial to end, and is allowed only while some are `running`."""


class Schedule:
    """Cases go in order. Within each repeat of a case, the arms go in a seeded random order."""

    def __init__(
        self, cases: CaseSet, done: Callable[[int, str, int], bool] | None, rules: Sequence[StopRule] = ()
    ) -> None:
        suite = cases.suite
        self.cases, self.done, self.rules = cases, done, rules
        self.names = [arm.name for arm in suite.arms]
        self.repeats = range(1, suite.repeats + 1)
        self.whole_cases = any(hook.per == "case" for hook in suite.spec.setup + suite.spec.reset)
        self.stop: Stop | None = None
        self.running = 0
        self._random = random.Random(suite.seed)
        self._count = len(cases)
        self._next = 0
        self._open: deque[Slot] = deque()
        self._admitted = self._exclusive = self._halted = False

    def take(self, size: int) -> list[Slot] | None:
        """Up to `size` trials, or one whole case. An empty list means wait; None, that there is no more to start."""
        batch: list[Slot] = []
        while len(batch) < size and not self._halted and not self._exclusive:
            if not self._open:
                if self.stop or self._next == self._count:
                    break
                self._open_case()
            elif not self._admitted and not self._admit(busy=bool(self.running or batch)):
                break
            elif self.whole_cases or self._open[0].case.alone:
                if not batch:
                    batch, self._exclusive = list(self._open), self._open[0].case.alone
                    self._open.clear()
                break
            else:
                batch.append(self._open.popleft())
        self.running += len(batch)
        finished = self._halted or self.stop or (not self._open and self._next == self._count)
        return batch if batch or not finished else None

    def finish(self, batch: list[Slot]) -> None:
        self.running -= len(batch)
        self._exclusive = False

    def halt(self, fault: Fault) -> None:
        """Nothing more starts, not even the rest of a case."""
        if not self._halted:
            self.stop, self._halted = Stop(fault), True

    def _open_case(self) -> None:
        index, order = self._next, list(range(len(self.names)))
        case = self.cases[index]
        self._next += 1
        self._admitted = not self.rules and not case.alone
        for repeat in self.repeats:
            if len(order) > 1:
                self._random.shuffle(order)
            for arm in order:
                if not (self.done and self.done(index, self.names[arm], repeat)):
                    self._open.append(Slot(index, case, arm, repeat))

    def _admit(self, *, busy: bool) -> bool:
        first = self._open[0]
        if first.case.alone and busy:
            return False
        for rule in self.rules:
            answer = rule.admit(first.position, busy)
            if answer is not True:
                self.stop = answer or None
                return False
        self._admitted = True
        return True
