"""What must travel besides the suite's recorded inputs."""

import itertools
import os
import re
from contextlib import suppress
from pathlib import Path

from fairtrial.errors import Unusable
from fairtrial.sandbox.code import SCRIPT_SUFFIXES, local_code
from fairtrial.sandbox.context import build_context, is_installed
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


def guessed(inputs: list[Path], suite: Suite) -> set[Path]:
    """What the code or a Dockerfile seems to read, such as `open("answers.json")`. A target would crash without it."""
    scripts = [path for path in inputs if path.suffix in SCRIPT_SUFFIXES and path.is_file()]
    found = local_code(scripts, [suite.folder]) - set(scripts)
    settings = to_json([suite.written.get(key) for key in _RUNS_THINGS]).decode()
    texts = [(path.parent, path.read_text(errors="replace")) for path in scripts]
    for folder, text in [*texts, (suite.folder, settings)]:
        paths = (parent / name for name in set(_NAME_IN_CODE.findall(text)) for parent in {folder, suite.folder})
        found.update(path for path in paths if os.path.exists(path) and not is_installed(path))
    recipes = (path for path in inputs if re.search("(?i)(docker|container)file", path.name) and path.is_file())
    return found.union(*(build_context(recipe, suite.folder) for recipe in recipes))


def stated(inputs: list[Path], guesses: set[Path], cases: CaseSet) -> set[Path]:
    """The inputs that the suite itself asks for. Only these travel whatever they are called."""
    written = to_json({**cases.suite.written, "cases": None}).decode()
    doubtful = guesses.intersection(inputs)
    words = _last_parts(written).union(*(_last_parts(case.own) for case in (cases if doubtful else ()) if case.own))
    return {path for path in inputs if path not in doubtful or path.name in words}


def _last_parts(settings: str) -> set[str]:
    return set(re.findall(r'([^"/]+)/?"(?!:)', settings))


def is_private(path: Path) -> bool:
    return path.name.startswith(".") or path.name.endswith(_PRIVATE_SUFFIXES)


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
