"""A row for each trial, as JSON Lines or CSV."""

import csv
import re
from typing import Any, TextIO

import msgspec

from fairtrial.analysis.results import Results
from fairtrial.records.trials import CheckResult, Trial
from fairtrial.store.index import TrialIndex
from fairtrial.text.values import as_text, to_json

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_COLUMNS = ("case", "arm", "repeat", "verdict", "score", "reason", "input", "output", "seconds", "tokens", "cost")


def cell(value: Any) -> str:
    """Text that a spreadsheet would take for a formula gets a quote before it."""
    text = as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _check(check: CheckResult) -> dict[str, Any]:
    always = {"name": check.name, "passed": check.passed, "expected": check.expected, "actual": check.actual}
    rest: dict[str, Any] = msgspec.to_builtins(check)
    return always | rest


def _row(trial: Trial) -> dict[str, Any]:
    evidence = trial.evidence
    return {
        "case": trial.case,
        "arm": trial.arm,
        "repeat": trial.repeat,
        "verdict": trial.verdict,
        # Blank when undecided, so that a mean over the column takes none for a failure.
        "score": {"PASS": 1, "FAIL": 0}.get(trial.verdict),
        "cause": trial.cause,
        "reason": trial.reason,
        "input": trial.input,
        **msgspec.to_builtins(evidence),
        "output": evidence.output,
        "seconds": evidence.seconds,
        "tokens": evidence.tokens,
        "cost": evidence.cost,
        "checks": list(map(_check, trial.checks)),
        "attempts": [*trial.attempts, {"seconds": evidence.seconds, "fault": evidence.fault}],
        "reused": trial.reused,
    }


def write_jsonl(results: Results, out: TextIO) -> None:
    for trial in TrialIndex(results.run):
        # Some readers take these three for line ends.
        text = to_json(_row(trial)).decode().replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
        out.write(text.replace("\x85", "\\u0085") + "\n")


def write_csv(results: Results, out: TextIO) -> None:
    names, writer = [use.name for use in results.summary.checks], csv.writer(out)
    writer.writerow(map(cell, [*_COLUMNS, *(f"check: {name}" for name in names)]))
    for trial in TrialIndex(results.run):
        row = _row(trial) | {"tokens": trial.evidence.tokens and trial.evidence.tokens.total}
        answers = ({check.passed for check in trial.checks if check.name == name} for name in names)
        marks = ("failed" if False in a else "undecided" if None in a else "passed" if a else "" for a in answers)
        writer.writerow([*(cell(row[column]) for column in _COLUMNS), *marks])
