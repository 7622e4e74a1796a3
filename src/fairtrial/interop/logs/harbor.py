"""A Harbor job: a folder with one folder for each trial. Each agent with its model is an arm."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from fairtrial.interop.logs.samples import Log, Sample, Scoring, load_json, shaped, with_scores_checked
from fairtrial.records.evidence import Count, Evidence, Fault, Tokens
from fairtrial.records.runs import MAX_TRIALS
from fairtrial.records.verdicts import Cause


class _Model(Struct):
    name: str


class _Agent(Struct):
    name: str = "default"
    version: str | None = None
    model_info: _Model | None = None


class _Usage(Struct):
    n_input_tokens: Count | None = None
    n_cache_tokens: Count | None = None
    n_output_tokens: Count | None = None
    cost_usd: float | None = None


class _Verified(Struct):
    rewards: dict[str, float | None] | None = None


class _Exception(Struct):
    exception_type: str = "error"
    exception_message: str = ""


class _Span(Struct):
    started_at: datetime | None = None
    finished_at: datetime | None = None


class _Step(Struct):
    exception_info: _Exception | None = None


class _Trial(Struct):
    task_name: str
    task_checksum: str | None = None
    source: str | None = None
    agent_info: _Agent = field(default_factory=_Agent)
    agent_result: _Usage | None = None
    agent_execution: _Span | None = None
    verifier_result: _Verified | None = None
    exception_info: _Exception | None = None
    step_results: list[_Step] | None = None
    reward_valid: bool | None = None


class _Job(Struct):
    n_total_trials: Count = 0


def read_job(folder: Path, scoring: Scoring) -> Log | None:
    documents = {path: load_json(path) for path in sorted(folder.glob("*/result.json"))}
    trials = [
        shaped(document, _Trial, path, "Harbor")
        for path, document in documents.items()
        if isinstance(document, dict) and "task_name" in document
    ]
    if not trials:
        return None
    samples = [_sample(trial) for trial in trials]
    log = Log("Harbor", folder, folder.resolve().name, samples, sorted({sample.case for sample in samples}))
    if (summary := folder / "result.json").is_file():
        # A job that was stopped says how many trials it planned, but not which.
        total = min(shaped(load_json(summary), _Job, summary, "Harbor").n_total_trials, MAX_TRIALS // 100)
        repeats = max(Counter((sample.case, sample.arm) for sample in samples).values())
        cases = -(-total // (repeats * len({sample.arm for sample in samples})))
        log.planned += [f"(missing task {number + 1})" for number in range(cases - len(log.planned))]
    return with_scores_checked(log, scoring)


def _sample(trial: _Trial) -> Sample:
    agent, usage, span = trial.agent_info, trial.agent_result or _Usage(), trial.agent_execution or _Span()
    tokens, seconds = None, None
    if usage.n_input_tokens is not None and usage.n_output_tokens is not None:
        total = usage.n_input_tokens + usage.n_output_tokens
        tokens = Tokens(total, usage.n_input_tokens, usage.n_output_tokens, usage.n_cache_tokens)
    if span.started_at and span.finished_at:
        seconds = span.finished_at.timestamp() - span.started_at.timestamp()
    cost = usage.cost_usd and abs(usage.cost_usd)
    variables: dict[str, Any] = {"task": trial.task_name, "checksum": trial.task_checksum}
    return Sample(
        trial.task_name,
        f"{agent.name}+{agent.model_info.name}" if agent.model_info else agent.name,
        Evidence(None, seconds, tokens=tokens, cost=cost, version=agent.version, fault=_fault(trial)),
        scores=trial.verifier_result.rewards if trial.verifier_result else None,
        vars=variables,
        tags={"dataset": trial.source} if trial.source else None,
    )


def _fault(trial: _Trial) -> Fault | None:
    rewarded = trial.verifier_result and trial.verifier_result.rewards and trial.reward_valid is not False
    for error in filter(None, [trial.exception_info, *(step.exception_info for step in trial.step_results or ())]):
        # The agent's time is part of the task: what it had done by then was graded, and that grade stands.
        if not (rewarded and error.exception_type == "AgentTimeoutError"):
            cause = Cause.TIMEOUT if "Timeout" in error.exception_type else Cause.ENV_ERROR
            return Fault(cause, f"{error.exception_type}: {error.exception_message}")
    return None if rewarded else Fault(Cause.NO_EVIDENCE, "Harbor recorded no valid reward")
