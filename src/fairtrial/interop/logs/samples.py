"""What every tool's results are read into, and how their scores become checks."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from fairtrial.errors import BadInput, suggest
from fairtrial.records.evidence import Evidence
from fairtrial.records.trials import CheckResult
from fairtrial.text.files import read_text
from fairtrial.text.values import as_text

MAX_DOCUMENT = 1 << 30
_T = TypeVar("_T")


class Sample(Struct, gc=False):
    """One trial, as the other tool recorded it."""

    case: str
    arm: str
    evidence: Evidence
    checks: list[CheckResult] = field(default_factory=list)
    scores: dict[str, float | None] | None = None
    """Numbers that have yet to be held against a mark. None is unscored."""
    repeat: int | None = None
    """From 1. By default the next for this case and arm."""
    input: Any = None
    vars: dict[str, Any] = field(default_factory=dict)
    """What makes the case this case."""
    tags: dict[str, str] | None = None
    numbered: bool = False
    """Its id is only a position, so it is paired by its content."""
    grading: Any = None
    """How it was graded. With `vars`, this is its content."""


class Log(Struct):
    tool: str
    path: Path
    name: str
    samples: list[Sample]
    planned: list[str] = field(default_factory=list)
    """The cases that the tool set out to run, where it says. One with no sample never ran."""
    repeats: int = 1
    warnings: list[str] = field(default_factory=list)


class Scoring(Struct, frozen=True):
    scorers: tuple[str, ...] = ()
    """The scores that decide; by default all. The others become probes."""
    pass_at: float | None = None
    """The least score that passes; by default 1, on a scale from 0 to 1."""


def parse_document(text: str | bytes, place: object) -> Any:
    try:
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError:
            # Inspect writes an unscored sample as a bare NaN, and JavaScript may cut a surrogate pair in two.
            document = json.dumps(json.loads(text, parse_constant=lambda _: None), ensure_ascii=False)
            return json.loads(document.encode(errors="replace"))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{place}: not valid JSON: {error}.") from None


def load_json(path: Path) -> Any:
    return parse_document(read_text(path, limit=MAX_DOCUMENT), path)


def shaped(value: Any, kind: type[_T], place: object, tool: str) -> _T:
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, RecursionError) as error:
        raise BadInput(f"{place}: this is not as {tool} writes it: {error}.") from None


def tags_of(metadata: dict[str, Any] | None) -> dict[str, str] | None:
    """The short, plain entries, which can slice a result."""
    texts = {name: as_text(value) for name, value in (metadata or {}).items() if isinstance(value, str | int)}
    return {name: text for name, text in texts.items() if 0 < len(text) <= 80} or None


def with_scores_checked(log: Log, scoring: Scoring) -> Log:
    """Gives every sample a check for each score in the log, so that one which it lacks is undecided."""
    if scoring.pass_at is not None and not math.isfinite(scoring.pass_at):
        raise BadInput(f"--pass-at must be a number, but it is {scoring.pass_at}.")
    names = list(dict.fromkeys(name for sample in log.samples for name in sample.scores or ()))
    if unknown := [name for name in scoring.scorers if not any(_selects(name, other) for other in names)]:
        raise BadInput(f"--scorer: {log.path} has no score `{unknown[0]}`. {suggest(unknown[0], names)}")
    deciding = sorted(name for name in names if any(_selects(chosen, name) for chosen in scoring.scorers or [name]))
    grading = [deciding, float(1 if scoring.pass_at is None else scoring.pass_at)]
    for sample in log.samples:
        sample.grading = grading
    for name in names:
        values = [sample.scores.get(name) if sample.scores else None for sample in log.samples]
        gating = name in deciding
        mark = _full_marks(values) if scoring.pass_at is None else scoring.pass_at
        if gating and mark is None:
            log.warnings.append(
                f"`{name}` is not on a scale from 0 to 1, so it decides nothing. Use `import --pass-at NUMBER`."
            )
        elif gating and scoring.pass_at is None and any(value not in (0, 1, None) for value in values):
            log.warnings.append(f"`{name}` gives partial credit; only 1 passes. `import --pass-at` sets another mark.")
        for sample, value in zip(log.samples, values, strict=True):
            check = _check(name, value, mark, gating)
            sample.checks.append(replace(check, llm_assisted=True) if "model_graded" in name else check)
    return log


def _selects(chosen: str, name: str) -> bool:
    return chosen in (name, name.partition(".")[0])


def _full_marks(values: Iterable[float | None]) -> float | None:
    """On a scale from 1 to 10, a 1 is no pass."""
    return 1 if all(value is None or 0 <= value <= 1 for value in values) else None


def _check(name: str, value: float | None, mark: float | None, gating: bool) -> CheckResult:
    if value is None or not math.isfinite(value):
        return CheckResult(name, None, reason="it was not scored", gating=gating)
    if mark is None:
        return CheckResult(name, None, None, value, "no pass mark is known", {"score": value}, gating)
    reason = "" if value >= mark else f"it scored {value:g}, and {mark:g} passes"
    return CheckResult(name, value >= mark, mark, value, reason, {"score": value}, gating)
