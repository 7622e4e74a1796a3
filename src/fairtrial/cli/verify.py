from pathlib import Path

import click

from fairtrial.cli.options import json_option, print_json, runs_option
from fairtrial.errors import BrokenSeal
from fairtrial.store.locate import find_run
from fairtrial.store.reader import StoredRun


@click.command()
@click.argument("run", default="latest")
@click.option("--expect", metavar="DIGEST", help="The seal's digest, as it was printed when the run ended.")
@runs_option
@json_option
def command(run: str, expect: str | None, runs: Path | None, as_json: bool) -> int:
    """Check every line, blob and file of RUN against its seal.

    Exit 0 if it is intact, 1 if anything was changed, and 3 if it has no seal yet.
    """
    folder = find_run(run, runs)
    try:
        stored = StoredRun(folder)
        stored.verify()
        if expect is not None and expect.strip().lower().removeprefix("sha256:") != stored.digest:
            raise BrokenSeal(f"seal: its digest is {stored.digest or 'missing'}, not the expected {expect}.")
    except BrokenSeal as error:
        if as_json:
            print_json({"run": str(folder), "intact": False, "seal": None, "problems": error.problems})
        raise
    if as_json:
        print_json({"run": str(folder), "intact": stored.seal and True, "seal": stored.digest, "problems": []})
    elif stored.seal:
        click.echo(f"Intact: {stored.seal.trials:,} trials and {len(stored.seal.blobs):,} blobs.\nSeal {stored.digest}")
    else:
        click.echo("Not sealed: the lines so far fit together, but some may be missing from the end.")
    return 0 if stored.seal else 3
