"""What must stay out of sight even when a folder around it is shown."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from fairtrial.sandbox.settings import Mount


class Hidden:
    def __init__(self, paths: Callable[[], Iterable[Path]]) -> None:
        self.paths = paths

    def within(self, mounts: Iterable[Mount]) -> dict[str, bool]:
        """The places at which these mounts would show something hidden, each with whether it is a folder."""
        found = {}
        for mount in mounts:
            source = os.path.realpath(mount.source) + "/"
            inside = [path for path in self._private if path.startswith(source)]
            for path in outermost(map(Path, inside)):
                found[f"{mount.place}/{path.relative_to(source)}"] = path.is_dir()
        return found

    @cached_property
    def _private(self) -> list[str]:
        paths = set(self.paths())
        # A file in the suite's folder is hidden with it, unless the user mounts that very folder.
        hidden = {*outermost(paths), *filter(Path.is_dir, paths)}
        # Root inside is root outside, to whom a file's mode is no bar.
        return [*map(os.path.realpath, hidden), *(_unreadable("/etc") if os.geteuid() == 0 else ())]


def outermost(paths: Iterable[Path]) -> list[Path]:
    """Those that exist, without the ones that lie in another."""
    known = set(paths)
    return sorted(path for path in known if known.isdisjoint(path.parents) and path.exists())


def _unreadable(folder: str) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if entry.is_symlink():
            continue
        if not entry.stat().st_mode & 0o004:
            yield from [entry.path] if entry.stat().st_size else []
        elif entry.is_dir():
            yield from _unreadable(entry.path)
