from pathlib import Path
from typing import Any, get_args

import click

from fairtrial.analysis.ratings import Ratings, read_ratings
from fairtrial.cli.measuring import output_options, present, table_options
from fairtrial.cli.options import FILE, json_option, print_json, runs_option, together
from fairtrial.errors import BadInput, suggest
from fairtrial.judging.blind import BlindOrder
from fairtrial.judging.sheets import read_sheet, table_agreement
from fairtrial.records.verdicts import EXIT_CODES, Outcome
from fairtrial.report import ratings as report
from fairtrial.report.terminal import banner, line
from fairtrial.store.labels import RATING, Label, Level, add_labels
from fairtrial.store.locate import find_run
from fairtrial.store.reader import StoredRun
from fairtrial.text.tables import TableOptions
from fairtrial.text.values import plural

_run_options = together(
    click.option("--question", default=RATING, show_default=True, help="A name for what is being rated."), runs_option
)
_level_option = click.option(
    "--level", type=click.Choice(get_args(Level)), help="The kind of scale. Default: ordinal for numbers, else nominal."
)


@click.group()
def command() -> None:
    """Have outputs rated blind: export a sheet, give a copy to each of two raters, and import both."""


def _ratings(run: Path, question: str) -> Ratings:
    found = read_ratings(run)
    if question not in found:
        hint = suggest(question, found) if found else "`fairtrial rate export` writes a sheet to fill in."
        raise BadInput(f"The run {run.name} has no blind ratings on `{question}`. {hint}")
    return found[question]


@command.command("export")
@click.argument("run", default="latest")
@click.option("--out", "-o", type=FILE, default="ratings.csv", show_default=True, help="The sheet to write.")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Only N random cases, on all arms.")
@click.option("--hide", multiple=True, metavar="TEXT", help="Remove this too, besides the arms' and models' names.")
@click.option("--disputed", is_flag=True, help="Only what two raters differ on, for a third.")
@click.option("--key", type=FILE, help="Also write which trial each id stands for. Keep it from the raters.")
@_run_options
@json_option
def export(run: str, out: Path, hide: tuple[str, ...], key: Path | None, as_json: bool, **options: Any) -> None:
    """Write RUN's outputs as CSV: shuffled, under opaque ids, and with no arm or verdict."""
    folder = find_run(run, options["runs"])
    order = BlindOrder(StoredRun(folder), hide)
    ids = order.sample(options["sample"]) if options["sample"] else order.ids
    if options["disputed"]:
        differing = set(_ratings(folder, options["question"]).disputed)
        ids = [opaque for opaque in ids if order.key(opaque) in differing]
    if not ids:
        raise BadInput(
            f"The run {folder.name} has no {'disputed rating' if options['disputed'] else 'output to rate'}."
        )
    if taken := [path for path in (out, key) if path and (path.exists() or out == key)]:
        raise BadInput(f"{taken[0]}: this file is taken, and may hold someone's ratings. Choose another name.")
    report.write_sheet(out, order, ids)
    if key:
        report.write_key(key, order, ids)
    if as_json:
        print_json({"run": str(folder), "sheet": str(out), "items": len(ids)})
    else:
        click.echo(
            line(f"Wrote {plural(len(ids), 'output')} to {out}. Each rater fills in `rating` in their own copy.")
        )
        click.echo(line(f"Next: fairtrial rate import {folder.name} FILE --rater NAME"))


@command.command("import")
@click.argument("run")
@click.argument("file", type=FILE)
@click.option("--rater", required=True, metavar="NAME", help="Who gave these ratings.")
@click.option("--model-labelled", is_flag=True, help="The rater is a model.")
@_level_option
@_run_options
@table_options
@output_options
def import_(run: str, file: Path, rater: str, question: str, html: Path | None, as_json: bool, **options: Any) -> None:
    """Read one rater's sheet, and keep the ratings beside RUN. A rater's later rating replaces their earlier one."""
    folder, table = find_run(run, options["runs"]), TableOptions(sheet=options["sheet"], encoding=options["encoding"])
    blank = Label("", "", 0, "", rater, options["model_labelled"], question, blind=True, level=options["level"])
    add_labels(folder, read_sheet(file, BlindOrder(StoredRun(folder)), blank, table))
    _present(_ratings(folder, question), html, as_json)


@command.command()
@click.argument("run", default="latest")
@_run_options
@output_options
def status(run: str, question: str, runs: Path | None, html: Path | None, as_json: bool) -> int:
    """Say whether RUN's ratings count. Exit 3 until alpha reaches 0.7 and every disagreement is settled."""
    ratings = _ratings(find_run(run, runs), question)
    _present(ratings, html, as_json)
    return EXIT_CODES[report.outcome_of(ratings)]


def _present(ratings: Ratings, html: Path | None, as_json: bool) -> None:
    text, page = lambda: report.ratings_text(ratings), lambda: report.ratings_page(ratings)
    present(report.ratings_json(ratings), text, page, html, as_json)


@command.command()
@click.argument("file", type=FILE)
@click.option("--item", default="id", show_default=True, metavar="COL")
@click.option("--rater", default="rater", show_default=True, metavar="COL")
@click.option("--rating", default="rating", show_default=True, metavar="COL")
@_level_option
@table_options
@json_option
def agreement(file: Path, item: str, rater: str, rating: str, level: Level | None, as_json: bool, **table: Any) -> int:
    """Give Krippendorff's alpha for any table with a row for each item and rater. Exit 3 if it is below 0.7."""
    found = table_agreement(file, (item, rater, rating), level, TableOptions(**table))
    outcome = Outcome.MEASURED if found.is_enough else Outcome.UNDECIDED
    if as_json:
        print_json(report.agreement_json(found))
    else:
        click.echo(banner(outcome, f"{file}: {found.sentence}."))
    return EXIT_CODES[outcome]
