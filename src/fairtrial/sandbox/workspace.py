"""A trial's own folders. No path and no symbolic link leads the harness out of them."""

import os
import shutil
import stat
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from fairtrial.errors import Unusable
from fairtrial.records.evidence import Change, FileChange
from fairtrial.sandbox.strays import ENDS_ALL
from fairtrial.sandbox.trees import copy_file, remove_tree, same_bytes, walk
from fairtrial.text.fingerprint import NEVER_COPIED

MAX_FILE = 8 << 20
"""A larger file is neither kept nor read by checks."""
_MANY_FILES = 200


class TooLarge(Exception):
    """A file cannot be had whole."""


class Original(NamedTuple):
    """What a file was before the target started. Its content stays where it came from, and is read only if need be."""

    stamp: tuple[int, ...] | None
    """While the file's status is this, it is untouched."""
    mode: int
    content: bytes | str
    """The content itself (a link's is its target), or the path of a file that holds it."""

    def read(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else Path(self.content).read_bytes()

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else os.path.getsize(self.content)


def _stamp(status: os.stat_result) -> tuple[int, ...] | None:
    """No process can set back a file's ctime. But its clock is coarse, so a file just written has no stamp."""
    if status.st_ctime_ns - status.st_mtime_ns < 20_000_000:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode


def _kind(mode: int) -> int:
    return stat.S_IFMT(mode) | (mode & 0o100 if stat.S_ISREG(mode) else 0)


def printable(name: str) -> str:
    """A file's name need not be UTF-8, but a record must be."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


class Workspace:
    def __init__(self, root: str, spare: "Workspace | None" = None) -> None:
        """It takes over the folders of a `spare` that `is_spotless`, which is far quicker than making new ones."""
        self.root = root
        self.path, self.home, self.tmp = f"{root}/work", f"{root}/home", f"{root}/tmp"
        self.before: dict[str, Original] = {}
        """Each file as it was when the target started."""
        self.set_up: dict[str, Original | None] = {}
        """What `setup` did to the files that were laid down. None is a removal."""
        self.lost: set[str] = set()
        """Files that a rebuilt workspace lacks, because they were masked or not kept."""
        self._odd_names: dict[str, str] = {}
        self.may_be_in_use = not ENDS_ALL
        """A process that was started in it may still be running."""
        if spare:
            os.rename(spare.root, root)
        for folder in () if spare else (root, self.path, self.home, self.tmp):
            os.mkdir(folder)
        self._mode: int = spare._mode if spare else os.lstat(root).st_mode

    def is_spotless(self) -> bool:
        """Its folders are just as new ones would be."""
        if self.may_be_in_use or self.before:
            return False
        try:
            held = {self.tmp: 0, self.path: 0, self.home: 0, self.root: 3}
            return all(os.lstat(at).st_mode == self._mode and len(os.listdir(at)) == held[at] for at in held)
        except OSError:
            return False

    @property
    def is_large(self) -> bool:
        return len(self.before) > _MANY_FILES

    def true_name(self, name: str) -> str:
        """The name on disk of a file in `changes`."""
        return self._odd_names.get(name, name)

    def locate(self, name: str) -> str | None:
        """Where a file really is, or None if that is outside the workspace."""
        real = os.path.realpath(f"{self.path}/{self.true_name(name)}")
        return real if (real + "/").startswith(self.path + "/") else None

    def clear(self, name: str) -> str:
        """Makes room for a file, and returns its path. A link in its place is removed, never followed."""
        if name == ".":
            raise Unusable("the workspace itself can be filled only from a folder")
        path = f"{self._folder(os.path.dirname(name))}/{os.path.basename(name)}"
        if os.path.lexists(path):
            (remove_tree if stat.S_ISDIR(os.lstat(path).st_mode) else os.unlink)(path)
        return path

    def _folder(self, name: str) -> str:
        """A folder of this name in the workspace. A file or a link out of the workspace makes way for it."""
        if name in ("", "."):
            return self.path
        if not ((real := self.locate(name)) and os.path.isdir(real)):
            os.mkdir(real := self.clear(name))
        return real

    def fill(self, layout: Mapping[str, str | Path | None], omit: Collection[str] = ()) -> None:
        """`omit` lists paths to leave out of the folders that are copied, as history and caches are."""
        for name, source in layout.items():
            if isinstance(source, Path):
                self.copy(os.path.realpath(source), name, omit, NEVER_COPIED)
            elif source is None:
                self.clear(name)
            else:
                self.restore(name, Original(None, stat.S_IFREG, source.encode(errors="replace")))

    def copy(self, source: str, name: str, omit: Collection[str] = (), skipping: Collection[str] = ()) -> None:
        """Lays a file, a link or a folder over what is there."""
        if os.path.islink(source) or not os.path.isdir(source):
            self._copy_one(source, self.clear(name), os.path.islink(source))
            return
        folders = [(source, self._folder(name))]
        while folders:
            source, target = folders.pop()
            taken, prefix = set(os.listdir(target)), f"{target}/"[len(self.path) + 1 :]
            for entry in list(os.scandir(source)):
                if entry.name in skipping or entry.path in omit:
                    continue
                path = f"{target}/{entry.name}"
                if entry.is_dir(follow_symlinks=False):
                    if entry.name not in taken:
                        os.mkdir(path)
                    folders.append((entry.path, self._folder(prefix + entry.name) if entry.name in taken else path))
                elif entry.is_symlink() or entry.is_file():
                    path = self.clear(prefix + entry.name) if entry.name in taken else path
                    self._copy_one(entry.path, path, entry.is_symlink())

    def _copy_one(self, source: str, path: str, is_link: bool) -> None:
        name = path[len(self.path) + 1 :]
        if is_link:
            os.symlink(target := os.readlink(source), path)
            self.before[name] = Original(None, stat.S_IFLNK, os.fsencode(target))
        else:
            status = copy_file(source, path)
            self.before[name] = Original(_stamp(status), _kind(status.st_mode), source)

    def restore(self, name: str, original: Original | None) -> None:
        path = self.clear(name)
        if original and stat.S_ISLNK(original.mode):
            os.symlink(original.read(), path)
        elif original and stat.S_ISREG(original.mode):
            with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o777 if original.mode & 0o100 else 0o666), "wb") as file:
                file.write(original.read())
        if original:
            self.before[path[len(self.path) + 1 :]] = original._replace(stamp=None)

    def snapshot(self) -> None:
        """From now on, what differs is the target's work."""
        if not self.before and not os.listdir(self.path):
            return
        laid, self.before = self.before, {}
        for name, status in walk(self.path, NEVER_COPIED):
            if (original := laid.pop(name, None)) is None or not self._is_same(name, status, original):
                original = self.set_up[name] = self._preserved(name, status)
            self.before[name] = original
        self.set_up |= {name: None for name in laid if not os.path.lexists(f"{self.path}/{name}")}

    def _preserved(self, name: str, status: os.stat_result) -> Original:
        path, kind = f"{self.path}/{name}", _kind(status.st_mode)
        if not stat.S_ISREG(kind):
            return Original(None, kind, os.fsencode(os.readlink(path)) if stat.S_ISLNK(kind) else b"")
        copy_file(path, copy := f"{self.root}/{len(self.set_up)}-{os.urandom(4).hex()}")
        return Original(None, kind, copy)

    def _is_same(self, name: str, status: os.stat_result, original: Original) -> bool:
        if original.stamp and original.stamp == _stamp(status):
            return True
        path, kind = f"{self.path}/{name}", _kind(status.st_mode)
        if kind != original.mode:
            return False
        if not stat.S_ISREG(kind):
            return not stat.S_ISLNK(kind) or os.fsencode(os.readlink(path)) == original.content
        if isinstance(original.content, str):
            return same_bytes(original.content, path)
        return status.st_size == original.size and Path(path).read_bytes() == original.content

    def changes(self) -> dict[str, FileChange]:
        found, gone = {}, set(self.before)
        for name, status in walk(self.path, NEVER_COPIED):
            gone.discard(name)
            if (original := self.before.get(name)) is None or not self._is_same(name, status, original):
                is_link = stat.S_ISLNK(status.st_mode)
                found[name] = FileChange(
                    Change.MODIFIED if original else Change.ADDED,
                    status.st_size,
                    executable=bool(_kind(status.st_mode) & 0o100),
                    link=printable(os.readlink(f"{self.path}/{name}")) if is_link else None,
                )
        found |= dict.fromkeys(gone, FileChange(Change.DELETED))
        return {self._recorded_name(name, found): found[name] for name in sorted(found)}

    def _recorded_name(self, name: str, taken: Collection[str]) -> str:
        if (shown := printable(name)) != name:
            while shown in taken or shown in self.before or self._odd_names.setdefault(shown, name) != name:
                shown += "~"
        return shown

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

    def move_to(self, place: Path) -> None:
        """Pipes and sockets cannot move to another disk, and stay behind."""
        place.parent.mkdir(parents=True, exist_ok=True)
        if os.path.isdir(self.path) and not os.path.islink(self.path):
            shutil.move(self.path, place, lambda source, target: os.path.isfile(source) and copy_file(source, target))

    def remove(self) -> None:
        for folder in (self.path, self.home, self.tmp, self.root):
            try:
                os.rmdir(folder)
            except OSError:
                remove_tree(self.root, large=self.is_large)
                return
