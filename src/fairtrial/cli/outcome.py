"""Prints a run's results, the same for a live run and a stored one."""

from typing import Any

import click
import msgspec

from fairtrial.analysis.diff import since_previous
from fairtrial.analysis.results import Results
from fairtrial.cli.options import print_json
from fairtrial.records.verdicts import EXIT_CODES
from fairtrial.report.terminal import summary_text


def print_results(results: Results, as_json: bool, **more: Any) -> int:
    """Returns the exit code."""
    run, previous = results.run, since_previous(results)
    if as_json:
        origin = run.manifest.origin
        about = {"run": str(run.folder), "id": run.manifest.id, "seal": run.digest, "origin": origin}
        if origin and origin.kind == "regrade":
            more["changed"] = previous and previous.changes.moves()
        since = previous and {name: len(moves) for name, moves in msgspec.structs.asdict(previous.changes).items()}
        more["previous"] = previous and since and {"run": previous.run, **since}
        summary = {name: value for name, value in msgspec.structs.asdict(results.summary).items() if name != "grid"}
        print_json(about | summary | {"rejected": run.manifest.rejected, "warnings": results.warnings} | more)
    else:
        click.echo(summary_text(results, previous))
    return EXIT_CODES[results.summary.outcome]
