"""Intervals for one rate. These need neither NumPy nor SciPy, so a one-arm run loads neither."""

from collections.abc import Mapping
from math import sqrt

Z95 = 1.959963984540054


def wilson(rate: float, n: float, z: float = Z95) -> tuple[float, float]:
    spread = z * z / n
    centre = (rate + spread / 2) / (1 + spread)
    half = z * sqrt(rate * (1 - rate) / n + spread / (4 * n)) / (1 + spread)
    return 0.0 if rate == 0 else max(0.0, centre - half), 1.0 if rate == 1 else min(1.0, centre + half)


def rate_over_cases(cases: Mapping[tuple[int, int], int]) -> tuple[float, float, float]:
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
