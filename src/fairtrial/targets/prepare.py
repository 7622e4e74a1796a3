"""`prepare`: installs the dependencies once, in a sandbox with the network, and hands the result to every trial."""

import contextlib
import os
import re
import shutil
import stat
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Self

from msgspec import Struct, field

from fairtrial.errors import Unusable
from fairtrial.records.evidence import Positive
from fairtrial.sandbox.base import Launch, Sandbox
from fairtrial.sandbox.files import covers
from fairtrial.sandbox.process import last_line
from fairtrial.sandbox.trees import remove_tree, walk
from fairtrial.sandbox.workspace import MAX_FILE, Original, Workspace
from fairtrial.targets.base import Call
from fairtrial.targets.command import CommandLine
from fairtrial.targets.furnishing import contents_of, surroundings_of
from fairtrial.text.binding import At, bind_fields
from fairtrial.text.templates import Template
from fairtrial.text.values import digest, sha256

_WAYS_OUT = re.compile(r"(?i)(https?|no)_proxy|(pip|uv)_\w*(index|index_url|host|cert)|npm_config_registry|goproxy")
"""The variables that say how this machine reaches package registries."""

LayFiles = Callable[[Workspace], Awaitable[None]]


class Prepare(Struct, frozen=True):
    command: CommandLine
    """An argument list, or a string for the shell. Only what it leaves in the workspace is kept."""
    inputs: tuple[str, ...] = ()
    """The workspace files that it needs, as paths or patterns; by default all. Trials that agree in them share it."""
    env: dict[str, Template] = field(default_factory=dict)
    timeout: Positive = 1800

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        return bind_fields(value if isinstance(value, dict) else {"command": value}, cls, at)

    def missing(self, call: Call, user: Sandbox) -> list[str]:
        sandbox = _sandbox_for(user, call)
        return sandbox.missing() or [f"`prepare`: {problem}" for problem in self.command.missing(call, sandbox)]

    async def furnish(self, workspace: Workspace, call: Call, user: Sandbox, lay_files: LayFiles) -> None:
        """Fills a workspace that the sandbox `user` will show."""
        site, sandbox, needed = call.site, _sandbox_for(user, call), {}
        if problems := await sandbox.start():
            raise Unusable(problems[0])
        if self.inputs:
            await lay_files(workspace)
            needed = self._needed(workspace)
        given = [(name, sha256(original.read())) for name, original in needed.items()] or contents_of(call.files, site)
        env = {name: value.text(call.scope) for name, value in self.env.items()}
        python = sandbox.shares_programs and os.path.realpath(shutil.which("python3") or "/")
        place = site.cache / digest([given, env, surroundings_of(call), sandbox.identity, python])

        async def make() -> dict[str, Original]:
            if not place.exists():
                await self._make(place, call, sandbox, env, _restoring(needed) if needed else lay_files)
            return await site.aside(lambda: _naming_their_place(place))

        naming = await site.once(place, make)
        await site.aside(lambda: _hand_over(place, naming, workspace, user.view(workspace).path))

    def _needed(self, workspace: Workspace) -> dict[str, Original]:
        patterns, files = [os.path.normpath(pattern) for pattern in self.inputs], workspace.before
        present = sorted(name for name in files if any(covers(pattern, name) for pattern in patterns))
        if not (present := [name for name in present if os.path.lexists(f"{workspace.path}/{name}")]):
            raise Unusable("none of the `inputs` of `prepare` is in the workspace")
        return {name: files[name] for name in present}

    async def _make(self, place: Path, call: Call, sandbox: Sandbox, env: dict[str, str], lay_files: LayFiles) -> None:
        workspace, draft = call.site.workspace(), place.with_suffix(f".{call.site.token}")
        try:
            await lay_files(workspace)
            env = {name: value for name, value in os.environ.items() if _WAYS_OUT.fullmatch(name)} | env
            argv = self.command.render(call)
            mounts = self.command.mounts(argv, call.site, sandbox)
            done = await sandbox.run(Launch(argv, workspace, env, self.timeout, network=True, mounts=mounts))
            if done.failure:
                raise Unusable(f"`prepare` {done.failure}{last_line(done.stderr or done.stdout)}")
            await call.site.aside(lambda: workspace.move_to(draft / "files"))
            (draft / "made-at").write_text(sandbox.view(workspace).path)
            (place.parent / ".gitignore").write_text("*\n")
            # Another run may have made the same meanwhile.
            with contextlib.suppress(OSError):
                draft.rename(place)
        finally:
            call.site.discard(workspace)
            if draft.exists():
                remove_tree(str(draft))


def _sandbox_for(user: Sandbox, call: Call) -> Sandbox:
    """What is installed in a container would not run outside it."""
    confined = call.site.sandbox(call.sandbox, untrusted=True)
    return confined if confined.shares_programs else user


def _restoring(files: dict[str, Original]) -> LayFiles:
    async def lay_files(workspace: Workspace) -> None:
        for name, original in files.items():
            workspace.restore(name, original)

    return lay_files


def _naming_their_place(place: Path) -> dict[str, Original]:
    """The links and text files that hold the path at which they were made, as scripts and .pth files do."""
    made_at, found = (place / "made-at").read_bytes(), {}
    for name, status in walk(f"{place}/files"):
        path, is_link = f"{place}/files/{name}", stat.S_ISLNK(status.st_mode)
        if is_link or (stat.S_ISREG(status.st_mode) and status.st_size < MAX_FILE and not name.endswith(".pyc")):
            content = os.fsencode(os.readlink(path)) if is_link else Path(path).read_bytes()
            if made_at in content and b"\0" not in content:
                found[name] = Original(None, stat.S_IFLNK if is_link else status.st_mode & 0o170100, content)
    return found


def _hand_over(place: Path, naming: dict[str, Original], workspace: Workspace, seen_at: str) -> None:
    """Without a sandbox each workspace has a path of its own, which takes the place of the one it was made at."""
    workspace.copy(f"{place}/files", ".")
    if (made_at := (place / "made-at").read_bytes()) != os.fsencode(seen_at):
        for name, original in naming.items():
            workspace.restore(name, original._replace(content=original.read().replace(made_at, os.fsencode(seen_at))))
