"""Rejected cases, put into words."""

from collections.abc import Iterable

from fairtrial.records.trials import Rejected
from fairtrial.text.values import plural


def describe_rejected(rejected: Iterable[Rejected], most: int = 10) -> list[str]:
    """One line for each reason, with its first place."""
    by_reason: dict[str, list[Rejected]] = {}
    for case in rejected:
        by_reason.setdefault(case.reason, []).append(case)
    lines = [
        f"{first.place}: the case `{first.id}` is rejected{f', with {len(rest):,} more' if rest else ''}: {reason}."
        for reason, (first, *rest) in by_reason.items()
    ]
    return lines[:most] + ([f"... and {plural(len(lines) - most, 'more reason')}."] if len(lines) > most else [])
