"""Whether work went on after archived cards, by git alone, with the window before each card as a control."""

from collections import Counter
from pathlib import Path

from msgspec import Struct

from fairtrial.errors import BadInput
from fairtrial.handoff.fates import (
    Ending,
    Fate,
    Rate,
    Reason,
    Window,
    cards_in,
    consumed_fates,
    continuation,
    count_outcomes,
)
from fairtrial.stats.paired import newcombe_paired
from fairtrial.stats.proportions import newcombe_unpaired


class Difference(Struct, frozen=True):
    estimate: float
    low: float
    high: float


class ByEvidence(Struct, frozen=True):
    threshold: int
    """Cards with at least this many tags have more."""
    more: Rate
    fewer: Rate
    difference: Difference


class Backtest(Struct, frozen=True):
    outcomes: dict[Ending, int]
    reasons: dict[Ending, dict[Reason, int]]
    window_days: float
    continuation: Rate
    control: Rate
    lift: Difference | None
    """Continuation less the control, paired by card."""
    evidence: ByEvidence | None
    """None if all cards have the same number of tags."""
    cards: list[Fate]


def backtest(archived: Path, window: Window) -> Backtest:
    if not (cards := cards_in(archived)):
        raise BadInput(f"{archived}: there is no card (*.md) in this folder.")
    fates = consumed_fates(cards, window)
    measured = [fate for fate in fates if fate.outcome is not Ending.UNMEASURABLE]
    pairs = Counter((fate.outcome is Ending.SURVIVED, fate.before) for fate in measured)
    table = [pairs[after, before] for after in (True, False) for before in (True, False)]
    lift = None
    if measured:
        lift = Difference(
            (table[1] - table[2]) / len(measured), *newcombe_paired(table[0], table[1], table[2], table[3])
        )
    counts = count_outcomes(fates, [Ending.SURVIVED, Ending.DIED, Ending.UNMEASURABLE])
    control = Rate.of(table[0] + table[2], len(measured))
    return Backtest(*counts, window.days, continuation(fates), control, lift, _by_evidence(measured), fates)


def _by_evidence(measured: list[Fate]) -> ByEvidence | None:
    """The cards are split as near to halves as their tags allow. The split never looks at the outcomes."""
    tags = [fate.evidence_tags or 0 for fate in measured]
    if not (splits := sorted(set(tags))[1:]):
        return None
    threshold = min(splits, key=lambda least: abs(2 * sum(count >= least for count in tags) - len(tags)))
    more, fewer = (
        continuation([fate for fate, count in zip(measured, tags, strict=True) if (count >= threshold) == side])
        for side in (True, False)
    )
    rates = more.estimate or 0, fewer.estimate or 0
    bounds = newcombe_unpaired(rates[0], more.n, rates[1], fewer.n)
    return ByEvidence(threshold, more, fewer, Difference(rates[0] - rates[1], *bounds))
