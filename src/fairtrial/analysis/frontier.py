"""A sweep's trade of quality against cost and time, and the cheapest arm that is not worse than the best."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.analysis.comparison import Decision, Side, compare_on
from fairtrial.analysis.measures import Measure
from fairtrial.analysis.rates import pass_rate
from fairtrial.analysis.scores import Score, scored
from fairtrial.analysis.terms import Terms

PRICES = ("cost", "tokens", "seconds")
"""The first that every candidate measured says which is cheapest."""
SAME_PRICE = 1.05


class Point(Struct, frozen=True):
    arm: str
    quality: float
    """The pass rate with undecided trials counted as failed."""
    cost: float | None
    """Like tokens and seconds, the mean for a trial."""
    tokens: float | None
    seconds: float | None
    not_worse: bool
    """Within the margin of the best arm. With no margin: the data cannot tell it from the best, so it ties."""
    may_lose: float | None
    """The most that it may be worse than the best arm."""
    on_frontier: bool = False
    """No other arm is at least as good, as cheap and as quick, and better in one of those."""


class Frontier(Struct, frozen=True):
    points: list[Point]
    best: list[str]
    """The arms with the highest rate."""
    cheapest: list[str]
    """Of those that are not worse. More than one are a tie."""
    by: str | None
    margin: float | None
    cases: int


def frontier(sides: Sequence[Side], measures: Mapping[str, Mapping[str, Measure]], terms: Terms) -> Frontier | None:
    """`measures` are by arm. None if no arm passed anything."""
    quality = {side.name: pass_rate(side.rows).worst for side in sides}
    top = max(sides, key=lambda side: quality[side.name])
    if not quality[top.name]:
        return None
    # The best arm is picked from the data, so any pair might have been the one compared.
    terms = Terms(terms.alpha, terms.margin).shared_by(len(sides) * (len(sides) - 1) // 2)
    points = []
    for side in sides:
        means = {name: measure.mean for name, measure in measures[side.name].items()}
        prices = means.get("cost"), means.get("tokens"), means.get("seconds")
        points.append(Point(side.name, quality[side.name], *prices, *_against(top, side, terms)))
    axes = [name for name in PRICES if all(getattr(point, name) is not None for point in points)]
    axes = [name for name in axes if name != "tokens" or "cost" not in axes]
    points = [replace(point, on_frontier=not any(_beats(other, point, axes) for other in points)) for point in points]
    best = [name for name, rate in quality.items() if rate == quality[top.name]]
    return Frontier(points, best, *_cheapest([p for p in points if p.not_worse]), terms.margin, len(top.rows))


def _against(top: Side, side: Side, terms: Terms) -> tuple[bool, float | None]:
    if side is top:
        return True, 0.0
    found = compare_on(terms, top, side)
    if found.low is None:
        return False, None
    if terms.margin:
        return found.low > -terms.margin, -found.low
    # Undecided trials widen an interval, and must not win an arm a tie by that.
    settled = compare_on(terms, _failing_undecided(top), _failing_undecided(side)) if found.undecided_trials else found
    return settled.decision is not Decision.WORSE, -found.low


def _failing_undecided(side: Side) -> Side:
    return replace(side, rows=[Score(passed, trials, trials) for passed, _, trials in map(scored, side.rows)])


def _beats(one: Point, other: Point, axes: list[str]) -> bool:
    gains = [one.quality - other.quality, *(getattr(other, name) - getattr(one, name) for name in axes)]
    return bool(min(gains) >= 0 < max(gains))


def _cheapest(candidates: list[Point]) -> tuple[list[str], str | None]:
    for name in PRICES:
        prices = {point.arm: getattr(point, name) for point in candidates}
        if None not in prices.values():
            ranked = sorted(prices, key=prices.__getitem__)
            return [arm for arm in ranked if prices[arm] <= prices[ranked[0]] * SAME_PRICE], name
    return [], None
