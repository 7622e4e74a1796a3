"""The mean of bounded scores and its standard error, over cases or over clusters of cases.

One made-up case at each end of the scale joins the real ones. Without those two, a few cases that happen to
agree would look exact.
"""

from collections.abc import Mapping, Sequence
from math import inf, sqrt
from typing import NamedTuple


class Estimate(NamedTuple):
    mean: float
    error: float
    freedom: float
    """Degrees of freedom."""


def over_cases(values: Mapping[float, int], ends: tuple[float, float]) -> Estimate:
    """`values` counts the cases by their score."""
    n = sum(values.values()) + 2
    mean = (sum(value * count for value, count in values.items()) + sum(ends)) / n
    squares = sum((value - mean) ** 2 * count for value, count in (*values.items(), *((end, 1) for end in ends)))
    return Estimate(mean, sqrt(squares / (n - 1) / n), n - 1)


def over_clusters(clusters: Sequence[Mapping[float, int]], ends: tuple[float, float]) -> Estimate:
    """The cluster-robust error, corrected for few and unequal clusters. One cluster alone tells nothing.

    Each made-up case weighs as many cases as move together: the design effect.
    """
    groups = [(sum(cases.values()), sum(value * count for value, count in cases.items())) for cases in clusters]
    n = sum(size for size, _ in groups)
    mean = sum(total for _, total in groups) / n
    if len(groups) < 2:
        return Estimate(mean, inf, 1)
    between = sum((total - size * mean) ** 2 for size, total in groups)
    within = sum((value - mean) ** 2 * count for cases in clusters for value, count in cases.items())
    usual_size = n / len(groups)
    weight = min(usual_size, max(1.0, (between + 2 * usual_size) / (within + 2)))
    weighted = [*groups, *((weight, weight * end) for end in ends)]
    whole = n + 2 * weight
    centre = sum(total for _, total in weighted) / whole
    robust = sum((total - size * centre) ** 2 / (1 - size / whole) for size, total in weighted)
    # Clusters that happen to agree must not make the cases look better than independent ones.
    independent = (within + n * (mean - centre) ** 2 + sum((end - centre) ** 2 for end in ends)) * (n + 2) / (n + 1)
    effective_clusters = n * n / sum(size * size for size, _ in groups)
    return Estimate(centre, max(sqrt(robust) / whole, sqrt(independent) / (n + 2)), effective_clusters + 1)


def t_quantile(freedom: float, tail: float) -> float:
    """The value that Student's t exceeds with probability `tail`."""
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, tail))


def t_tail(freedom: float, value: float) -> float:
    from scipy.special import stdtr

    return float(stdtr(freedom, -value))
