import os
import time
from pathlib import Path

import click

from fairtrial.cli.options import FILE, POSITIVE, json_option, print_json, together
from fairtrial.cli.output import open_output
from fairtrial.errors import BadInput
from fairtrial.handoff.backtest import Backtest, backtest
from fairtrial.handoff.cards import MAX_CARD, moment, parse_card
from fairtrial.handoff.death_map import HandoffMap, map_home
from fairtrial.handoff.fates import Window
from fairtrial.handoff.faults import card_faults
from fairtrial.report.handoff import handoff_page, handoff_text
from fairtrial.text.files import read_text
from fairtrial.text.masking import Masker
from fairtrial.text.printable import printable

_measuring = together(
    click.option(
        "--window", "days", type=POSITIVE, default=14, show_default=True, metavar="DAYS", help="After a card."
    ),
    click.option("--now", metavar="TIME", help="Measure as of this ISO 8601 time."),
    click.option("--html", type=FILE, help="Also write a page."),
    json_option,
)


@click.group()
def command() -> None:
    """Find out whether handoffs between agents work, and where they die. Nothing here writes to the cards or to git."""


def _window(days: float, now: str | None) -> Window:
    if (when := time.time() if now is None else moment(now)) is None:
        raise BadInput(f"--now: `{now}` is not a time. Write it like 2027-01-02T09:00Z.")
    return Window(days, when)


def _print(found: HandoffMap | Backtest, html: Path | None, as_json: bool) -> None:
    if html:
        with open_output(html) as file:
            file.write(handoff_page(found))
    if as_json:
        print_json(found)
    else:
        click.echo(handoff_text(found))


@command.command("map")
@click.option("--home", type=click.Path(path_type=Path), help="Default: $HANDOFF_HOME, else ~/.handoff.")
@_measuring
def map_command(home: Path | None, days: float, now: str | None, html: Path | None, as_json: bool) -> None:
    """Give every card one outcome, from its writing to the commits after it."""
    home = home or Path(os.environ.get("HANDOFF_HOME", "").strip() or "~/.handoff").expanduser()
    _print(map_home(home, _window(days, now)), html, as_json)


@command.command("backtest")
@click.option("--archived", required=True, type=click.Path(path_type=Path), help="A folder of consumed cards.")
@_measuring
def backtest_command(archived: Path, days: float, now: str | None, html: Path | None, as_json: bool) -> None:
    """Say, from git alone, how often work went on after a card, beside the window before it."""
    _print(backtest(archived, _window(days, now)), html, as_json)


@command.command("check")
@click.argument("card", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
def check_command(card: Path, as_json: bool) -> int:
    """Exit 1 if CARD would not reach its reader whole, or holds a secret."""
    try:
        if card.stat().st_size > MAX_CARD:
            raise BadInput(f"{card}: the reader skips a card of over {MAX_CARD >> 20} MiB.")
        faults = [f"{card}: {fault}" for fault in card_faults(parse_card(read_text(card), str(card)), card.stem)]
    except BadInput as error:
        faults = error.problems
    faults = Masker({}).value(faults)
    if as_json:
        print_json({"passed": not faults, "problems": faults})
    else:
        click.echo(printable("\n".join(faults) or f"{card}: every section that it has reaches the reader."))
    return 1 if faults else 0
