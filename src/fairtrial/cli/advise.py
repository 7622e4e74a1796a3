import asyncio
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import asdict

from fairtrial.advise import drafting
from fairtrial.advise.adviser import Advice, Adviser, Request
from fairtrial.advise.product_docs import Docs
from fairtrial.advise.screening import Screen
from fairtrial.advise.triage import triage_requests
from fairtrial.analysis.conclusions import conclusions_of
from fairtrial.api.triaging import open_for_notes
from fairtrial.cli.options import FILE, POSITIVE, env_file_option, json_option, print_json, runs_option, together
from fairtrial.errors import BadInput
from fairtrial.records.runs import Selection
from fairtrial.report.advice import advice_text, quote_text
from fairtrial.report.wording import dollars
from fairtrial.store.locate import HOME, notes_beside
from fairtrial.store.triage import add_notes
from fairtrial.suite.load import load_suite

_STAND_IN = {"target": {"command": ["cat"]}, "input": "{{ input }}", "cases": [{"vars": {"input": "Hello"}}]}
"""What a case is drafted for where there is no suite yet."""


class _Options(Struct, frozen=True):
    adviser: str
    quote: bool
    yes: bool
    max_cost: float | None
    timeout: float
    environ: Mapping[str, str]
    as_json: bool

    def seat(self, *hidden: Path) -> Adviser:
        return Adviser(self.adviser, self.environ, self.timeout, hidden)


_options = together(
    click.option(
        *("--adviser", "--model", "--agent", "--target", "adviser"),
        required=True,
        metavar="TARGET",
        help="A model's or an agent's name, a target in YAML, or a file with one.",
    ),
    click.option("--quote", "--dry-run", "quote", is_flag=True, help="Print the cost, and ask nothing."),
    click.option("--yes", "-y", is_flag=True, help="Go on after the quote without asking."),
    click.option("--max-cost", type=POSITIVE, metavar="DOLLARS", help="Refuse a higher quote, and stop once spent."),
    click.option("--timeout", type=POSITIVE, default=600, metavar="SECONDS", help="How long to wait for a reply."),
    env_file_option,
    json_option,
)
_run_options = together(click.argument("run", default="latest"), runs_option)
_output_option = click.option("--output", "-o", type=FILE, help="A new file for the proposal.")


@click.group()
def command() -> None:
    """Ask a model or an agent for proposals. They never change a verdict, and never join a suite.

    Exit 0 if something was proposed or there was nothing to ask, and 3 if no proposal could be used.
    """


@command.command()
@_run_options
@click.option(
    "--docs", type=click.Path(exists=True, path_type=Path), help="The product's docs, which are the standard."
)
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True, help="How many findings to show it.")
@_options
def triage(run: str, runs: Path | None, docs: Path | None, limit: int, **given: Any) -> int:
    """Group the open findings of RUN by likely cause, and propose a triage note for each group."""
    options, results = _Options(**given), open_for_notes(run, runs)
    folder, found = results.run.folder, conclusions_of(results).open_findings
    if len(found) > limit:
        click.echo(f"Taking {limit:,} of {len(found):,} open findings, those with no proposal first.", err=True)
    found, adviser = sorted(found, key=lambda finding: finding.note is not None)[:limit], options.seat(folder.parent)

    def keep(advice: Advice) -> None:
        if advice.notes:
            add_notes(folder, advice.notes, adviser.site.masker)

    requests = triage_requests(results.run, found, Docs(docs) if docs else None, adviser.name)
    return _consult(adviser, requests, options, keep, folder, "The run has no open finding.")


@command.command()
@_run_options
@click.option("--suite", help="The suite that the cases are for. Default: the run's own.")
@_output_option
@_options
def variants(run: str, runs: Path | None, suite: str | None, output: Path | None, **given: Any) -> int:
    """Propose new cases around each confirmed defect of RUN."""
    options, results = _Options(**given), open_for_notes(run, runs)
    folder, manifest = results.run.folder, results.run.manifest
    if not (source := suite or (manifest.suite_path and os.path.relpath(folder.resolve() / manifest.suite_path))):
        raise BadInput(f"The run {manifest.id} has no suite file. Name one with --suite.")
    screen = Screen(load_suite(source, Selection(vars=manifest.selection.vars)))
    adviser = options.seat(folder.parent, screen.suite.folder)
    keep = _keeper(output or drafting.free_name(notes_beside(folder), "variants"), screen, adviser)
    requests = drafting.variant_requests(results.run, conclusions_of(results).defects, screen)
    return _consult(
        adviser, requests, options, keep, folder, "The run has no confirmed defect. See `fairtrial triage`."
    )


@command.command()
@click.argument("text")
@click.option("--suite", help="The suite that the case is for. Default: suite.yaml, if there is one.")
@click.option("--workflow", is_flag=True, help="Draft a CI workflow, and not a case.")
@click.option("--dialect", type=click.Choice(["github", "gitcode"]), default="github", help="Of the workflow.")
@_output_option
@_options
def draft(text: str, suite: str | None, workflow: bool, dialect: str, output: Path | None, **given: Any) -> int:
    """Turn the plain description TEXT into a case, or into a workflow."""
    if not text.strip():
        raise BadInput("TEXT is blank. Say what the case or the workflow should do.")
    options = _Options(**given)
    screen = Screen(load_suite(suite or ("suite.yaml" if os.path.exists("suite.yaml") else _STAND_IN)))
    adviser = options.seat(screen.suite.folder)
    keep = _keeper(output or drafting.free_name(screen.suite.folder / HOME / "proposals", "draft"), screen, adviser)
    request = drafting.workflow_request(text, dialect) if workflow else drafting.case_request(text, screen)
    return _consult(adviser, [request], options, keep, None, "")


def _keeper(path: Path, screen: Screen, adviser: Adviser) -> Callable[[Advice], Path | None]:
    drafting.require_apart(path, screen.suite)

    def keep(advice: Advice) -> Path | None:
        if not (advice.cases or advice.workflow):
            return None
        drafting.write_proposal(path, advice, adviser.name)
        return path

    return keep


def _consult(
    adviser: Adviser,
    asked: Iterable[Request],
    options: _Options,
    keep: Callable[[Advice], Path | None],
    run: Path | None,
    if_nothing: str,
) -> int:
    """Quotes, asks, keeps what is sound, and prints it."""
    requests = list(asked)
    quote, advice, file = adviser.quote(requests), Advice(), None
    click.echo(quote_text(quote) if requests else if_nothing, err=options.as_json or not options.quote)
    if asks := bool(requests) and not options.quote:
        if options.max_cost and (quote.cost is None or quote.cost > options.max_cost):
            why = "needs the adviser's price: give its file `prices`" if quote.cost is None else "is below the quote"
            raise BadInput(f"--max-cost: {dollars(options.max_cost)} {why}. Nothing was asked.")
        if not options.yes and not options.max_cost and sys.stdin and sys.stdin.isatty():
            click.confirm("Go on?", default=True, abort=True, err=True)
        advice = asyncio.run(adviser.advise(requests, options.max_cost))
        file = keep(advice)
    if options.as_json:
        print_json({"run": run and str(run), "quote": quote, "file": file and str(file), **asdict(advice)})
    elif asks:
        click.echo(advice_text(advice, file, os.path.relpath(run) if run else None))
    return 3 if asks and not (advice.notes or file) else 0
