import math
from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from fairtrial.api.calibrating import Request, calibrate
from fairtrial.cli.measuring import output_options, present, table_options
from fairtrial.cli.options import FILE, runs_option
from fairtrial.errors import BadInput
from fairtrial.judging.calibration import JudgeCard
from fairtrial.records.verdicts import EXIT_CODES
from fairtrial.report.calibration import calibration_page, calibration_text


@click.command()
@click.argument("source", default="latest")
@click.option("--item", metavar="COL", help="The column of the items' ids. Default: id.")
@click.option("--label", metavar="COL", help="The column of the labels; for a run, may be a variable of its cases.")
@click.option("--verdict", metavar="COL", help="The column of the judge's verdicts or scores. Default: verdict.")
@click.option("--swapped", metavar="COL", help="The verdicts with two outputs swapped, naming them as before.")
@click.option("--by", metavar="COL", help="The column of the judges' names.")
@click.option("--length", "lengths", multiple=True, metavar="COL", help="The output or its length; twice for a pair.")
@click.option("--threshold", type=float, help="The least score that passes.")
@click.option("--pass", "passing", multiple=True, metavar="LABEL", help="A label that is a pass.")
@click.option("--labels", type=FILE, help="For a run: a table with the columns case, label, arm and repeat.")
@click.option("--check", metavar="NAME", help="For a run: which judge check the labels are about.")
@click.option("--question", metavar="NAME", help="For a run: which of its ratings are the labels.")
@click.option("--model-labelled", is_flag=True, help="The table's or the cases' labels came from a model.")
@click.option("--min-kappa", type=click.FloatRange(-1, 1), help="Exit 1 if a judge is below it, 3 if that is open.")
@table_options
@runs_option
@output_options
def command(source: str, html: Path | None, as_json: bool, **options: Any) -> int:
    """Hold judges against labels. SOURCE is a run, or a table with a row for each item and judge.

    Keep the output of --json, and `drift` can compare it with a later one.
    """
    request = Request(**options)
    if not all(math.isfinite(number or 0) for number in (request.threshold, request.min_kappa)):
        raise BadInput("--threshold and --min-kappa must be numbers.")
    report = calibrate(source, request)
    data = asdict(report) | {"judges": {name: _counts_first(card) for name, card in report.judges.items()}}
    present(data, lambda: calibration_text(report), lambda: calibration_page(report), html, as_json)
    return EXIT_CODES[report.outcome]


def _counts_first(card: JudgeCard) -> dict[str, Any]:
    fields = asdict(card)
    results = fields.pop("results")
    return dict.fromkeys(("items", "agree", "unreadable", "kappa")) | fields | {"results": results}
