"""A workflow's text, and what the harness needs to know of it. It is never templated."""

import re
from functools import cached_property, lru_cache
from typing import Any, Literal

from fairtrial.errors import BadInput
from fairtrial.text.values import as_text
from fairtrial.text.yamlfile import parse_yaml

Trigger = Literal["push", "tag", "pull_request", "comment", "dispatch"]
EVENTS: dict[Trigger, tuple[str, ...]] = {
    "push": ("push",),
    "tag": ("push",),
    "pull_request": ("pull_request", "pull_request_target"),
    "comment": ("issue_comment", "pull_request_comment"),
    "dispatch": ("workflow_dispatch",),
}
"""The names under `on` that each trigger answers to."""

_EXPRESSION = re.compile(r"\$\{\{((?:(?!\$\{\{).)*?)\}\}", re.DOTALL)
_SECRET = re.compile(r"(?i)(?<![\w.-])secrets\s*(?:\.\s*|\[\s*')(\w+)")
_OWN_TOKENS = frozenset({"GITHUB_TOKEN", "GITEA_TOKEN", "ATOMGIT_TOKEN"})


class Definition:
    """Whatever is malformed reads as empty here, and is named by the preflight."""

    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self.unreadable: list[str] = []
        try:
            self.parsed = parse_yaml(text, name)
        except BadInput as error:
            self.parsed, self.unreadable = None, error.problems
        self.top = as_mapping(self.parsed)
        self.jobs = {key: as_mapping(job) for key, job in as_mapping(self.top.get("jobs")).items()}

    @cached_property
    def events(self) -> dict[str, dict[str, Any]]:
        """Each event under `on`, with its filters."""
        on = self.top.get("on")
        listed = on if isinstance(on, dict) else dict.fromkeys(map(as_text, as_list(on)))
        return {name: as_mapping(filters) for name, filters in listed.items()}

    def id_of(self, name: str) -> str | None:
        """The key of the one job that a forge would give this name, with or without a matrix's values."""
        names = {key: as_text(job.get("name")) or key for key, job in self.jobs.items()}
        found = [key for key, its in names.items() if its == name]
        found = found or [key for key, its in names.items() if name.startswith(f"{its} (")]
        return found[0] if len(found) == 1 else None

    def event_for(self, trigger: Trigger) -> str | None:
        return next((name for name in EVENTS[trigger] if name in self.events), None)

    @property
    def usual_trigger(self) -> Trigger:
        """The first that the workflow listens to."""
        push = self.events.get("push", {})
        if {"tags", "tags-ignore"} & push.keys() and not {"branches", "branches-ignore"} & push.keys():
            return "tag"
        return next((trigger for trigger in EVENTS if self.event_for(trigger)), "push")

    @cached_property
    def secrets(self) -> set[str]:
        """The names that it reads, in capitals, without the token that every run is given."""
        expressions = _EXPRESSION.findall(as_text(self.top))
        return {name.upper() for text in expressions for name in _SECRET.findall(text)} - _OWN_TOKENS

    def patience(self, grace: float, otherwise: float) -> float:
        """All its jobs' `timeout-minutes`, since they may run one after another, and the grace period."""
        stated = [minutes(job.get("timeout-minutes")) for job in self.jobs.values()]
        limit = 60 * sum(filter(None, stated)) + grace
        return limit if stated and all(stated) else max(limit, otherwise)


@lru_cache(maxsize=1024)
def definition_of(text: str, name: str) -> Definition:
    return Definition(text, name)


def as_mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def minutes(value: Any) -> float | None:
    return float(text) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text := as_text(value)) else None
