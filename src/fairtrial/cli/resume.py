from typing import Any

import click

from fairtrial.api.resuming import Again, resume
from fairtrial.cli.driving import drive, engine_options, engine_settings
from fairtrial.cli.options import limit_options, var_option
from fairtrial.cli.outcome import print_results
from fairtrial.store.locate import find_run


@click.command()
@click.argument("run", default="latest")
@click.option("--suite", metavar="FILE", help="Where the suite is, if it has moved.")
@var_option
@limit_options
@engine_options
def command(run: str, as_json: bool, **given: Any) -> int:
    """Continue an unsealed RUN in place.

    On a sealed run, make a new one that tries again only ENV_ERROR, NOT_CONFIGURED and NO_RUN, and TIMEOUT
    if --timeout is longer than before.
    """
    settings = engine_settings(given)
    folder = find_run(run, settings["runs"])
    return print_results(drive(lambda options: resume(folder, Again(**given), options), settings), as_json)
