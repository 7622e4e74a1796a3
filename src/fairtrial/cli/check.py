from collections.abc import Mapping
from typing import Any

import click

from fairtrial.api.running import RunRequest, load_cases
from fairtrial.cli.options import env_file_option, json_option, print_json, selection_options, suite_argument
from fairtrial.engine.preflight import compile_errors, missing
from fairtrial.errors import BadInput
from fairtrial.records.runs import Selection
from fairtrial.report.terminal import line
from fairtrial.text.rejections import describe_rejected
from fairtrial.text.values import plural


@click.command()
@suite_argument
@selection_options
@click.option("--baseline", metavar="RUN", help="The run will be given a baseline.")
@env_file_option
@json_option
def command(suite: str, baseline: str | None, environ: Mapping[str, str], as_json: bool, **given: Any) -> None:
    """Validate SUITE, its cases and its prerequisites, and run no trial."""
    cases = load_cases(suite, RunRequest(selection=Selection(**given), baseline=baseline))
    site, arms, counts = cases.suite.site(environ), [arm.name for arm in cases.suite.arms], cases.counts
    rejected = site.masker.value(cases.rejected, None)
    problems = [*describe_rejected(rejected, most=50), *missing(cases, site)]
    problems += map(site.masker.text, dict.fromkeys(compile_errors(cases)))
    trials = len(cases) * len(arms) * cases.suite.repeats
    if as_json:
        found = {"cases": counts, "arms": arms, "trials": trials, "checks": cases.checks, "rejected": rejected}
        print_json({"valid": not problems, **found, "problems": problems})
    else:
        read = f"{plural(counts.read, 'case')} read, {counts.kept:,} kept, {counts.rejected:,} rejected"
        state = "has problems" if problems else "is valid"
        click.echo(line(f"{cases.suite.name} {state}: {read}; {plural(len(arms), 'arm')}, {plural(trials, 'trial')}."))
    if problems:
        raise BadInput(*problems)
