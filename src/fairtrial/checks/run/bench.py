"""Where a grading command works: a workspace of its own, and fresh folders for the paths that lie outside it."""

import os
import posixpath
from pathlib import Path
from types import TracebackType
from typing import Self

from fairtrial.checks.base import Undecidable
from fairtrial.errors import Unusable
from fairtrial.sandbox.base import Mount, Sandbox
from fairtrial.sandbox.files import Files, Layout, covers, inside_workspace, origin
from fairtrial.sandbox.revisions import Revision
from fairtrial.sandbox.trees import walk
from fairtrial.sandbox.workspace import TooLarge, Workspace
from fairtrial.targets.furnishing import lay
from fairtrial.targets.site import Site


def bench_path(path: str) -> str:
    """A path in the workspace, or an absolute one in the sandbox."""
    return "/" + inside_workspace(path.lstrip("/")) if path.startswith("/") else inside_workspace(path)


class HiddenFiles(Files):
    place = staticmethod(bench_path)


def refuse_exposed(hidden: Layout, given: Layout, suite: Path) -> None:
    """Raises Unusable if a folder that the target is given brings a hidden file along.

    One that the target has at the same path, or by name, is meant to be seen: the check only restores it.
    """
    for name, source in given.items():
        folder = source.folder if isinstance(source, Revision) else source
        for place, path in hidden.items():
            if not (isinstance(folder, Path) and isinstance(path, Path) and folder in path.parents):
                continue
            seen = posixpath.normpath(f"{name}/{path.relative_to(folder)}")
            is_meant = seen in given or f"/{place}".endswith(f"/{seen}")
            is_left_out = folder in suite.parents and suite in path.parents
            if not is_meant and not is_left_out and origin(given, seen) in (path, source):
                raise Unusable(
                    f"the target would see the check's hidden `{seen}`, since `files` copies the folder that holds it. "
                    f"Move it, or add `{seen}: null` to `files`; if it may be seen, name it there"
                )


class Bench:
    def __init__(self, site: Site, sandbox: Sandbox) -> None:
        self.site, self.sandbox = site, sandbox
        self.workspace = site.workspace()
        self._outside: Workspace | None = None
        self._shown: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        for workspace in filter(None, (self.workspace, self._outside)):
            self.site.discard(workspace)

    @property
    def mounts(self) -> list[Mount]:
        return [
            Mount(f"{self._outside.path}/{name}", f"/{name}", True) for name in sorted(self._shown) if self._outside
        ]

    def _find(self, path: str) -> tuple[Workspace, str]:
        inside = self.sandbox.view(self.workspace).path
        if not path.startswith("/") or (path + "/").startswith(inside + "/"):
            return self.workspace, posixpath.relpath(path, inside) if path.startswith("/") else path
        if self.sandbox.name == "none":
            raise Undecidable(f"`{path}` is outside the workspace, which takes a real sandbox")
        self._outside = self._outside or self.site.workspace()
        return self._outside, path[1:]

    async def lay(self, layout: Layout) -> set[str]:
        """Returns the files that it put in the workspace."""
        earlier = dict(self.workspace.before)
        for path, source in layout.items():
            workspace, name = self._find(path)
            await lay(workspace, {name: source}, self.site)
            if workspace is self._outside and source is not None:
                self._shown.add(name)
        return {name for name, original in self.workspace.before.items() if earlier.get(name) is not original}

    def script(self, path: str) -> bytes:
        """The text of a script that the command names, from whichever folder it may have moved to."""
        if Path(path).is_relative_to(self.site.folder) and os.path.isfile(path):
            return Path(path).read_bytes()
        try:
            workspace, name = self._find(posixpath.normpath(path))
            names = [name] if workspace.regular_file(name) else [n for n in workspace.before if n.endswith(f"/{name}")]
            return b"".join(workspace.read(name) or b"" for name in names)
        except (TooLarge, Undecidable):
            return b""

    def await_result(self, pattern: str) -> None:
        """Whatever is at this path afterwards, the command wrote."""
        workspace, name = self._find(pattern)
        for found in _matching(workspace, name):
            workspace.clear(found)
        folder = posixpath.dirname(name.partition("*")[0])
        if folder and workspace.locate(folder):
            os.makedirs(f"{workspace.path}/{folder}", exist_ok=True)
        if workspace is self._outside:
            self._shown.add(folder)

    def results(self, pattern: str) -> list[bytes]:
        workspace, name = self._find(pattern)
        try:
            found = map(workspace.read, _matching(workspace, name))
            return [content for content in found if content is not None]
        except TooLarge as error:
            raise Undecidable(str(error)) from None


def _matching(workspace: Workspace, pattern: str) -> list[str]:
    """`glob` would follow links out of the workspace."""
    if "*" not in pattern:
        return [pattern]
    return sorted(name for name, _ in walk(workspace.path) if covers(pattern, name))
