"""`--accept`: rewrites golden files from what the target gave."""

import difflib
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

from msgspec import Struct

from fairtrial.checks.base import Subject, Undecidable, Unreadable
from fairtrial.checks.equals import Equals
from fairtrial.checks.rule import Rule
from fairtrial.records.trials import Trial
from fairtrial.store.index import TrialIndex
from fairtrial.store.reader import StoredRun
from fairtrial.suite.cases import CaseSet
from fairtrial.targets.base import Call
from fairtrial.text.values import as_text


class Accepted(Struct, frozen=True):
    file: str
    diff: str = ""
    refused: str | None = None
    """Why the file was left as it is."""


def accept(cases: CaseSet, run: StoredRun) -> list[Accepted]:
    """A file is rewritten only if every trial that it is the gold for gave the same, whole and unmasked."""
    outputs: dict[Path, set[str | None]] = defaultdict(set)
    differing = set()
    makers = {maker.arm.name: maker for maker in cases.inspector.makers}
    for trial in TrialIndex(run):
        job = makers[trial.arm].make(cases[trial.index])
        passed = {result.name: result.passed for result in trial.checks}
        for rule, _ in job.expectations:
            if isinstance(rule.check, Equals) and (golden := rule.check.golden) and not rule.negated:
                outputs[path := golden.path(job.call.vars)].add(_actual(rule, trial, job.call, run))
                if not passed.get(rule.label):
                    differing.add(path)
    return [_rewrite(path, outputs[path], cases.suite.folder) for path in sorted(differing)]


def _actual(rule: Rule, trial: Trial, call: Call, run: StoredRun) -> str | None:
    evidence = trial.evidence
    if evidence.fault or rule.reads & {*evidence.cut, *trial.masked}:
        return None
    if name := rule.of.path(call):
        file = (evidence.files or {}).get(name)
        return (
            run.blobs.get(file.blob).decode(errors="replace")
            if file and file.blob and not (rule.path or rule.extract)
            else None
        )
    try:
        value: Any = rule.select(Subject(evidence, call))
    except (Undecidable, Unreadable):
        return None
    return as_text(value)


def _rewrite(path: Path, outputs: set[str | None], folder: Path) -> Accepted:
    name, (new, *others) = os.path.relpath(path, folder), outputs
    if None in outputs or new is None:
        return Accepted(name, refused="a trial crashed, or its output was cut off or masked")
    if "\ufffd" in new:
        return Accepted(name, refused="the output is not UTF-8 text")
    if others or not new.strip():
        return Accepted(name, refused="the trials disagree" if others else "the output is blank")
    old = path.read_text(errors="replace") if path.exists() else ""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(new.encode())
    return Accepted(name, "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), name, name, lineterm="")))
