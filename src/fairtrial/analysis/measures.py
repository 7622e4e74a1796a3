"""Time, tokens, cost and metrics over an arm's trials. What was not measured is unknown, never zero."""

import math
from collections.abc import Iterable

from msgspec import Struct


class Measure(Struct, frozen=True):
    n: int
    """Trials on which it was measured."""
    total: float
    mean: float
    q1: float
    median: float
    q3: float
    p95: float


class Contrast(Struct, frozen=True):
    """An arm against its baseline on one measure, over the cases that have it on both."""

    measure: str
    baseline: str
    arm: str
    cases: int
    missing: int
    """Trials on which it was not measured."""
    before: float | None = None
    after: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None


def known(values: Iterable[float]) -> list[float]:
    """Sorted, and without the unknown ones."""
    return sorted([value for value in values if value == value])


def quantile(ordered: list[float], share: float) -> float:
    position = share * (len(ordered) - 1)
    below = ordered[math.floor(position)]
    return below + (ordered[math.ceil(position)] - below) * (position % 1)


def statistic(name: str, ordered: list[float]) -> float:
    """`mean`, `total`, `median`, `min`, `max`, or a percentile such as `p95`."""
    if name in ("mean", "total"):
        return math.fsum(ordered) / (len(ordered) if name == "mean" else 1)
    shares = {"min": 0.0, "median": 0.5, "max": 1.0}
    return quantile(ordered, shares[name] if name in shares else int(name[1:]) / 100)


def measure(values: Iterable[float]) -> Measure | None:
    ordered = known(values)
    names = ("total", "mean", "p25", "median", "p75", "p95")
    return Measure(len(ordered), *(statistic(name, ordered) for name in names)) if ordered else None
