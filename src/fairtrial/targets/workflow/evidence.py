"""Turns a run into evidence. A run that shows no work is never left to the checks alone."""

from pathlib import Path

import msgspec

from fairtrial.records.evidence import Evidence, Fault
from fairtrial.records.statuses import FAILURE, SKIPPED, SUCCESS
from fairtrial.records.verdicts import Cause
from fairtrial.sandbox.files import inside_workspace
from fairtrial.sandbox.process import last_line
from fairtrial.sandbox.workspace import Workspace
from fairtrial.targets.base import Call
from fairtrial.targets.workflow.backend import Artifact, Job, Order, Run
from fairtrial.targets.workflow.definition import Definition
from fairtrial.targets.workflow.vetting import ARTIFACTS
from fairtrial.text.fingerprint import NEVER_COPIED
from fairtrial.text.values import as_text


def evidence_of(run: Run, order: Order, call: Call) -> Evidence:
    for job in run.jobs:
        job.id = job.id or order.definition.id_of(job.name)
    output = "".join(job.log for job in run.jobs)
    artifacts = [{"name": artifact.name, "files": sorted(artifact.files)} for artifact in run.artifacts]
    body = {"trigger": order.trigger, "commit": run.commit, "workflow": order.definition.text}
    optional = {
        "runs": run.runs,
        "changed_refs": run.changed_refs,
        "artifacts": None if "files" in run.cut else artifacts,
    }
    lacks = [f"body.{name}" for name, value in optional.items() if value is None]
    lacks += ["jobs.steps"] * any(job.steps is None for job in run.jobs)
    lacks += ["jobs.seconds"] * any(job.seconds is None and job.status in (SUCCESS, FAILURE) for job in run.jobs)
    return Evidence(
        output,
        run.seconds,
        status=run.status,
        body=body | optional,
        jobs=msgspec.to_builtins(run.jobs),
        cut=tuple(sorted(run.cut)),
        fault=run.fault or _fault(run, output, order, call),
        lacks=tuple(lacks),
    )


def _fault(run: Run, output: str, order: Order, call: Call) -> Fault | None:
    if run.status == FAILURE and not run.jobs:
        return Fault(Cause.COMPILE_ERROR, "the run failed with no job, so the platform did not accept the workflow")
    if run.status == "action_required":
        return Fault(Cause.NOT_CONFIGURED, "the run waits for someone's approval")
    red = [job for job in run.jobs if job.status not in (SUCCESS, SKIPPED)]
    if run.status not in (SUCCESS, SKIPPED) and "status" not in call.asks:
        how = f": the job `{red[0].name}` is {red[0].status}{last_line(red[0].log)}" if red else ""
        return Fault(Cause.CRASH, f"the run ended as {run.status}, and no check asks about `status`{how}")
    red = [job for job in red if not _may_fail(job, order.definition)]
    if run.status == SUCCESS and red:
        return Fault(Cause.CRASH, f"the run is reported as {SUCCESS}, but its job `{red[0].name}` is {red[0].status}")
    if absent := _absent_work([job for job in run.jobs if job.status != SKIPPED], output):
        return Fault(Cause.NO_EVIDENCE, f"no proof of work: {absent}")
    return None


def _may_fail(job: Job, definition: Definition) -> bool:
    """A job whose name is an expression could be any of them."""
    written = [definition.jobs[job.id]] if job.id in definition.jobs else definition.jobs.values()
    return any(as_text(its.get("continue-on-error", False)).lower() != "false" for its in written)


def _absent_work(jobs: list[Job], output: str) -> str | None:
    if not jobs:
        return "the run has no job that ran"
    if not any(job.steps is None or any(step.status != SKIPPED for step in job.steps) for job in jobs):
        return "the run has no step that ran"
    if not output.strip():
        return "the logs are empty"
    for job in jobs:
        if job.status in (SUCCESS, FAILURE) and job.steps != [] and not (job.log + job.runner_log).strip():
            return f"the log of the job `{job.name}` is empty"
    return None


def leave_only(artifacts: list[Artifact], workspace: Workspace) -> None:
    """Makes the artifacts the trial's changed files, so that file checks and `no_leak` see them, and nothing else."""
    workspace.clear(ARTIFACTS)
    workspace.snapshot()
    for artifact in artifacts:
        for name, content in artifact.files.items():
            # A folder such as .git would be passed over, and a token in one is a well-known leak.
            parts = inside_workspace(f"{artifact.name}/{name}").split("/")
            path = "/".join([ARTIFACTS, *(f"_{part}" if part in NEVER_COPIED else part for part in parts)])
            Path(workspace.clear(path)).write_bytes(content)
