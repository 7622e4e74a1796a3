"""Gives every card one outcome, joining the lifecycle log, the relay records and git."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from fairtrial.errors import BadInput
from fairtrial.handoff.cards import SAFE_ID, Card, moment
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
    shown_name,
)
from fairtrial.text.values import as_text, parse_json

_GATES = (Reason.SECRET_GATE, Reason.SKELETON_GATE)
_KNOWN_EVENTS = {
    "write": _GATES,
    "read": ("oversize", "parse_error"),
    "pickup": ("drift_mismatch", "git_unavailable", "sig_tampered"),
}


class HandoffMap(Struct, frozen=True):
    outcomes: dict[Ending, int]
    reasons: dict[Ending, dict[Reason, int]]
    zombies: int
    continuation: Rate
    window_days: float
    unreadable_lines: int
    unreadable_relays: int
    unknown_events: int
    rotated_out: int
    """Cards that a relay record names, and that the folder no longer holds."""
    cards: list[Fate]


def map_home(home: Path, window: Window) -> HandoffMap:
    if not any((home / name).exists() for name in ("pending", "archived", "relay", "lifecycle.jsonl")):
        raise BadInput(f"{home}: this is no home of handoff cards: it has no `pending`, `archived` or lifecycle.jsonl.")
    pending, archived = (cards_in(home / name) if (home / name).is_dir() else {} for name in ("pending", "archived"))
    log = home / "lifecycle.jsonl"
    lines = [_record(line) for line in (log.read_bytes().splitlines() if log.is_file() else ()) if line.strip()]
    events = [event for event in lines if isinstance(event.get("stage"), str)]
    relays = [_record(path.read_bytes()) for path in (home / "relay").glob("*.json") if path.is_file()]
    picked = {as_text(relay.get("cardId")) for relay in relays} - {""}
    consumed = {path.stem for path in archived}
    fates = [
        *_rejected(events, pending | archived),
        *(_pending(path, card, picked) for path, card in pending.items() if path.stem not in consumed),
        *consumed_fates(archived, window),
    ]
    return HandoffMap(
        *count_outcomes(fates, list(Ending)),
        zombies=sum(fate.reason is Reason.ZOMBIE for fate in fates),
        continuation=continuation(fates),
        window_days=window.days,
        unreadable_lines=len(lines) - len(events),
        unreadable_relays=relays.count({}),
        unknown_events=sum(event.get("reason") not in _KNOWN_EVENTS.get(event["stage"], ()) for event in events),
        rotated_out=len(picked - consumed - {path.stem for path in pending}),
        cards=fates,
    )


def _record(data: bytes) -> dict[str, Any]:
    """Empty if it is no JSON object. Each line is decoded alone, so that a torn one spoils no other."""
    try:
        record = parse_json(data.decode("utf-8-sig"))
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}


def _pending(path: Path, card: Card | Reason, picked: set[str]) -> Fate:
    if isinstance(card, Card):
        return Fate(card.id, Ending.IN_INBOX, Reason.ZOMBIE if card.id in picked else Reason.WAITING)
    return Fate(shown_name(path), Ending.READ_SKIPPED, card)


def _rejected(events: list[dict[str, Any]], written: dict[Path, Card | Reason]) -> list[Fate]:
    """One for each card, by its last try. A card that got through in the end has its later outcome instead."""
    last: dict[str | int, dict[str, Any]] = {}
    for number, event in enumerate(events):
        if event["stage"] == "write" and event.get("reason") in _GATES:
            last[as_text(event.get("target")).strip().removesuffix(".md") or number] = event
    names = {path.stem for path in written}
    cards = (card for card in written.values() if isinstance(card, Card))
    titled = {
        as_text(card.field("from", "title")): card.pushed_at or 0
        for card in sorted(cards, key=lambda c: c.pushed_at or 0)
    }
    fates: list[Fate] = []
    for target, event in last.items():
        if target in names or (isinstance(target, str) and titled.get(target, -1) >= (moment(event.get("at")) or 0)):
            continue
        # A title is the user's own text, and may be the very secret that the gate stopped.
        name = target if isinstance(target, str) and SAFE_ID.fullmatch(target) else f"rejected-{len(fates) + 1}"
        fates.append(Fate(name, Ending.WRITE_REJECTED, Reason(event["reason"])))
    return fates
