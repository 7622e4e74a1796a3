"""What checks on a CI run need: one job by name or id, status words that agree, and what a back end lacks."""

import re
from typing import Any

from fairtrial.checks.base import Undecidable, Unreadable
from fairtrial.errors import suggest
from fairtrial.records.evidence import Evidence
from fairtrial.records.statuses import fold_status
from fairtrial.text.jsonpath import JsonPath
from fairtrial.text.values import as_text, is_blank

_LAST_WORD = re.compile(r"\w+(?=(?:\[[^\]]*\]|\W)*$)")


def one_job(evidence: Evidence, name: str, *, whole: bool) -> Any:
    """The job's record if `whole`, else its log."""
    if evidence.jobs is None:
        raise Undecidable("the target reported no `jobs`")
    found = [job for job in evidence.jobs if job.get("name") == name]
    found = found or [job for job in evidence.jobs if job.get("id") == name]
    if not found:
        raise Unreadable(f"the run has no job `{name}`. {suggest(name, (j.get('name', '') for j in evidence.jobs))}")
    if len(found) > 1:
        raise Undecidable(f"{len(found)} jobs are named `{name}`, such as `{found[0].get('name')}`")
    if not whole and is_blank(found[0].get("log")):
        raise Undecidable(f"the job `{name}` has no log: its status is {found[0].get('status')}")
    return found[0] if whole else found[0]["log"]


def picks_status(field: str, path: JsonPath | None) -> bool:
    if field not in ("status", "jobs") or path is None:
        return field == "status"
    return _LAST_WORD.findall(repr(path))[:1] == ["status"]


def folded(expected: Any) -> Any:
    """So that `not_equals: FAILED` cannot hold for a job whose status is `failure`."""
    if isinstance(expected, list):
        return list(map(folded, expected))
    return fold_status(expected) if isinstance(expected, str) else expected


def require_supplied(lacks: tuple[str, ...], field: str, path: JsonPath | None, value: Any) -> None:
    """Raises Undecidable if the path names a part that is lacking, or picks something with that gap in it."""
    for whole, _, part in (name.partition(".") for name in lacks):
        if whole != field or isinstance(value, str):
            continue
        if re.search(rf"\b{part}\b|(?<!\[)\*", repr(path)) or f'"{part}": null' in as_text(_picked(value, path)):
            raise Undecidable(f"this back end does not supply `{part}`")


def _picked(value: Any, path: JsonPath | None) -> Any:
    try:
        return path.find(value) if path else value
    except ValueError:
        return None
