"""The drift between two calibrations, in the terminal and as a page."""

from fairtrial.judging.drift import Drift, Move, Value
from fairtrial.report import page
from fairtrial.report.terminal import banner, line, sections, table
from fairtrial.text.values import plural

_ROWS_SHOWN = 25
_DIRECTIONS = {True: "more lenient", False: "stricter", None: ""}


def _headline(found: Drift) -> str:
    if not found.alerts:
        return f"No drift beyond the limits, over {plural(found.items, 'item')}."
    lenient = sum(move.lenient is True for move in found.alerts)
    return f"Drift: {plural(len(found.alerts), 'alert')}" + (f", {lenient:,} toward leniency." if lenient else ".")


def _value(value: Value, move: Move) -> str:
    if move.kind == "missing":
        return ""
    if isinstance(value, bool):
        return "passes" if value else "fails"
    if value is None:
        return "unknown" if move.kind == "rate" else "unreadable"
    return value if isinstance(value, str) else f"{value:.3f}" if move.kind == "rate" else f"{value:g}"


def _rows(moves: list[Move]) -> list[list[str]]:
    """The rates first, and then the dangerous direction."""
    ordered = sorted(moves, key=lambda move: (move.kind != "rate", move.lenient is not True))
    rows = [[m.judge, m.kind, m.what, _value(m.before, m), _value(m.after, m), _DIRECTIONS[m.lenient]] for m in ordered]
    return [["judge", "kind", "what", "before", "after", "direction"], *rows] if rows else []


def _limits(found: Drift) -> str:
    limits = found.limits
    changed = sum(move.kind == "verdict" for move in found.within_limits)
    return (
        f"It alerts when a score moves {limits.points:g} points, a rate moves {limits.rate:g}, a gate flips, "
        f"{'a verdict changes, ' if limits.strict else ''}or an item is missing."
        + (f" {plural(changed, 'verdict')} changed; --strict alerts on each." if changed else "")
        + (f" Only in the current one: {plural(found.added, 'item')}." if found.added else "")
    )


def _listed(title: str, moves: list[Move]) -> list[str]:
    rest = [line(f"  and {len(moves) - _ROWS_SHOWN:,} more", dim=True)] if moves[_ROWS_SHOWN:] else []
    return [line(title, bold=True), *table(_rows(moves)[: _ROWS_SHOWN + 1]), *rest] if moves else []


def drift_text(found: Drift) -> str:
    return sections(
        [banner(found.outcome, _headline(found))],
        _listed("Alerts", found.alerts),
        _listed("Within the limits", found.within_limits),
        [line(_limits(found), dim=True)],
    )


def drift_page(found: Drift) -> str:
    return page.page(
        "Drift between two calibrations",
        page.headline(found.outcome, _headline(found), page.text(_limits(found), muted=True), about="Drift"),
        page.section("Alerts", page.table(_rows(found.alerts))),
        page.section("Within the limits", page.table(_rows(found.within_limits))),
    )
