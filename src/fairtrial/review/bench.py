"""The frozen project of one round, and the sandboxed copies in which its code may run."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairtrial.errors import BadInput
from fairtrial.review.settings import Settings
from fairtrial.review.snapshot import Snapshot
from fairtrial.sandbox.base import Launch, Mount, Sandbox
from fairtrial.sandbox.process import Finished
from fairtrial.sandbox.workspace import Workspace
from fairtrial.targets.site import Site


class Bench:
    def __init__(self, settings: Settings, snapshot: Snapshot, site: Site) -> None:
        self.settings = settings
        self.snapshot = snapshot
        self.site = site
        self.frozen = Path(site.fresh_path())
        snapshot.freeze(self.frozen)

    def file(self, name: str) -> Path | None:
        """A file of the snapshot, or of the project's installed packages. Nothing else can be named."""
        name = os.path.normpath(name.replace("\0", ""))
        package = next((folder for folder in self.snapshot.dependencies if name.startswith(f"{folder}/")), None)
        root = self.snapshot.root if package else self.frozen
        real = Path(os.path.realpath(root / name))
        return real if real.is_relative_to((root / (package or "")).resolve()) and os.path.isfile(real) else None

    async def sandbox(self) -> Sandbox:
        sandbox = self.site.sandbox(untrusted=True)
        if problems := await sandbox.start():
            raise BadInput(*(f"{self.settings.at.file}: {problem}" for problem in problems))
        return sandbox

    @contextlib.contextmanager
    def copy(self) -> Iterator[Workspace]:
        """One that may be written to."""
        workspace = self.site.workspace()
        try:
            workspace.fill({".": self.frozen})
            for name in self.snapshot.dependencies:
                os.symlink(self.snapshot.root / name, workspace.clear(name))
            yield workspace
        finally:
            workspace.remove()

    async def run(self, argv: Sequence[str], copy: Workspace, timeout: float) -> Finished:
        """Raises OSError if the command cannot start. It gets none of the reviewers' secrets."""
        mounts = [Mount(str(self.snapshot.root / name)) for name in self.snapshot.dependencies]
        launch = Launch(argv, copy, {}, timeout, network=self.settings.spec.network, mounts=mounts)
        return await (await self.sandbox()).run(launch)
