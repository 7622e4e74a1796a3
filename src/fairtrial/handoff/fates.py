"""A card's one outcome, and how git decides it for a card that was consumed."""

import asyncio
import os
from collections import Counter
from enum import StrEnum
from functools import cache
from pathlib import Path

from msgspec import Struct

from fairtrial.errors import BadInput
from fairtrial.handoff.cards import Card, read_card
from fairtrial.handoff.history import History, read_histories, repository_of
from fairtrial.handoff.named_files import named_paths
from fairtrial.stats.proportions import wilson
from fairtrial.text.masking import Masker
from fairtrial.text.values import as_text

DAY = 86400


class Ending(StrEnum):
    WRITE_REJECTED = "write_rejected"
    READ_SKIPPED = "read_skipped"
    IN_INBOX = "in_inbox"
    SURVIVED = "survived"
    DIED = "died_at_execution"
    UNMEASURABLE = "unmeasurable"


class Reason(StrEnum):
    SECRET_GATE = "secret_gate"
    SKELETON_GATE = "skeleton_gate"
    OVERSIZE = "oversize"
    PARSE_ERROR = "parse_error"
    UNSAFE_ID = "unsafe_id"
    WAITING = "waiting"
    ZOMBIE = "zombie"
    FILE_TOUCHED = "file_touched"
    NO_COMMIT = "no_commit"
    NO_CWD = "no_cwd"
    NO_GIT = "no_git"
    NO_FILES = "no_files"
    NO_TIME = "no_time"
    WINDOW_OPEN = "window_open"


class Fate(Struct, frozen=True, omit_defaults=True):
    """It holds only an id, base names and counts, so that it can be shared."""

    card: str
    outcome: Ending
    reason: Reason
    touched: tuple[str, ...] = ()
    before: bool | None = None
    """Whether the same rule holds in the window before the card."""
    evidence_tags: int | None = None


class Window(Struct, frozen=True):
    days: float
    now: float


class Rate(Struct, frozen=True):
    estimate: float | None
    low: float | None
    high: float | None
    n: int

    @classmethod
    def of(cls, hits: int, n: int) -> "Rate":
        return cls(hits / n, *wilson(hits / n, n), n) if n else cls(None, None, None, 0)


def continuation(fates: list[Fate]) -> Rate:
    counts = Counter(fate.outcome for fate in fates)
    return Rate.of(counts[Ending.SURVIVED], counts[Ending.SURVIVED] + counts[Ending.DIED])


def count_outcomes(
    fates: list[Fate], endings: list[Ending]
) -> tuple[dict[Ending, int], dict[Ending, dict[Reason, int]]]:
    """The cards with each outcome, and with each reason for it."""
    reasons = {ending: dict(Counter(fate.reason for fate in fates if fate.outcome is ending)) for ending in endings}
    return {ending: sum(counts.values()) for ending, counts in reasons.items()}, reasons


def shown_name(path: Path) -> str:
    return Masker({}).text(os.fsencode(path.stem).decode(errors="replace"))


def cards_in(folder: Path) -> dict[Path, Card | Reason]:
    """A card that the reader would skip is given as the reason for that."""
    if not folder.is_dir():
        raise BadInput(f"{folder}: there is no such folder.")
    read = ((path, read_card(path)) for path in sorted(folder.glob("*.md")) if path.is_file())
    return {path: card if isinstance(card, Card) else Reason(card) for path, card in read}


def consumed_fates(cards: dict[Path, Card | Reason], window: Window) -> list[Fate]:
    @cache
    def place(cwd: str) -> tuple[Path, Path | None] | None:
        folder = os.path.expanduser(cwd)
        if not os.path.isabs(folder) or not os.path.isdir(folder):
            return None
        return (real := Path(os.path.realpath(folder))), repository_of(real)

    places = {path: place(as_text(card.field("cwd"))) for path, card in cards.items() if isinstance(card, Card)}
    histories = asyncio.run(read_histories({found[1] for found in places.values() if found and found[1]}))
    fates = []
    for path, card in cards.items():
        if not isinstance(card, Card):
            fates.append(Fate(shown_name(path), Ending.UNMEASURABLE, card))
        elif (found := places[path]) is None:
            fates.append(Fate(card.id, Ending.UNMEASURABLE, Reason.NO_CWD))
        elif found[1] is None or found[1] not in histories:
            fates.append(Fate(card.id, Ending.UNMEASURABLE, Reason.NO_GIT))
        else:
            fates.append(_by_git(card, found[0], found[1], histories[found[1]], window))
    return fates


def _by_git(card: Card, cwd: Path, repository: Path, history: History, window: Window) -> Fate:
    paths, start, span = named_paths(card, cwd, repository, history), card.pushed_at, window.days * DAY
    if paths is None or start is None:
        return Fate(card.id, Ending.UNMEASURABLE, Reason.NO_FILES if paths is None else Reason.NO_TIME)
    touched = history.touched(paths, start, min(start + span, window.now))
    if not touched and start + span > window.now:
        return Fate(card.id, Ending.UNMEASURABLE, Reason.WINDOW_OPEN)
    names = tuple(sorted({path.rpartition("/")[2] for path in touched}))
    ending = (Ending.SURVIVED, Reason.FILE_TOUCHED) if touched else (Ending.DIED, Reason.NO_COMMIT)
    return Fate(card.id, *ending, names, bool(history.touched(paths, start - span, start)), card.evidence_tags)
