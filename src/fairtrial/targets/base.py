"""The Target protocol, and the one call that a target is asked to answer."""

import re
from collections.abc import Awaitable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec import Struct, field

from fairtrial.errors import suggest
from fairtrial.records.evidence import Budget, Evidence
from fairtrial.records.trials import Case
from fairtrial.sandbox.files import Layout
from fairtrial.sandbox.settings import SandboxSettings
from fairtrial.sandbox.workspace import Workspace
from fairtrial.targets import KINDS
from fairtrial.targets.demands import Demand
from fairtrial.targets.site import Site
from fairtrial.text.binding import At, mapping
from fairtrial.text.credentials import credential_in
from fairtrial.text.kinds import bind_kind
from fairtrial.text.templates import Scope

if TYPE_CHECKING:
    from fairtrial.targets.prepare import Prepare

DEFAULT_TIMEOUT = 1800.0


class Call(Struct, gc=False):
    site: Site
    input: Any = None
    vars: Scope = field(default_factory=dict)
    """What templates see. The target itself is shown only `input` and what its settings name."""
    fixed: Scope = field(default_factory=dict)
    """The variables that do not come from the case's data."""
    env: dict[str, str] = field(default_factory=dict)
    files: Layout | None = None
    timeout: float = DEFAULT_TIMEOUT
    budget: Budget | None = None
    arm: str = ""
    asks: frozenset[str] = frozenset()
    """Holds `exit_code` or `status` if a gating check asks about it, so that an error there is no crash."""
    canaries: dict[str, str] | None = None
    history: list[dict[str, Any]] | None = None
    """The conversation so far, as messages."""
    workspace: Workspace | None = None
    prepare: "Prepare | None" = None
    read_only: bool = False
    """For `ask`: the files are there to be read, not worked on."""
    sandbox: SandboxSettings | None = None
    """The case's own settings. `site.sandbox` lays them over the suite's."""
    timeout_stated: bool = False
    """`timeout` is the user's, and not the default."""

    @property
    def scope(self) -> Scope:
        """What the templates in a target's settings see."""
        return {**self.vars, "secrets": self.site.secrets}

    @property
    def seconds(self) -> float:
        """How long the target may take."""
        budget = self.budget
        return min(self.timeout, budget.seconds) if budget and budget.seconds else self.timeout


class Target(Struct, frozen=True, dict=True):
    """A kind of target: its fields are its settings, and the first is the value of its key."""

    long_form: ClassVar[bool] = True
    """A mapping as the key's value holds the fields."""
    reports: ClassVar[frozenset[str]] = frozenset({"output", "seconds"})
    """The evidence that it can give."""
    needs_workspace: ClassVar[bool] = False
    untrusted: ClassVar[bool] = False
    """It runs what a model wrote, so it gets a real sandbox unless the user says `none`."""
    converses: ClassVar[bool] = False
    keeps_time: ClassVar[bool] = False
    """It stops by itself after `call.seconds`. Any other target is cancelled then."""
    batches: ClassVar[bool] = False
    """It keeps time, and many calls may be started before the first is awaited; they then run in order."""

    @classmethod
    def from_suite(cls, value: Any, at: At) -> "Target":
        if isinstance(value, Target):
            return value
        _refuse_credentials(value, at)
        entry = mapping(value, at)
        keys = [key for key in entry if key in KINDS.built_in] or [key for key in entry if key in KINDS.all()]
        if "agent" in keys:
            # These are settings of an agent, too.
            keys = [key for key in keys if key not in ("model", "command")]
        elif "command" in keys and "format" in entry:
            return cls.from_suite({"agent": entry}, at)
        if len(keys) > 1:
            raise at.error(f"a target is of one kind, but this has `{keys[0]}` and `{keys[1]}`. Keep one.")
        if not keys:
            word = next(iter(entry), "")
            raise at.within(entry, word).error(f"`{word}` is no kind of target. {suggest(word, KINDS.all())}")
        target: Target = bind_kind(KINDS.load(keys[0]), keys[0], entry, at)
        return target

    def run(self, call: Call) -> Awaitable[Evidence]:
        """Every failure comes back as `Evidence.fault`."""
        raise TypeError(f"{type(self).__name__} must define `run`")

    def resolve(self, call: Call) -> Any:
        """Its settings for this call as plain data, with hashes for local code. Raises Unusable to reject the case.

        Two calls with the same input, files, environment and resolved settings are the same trial.
        """
        return repr(self)

    def vet(self, case: Case, demands: list[Demand]) -> None:
        """Raises Unusable to reject a case whose gating checks or tags could not judge this kind of target."""

    def preflight(self, call: Call) -> list[str]:
        """Why this case would be a COMPILE_ERROR. It is local, and `check` lists it."""
        return []

    def missing(self, call: Call) -> list[str]:
        """The prerequisites that are absent, each as a sentence. It runs nothing of the user's."""
        return []

    async def start(self, call: Call) -> list[str]:
        """Gets ready, before the first trial of a run, and lists what stands in the way."""
        return []

    def key_names(self) -> list[str]:
        """The environment variables from which it reads a provider's key."""
        return []

    def unpriced(self, call: Call) -> str | None:
        """The model whose cost cannot be known, if it uses one."""
        return None


def texts_in(value: Any, at: At) -> Iterator[tuple[str, At]]:
    if isinstance(value, str):
        yield value, at
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(item, at.within(value, key))


def secrets_named(written: Any, at: At) -> list[str]:
    """The names after `secrets.` in the templates of these settings. A workflow's `${{ }}` is no template."""
    texts = (text for text, _ in texts_in(written, at) if "{" in text)
    return [name for text in texts for name in re.findall(r"(?<!\$)\{[{%][^}]*?\bsecrets(?:\.|\[.)(\w+)", text)]


def _refuse_credentials(value: Any, at: At) -> None:
    option = ""
    for text, here in texts_in(value, at):
        named = here.key.lower().replace("_", "-") in ("authorization", "x-api-key", "api-key", "x-auth-token")
        if credential_in(f"{option or here.key}={text}") or (named and "{{" not in text and text.strip()):
            raise here.error(
                f"`{option or here.key}` holds a literal credential. Put it in an environment variable, "
                "and write {{ secrets.NAME }}, or `key_env: NAME` for a model."
            )
        option = text if text.startswith("--") and "=" not in text else ""
