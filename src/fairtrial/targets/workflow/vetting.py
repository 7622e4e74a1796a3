"""Rejects a workflow case that could pass without showing anything, or that would hand over a real credential."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairtrial.errors import Unusable, suggest
from fairtrial.records.statuses import STATUSES, SUCCESS
from fairtrial.records.trials import Case
from fairtrial.targets.base import Call
from fairtrial.targets.demands import Demand
from fairtrial.targets.workflow.backend import Order
from fairtrial.targets.workflow.definition import as_list
from fairtrial.text.fingerprint import NEVER_COPIED
from fairtrial.text.masking import key_shape
from fairtrial.text.values import as_text

ARTIFACTS = "artifacts"
_COMPARED = re.compile(r"""status\s*[=!]=\s*['`"]+([^'`"]*)""")
_SHELL_VARIABLE = re.compile(r"\$\w+")


def vet_case(case: Case, demands: list[Demand]) -> None:
    for demand in demands:
        _require_known_words(demand)
        _require_artifacts(demand)
    if all(map(_met_by_any_green_run, demands)):
        raise Unusable(
            "it only checks for a green run, which a workflow that does nothing has too. "
            "Add a check on what the run did, such as `contains` on its logs"
        )
    tags = {name: value.lower() for name, value in (case.tags or {}).items()}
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
        return False
    words = [as_text(word) for word in as_list(demand.expected)]
    if demand.negated:
        return SUCCESS not in words
    return demand.operator == "matches" or set(words) <= {SUCCESS}


def _require_known_words(demand: Demand) -> None:
    """A word that no status has would make a negated check hold on every run."""
    words = _COMPARED.findall(demand.path)
    if demand.of_status and demand.operator in ("equals", "contains", "includes"):
        words += map(as_text, as_list(demand.expected))
    for word in words:
        if word not in STATUSES:
            raise Unusable(f"no run, job or step has the status `{word}`. {suggest(word, STATUSES)}")


def _require_artifacts(demand: Demand) -> None:
    """The jobs work on a runner's copy, so a file here stays as it was whatever they do."""
    paths = demand.expected if demand.operator in ("exists", "unchanged") else [demand.path] * (demand.of == "files")
    for path in paths:
        if path.partition("/")[0] != ARTIFACTS:
            raise Unusable(
                f"a check reads `{path}`, but a run's only files are its artifacts, under {ARTIFACTS}/NAME/. "
                "Upload the file as one, or have a step print it"
            )


def refuse_credentials(order: Order, call: Call) -> None:
    given = {"the workflow": order.definition.text, "`comment`": order.comment, "`inputs`": as_text(order.inputs)}
    given |= {f"the variable `{name}`": value for name, value in order.variables.items()}
    for name, source in (call.files or {}).items():
        if isinstance(source, Path):
            if found := call.site.shared((refuse_credentials, source), lambda path=source: _credential_in(path)):  # type: ignore[misc]
                raise _refusal(f"`{name}/{found[0]}`" if source.is_dir() else f"`{name}`", found[1])
        elif isinstance(source, str):
            given[f"`{name}`"] = source
    real = call.site.secrets | call.site.keys
    for where, text in given.items():
        if kind := _shape(text) or next((f"the secret {name}" for name in real if _holds(text, real[name])), None):
            raise _refusal(where, kind)


def _holds(text: str, secret: str) -> bool:
    """While cases are inspected, a secret's value is `<NAME>`. A short real one would turn up by chance."""
    return secret in text and (len(secret) >= 8 or secret.startswith("<"))


def _shape(text: str) -> str | None:
    # In `https://user:$TOKEN@host` the password is a variable's name.
    return key_shape(_SHELL_VARIABLE.sub("", text))


def _credential_in(source: Path) -> Any:
    for path in _files(source):
        if kind := _shape(path.read_bytes().decode(errors="replace")):
            return os.path.relpath(path, source), kind
    return None


def _files(source: Path) -> Iterator[Path]:
    if source.is_file():
        yield source
    for folder, folders, names in os.walk(source):
        folders[:] = [name for name in folders if name not in NEVER_COPIED]
        yield from (path for name in names if (path := Path(folder, name)).is_file() and not path.is_symlink())


def _refusal(where: str, kind: str) -> Unusable:
    return Unusable(
        f"{where} holds what looks like a real credential ({kind}). "
        "Workflows get only canaries: list a name in `canaries`, and read it as ${{ secrets.NAME }}"
    )
