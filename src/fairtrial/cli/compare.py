from pathlib import Path
from typing import Any

import click

from fairtrial.api.comparing import Table, compare
from fairtrial.cli.options import FILE, json_option, print_json, runs_option
from fairtrial.experiment.compared import Asked
from fairtrial.records.verdicts import EXIT_CODES
from fairtrial.report.compare import compared_text


@click.command()
@click.argument("sources", nargs=-1, metavar="[RUN or FILE]...")
@click.option("--baseline", metavar="NAME", help="The arm to compare the others with. Default: the first.")
@click.option("--only", multiple=True, metavar="NAME", help="Compare only this arm with the baseline.")
@click.option("--undecided", type=click.Choice(["unknown", "fail"]), default="unknown", help="How they count.")
@click.option("--cluster", metavar="COL", help="A column, or a run's tag, that groups cases that are not independent.")
@click.option("--alpha", type=float, help="The accepted chance of a false claim. Default: the plan's, or 0.05.")
@click.option("--margin", type=float, help="Also test non-inferiority and equivalence, such as within 0.05.")
@click.option(
    "--require", type=click.Choice(["better", "no_worse", "equivalent"]), help="Exit 0 only if this is shown."
)
@click.option("--sequential", is_flag=True, help="Replay the early-stopping rule, and say how many cases it used.")
@click.option("--seed", type=int, help="For the order of that replay, and for the bootstrap.")
@click.option("--unpaired", is_flag=True, help="The arms were given different cases.")
@click.option("--case", metavar="COL", help="Table: the case's id. Repeated rows of a case are repeats.")
@click.option("--arm", metavar="COL", help="Table: the arm's name.")
@click.option("--score", metavar="COL", help="Table: from 0 to 1, or pass and fail. Empty is undecided.")
@click.option("--scale", type=float, nargs=2, metavar="WORST BEST", help="Table: the ends of another range of scores.")
@click.option("--tag", "tags", multiple=True, metavar="COL", help="Table: a column to slice by.")
@click.option("--measure", "measures", multiple=True, metavar="COL", help="Table: a number to compare, such as cost.")
@click.option("--sheet", metavar="NAME", help="Table: which sheet of a workbook.")
@click.option("--encoding", metavar="NAME", help="Table: if not UTF-8 or UTF-16, such as cp1252.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="Table: how it writes numbers.")
@click.option("--html", type=FILE, help="Also write a page to this file.")
@runs_option
@json_option
def command(sources: tuple[str, ...], html: Path | None, runs: Path | None, as_json: bool, **given: Any) -> int:
    """Compare the arms of a run (default: latest), runs with the first of them, or the arms of a table.

    A run may be another tool's results. Without --require nothing is judged, and the exit code is 0.
    """
    table = Table(**{name: given.pop(name) for name in Table.__struct_fields__ if name in given})
    found = compare(sources, Asked(**given), table, runs)
    if html:
        from fairtrial.report.compare_page import compared_page
        from fairtrial.report.page import save

        save(compared_page(found), html)
    if as_json:
        print_json(found)
    else:
        click.echo(compared_text(found))
    return EXIT_CODES[found.outcome]
