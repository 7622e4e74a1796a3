"""Runs `modeling-run.json` again in a sandboxed copy. Code, not a judge, compares the metrics with the claimed ones."""

import math
import re
import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from fairtrial.errors import BadInput, Unusable
from fairtrial.review.bench import Bench
from fairtrial.review.findings import Finding, Severity, cited
from fairtrial.review.records import Metric, Rerun
from fairtrial.review.rubric import RUBRIC
from fairtrial.sandbox.files import inside_workspace
from fairtrial.sandbox.process import describe_exit, last_line
from fairtrial.sandbox.workspace import MAX_FILE, Workspace
from fairtrial.text.files import read_text
from fairtrial.text.values import as_text, parse_json

RECIPE = "modeling-run.json"
_FORM = '{"commands": [["python3", "train.py"]], "metricsFile": "metrics.json", "timeoutSeconds": 600}'
_Word = Annotated[str, Meta(pattern=r"^[^\x00]*$")]


class _Recipe(Struct, rename="camel"):
    commands: Annotated[list[Annotated[list[_Word], Meta(min_length=1)]], Meta(min_length=1)]
    metrics_file: str
    timeout_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 600


class _Interrupted(Unusable):
    """The machine may be at fault, and not the project."""


async def rerun(bench: Bench) -> Rerun:
    try:
        recipe = _recipe(bench)
        name = inside_workspace(recipe.metrics_file)
        claimed = _metrics(bench.file(name), f"the project's {name}")
        with bench.copy() as copy:
            # The claimed file must not be there to be taken for the result.
            copy.clear(name)
            await _run_all(recipe, bench, copy)
            made = copy.regular_file(name)
            computed = _metrics(Path(made) if made else None, f"the {name} that the commands should write")
    except Unusable as error:
        fix = f"Keep the claimed metrics in the project, and a {RECIPE} that computes them again: {_FORM}"
        finding = Finding(Severity.MAJOR, "The metrics cannot be computed again", f"{RECIPE}:1: {error}", fix)
        return Rerun(finding=_proven(finding, bench), may_mend=isinstance(error, _Interrupted))
    tolerance = bench.settings.spec.tolerance
    metrics = [
        Metric(key, value, found, found is not None and math.isclose(value, found, rel_tol=tolerance, abs_tol=1e-9))
        for key, value in claimed.items()
        for found in [computed.get(key)]
    ]
    return Rerun(metrics, _mismatch([metric for metric in metrics if not metric.agrees], name, bench))


def _recipe(bench: Bench) -> _Recipe:
    try:
        return msgspec.convert(_json(bench.file(RECIPE), RECIPE), _Recipe, strict=False)
    except msgspec.ValidationError as error:
        raise Unusable(str(error)) from None


def _json(path: Path | None, what: str) -> Any:
    if path is None:
        raise Unusable(f"{what} is missing")
    try:
        return parse_json(read_text(path, "it", limit=MAX_FILE))
    except (BadInput, ValueError) as error:
        raise Unusable(f"{what} cannot be read as JSON: {error}") from None


def _metrics(path: Path | None, what: str) -> dict[str, float]:
    try:
        found = dict(_numbers(_json(path, what), ""))
    except (RecursionError, OverflowError):
        raise Unusable(f"{what} is nested too deeply, or holds too large a number") from None
    if not found:
        raise Unusable(f"{what} holds no number")
    return found


def _numbers(value: Any, name: str) -> Iterator[tuple[str, float]]:
    """Every number by its path, quoted ones too: a claim must not slip by as text."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _numbers(item, f"{name}.{key}" if name else str(key))
    elif type(value) in (int, float) or (isinstance(value, str) and re.fullmatch(r"-?\d{1,99}(\.\d+)?%?", value)):
        yield name, float(str(value).rstrip("%")) if isinstance(value, str) else float(value)


async def _run_all(recipe: _Recipe, bench: Bench, copy: Workspace) -> None:
    deadline = time.monotonic() + recipe.timeout_seconds
    for argv in recipe.commands:
        try:
            done = await bench.run(argv, copy, deadline - time.monotonic())
        except OSError as error:
            raise _Interrupted(f"`{argv[0]}` cannot start: {error.strerror}") from None
        if done.timed_out:
            raise _Interrupted(f"the commands were not done within {recipe.timeout_seconds:g} seconds")
        if done.exit_code:
            raise _Interrupted(f"`{shlex.join(argv)}` {describe_exit(done.exit_code)}{last_line(done.stderr)}")


def _mismatch(wrong: list[Metric], name: str, bench: Bench) -> Finding | None:
    if not wrong:
        return None
    text, key = read_text(bench.frozen / name), wrong[0].name.rpartition(".")[2]
    line = text[: max(0, text.find(f'"{key}"'))].count("\n") + 1
    told = "; ".join(
        f"`{m.name}` is claimed as {m.claimed:g}, and the run gives {as_text(m.computed) or 'none'}" for m in wrong[:10]
    )
    fix = "Report the metrics that the commands give, and seed whatever is random."
    return _proven(
        Finding(Severity.BLOCKER, "The claimed metrics do not reproduce", f"{name}:{line}: {told}", fix), bench
    )


def _proven(finding: Finding, bench: Bench) -> Finding:
    return cited(replace(finding, supported=True, supported_by=(RUBRIC,)), bench.snapshot.lines)
