"""Labels on a run's trials. They are kept beside the run, are only ever added to, and each says who gave it."""

import fcntl
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from fairtrial.errors import BadInput
from fairtrial.records.evidence import Record
from fairtrial.store.locate import notes_beside
from fairtrial.text.masking import Masker
from fairtrial.text.values import to_json

RATING = "rating"
Level = Literal["nominal", "ordinal", "interval"]
TrialKey = tuple[str, str, int]
"""Case, arm and repeat."""


class Label(Record, frozen=True):
    case: str
    arm: str
    repeat: int
    value: str
    """Such as `pass`, `fail` or `4`. Blank takes the rater's earlier label back."""
    rater: str
    by_model: bool = False
    question: str = RATING
    """What was asked. Labels on different questions are never mixed."""
    blind: bool = False
    """The rater saw the output under its opaque id, and neither its arm nor its verdict."""
    level: Level | None = None
    """The kind of scale, if it was stated."""
    note: str = ""
    at: str = ""

    @property
    def trial(self) -> TrialKey:
        return self.case, self.arm, self.repeat


def _path(run: Path) -> Path:
    return notes_beside(run) / "labels.jsonl"


def add_labels(run: Path, labels: Iterable[Label]) -> None:
    """All of them or, if one has no rater, none."""
    now, masker, lines = datetime.now(UTC).isoformat(timespec="seconds"), Masker({}), []
    for label in labels:
        if not label.rater.strip():
            raise BadInput("Every label must say who gave it. Name the rater.")
        stamped = replace(label, value=label.value.strip(), rater=label.rater.strip(), at=label.at or now)
        lines.append(to_json(masker.value(stamped, None)) + b"\n")
    _path(run).parent.mkdir(exist_ok=True)
    with open(_path(run), "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(b"".join(lines))
        file.flush()
        os.fsync(file.fileno())


def read_labels(run: Path, question: str | None = None) -> list[Label]:
    """Each rater's latest label for each trial and question, in the order in which they first gave one."""
    path, decode = _path(run), msgspec.json.Decoder(Label).decode
    latest: dict[tuple[TrialKey, str, str], Label] = {}
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else (), 1):
        try:
            label = decode(line)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise BadInput(f"{path}:{number}: not a label: {error}. Mend or remove the line.") from None
        if question in (None, label.question):
            latest[label.trial, label.question, label.rater.casefold()] = label
    return [label for label in latest.values() if label.value]
