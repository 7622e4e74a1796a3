"""An experiment's plan, and how a run stands to the lock that sealed it."""

from typing import Annotated, Literal

from msgspec import Meta

from fairtrial.records.evidence import Positive, Record
from fairtrial.records.gate import Claim
from fairtrial.records.verdicts import Outcome

ALPHA = 0.05
PASS_RATE = "pass_rate"
PLANNED_REPEATS = 3


class Plan(Record, frozen=True):
    """What an experiment will test, stated before it runs."""

    hypothesis: str = ""
    """What you expect, in a sentence."""
    primary: str = PASS_RATE
    """The measure that decides: `pass_rate`, `seconds`, `tokens`, `cost`, `tool_calls` or a metric."""
    arms: tuple[str, ...] = ()
    """The arms that the hypothesis is about; by default all. The baseline is the suite's first arm."""
    claim: Claim | None = None
    """By default the gate's `comparison`; else `no_worse` if there is only a `margin`; else `better`."""
    direction: Literal["higher", "lower"] | None = None
    """Which way the primary measure is better. By default lower for time, tokens, cost and calls."""
    sides: Literal["one", "two", "1", "2"] = "two"
    """With one side, all of alpha goes to the claim."""
    alpha: Annotated[float, Meta(ge=1e-6, le=0.25)] = ALPHA
    """The accepted chance of a false claim."""
    effect: Positive | None = None
    """The smallest difference that matters, such as 0.1 for ten points of pass rate."""
    margin: Positive | None = None
    """The largest difference that does not matter, for `no_worse` and `equivalent`."""
    stopping: Literal["fixed", "sequential"] = "fixed"
    """`fixed` runs every case. `sequential` ends once the answer is known."""
    secondary: tuple[str, ...] = ()
    """Measures that are reported too, and decide nothing."""

    @property
    def sequential(self) -> bool:
        return self.stopping == "sequential"

    def is_about(self, arm: str) -> bool:
        return arm in self.arms or not self.arms


class Deviation(Record, frozen=True):
    """An amendment to a sealed plan."""

    at: str
    why: str
    changes: tuple[str, ...]
    after_results: bool
    only_adds: bool
    """Nothing changed but that cases or repeats were added."""
    redefines_success: bool


class Try(Record, frozen=True, omit_defaults=False):
    """A run under a lock, as the ledger has it."""

    run: str
    started: str
    design: str
    """The digest of all that was sealed when it ran."""
    confirmatory: bool
    continues: str | None = None
    """The run whose trials it took over."""
    outcome: Outcome | None = None
    """None if it was abandoned."""
    seal: str | None = None
    results: tuple[str, ...] = ()


class Stage(Record, frozen=True):
    """What a sequential run had seen before its plan grew. Those cases keep those repeats in the test."""

    cases: int
    repeats: int


class Registration(Record, frozen=True, kw_only=True):
    lock: str
    """Names the experiment: the digest of the design as it was first sealed."""
    design: str
    committed: bool
    """The lock was in git's HEAD when the run began."""
    exploratory: tuple[str, ...] = ()
    """Why the run is not confirmatory."""
    deviations: tuple[Deviation, ...] = ()
    tries: tuple[Try, ...] = ()
    """The earlier runs under this lock."""
    standing: Try | None = None
    """The confirmatory run of this same design, which this one cannot replace."""
    stages: tuple[Stage, ...] = ()
