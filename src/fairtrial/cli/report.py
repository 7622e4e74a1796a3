import importlib
import sys
from pathlib import Path

import click

from fairtrial.api.opening import open_results
from fairtrial.cli.options import runs_option
from fairtrial.cli.output import open_output
from fairtrial.errors import BadInput, BrokenSeal
from fairtrial.report.wording import directional
from fairtrial.text.values import plural

_MODULES = {"html": "run_page", "markdown": "markdown", "junit": "junit", "csv": "rows", "jsonl": "rows"}
_ALIASES = {"htm": "html", "md": "markdown", "txt": "markdown", "xml": "junit"}


@click.command()
@click.argument("run", default="latest")
@click.option(
    "--format", "kind", type=click.Choice([*_MODULES, "md"]), help="Default: by --output's ending, else markdown."
)
@click.option(
    "--output",
    "--out",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Default: standard output; for HTML at a terminal, report-ID.html.",
)
@runs_option
def command(run: str, kind: str | None, output: Path | None, runs: Path | None) -> None:
    """Write RUN for people or for other tools.

    It exits 0 once the report is written, whatever the outcome. If the seal is broken, the report says only that,
    and it exits 1.
    """
    kind = _format(kind, output)
    module, as_rows = importlib.import_module(f"fairtrial.report.{_MODULES[kind]}"), _MODULES[kind] == "rows"
    unnamed_page = output is None and kind == "html" and sys.stdout.isatty()
    try:
        results = open_results(run, runs)
    except BrokenSeal as error:
        # An earlier, green report must not be left standing in this one's place.
        if not as_rows and not unnamed_page:
            with open_output(output) as out:
                getattr(module, f"broken_{kind}")(run, error, out)
        raise
    with open_output(Path(f"report-{results.run.folder.name}.html") if unnamed_page else output) as out:
        getattr(module, f"write_{kind}")(results, out)
    absent = sum(arm.planned for arm in results.summary.arms.values()) - results.tally.done
    if as_rows and absent:
        click.echo(f"No row for {plural(absent, 'planned trial')}: rejected, or never run.", err=True)
    if as_rows and (caveat := directional(results.summary)):
        click.echo(caveat, err=True)


def _format(named: str | None, output: Path | None) -> str:
    word = (named or (output and output.suffix[1:]) or "markdown").lower()
    if (kind := _ALIASES.get(word, word)) not in _MODULES:
        raise BadInput(f"{output}: there is no `{word}` report. Give --format, one of {', '.join(_MODULES)}.")
    return kind
