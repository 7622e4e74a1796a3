"""Reads the jobs out of what `act --json` prints.

act masks secrets only in `msg`. The fields `step`, `raw` and `arg` are as the step had them, and are never kept.
"""

import re
from collections import defaultdict
from datetime import datetime
from typing import Any

import msgspec

from fairtrial.records.statuses import FAILURE, RUNNING, SKIPPED, SUCCESS, fold_status
from fairtrial.targets.workflow.backend import FILE_NAME, Job, Step
from fairtrial.targets.workflow.definition import Definition, as_list, as_mapping, minutes
from fairtrial.text.values import as_text

OTHER_SYSTEMS = re.compile(r"(?i)windows|macos")
_STARTS, _NO_COMMAND = "⭐ Run Main ", "  ❓  "
_SHOWN_COMMANDS = frozenset({"error", "warning", "notice", "group", "endgroup", "ignored"})
_UNMET = {
    "Skipping unsupported platform": "a job needs a runner that this machine is not",
    "Unable to clone": "an action must be downloaded: give the sandbox the network, or keep the action in the fixture",
    "docker API": "an action needs Docker, which the sandbox does not have",
    "Cannot find: ": "a step needs a program that the sandbox does not have",
}


class _Event(msgspec.Struct, gc=False):
    msg: str
    job: str
    time: datetime
    key: str = msgspec.field(name="jobID")
    level: str = "info"
    matrix: dict[str, Any] | None = None
    raw_output: bool = False
    command: str = ""
    stage: str = ""
    step_ids: list[str] = msgspec.field(name="stepID", default_factory=list)
    step_result: str = msgspec.field(name="stepResult", default="")
    job_result: str = msgspec.field(name="jobResult", default="")
    nanoseconds: float | None = msgspec.field(name="executionTime", default=None)


_decode = msgspec.json.Decoder(_Event).decode


def read_jobs(printed: str, definition: Definition) -> tuple[list[Job], str | None]:
    """The jobs in the workflow's order, and what the sandbox lacked for them, if anything."""
    by_job: dict[tuple[str, str], list[_Event]] = defaultdict(list)
    unmet = None
    for line in printed.split("\n"):
        try:
            event = _decode(line)
        except msgspec.DecodeError:
            continue
        by_job[event.key, event.job.rstrip()].append(event)
        if not event.raw_output and not event.command and (event.level == "error" or not event.stage):
            unmet = unmet or next(
                (f"{why} ({event.msg.strip()})" for sign, why in _UNMET.items() if sign in event.msg), None
            )
    jobs = []
    for _, events in sorted(by_job.items()):
        jobs.append(job := _job(events, definition))
        unmet = unmet or _unfaithful(job, events[0].matrix or {}, definition.jobs.get(events[0].key, {}))
    # act says nothing of a job that it skips.
    ran, order = {job.id for job in jobs}, {key: position for position, key in enumerate(definition.jobs)}
    for key, written in definition.jobs.items():
        if key not in ran and "uses" not in written:
            jobs.append(Job(as_text(written.get("name")) or key, SKIPPED, [], id=key))
    return sorted(jobs, key=lambda job: order.get(job.id or "", len(order))), unmet


def _unfaithful(job: Job, matrix: dict[str, Any], written: dict[str, Any]) -> str | None:
    """Why act's result for a job is not what a forge's would be."""
    # It gives all the jobs of a matrix the runner of whichever comes first.
    if OTHER_SYSTEMS.search(_from_matrix(written.get("runs-on"), matrix)):
        return f"the job `{job.name}` needs a runner that this machine is not"
    excuse = written.get("continue-on-error")
    if job.status == FAILURE and "true" in (as_text(excuse).lower(), _from_matrix(excuse, matrix)):
        return f"the job `{job.name}` failed, and act does not apply its `continue-on-error`"
    steps = zip(job.steps or (), map(as_mapping, as_list(written.get("steps"))), strict=False)
    parts: list[tuple[Job | Step, dict[str, Any]]] = [(job, written), *steps]
    for part, settings in parts:
        limit = minutes(settings.get("timeout-minutes"))
        if limit and part.status == SUCCESS and (part.seconds or 0) > 60 * limit:
            return f"the job `{job.name}` ran past a `timeout-minutes` that act does not enforce"
    return None


def _from_matrix(setting: Any, matrix: dict[str, Any]) -> str:
    """The values of the axes that a setting names."""
    named = re.findall(r"matrix\W+([\w-]+)", as_text(setting))
    return " ".join(as_text(matrix[axis]) for axis in named if axis in matrix)


def _job(events: list[_Event], definition: Definition) -> Job:
    written = definition.jobs.get(events[0].key, {})
    status = next((fold_status(event.job_result) for event in reversed(events) if event.job_result), RUNNING)
    log, runner_log = [], []
    for event in events:
        line = event.msg if event.msg.endswith("\n") else event.msg + "\n"
        if event.command in _SHOWN_COMMANDS:
            log.append(line[max(0, line.find("::")) :])
        elif not event.raw_output and line.startswith(_NO_COMMAND):
            log.append(line.removeprefix(_NO_COMMAND))
        elif event.raw_output or event.level == "error":
            log.append(line)
        else:
            runner_log.append(line)
    steps = _steps(events, written)
    return Job(
        _name(events[0], written, definition),
        status,
        steps,
        round(sum(step.seconds or 0 for step in steps), 6),
        events[0].time.timestamp(),
        events[-1].time.timestamp(),
        "".join(log),
        "".join(runner_log),
        events[0].key,
    )


def _name(event: _Event, written: dict[str, Any], definition: Definition) -> str:
    """As a forge names it: `test (3.12, linux)` for a job of a matrix."""
    name = event.job.rstrip().removeprefix(f"{as_text(definition.top.get('name')) or FILE_NAME}/")
    if not event.matrix:
        return name
    stated = as_text(written.get("name"))
    if "${{" in stated:
        return re.sub(r"-\d+$", "", name)
    axes = [*as_mapping(as_mapping(written.get("strategy")).get("matrix")), *event.matrix]
    values = [as_text(event.matrix[axis]) for axis in dict.fromkeys(axes) if axis in event.matrix]
    return f"{stated or event.key} ({', '.join(values)})"


def _steps(events: list[_Event], written: dict[str, Any]) -> list[Step]:
    steps = {}
    for position, step in enumerate(map(as_mapping, as_list(written.get("steps")))):
        name = as_text(step.get("name") or step.get("uses") or step.get("run"))
        steps[as_text(step.get("id", position))] = Step(name.strip(), SKIPPED)
    for event in events:
        if event.stage != "Main" or len(event.step_ids) != 1 or event.raw_output:
            continue
        key = event.step_ids[0]
        if event.msg.startswith(_STARTS):
            steps[key] = Step(event.msg.removeprefix(_STARTS).strip(), RUNNING)
        elif event.step_result and key in steps:
            steps[key].status = fold_status(event.step_result)
            steps[key].seconds = event.nanoseconds and round(event.nanoseconds / 1e9, 6)
    return list(steps.values())
