"""The files that a Dockerfile can put into its image."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from fairtrial.text.fingerprint import NEVER_COPIED

_COPIES = re.compile(r"(?im)^[ \t]*(?:COPY|ADD)\s+(?!--from)((?:\\\r?\n|.)*)")


def build_context(recipe: Path, suite: Path) -> list[Path]:
    """The Dockerfile's folder; or, if the suite's folder is inside that, only what the Dockerfile copies."""
    folder = recipe.parent
    if not suite.is_relative_to(folder) or not recipe.is_file():
        return [folder if recipe.is_file() else recipe]
    text = recipe.read_text(errors="replace")
    names = [name for line in _COPIES.findall(text) for name in _sources(line)]
    if "type=bind" in text or any("$" in name for name in names):
        names = ["."]
    found = (match for name in names for match in glob.glob(name.lstrip("/") or ".", root_dir=folder))
    paths = (Path(os.path.normpath(folder / match)) for match in found)
    return sorted({recipe, *(part for path in paths if path.is_relative_to(folder) for part in _parts(path, suite))})


def _sources(line: str) -> list[str]:
    """The last word is where they go."""
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^\s\\,\[\]"]+)', line)][:-1]


def _parts(path: Path, suite: Path) -> Iterator[Path]:
    """A plan's lock holds these hashes, so it cannot be among them."""
    if not suite.is_relative_to(path):
        yield path
        return
    locks = {file.with_suffix(".lock") for file in path.glob("*.y*ml")}
    for child in path.iterdir():
        if child.exists() and child.name not in NEVER_COPIED and child not in locks and not is_installed(child):
            yield from _parts(child, suite) if child.is_dir() else [child] * child.is_file()


def is_installed(folder: Path) -> bool:
    return folder.name == "node_modules" or os.path.exists(folder / "pyvenv.cfg")
