from pathlib import Path

import click

from fairtrial.analysis.diff import diff
from fairtrial.api.opening import open_results
from fairtrial.cli.options import html_option, json_option, print_json, runs_option
from fairtrial.cli.output import open_output
from fairtrial.errors import BrokenSeal
from fairtrial.records.verdicts import EXIT_CODES
from fairtrial.report.terminal import diff_text


@click.command()
@click.argument("before")
@click.argument("after", default="latest")
@click.option("--strict", is_flag=True, help="Exit 1 for any pass that became a failure.")
@html_option
@runs_option
@json_option
def command(before: str, after: str, strict: bool, html: Path | None, runs: Path | None, as_json: bool) -> int:
    """Say what changed from the run BEFORE to the run AFTER.

    Exit 1 if the paired comparison says `worse`; else 3 if a pass became undecided or vanished.
    """
    try:
        old, new = open_results(before, runs), open_results(after, runs)
    except BrokenSeal as error:
        if html:
            from fairtrial.report.run_page import broken_html

            with open_output(html) as out:
                broken_html(f"{before} or {after}", error, out)
        raise
    found = diff(old, new, strict=strict)
    if html:
        from fairtrial.report.changes_page import diff_page

        with open_output(html) as out:
            out.write(diff_page(found, old, new))
    if as_json:
        print_json(found)
    else:
        click.echo(diff_text(found))
    return EXIT_CODES[found.outcome]
