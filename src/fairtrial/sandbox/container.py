"""Docker or Podman: a new container for each process, with the trial's folders mounted in it."""

import asyncio
import contextlib
import csv
import errno
import io
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from fairtrial.sandbox.base import INSIDE, Launch, Sandbox, View, signalled
from fairtrial.sandbox.hiding import Hidden
from fairtrial.sandbox.janitor import LAST_WISH
from fairtrial.sandbox.process import Finished, last_line, run_process
from fairtrial.sandbox.settings import Mount, SandboxSettings
from fairtrial.sandbox.workspace import Workspace
from fairtrial.text.fingerprint import fingerprint
from fairtrial.text.values import digest

AGENTS_DOCKERFILE = Path(__file__).parent / "image" / "Dockerfile"
_BUILD_SECONDS = 3600
_VARIABLES = "/trial/variables"
_INPUT = "/trial/input"
_STARTED = "fairtrial: started\n"
# An engine's own failures share their exit codes with programs, so the start is announced. Variables come from a
# file, where no list of processes shows them. The shell stays, since process 1 ignores the signals sent to it.
# So does the input: an engine drops the output of a container that ends with some of its own input unread.
_ENTRY = f"""
. {_VARIABLES}
command -v "$1" >/dev/null || {{ echo "the image has no program $1" >&2; exit 127; }}
printf '{_STARTED}' >&2
"$@" <{_INPUT}
exit $?
"""


class _Engine(NamedTuple):
    program: str
    user: str
    """The one whose files belong to this process's user."""


class Container(Sandbox):
    name = "container"
    shares_programs = False

    def __init__(self, settings: SandboxSettings, hidden: Hidden, scratch: Callable[[], str]) -> None:
        super().__init__(settings)
        self.hidden, self.scratch = hidden, scratch
        self.image = settings.image or ""
        self.workdir = settings.workdir
        self.host = "127.0.0.1" if sys.platform == "linux" else "host.docker.internal"
        self._starting: asyncio.Future[list[str]] | None = None

    @cached_property
    def _engine(self) -> _Engine | str:
        """The first that works, or else why none does."""
        reasons = []
        for name in [self.settings.engine] if self.settings.engine else ["docker", "podman"]:
            if not (program := shutil.which(name)):
                reasons.append(f"{name} is not installed")
                continue
            try:
                info = subprocess.run([program, "info"], capture_output=True, text=True, input="", timeout=60)
            except subprocess.TimeoutExpired:
                reasons.append(f"{name} does not answer")
                continue
            if info.returncode == 0:
                rootless = any(line.strip() in ("rootless", "rootless: true") for line in info.stdout.splitlines())
                return _Engine(program, "0:0" if rootless else f"{os.getuid()}:{os.getgid()}")
            reasons.append(f"{name} is not running{last_line(info.stderr)}")
        return f"No container engine works ({'; '.join(reasons)}): install and start Docker or Podman."

    @property
    def identity(self) -> str:
        return self.image

    def missing(self) -> list[str]:
        return [self._engine] if isinstance(self._engine, str) else []

    def view(self, workspace: Workspace) -> View:
        return INSIDE._replace(path=self.workdir or INSIDE.path)

    async def start(self) -> list[str]:
        self._starting = self._starting or asyncio.ensure_future(self._start())
        return await asyncio.shield(self._starting)

    async def _start(self) -> list[str]:
        try:
            await self._get_image()
            facts = await self._must("image", "inspect", "--format", "{{.Id}} {{.Config.WorkingDir}}", self.image)
            # By its id, so that a tag that moves during the run changes nothing.
            self.image, _, own = facts.strip().partition(" ")
            self.workdir = self.workdir or own.rstrip("/") or None
            if self.workdir:
                await self._read_seed()
        except OSError as error:
            return [error.strerror or str(error)]
        return []

    async def _get_image(self) -> None:
        recipe = None if self.image else self.settings.build_file or AGENTS_DOCKERFILE
        if recipe:
            self.image = f"localhost/fairtrial:{digest([recipe.name, fingerprint(recipe.parent)])}"
        if (await self._ask("image", "inspect", self.image)).exit_code:
            how = ["build", "-t", self.image, "-f", str(recipe), str(recipe.parent)] if recipe else ["pull", self.image]
            await self._must(*how)

    async def _read_seed(self) -> None:
        """The workspace is mounted over the image's own folder, so it starts with what that holds."""
        seed = self.scratch()
        async with self._named() as name:
            await self._must("create", "--name", name, "--entrypoint", "/bin/sh", self.image)
            copied = await self._ask("cp", f"{name}:{self.workdir}", seed)
        self.seed = Path(seed) if copied.exit_code == 0 else None

    @property
    def _working(self) -> _Engine:
        if isinstance(self._engine, str):
            raise OSError(errno.ENOENT, self._engine)
        return self._engine

    async def _ask(self, *words: str) -> Finished:
        return await run_process([self._working.program, *words], cwd="/", env=os.environ, timeout=_BUILD_SECONDS)

    async def _must(self, *words: str) -> str:
        done = await self._ask(*words)
        if done.exit_code:
            raise OSError(
                errno.ENOENT, f"the container's image cannot be had: `{words[0]}` failed{last_line(done.stderr)}"
            )
        return done.stdout

    @contextlib.asynccontextmanager
    async def _named(self) -> AsyncIterator[str]:
        """A name for a container, which is removed afterwards, even if this process is killed."""
        program, name = self._working.program, f"fairtrial-{os.urandom(6).hex()}"
        removal = [program, "rm", "--force", "--volumes", *(["--time=0"] if program.endswith("podman") else []), name]
        (wish := Path(self.scratch() + LAST_WISH)).write_text("\0".join(removal))
        try:
            yield name
        finally:
            # A thread finishes this even if the trial is cancelled again, and the container must not outlive it.
            await asyncio.to_thread(subprocess.run, removal, capture_output=True, process_group=0)
            wish.unlink()

    async def run(self, launch: Launch) -> Finished:
        if problems := await self.start():
            raise OSError(errno.ENOENT, problems[0])
        variables, view = Path(self.scratch()), self.view(launch.workspace)
        env = {"LANG": "C.UTF-8", "HOME": view.home, "TMPDIR": view.tmp, **launch.env}
        variables.write_text("".join(f"export {key}={shlex.quote(value)}\n" for key, value in env.items()))
        (given := variables.with_suffix(".input")).write_bytes(launch.stdin)
        async with self._named() as name:
            done = await run_process(
                [self._working.program, "run", "--name", name, *self._options(launch, str(variables)), *launch.argv],
                cwd="/",
                env=os.environ,
                timeout=launch.timeout,
                watch=launch.watch,
            )
        variables.unlink()
        given.unlink()
        warnings, started, stderr = done.stderr.partition(_STARTED)
        # An engine that was ended early may not have passed the announcement on yet.
        if not started and not done.timed_out and done.exit_code >= 0:
            raise OSError(errno.ENOENT, f"the container did not start{last_line(warnings)}")
        return replace(done, exit_code=signalled(done.exit_code), stderr=stderr)

    @cached_property
    def _covers(self) -> list[Mount]:
        os.mkdir(nothing := self.scratch())
        places = self.hidden.within(self.settings.mounts)
        return [Mount(nothing if is_folder else os.devnull, place) for place, is_folder in places.items()]

    def _options(self, launch: Launch, variables: str) -> list[str]:
        place, view = launch.workspace, self.view(launch.workspace)
        own = [
            Mount(source, target, True)
            for source, target in zip((place.path, place.home, place.tmp), view, strict=True)
        ]
        own += [Mount(variables, _VARIABLES), Mount(f"{variables}.input", _INPUT)]
        mounts = [*own, *self._covers, *self.settings.mounts, *launch.mounts]
        network = "host" if sys.platform == "linux" else "bridge"
        return [
            *("--pull=never", "--log-driver=none", "--cap-drop=ALL", "--user", self._working.user),
            *("--security-opt=no-new-privileges", "--security-opt=label=disable"),
            *(["--http-proxy=false"] if self._working.program.endswith("podman") else []),
            f"--network={network if launch.network or self.settings.network else 'none'}",
            *(f"--mount={_mount(mount)}" for mount in {mount.place: mount for mount in mounts}.values()),
            *("--workdir", view.path, "--entrypoint", "/bin/sh", self.image, "-c", _ENTRY, "sh"),
        ]


def _mount(mount: Mount) -> str:
    """The option is one row of CSV, so a comma in a path must be quoted."""
    row = io.StringIO()
    fields = ["type=bind", f"source={mount.source}", f"target={mount.place}", *([] if mount.writable else ["readonly"])]
    csv.writer(row, lineterminator="").writerow(fields)
    return row.getvalue()
