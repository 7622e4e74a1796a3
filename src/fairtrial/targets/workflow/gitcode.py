"""GitCode's API: version 5 for repositories, and version 8 for Actions."""

from typing import ClassVar

from msgspec import Struct, field

from fairtrial.llm.transport import Transport
from fairtrial.records.statuses import QUEUED, RUNNING, SKIPPED, STATUSES, fold_status
from fairtrial.records.verdicts import Cause
from fairtrial.targets.workflow.backend import FILE_NAME, Job, Order, Step, Stopped, elapsed
from fairtrial.targets.workflow.client import Client
from fairtrial.targets.workflow.definition import Trigger
from fairtrial.targets.workflow.forge import Cue, Forge, Listed


class _Timed(Struct, kw_only=True):
    status: str
    start_time: float | None = None
    end_time: float | None = None

    @property
    def times(self) -> tuple[float | None, float | None]:
        """The API counts in milliseconds."""
        return (self.start_time or 0) / 1000 or None, (self.end_time or 0) / 1000 or None

    @property
    def final(self) -> str:
        """Once the run has ended, what never left INIT was skipped."""
        return SKIPPED if fold_status(self.status) == QUEUED else fold_status(self.status)


class _Step(_Timed, kw_only=True):
    name: str


class _Job(_Timed, kw_only=True):
    id: int | str | None = None
    name: str
    steps: list[_Step] | None = None


class _Stage(Struct):
    jobs: list[_Job] | None = None


class _Detail(Struct):
    stages: list[_Stage] | None = None


class _Run(_Timed, kw_only=True):
    id: int | str = field(name="workflow_run_id")
    file_path: str
    head_sha: str
    event: str
    pull_request_id: int | str | None = None


class GitCode(Forge):
    name = "GitCode"
    home = "https://gitcode.com"
    token_env = "GITCODE_TOKEN"
    folder = ".gitcode/workflows"
    dialect = "gitcode"
    comments = "pulls"
    events: ClassVar[dict[Trigger, tuple[str, ...]]] = {
        "push": ("Push",),
        "tag": ("CreateTag",),
        "pull_request": ("MR",),
        "comment": ("Note",),
    }

    @property
    def _host(self) -> str:
        return "https://api.gitcode.com" if self.url == self.home else self.url

    @property
    def api(self) -> str:
        return f"{self._host}/api/v5"

    @property
    def actions_api(self) -> str:
        return f"{self._host}/api/v8/repos/{self.owner}/{self.repo}/actions"

    def connect(self, transport: Transport) -> Client:
        return Client(transport, self.name, {}, {"access_token": self.token})

    def require_support(self, order: Order) -> None:
        wanted = {
            "dispatch a workflow": order.trigger == "dispatch",
            "set a secret": order.definition.secrets & {name.upper() for name in order.secrets},
            "set a variable": order.variables,
        }
        if lacking := [what for what, is_wanted in wanted.items() if is_wanted]:
            raise Stopped(Cause.NOT_CONFIGURED, f"GitCode's API has no documented way to {' or '.join(lacking)}")

    def is_ours(self, run: Listed, cue: Cue) -> bool:
        """A pull request's run names the commit of a trial merge, which only the forge knows."""
        same_request = cue.pull_request is not None and run.pull_request == cue.pull_request
        return super().is_ours(run, cue) or (
            same_request and run.file == FILE_NAME and run.event in self.events[cue.trigger]
        )

    async def runs(self) -> list[Listed]:
        return [
            Listed(
                str(run.id),
                run.file_path.rpartition("/")[2],
                run.head_sha,
                run.event,
                status if (status := fold_status(run.status)) in STATUSES else RUNNING,
                str(run.pull_request_id),
            )
            for run in await self.client.pages(_Run, f"{self.actions_api}/runs", "workflow_runs")
        ]

    async def jobs(self, run: Listed) -> list[tuple[Job, str | None]]:
        """The ids under the run's stages are the more reliable, and the paged list has whatever those leave out."""
        address = f"{self.actions_api}/runs/{run.id}"
        jobs = [
            job for stage in (await self.client.ask(_Detail, "GET", address)).stages or () for job in stage.jobs or ()
        ]
        staged = {job.name for job in jobs}
        jobs += [job for job in await self.client.pages(_Job, f"{address}/jobs", "jobs") if job.name not in staged]
        return [(_job(job), f"{address}/jobs/{job.id}/download_log" if job.steps else None) for job in jobs]


def _job(job: _Job) -> Job:
    steps = [Step(step.name, step.final, elapsed(*step.times)) for step in job.steps or ()]
    return Job(job.name, job.final, steps, elapsed(*job.times), *job.times)
