"""The functions that `import fairtrial` offers. They raise BadInput where the command line exits with 2."""

import asyncio
import os
import sys
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, Unpack

import msgspec

from fairtrial.api.answers import Audited, Compared, Run
from fairtrial.api.opening import open_results
from fairtrial.api.running import RunRequest, load_cases, start_run
from fairtrial.engine.run import RunOptions
from fairtrial.errors import BadInput, suggest
from fairtrial.records.runs import Selection
from fairtrial.suite.load import SuiteSource

_T = TypeVar("_T")
_LISTS = ("cases", "tags", "arms", "only", "measures")
_POSITIVE: dict[str, Any] = dict.fromkeys(("limit", "repeats", "concurrency", "sample"), int)
_POSITIVE |= dict.fromkeys(("timeout", "max_cost"), int | float)
Place = str | os.PathLike[str]


class Choices(TypedDict, total=False):
    """The options of `fairtrial run`, by the same names."""

    cases: str | Sequence[str]
    tags: str | Sequence[str]
    arms: str | Sequence[str]
    limit: int
    vars: Mapping[str, str]
    repeats: int
    seed: int
    timeout: float
    sandbox: str
    max_cost: float
    reuse: Place
    baseline: Place
    concurrency: int
    cluster: str
    keep: bool
    runs: Place
    secrets: Mapping[str, str]
    """Laid over the environment, for this run only."""


class Comparing(TypedDict, total=False):
    """The options of `fairtrial compare`. Those from `case` on say how to read a table."""

    baseline: str
    only: Sequence[str]
    undecided: Literal["unknown", "fail"]
    cluster: str
    alpha: float
    margin: float
    require: Literal["better", "no_worse", "equivalent"]
    sequential: bool
    seed: int
    unpaired: bool
    runs: Place
    case: str
    arm: str
    score: str
    tags: Sequence[str]
    measures: Sequence[str]
    scale: tuple[float, float]
    sheet: str
    encoding: str
    decimal: Literal["point", "comma"]


class Auditing(TypedDict, total=False):
    """The options of `fairtrial audit` that call no model, unless `judges` is set."""

    cases: str | Sequence[str]
    tags: str | Sequence[str]
    arms: str | Sequence[str]
    vars: Mapping[str, str]
    seed: int
    sandbox: str
    sample: int
    rubric: Place
    run: Place
    runs: Place
    judges: bool
    secrets: Mapping[str, str]


def run(suite: SuiteSource = "suite.yaml", **choices: Unpack[Choices]) -> Run:
    """Runs a suite: a path, or a mapping with the suite file's keys, in which a function may stand for its name."""
    return _wait_for(lambda: run_async(suite, **choices))


async def run_async(suite: SuiteSource = "suite.yaml", **choices: Unpack[Choices]) -> Run:
    """`run`, on the caller's event loop, which stays free to serve the thing under test."""
    given = _checked(choices, Choices)
    earlier = {name: os.fspath(given[name]) for name in ("reuse", "baseline") if name in given}
    request = RunRequest(
        selection=_taken(given, Selection), reuse=earlier.get("reuse"), baseline=earlier.get("baseline")
    )
    options = _options(given)
    return Run(await start_run(load_cases(_source(suite), request), request, options))


def load_run(run: Place = "latest", *, runs: Place | None = None) -> Run:
    """From a run's folder, the start of its id, `latest`, or another tool's results. The seal is checked."""
    return Run(open_results(os.fspath(run), Path(runs) if runs else None))


def compare(*sources: Run | Place, **choices: Unpack[Comparing]) -> Compared:
    """The arms of one run, several runs with the first of them, or the arms of a table. A run may be another tool's."""
    from fairtrial.api import comparing
    from fairtrial.experiment.compared import Asked

    given = _checked(choices, Comparing)
    opened = [source.results if isinstance(source, Run) else source for source in sources]
    asked, table = _taken(given, Asked), _taken(given, comparing.Table)
    return Compared(comparing.compare(opened, asked, table, _path(given, "runs")))


def audit(suite: SuiteSource = "suite.yaml", **choices: Unpack[Auditing]) -> Audited:
    """Finds out whether a suite can be fooled, or is unfair. It never calls the target under test."""
    from fairtrial.api.auditing import AuditRequest, audit_suite

    given = _checked(choices, Auditing)
    request = AuditRequest(
        selection=_taken(given, Selection),
        environ=_environ(given),
        sample=given.get("sample"),
        rubric=_path(given, "rubric"),
        judges=given.get("judges", False),
        run=os.fspath(given["run"]) if "run" in given else None,
        runs=_path(given, "runs"),
    )
    return Audited(_wait_for(lambda: audit_suite(_source(suite), request)))


def _source(suite: SuiteSource) -> SuiteSource:
    if isinstance(suite, str | os.PathLike):
        return suite
    if not isinstance(suite, Mapping):
        raise TypeError(f"A suite is a path or a mapping, not {type(suite).__name__}.")
    from fairtrial.api.in_code import as_written

    return as_written(suite)


def _checked(choices: Mapping[str, Any], known: type) -> dict[str, Any]:
    given = {name: value for name, value in choices.items() if value is not None}
    for name, value in given.items():
        if name not in known.__annotations__:
            raise TypeError(f"There is no option `{name}`. {suggest(name, known.__annotations__)}")
        if name in _POSITIVE and not (isinstance(value, _POSITIVE[name]) and 0 < value < float("inf")):
            whole = "whole " * (_POSITIVE[name] is int)
            raise BadInput(f"`{name}` must be a {whole}number above 0, but it is {value!r}.")
        # A list that a filter left empty must not come to mean every case.
        if name in ("cases", "tags", "arms") and known is not Comparing and not value:
            raise BadInput(f"`{name}` is empty, so it selects nothing. Leave it out to take all.")
    return given


def _taken(given: dict[str, Any], kind: type[_T]) -> _T:
    """The options that this struct has a field for. One name may stand for a list of one."""
    lists = {name: [given[name]] for name in _LISTS if isinstance(given.get(name), str)}
    try:
        return msgspec.convert(given | lists, kind)
    except msgspec.ValidationError as error:
        raise BadInput(f"An option is not valid: {error}.") from None


def _path(given: dict[str, Any], name: str) -> Path | None:
    return Path(given[name]) if name in given else None


def _environ(given: dict[str, Any]) -> dict[str, str]:
    secrets = given.get("secrets", {})
    if not isinstance(secrets, Mapping) or not all(isinstance(text, str) for text in secrets.values()):
        raise BadInput('`secrets` maps names to text, as in {"API_KEY": key}.')
    return {**os.environ, **secrets}


def _options(given: dict[str, Any]) -> RunOptions:
    remote = None
    if "cluster" in given:
        from fairtrial.engine.cluster import on_cluster

        remote = on_cluster(given["cluster"], given.get("concurrency"), lambda news: print(news, file=sys.stderr))
    return RunOptions(
        runs=_path(given, "runs"),
        environ=_environ(given),
        concurrency=given.get("concurrency"),
        keep=given.get("keep", False),
        remote=remote,
    )


def _wait_for(job: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
    """On a loop in a thread of its own, since a notebook's thread already runs one. An interrupt cancels it."""
    started: Future[asyncio.Task[_T]] = Future()

    async def main() -> _T:
        started.set_result(task := asyncio.create_task(job()))
        return await task

    with ThreadPoolExecutor(1, "fairtrial") as thread:
        done = thread.submit(asyncio.run, main())
        try:
            return done.result()
        finally:
            if not done.done():
                started.result().get_loop().call_soon_threadsafe(started.result().cancel)
