import importlib
import sys
from pathlib import Path

import click

from fairtrial.api.opening import open_results
from fairtrial.cli.options import runs_option
from fairtrial.text.values import plural

_WRITERS = {"markdown": "markdown", "junit": "junit", "csv": "rows", "jsonl": "rows"}
_SUFFIXES = {".md": "markdown", ".xml": "junit", ".csv": "csv", ".jsonl": "jsonl"}


@click.command()
@click.argument("run", default="latest")
@click.option(
    "--format", "kind", type=click.Choice(list(_WRITERS)), help="Default: by --output's ending, else markdown."
)
@click.option(
    "--output", "--out", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Default: standard output."
)
@runs_option
def command(run: str, kind: str | None, output: Path | None, runs: Path | None) -> None:
    """Write RUN for people or for other tools. It exits 0 once the report is written, whatever the outcome."""
    results = open_results(run, runs)
    kind = kind or _SUFFIXES.get(output.suffix.lower() if output else "", "markdown")
    write = getattr(importlib.import_module(f"fairtrial.report.{_WRITERS[kind]}"), f"write_{kind}")
    if output:
        with open(output, "w", encoding="utf-8", newline="") as file:
            write(results, file)
    else:
        write(results, sys.stdout)
    absent = sum(arm.planned for arm in results.summary.arms.values()) - results.tally.done
    if absent and _WRITERS[kind] == "rows":
        click.echo(f"{plural(absent, 'planned trial')} never ran or were rejected, and have no row.", err=True)
