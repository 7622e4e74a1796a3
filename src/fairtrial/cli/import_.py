import os
from pathlib import Path

import click

from fairtrial.cli.options import json_option, runs_option
from fairtrial.cli.outcome import print_results
from fairtrial.errors import BadInput
from fairtrial.interop.importing import store_log
from fairtrial.interop.logs import not_results, read_log
from fairtrial.interop.logs.samples import Scoring
from fairtrial.store.locate import runs_beside


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--scorer", "scorers", multiple=True, metavar="NAME", help="Let only this score decide. Default: all.")
@click.option("--pass-at", type=float, metavar="SCORE", help="The least score that passes. Default: 1.")
@runs_option
@json_option
def command(file: Path, scorers: tuple[str, ...], pass_at: float | None, runs: Path | None, as_json: bool) -> int:
    """Turn FILE into a run: an Inspect log, promptfoo's results, a Harbor job folder, or JUnit XML."""
    if not file.exists():
        raise BadInput(f"{file}: there is no such file.")
    if (log := read_log(file, Scoring(scorers, pass_at))) is None:
        raise not_results(file)
    return print_results(store_log(log, Path(os.path.abspath(runs or runs_beside(Path())))), as_json)
