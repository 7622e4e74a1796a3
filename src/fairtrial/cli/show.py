from pathlib import Path

import click

from fairtrial.api.opening import open_results
from fairtrial.cli.options import json_option, print_json, runs_option
from fairtrial.cli.outcome import print_results
from fairtrial.errors import BadInput, suggest
from fairtrial.records.verdicts import EXIT_CODES
from fairtrial.report.terminal import trial_text


@click.command()
@click.argument("run", default="latest")
@click.option("--case", metavar="ID", help="Print this case's trials in full.")
@runs_option
@json_option
def command(run: str, case: str | None, runs: Path | None, as_json: bool) -> int:
    """Print the summary of RUN: a folder, the start of an id, or `latest`. The exit code is the run's."""
    results = open_results(run, runs)
    if case is None:
        return print_results(results, as_json)
    trials = [results.run.whole(trial) for trial in results.run.trials() if trial.case == case]
    if not trials:
        for rejected in results.run.manifest.rejected:
            if rejected.id == case:
                raise BadInput(f"{rejected.place}: the case `{case}` was rejected, and never ran: {rejected.reason}.")
        if case in results.tally.grid.ids:
            raise BadInput(f"--case: no trial of `{case}` ran.")
        raise BadInput(f"--case: the run has no case `{case}`. {suggest(case, results.tally.grid.ids[:5000])}")
    trials.sort(key=lambda trial: (results.run.manifest.arms.index(trial.arm), trial.repeat))
    if as_json:
        print_json({"run": str(results.run.folder), "trials": trials})
    else:
        click.echo("\n\n".join(map(trial_text, trials)))
    return EXIT_CODES[results.summary.outcome]
