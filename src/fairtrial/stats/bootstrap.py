"""A seeded bootstrap for the mean of paired differences that have no bounds, such as time or cost."""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from fairtrial.stats.means import t_quantile, t_tail
from fairtrial.stats.paired import Interval

RESAMPLES = 1999
MAX_UNITS = 1000
"""More units than this are pooled at random into this many, which leaves the error of a mean as it is."""


def paired_bootstrap(
    differences: NDArray[np.float64], clusters: NDArray[np.intp] | None = None, alpha: float = 0.05, seed: int = 0
) -> Interval | None:
    """The symmetric bootstrap-t interval, never narrower than the t interval. It resamples cases, or whole clusters.

    None if none differs, or if there are so few that even their all agreeing could be chance.
    """
    random = np.random.default_rng(seed % 2**64)
    units = np.arange(len(differences)) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    n = int(units.max(initial=-1)) + 1
    if 2 * 0.5**n > alpha:
        return None
    if n > MAX_UNITS:
        units, n = random.permutation(n)[units] % MAX_UNITS, MAX_UNITS
    totals, sizes = (np.bincount(units, weights).astype(float) for weights in (differences, None))
    mean, error = map(float, _mean_and_error(totals, sizes))
    if error <= abs(mean) * 1e-12:
        return Interval(mean, mean, 2 * 0.5**n) if mean else None
    draws = random.integers(n, size=(RESAMPLES, n))
    means, errors = _mean_and_error(totals[draws], sizes[draws])
    # A resample of equal values has no spread of its own, so each borrows one case's worth.
    pivots = np.sort(np.abs(means - mean) / np.sqrt(errors**2 + error**2 / n))
    rank = min(RESAMPLES, ceil((1 - alpha) * (RESAMPLES + 1)))
    half = max(float(pivots[rank - 1]), t_quantile(n - 1, alpha / 2)) * error
    beyond = int(np.count_nonzero(pivots >= abs(mean) / error))
    resampled = (beyond + 1) / (RESAMPLES + 1) if beyond else 0.0
    return Interval(mean - half, mean + half, max(resampled, 2 * t_tail(n - 1, abs(mean) / error)))


def _mean_and_error(
    totals: NDArray[np.floating], sizes: NDArray[np.floating]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Along the last axis."""
    n, cases = totals.shape[-1], sizes.sum(-1)
    mean = totals.sum(-1) / cases
    squares = ((totals - sizes * mean[..., None]) ** 2).sum(-1)
    return mean, np.sqrt(squares * n / (n - 1)) / cases
