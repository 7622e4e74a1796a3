"""The trial's workspace as a git repository."""

import base64
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from fairtrial.records.verdicts import Cause
from fairtrial.sandbox.process import clean_environment, run_process
from fairtrial.sandbox.workspace import Workspace
from fairtrial.targets.workflow.backend import CHANGED, MAIN, Stopped

_SECONDS = 300
_AUTHOR = {"user.name": "fairtrial", "user.email": "fairtrial@example.invalid"}
_REFUSED = re.compile(r"error: 403|permission|without `?workflow`? scope", re.IGNORECASE)
_UNKNOWN = re.compile(r"Authentication failed|could not read Username|error: 401")


def missing_git() -> list[str]:
    return [] if shutil.which("git") else ["the program `git` is not installed."]


class Repository:
    """git runs outside the sandbox, but only on a `.git` that it has just made, and without the user's settings."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.settings = dict(_AUTHOR)
        self.url = ""
        self.pushed: dict[str, str] = {}

    async def begin(self) -> str:
        """Commits all that the workspace holds, and gives the commit."""
        self.workspace.clear(".git")
        await self._git("init", "--quiet", "--template=", f"--initial-branch={MAIN}")
        return await self._commit("Add the workflow")

    async def change(self) -> str:
        """A further commit, which no run on the default branch can be mistaken for."""
        Path(self.workspace.clear(CHANGED)).write_text("A change.\n")
        return await self._commit("Make a change")

    async def _commit(self, message: str) -> str:
        await self._git("add", "--all", "--force")
        await self._git("commit", "--quiet", "--allow-empty", "--message", message)
        return (await self._git("rev-parse", "HEAD")).strip()

    async def files(self) -> list[str]:
        return (await self._git("ls-files", "-z")).split("\0")[:-1]

    def connect(self, url: str, user: str, token: str) -> None:
        """The token goes in a header, so it is in no URL, file or argument."""
        basic = base64.b64encode(f"{user}:{token}".encode()).decode()
        self.url = url
        self.settings |= {"http.extraHeader": f"Authorization: Basic {basic}", "http.followRedirects": "false"}

    async def push(self, commit: str, ref: str) -> None:
        await self._git("push", "--quiet", self.url, f"{commit}:{ref}")
        self.pushed[ref] = commit

    async def changed_refs(self) -> list[str]:
        listed = (
            line.split()
            for line in (await self._git("ls-remote", "--refs", "--heads", "--tags", self.url)).splitlines()
        )
        now = {ref: commit for commit, ref in listed}
        return sorted(ref for ref in now | self.pushed if now.get(ref) != self.pushed.get(ref))

    async def _git(self, *arguments: str) -> str:
        env = clean_environment() | {"GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"} | _as_env(self.settings)
        try:
            done = await run_process(["git", *arguments], cwd=self.workspace.path, env=env, timeout=_SECONDS)
        except OSError as error:
            raise Stopped(Cause.NOT_CONFIGURED, f"`git` cannot start: {error.strerror}") from None
        if done.exit_code:
            said = " ".join(done.stderr.split())
            refused = Cause.NOT_CONFIGURED if _REFUSED.search(said) else Cause.ENV_ERROR
            raise Stopped(
                Cause.KEY_REJECTED if _UNKNOWN.search(said) else refused, f"git {arguments[0]} failed: {said}"
            )
        return done.stdout


def _as_env(settings: Mapping[str, str]) -> dict[str, str]:
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env
