"""An arm against its baseline on time, tokens, cost or a metric. This loads NumPy."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairtrial.analysis.comparison import Side
from fairtrial.analysis.measures import Contrast
from fairtrial.analysis.scores import Clusters, count_scores
from fairtrial.analysis.tally import Tally
from fairtrial.analysis.terms import Terms
from fairtrial.stats.bootstrap import paired_bootstrap


class Samples(NamedTuple):
    """The trials on which one arm measured one thing."""

    cases: NDArray[np.intp]
    values: NDArray[np.float64]

    def means(self, count: int) -> NDArray[np.float64]:
        """For each of the first `count` cases; NaN where there is none."""
        totals, trials = (np.bincount(self.cases, weights, count)[:count] for weights in (self.values, None))
        return np.where(trials > 0, totals / np.maximum(trials, 1), np.nan)


def samples_of(tally: Tally, arm: str, name: str) -> Samples:
    values = np.array(tally.arms[arm].at_work(name), dtype=float)
    slots = np.flatnonzero(np.isfinite(values))
    return Samples(slots // tally.grid.repeats, values[slots])


def contrast(
    name: str, sides: tuple[Side, Side], samples: tuple[Samples, Samples], terms: Terms, seed: int
) -> Contrast:
    """Pairs the cases' means. The samples number the cases as the sides do."""
    baseline, arm = sides
    old, new = (each.means(len(arm.rows)) for each in samples)
    paired = np.flatnonzero(~np.isnan(new - old))
    due = sum(score.trials * count for side in sides for score, count in count_scores(side.rows).items())
    missing = max(0, due - sum(int(np.count_nonzero(each.cases < len(arm.rows))) for each in samples))
    about = name, baseline.name, arm.name, len(paired), missing
    if not len(paired) or baseline.broken or arm.broken:
        return Contrast(*about)
    before, after = float(old[paired].mean()), float(new[paired].mean())
    clusters = None if arm.clusters is None else _numbered(arm.clusters)[paired]
    interval = paired_bootstrap((new - old)[paired], clusters, 2 * terms.tail, seed)
    low, high, p = interval or (None, None, None)
    return Contrast(*about, before, after, after - before, low, high, p)


def _numbered(clusters: Clusters) -> NDArray[np.intp]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(cluster, len(numbers)) for cluster in clusters], dtype=np.intp)
