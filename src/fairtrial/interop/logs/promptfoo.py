"""promptfoo's results. Each provider with each prompt is an arm, and each assertion a check."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from fairtrial.interop.logs.samples import Log, Sample, shaped, tags_of
from fairtrial.records.evidence import Count, Evidence, Fault, Tokens
from fairtrial.records.trials import CheckResult
from fairtrial.records.verdicts import Cause
from fairtrial.text.values import digest, is_blank

_ERROR = 2
_JUDGED = re.compile(r"rubric|g-eval|factuality|model-graded|relevance|context-|similar|classifier|moderation")
_GRADER_BROKE = re.compile(
    r"Could not extract JSON|(?:llm-rubric|Rubric) produced malformed|Custom function threw error"
    r"|(?:Python|Ruby) code execution failed|Invalid regex pattern|API (?:call )?error|No output$"
)
"""promptfoo counts these as failed assertions, though they say nothing about the output."""


class _Assertion(Struct):
    type: str = "assert"
    value: Any = None
    metric: str | None = None


class _Grading(Struct, rename="camel"):
    passed: bool = field(default=False, name="pass")
    reason: Any = ""
    assertion: _Assertion | None = None
    component_results: "list[_Grading] | None" = None
    metadata: dict[str, Any] | None = None


class _Test(Struct):
    description: Any = None
    vars: dict[str, Any] | None = None
    assertions: Any = field(default=None, name="assert")
    threshold: float | None = None
    metadata: dict[str, Any] | None = None


class _Usage(Struct):
    total: Count | None = None
    prompt: Count | None = None
    completion: Count | None = None


class _Response(Struct, rename="camel"):
    output: Any = None
    error: Any = None
    cached: bool | None = None
    cost: float | None = None
    token_usage: _Usage | None = None


class _Named(Struct):
    id: str | None = None
    label: str | None = None
    raw: Any = None


class _Row(Struct, rename="camel"):
    success: bool
    provider: _Named = field(default_factory=_Named)
    prompt: _Named = field(default_factory=_Named)
    prompt_idx: int | None = None
    test_idx: int = 0
    repeat_index: Count | None = None
    vars: dict[str, Any] | None = None
    test_case: _Test = field(default_factory=_Test)
    response: _Response | None = None
    error: Any = None
    failure_reason: int | None = None
    grading_result: _Grading | None = None
    latency_ms: float | None = None

    @property
    def column(self) -> tuple[str, str, int | None]:
        return self.provider.label or self.provider.id or "default", self.prompt.label or "", self.prompt_idx

    @property
    def variables(self) -> dict[str, Any]:
        given = self.test_case.vars or self.vars or {}
        return {name: value for name, value in given.items() if not name.startswith("__")}


def read_results(path: Path, document: dict[str, Any]) -> Log:
    rows = shaped(document["results"].get("results"), list[_Row], path, "promptfoo")
    rows.sort(key=lambda row: (row.test_idx, row.prompt_idx or 0))
    arms, tests = _arms(rows), _tests(rows)
    distinct = dict(zip(tests, rows, strict=True))
    described = Counter(str(row.test_case.description) for row in distinct.values())
    numbers = {test: number for number, test in enumerate(distinct, 1)}
    samples = []
    for row, test in zip(rows, tests, strict=True):
        title = row.test_case.description
        named = not is_blank(title) and described[str(title)] == 1
        case = str(title) if named else f"{title or 'test'} #{numbers[test]}"
        sample = Sample(case, arms[row.column], _evidence(row), _checks(row), input=row.prompt.raw, vars=row.variables)
        grading = [row.test_case.threshold, _demands(row.test_case.assertions)]
        samples.append(replace(sample, tags=tags_of(row.test_case.metadata), numbered=not named, grading=grading))
    config = document.get("config")
    name = config.get("description") if isinstance(config, dict) else None
    return Log("promptfoo", path, str(name or path.stem), samples)


def _demands(assertions: Any) -> list[Any]:
    """Without a grader's provider, which is written with its state."""
    listed = assertions if isinstance(assertions, list) else []
    return [{key: x for key, x in each.items() if key != "provider"} for each in listed if isinstance(each, dict)]


def _arms(rows: list[_Row]) -> dict[tuple[str, str, int | None], str]:
    """Named by what tells them apart: the provider, the prompt, or both."""
    columns = sorted({row.column for row in rows}, key=lambda column: (column[2] or 0, column[:2]))
    providers, prompts = (list(dict.fromkeys(column[part] for column in columns)) for part in (0, 1))
    names: dict[tuple[str, str, int | None], str] = {}
    for column in columns:
        provider, prompt, _ = column
        label = prompt if re.fullmatch(r"[\w .-]{1,40}", prompt) else f"prompt{prompts.index(prompt) + 1}"
        name = provider if len(prompts) == 1 else label if len(providers) == 1 else f"{provider}+{label}"
        names[column] = f"{name} #{len(names) + 1}" if name in names.values() else name
    return names


def _tests(rows: list[_Row]) -> list[object]:
    """For each row, what it shares with its repeats and with no other test."""
    content = [digest([row.test_case.description, row.variables, row.test_case.assertions]) for row in rows]
    if len(set(Counter(zip(content, (row.column for row in rows), strict=True)).values())) == 1:
        return list(content)
    # Only some tests are there more than once, so those are copies, unless promptfoo marked them as repeats.
    copies: Counter[object] = Counter()
    tests: list[object] = []
    for row, test in zip(rows, content, strict=True):
        copies[place := (test, row.column, row.repeat_index or 0)] += 1
        tests.append((test, copies[place]))
    return tests


def _evidence(row: _Row) -> Evidence:
    response, fault = row.response or _Response(), None
    if row.failure_reason == _ERROR or response.error or (row.error and not row.grading_result):
        fault = Fault(Cause.ENV_ERROR, str(response.error or row.error or "promptfoo reported an error"))
    elif row.success and is_blank(response.output) and not _asks_for_blank(row):
        fault = Fault(Cause.NO_PROOF, "the output is blank, and no assertion asks for that")
    if response.cached:
        return Evidence(response.output, fault=fault)
    usage = response.token_usage
    return Evidence(
        response.output,
        None if row.latency_ms is None else row.latency_ms / 1000,
        tokens=Tokens(usage.total, usage.prompt, usage.completion) if usage and usage.total else None,
        cost=response.cost and abs(response.cost),
        fault=fault,
    )


def _parts(row: _Row) -> list[_Grading]:
    whole = row.grading_result
    return whole.component_results or ([whole] if whole.assertion else []) if whole else []


def _asks_for_blank(row: _Row) -> bool:
    return any(part.assertion and (part.assertion.type, part.assertion.value) == ("equals", "") for part in _parts(row))


def _checks(row: _Row) -> list[CheckResult]:
    seen: Counter[str] = Counter()
    checks = []
    for part in _parts(row):
        assertion, reason = part.assertion or _Assertion("assert-set"), str(part.reason or "")
        seen[name := assertion.metric or assertion.type] += 1
        checks.append(
            CheckResult(
                name if seen[name] == 1 else f"{name} ({seen[name]})",
                None if _grader_broke(part) else part.passed,
                assertion.value,
                reason="" if part.passed else reason,
                llm_assisted=bool(_JUDGED.search(assertion.type)),
            )
        )
    reason = "" if row.success else str(row.grading_result.reason if row.grading_result else row.error)
    if not checks:
        return [] if row.success or not row.grading_result else [CheckResult("promptfoo", False, reason=reason)]
    weighed = row.test_case.threshold is not None or any(part.assertion is None for part in _parts(row))
    if not weighed and row.success == all(part.passed for part in _parts(row)):
        return checks
    # Weights, sets or a threshold decided, so no single assertion did.
    whole = None if any(check.passed is None for check in checks) else row.success
    judged = any(check.llm_assisted for check in checks)
    return [CheckResult("promptfoo", whole, reason=reason, llm_assisted=judged)] + [
        replace(check, gating=False) for check in checks
    ]


def _grader_broke(part: _Grading) -> bool:
    if (part.metadata or {}).get("graderError") or any(map(_grader_broke, part.component_results or ())):
        return True
    return bool(_GRADER_BROKE.match(str(part.reason)))
