from pathlib import Path

import click
from msgspec.structs import asdict

from fairtrial.api.planning import plan
from fairtrial.cli.options import json_option, print_json, runs_option, suite_argument
from fairtrial.report.forecast import planned_text


@click.command()
@suite_argument
@click.option("--pilot", metavar="RUN", help="Take the noise, the cost and the time from this run.")
@click.option("--seal", is_flag=True, help="Write the lock file. Runs under it are confirmatory.")
@click.option("--amend", is_flag=True, help="Record a change to a sealed plan. Every later report shows it.")
@click.option("--why", metavar="TEXT", help="The reason for the amendment.")
@runs_option
@json_option
def command(
    suite: str, pilot: str | None, seal: bool, amend: bool, why: str | None, runs: Path | None, as_json: bool
) -> None:
    """Say what SUITE can detect, how many cases its effect needs and what it will cost. No trial runs."""
    if amend != (why is not None) or (amend and seal):
        raise click.UsageError("Use either --seal, or --amend with --why TEXT.")
    planned = plan(suite, pilot=pilot, seal=seal, amend=why, runs=runs)
    if as_json:
        rest = {"plan": asdict(planned.forecast.plan), "differences": planned.differences, "lock": planned.lock}
        print_json(asdict(planned.forecast) | rest)
    else:
        click.echo(planned_text(planned))
