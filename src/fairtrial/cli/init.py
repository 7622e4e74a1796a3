import os
import shutil
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path

import click

from fairtrial.errors import BadInput, suggest

_STARTERS = Path(__file__).parent.parent / "starters"
KINDS = sorted(path.name for path in _STARTERS.iterdir() if (path / "suite.yaml").exists())


@click.command(epilog=f"Kinds: {', '.join(KINDS)}.")
@click.argument("kind", default="basic")
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def command(kind: str, folder: Path | None) -> None:
    """Write a starting suite of some KIND into FOLDER (default: here). No file is overwritten."""
    if kind not in KINDS:
        if folder or (get_close_matches(kind, KINDS, cutoff=0.75) and not os.path.isdir(kind)):
            raise BadInput(f"There is no starting suite `{kind}`. {suggest(kind, KINDS)} For a folder, write ./{kind}.")
        kind, folder = "basic", Path(kind)
    source, folder = _STARTERS / kind, folder or Path()
    names = sorted(p.relative_to(source) for p in source.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise BadInput(
            f"{folder / taken[0]}: the file is already there. Name another folder: fairtrial init {kind} DIR"
        )
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / name, folder / name)
    where = "" if folder == Path() else f" {folder / 'suite.yaml'}"
    click.echo(f"Wrote {', '.join(sorted({name.parts[0] for name in names}))}.")
    # A starter's opening comment says what it needs first, such as a server or a key.
    opening = takewhile(lambda line: line.startswith("#"), (source / "suite.yaml").read_text().splitlines())
    click.echo("\n".join([*(line[2:] for line in opening if kind != "basic"), f"Next: fairtrial run{where}"]))
