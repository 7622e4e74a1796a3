import asyncio
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairtrial.api.auditing import AuditRequest, audit_suite
from fairtrial.cli.options import (
    FILE,
    case_option,
    env_file_option,
    html_option,
    json_option,
    print_json,
    runs_option,
    sandbox_option,
    tag_option,
    var_option,
)
from fairtrial.cli.output import open_output
from fairtrial.errors import BadInput
from fairtrial.records.runs import Selection
from fairtrial.records.verdicts import EXIT_CODES
from fairtrial.report.audit import audit_text, quote_line, write_spot_check

if TYPE_CHECKING:
    from fairtrial.audit.second_opinion import Quote

_SELECTION = ("cases", "tags", "arms", "vars", "seed", "sandbox")


@click.command()
@click.argument("suite", required=False)
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Attack, ask about or spot-check N cases.")
@click.option("--all", "everything", is_flag=True, help="Try every attack on every case, however long it takes.")
@click.option("--rubric", type=FILE, help="A table of rules (rule, detectable, label), for a golden set.")
@click.option("--run", metavar="RUN", help="Learn from that run's results.")
@click.option("--spot-check", type=FILE, help="Write a sample of the run's failures to this CSV file.")
@click.option("--labels", type=FILE, help="Read that file back, once its `fault` column is filled in.")
@click.option("--rater", default="spot check", metavar="NAME", help="Who filled it in.")
@click.option("--model-labelled", "by_model", is_flag=True, help="The rater is a model.")
@click.option("--judges", is_flag=True, help="Call the suite's judges on answers that are known to be wrong.")
@click.option("--ask", is_flag=True, help="Have a model read each case, once you accept the cost.")
@click.option("--model", metavar="NAME", help="The model to ask. Default: the suite's first judge.")
@click.option("--base-url", metavar="URL", help="Where that model is served.")
@click.option("--key-env", metavar="NAME", help="The variable that holds its key.")
@click.option(
    "--yes", "-y", is_flag=True, help="Accept the cost of --ask, and of a reference that is a model or agent."
)
@case_option
@tag_option
@click.option(
    "--arm", "arms", multiple=True, metavar="NAME", help="See the cases as this arm does. Default: the first."
)
@var_option
@click.option("--seed", type=int, help="For the samples.")
@sandbox_option
@html_option
@env_file_option
@runs_option
@json_option
def command(suite: str | None, spot_check: Path | None, html: Path | None, as_json: bool, **given: Any) -> int:
    """Find out whether SUITE (default: suite.yaml) can be fooled, or is unfair.

    It calls no model unless told to, and never the target under test. With --run and no SUITE, it reads only the run.
    """
    request = _request(given)
    if spot_check and not request.run:
        raise BadInput("--spot-check needs --run RUN.")
    if spot_check and spot_check.exists():
        raise BadInput(f"{spot_check} exists, and may hold labels. Read it with --labels, or choose another name.")
    only_the_run = request.run and not (request.ask or request.judges or request.rubric)
    audit = asyncio.run(audit_suite(suite or (None if only_the_run else "suite.yaml"), request))
    if spot_check and audit.spot_check:
        with open_output(spot_check) as out:
            write_spot_check(audit.spot_check, out)
    if html:
        from fairtrial.report.audit_page import audit_html

        with open_output(html) as out:
            out.write(audit_html(audit))
    print_json(audit) if as_json else click.echo(audit_text(audit))
    return EXIT_CODES[audit.outcome]


def _request(given: dict[str, Any]) -> AuditRequest:
    def consent(quote: "Quote") -> bool:
        click.echo(quote_line(quote), err=True)
        if given["yes"]:
            return True
        click.echo("Go on? [y/N] ", err=True, nl=False)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    selection = Selection(**{name: given.pop(name) for name in _SELECTION})
    model = {"name": given.pop("model"), "base_url": given.pop("base_url"), "key_env": given.pop("key_env")}
    if given.pop("everything"):
        given["sample"] = sys.maxsize
    stated = {key: value for key, value in model.items() if value}
    return AuditRequest(selection=selection, model=stated or None, consent=consent, **given)
