"""A trial on a forge: make a repository, set off its workflow, read the run, and delete the repository.

The repository's name is made up here and appears in every request that changes anything, so no other is touched.
"""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, ClassVar

from msgspec import Struct

from fairtrial.llm.transport import Transport
from fairtrial.records.evidence import Fault
from fairtrial.records.statuses import QUEUED, RUNNING, SKIPPED
from fairtrial.records.verdicts import Cause
from fairtrial.targets.base import Call
from fairtrial.targets.workflow.archives import Allowance, log_text, split_log, unzipped
from fairtrial.targets.workflow.backend import BRANCH, FILE_NAME, MAIN, TAG, Artifact, Backend, Job, Order, Run, Stopped
from fairtrial.targets.workflow.client import Client, Refused
from fairtrial.targets.workflow.definition import Trigger
from fairtrial.targets.workflow.repository import Repository, missing_git

_UNFINISHED = (QUEUED, RUNNING)
_DOWNLOADS_AT_ONCE = 8


class Listed(Struct):
    """A run as its forge lists it."""

    id: str
    file: str
    """Without its folder."""
    commit: str
    event: str
    status: str
    pull_request: str | None = None


class Cue(Struct):
    """What set the workflow off."""

    trigger: Trigger
    commit: str
    pull_request: str | None = None


class _Login(Struct):
    login: str


class _Numbered(Struct):
    number: int | str


class _Stored(Struct):
    id: int | str
    name: str


class Forge(Backend):
    """One trial's dealings with a forge. A subclass says how its API differs."""

    name: ClassVar[str]
    home: ClassVar[str | None] = None
    """Where it is, unless the suite says otherwise."""
    token_env: ClassVar[str]
    events: ClassVar[dict[Trigger, tuple[str, ...]]]
    """What it calls each trigger in a run."""
    comments: ClassVar[str] = "issues"
    slowest_poll: ClassVar[float] = 10

    def __init__(self, url: str, owner: str, token: str) -> None:
        self.url, self.owner, self.token = url.rstrip("/"), owner, token
        self.repo = f"fairtrial-{os.urandom(8).hex()}"
        self.client: Client

    @property
    def api(self) -> str:
        raise TypeError("each forge defines `api`")

    @property
    def repo_api(self) -> str:
        return f"{self.api}/repos/{self.owner}/{self.repo}"

    @property
    def actions_api(self) -> str:
        return f"{self.repo_api}/actions"

    def connect(self, transport: Transport) -> Client:
        return Client(transport, self.name, {"Authorization": f"Bearer {self.token}"}, {})

    def require_support(self, order: Order) -> None:
        """Raises Stopped for what the forge's API cannot do, before anything is made."""

    async def configure(self, order: Order) -> None:
        """Sets the repository's variables and secrets."""

    async def take_in_push(self, order: Order) -> None:
        """Waits until the forge can act on the first push."""

    async def runs(self) -> list[Listed]:
        raise TypeError("each forge defines `runs`")

    async def jobs(self, run: Listed) -> list[tuple[Job, str | None]]:
        """Each job, with the address of its log if it has one."""
        raise TypeError("each forge defines `jobs`")

    def is_ours(self, run: Listed, cue: Cue) -> bool:
        return run.file == FILE_NAME and run.event in self.events[cue.trigger] and run.commit == cue.commit

    def missing(self, call: Call) -> list[str]:
        return missing_git()

    async def run(self, order: Order, call: Call) -> Run:
        assert call.workspace
        self.require_support(order)
        self.client = self.connect(call.site.shared(Transport, Transport))
        login = (await self.client.ask(_Login, "GET", f"{self.api}/user")).login
        repository = Repository(call.workspace)
        repository.connect(f"{self.url}/{self.owner}/{self.repo}.git", login, self.token)
        run, ours = Run(QUEUED, await repository.begin()), True
        try:
            if refusal := await self._create(login):
                ours = False
                raise refusal
            await self.configure(order)
            cue = await self._set_off(order, repository, run.commit)
            await self._collect(run, cue, order, has_budget=bool(call.budget and call.budget.seconds))
            run.changed_refs = await repository.changed_refs()
        except Stopped as error:
            run.fault = error.fault
        finally:
            if ours:
                await self._delete(run)
        return run

    async def _create(self, login: str) -> Stopped | None:
        """A refusal means that nothing was made. After any other failure the repository may exist, and is deleted."""
        place = "user" if login.lower() == self.owner.lower() else f"orgs/{self.owner}"
        try:
            settings = {"name": self.repo, "private": True, "default_branch": MAIN}
            await self.client.send("POST", f"{self.api}/{place}/repos", settings)
        except Refused as error:
            return Stopped(Cause.NOT_CONFIGURED, str(error)) if error.status == 404 else error
        return None

    async def _delete(self, run: Run) -> None:
        try:
            await self.client.send("DELETE", self.repo_api)
        except Stopped as error:
            if not (isinstance(error, Refused) and error.status == 404):
                cause = Cause.KEY_REJECTED if error.fault.cause is Cause.KEY_REJECTED else Cause.RESET_FAILED
                run.fault = Fault(cause, f"the repository {self.owner}/{self.repo} is left behind: {error}")

    async def _set_off(self, order: Order, repository: Repository, commit: str) -> Cue:
        await repository.push(commit, f"refs/heads/{MAIN}")
        trigger = order.trigger
        if trigger != "push":
            await self.take_in_push(order)
        if trigger == "dispatch":
            address, body = (
                f"{self.actions_api}/workflows/{FILE_NAME}/dispatches",
                {"ref": MAIN, "inputs": order.inputs},
            )
            await self._once_known(lambda: self.client.send("POST", address, body), order)
        if trigger in ("push", "dispatch"):
            return Cue(trigger, commit)
        change = await repository.change()
        await repository.push(change, f"refs/tags/{TAG}" if trigger == "tag" else f"refs/heads/{BRANCH}")
        if trigger == "tag":
            return Cue(trigger, change)
        wanted = {"title": "Make a change", "head": BRANCH, "base": MAIN}
        made = await self._once_known(
            lambda: self.client.ask(_Numbered, "POST", f"{self.repo_api}/pulls", wanted), order
        )
        if trigger == "comment":
            await self.client.send(
                "POST", f"{self.repo_api}/{self.comments}/{made.number}/comments", {"body": order.comment}
            )
        return Cue(trigger, commit if trigger == "comment" else change, str(made.number))

    async def _once_known(self, request: Callable[[], Awaitable[Any]], order: Order) -> Any:
        """A forge takes a moment to learn of a pushed branch or workflow, and answers 404 or 422 until then."""
        pauses = self.pauses(order.grace)
        while True:
            try:
                return await request()
            except Refused as error:
                if error.status not in (404, 422):
                    raise
                if (pause := next(pauses, None)) is None:
                    raise Stopped(Cause.NO_RUN, f"the workflow could not be triggered: {error}") from None
            await asyncio.sleep(pause)

    def pauses(self, seconds: float) -> Iterator[float]:
        """Short at first, so that a quick run is not kept waiting, and then kind to the forge's rate limit."""
        started = time.monotonic()
        while (waited := time.monotonic() - started) < seconds:
            yield min(max(0.1, waited / 5), self.slowest_poll, seconds - waited)

    async def _collect(self, run: Run, cue: Cue, order: Order, *, has_budget: bool) -> None:
        run.commit, started, pauses = cue.commit, time.monotonic(), self.pauses(order.seconds)
        while True:
            listed = await self.runs()
            ours = next((other for other in listed if self.is_ours(other, cue)), None)
            jobs = await self.jobs(ours) if ours and ours.status not in _UNFINISHED else None
            if ours and jobs is not None and not any(job.status in _UNFINISHED for job, _ in jobs):
                break
            pause, waited = next(pauses, None), time.monotonic() - started
            if ours is None and (pause is None or waited > order.grace):
                raise Stopped(Cause.NO_RUN, f"no run for the {cue.trigger} appeared within {waited:.0f} seconds")
            if pause is None and ours:
                # Time in the queue is not the workflow's, so it must not be held against a budget.
                cause = Cause.NO_RUN if ours.status == QUEUED and has_budget else Cause.TIMEOUT
                hint = ". Is a runner with its labels online?" if ours.status == QUEUED else ""
                raise Stopped(cause, f"the run was still {ours.status} after {order.seconds:g} seconds{hint}")
            await asyncio.sleep(pause or 0)
        run.runs = [{"file": other.file, "event": other.event, "status": other.status} for other in listed]
        run.status, run.jobs = ours.status, [job for job, _ in jobs]
        run.seconds = _busy_seconds(run.jobs)
        await self._read_logs(run, [(job, log) for job, log in jobs if log and job.status != SKIPPED])
        await self._read_artifacts(run, ours)

    async def _read_logs(self, run: Run, jobs: list[tuple[Job, str]]) -> None:
        allowance, turns = Allowance(), asyncio.Semaphore(_DOWNLOADS_AT_ONCE)

        async def read(job: Job, address: str) -> None:
            async with turns:
                reply = await self.client.download(address, what := f"the log of the job `{job.name}`")
            if allowance.take(0) and not reply.cut:
                job.log, job.runner_log = split_log(log_text(reply.body, allowance, what))
            run.cut |= {"output", "jobs"} if allowance.spent or reply.cut else set()

        for outcome in await asyncio.gather(*(read(job, address) for job, address in jobs), return_exceptions=True):
            if outcome:
                raise outcome

    async def _read_artifacts(self, run: Run, ours: Listed) -> None:
        allowance = Allowance()
        try:
            listed = await self.client.pages(_Stored, f"{self.actions_api}/runs/{ours.id}/artifacts", "artifacts")
        except Refused as error:
            if error.status != 404:
                raise
            # This forge does not list artifacts, which is not to say that there are none.
            listed, allowance.spent = [], True
        for stored in listed:
            what, files = f"the artifact `{stored.name}`", {}
            if not allowance.spent:
                reply = await self.client.download(f"{self.actions_api}/artifacts/{stored.id}/zip", what)
                allowance.spent = reply.cut
                files = {} if reply.cut else dict(unzipped(reply.body, allowance, what))
            run.artifacts.append(Artifact(stored.name, files))
        run.cut |= {"files"} if allowance.spent else set()


def _busy_seconds(jobs: list[Job]) -> float | None:
    """The time in which at least one job ran, so that no wait for a runner counts."""
    spans = sorted((job.started, job.ended) for job in jobs if job.started and job.ended and job.status != SKIPPED)
    busy = reached = 0.0
    for started, ended in spans:
        busy, reached = busy + max(0, ended - max(started, reached)), max(reached, ended)
    return round(busy, 3) if spans else None
