"""What all the targets and checks of one run share."""

import asyncio
import itertools
import operator
import os
from collections import deque
from collections.abc import Callable, Coroutine, Hashable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from fairtrial.llm.prices import Price
from fairtrial.sandbox.base import Sandbox, SandboxSettings, choose_sandbox
from fairtrial.sandbox.janitor import Scratch
from fairtrial.sandbox.trees import remove_tree
from fairtrial.sandbox.workspace import Workspace
from fairtrial.targets.attempts import Throttle
from fairtrial.text.fingerprint import fingerprint
from fairtrial.text.masking import Masker

if TYPE_CHECKING:
    from fairtrial.targets.base import Target

_T = TypeVar("_T")
_MAX_REMOVALS = 16
"""So that discarded workspaces cannot pile up and fill the disk."""


class Background(ThreadPoolExecutor):
    def __init__(self) -> None:
        # More threads only fight over Python's lock, and take longer.
        super().__init__(1)

    async def close(self) -> None:
        """Nothing may still be writing when the scratch folder is removed."""
        self.shutdown(cancel_futures=True)


class Site:
    """Use it with `async with`, which ends its workers and connections and removes its scratch folder."""

    def __init__(
        self,
        folder: Path,
        *,
        secrets: Mapping[str, str] | None = None,
        keys: Mapping[str, str] | None = None,
        prices: Mapping[str, Price] | None = None,
        judges: Sequence["Target"] = (),
        sandbox: SandboxSettings | None = None,
        sandbox_option: SandboxSettings | None = None,
        inputs: set[Path] | None = None,
    ) -> None:
        self.folder = folder
        self.secrets = dict(secrets or {})
        """Those that the suite declares. One that shows in what a target produced is a leak."""
        self.keys = dict(keys or {})
        """Providers' keys, by variable name. They are masked, and given to no child process."""
        self.prices = prices or {}
        self.judges = judges
        self._sandbox, self._sandbox_option = sandbox, sandbox_option
        self.inputs = set() if inputs is None else inputs
        """The files and folders that the suite depends on."""
        self.hidden: list[Path] = [folder]
        """What a sandbox must keep out of sight: the suite's folder, and the runs."""
        self.cache = folder / ".fairtrial" / "prepared"
        """Holds what `prepare` made, from one run to the next."""
        self.throttle = Throttle()
        self.token = os.urandom(4).hex()
        """Makes trial ids differ from those of any other process."""
        self._numbers = itertools.count(1)
        self._shared: dict[Hashable, Any] = {}
        self._spares: list[Workspace] = []
        self._removals: deque[Future[None]] = deque()
        self._work: dict[Hashable, asyncio.Task[Any]] = {}
        self._fingerprints: dict[Path, str] = {}

    @cached_property
    def masker(self) -> Masker:
        return Masker(self.keys | self.secrets)

    @cached_property
    def _scratch(self) -> Scratch:
        return Scratch()

    def fresh_path(self) -> str:
        return f"{self._scratch.path}/{next(self._numbers)}"

    def trial_id(self) -> str:
        return f"{self.token}-{next(self._numbers)}"

    def workspace(self) -> Workspace:
        return Workspace(self.fresh_path(), self._spares.pop() if self._spares else None)

    def discard(self, workspace: Workspace) -> None:
        """Removing folders waits on the disk, so it is done in the background, where it holds up no trial."""
        if workspace.is_spotless():
            self._spares.append(workspace)
            return
        self._removals.append(self.shared(remove_tree, Background).submit(workspace.remove))
        if len(self._removals) > _MAX_REMOVALS:
            self._removals.popleft().result()

    async def aside(self, work: Callable[[], _T]) -> _T:
        """Does slow work on files in a thread, so that it adds nothing to the seconds of other trials."""
        return await asyncio.wrap_future(self.shared(Background, Background).submit(work))

    def sandbox_settings(self, own: SandboxSettings | None = None) -> SandboxSettings | None:
        """The suite's, under a case's `own`, under --sandbox."""
        stated = [settings for settings in (self._sandbox, own, self._sandbox_option) if settings]
        return reduce(operator.or_, stated) if stated else None

    def sandbox(self, own: SandboxSettings | None = None, *, untrusted: bool = False) -> Sandbox:
        """The sandbox for a case with these settings of its `own`. What a model wrote is `untrusted`."""
        settings = self.sandbox_settings(own)
        return self.shared(
            (Sandbox, settings or untrusted),
            lambda: choose_sandbox(settings, untrusted=untrusted, hidden=self._out_of_sight, scratch=self.fresh_path),
        )

    def _out_of_sight(self) -> list[Path]:
        return [*self.hidden, Path.home(), Path(self._scratch.path), *self.inputs]

    def shared(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """One thing for the whole run, made on first use. Its async `close`, if it has one, is called at the end."""
        if key not in self._shared:
            self._shared[key] = make()
        thing: _T = self._shared[key]
        return thing

    async def once(self, key: Hashable, make: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
        """Work that many trials wait for, and that the cancelling of one of them does not stop."""
        if key not in self._work:
            self._work[key] = asyncio.create_task(make())
        made: _T = await asyncio.shield(self._work[key])
        return made

    def fingerprint(self, path: Path) -> str:
        """The hash of a file or folder, which from now on counts among the suite's inputs."""
        if path not in self._fingerprints:
            self.inputs.add(path)
            self._fingerprints[path] = fingerprint(path)
        return self._fingerprints[path]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *raised: object) -> None:
        for task in self._work.values():
            task.cancel()
        await asyncio.gather(*self._work.values(), return_exceptions=True)
        while self._shared:
            if close := getattr(self._shared.popitem()[1], "close", None):
                await close()
        self._spares.clear()
        if scratch := self.__dict__.pop("_scratch", None):
            scratch.remove()
