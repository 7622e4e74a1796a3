"""`stopping: sequential` in a live run. It reads the cases in their seeded order, whichever finishes first."""

from collections import defaultdict
from collections.abc import Sequence

from fairtrial.analysis.grid import LETTERS, MISSING
from fairtrial.analysis.sequential import Walk, counted
from fairtrial.analysis.tally import has_crashed
from fairtrial.analysis.terms import terms_of
from fairtrial.engine.schedule import Stop
from fairtrial.records.plans import Plan, Stage
from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import DECIDED
from fairtrial.suite.cases import CaseSet


class SequentialStop:
    def __init__(self, cases: CaseSet, plan: Plan, stages: Sequence[Stage] = ()) -> None:
        suite = cases.suite
        self.baseline, *others = names = [arm.name for arm in suite.arms]
        terms = terms_of(plan, suite.spec.gate).shared_by(len(others))
        self.stages = stages
        self.walks = {arm: Walk(terms, len(cases.rejected)) for arm in others if plan.is_about(arm)}
        self._open: dict[int, dict[str, bytearray]] = defaultdict(
            lambda: {arm: bytearray(MISSING * suite.repeats) for arm in names}
        )
        self._next, self._furthest = 0, -1
        self._only_crashed = {self.baseline, *self.walks}

    def observe(self, trial: Trial) -> None:
        self._furthest = max(self._furthest, trial.index)
        if trial.verdict in DECIDED and not has_crashed(trial):
            self._only_crashed.discard(trial.arm)
        if trial.index >= self._next:
            self._open[trial.index][trial.arm][trial.repeat - 1] = LETTERS[trial.verdict]
        while rows := self._finished(self._next):
            for arm, walk in self.walks.items():
                walk.add(rows[self.baseline], rows[arm])
            del self._open[self._next]
            self._next += 1

    def _finished(self, index: int) -> dict[str, bytes] | None:
        rows = {arm: counted(bytes(row), index, self.stages) for arm, row in self._open[index].items()}
        return None if MISSING in b"".join(rows.values()) else rows

    def admit(self, index: int, running: bool) -> bool | Stop:
        """A case that was begun is finished. An arm that has only crashed so far decides nothing yet."""
        known = self.walks and all(walk.settled for walk in self.walks.values()) and not self._only_crashed
        return Stop() if known and index > self._furthest else True
