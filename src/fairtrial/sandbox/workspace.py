"""A trial's own folders. No path and no symbolic link leads the harness out of them."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from fairtrial.errors import Unusable
from fairtrial.records.evidence import Change, FileChange
from fairtrial.sandbox.files import Layout
from fairtrial.text.fingerprint import NEVER_COPIED

MAX_FILE = 8 << 20
"""A larger file is neither kept nor read by checks."""


class TooLarge(Exception):
    """A file cannot be had whole."""


class Workspace:
    def __init__(self, root: str) -> None:
        self.root = root
        self.path, self.home, self.tmp = f"{root}/work", f"{root}/home", f"{root}/tmp"
        self.before: dict[str, str] = {}
        """What each file held when the target started."""
        self.lost: set[str] = set()
        """Files that a rebuilt workspace lacks, because they were masked or not kept."""
        for folder in (root, self.path, self.home, self.tmp):
            os.mkdir(folder)

    def locate(self, name: str) -> str | None:
        """Where a file really is, or None if that is outside the workspace."""
        real = os.path.realpath(f"{self.path}/{name}")
        return real if (real + "/").startswith(self.path + "/") else None

    def clear(self, name: str) -> str:
        """Makes room for a file, and returns its path. A link in its place is removed, never followed."""
        parent = self.locate(os.path.dirname(name))
        if parent is None:
            raise Unusable(f"`{name}` leads outside the workspace through a symbolic link")
        os.makedirs(parent, exist_ok=True)
        path = f"{parent}/{os.path.basename(name)}"
        if os.path.lexists(path):
            (remove_tree if stat.S_ISDIR(os.lstat(path).st_mode) else os.unlink)(path)
        return path

    def fill(self, layout: Layout) -> None:
        for name, source in layout.items():
            if isinstance(source, Path):
                self._copy(source.resolve(), name)
            elif source is None:
                self.clear(name)
            else:
                Path(self.clear(name)).write_bytes(source.encode())

    def _copy(self, source: Path, name: str) -> None:
        if source.is_symlink() or not source.is_dir():
            shutil.copy(source, self.clear(name), follow_symlinks=False)
            return
        if not os.path.isdir(f"{self.path}/{name}") or self.locate(name) is None:
            os.mkdir(self.clear(name))
        for child in source.iterdir():
            if child.name not in NEVER_COPIED:
                self._copy(child, f"{name}/{child.name}")

    def snapshot(self) -> None:
        self.before = {name: _content(entry) for name, entry in _walk(self.path)}

    def changes(self) -> dict[str, FileChange]:
        found, gone = {}, set(self.before)
        for name, entry in _walk(self.path):
            gone.discard(name)
            if name not in self.before or self.before[name] != _content(entry):
                status = entry.stat(follow_symlinks=False)
                found[name] = FileChange(
                    Change.MODIFIED if name in self.before else Change.ADDED,
                    status.st_size,
                    executable=bool(status.st_mode & 0o100) and not entry.is_symlink(),
                    link=os.readlink(entry) if entry.is_symlink() else None,
                )
        return dict(sorted((found | dict.fromkeys(gone, FileChange(Change.DELETED))).items()))

    def regular_file(self, name: str) -> str | None:
        path = self.locate(name)
        return path if path and os.path.isfile(path) else None

    def read(self, name: str) -> bytes | None:
        """A regular file's content, or None if the workspace has no such file."""
        if (path := self.regular_file(name)) is None:
            return None
        if path.removeprefix(self.path + "/") in self.lost:
            raise TooLarge(f"`{name}` was masked or not kept")
        if os.path.getsize(path) > MAX_FILE:
            raise TooLarge(f"`{name}` is over the limit of {MAX_FILE >> 20} MiB")
        return Path(path).read_bytes()

    def remove(self) -> None:
        for folder in (self.path, self.home, self.tmp, self.root):
            try:
                os.rmdir(folder)
            except OSError:
                remove_tree(self.root)
                return


def remove_tree(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.lexists(folder):
        # Tools such as Go leave read-only folders behind.
        for parent, folders, _ in os.walk(folder):
            for path in (f"{parent}/{name}" for name in folders):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
        shutil.rmtree(folder, ignore_errors=True)


def _walk(root: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    folders = [root] if os.path.isdir(root) and not os.path.islink(root) else []
    while folders:
        for entry in list(os.scandir(folders.pop())):
            if not entry.is_dir(follow_symlinks=False):
                yield entry.path[len(root) + 1 :], entry
            elif entry.name not in NEVER_COPIED:
                folders.append(entry.path)


def _content(entry: os.DirEntry[str]) -> str:
    if entry.is_symlink():
        return f"link {os.readlink(entry)}"
    if not entry.is_file():
        return "special"
    with open(entry, "rb") as file:
        return f"{entry.stat().st_mode & 0o100} {hashlib.file_digest(file, 'sha256').hexdigest()}"
