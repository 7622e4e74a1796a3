import os
from pathlib import Path

import click

from fairtrial.cli.options import FILE, json_option, print_json, runs_option
from fairtrial.cli.outcome import print_results
from fairtrial.errors import BadInput
from fairtrial.interop.importing import store_log
from fairtrial.interop.logs import not_results, read_log
from fairtrial.interop.logs.samples import Scoring
from fairtrial.interop.promptfoo.suite import is_config
from fairtrial.interop.promptfoo.writing import Written, write_suite
from fairtrial.records.verdicts import EXIT_CODES, Outcome
from fairtrial.store.locate import runs_beside
from fairtrial.text.printable import printable
from fairtrial.text.rejections import describe_rejected
from fairtrial.text.values import plural


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--scorer", "scorers", multiple=True, metavar="NAME", help="Let only this score decide. Default: all.")
@click.option("--pass-at", type=float, metavar="SCORE", help="The least score that passes. Default: 1.")
@click.option(
    "--output",
    "--out",
    "-o",
    type=FILE,
    help="Where to write a suite. Default: suite.yaml beside FILE.",
)
@runs_option
@json_option
def command(
    file: Path, scorers: tuple[str, ...], pass_at: float | None, output: Path | None, runs: Path | None, as_json: bool
) -> int:
    """Turn results into a run, or a promptfoo configuration into a suite.

    Results are an Inspect log, promptfoo's JSON, a Harbor job folder, or JUnit XML. A suite into which something
    could not be carried over is still written, and the exit code is 3.
    """
    if not file.exists():
        raise BadInput(f"{file}: there is no such file.")
    if is_config(file):
        return _print_suite(write_suite(file, output), as_json)
    if output:
        raise BadInput("--output is for a suite. Results become a run, in the folder that --runs names.")
    if (log := read_log(file, Scoring(scorers, pass_at))) is None:
        if file.is_dir() and any(file.glob("*/task.toml")):
            raise BadInput(f"{file}: Harbor tasks need no import. Write `cases: {file}` in a suite.")
        raise not_results(file)
    if (scorers or pass_at is not None) and not any(sample.scores for sample in log.samples):
        raise BadInput(f"{file}: these results hold no scores, so --scorer and --pass-at would change nothing.")
    return print_results(store_log(log, Path(os.path.abspath(runs or runs_beside(Path())))), as_json)


def _print_suite(written: Written, as_json: bool) -> int:
    if as_json:
        print_json(written)
    else:
        head = f"Wrote {written.suite}: {plural(written.cases, 'case')}, {len(written.rejected):,} rejected."
        then = "Mend that, then: fairtrial check" if written.problems else "Next: fairtrial run"
        lines = [head, *describe_rejected(written.rejected), *written.problems, *written.notes]
        click.echo(printable("\n".join([*lines, f"{then} {written.suite}"])))
    return EXIT_CODES[Outcome.UNDECIDED] if written.rejected or written.problems else 0
