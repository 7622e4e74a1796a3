"""`--max-cost`: starts a case only if it, and all those in flight, should fit under the cap."""

from fairtrial.engine.schedule import Stop
from fairtrial.records.evidence import Fault
from fairtrial.records.trials import Trial, money_spent
from fairtrial.records.verdicts import Cause


class CostCap:
    """Each case is expected to cost as much as the dearest so far. Until one has cost something, they go singly."""

    def __init__(self, cap: float, trials_per_case: int, *, targets_cost: bool = True) -> None:
        """`targets_cost` is false when only the judges cost anything."""
        self.targets_cost = targets_cost
        self.cap = cap
        self.trials_per_case = trials_per_case
        self.spent = self.dearest = 0.0
        self.unknown = False
        self._open: dict[int, tuple[int, float]] = {}
        """For each case in flight, its finished trials and what they cost."""

    def observe(self, trial: Trial) -> None:
        cost, evidence = money_spent(trial), trial.evidence
        if evidence.cost is None and self.targets_cost and not trial.reused:
            if trial.cause is Cause.TIMEOUT and self.dearest:
                # The provider bills what we stopped waiting for.
                cost += self.dearest / self.trials_per_case
            elif trial.cause is Cause.TIMEOUT or evidence.output is not None:
                self.unknown = True
        self.spent += cost
        trials, so_far = self._open.pop(trial.index, (0, 0.0))
        if trials + 1 < self.trials_per_case:
            self._open[trial.index] = trials + 1, so_far + cost
        else:
            self.dearest = max(self.dearest, so_far + cost)

    def admit(self, index: int, running: bool) -> bool | Stop:
        if self.unknown:
            return Stop(Fault(Cause.NO_RUN, "a trial's cost was unknown, so the cost cap could not be held"))
        if index in self._open and self._open[index][0]:
            return True
        owed = sum(max(0.0, self.dearest - so_far) for other, (_, so_far) in self._open.items() if other != index)
        if self.spent + owed + self.dearest <= self.cap * (1 + 1e-9) and (self.dearest or not running):
            self._open[index] = 0, 0.0
            return True
        return False if running else Stop(Fault(Cause.NO_RUN, f"the cost cap of ${self.cap:g} was reached"))
