"""Rates. Without clusters these need neither NumPy nor SciPy, so a plain one-arm run loads neither."""

from collections.abc import Mapping, Sequence
from math import comb, erfc, hypot, sqrt

from fairtrial.stats.means import over_clusters, t_quantile

Z95 = 1.959963984540054


def wilson(rate: float, n: float, z: float = Z95) -> tuple[float, float]:
    spread = z * z / n
    centre = (rate + spread / 2) / (1 + spread)
    half = z * sqrt(rate * (1 - rate) / n + spread / (4 * n)) / (1 + spread)
    return 0.0 if rate == 0 else max(0.0, centre - half), 1.0 if rate == 1 else min(1.0, centre + half)


def rate_over_cases(cases: Mapping[tuple[float, int], int]) -> tuple[float, float, float]:
    """The mean of the cases' pass rates, with its Wilson interval on the effective number of cases.

    `cases` counts the cases by (passed, decided) trials. Repeats add information only as far as they disagree,
    so the effective number lies between the cases and the trials.
    """
    n = sum(cases.values())
    total = sum(count * passed / decided for (passed, decided), count in cases.items())
    squares = sum(count * (passed / decided) ** 2 for (passed, decided), count in cases.items())
    trials = n * n / sum(count / decided for (_, decided), count in cases.items())
    # One made-up case at 0 and one at 1 keep a few cases that happen to agree from looking precise.
    mean = (total + 1) / (n + 2)
    variance = (squares + 1) / (n + 2) - mean * mean
    effective = min(trials, max(n, n * mean * (1 - mean) / variance))
    return total / n, *wilson(total / n, effective)


def rate_over_clusters(clusters: Sequence[Mapping[float, int]], rate: float) -> tuple[float, float]:
    """Wilson's interval on the number of independent cases that would be as precise as these clusters."""
    mean, error, freedom = over_clusters(clusters, (0.0, 1.0))
    return wilson(rate, max(1.0, mean * (1 - mean) / error**2), t_quantile(freedom, 0.025))


def all_of(k: int, hits: int, trials: int) -> float:
    """The chance that k trials drawn from these are all hits. With passes as the hits, it is pass^k."""
    return comb(hits, k) / comb(trials, k)


def newcombe_unpaired(first: float, n1: int, second: float, n2: int, z: float = Z95) -> tuple[float, float]:
    """Newcombe's method 10 for the first rate minus the second."""
    (low1, high1), (low2, high2) = wilson(first, n1, z), wilson(second, n2, z)
    return first - second - hypot(first - low1, high2 - second), first - second + hypot(high1 - first, second - low2)


def two_proportions(first: float, n1: int, second: float, n2: int) -> float:
    """The two-sided p of the pooled z test."""
    pooled = (first * n1 + second * n2) / (n1 + n2)
    variance = pooled * (1 - pooled) * (1 / n1 + 1 / n2)
    return erfc(abs(first - second) / sqrt(2 * variance)) if variance > 0 else 1.0
