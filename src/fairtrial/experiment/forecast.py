"""What a design can detect, and what it will cost, before anything is spent."""

from collections import Counter
from math import ceil, sqrt

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from fairtrial.analysis.contrasts import samples_of
from fairtrial.analysis.results import Results
from fairtrial.analysis.scores import Score, scored
from fairtrial.analysis.terms import Terms, terms_of
from fairtrial.errors import BadInput
from fairtrial.records.plans import PASS_RATE, Plan
from fairtrial.stats.means import over_cases
from fairtrial.stats.paired import LOSS_AND_WIN
from fairtrial.stats.power import fixed_power, least, sequential_power
from fairtrial.stats.proportions import wilson
from fairtrial.suite.cases import CaseSet

POWER = 0.8
MOST_CASES = 1_000_000
CLUSTER_CORRELATION = 0.1
"""Assumed, between the differences of two cases in one cluster."""


class Noise(Struct, frozen=True):
    """The variance of a case's difference. The defaults are for rates near a half, half of whose variance is luck."""

    between: float = 0.05
    """From cases that differ in their true effect. No number of repeats removes it."""
    within: float = 0.25
    """From luck, with one repeat."""
    pilot: str | None = None


class Need(Struct, frozen=True):
    repeats: int
    cases: int | None
    """None if no number would do."""
    cost: float | None


class Forecast(Struct, frozen=True, kw_only=True):
    name: str
    plan: Plan
    terms: Terms
    """For each comparison."""
    arms: list[str]
    cases: int
    repeats: int
    trials: int
    clusters: int | None = None
    noise: Noise | None = None
    """None if it cannot be known without a pilot."""
    detectable: float | None = None
    """The smallest effect, or margin, that is shown four times in five."""
    power: float | None = None
    """For the stated effect or margin."""
    settles_nothing: bool = False
    needs: list[Need] = []
    half_width: float | None = None
    """With one arm: of the pass rate's interval, at its widest."""
    cost: float | None = None
    seconds: float | None = None


class _Design(Struct, frozen=True):
    plan: Plan
    terms: Terms
    noise: Noise
    design_effect: float

    @property
    def bounded(self) -> bool:
        return self.plan.primary == PASS_RATE

    def power(self, cases: float, repeats: int, size: float) -> float:
        """`size` is the true effect for a claim of better. Else it is the margin, and the arms are truly equal."""
        mean, floor = (size, 0.0) if self.terms.claim == "better" else (0.0, -size)
        n, variance = cases / self.design_effect, self.noise.between + self.noise.within / repeats
        if self.bounded:
            variance, floor = min(variance, 1 - mean * mean), max(floor, -0.999)

        def one_side(tail: float) -> float:
            if self.plan.sequential:
                return sequential_power(n, mean, variance, floor, tail)
            return fixed_power(n, mean, variance, floor, tail, bounded=self.bounded)

        missed_above = 1 - one_side(self.terms.alpha / 2) if self.terms.claim == "equivalent" else 0
        return max(0.0, one_side(self.terms.tail) - missed_above)

    def detectable(self, cases: int, repeats: int) -> float | None:
        largest = 1.0 if self.bounded else 100 * sqrt(self.noise.between)
        return least(lambda size: self.power(cases, repeats, size) >= POWER, 0, largest)

    def cases_needed(self, repeats: int, size: float) -> int | None:
        needed = least(lambda cases: self.power(cases, repeats, size) >= POWER, 1, MOST_CASES)
        return None if needed is None else ceil(needed)


def forecast(cases: CaseSet, pilot: Results | None) -> Forecast:
    suite, plan = cases.suite, cases.suite.spec.plan or Plan()
    arms, n, repeats = [arm.name for arm in suite.arms], len(cases), suite.repeats
    terms = terms_of(plan, suite.spec.gate, plan.primary).shared_by(len(arms) - 1)
    cost, seconds = (_for_a_round(pilot, arms, name) if pilot else None for name in ("cost", "seconds"))
    sizes = _cluster_sizes(cases)
    design_effect = 1 + (sum(size * size for size in sizes) / n - 1) * CLUSTER_CORRELATION if sizes else 1.0
    found = Forecast(
        name=suite.name,
        plan=plan,
        terms=terms,
        arms=arms,
        cases=n,
        repeats=repeats,
        trials=n * repeats * len(arms),
        clusters=len(sizes) or None,
        cost=cost and cost * n * repeats,
        seconds=seconds and seconds * n * repeats / suite.concurrency,
    )
    if len(arms) == 1:
        return replace(found, half_width=0.5 - wilson(0.5, n / design_effect)[0])
    noise = _noise(pilot, plan.primary, arms)
    return _with_power(found, _Design(plan, terms, noise, design_effect), cost) if noise else found


def _with_power(found: Forecast, design: _Design, round_cost: float | None) -> Forecast:
    detectable = None if found.clusters == 1 else design.detectable(found.cases, found.repeats)
    found = replace(found, noise=design.noise, detectable=detectable, settles_nothing=detectable is None)
    size = found.plan.effect if found.terms.claim == "better" else found.terms.margin
    if size is None:
        return found
    choices = sorted({1, 3, 5, found.repeats}) if design.noise.within else [found.repeats]
    needed = {repeats: design.cases_needed(repeats, size) for repeats in choices}
    needs = [Need(repeats, n, n and round_cost and n * repeats * round_cost) for repeats, n in needed.items()]
    return replace(found, power=design.power(found.cases, found.repeats, size), needs=needs)


def _cluster_sizes(cases: CaseSet) -> list[int]:
    if (tag := cases.suite.spec.cluster) is None:
        return []
    return list(Counter((case.tags or {}).get(tag, index) for index, case in enumerate(cases)).values())


def _for_a_round(pilot: Results, arms: list[str], name: str) -> float | None:
    """For one trial on each arm. An arm that the pilot lacks is taken to be like its dearest."""
    each: dict[str, float] = {}
    for label, arm in pilot.summary.arms.items():
        if name not in arm.measures or (name == "cost" and arm.cost is None):
            return None
        measured = arm.measures[name]
        each[label] = ((arm.cost or 0) + (arm.judge_cost or 0)) / measured.n if name == "cost" else measured.mean
    return sum(each.get(arm, max(each.values())) for arm in arms)


def _noise(pilot: Results | None, measure: str, arms: list[str]) -> Noise | None:
    if pilot is None:
        return Noise() if measure == PASS_RATE else None
    known = list(pilot.summary.arms)
    names = [arm for arm in arms if arm in known] if len(set(arms) & set(known)) > 1 else known
    found = _rate_noise(pilot, names) if measure == PASS_RATE else _measure_noise(pilot, names, measure)
    return replace(found, pilot=pilot.run.manifest.id)


def _rate_noise(pilot: Results, names: list[str]) -> Noise:
    """Of the noisiest comparison. A pilot without repeats cannot show that they would help."""
    columns = [list(map(scored, pilot.tally.grid.rows(name))) for name in names]
    if not all(any(score.decided for score in column) for column in columns):
        raise BadInput(f"--pilot: an arm of {pilot.run.manifest.id} has no decided trial, so it tells nothing.")
    luck = [_luck(column) for column in columns]
    if len(columns) == 1:
        return Noise() if luck[0] is None else Noise(within=2 * luck[0])
    found = []
    for column, own_luck in zip(columns[1:], luck[1:], strict=True):
        gaps = Counter(b.mean - a.mean for a, b in zip(columns[0], column, strict=True) if a.decided and b.decided)
        total = over_cases(gaps, LOSS_AND_WIN).error ** 2 * (gaps.total() + 2)
        within = (luck[0] or 0) + (own_luck or 0)
        found.append(Noise(max(0.0, total - within / pilot.run.manifest.repeats), within))
    return max(found, key=lambda noise: noise.between + noise.within)


def _luck(scores: list[Score]) -> float | None:
    """The variance of one trial about its case's own rate."""
    spreads = [s.mean * (1 - s.mean) * s.decided / (s.decided - 1) for s in scores if s.decided > 1]
    return sum(spreads) / len(spreads) if spreads else None


def _measure_noise(pilot: Results, names: list[str], measure: str) -> Noise:
    first, *others = (samples_of(pilot.tally, name, measure).means(pilot.tally.grid.kept) for name in names)
    gaps = [gap[~np.isnan(gap)] for gap in (other - first for other in others)]
    if not gaps or min(map(len, gaps)) < 2:
        raise BadInput(f"--pilot: {pilot.run.manifest.id} must have `{measure}` on two arms, for two cases or more.")
    return Noise(max(1e-18, *(float(gap.var(ddof=1)) for gap in gaps)), 0)
