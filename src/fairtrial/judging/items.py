"""Labelled items with a judge's verdicts, from the words that were written to the classes that are counted."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from typing import Literal

from msgspec import Struct

from fairtrial.errors import BadInput, suggest
from fairtrial.text.classes import FAIL, PASS, as_number, classes_of, pass_or_fail, spelling

UNREADABLE, TIE = "unreadable", "tie"
_NO_LABEL = frozenset({"", "?", "na", "n/a", "nan", "null", "unknown", "unsure", "skip", UNREADABLE})


class Item(Struct, gc=False):
    id: str
    unit: str
    """Its case, or its cluster of cases. Items of one unit are not independent."""
    label: str
    verdict: str
    swapped: str | None = None
    """The verdict with two outputs in the other order, in the terms of the first order."""
    score: float | None = None
    length: float | None = None
    """Of the output; of two, the first's less the second's."""
    label_score: float | None = None


def is_label(text: str) -> bool:
    return text.casefold() not in _NO_LABEL


class Scheme:
    """What the labels' words mean, and so which verdicts can be read."""

    def __init__(self, items: Sequence[Item], passing: Collection[str] = (), threshold: float | None = None) -> None:
        """`passing` lists the labels that are passes. `threshold` makes passes of scores."""
        labels = {item.label for item in items}
        _refuse_a_slip(items)
        self.passing, self.threshold = {spelling(label) for label in passing}, threshold
        self.spellings = {spelling(label) for label in labels}
        if unknown := self.passing - self.spellings:
            raise BadInput(f"--pass: no label is `{min(unknown)}`. {suggest(min(unknown), sorted(self.spellings))}")
        # With two outputs, 0 and 1 are places and not verdicts.
        places = self.spellings == {"0", "1"} and items[0].swapped is not None
        self.binary = not places and set(classes_of(labels).values()) <= {PASS, FAIL}
        numeric = all(as_number(label) is not None for label in labels)
        scored = _are_scores(items, self.spellings | {"0", "1"} if self.binary else self.spellings)
        self.numeric = numeric and not self.binary and (len(self.spellings) > 2 or scored or threshold is not None)
        if threshold is None and scored and not self.numeric:
            raise BadInput("The verdicts are scores, and the labels are not. Give the least that passes: --threshold.")
        if threshold is not None and not (self.binary or self.numeric or passing):
            raise BadInput("--threshold makes passes of scores, so say which labels are passes: --pass LABEL.")
        self.kind: Literal["pass or fail", "scores", "classes"] = "scores" if self.numeric else "classes"
        if self.binary or passing or threshold is not None:
            self.kind = "pass or fail"

    def apply(self, items: Sequence[Item]) -> None:
        """Puts classes in the place of the items' words."""
        label, verdict = cache(self._label), cache(self._verdict)
        for item in items:
            item.label, item.label_score = label(item.label)
            item.verdict, score = verdict(item.verdict)
            item.score = score if item.score is None else item.score
            item.swapped = None if item.swapped is None else verdict(item.swapped)[0]

    def _label(self, text: str) -> tuple[str, float | None]:
        name, number = spelling(text), as_number(text) if self.numeric else None
        if self.passing:
            name = PASS if name in self.passing else FAIL
        elif self.binary:
            name = pass_or_fail(text) or name
        elif self.threshold is not None and number is not None:
            name = PASS if number >= self.threshold else FAIL
        return name, {PASS: 1.0, FAIL: 0.0}.get(name) if number is None else number

    def _verdict(self, text: str) -> tuple[str, float | None]:
        name, number = spelling(text), as_number(text)
        if self.threshold is not None:
            return (UNREADABLE, None) if number is None else (PASS if number >= self.threshold else FAIL, number)
        if name in self.spellings or (self.numeric and number is not None):
            return self._label(text)[0], number if self.numeric else None
        if self.binary or (self.kind == "pass or fail" and number is None):
            return pass_or_fail(text) or UNREADABLE, None
        return TIE if name == TIE else UNREADABLE, None


def _refuse_a_slip(items: Sequence[Item]) -> None:
    """One mistyped label would turn passes and failures, or scores, into mere classes."""
    labels = Counter(item.label for item in items)
    odd = [text for text in labels if not pass_or_fail(text) and as_number(text) is None]
    slips = {spelling(text) for text in odd} - {TIE}
    if slips and sum(labels[text] for text in odd) <= max(1, len(items) / 50) and len(labels) - len(odd) > 1:
        slips -= {spelling(verdict) for verdict in {item.verdict for item in items}}
        if item := next((item for item in items if item.label in odd and spelling(item.label) in slips), None):
            raise BadInput(
                f"The label `{item.label}` of the item `{item.id}` is unlike all the others. Mend or blank it."
            )


def _are_scores(items: Sequence[Item], classes: Collection[str]) -> bool:
    """Whether many of the verdicts are numbers that no label uses."""
    verdicts = Counter(item.verdict for item in items)
    strays = [n for text, n in verdicts.items() if as_number(text) is not None and spelling(text) not in classes]
    return len(strays) > 1 and sum(strays) > len(items) / 4
