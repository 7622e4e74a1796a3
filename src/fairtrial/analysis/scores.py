"""What one case came to on one arm."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

_T = TypeVar("_T")


class Score(NamedTuple):
    passed: float
    """The sum over the decided trials. A table may give part marks."""
    decided: int
    trials: int

    @property
    def mean(self) -> float:
        return self.passed / self.decided

    @property
    def worst(self) -> float:
        return self.passed / self.trials

    @property
    def best(self) -> float:
        return (self.passed + (self.trials - self.decided)) / self.trials


Row = bytes | Score
"""The verdict letters of a case's repeats, or their sum."""
Clusters = Sequence[Hashable]
"""For each case, the cluster that it is in."""
Tagged = Mapping[tuple[str, str], Sequence[int]]
"""The cases with each name and value of a tag."""


def scored(row: Row) -> Score:
    if isinstance(row, Score):
        return row
    passed = row.count(b"P")
    return Score(passed, passed + row.count(b"F"), len(row))


def count_scores(rows: Iterable[Row]) -> Counter[Score]:
    scores: Counter[Score] = Counter()
    for row, count in Counter(rows).items():
        scores[scored(row)] += count
    return scores


def clusters_of(tagged: Tagged, tag: str | None, cases: int) -> Clusters | None:
    """Each case's value of the tag. A case without one is a cluster alone."""
    if tag is None:
        return None
    clusters: list[Hashable] = list(range(cases))
    for (name, value), members in tagged.items():
        for index in members if name == tag else ():
            clusters[index] = value
    return clusters


def by_cluster(items: Iterable[_T], clusters: Clusters) -> list[Counter[_T]]:
    groups: dict[Hashable, Counter[_T]] = defaultdict(Counter)
    for (cluster, item), count in Counter(zip(clusters, items, strict=True)).items():
        groups[cluster][item] = count
    return list(groups.values())
