"""Calibrates whatever a user names: a table, or a run."""

import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.api.opening import open_results
from fairtrial.errors import BadInput
from fairtrial.judging import run_labels
from fairtrial.judging.calibration import Report, held_to
from fairtrial.judging.from_run import calibrate_run
from fairtrial.judging.from_table import Columns, calibrate_table
from fairtrial.records.verdicts import Outcome
from fairtrial.text.masking import Masker
from fairtrial.text.tables import TableOptions


class Request(Struct, frozen=True, kw_only=True):
    """The options of `fairtrial calibrate`."""

    item: str | None = None
    label: str | None = None
    verdict: str | None = None
    swapped: str | None = None
    by: str | None = None
    lengths: tuple[str, ...] = ()
    threshold: float | None = None
    passing: tuple[str, ...] = ()
    labels: Path | None = None
    check: str | None = None
    question: str | None = None
    model_labelled: bool = False
    min_kappa: float | None = None
    sheet: str | None = None
    encoding: str | None = None
    runs: Path | None = None

    @property
    def table(self) -> TableOptions:
        return TableOptions(sheet=self.sheet, encoding=self.encoding)


def calibrate(source: str, request: Request) -> Report:
    is_table = os.path.isfile(source) or (not os.path.isdir(source) and Path(source).suffix[1:].isalpha())
    report = _of_table(Path(source), request) if is_table else _of_run(source, request)
    if request.model_labelled:
        report = replace(report, labels=f"model-labelled: {report.labels}")
    if request.min_kappa is not None and report.outcome is Outcome.MEASURED:
        outcome = held_to(report.judges, request.min_kappa)
        found = {Outcome.GREEN: "Every judge reaches", Outcome.RED: "A judge is below"}.get(outcome, _TOO_FEW)
        report = replace(report, outcome=outcome, notes=[f"{found} a kappa of {request.min_kappa:g}.", *report.notes])
    return Masker({}).value(report, None)


_TOO_FEW = "These labels cannot show that every judge reaches"


def _refuse(request: Request, options: tuple[str, ...], what: str) -> None:
    if given := [name for name in options if getattr(request, name) not in (None, ())]:
        raise BadInput(f"--{given[0].replace('lengths', 'length')} is for {what}.")


def _of_table(path: Path, request: Request) -> Report:
    _refuse(request, ("labels", "check", "question"), f"a run, and {path} is a table")
    if len(request.lengths) > 2:
        raise BadInput("--length names one output, or the two of a pair.")
    columns = Columns(
        item=request.item or "id",
        label=request.label or "label",
        verdict=request.verdict or "verdict",
        swapped=request.swapped,
        by=request.by,
        lengths=request.lengths,
    )
    return calibrate_table(path, columns, request.passing, request.threshold, request.table)


def _of_run(name: str, request: Request) -> Report:
    run = open_results(name, request.runs).run
    _refuse(request, ("verdict", "swapped", "by", "lengths", "threshold"), "a table; a run holds its own verdicts")
    if request.labels:
        labels = run_labels.from_table(run, request.labels, request.item, request.label or "label", request.table)
    elif request.label:
        labels = run_labels.from_cases(run, request.label)
    else:
        labels = run_labels.beside(run, request.question)
    return calibrate_run(run, labels, request.check, request.passing)
