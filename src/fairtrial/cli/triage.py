import getpass
import os
from pathlib import Path
from typing import Any, get_args

import click

from fairtrial.analysis.conclusions import conclusions_of
from fairtrial.api.opening import open_results
from fairtrial.api.triaging import confirm_notes, open_for_notes, write_note
from fairtrial.cli.options import FILE, json_option, print_json, runs_option
from fairtrial.cli.output import open_output
from fairtrial.report.triage import conclusions_page, conclusions_text
from fairtrial.store.triage import Blame, Note, Severity


class _Word(click.Choice):  # type: ignore[type-arg,unused-ignore]
    """`product-defect` and `product defect` are `product_defect`."""

    def normalize_choice(self, choice: Any, ctx: click.Context | None) -> str:
        return str(choice).lower().replace("-", "_").replace(" ", "_")


@click.command()
@click.argument("run", default="latest")
@click.argument("cases", nargs=-1)
@click.option("--case", "more_cases", multiple=True, metavar="ID", help="The same as naming it after RUN.")
@click.option("--as", "--class", "blame", type=_Word([*map(str, Blame), "open"]), help="Write a note with this class.")
@click.option("--confirm", is_flag=True, help="Stand by a model's notes on these cases.")
@click.option("--reason", "--note", "reason", default="", help="Why. It is the title of a confirmed defect.")
@click.option("--severity", type=_Word(get_args(Severity)), help="Default: the case's `severity` or `priority` tag.")
@click.option(
    "--moves-to", type=_Word(["untestable", "no_issue_found"]), default="untestable", help="For a fault of the case."
)
@click.option("--risk", help="The risk that remains, for a case that is not a defect.")
@click.option("--arm", metavar="NAME", help="Only on this arm.")
@click.option("--by", metavar="NAME", help="Who says so. Default: your user name.")
@click.option("--html", type=FILE, help="Also write the conclusions as a page.")
@runs_option
@json_option
def command(
    run: str, blame: str | None, confirm: bool, html: Path | None, runs: Path | None, as_json: bool, **given: Any
) -> None:
    """Print the three conclusions and the findings of RUN, or note the cause of the failed CASES beside it.

    CASES are ids, patterns with *, or a note's id. No note changes a verdict, or makes anything passed.
    """
    cases = given.pop("cases") + given.pop("more_cases")
    if (blame and confirm) or bool(cases) != bool(blame or confirm):
        raise click.UsageError("To write a note, name the cases after RUN, and give either --as CLASS or --confirm.")
    results = open_for_notes(run, runs) if cases else open_results(run, runs)
    if cases:
        given["by"] = given["by"] or getpass.getuser()
        note = Note(cases=cases, blame=Blame(blame) if blame and blame != "open" else None, **given)
        (confirm_notes if confirm else write_note)(results, note, os.environ)
    conclusions = conclusions_of(results)
    if html:
        with open_output(html) as file:
            file.write(conclusions_page(results, conclusions))
    if as_json:
        parts = {name: getattr(conclusions, name) for name in conclusions.__struct_fields__}
        print_json({"run": str(results.run.folder), "outcome": results.summary.outcome, **parts})
    else:
        click.echo(conclusions_text(conclusions))
