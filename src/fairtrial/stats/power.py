"""The chance that a design shows its claim, by a normal approximation to the tests that will really be used."""

from collections.abc import Callable
from math import exp, log, sqrt
from statistics import NormalDist

from fairtrial.stats.means import t_quantile
from fairtrial.stats.sequential import STAKES

_below = NormalDist().cdf


def fixed_power(n: float, mean: float, variance: float, floor: float, tail: float, *, bounded: bool = True) -> float:
    """That the lower bound over n differences is above `floor`. Bounded ones get the made-up win and loss."""
    whole = n + 2 * bounded
    if whole <= 1:
        return 0.0
    centre = n * mean / whole
    squares = max(0.0, n - 1) * variance + n * mean * mean + 2 * bounded - whole * centre * centre
    lead = centre - t_quantile(whole - 1, tail) * sqrt(max(0.0, squares) / (whole - 1) / whole) - floor
    return _below(lead / (sqrt(n * variance) / whole)) if variance > 0 else float(lead > 0)


def sequential_power(n: float, mean: float, variance: float, floor: float, tail: float) -> float:
    """That the bet is won within n cases. It counts on the best stake alone, so it errs on the low side."""
    gain, spread = (mean - floor) / (1 + floor), variance / (1 + floor) ** 2
    growths = ((log(1 + s * gain), s * s * spread / (1 + s * gain) ** 2) for s in STAKES)
    return max(_reaches(log(len(STAKES) / tail), level - noise / 2, noise, n) for level, noise in growths)


def _reaches(goal: float, drift: float, variance: float, steps: float) -> float:
    """That a random walk touches the goal within so many steps."""
    if variance <= 0:
        return float(drift * steps > goal)
    scale = sqrt(variance * steps)
    returns = _below((-goal - drift * steps) / scale)
    reflected = exp(min(0.0, 2 * drift * goal / variance + log(returns))) if returns > 0 else 0.0
    return min(1.0, _below((drift * steps - goal) / scale) + reflected)


def least(is_enough: Callable[[float], bool], low: float, high: float) -> float | None:
    """The smallest value from `low` to `high` that is enough, given that all larger ones are."""
    if not is_enough(high):
        return None
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high
