"""A sample of a run's failures for someone to read, and what their labels say about the grader."""

import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairtrial.audit.findings import PROOFS_KEPT, Audit, Finding, Proof, SpotCheck
from fairtrial.audit.hindsight import Hindsight, expected_of
from fairtrial.errors import BadInput, Problems, suggest
from fairtrial.records.trials import Trial, failed_checks
from fairtrial.records.verdicts import Verdict
from fairtrial.stats.proportions import wilson
from fairtrial.store.labels import Label, TrialKey, add_labels, read_labels
from fairtrial.text.tables import read_table
from fairtrial.text.values import as_text, digest, plural

SIZE = 30
QUESTION = "fault"
FAULTS = ("grader", "target")
_TOLERATED = 0.1


class Failures:
    def __init__(self, hindsight: Hindsight) -> None:
        self.run, self.index = hindsight.results.run, hindsight.index
        self._places: dict[TrialKey, int] = {}
        self._strata: dict[tuple[str, str], list[TrialKey]] = defaultdict(list)
        for trial in self.run.trials():
            if trial.verdict is Verdict.FAIL:
                self._places[key := (trial.case, trial.arm, trial.repeat)] = trial.index
                failed = next((check.name for check in failed_checks(trial)), "")
                self._strata[trial.arm, failed].append(key)

    def _trial(self, key: TrialKey) -> Trial:
        trial = self.index.get(self._places[key], *key[1:])
        assert trial
        return trial

    def _item(self, key: TrialKey) -> str:
        """Names a trial of this run and of no other, in a form that a spreadsheet leaves alone."""
        return f"t-{digest((self.run.manifest.id, key))[:12]}"

    def sample(self, size: int, seed: int) -> list[dict[str, Any]]:
        """Each arm and failed check has its share, and each failure the same chance, so the labels need no weights."""
        draw, lined_up = random.Random(seed), []
        for _, keys in sorted(self._strata.items()):
            lined_up += draw.sample(sorted(keys), len(keys))
        size, start = min(size, len(lined_up)), draw.random()
        chosen = [lined_up[int((start + n) * len(lined_up) / size)] for n in range(size)]
        return [self._row(key) for key in draw.sample(chosen, size)]

    def _row(self, key: TrialKey) -> dict[str, Any]:
        trial = self._trial(key)
        about = {"item": self._item(key), "case": trial.case, "arm": trial.arm, "repeat": trial.repeat}
        shown = {"input": trial.input, "output": trial.evidence.output, "expected": expected_of(trial)}
        return about | shown | {"reason": trial.reason, QUESTION: "", "note": ""}

    def take_labels(self, sheet: Path, rater: str, *, by_model: bool) -> None:
        """Keeps all of a sheet's labels beside the run or, if any row is wrong, none."""
        items, problems, labels = {self._item(key): key for key in self._places}, Problems(), []
        for line, row in read_table(sheet, ("item", QUESTION, "note")):
            if isinstance(row, dict) and (absent := {"item", QUESTION} - row.keys()):
                raise BadInput(
                    f"{sheet}: there is no column `{min(absent)}`. Fill in the sheet that --spot-check wrote."
                )
            if isinstance(row, str):
                problems.found.append(f"{sheet}:{line}: {row}.")
            elif (key := items.get(as_text(row["item"]).strip().lower())) is None:
                problems.found.append(
                    f"{sheet}:{line}: `{row['item']}` is no failure of the run {self.run.manifest.id}."
                )
            elif (fault := as_text(row[QUESTION]).strip().lower()) in FAULTS:
                labels.append(Label(*key, fault, rater, by_model, QUESTION, note=as_text(row.get("note"))))
            elif fault:
                problems.found.append(f"{sheet}:{line}: `{QUESTION}` cannot be `{fault}`. {suggest(fault, FAULTS)}")
        del problems.found[20:]
        problems.stop()
        if not labels:
            raise BadInput(f"{sheet}: no row is labelled. Under `{QUESTION}`, write {' or '.join(FAULTS)}.")
        add_labels(self.run.folder, labels)

    def report(self, audit: Audit, size: int, seed: int) -> None:
        labels = [label for label in read_labels(self.run.folder, QUESTION) if label.trial in self._places]
        blamed = {label.trial: label for label in labels if label.value == "grader"}
        read = len({label.trial for label in labels})
        audit.spot_check = SpotCheck(len(self._places), self.sample(size, seed), read, len(blamed))
        audit.findings += self._verdict(list(blamed.values()), read)

    def _verdict(self, blamed: list[Label], read: int) -> Iterator[Finding]:
        if len(blamed) > read * _TOLERATED:
            low, high = wilson(len(blamed) / read, read)
            trials = [(label, self._trial(label.trial)) for label in blamed[:PROOFS_KEPT]]
            yield Finding(
                "grader_at_fault",
                "broken",
                list(dict.fromkeys(label.case for label in blamed)),
                f"Fix the grader first: of {plural(read, 'failure')} that were read, {len(blamed):,} are its fault "
                f"({len(blamed) / read:.0%}; 95% interval {low:.0%} to {high:.0%}), which is more than one in ten.",
                "Mend the checks, then apply them to the same outputs with `fairtrial regrade`.",
                [Proof(t.case, label.note or t.reason, t.evidence.output, expected_of(t)) for label, t in trials],
                model_labelled=any(label.by_model for label in blamed),
            )
