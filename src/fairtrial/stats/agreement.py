"""How far two or more graders agree, beyond chance. A figure that the data leave undefined is None."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from math import atanh, fsum, sqrt, tanh
from typing import Any, NamedTuple

from fairtrial.stats.proportions import Z95, wilson


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def cohen_kappa(table: Mapping[tuple[str, str], float]) -> float | None:
    """From the count of each pair of classes."""
    agreed, chance = _agreed_and_chance(table)
    return (agreed - chance) / (1 - chance) if chance < 1 else None


def _margins(table: Mapping[tuple[str, str], float]) -> tuple[Counter[str], Counter[str]]:
    rows: Counter[Any] = Counter()
    columns: Counter[Any] = Counter()
    for (row, column), count in table.items():
        rows.update({row: count})
        columns.update({column: count})
    return rows, columns


def _agreed_and_chance(table: Mapping[tuple[str, str], float]) -> tuple[float, float]:
    n, (rows, columns) = sum(table.values()), _margins(table)
    agreed = sum(count for (row, column), count in table.items() if row == column)
    return (agreed / n, sum(count * columns[name] for name, count in rows.items()) / n / n) if n else (0, 1)


def kappa_interval(table: Mapping[tuple[str, str], float]) -> tuple[float, float]:
    """The 95% interval, with the large-sample variance of Fleiss, Cohen and Everitt. Kappa must be defined.

    As in Agresti and Coull's interval, four made-up items are added, half of them in disagreement. Without them,
    a few items that happen to agree give an interval of no width.
    """
    first, second = (*(name for name, _ in _margins(table)[0].most_common(2)), "\0")[:2]
    padded = dict(table)
    for cell in ((row, column) for row in (first, second) for column in (first, second)):
        padded[cell] = padded.get(cell, 0) + 1
    n, (rows, columns), (agreed, chance) = sum(padded.values()), _margins(padded), _agreed_and_chance(padded)
    kappa = (agreed - chance) / (1 - chance)
    squares = fsum(
        count / n * ((row == column) - (columns[row] + rows[column]) / n * (1 - kappa)) ** 2
        for (row, column), count in padded.items()
    )
    half = Z95 * sqrt(max(0.0, squares - (kappa - chance * (1 - kappa)) ** 2) / n) / (1 - chance)
    plain = cohen_kappa(table) or 0.0
    return max(-1.0, min(plain, kappa - half)), min(1.0, max(plain, kappa + half))


def krippendorff_alpha(units: Iterable[Sequence[Any]], level: str = "nominal") -> float | None:
    """Each unit lists the values that it was given, without the gaps. They are numbers, unless `level` is nominal."""
    paired = Counter(tuple(unit) for unit in units if len(unit) > 1)
    values = [value for unit, count in paired.items() for value in unit * count]
    if len(set(values)) < 2:
        return None
    if level == "ordinal":
        # Krippendorff's ordinal distance is the interval distance between mid-ranks.
        rank = _mid_ranks(values)
        return krippendorff_alpha(([rank[value] for value in unit] for unit in paired.elements()), "interval")
    spread = _unequal_pairs if level == "nominal" else _squared_differences
    observed = fsum(count * spread(unit) / (len(unit) - 1) for unit, count in paired.items())
    expected = spread(values) / (len(values) - 1)
    return 1 - observed / expected if expected else None


def _unequal_pairs(values: Sequence[Hashable]) -> float:
    return len(values) ** 2 - sum(count * count for count in Counter(values).values())


def _squared_differences(values: Sequence[float]) -> float:
    mean = fsum(values) / len(values)
    return 2 * len(values) * fsum((value - mean) ** 2 for value in values)


def _mid_ranks(values: Iterable[float]) -> dict[float, float]:
    ranks, below = {}, 0
    for value, count in sorted(Counter(values).items()):
        ranks[value] = below + (count + 1) / 2
        below += count
    return ranks


def spearman(first: Sequence[float], second: Sequence[float], weight: float = 1) -> Estimate | None:
    """The rank correlation, with Bonett and Wright's 95% interval, in which a pair counts as `weight` of one."""
    from statistics import correlation

    if len(set(first)) < 2 or len(set(second)) < 2:
        return None
    x, y = (list(map(_mid_ranks(values).__getitem__, values)) for values in (first, second))
    rho, n = max(-1.0, min(1.0, correlation(x, y))), len(x) * weight
    if n <= 3:
        return Estimate(rho, -1.0, 1.0)
    # A perfect order of a few items happens by chance, so it is pulled in as if one more item had not fitted.
    centre, half = atanh(rho * n / (n + 1)), Z95 * sqrt((1 + rho * rho / 2) / (n - 3))
    return Estimate(rho, min(rho, tanh(centre - half)), max(rho, tanh(centre + half)))


class Stratum(NamedTuple):
    """The trials to which a judge gave one verdict."""

    share: float
    """Of the whole run."""
    rate: float | None
    """The share of its labelled trials that truly pass; None if it has none."""
    labelled: float
    """How many independent labels that rests on; infinite where no judge had a say."""


def corrected_rate(strata: Sequence[Stratum], cases: int) -> Estimate:
    """The pass rate that labels on the whole run would give, from labels on a random part of each stratum.

    The 95% interval joins each stratum's own Wilson interval to the error of having only so many cases, as in
    Newcombe's square-and-add method. A stratum with no labels may be anything.
    """
    known = [(part.share, part.rate, part.labelled) for part in strata if part.rate is not None]
    unknown = fsum(part.share for part in strata if part.rate is None)
    least = fsum(share * rate for share, rate, _ in known)
    value = min(1.0, least + unknown / 2)
    below = above = Z95**2 * fsum(share * (rate - value) ** 2 for share, rate, _ in known) / cases
    for share, rate, labelled in known:
        low, high = wilson(rate, labelled)
        below, above = below + (share * (rate - low)) ** 2, above + (share * (high - rate)) ** 2
    # Even labels on every trial would leave this much open.
    floor, ceiling = wilson(value, cases)
    low, high = min(floor, least - sqrt(below)), max(ceiling, least + unknown + sqrt(above))
    return Estimate(value, max(0.0, low), min(1.0, high))


def gap_within_groups(groups: Iterable[tuple[Sequence[float], Sequence[float]]]) -> Estimate | None:
    """The mean of each group's first values minus that of its second, pooled as Mantel and Haenszel do.

    The values lie between 0 and 1. For the 95% interval each side gets a made-up 0 and 1, as in Agresti and Caffo's.
    """
    usable = [(first, second) for first, second in groups if first and second]
    weights = [len(first) * len(second) / (len(first) + len(second)) for first, second in usable]
    gap = variance = 0.0
    for weight, (first, second) in zip(weights, usable, strict=True):
        gap += weight / sum(weights) * (fsum(first) / len(first) - fsum(second) / len(second))
        variance += (weight / sum(weights)) ** 2 * (_variance_of_mean(first) + _variance_of_mean(second))
    half = Z95 * sqrt(variance)
    return Estimate(gap, max(-1.0, gap - half), min(1.0, gap + half)) if usable else None


def _variance_of_mean(values: Sequence[float]) -> float:
    padded = [*values, 0.0, 1.0]
    return _squared_differences(padded) / 2 / len(padded) ** 3
