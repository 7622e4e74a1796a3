"""A Sandbox runs a process in a workspace. When `run` returns, all that the process started has been ended."""

import errno
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from fairtrial.sandbox.process import Finished, Watch, clean_environment, run_process
from fairtrial.sandbox.settings import Mount, SandboxSettings
from fairtrial.sandbox.workspace import Workspace

__all__ = ["INSIDE", "Launch", "Mount", "Sandbox", "SandboxSettings", "View", "choose_sandbox"]


class Launch(Struct, frozen=True):
    argv: Sequence[str]
    workspace: Workspace
    env: Mapping[str, str]
    timeout: float
    stdin: bytes = b""
    network: bool = False
    """Asks for the network, which the settings may also give."""
    mounts: Sequence[Mount] = ()
    watch: Watch | None = None


class View(NamedTuple):
    """A workspace's folders, as a process in the sandbox sees them."""

    path: str
    home: str
    tmp: str


INSIDE = View("/trial/workspace", "/trial/home", "/tmp")


class Sandbox:
    name: str
    host = "127.0.0.1"
    """How a process with the network reaches this machine's loopback."""
    shares_programs = True
    """It runs the programs that are installed on this machine."""
    seed: Path | None = None
    """The files that every workspace starts from, known after `start`."""

    def __init__(self, settings: SandboxSettings) -> None:
        self.settings = settings

    @property
    def identity(self) -> str:
        """What was installed under one identity runs under no other. It is known after `start`."""
        return self.name

    def missing(self) -> list[str]:
        """Why it cannot be used here, each as a sentence."""
        return []

    async def start(self) -> list[str]:
        """Gets ready, once however often it is called, and lists what stands in the way."""
        return self.missing()

    def view(self, workspace: Workspace) -> View:
        return INSIDE._replace(path=self.settings.workdir or INSIDE.path)

    async def run(self, launch: Launch) -> Finished:
        """Raises OSError if the process cannot start."""
        raise TypeError(f"{type(self).__name__} must define `run`")


class Unconfined(Sandbox):
    """Fresh folders and a clean environment. It keeps trials apart, and is no security boundary."""

    name = "none"

    def __init__(self, settings: SandboxSettings) -> None:
        super().__init__(settings)
        self.env = clean_environment()

    def view(self, workspace: Workspace) -> View:
        return View(workspace.path, workspace.home, workspace.tmp)

    async def run(self, launch: Launch) -> Finished:
        for mount in (*self.settings.mounts, *launch.mounts):
            if mount.place != mount.source:
                raise OSError(errno.ENOTSUP, f"only a real sandbox can show a folder at {mount.place}")
        place = launch.workspace
        return await run_process(
            launch.argv,
            cwd=place.path,
            env={**self.env, "HOME": place.home, "TMPDIR": place.tmp, **launch.env},
            stdin=launch.stdin,
            timeout=launch.timeout,
            watch=launch.watch,
            detached_too=True,
        )


class Absent(Sandbox):
    """Stands where a real sandbox is needed and there is none."""

    name = "absent"

    def __init__(self, settings: SandboxSettings, reasons: list[str]) -> None:
        super().__init__(settings)
        self.reasons = reasons

    def missing(self) -> list[str]:
        return [
            "NOT_CONFIGURED: this runs code that a model wrote, and there is no sandbox for it. "
            f"{' '.join(self.reasons)} To run it unconfined, write `sandbox: none` or give `--sandbox none`."
        ]

    async def run(self, launch: Launch) -> Finished:
        raise OSError(errno.ENOENT, self.missing()[0])


def choose_sandbox(
    settings: SandboxSettings | None,
    *,
    untrusted: bool,
    hidden: Callable[[], Iterable[Path]],
    scratch: Callable[[], str],
) -> Sandbox:
    """`hidden` gives what must stay out of sight, and `scratch` a fresh path."""
    if (settings is None and not untrusted) or (settings and settings.kind == "none"):
        return Unconfined(settings or SandboxSettings())
    from fairtrial.sandbox.bubblewrap import Bubblewrap
    from fairtrial.sandbox.container import Container
    from fairtrial.sandbox.hiding import Hidden

    settings, private = settings or SandboxSettings(), Hidden(hidden)
    container, bubblewrap = Container(settings, private, scratch), Bubblewrap(settings, private)
    if settings.kind or settings.image or settings.dockerfile or settings.engine:
        return bubblewrap if settings.kind == "bubblewrap" else container
    working = (sandbox for sandbox in (bubblewrap, container) if not sandbox.missing())
    return next(working, None) or Absent(settings, bubblewrap.missing() + container.missing())


def signalled(code: int) -> int:
    """A sandbox passes on death by a signal as shells do. This gives it back its sign."""
    return 128 - code if 128 < code < 160 else code
