"""Rates and differences for the cases with each tag. They describe; no claim rests on them."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.analysis.comparison import Comparison, Side, compare_on
from fairtrial.analysis.rates import PassRate, pass_rate
from fairtrial.analysis.scores import Tagged
from fairtrial.analysis.terms import Terms

MAX_VALUES = 100
"""A tag with more values than this is an id, and no way to group cases."""


class Slice(Struct, frozen=True):
    tag: str
    value: str
    cases: int
    arms: dict[str, PassRate]
    comparisons: list[Comparison]
    """All the slices share one alpha, so that looking at many finds no more by chance than looking at one."""


def slices(sides: Sequence[Side], tagged: Tagged, terms: Terms | None, cluster: str | None = None) -> list[Slice]:
    """The first side is the baseline. With no `terms`, nothing is compared."""
    values = Counter(tag for tag, _ in tagged)
    chosen = {key: cases for key, cases in sorted(tagged.items()) if cases and values[key[0]] <= MAX_VALUES}
    found = []
    for (tag, value), cases in chosen.items():
        # A slice that is one whole cluster describes only that cluster.
        parts = [(replace(side, clusters=None) if tag == cluster else side).part(cases) for side in sides]
        rates = {part.name: pass_rate(part.rows, part.clusters) for part in parts}
        comparisons = [compare_on(terms.shared_by(len(chosen)), parts[0], part) for part in parts[1:]] if terms else []
        found.append(Slice(tag, value, len(cases), rates, comparisons))
    return found
