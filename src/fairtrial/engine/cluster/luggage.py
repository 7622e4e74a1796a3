"""What must travel besides the suite's recorded inputs."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from fairtrial.errors import Unusable
from fairtrial.sandbox.code import SCRIPT_SUFFIXES
from fairtrial.sandbox.revisions import Revision
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.load import Suite
from fairtrial.text.templates import parse_template
from fairtrial.text.values import parse_json, to_json

_NAME_IN_CODE = re.compile(r"""(?<=["'/])\w[\w.-]*""")
_PRIVATE_SUFFIXES = (".env", ".pem", ".key")
_RUNS_THINGS = ("target", "arms", "matrix", "env", "setup", "reset")
_GIT_SOURCE = re.compile(r'"git":("(?:[^"\\]|\\.)*")')
_HISTORY = ("HEAD", "objects", "refs", "packed-refs", "shallow")
"""Not a repository's `config`, which may hold a credential, nor its hooks."""


def named_beside(inputs: list[Path], suite: Suite) -> Iterator[Path]:
    """Data that the code opens by name, such as `open("answers.json")`. Without it a target would crash there."""
    scripts = [path for path in inputs if path.suffix in SCRIPT_SUFFIXES and path.is_file()]
    settings = to_json([suite.written.get(key) for key in _RUNS_THINGS]).decode()
    texts = [(path.parent, path.read_text(errors="replace")) for path in scripts]
    for folder, text in [*texts, (suite.folder, settings)]:
        names = set(_NAME_IN_CODE.findall(text))
        yield from _present(parent / name for name in names for parent in {folder, suite.folder})


def build_contexts(inputs: list[Path], suite: Suite) -> Iterator[Path]:
    """A Dockerfile's folder; or, if the suite is inside that too, only what the Dockerfile names."""
    for recipe in inputs:
        if not re.search("(?i)(docker|container)file", recipe.name) or not recipe.is_file():
            continue
        if not suite.folder.is_relative_to(recipe.parent):
            yield recipe.parent
        names = re.findall(r"(?<=[\s\"/])\w[\w.-]*", recipe.read_text(errors="replace"))
        yield from _present(recipe.parent / name for name in names)


def _present(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        installed = path.name == "node_modules" or os.path.exists(path / "pyvenv.cfg")
        if os.path.exists(path) and not installed and not path.name.endswith(_PRIVATE_SUFFIXES):
            yield path


def repositories(cases: CaseSet) -> set[Path]:
    """Those that a `{git, rev, path}` names."""
    suite, found = cases.suite, set()
    shared = _GIT_SOURCE.findall(to_json({**suite.written, "cases": None}).decode())
    for case in cases if shared or any(b'\\"git\\":' in line for line in cases.lines()) else ():
        owns = _GIT_SOURCE.findall(case.own or "")
        for maker, (folder, names) in itertools.product(cases.inspector.makers, [("", shared), (case.folder, owns)]):
            for name in names:
                with suppress(Unusable):
                    text = parse_template(parse_json(name)).text({**maker.under, **case.vars, **maker.over})
                    found.add(Path(os.path.normpath(suite.folder / (folder or "") / text)))
    return {folder for folder in found if os.path.isdir(folder)}


def history_of(repository: Path) -> list[Path]:
    with suppress(Unusable):
        return [Path(Revision(repository, "HEAD", "").store, name) for name in _HISTORY]
    return []
