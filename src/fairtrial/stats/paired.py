"""Comparisons of two arms on the same cases."""

from collections.abc import Mapping, Sequence
from math import sqrt
from typing import NamedTuple

from fairtrial.stats.means import Estimate, over_cases, over_clusters, t_quantile, t_tail
from fairtrial.stats.proportions import wilson

LOSS_AND_WIN = (-1.0, 1.0)


class Interval(NamedTuple):
    low: float
    high: float
    p: float
    """Two-sided, against a difference of zero."""


def paired_interval(differences: Mapping[float, int], alpha: float = 0.05) -> Interval:
    """The t interval of the per-case differences (given as counts), with one made-up win and one made-up loss."""
    return _t_interval(over_cases(differences, LOSS_AND_WIN), alpha)


def clustered_interval(clusters: Sequence[Mapping[float, int]], alpha: float = 0.05) -> Interval:
    """The same, where only whole clusters are independent. With one case in each, the two agree."""
    return _t_interval(over_clusters(clusters, LOSS_AND_WIN), alpha)


def _t_interval(estimate: Estimate, alpha: float) -> Interval:
    mean, error, freedom = estimate
    half = t_quantile(freedom, alpha / 2) * error
    return Interval(max(-1.0, mean - half), min(1.0, mean + half), 2 * t_tail(freedom, abs(mean) / error))


def mcnemar(first_only: int, second_only: int) -> float:
    """The exact two-sided p."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(first_only, second_only), first_only + second_only, 0.5)))


def newcombe_paired(both: int, first_only: int, second_only: int, neither: int) -> tuple[float, float]:
    """Newcombe's method 10 for the first rate minus the second."""
    n = both + first_only + second_only + neither
    first, second = (both + first_only) / n, (both + second_only) / n
    cross: float = both * neither - first_only * second_only
    cross = max(cross - n / 2, 0) if cross > 0 else cross
    margins = n * n * sqrt(first * (1 - first) * second * (1 - second))
    phi = cross / margins if margins else 0.0
    (low1, high1), (low2, high2) = wilson(first, n), wilson(second, n)

    def reach(a: float, b: float) -> float:
        return sqrt(max(0.0, a * a - 2 * phi * a * b + b * b))

    return first - second - reach(first - low1, high2 - second), first - second + reach(high1 - first, second - low2)
