"""A Sandbox runs a process in a workspace."""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from fairtrial.sandbox.process import Finished, clean_environment, run_process
from fairtrial.sandbox.workspace import Workspace

SandboxSettings = Literal["none"]


class Launch(Struct, frozen=True):
    argv: Sequence[str]
    workspace: Workspace
    env: Mapping[str, str]
    timeout: float
    stdin: bytes = b""


class Sandbox(Protocol):
    async def run(self, launch: Launch) -> Finished:
        """Raises OSError if the process cannot start."""


class Unconfined:
    """Fresh folders and a clean environment. It keeps trials apart, and is no security boundary."""

    def __init__(self) -> None:
        self.env = clean_environment()

    async def run(self, launch: Launch) -> Finished:
        place = launch.workspace
        env = {**self.env, "HOME": place.home, "TMPDIR": place.tmp, **launch.env}
        return await run_process(launch.argv, cwd=place.path, env=env, stdin=launch.stdin, timeout=launch.timeout)
