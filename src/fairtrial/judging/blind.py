"""A run's outputs for blind rating: shuffled, under opaque ids, and without the words that would give an arm away.

An id is a keyed hash of the trial, and the order is that of the ids. So the order is the same every time, any
start of it is a random sample, and nobody without the key beside the run can tell which trial an id stands for.
"""

import contextlib
import hashlib
import os
import re
import tempfile
from array import array
from bisect import bisect_left
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import DECIDED, Cause
from fairtrial.store.index import TrialIndex
from fairtrial.store.labels import TrialKey
from fairtrial.store.locate import notes_beside
from fairtrial.store.reader import StoredRun
from fairtrial.text.values import as_text, to_json

REMOVED = "[removed]"
_UNJUDGED = (Cause.CHECK_UNDECIDED, Cause.NO_PROOF)
"""Undecided, but with a whole answer to rate. A crash is rated like any answer, and an outage is not."""


class BlindItem(Struct, frozen=True):
    """All that a rater may see."""

    id: str
    input: str
    output: str


class BlindOrder:
    def __init__(self, run: StoredRun, hide: Iterable[str] = ()) -> None:
        """`hide` lists strings to remove, besides the names of the arms and of the models that answered."""
        self._secret, versions = _secret(run.folder), set()
        self._index = TrialIndex(run)
        self._cases, ranked = [""] * run.manifest.counts.kept, []
        self._arms, self._repeats = run.manifest.arms, run.manifest.repeats
        for trial in run.trials():
            if trial.verdict in DECIDED or trial.cause in _UNJUDGED:
                self._cases[trial.index] = trial.case
                slot = (trial.index * len(self._arms) + self._arms.index(trial.arm)) * self._repeats + trial.repeat - 1
                # One number for each trial, its id and then its slot, is all that a million of them can afford.
                ranked.append(int(self._opaque((trial.case, trial.arm, trial.repeat))[1:], 16) << 64 | slot)
                versions.add(trial.evidence.version or "")
        ranked.sort()
        self.ids = [f"r{number >> 64:016x}" for number in ranked]
        self._slots = array("Q", (number % (1 << 64) for number in ranked))
        arms = run.manifest.arms if len(run.manifest.arms) > 1 else []
        self._telltales = _pattern([*arms, *(part for arm in arms for part in arm.split("+")), *versions], hide)

    def _opaque(self, value: object) -> str:
        # The letter keeps a spreadsheet from taking the id for a number.
        return "r" + hashlib.blake2b(to_json(value), key=self._secret, digest_size=8).hexdigest()

    def sample(self, cases: int) -> list[str]:
        """The ids of so many random cases, on all arms, so that the arms can be compared on them."""
        indices = [self._place(slot)[0] for slot in self._slots]
        chosen = set(sorted(set(indices), key=self._opaque)[:cases])
        return [opaque for opaque, index in zip(self.ids, indices, strict=True) if index in chosen]

    def _place(self, slot: int) -> tuple[int, str, int]:
        row, repeat = divmod(slot, self._repeats)
        index, arm = divmod(row, len(self._arms))
        return index, self._arms[arm], repeat + 1

    def _find(self, opaque: str) -> tuple[int, str, int]:
        if opaque not in self:
            raise KeyError(opaque)
        return self._place(self._slots[bisect_left(self.ids, opaque)])

    def __contains__(self, opaque: str) -> bool:
        position = bisect_left(self.ids, opaque)
        return self.ids[position : position + 1] == [opaque]

    def key(self, opaque: str) -> TrialKey:
        """The trial behind an id. Never show it to a rater."""
        index, arm, repeat = self._find(opaque)
        return self._cases[index], arm, repeat

    def item(self, opaque: str) -> BlindItem:
        index, arm, repeat = self._find(opaque)
        trial = self._index.get(index, arm, repeat)
        assert trial
        # Arms may word their inputs differently, so every arm is shown with the same one: the first arm's.
        asked = self._index.get(index, self._index.run.manifest.arms[0], repeat) or trial
        texts = as_text(asked.input), _answer(trial)
        return BlindItem(opaque, *(self._telltales.sub(REMOVED, text) for text in texts))


def _answer(trial: Trial) -> str:
    evidence = trial.evidence
    said = [f"{step.role}: {step.text}" for step in evidence.transcript or ()] if evidence.turns else []
    return "\n\n".join(filter(None, [*(said or [as_text(evidence.output)]), evidence.diff]))


def _pattern(words: Iterable[str], strings: Iterable[str]) -> re.Pattern[str]:
    """Names go as whole words, so that an arm `old` spares `golden`. Chosen strings go wherever they stand.

    A name of one character stays: it is far more likely to be an article or the answer than the arm.
    """
    forms = {word: rf"(?<![^\W_]){re.escape(word)}(?![^\W_])" for word in words if len(word.strip()) > 1}
    forms |= {text: r"\s+".join(map(re.escape, text.split())) for text in strings if text.strip()}
    return re.compile("|".join(forms[text] for text in sorted(forms, key=len, reverse=True)) or "(?!)", re.IGNORECASE)


def _secret(run: Path) -> bytes:
    path = notes_beside(run) / "blind.key"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        # Linking a finished file lets two first raters agree on one key.
        with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft, contextlib.suppress(FileExistsError):
            draft.write(os.urandom(32).hex().encode())
            os.link(draft.name, path)
    return path.read_bytes()[:64]
