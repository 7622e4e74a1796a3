"""What all the targets and checks of one run share."""

import itertools
import os
import tempfile
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from fairtrial.llm.prices import Price
from fairtrial.sandbox.base import Sandbox, SandboxSettings, choose_sandbox
from fairtrial.sandbox.workspace import Workspace, remove_tree
from fairtrial.targets.attempts import Throttle
from fairtrial.text.fingerprint import fingerprint
from fairtrial.text.masking import Masker

if TYPE_CHECKING:
    from fairtrial.targets.base import Target

_T = TypeVar("_T")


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
        inputs: set[Path] | None = None,
    ) -> None:
        self.folder = folder
        self.secrets = dict(secrets or {})
        """Those that the suite declares. One that shows in what a target produced is a leak."""
        self.keys = dict(keys or {})
        """Providers' keys, by variable name. They are masked, and given to no child process."""
        self.prices = prices or {}
        self.judges = judges
        self.sandbox_settings = sandbox
        self.inputs = set() if inputs is None else inputs
        """The files and folders that the suite depends on."""
        self.hidden: list[Path] = [folder]
        """What a sandbox must keep out of sight: the suite's folder, and the runs."""
        self.cache = folder / ".fairtrial" / "cache"
        """Holds what `prepare` made, from one run to the next."""
        self.throttle = Throttle()
        self.token = os.urandom(4).hex()
        """Makes trial ids differ from those of any other process."""
        self._numbers = itertools.count(1)
        self._shared: dict[Hashable, Any] = {}
        self._fingerprints: dict[Path, str] = {}

    @cached_property
    def masker(self) -> Masker:
        return Masker(self.keys | self.secrets)

    @cached_property
    def scratch(self) -> str:
        return os.path.realpath(tempfile.mkdtemp(prefix="fairtrial-"))

    def fresh_path(self) -> str:
        return f"{self.scratch}/{next(self._numbers)}"

    def trial_id(self) -> str:
        return f"{self.token}-{next(self._numbers)}"

    def workspace(self) -> Workspace:
        return Workspace(self.fresh_path())

    def sandbox(self, own: SandboxSettings | None = None, *, untrusted: bool = False) -> Sandbox:
        """The sandbox for a case with these settings of its `own`. What a model wrote is `untrusted`."""

        def choose() -> Sandbox:
            settings = self.sandbox_settings | own if self.sandbox_settings else own
            return choose_sandbox(settings, untrusted=untrusted, hidden=self._out_of_sight, scratch=self.fresh_path)

        return self.shared((Sandbox, own, untrusted and not (own or self.sandbox_settings)), choose)

    def _out_of_sight(self) -> list[Path]:
        return [*self.hidden, Path.home(), Path(self.scratch), *self.inputs]

    def shared(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """One thing for the whole run, made on first use. Its async `close`, if it has one, is called at the end."""
        if key not in self._shared:
            self._shared[key] = make()
        thing: _T = self._shared[key]
        return thing

    def fingerprint(self, path: Path) -> str:
        """The hash of a file or folder, which from now on counts among the suite's inputs."""
        if path not in self._fingerprints:
            self.inputs.add(path)
            self._fingerprints[path] = fingerprint(path)
        return self._fingerprints[path]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *raised: object) -> None:
        while self._shared:
            if close := getattr(self._shared.popitem()[1], "close", None):
                await close()
        if scratch := self.__dict__.pop("scratch", None):
            remove_tree(scratch)
