"""Finds what is wrong with a workflow without any API: its YAML, its structure, and its dialect's own rules."""

import graphlib
import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from fairtrial.errors import suggest
from fairtrial.targets.workflow.definition import Definition, as_list, as_mapping, minutes
from fairtrial.text.values import as_text, is_blank

Flaw = tuple[int, str]
"""A line, and what is wrong there."""

_MOST_FLAWS = 20
_TOP = ("name", "run-name", "on", "permissions", "env", "defaults", "concurrency", "jobs")
_SHARED = ("name", "if", "env", "uses", "with", "timeout-minutes", "continue-on-error")
_JOB = (
    *_SHARED,
    *("needs", "runs-on", "steps", "permissions", "environment", "concurrency", "outputs", "defaults", "strategy"),
    *("container", "services", "secrets", "snapshot"),
)
_STEP = (*_SHARED, "id", "run", "shell", "working-directory")
_EVENTS = re.compile(
    r"branch_protection_rule|check_(run|suite)|create|delete|deployment(_status)?|discussion(_comment)?|fork|gollum"
    r"|image_version|issue_comment|issues|label|merge_group|milestone|page_build|project(_card|_column)?|public|push"
    r"|pull_request(_target|_comment|_review|_review_comment)?|registry_package|release|repository_dispatch|schedule"
    r"|status|watch|workflow_(call|dispatch|run)"
)
_ID = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_GITCODE_STEPS, _GITCODE_NAME = 16, 128
_GITCODE_BARRED = frozenset("[]|!>&#?*=<'\"@${}+")


@lru_cache(maxsize=1024)
def flaws_of(definition: Definition, dialect: str | None) -> list[str]:
    """With no dialect, only what no platform could run."""
    if definition.unreadable:
        return definition.unreadable
    found = list(islice(_structure(definition), _MOST_FLAWS))
    if dialect and not found:
        found = list(islice(_DIALECTS[dialect](definition), _MOST_FLAWS))
    return [f"{definition.name}:{line}: {flaw}" for line, flaw in sorted(found)]


def _line(container: Any, key: Any, otherwise: int = 1) -> int:
    return int(getattr(container, "lines", {}).get(key, otherwise))


def _jobs(definition: Definition) -> Iterator[tuple[int, str, dict[str, Any]]]:
    return ((_line(definition.top["jobs"], key), key, job) for key, job in definition.jobs.items())


def _steps(job: dict[str, Any]) -> Iterator[tuple[int, dict[str, Any]]]:
    steps = as_list(job.get("steps"))
    return ((_line(steps, position), as_mapping(step)) for position, step in enumerate(steps))


def _structure(definition: Definition) -> Iterator[Flaw]:
    if not definition.top:
        yield 1, "a workflow is a mapping with `on` and `jobs`."
        return
    if not definition.events:
        yield _line(definition.top, "on"), "`on` must name at least one event."
    if not definition.jobs:
        yield _line(definition.top, "jobs"), "`jobs` must be a mapping with at least one job."
    for line, key, job in _jobs(definition) if definition.jobs else ():
        if "uses" not in job and not (job.get("runs-on") and job.get("steps") and isinstance(job["steps"], list)):
            yield line, f"the job `{key}` needs `runs-on` and a list of `steps`."
        for line_of_step, step in _steps(job):
            if is_blank(step.get("run")) == is_blank(step.get("uses")):
                yield line_of_step, "a step has either `run` or `uses`."
    yield from _needs(definition)


def _needs(definition: Definition) -> Iterator[Flaw]:
    needs = {key: list(map(as_text, as_list(job.get("needs")))) for key, job in definition.jobs.items()}
    for key, names in needs.items():
        for name in (name for name in names if name not in needs):
            line = _line(definition.jobs[key], "needs")
            yield line, f"the job `{key}` needs `{name}`, which is no job. {suggest(name, needs)}"
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        yield _line(definition.top, "jobs"), f"jobs need each other: {' -> '.join(error.args[1])}."


def _github(definition: Definition) -> Iterator[Flaw]:
    yield from _keys(definition.top, _TOP, "a workflow")
    for event, filters in definition.events.items():
        if not _EVENTS.fullmatch(event):
            yield _line(definition.top, "on"), f"`{event}` under `on` is no event."
        for name in ("branches", "tags", "paths"):
            if name in filters and f"{name}-ignore" in filters:
                yield _line(filters, name), f"`{event}` cannot have both `{name}` and `{name}-ignore`."
    for line, key, job in _jobs(definition):
        if not _ID.fullmatch(key):
            yield line, f"the job id `{key}` must start with a letter or `_`, and hold only those, digits and `-`."
        yield from _keys(job, _JOB, "a job")
        ids = set()
        for line_of_step, step in _steps(job):
            yield from _keys(step, _STEP, "a step")
            if "id" in step and as_text(step["id"]) in ids:
                yield line_of_step, f"two steps of `{key}` have the id `{step['id']}`."
            ids.add(as_text(step.get("id")))


def _keys(entry: dict[str, Any], known: Collection[str], what: str) -> Iterator[Flaw]:
    for key, value in entry.items():
        if key not in known:
            yield _line(entry, key), f"unknown key `{key}` in {what}. {suggest(key, known)}"
        elif isinstance(value, str) and value.rfind("${{") > value.rfind("}}"):
            yield _line(entry, key), f"an expression in `{key}` is not closed with `}}}}`."
        elif key == "timeout-minutes" and not minutes(value) and "${{" not in as_text(value):
            yield _line(entry, key), "`timeout-minutes` must be a number above 0."


def _gitcode(definition: Definition) -> Iterator[Flaw]:
    if isinstance(definition.top["on"], list):
        yield _line(definition.top, "on"), "on GitCode, `on` cannot be a list. Write each event as a key."
    for line, key, job in _jobs(definition):
        if is_blank(job.get("name")):
            yield line, f"on GitCode, the job `{key}` needs a `name`."
        if "uses" not in job and not isinstance(job["runs-on"], list):
            yield _line(job, "runs-on"), "on GitCode, `runs-on` is a list."
        if len(as_list(job.get("steps"))) > _GITCODE_STEPS:
            yield line, f"on GitCode, a job has at most {_GITCODE_STEPS} steps."
        for line_of_step, step in _steps(job):
            name = as_text(step.get("name"))
            if not 0 < len(name.strip()) <= _GITCODE_NAME:
                yield line_of_step, f"on GitCode, a step needs a `name` of at most {_GITCODE_NAME} characters."
            if barred := _GITCODE_BARRED.intersection(name):
                yield line_of_step, f"on GitCode, a step's name cannot hold {' '.join(sorted(barred))}."


_DIALECTS: dict[str, Callable[[Definition], Iterator[Flaw]]] = {"github": _github, "gitcode": _gitcode}
