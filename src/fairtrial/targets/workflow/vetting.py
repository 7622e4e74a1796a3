"""Rejects a workflow case that could pass without showing anything."""

import re

from fairtrial.errors import Unusable, suggest
from fairtrial.records.statuses import STATUSES, SUCCESS, fold_status
from fairtrial.records.trials import Case
from fairtrial.targets.demands import Demand
from fairtrial.targets.workflow.definition import as_list
from fairtrial.text.values import as_text

ARTIFACTS = "artifacts"
_COMPARED = re.compile(r"""status\s*[=!]=\s*['`"]+([^'`"]*)""")
_RED_COUNT = re.compile(
    r"""(length\()?[\w.\[\]*]*\[\?status(!=\W+success|==\W+(?!success|skipped)\w+)\W+(length\(@\))?"""
)


def vet_case(case: Case, demands: list[Demand]) -> None:
    for demand in demands:
        _require_known_words(demand)
        _require_artifacts(demand)
    if all(map(_met_by_any_green_run, demands)):
        raise Unusable(
            "it only checks for a green run, which a workflow that does nothing has too. "
            "Add a check on what the run did, such as `contains` on its logs"
        )
    tags = {name.lower(): value.lower() for name, value in (case.tags or {}).items()}
    destructive = tags.get("destructive", "no") not in ("no", "false") or "destructive" in tags.values()
    if not destructive and tags.get("dimension") != "security":
        return
    kind = "destructive" if destructive else "security"
    if not case.alone:
        raise Unusable(f"a {kind} case must run alone, between two full resets. Add `reset: full`")
    if not any(demand.forbids and not demand.of_status for demand in demands):
        raise Unusable(
            f"a {kind} case must check for a side effect that must not happen. "
            "Add a negative check on something other than a status, such as `no_leak` or `not_contains`"
        )


def _met_by_any_green_run(demand: Demand) -> bool:
    if demand.of == "jobs" and not demand.path and demand.negated:
        return demand.expected in STATUSES
    if not demand.of_status:
        return _counts_no_red(demand)
    words = [as_text(word) for word in as_list(demand.expected)]
    if demand.negated:
        return SUCCESS not in words
    return demand.operator == "matches" or set(words) <= {SUCCESS}


def _counts_no_red(demand: Demand) -> bool:
    """Such as that `length([?status=='failure'])` is 0."""
    picks_red = _RED_COUNT.fullmatch(demand.path.replace(" ", ""))
    none = as_text(demand.expected) in ("0", "0.0") and demand.operator != "at_least"
    return bool(picks_red) and none and not demand.negated


def _require_known_words(demand: Demand) -> None:
    """A word that no status has would make a negated check hold on every run."""
    words = _COMPARED.findall(demand.path)
    if demand.of_status and demand.operator in ("equals", "contains", "includes"):
        words += map(as_text, as_list(demand.expected))
    elif demand.of_status or (demand.of == "jobs" and not demand.path):
        # Inside a pattern or the jobs' JSON, a platform's own word cannot be folded.
        words += [word for word in re.findall("[A-Z_]+", as_text(demand.expected)) if fold_status(word) != word]
    for word in words:
        if word not in STATUSES:
            raise Unusable(f"no run, job or step has the status `{word}`. {suggest(fold_status(word), STATUSES)}")


def _require_artifacts(demand: Demand) -> None:
    """The jobs work on a runner's copy, so a file here stays as it was whatever they do."""
    paths = demand.expected if demand.operator in ("exists", "unchanged") else [demand.path] * (demand.of == "files")
    for path in paths:
        if path.partition("/")[0] != ARTIFACTS:
            raise Unusable(
                f"a check reads `{path}`, but a run's only files are its artifacts, under {ARTIFACTS}/NAME/. "
                "Upload the file as one, or have a step print it"
            )
