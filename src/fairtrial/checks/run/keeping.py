"""Which of the target's changes reach the grader. Those that could steer the grader do not, unless they are named."""

import configparser
import contextlib
import json
import os
import re
import sys
import tomllib
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Any

from fairtrial.records.evidence import Change, FileChange
from fairtrial.sandbox.files import covers
from fairtrial.sandbox.trees import folders_in
from fairtrial.sandbox.workspace import TooLarge, Workspace
from fairtrial.text.fingerprint import NEVER_COPIED

_HOOK = re.compile(
    r"""(?ix) (^|/) (
        (conftest|sitecustomize|usercustomize) (\.[\w.-]+$|/)
      | [^/]* \.(pth|pyc|egg-link)$
      | [^/]* \.(dist-info|egg-info|egg) /
      | (site-packages|dist-packages|node_modules|\.?venv|\.mvn|\.cargo) /
      | (\.?pytest\.(ini|toml)|pyvenv\.cfg|\.coveragerc|\.npmrc|\.rspec|phpunit\.xml(\.dist)?)$
      | ((jest|vitest|karma|playwright)\.(conf|config|setup|workspace)|\.mocharc) \.[^/]+$
    )"""
)
_TEST = re.compile(
    r"(^|/)((tests?|__tests__)/|(tests?\.py|test_[^/]*(/__init__\.py)?|[^/]*(_test|_spec|\.test|\.spec)\.\w+)$)"
)
_GRADER_MODULES = sys.stdlib_module_names | {"pytest", "_pytest", "pluggy", "iniconfig", "py", "nose2", "coverage"}
_MODULE = re.compile(r"(.+?)(/__init__|/__main__)?(\.py|(\.[\w-]+)?\.so)")


def _ini_part(text: str) -> Any:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items() if "pytest" in name}


def _toml_part(text: str) -> Any:
    return tomllib.loads(text).get("tool", {}).get("pytest")


def _package_part(text: str) -> Any:
    package = json.loads(text or "{}")
    scripts = {name: script for name, script in package.get("scripts", {}).items() if "test" in name}
    return scripts, [package.get(runner) for runner in ("jest", "mocha", "ava", "vitest")]


_RUNNER_PART: dict[str, Callable[[str], Any]] = {
    "pyproject.toml": _toml_part,
    "setup.cfg": _ini_part,
    "tox.ini": _ini_part,
    "package.json": _package_part,
}
"""Files that are part of the work, but for the part that sets up the test runner."""


def dropped(changes: dict[str, FileChange], keep: Sequence[str] | None, work: Workspace) -> list[str]:
    return [name for name, change in changes.items() if not _is_kept(name, change, keep, work)]


def _is_kept(name: str, change: FileChange, keep: Sequence[str] | None, work: Workspace) -> bool:
    naming = [pattern for pattern in keep or () if covers(pattern, name)]
    if keep is not None and not naming:
        return False
    if change.link is not None or _sets_up_runner(name, work):
        # A link could stand for a hidden file, such as the expected answer.
        return name in naming
    if hook := _HOOK.search(name):
        return any(_spells(pattern, hook[2].rstrip("/")) for pattern in naming)
    return not _TEST.search(name) or any(re.search("test|spec", pattern) for pattern in naming)


def _spells(pattern: str, hook: str) -> bool:
    """`*.py` takes in conftest.py without meaning to."""
    return any(_HOOK.search(f"{part}/") or _HOOK.search(part) for part in pattern.split("/") if fnmatchcase(hook, part))


def _sets_up_runner(name: str, work: Workspace) -> bool:
    if (part := _RUNNER_PART.get(os.path.basename(name))) is None:
        return False
    original = work.before.get(name)
    try:
        return bool(part(original.read().decode() if original else "") != part((work.read(name) or b"").decode()))
    except (ValueError, AttributeError, RecursionError, configparser.Error, TooLarge):
        return True


def impostors(added: Collection[str], hidden: Collection[str], before: Collection[str]) -> list[str]:
    """The added modules that Python would import in place of a hidden file, its own library or the runner."""
    folders = {"", "src", *(os.path.dirname(name) for name in hidden if name.endswith(".py"))}
    on_path = {folder for folder in folders if not folder or f"{folder}/__init__.py" not in before}
    found = []
    for name in added:
        if module := _MODULE.fullmatch(name):
            folder, stem = os.path.split(module[1])
            if f"{module[1]}.py" in hidden or (folder in on_path and stem in _GRADER_MODULES):
                found.append(name)
    return found


def copy_changes(work: Workspace, changes: dict[str, FileChange], left_out: Sequence[str], copy: Workspace) -> None:
    """Brings a copy that is as the work started to how the work ended, but for the changes that are left out."""
    for name, original in work.set_up.items():
        copy.restore(name, original)
    skipped = set(left_out)
    for name, change in sorted(changes.items(), key=lambda item: item[1].change is not Change.DELETED):
        true_name = work.true_name(name)
        source = f"{work.path}/{true_name}"
        if name in skipped or work.locate(os.path.dirname(true_name)) is None:
            continue
        if change.change is not Change.DELETED and (os.path.islink(source) or os.path.isfile(source)):
            copy.copy(source, true_name)
        else:
            copy.clear(true_name)
    _match_folders(work, copy, left_out)
    # A kept file may have taken the place of the folder that held one of these.
    for name in left_out:
        if name in work.before and not os.path.lexists(f"{copy.path}/{name}"):
            copy.restore(name, work.before[name])


def _match_folders(work: Workspace, copy: Workspace, left_out: Sequence[str]) -> None:
    """Changes list only files, so empty folders that were made or removed are seen to here."""
    ended, copied = folders_in(work.path, NEVER_COPIED), folders_in(copy.path, NEVER_COPIED)
    unwanted = {str(folder) for name in left_out for folder in PurePath(name).parents}
    for name in sorted(ended - copied - unwanted):
        if copy.locate(name):
            with contextlib.suppress(OSError):
                os.makedirs(f"{copy.path}/{name}")
    for name in sorted(copied - ended, reverse=True):
        with contextlib.suppress(OSError):
            os.rmdir(f"{copy.path}/{name}")
