import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from msgspec import Struct

from fairtrial.cli.options import FILE, env_file_option, json_option, print_json, runs_option
from fairtrial.records.verdicts import EXIT_CODES, Outcome
from fairtrial.report import review as report
from fairtrial.report.terminal import banner, line
from fairtrial.review.profile import BUILT_IN
from fairtrial.review.rounds import Gate
from fairtrial.review.settings import load_settings


class _Given(Struct):
    folder: Path
    config: Path | None
    html: Path | None
    runs: Path | None
    environ: Mapping[str, str]
    as_json: bool


@click.command()
@click.argument("folder", metavar="DIR", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--config", type=FILE, help="The settings. Default: DIR/review.yaml.")
@click.option("--status", is_flag=True, help="Say whether DIR still is the work that passed. No reviewer is asked.")
@click.option("--html", type=FILE, help="Also write a report with the pictures.")
@click.option("--print-profile", type=click.Choice(list(BUILT_IN)), help="Print a built-in profile, to edit a copy.")
@click.option("--generate", is_flag=True, help="Build the calibration set in DIR.")
@click.option("--check", is_flag=True, help="With --generate: write nothing, and say whether DIR holds that set.")
@click.option("--calibrate", is_flag=True, help="Hold the reviewers against the calibration set in DIR.")
@env_file_option
@runs_option
@json_option
def command(
    status: bool, print_profile: str | None, generate: bool, check: bool, calibrate: bool, **options: Any
) -> int:
    """Decide whether the work in DIR may ship.

    Exit 0 if it passes, 1 if something must be fixed, and 3 if the round is undecided and should be retried.
    """
    given = _Given(**options)
    if sum((status, bool(print_profile), generate, calibrate)) > 1:
        raise click.UsageError("Give only one of --status, --print-profile, --generate and --calibrate.")
    if check and not generate:
        raise click.UsageError("--check goes with --generate. For a project, use --status.")
    if given.html and (status or generate or print_profile):
        raise click.UsageError("--html goes with a review, or with --calibrate.")
    if print_profile:
        click.echo(BUILT_IN[print_profile].read_text("utf-8"), nl=False)
        return 0
    if generate:
        return _check_set(given) if check else _generate(given)
    if calibrate:
        return _calibrate(given)
    gate = Gate(load_settings(given.folder, given.config), given.runs)
    return _status(gate, given) if status else _review(gate, given)


def _tell(step: str) -> None:
    click.echo(line(step, dim=True), err=True)


def _finish(given: _Given, outcome: Outcome, as_data: object, as_words: str) -> int:
    if given.as_json:
        print_json(as_data)
    else:
        click.echo(as_words)
    return EXIT_CODES[outcome]


def _review(gate: Gate, given: _Given) -> int:
    answer = asyncio.run(gate.review(given.environ, _tell))
    if given.html:
        from fairtrial.report.page import save
        from fairtrial.report.review_html import round_page

        save(page := round_page(answer), given.html)
        gate.history().note_report(page.encode())
    return _finish(given, answer.outcome, report.round_json(answer), report.round_text(answer))


def _status(gate: Gate, given: _Given) -> int:
    status = gate.status()
    said = banner(status.outcome, report.status_sentence(status))
    return _finish(given, status.outcome, report.status_json(status), said)


def _generate(given: _Given) -> int:
    from fairtrial.review.calibration.generator import generate

    projects = generate(given.folder).projects.values()
    clean, defects = sum(known.passes for known in projects), sum(len(known.defects) for known in projects)
    counts = {"defective": len(projects) - clean, "defects": defects, "clean": clean}
    said = "Wrote {defective} projects with {defects} planted defects, and {clean} clean ones.".format(**counts)
    return _finish(given, Outcome.MEASURED, counts, said)


def _check_set(given: _Given) -> int:
    from fairtrial.review.calibration.generator import differences

    found = differences(given.folder)
    said = "\n".join(map(line, found)) or "The folder holds the calibration set, unchanged."
    return _finish(given, Outcome.RED if found else Outcome.GREEN, {"intact": not found, "problems": found}, said)


def _calibrate(given: _Given) -> int:
    from fairtrial.review.calibration.measuring import calibrate

    config = given.config or given.folder / "review.yaml"
    calibration = asyncio.run(calibrate(given.folder, config, given.runs, given.environ, _tell))
    if given.html:
        from fairtrial.report.page import save
        from fairtrial.report.review_html import calibration_page

        save(calibration_page(calibration), given.html)
    return _finish(given, calibration.outcome, calibration, report.calibration_text(calibration))
