"""Drives the engine from a terminal: progress while it runs, and a way back after Ctrl-C."""

import asyncio
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

import click

from fairtrial.analysis.results import Results
from fairtrial.cli.options import env_file_option, json_option, runs_option, together
from fairtrial.engine.run import RunOptions
from fairtrial.report.progress import ProgressBar

engine_options = together(
    click.option("--concurrency", "-j", type=click.IntRange(1, 4096), help="Trials at once."),
    click.option("--keep", is_flag=True, help="Keep the workspace of each trial that does not pass."),
    click.option("--cluster", metavar="ADDRESS", help="Run the trials on the workers of this Dask scheduler."),
    env_file_option,
    runs_option,
    json_option,
)
_ENGINE_OPTIONS = ("concurrency", "keep", "environ", "runs")


def engine_settings(given: dict[str, Any]) -> dict[str, Any]:
    """Takes the values of `engine_options` out of a command's arguments."""
    settings = {name: given.pop(name) for name in _ENGINE_OPTIONS}
    if (address := given.pop("cluster")) is not None:
        from fairtrial.engine.cluster import on_cluster

        settings["remote"] = on_cluster(address, settings["concurrency"], lambda news: click.echo(news, err=True))
    return settings


def drive(job: Callable[[RunOptions], Coroutine[Any, Any, Results]], settings: dict[str, Any]) -> Results:
    folders: list[Path] = []
    try:
        with ProgressBar() as progress:
            results = asyncio.run(job(RunOptions(progress=progress, started=folders.append, **settings)))
    except KeyboardInterrupt:
        for folder in folders:
            click.echo(
                f"\nInterrupted. Every finished trial is kept. Continue with: fairtrial resume {folder}", err=True
            )
        raise
    if settings["keep"] and (kept := results.run.folder.parent.parent / "kept" / results.run.manifest.id).exists():
        click.echo(f"Workspaces are kept, unmasked, in {kept}, named CASE-ARM-REPEAT by number.", err=True)
    return results
