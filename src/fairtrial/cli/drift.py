from pathlib import Path

import click

from fairtrial.cli.measuring import output_options, present
from fairtrial.cli.options import FILE, POSITIVE
from fairtrial.judging.drift import Limits, drift, read_calibration
from fairtrial.records.verdicts import EXIT_CODES
from fairtrial.report.drift import drift_page, drift_text
from fairtrial.text.masking import Masker

_DEFAULTS = Limits()


@click.command()
@click.argument("baseline", type=FILE)
@click.argument("current", type=FILE)
@click.option("--points", type=POSITIVE, default=_DEFAULTS.points, show_default=True, help="For a score, out of 100.")
@click.option("--rate", type=POSITIVE, default=_DEFAULTS.rate, show_default=True, help="For recall and other rates.")
@click.option("--strict", is_flag=True, help="Alert for any verdict that changed.")
@output_options
def command(
    baseline: Path, current: Path, points: float, rate: float, strict: bool, html: Path | None, as_json: bool
) -> int:
    """Compare two calibrations, as `calibrate --json` printed them.

    Exit 1 if a score or a rate moved by its limit in either direction, a gate flipped, or an item is missing.
    """
    compared = drift(read_calibration(baseline), read_calibration(current), Limits(points, rate, strict))
    found = Masker({}).value(compared, None)
    present(found, lambda: drift_text(found), lambda: drift_page(found), html, as_json)
    return EXIT_CODES[found.outcome]
