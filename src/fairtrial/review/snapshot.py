"""What is under review: every file of the project with its hash, and what was left out, with the reason."""

import fnmatch
import hashlib
import os
import re
import shutil
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from fairtrial.errors import BadInput
from fairtrial.text.fingerprint import NEVER_COPIED
from fairtrial.text.values import sha256, to_json

MAX_FILES = 100_000
MAX_BYTES = 4 << 30
UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_CACHES = NEVER_COPIED | {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".DS_Store"}
_CREDENTIALS = re.compile(
    r"\.env(?!.*\.(example|sample|template)$)(\..*)?|\.(envrc|netrc|npmrc|pypirc|git-credentials)"
    r"|id_(rsa|dsa|ecdsa|ed25519)|.*\.(pem|key|p12|pfx)"
)


class File(Struct, frozen=True, gc=False):
    sha256: str
    size: int
    lines: int | None
    """None if it is not text."""


class Bounds(Struct, frozen=True):
    """What is no part of the project."""

    runs: Path
    exclude: tuple[str, ...] = ()
    reports: Collection[str] = ()
    """Hashes of the reports that earlier rounds were written to."""


class Snapshot:
    def __init__(self, root: Path, bounds: Bounds) -> None:
        self.root = root
        self.files: dict[str, File] = {}
        self.links: dict[str, str] = {}
        """Those that stay inside the project, and where each leads."""
        self.left_out: dict[str, str] = {}
        self.dependencies: list[str] = []
        """Folders of installed packages. The project may use them to run, but they are not reviewed."""
        self.hashes: dict[str, str] = {}
        """Of all that counts as a change, whether reviewers are shown it or not."""
        self._bounds = bounds
        try:
            for name, entry in self._within_limits():
                self._add(name, entry)
        except OSError as error:
            raise BadInput(f"{error.filename}: cannot be read: {error.strerror}. Mend that, or `exclude` it.") from None

    @cached_property
    def digest(self) -> str:
        return sha256(to_json(self.hashes))

    @property
    def lines(self) -> dict[str, int]:
        """A file that is not text can be cited only as a whole, by line 1."""
        return {name: file.lines or 1 for name, file in self.files.items()}

    def _within_limits(self) -> list[tuple[str, os.DirEntry[str]]]:
        found, size, own = [], 0, _own_output()
        for name, entry in self._walk():
            stat = entry.stat(follow_symlinks=False)
            if (stat.st_dev, stat.st_ino) in own:
                self.left_out[name] = "this command's own output"
                continue
            found.append((name, entry))
            size += stat.st_size
            if len(found) > MAX_FILES or size > MAX_BYTES:
                raise BadInput(
                    f"{self.root}: over the limit of {MAX_FILES:,} files and {MAX_BYTES >> 30} GiB. "
                    "Leave data and build output out with `exclude`."
                )
        return sorted(found, key=lambda pair: pair[0])

    def _walk(self) -> Iterator[tuple[str, os.DirEntry[str]]]:
        patterns = [fnmatch.translate(pattern.removeprefix("./").strip("/")) for pattern in self._bounds.exclude]
        excluded, runs = re.compile("|".join(patterns) or "(?!)").match, str(self._bounds.runs)
        folders = [(str(self.root), "")]
        while folders:
            folder, prefix = folders.pop()
            for entry in list(os.scandir(folder)):
                name = prefix + entry.name
                if entry.name in _CACHES or entry.path == runs:
                    continue
                if excluded(name) or excluded(entry.name):
                    self.left_out[os.fsencode(name).decode(errors="replace")] = "excluded by the settings"
                elif name != os.fsencode(name).decode(errors="replace"):
                    raise BadInput(f"{name!a}: this name is not UTF-8. Rename it, or `exclude` it.")
                elif entry.is_dir() and (entry.name == "node_modules" or os.path.isfile(f"{entry.path}/pyvenv.cfg")):
                    self.left_out[name] = "installed packages"
                    self.dependencies.append(name)
                elif entry.is_dir(follow_symlinks=False):
                    folders.append((entry.path, f"{name}/"))
                else:
                    yield name, entry

    def _add(self, name: str, entry: os.DirEntry[str]) -> None:
        if entry.is_symlink():
            self.hashes[name] = sha256(b"link " + os.fsencode(os.readlink(entry)))
            if (real := Path(os.path.realpath(entry))).is_relative_to(self.root):
                self.links[name] = os.path.relpath(real, os.path.dirname(entry.path))
            else:
                self.left_out[name] = "a link that leads out of the project"
        elif not entry.is_file():
            self.left_out[name] = "not a regular file"
        elif (file := _measure(entry.path)).sha256 not in self._bounds.reports:
            self.hashes[name] = file.sha256
            if _CREDENTIALS.fullmatch(entry.name):
                self.left_out[name] = "may hold credentials"
            else:
                self.files[name] = file

    def freeze(self, folder: Path) -> None:
        """Copies the very bytes that were hashed, read-only."""
        for parent in sorted({"", *map(os.path.dirname, [*self.files, *self.links])}):
            (folder / parent).mkdir(parents=True, exist_ok=True)
        for name, file in self.files.items():
            source, copy = f"{self.root}/{name}", f"{folder}/{name}"
            shutil.copyfile(source, copy)
            os.chmod(copy, 0o555 if os.stat(source).st_mode & 0o100 else 0o444)
            if _measure(copy) != file:
                raise BadInput(
                    f"{source}: it changed while the snapshot was taken. Let the work rest, or `exclude` it."
                )
        for name, target in self.links.items():
            (folder / name).symlink_to(target)

    def changes_since(self, hashes: dict[str, str]) -> list[str]:
        return sorted({name for name, _ in self.hashes.items() ^ hashes.items()})


def _own_output() -> set[tuple[int, int]]:
    """The files that `> result.json` or `2> log` would have this process write to."""
    return {(found.st_dev, found.st_ino) for found in map(os.fstat, (1, 2))}


def _is_binary(start: bytes) -> bool:
    """One NUL in a comment must not hide a source file from reviewers, and UTF-16 text is full of them."""
    if b"\0" not in start or start.startswith(UTF16_MARKS):
        return start.startswith(b"%PDF-")
    text = start.decode(errors="replace")
    return text.count("\0") + text.count("\ufffd") > len(text) / 20


def _measure(path: str) -> File:
    with open(path, "rb", buffering=0) as stream:
        digest, size, breaks, last, binary = hashlib.sha256(), 0, 0, b"\n", False
        while chunk := stream.read(1 << 18):
            binary = binary if size else _is_binary(chunk[:8000])
            digest.update(chunk)
            size, breaks, last = size + len(chunk), breaks + chunk.count(b"\n"), chunk
    return File(digest.hexdigest(), size, None if binary else breaks + (not last.endswith((b"\n", b"\n\0"))))
