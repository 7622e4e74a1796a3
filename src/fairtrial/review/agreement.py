"""How far the judges agree. It is recorded with each round, and never changes the gate."""

import random
import statistics
from collections.abc import Sequence

from msgspec import Struct

from fairtrial.review.findings import normalised
from fairtrial.review.rubric import Facts, Opinion, Rubric, rule

DRAWS = 2000


class ScoreStatistics(Struct, frozen=True):
    n: int
    mean: float
    median: float
    deviation: float | None
    """The sample's standard deviation, which one score does not have."""
    min: float
    max: float
    range: float
    low: float
    high: float
    """With `low`, the 95% percentile bootstrap interval of the mean."""


def score_statistics(scores: Sequence[float], seed: int = 0) -> ScoreStatistics:
    ordered, draw = sorted(scores), random.Random(seed).choices
    means = [statistics.fmean(draw(ordered, k=len(ordered))) for _ in range(DRAWS)]
    low, *_, high = statistics.quantiles(means, n=40, method="inclusive")
    return ScoreStatistics(
        len(ordered),
        round(statistics.fmean(ordered), 4),
        statistics.median(ordered),
        round(statistics.stdev(ordered), 4) if len(ordered) > 1 else None,
        ordered[0],
        ordered[-1],
        round(ordered[-1] - ordered[0], 4),
        round(low, 4),
        round(high, 4),
    )


def disagreements(rubric: Rubric, opinions: Sequence[Opinion], facts: Facts) -> list[str]:
    scores = sorted(opinion.clamped for opinion in opinions)
    found = []
    if scores[-1] - scores[0] > rubric.disagreement_points:
        found.append(f"their scores run from {scores[0]:g} to {scores[-1]:g}")
    if len({frozenset(map(normalised, opinion.must_fix)) for opinion in opinions}) > 1:
        found.append("their must-fix lists differ")
    if len({rule(rubric, [opinion], facts).passed for opinion in opinions}) > 1:
        found.append("their verdicts differ")
    return found
