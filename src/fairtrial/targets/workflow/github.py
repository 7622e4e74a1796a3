"""GitHub's Actions API, on github.com or on an Enterprise Server."""

import base64
from datetime import datetime
from typing import ClassVar

from msgspec import Struct

from fairtrial.records.statuses import QUEUED, RUNNING, fold_status
from fairtrial.records.verdicts import Cause
from fairtrial.targets.workflow.backend import Job, Order, Step, Stopped, elapsed
from fairtrial.targets.workflow.definition import EVENTS, Trigger
from fairtrial.targets.workflow.forge import Forge, Listed


class _Staged(Struct, kw_only=True):
    status: str
    conclusion: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None

    @property
    def folded(self) -> str:
        """Here `completed` says only that it ended. The conclusion says how."""
        if self.status == "completed":
            return fold_status(self.conclusion or RUNNING)
        return QUEUED if fold_status(self.status) == QUEUED else RUNNING

    @property
    def times(self) -> tuple[float | None, float | None]:
        return _instant(self.started_at), _instant(self.completed_at)


class _Step(_Staged, kw_only=True):
    name: str


class _Job(_Staged, kw_only=True):
    id: int
    name: str
    steps: list[_Step] | None = None


class _Run(_Staged, kw_only=True):
    id: int
    path: str
    head_sha: str
    event: str


class _PublicKey(Struct):
    key_id: str
    key: bytes


def _instant(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment and moment.year > 1970 else None


class GitHub(Forge):
    name = "GitHub"
    home: ClassVar[str | None] = "https://github.com"
    token_env = "GITHUB_TOKEN"
    events: ClassVar[dict[Trigger, tuple[str, ...]]] = EVENTS
    tells_steps: ClassVar[bool] = True

    @property
    def api(self) -> str:
        return "https://api.github.com" if self.url == self.home else f"{self.url}/api/v3"

    async def configure(self, order: Order) -> None:
        for name, value in order.variables.items():
            await self.client.send("POST", f"{self.actions_api}/variables", {"name": name, "value": value})
        if order.secrets:
            key = await self.client.ask(_PublicKey, "GET", f"{self.actions_api}/secrets/public-key")
            for name, value in order.secrets.items():
                sealed = {"encrypted_value": _sealed(value, key.key), "key_id": key.key_id}
                await self.client.send("PUT", f"{self.actions_api}/secrets/{name}", sealed)

    async def runs(self) -> list[Listed]:
        return [
            Listed(str(run.id), run.path.partition("@")[0].rpartition("/")[2], run.head_sha, run.event, run.folded)
            for run in await self.client.pages(_Run, f"{self.actions_api}/runs", "workflow_runs")
        ]

    async def jobs(self, run: Listed) -> list[tuple[Job, str | None]]:
        found = []
        for job in await self.client.pages(_Job, f"{self.actions_api}/runs/{run.id}/jobs", "jobs"):
            steps = [Step(step.name, step.folded, elapsed(*step.times)) for step in job.steps or ()]
            known = steps if steps or self.tells_steps else None
            # A job that was cancelled in the queue has no log.
            began = job.folded != "cancelled" or (steps if self.tells_steps else job.times[0])
            log = f"{self.actions_api}/jobs/{job.id}/logs" if began else None
            found.append((Job(job.name, job.folded, known, elapsed(*job.times), *job.times), log))
        return found


def _sealed(value: str, key: bytes) -> str:
    from nacl.public import PublicKey, SealedBox

    if len(key) != PublicKey.SIZE:
        raise Stopped(Cause.ENV_ERROR, "GitHub's key for secrets cannot be read")
    return base64.b64encode(SealedBox(PublicKey(key)).encrypt(value.encode())).decode()
