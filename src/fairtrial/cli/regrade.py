from typing import Any

import click

from fairtrial.api.resuming import Again, regrade
from fairtrial.cli.driving import drive, engine_options, engine_settings
from fairtrial.cli.options import var_option
from fairtrial.cli.outcome import print_results
from fairtrial.store.locate import find_run


@click.command()
@click.argument("run", default="latest")
@click.option(
    "--suite", metavar="FILE", help="Take the checks from this suite. Default: the run's own, as it is today."
)
@var_option
@engine_options
def command(run: str, as_json: bool, **given: Any) -> int:
    """Apply today's checks to the evidence of RUN, in a new run. No target is called."""
    settings = engine_settings(given)
    folder = find_run(run, settings["runs"])
    return print_results(drive(lambda options: regrade(folder, Again(**given), options), settings), as_json)
