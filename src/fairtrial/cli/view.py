import socket
import sys
import threading
import webbrowser
from pathlib import Path

import click

from fairtrial.cli.options import runs_option
from fairtrial.errors import BadInput
from fairtrial.report.viewer.server import Viewer
from fairtrial.store.locate import find_run, run_folders, runs_beside


@click.command()
@click.argument("run", required=False)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free port.")
@click.option("--open/--no-open", "opens", default=None, help="Open a browser. Default: only from a terminal.")
@click.option("--hide", multiple=True, metavar="TEXT", help="Remove this text too from what a rater is shown.")
@runs_option
def command(run: str | None, port: int, opens: bool | None, hide: tuple[str, ...], runs: Path | None) -> None:
    """Browse runs, follow one that is going, and rate outputs. RUN is a run to start at, or a folder of runs.

    It listens on 127.0.0.1 only, and the address that it prints holds the token that every request needs.
    """
    runs, path = _start(run, runs)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise BadInput(f"--port {port}: {error.strerror}. Choose another, or leave it out.") from None
    viewer = Viewer(runs, listener, hide)
    address = viewer.origin + viewer.address(path)
    click.echo(address)
    click.echo("Press Ctrl-C to stop.", err=True)
    if sys.stdout.isatty() if opens is None else opens:
        # A text-mode browser would not return before the server has answered it.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    viewer.serve()


def _start(name: str | None, runs: Path | None) -> tuple[Path | None, str]:
    """The folder to serve, and the first page."""
    if name is None:
        if runs and not runs.is_dir():
            raise BadInput(f"--runs {runs}: there is no such folder.")
        return runs, "/"
    if (given := Path(name)).is_file():
        raise BadInput(f"{name}: the viewer shows runs. Make one of another tool's results with `fairtrial import`.")
    if given.is_dir() and not (given / "manifest.json").exists():
        is_project = not run_folders(given) and runs_beside(given).is_dir()
        return runs_beside(given) if is_project else given, "/"
    folder = find_run(name, runs)
    return folder.parent, f"/runs/{folder.name}"
