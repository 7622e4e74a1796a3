"""When each file of a repository was touched. Each repository's history is read once."""

import asyncio
import os
import tempfile
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from fairtrial.sandbox.process import run_git

_LOG = (
    *("--no-optional-locks", "log", "--exclude=refs/stash", "--exclude=refs/notes/*", "--all"),
    *("--no-show-signature", "--no-renames", "--no-relative", "--root", "--name-only", "-z"),
    # The author's date: a rebase gives old work a new committer's date. No path starts with a slash.
    "--format=/%at",
)


class History:
    def __init__(self, log: bytes) -> None:
        self.by_path: dict[str, list[int]] = defaultdict(list)
        self.by_name: dict[str, list[str]] = defaultdict(list)
        when = 0
        for field in log.decode(errors="replace").split("\0"):
            if field.startswith("/"):
                when = int(field[1:] or 0)
            elif path := field.removeprefix("\n"):
                self.by_path[path].append(when)
        for path, times in self.by_path.items():
            times.sort()
            self.by_name[path.rpartition("/")[2]].append(path)

    def touched(self, paths: Iterable[str], after: float, until: float) -> list[str]:
        """Those of the paths that a commit in this span touched."""
        times = ((path, self.by_path.get(path, [])) for path in paths)
        return [path for path, moments in times if bisect_right(moments, until) > bisect_right(moments, after)]


def repository_of(folder: Path) -> Path | None:
    return next((place for place in (folder, *folder.parents) if os.path.exists(f"{place}/.git")), None)


async def read_histories(repositories: Iterable[Path]) -> dict[Path, History]:
    """Leaves out those that git cannot read."""
    found, room = {}, asyncio.Semaphore(8)

    async def read(repository: Path) -> None:
        async with room:
            with tempfile.NamedTemporaryFile() as log:
                output, ceiling = f"--output={log.name}", str(repository.parent)
                done = await run_git(repository, *_LOG, output, timeout=300, GIT_CEILING_DIRECTORIES=ceiling)
                if done and not done.timed_out:
                    found[repository] = History(log.read())

    await asyncio.gather(*map(read, repositories))
    return found
