"""Blind rating and spot checks. The browser gets opaque ids, and learns a verdict only after it has labelled it."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from fairtrial.analysis.grid import VERDICTS
from fairtrial.analysis.results import stored_grid
from fairtrial.errors import BadInput
from fairtrial.judging.blind import BlindOrder
from fairtrial.store.labels import RATING, Label, add_labels, read_labels
from fairtrial.store.reader import StoredRun
from fairtrial.text.printable import printable

Mode = Literal["rating", "score", "spot_check"]
SPOT_CHECK = "spot check"
"""The question of its labels. They stay apart from ratings, as the rater sees the verdicts along the way."""


class Rater(Struct, frozen=True):
    rater: Annotated[str, Meta(pattern=r"\S", max_length=100)]
    mode: Mode

    @property
    def question(self) -> str:
        return {"rating": RATING, "score": "score", "spot_check": SPOT_CHECK}[self.mode]


class Given(Rater, frozen=True):
    id: str
    value: Literal["pass", "fail", "1", "2", "3", "4", "5"]
    note: Annotated[str, Meta(max_length=2000)] = ""


class Desk:
    """One run's outputs, in their blind order."""

    def __init__(self, folder: Path, hide: tuple[str, ...]) -> None:
        run = StoredRun(folder)
        if not run.seal:
            raise BadInput("This run is not sealed. Rate it once it has ended, so that all raters get one order.")
        run.verify(lines=False)
        self._folder, self._grid = folder, stored_grid(run)
        self._order = BlindOrder(run, hide)

    def _labels(self, who: Rater, question: str) -> dict[tuple[str, str, int], Label]:
        name = who.rater.strip().casefold()
        return {label.trial: label for label in read_labels(self._folder, question) if label.rater.casefold() == name}

    def item(self, who: Rater, position: int | None) -> dict[str, Any]:
        """By default, the first that this rater has not labelled. Other raters' labels never show."""
        ids, key, labels = self._order.ids, self._order.key, self._labels(who, who.question)
        if position is None:
            position = next((place for place, opaque in enumerate(ids) if key(opaque) not in labels), len(ids))
        progress = {"position": min(position, len(ids)), "total": len(ids), "done": len(labels)}
        if position >= len(ids):
            return progress
        item, label = self._order.item(ids[position]), labels.get(key(ids[position]))
        shown = {"id": item.id, "input": printable(item.input), "output": printable(item.output)}
        given = {"value": label.value, "note": label.note} if label else {}
        return progress | shown | given | (self._revealed(item.id) if label and who.mode == "spot_check" else {})

    def label(self, given: Given) -> None:
        if given.id not in self._order:
            raise BadInput("This run has no such output.")
        trial = self._order.key(given.id)
        blind = given.mode != "spot_check" and trial not in self._labels(given, SPOT_CHECK)
        label = Label(*trial, given.value, given.rater, question=given.question, blind=blind, note=given.note)
        add_labels(self._folder, [label])

    def _revealed(self, opaque: str) -> dict[str, Any]:
        case, arm, repeat = self._order.key(opaque)
        letter = self._grid.arms[arm][self._grid.ids.index(case) * self._grid.repeats + repeat - 1]
        return {"trial": {"case": printable(case), "arm": arm, "verdict": VERDICTS[letter]}}
