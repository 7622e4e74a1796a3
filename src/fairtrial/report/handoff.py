"""The handoff map as a funnel, and the backtest, for the terminal and as a page."""

from fairtrial.handoff.backtest import Backtest, Difference
from fairtrial.handoff.death_map import HandoffMap
from fairtrial.handoff.fates import Ending, Rate
from fairtrial.records.verdicts import Outcome
from fairtrial.report import terminal
from fairtrial.report.wording import percent, points
from fairtrial.text.values import plural

_BAR = 30
_STAGES = {
    "attempted": Ending.WRITE_REJECTED,
    "written": Ending.READ_SKIPPED,
    "readable": Ending.IN_INBOX,
    "picked up": Ending.UNMEASURABLE,
    "measurable": Ending.DIED,
    "went on": None,
}
"""Each stage of the funnel, and the outcome of the cards that go no further."""


def _rate(rate: Rate) -> str:
    return f"{percent(rate.estimate)} of {plural(rate.n, 'card')} ({percent(rate.low)} to {percent(rate.high)})"


def _difference(difference: Difference) -> str:
    clear = "" if difference.low > 0 or difference.high < 0 else ", which may be chance"
    return f"{points(difference.estimate)} points, {points(difference.low)} to {points(difference.high)}{clear}"


def _headline(found: HandoffMap | Backtest) -> str:
    if not found.continuation.n:
        return "No consumed card can be measured, so continuation is unknown."
    return f"Work went on within {found.window_days:g} days for {_rate(found.continuation)}."


def _funnel(found: HandoffMap) -> list[tuple[str, float, str]]:
    """Each stage, its share of all cards, and its count in words."""
    total = left = sum(found.outcomes.values())
    stages = []
    for stage, ending in _STAGES.items():
        lost = found.outcomes[ending] if ending else 0
        stages.append((stage, left / (total or 1), f"{left:,}" + (f", then {lost:,} {ending}" if lost else "")))
        left -= lost
    return stages


def _outcomes(found: HandoffMap | Backtest) -> list[list[str]]:
    reasons = {key: ", ".join(f"{n:,} {why}" for why, n in counts.items()) for key, counts in found.reasons.items()}
    return [["outcome", "cards", "reasons"], *([key, f"{n:,}", reasons[key]] for key, n in found.outcomes.items())]


def _remarks(found: HandoffMap | Backtest) -> list[str]:
    if isinstance(found, HandoffMap):
        counts = {
            "Zombies (picked up, and still in the inbox)": found.zombies,
            "Unreadable lines in the lifecycle log": found.unreadable_lines,
            "Unreadable relay records": found.unreadable_relays,
            "Events of an unknown kind": found.unknown_events,
            "Picked-up cards that the folder no longer holds": found.rotated_out,
        }
        return [f"{what}: {count:,}." for what, count in counts.items() if count]
    if found.lift is None:
        return []
    control = f"Control: in the window before the card, the same rule holds for {_rate(found.control)}."
    lines = [control, f"After less before: {_difference(found.lift)}."]
    if (split := found.evidence) is None:
        return [*lines, "All cards have as many evidence tags, so their effect cannot be measured."]
    groups = f"With {split.threshold} or more evidence tags: {_rate(split.more)}. With fewer: {_rate(split.fewer)}."
    return [*lines, groups, f"More less fewer: {_difference(split.difference)}."]


def handoff_text(found: HandoffMap | Backtest) -> str:
    funnel = _funnel(found) if isinstance(found, HandoffMap) else []
    return terminal.sections(
        [terminal.banner(Outcome.MEASURED, _headline(found))],
        (f"  {stage:<11}{'█' * round(share * _BAR):<{_BAR}}  {count}" for stage, share, count in funnel),
        terminal.table(_outcomes(found)),
        _remarks(found),
    )


def handoff_page(found: HandoffMap | Backtest) -> str:
    from fairtrial.report import page

    is_map = isinstance(found, HandoffMap)
    title = "Handoff map" if is_map else "Handoff backtest"
    funnel = page.bars(page.Bar(*stage) for stage in _funnel(found)) if isinstance(found, HandoffMap) else None
    cards = [[fate.card, fate.outcome, fate.reason, ", ".join(fate.touched)] for fate in found.cards]
    return page.page(
        title,
        page.headline(Outcome.MEASURED, _headline(found), about=title),
        page.section("Where cards stop", funnel),
        page.section("Outcomes", page.table(_outcomes(found)), page.bullets(_remarks(found))),
        page.section("Cards", page.table([["card", "outcome", "reason", "files touched"], *cards])),
    )
