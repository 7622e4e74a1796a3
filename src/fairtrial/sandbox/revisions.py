"""`{git, rev, path}`: the files of one revision, with no history before or after it."""

import os
import subprocess
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from fairtrial.errors import Unusable
from fairtrial.sandbox.process import clean_environment, last_line
from fairtrial.text.binding import At, bind
from fairtrial.text.templates import Scope, Template, names_in

GIT_USER = {
    **{f"GIT_{who}_NAME": "fairtrial" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "fairtrial@localhost" for who in ("AUTHOR", "COMMITTER")},
}
_NOBODY = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_PARAMETERS": "'gc.auto=0' 'maintenance.auto=false' 'core.hooksPath=/dev/null'",
    **GIT_USER,
    **{f"GIT_{who}_DATE": "2000-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")},
}


def _git(folder: str | Path, *words: str, **env: str) -> bytes:
    env = clean_environment() | {"HOME": str(Path.home())} | env
    try:
        done = subprocess.run(["git", "-C", folder, *words], env=env, capture_output=True, stdin=subprocess.DEVNULL)
    except (OSError, ValueError) as error:
        raise Unusable(f"git cannot start: {error}") from None
    if done.returncode:
        raise Unusable(f"`git {words[0]}` failed in {folder}{last_line(done.stderr.decode(errors='replace'))}")
    return done.stdout


class Revision:
    """A file or a folder as one commit has it. Its text names the content, wherever the repository is."""

    def __init__(self, repository: Path, rev: str, path: str) -> None:
        self.folder = Path(os.path.normpath(repository / path))
        """Where it is in the checkout."""
        try:
            found = _git(repository, "rev-parse", "--verify", "--end-of-options", f"{rev}^{{tree}}").decode().strip()
            inner = os.path.normpath(_git(repository, "rev-parse", "--show-prefix").decode().strip() + path)
            name = found if inner == "." else f"{found}:{inner}"
            self.object = _git(repository, "rev-parse", "--verify", name).decode().strip()
        except Unusable as error:
            raise Unusable(f"there is no revision `{rev}`{f' with `{path}`' if path else ''}: {error}") from None
        self.store = _git(repository, "rev-parse", "--absolute-git-dir").decode().strip()

    def __repr__(self) -> str:
        return f"git {self.object}"

    @cached_property
    def _names(self) -> frozenset[bytes]:
        return frozenset(_git(self.store, "ls-tree", "-rtz", "--name-only", self.object).split(b"\0"))

    def holds(self, name: str) -> bool:
        return os.fsencode(name) in self._names

    def export(self, place: str, omit: Iterable[Path], *, as_repository: bool) -> None:
        """Unlike `git archive`, this keeps the files that are marked export-ignore, which are often the tests."""
        if _git(self.store, "cat-file", "-t", self.object).strip() == b"blob":
            content = _git(self.store, "cat-file", "blob", self.object)
            Path(place).write_bytes(content)
            os.chmod(place, 0o755 if content.startswith(b"#!") else 0o644)
            return
        os.mkdir(place)
        apart = {"GIT_DIR": self.store, "GIT_WORK_TREE": place, "GIT_INDEX_FILE": f"{place}.index"}
        _git(place, "read-tree", self.object, **apart)
        if names := [str(path.relative_to(self.folder)) for path in omit if self.folder in path.parents]:
            _git(place, "rm", "-rfq", "--cached", "--ignore-unmatch", "--", *names, GIT_LITERAL_PATHSPECS="1", **apart)
        _git(place, "checkout-index", "--all", **apart)
        if as_repository:
            make_repository(place)


def make_repository(folder: str) -> None:
    for step in ("init -q -b main --template=", "add -Af", "commit -qm Start --allow-empty", "repack -adq"):
        _git(folder, *step.split(), **_NOBODY)


class _Written(Struct, frozen=True):
    git: Template
    """A repository on this machine."""
    rev: Template | None = None
    """A commit, a branch or a tag; by default HEAD."""
    path: Template | None = None
    """A folder or a file in it; by default all of it."""


class GitSource:
    def __init__(self, value: Any, at: At) -> None:
        self.written: _Written = bind(value, _Written, at)
        self.folder = at.folder
        self.names = frozenset(names_in(self.written))
        self._found: dict[tuple[str, ...], Revision] = {}
        if "://" in repr(self.written.git) or repr(self.written.git).startswith("git@"):
            raise at.error("`git` is a repository on this machine. Clone it first, and give its folder.")
        if not self.names:
            self.revision({})

    def __repr__(self) -> str:
        return repr(self.written)

    def revision(self, scope: Scope) -> Revision:
        """Looked up once, so that a branch that moves during a run does not change its trials."""
        git, rev, path = key = tuple(part.text(scope) if part else "" for part in astuple(self.written))
        if key not in self._found:
            repository = self.folder / os.path.expanduser(git)
            self._found[key] = Revision(repository, rev if self.written.rev else "HEAD", path)
        return self._found[key]
