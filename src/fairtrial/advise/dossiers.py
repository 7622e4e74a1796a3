"""What an adviser is shown of a failure. It comes from the stored run, so it is already masked."""

from collections.abc import Collection
from typing import Any

from fairtrial.analysis.conclusions import TRIAGED
from fairtrial.records.trials import Case, Trial, failed_checks
from fairtrial.store.reader import StoredRun
from fairtrial.text.values import as_text, is_blank

_PART = 2400


def dossiers(run: StoredRun, wanted: Collection[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """For each case and arm, the case beside its first trial that failed."""
    ids = {case for case, _ in wanted}
    cases = {case.id: case for case in run.cases() if case.id in ids}
    found: dict[tuple[str, str], str] = {}
    for trial in run.trials() if wanted else ():
        if (key := (trial.case, trial.arm)) in wanted and key not in found and trial.verdict in TRIAGED:
            found[key] = _dossier(cases[trial.case], run.whole(trial))
    return found


def _dossier(case: Case, trial: Trial) -> str:
    evidence = trial.evidence
    failed = list(failed_checks(trial))
    parts = {
        "reason": trial.reason,
        "variables": case.vars or None,
        "tags": case.tags,
        "settings": case.own,
        "input": trial.input,
        "failed checks": [{"name": c.name, "expected": c.expected, "actual": c.actual} for c in failed] or None,
        "status": evidence.status,
        "exit code": evidence.exit_code,
        "jobs": [f"{job.get('name')}: {job.get('status')}" for job in evidence.jobs or ()] or None,
        "tool calls": evidence.tool_calls or None,
        "body": evidence.body,
        "output": evidence.output,
        "stderr": evidence.stderr,
    }
    return "\n".join(f"{name}: {shortened(value)}" for name, value in parts.items() if not is_blank(value))


def shortened(value: Any, length: int = _PART) -> str:
    """Both ends of a long text, since an error is usually at one of them."""
    text = as_text(value)
    return text if len(text) <= length else f"{text[: length // 2]}\n[...]\n{text[-length // 2 :]}"
