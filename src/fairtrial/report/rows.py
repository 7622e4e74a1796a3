"""A row for each trial, as JSON Lines or CSV."""

import csv
import re
from typing import Any, TextIO

import msgspec

from fairtrial.analysis.results import Results
from fairtrial.records.trials import CheckResult, Trial
from fairtrial.store.index import TrialIndex
from fairtrial.text.printable import printable
from fairtrial.text.values import as_text, to_json

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_CONTROLS = re.compile("[\x7f-\x9f\u2028\u2029]")
"""JSON allows them as they are, but a terminal obeys some, and some readers take others for line ends."""
_COLUMNS = ("case", "arm", "repeat", "verdict", "score", "reason", "input", "output", "seconds", "tokens", "cost")


def cell(value: Any) -> str:
    """Text that a spreadsheet would take for a formula gets a quote before it."""
    text = as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _terminal_cell(value: Any) -> str:
    return printable(cell(value))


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
        out.write(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", to_json(_row(trial)).decode()) + "\n")


def write_csv(results: Results, out: TextIO) -> None:
    names, writer = [use.name for use in results.summary.checks], csv.writer(out)
    shown = _terminal_cell if out.isatty() else cell
    writer.writerow(map(shown, [*_COLUMNS, *(f"check: {name}" for name in names)]))
    for trial in TrialIndex(results.run):
        row = _row(trial) | {"tokens": trial.evidence.tokens and trial.evidence.tokens.total}
        answers = ({check.passed for check in trial.checks if check.name == name} for name in names)
        marks = ("failed" if False in a else "undecided" if None in a else "passed" if a else "" for a in answers)
        writer.writerow([*(shown(row[column]) for column in _COLUMNS), *marks])
