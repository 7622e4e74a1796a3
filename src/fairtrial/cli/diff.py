from pathlib import Path

import click

from fairtrial.analysis.diff import diff
from fairtrial.api.opening import open_results
from fairtrial.cli.options import json_option, print_json, runs_option
from fairtrial.records.verdicts import EXIT_CODES
from fairtrial.report.terminal import diff_text


@click.command()
@click.argument("before")
@click.argument("after", default="latest")
@click.option("--strict", is_flag=True, help="Exit 1 for any pass that became a failure.")
@runs_option
@json_option
def command(before: str, after: str, strict: bool, runs: Path | None, as_json: bool) -> int:
    """Say what changed from the run BEFORE to the run AFTER.

    Exit 1 if the paired comparison says `worse`; else 3 if a pass became undecided or vanished.
    """
    found = diff(open_results(before, runs), open_results(after, runs), strict=strict)
    if as_json:
        print_json(found)
    else:
        click.echo(diff_text(found))
    return EXIT_CODES[found.outcome]
