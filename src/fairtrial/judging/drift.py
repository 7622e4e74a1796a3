"""Compares two calibrations. A move alerts in either direction: a judge that turns lenient is the dangerous one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from fairtrial.errors import BadInput
from fairtrial.records.calibration import Calibration, ItemResult, Scorecard
from fairtrial.records.verdicts import Outcome
from fairtrial.text.files import read_text

_ROUNDING = 1e-9
"""0.9 less 0.8 is a move of 0.1, though floating point makes it a little less."""
Value = float | bool | str | None


class Limits(Struct, frozen=True):
    points: float = 5
    """Of a score, in hundredths of its scale."""
    rate: float = 0.1
    strict: bool = False
    """Any verdict that changed alerts."""


class Move(Struct, frozen=True):
    judge: str
    kind: Literal["rate", "gate", "score", "verdict", "missing"]
    what: str
    """The name of a rate or a gate, or an item's id."""
    before: Value = None
    after: Value = None
    lenient: bool | None = None
    """Whether the judge moved toward passing, where that is known."""


class Drift(Struct, frozen=True):
    outcome: Outcome
    limits: Limits
    items: int
    """Of the baseline, counted once for each judge."""
    added: int
    alerts: list[Move]
    within_limits: list[Move]
    """The rates, and the verdicts that changed."""


def read_calibration(path: Path) -> Calibration:
    try:
        found = msgspec.json.decode(read_text(path), type=Calibration)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{path}: not a calibration: {error}. `fairtrial calibrate ... --json` prints one.") from None
    if not found.judges or not all(card.results for card in found.judges.values()):
        raise BadInput(f"{path}: the calibration has no items, so it could show no drift.")
    return found


def drift(baseline: Calibration, current: Calibration, limits: Limits) -> Drift:
    now = current.judges
    if len(baseline.judges) == len(now) == 1:
        # The usual reason to look for drift is that the judge's model was changed.
        now = dict(zip(baseline.judges, now.values(), strict=True))
    moves, added = list[tuple[Move, bool]](), 0
    for judge, before in baseline.judges.items():
        if judge not in now:
            moves.append((Move(judge, "missing", "the whole judge"), True))
            continue
        moves += [*_overall(judge, before, now[judge], limits), *_by_item(judge, before, now[judge], limits)]
        added += len(now[judge].results.keys() - before.results.keys())
    alerts, quiet = ([move for move, alerting in moves if alerting is wanted] for wanted in (True, False))
    items = sum(len(card.results) for card in baseline.judges.values())
    return Drift(Outcome.RED if alerts else Outcome.GREEN, limits, items, added, alerts, quiet)


def _has_moved(before: float | None, after: float | None, limit: float) -> bool:
    """A figure that came or went has moved."""
    if before is None or after is None:
        return before is not after
    return abs(after - before) >= limit * (1 - _ROUNDING)


def _rose(before: float | None, after: float | None) -> bool | None:
    return None if before is None or after is None or before == after else after > before


def _overall(judge: str, before: Scorecard, after: Scorecard, limits: Limits) -> Iterator[tuple[Move, bool]]:
    old, new = (
        {"pass rate": c.pass_rate, "recall": c.recall, "precision": c.precision} | c.rates for c in (before, after)
    )
    for name in old | new:
        was, now = old.get(name), new.get(name)
        if was is not None or now is not None:
            lenient = _rose(was, now) if name == "pass rate" else None
            yield Move(judge, "rate", name, was, now, lenient), _has_moved(was, now, limits.rate)
    for name, held in before.gates.items():
        if after.gates.get(name) is not held:
            yield Move(judge, "gate", name, held, after.gates.get(name)), True


def _by_item(judge: str, before: Scorecard, after: Scorecard, limits: Limits) -> Iterator[tuple[Move, bool]]:
    for name, was in before.results.items():
        now: ItemResult | None = after.results.get(name)
        if now is None:
            yield Move(judge, "missing", name), True
        elif now != was:
            if was.passed is not now.passed:
                yield Move(judge, "gate", name, was.passed, now.passed, now.passed), True
            if _has_moved(was.score, now.score, limits.points * before.scale / 100):
                yield Move(judge, "score", name, was.score, now.score, _rose(was.score, now.score)), True
            if was.verdict != now.verdict:
                lenient = {"pass": True, "fail": False}.get(now.verdict or "")
                yield Move(judge, "verdict", name, was.verdict, now.verdict, lenient), limits.strict
