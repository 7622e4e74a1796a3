"""A coding agent: one of the named programs, or any command that tells what it did in a known format."""

import asyncio
import contextlib
import os
import shutil
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from msgspec.structs import replace

from fairtrial.errors import Unusable
from fairtrial.llm import anthropic, openai
from fairtrial.llm.prices import has_price
from fairtrial.records.evidence import Evidence, Fault
from fairtrial.records.verdicts import Cause
from fairtrial.sandbox.base import Launch, Mount, Sandbox
from fairtrial.sandbox.process import ENDLESS, Finished, describe_exit, last_line
from fairtrial.sandbox.revisions import GIT_USER
from fairtrial.targets.address import Address
from fairtrial.targets.agents.atif import Atif
from fairtrial.targets.agents.claude_code import ClaudeCode
from fairtrial.targets.agents.codex import Codex
from fairtrial.targets.agents.gemini import Gemini
from fairtrial.targets.agents.meter import Meter
from fairtrial.targets.agents.mini_swe_agent import MiniSweAgent
from fairtrial.targets.agents.session import Recipe, Session, Start
from fairtrial.targets.base import Call, Target
from fairtrial.targets.command import CommandLine, exit_fault, launch_failure
from fairtrial.targets.furnishing import lacking, project_paths, surroundings_of
from fairtrial.text.binding import At
from fairtrial.text.templates import Template
from fairtrial.text.values import as_text, is_blank

Named = Literal["claude-code", "codex", "gemini", "mini-swe-agent"]
FORMATS: dict[str, type[Session]] = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "gemini": Gemini,
    "mini-swe-agent": MiniSweAgent,
    "atif": Atif,
}
_TRAJECTORY = "fairtrial-trajectory.json"
_BEARER_TOKENS = ("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN")


class _Provider(NamedTuple):
    base_url: str
    key_env: str
    url_env: str
    url_path: str = ""

    def is_at(self, url: str) -> bool:
        return f"{url}/".startswith(self.base_url.removesuffix("/v1") + "/")


_PROVIDERS = {
    "anthropic": _Provider(anthropic.BASE_URL, anthropic.KEY_ENV, "ANTHROPIC_BASE_URL"),
    "openai": _Provider(openai.BASE_URL, openai.KEY_ENV, "OPENAI_BASE_URL", "/v1"),
    "gemini": _Provider("https://generativelanguage.googleapis.com", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
}


class Agent(Target, frozen=True):
    name: Named | None = None
    """A program that is known by name."""
    model: Template | None = None
    """By default the program's own choice."""
    args: tuple[Template, ...] = ()
    """Further arguments for the program."""
    command: CommandLine | None = None
    """Any other program, which is given `input` on its standard input. With `name`, it is where that program is."""
    format: Literal["claude-code", "codex", "gemini", "mini-swe-agent", "atif", "ATIF"] | None = None
    """What `command` prints. A trajectory may instead go to the file that FAIRTRIAL_TRAJECTORY names."""
    api: Literal["anthropic", "openai", "gemini"] | None = None
    """The provider's protocol; by default the program's own."""
    base_url: Address | None = None
    """The provider; by default the API's maker."""
    key_env: str | None = None
    """The variable that holds the key. The maker's usual one is the default, and is sent only to the maker."""

    reports: ClassVar[frozenset[str]] = Target.reports | {
        *("stderr", "exit_code", "files", "diff", "tokens", "cost", "tool_calls", "transcript", "metrics")
    }
    needs_workspace: ClassVar[bool] = True
    untrusted: ClassVar[bool] = True
    keeps_time: ClassVar[bool] = True

    def validate(self, at: At) -> None:
        if not self.name and not (self.command and self.format):
            raise at.error(f"an agent has a `name`, or a `command` and its `format`: {', '.join(FORMATS)}.")
        if self.name and self.format not in (None, self.name):
            raise at.error(f"`{self.name}` prints its own format. Remove `format`, or `name`.")
        if self.name == "mini-swe-agent" and not self.model:
            raise at.error("mini-swe-agent needs a `model`, such as anthropic/claude-sonnet-4-5.")
        if self.command and self.command.shell and (self.name or self.args):
            raise at.error("arguments cannot be added to a command for the shell. Write `command` as a list.")

    @property
    def _format(self) -> type[Session]:
        return FORMATS[(self.name or self.format or "").lower()]

    @property
    def _api(self) -> str:
        model = repr(self.model) if self._format in (MiniSweAgent, Atif) and not self.base_url else ""
        by_model = (
            "anthropic"
            if model.startswith(("anthropic/", "claude"))
            else "gemini"
            if model.startswith("gemini")
            else None
        )
        return self.api or by_model or self._format.api

    @property
    def _is_relayed(self) -> bool:
        return bool(self.name or self.api or self.base_url or self.key_env)

    def key_names(self) -> list[str]:
        provider = _PROVIDERS[self._api]
        at_maker = not self.base_url or provider.is_at(str(self.base_url))
        return [self.key_env] if self.key_env else [provider.key_env] if at_maker and self._is_relayed else []

    def unpriced(self, call: Call) -> str | None:
        model = self.model and self.model.text(call.vars)
        if self._format.states_cost and not self.base_url and (self._format is ClaudeCode or not self.name):
            return None
        return None if model and has_price(model, call.site.prices) else model or "MODEL (name one with `model`)"

    def _arguments(self, call: Call) -> list[str]:
        values = [argument.render(call.scope) for argument in self.args]
        words = [as_text(item) for value in values for item in (value if isinstance(value, list) else [value])]
        if any("\0" in word for word in words) or (self.name and is_blank(call.input)):
            raise Unusable("an agent needs an `input` that says what to do, and no NUL character in `args`")
        return words

    def resolve(self, call: Call) -> Any:
        site, words = call.site, self._arguments(call)
        return [
            [self.name, self._format.__name__, self._api, self.model and self.model.text(call.scope)],
            [word.replace(str(site.folder), ".") for word in words]
            + list(map(site.fingerprint, _files_among(words, site.folder))),
            [self.command and self.command.resolve(call), self.base_url and self.base_url.render(call)],
            surroundings_of(call),
        ]

    def missing(self, call: Call) -> list[str]:
        sandbox, url_env = call.site.sandbox(call.sandbox, untrusted=True), _PROVIDERS[self._api].url_env
        problems = lacking(call, untrusted=True)[:]
        if self.command:
            problems += self.command.missing(call, sandbox)
        elif sandbox.shares_programs and not shutil.which(self._format.program, path=call.env.get("PATH")):
            problems.append(f"the program `{self._format.program}` is not installed. `{self._format.package}` gets it.")
        if self._is_relayed and url_env in call.env:
            problems.append(f"the agent reaches its provider through a relay. In place of {url_env}, set `base_url`.")
        if self._is_relayed and not self.base_url and _leads_elsewhere(_PROVIDERS[self._api]):
            problems.append(
                f"{url_env} is set here, so your key may be that provider's, but it would be sent to the API's maker. "
                "Give the agent that address as `base_url`, with `key_env`; or unset the variable."
            )
        if self._is_relayed and sandbox.settings.network is False and sandbox.name != "none":
            problems.append("the agent needs the network to reach its provider. Remove `network: false`.")
        return problems

    async def start(self, call: Call) -> list[str]:
        return await call.site.sandbox(call.sandbox, untrusted=True).start()

    async def run(self, call: Call) -> Evidence:
        sandbox = call.site.sandbox(call.sandbox, untrusted=True)
        meter = Meter(call, self._format(), self.model.text(call.scope) if self.model else None)
        async with contextlib.AsyncExitStack() as stack:
            env = await self._relay(call, meter, sandbox, stack) if self._is_relayed else {}
            launch = self._launch(call, meter, sandbox, env)
            if call.budget and call.budget.seconds:
                stack.callback(asyncio.create_task(meter.keep_time(call.budget.seconds)).cancel)
            try:
                done = await sandbox.run(launch)
            except OSError as error:
                return launch_failure(launch.argv[0], error)
        return self._evidence(call, meter, done)

    async def _relay(
        self, call: Call, meter: Meter, sandbox: Sandbox, stack: contextlib.AsyncExitStack
    ) -> dict[str, str]:
        """Starts the relay, and returns the variables that lead to it."""
        from fairtrial.llm.relay import Relay
        from fairtrial.llm.transport import Transport

        site, provider = call.site, _PROVIDERS[self._api]
        key = next((site.keys.get(name, "").strip() for name in self.key_names()), None)
        base_url = self.base_url.render(call) if self.base_url else provider.base_url
        meter.follow(relay := Relay(site.shared(Transport, Transport), base_url, key, meter.check))
        await stack.enter_async_context(relay.serving())
        names = [*self.key_names(), *([] if self.key_env in _BEARER_TOKENS else [provider.key_env])]
        url = f"http://{sandbox.host}:{relay.port}{provider.url_path}"
        return dict.fromkeys(names, relay.placeholder) | {provider.url_env: url}

    def _launch(self, call: Call, meter: Meter, sandbox: Sandbox, relayed: dict[str, str]) -> Launch:
        workspace, task, args = call.workspace, as_text(call.input), self._arguments(call)
        assert workspace
        trajectory = f"{sandbox.view(workspace).tmp}/{_TRAJECTORY}"
        recipe = Recipe(args, {}, task)
        if self.name and meter.relay:
            url = f"http://{sandbox.host}:{meter.relay.port}"
            recipe = self._format.recipe(Start(task, meter.model, args, self._api, url, workspace.home, trajectory))
        argv = self.command.render(call) if self.command else [self._format.program]
        mounts = self.command.mounts(argv, call.site, sandbox) if self.command else []
        mounts += [Mount(str(path)) for path in _files_among(args, call.site.folder)]
        env = GIT_USER | recipe.env | call.env | project_paths(workspace, sandbox, call) | relayed
        env |= {} if self._format.streams else {"FAIRTRIAL_TRAJECTORY": trajectory}
        network = sandbox.settings.network is not False
        return Launch(
            argv + recipe.arguments, workspace, env, call.timeout, recipe.stdin.encode(), network, mounts, meter.watch
        )

    def _evidence(self, call: Call, meter: Meter, done: Finished) -> Evidence:
        session = meter.session
        assert call.workspace
        if session.streams:
            session.feed(b"")
        else:
            session.take((written := _written(f"{call.workspace.tmp}/{_TRAJECTORY}")) or done.stdout)
            session.other_lines += [done.stdout] if written and not self.name else []
        fault = meter.stopped or self._fault(call, meter, done)
        return replace(
            meter.evidence(done.seconds),
            stderr="\n".join(filter(None, [*session.other_lines, done.stderr])),
            exit_code=None if done.timed_out or meter.stopped or "exit_code" in done.cut else done.exit_code,
            cut=tuple(name for name in done.cut if name != "output")
            + (("tool_calls", "transcript") if session.damaged else ()),
            fault=fault,
        )

    def _fault(self, call: Call, meter: Meter, done: Finished) -> Fault | None:
        session, relay = meter.session, meter.relay
        exited = exit_fault(done, expected="exit_code" in call.asks, shell=bool(self.command and self.command.shell))
        went_well = session.ended and not session.fault and not exited
        # ATIF cannot tell of a failure, so there the provider's last word stands.
        if relay and relay.fault and not (went_well and relay.answered and self._format is not Atif):
            return relay.fault
        if done.timed_out:
            # With back-off taken out it was within its budget, or the meter would have ended it.
            return (
                relay.faults[-1]
                if relay and relay.waited and call.budget and call.budget.seconds
                else Fault(Cause.TIMEOUT, "timed out")
            )
        if self.name and relay and not relay.answered and not went_well:
            said = f": {session.fault.reason}" if session.fault else last_line(done.stderr) or last_line(done.stdout)
            return Fault(
                Cause.NOT_CONFIGURED, f"`{self.name}` {describe_exit(done.exit_code)} before it reached its model{said}"
            )
        if session.fault or exited or session.ended:
            return exited if exited and exited.cause is Cause.ENV_ERROR else session.fault or exited
        return Fault(Cause.CUT_OFF, f"its output is no whole session in the format `{self.name or self.format}`")


def _leads_elsewhere(provider: _Provider) -> bool:
    return not provider.is_at(os.environ.get(provider.url_env) or provider.base_url)


def _files_among(arguments: list[str], folder: Path) -> list[Path]:
    """Those beside the suite that `args` hands to the agent, such as its settings or a plugin."""
    paths = (Path(os.path.normpath(word.rpartition("=")[2])) for word in arguments)
    return [path for path in paths if folder in path.parents and os.path.exists(path)]


def _written(path: str) -> str:
    if os.path.realpath(path) != path or not os.path.isfile(path):
        return ""
    with open(path, errors="replace") as file:
        return file.read(ENDLESS)
