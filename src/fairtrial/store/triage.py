"""Triage notes, kept beside a run. They are only ever added: a later note on a case replaces an earlier one."""

from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from fairtrial.errors import BadInput
from fairtrial.records.evidence import Record
from fairtrial.store.locate import notes_beside
from fairtrial.text.files import read_text
from fairtrial.text.masking import Masker
from fairtrial.text.values import to_json

Severity = Literal["critical", "high", "medium", "low"]


class Blame(StrEnum):
    """The class that a note gives a failure."""

    PRODUCT_DEFECT = "product_defect"
    DOCS_GAP = "docs_gap"
    CASE_FAULT = "case_fault"
    ENVIRONMENT = "environment"


class Citation(Record, frozen=True):
    source: str
    """A case's id, or a file of the product's docs."""
    quote: str


class Note(Record, frozen=True, kw_only=True):
    cases: tuple[str, ...]
    blame: Blame | None = msgspec.field(name="class")
    """None opens the finding again."""
    by: str
    confirmed: bool = False
    """A person wrote or confirmed it. A model's note moves nothing until then."""
    reason: str = ""
    arm: str | None = None
    """By default every arm."""
    severity: Severity | None = None
    moves_to: Literal["untestable", "no_issue_found"] = "untestable"
    """Where a fault of the case leaves it."""
    risk: str | None = None
    citations: tuple[Citation, ...] = ()
    proposed_by: str | None = None
    """The model whose note this one confirms."""
    written: str = ""
    id: str = ""
    """From its line in the file."""


def _file(run: Path) -> Path:
    return notes_beside(run) / "triage.jsonl"


def read_notes(run: Path) -> list[Note]:
    """Oldest first."""
    path, notes = _file(run), []
    for number, line in enumerate(read_text(path).split("\n") if path.exists() else (), 1):
        try:
            notes += [replace(msgspec.json.decode(line, type=Note), id=f"note-{number}")] if line.strip() else []
        except (msgspec.DecodeError, RecursionError) as error:
            raise BadInput(f"{path}:{number}: not a valid note: {error}. Mend the line, or remove it.") from None
    return notes


def add_notes(run: Path, notes: Iterable[Note], masker: Masker) -> None:
    path, now = _file(run), datetime.now(UTC).isoformat(timespec="seconds")
    lines = b"".join(to_json(masker.value(replace(note, written=now, id=""), None)) + b"\n" for note in notes)
    # The file may have been edited by hand: a line is added only to one that can be read, and after a line end.
    unended = read_notes(run) and not path.read_bytes().endswith(b"\n")
    path.parent.mkdir(exist_ok=True)
    with open(path, "ab") as file:
        file.write(b"\n" + lines if unended else lines)


def standing_notes(notes: Iterable[Note], arm: str) -> dict[str, Note]:
    """The note that counts for each case on an arm: the last person's, else the last model's."""
    standing: dict[str, Note] = {}
    for note in notes:
        for case in note.cases if note.arm in (None, arm) else ():
            if note.blame is None:
                standing.pop(case, None)
            elif note.confirmed or case not in standing or not standing[case].confirmed:
                standing[case] = note
    return standing
