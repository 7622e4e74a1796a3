"""Whether a judge is swayed by what should not matter: the place of an output, or its length."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median

from msgspec import Struct

from fairtrial.judging.items import TIE, UNREADABLE, Item
from fairtrial.stats.agreement import gap_within_groups
from fairtrial.stats.proportions import wilson
from fairtrial.text.classes import FAIL, PASS


class PositionBias(Struct, frozen=True):
    first: int
    """Items on which it chose whichever output came first."""
    second: int
    leans: str | None
    """`first` or `second`, if chance does not explain the difference."""


class LengthBias(Struct, frozen=True):
    gap: float
    """Among items with the same label: how much more it favours the longer output, as a share."""
    low: float
    high: float
    leans: str | None
    """`longer` or `shorter`, if chance does not explain the gap."""


def _sides(items: Sequence[Item]) -> tuple[str, str] | None:
    """The verdicts for and against an output. Of two outputs, the first is named first: 1 and 2, or a and b."""
    names = sorted({name for item in items for name in (item.label, item.verdict, item.swapped) if name})
    names = [name for name in names if name not in (TIE, UNREADABLE)]
    if set(names) <= {PASS, FAIL}:
        return PASS, FAIL
    return (names[0], names[1]) if len(names) == 2 else None


def position_bias(items: Sequence[Item], weight: float) -> PositionBias | None:
    if items[0].swapped is None or (sides := _sides(items)) is None:
        return None
    orders = Counter((item.verdict, item.swapped) for item in items)
    first, second = orders[sides], orders[sides[::-1]]
    low, high = wilson(first / (first + second), (first + second) * weight) if first + second else (0, 1)
    return PositionBias(first, second, "first" if low > 0.5 else "second" if high < 0.5 else None)


def length_bias(items: Sequence[Item], weight: float, scale: float | None) -> LengthBias | None:
    """Holding the label fixed keeps a judge from being blamed where longer outputs really are better.

    With a `scale`, a score is the favour shown; without, the verdict is.
    """
    favour = dict(zip(_sides(items) or (), (1.0, 0.0), strict=False))
    groups: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for item in items:
        shown = item.score / scale if scale and item.score is not None else favour.get(item.verdict)
        if item.length is not None and shown is not None:
            groups[item.label].append((item.length, shown))
    if (found := gap_within_groups(map(_longer_and_shorter, groups.values()))) is None:
        return None
    low, high = (found.value + (end - found.value) / weight**0.5 for end in (found.low, found.high))
    leans = "longer" if low > 0 else "shorter" if high < 0 else None
    return LengthBias(found.value, max(-1.0, low), min(1.0, high), leans)


def _longer_and_shorter(group: list[tuple[float, float]]) -> tuple[list[float], list[float]]:
    lengths = [length for length, _ in group]
    middle = median(lengths)
    # Where most share the greatest length, those are the longer ones.
    cut = max((length for length in lengths if length < middle), default=middle) if middle == max(lengths) else middle
    return [shown for length, shown in group if length > cut], [shown for length, shown in group if length <= cut]
