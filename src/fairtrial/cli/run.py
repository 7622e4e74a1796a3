from typing import Any

import click

from fairtrial.api.running import RunRequest, load_cases, start_run
from fairtrial.cli.driving import drive, engine_options, engine_settings
from fairtrial.cli.options import limit_options, selection_options, suite_argument
from fairtrial.cli.outcome import print_results
from fairtrial.records.runs import Selection
from fairtrial.text.printable import printable


@click.command()
@suite_argument
@selection_options
@limit_options
@click.option("--reuse", metavar="RUN", help="Take over the evidence of that run's unchanged trials.")
@click.option("--baseline", metavar="RUN", help="Compare each arm with that run.")
@click.option("--accept", is_flag=True, help="Rewrite golden files from the outputs. Such a run is never green.")
@engine_options
def command(suite: str, reuse: str | None, baseline: str | None, accept: bool, as_json: bool, **given: Any) -> int:
    """Run SUITE (default: suite.yaml), record every trial, and judge the result."""
    settings = engine_settings(given)
    request = RunRequest(selection=Selection(**given), reuse=reuse, baseline=baseline, accept=accept)
    cases = load_cases(suite, request)
    results = drive(lambda options: start_run(cases, request, options), settings)
    if not accept:
        return print_results(results, as_json)
    from fairtrial.engine.accept import accept as accept_outputs

    files = accept_outputs(cases, results.run)
    for file in files:
        said = (
            f"{file.file} was left as it is: {file.refused}." if file.refused else f"{file.diff}\nRewrote {file.file}."
        )
        click.echo(printable(said) + "\n", err=as_json)
    return print_results(results, as_json, accepted=files)
