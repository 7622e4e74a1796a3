"""Whether a trigger sets a workflow off, and with what. act runs it whatever its `on` says, so it is decided here."""

import re
from typing import Any

from fairtrial.records.verdicts import Cause
from fairtrial.targets.workflow.backend import BRANCH, CHANGED, MAIN, TAG, Order, Stopped
from fairtrial.targets.workflow.definition import as_list, as_mapping
from fairtrial.text.values import as_text

_ACTIVITIES = {"pull_request": "opened", "comment": "created"}
_PART = re.compile(r"(\*\*+/|\*+)[?+]*|(\[[A-Za-z0-9-]+\]|\\?.)([?+]?)", re.DOTALL)


def event_of(order: Order, committed: list[str]) -> str:
    """The event's name under `on`. Raises Stopped where a forge would start no run."""
    event = order.definition.event_for(order.trigger)
    if event is None:
        raise Stopped(Cause.NO_RUN, f"the workflow's `on` has no event for the trigger `{order.trigger}`")
    if refusal := _refusal(order, order.definition.events[event], committed):
        raise Stopped(Cause.NO_RUN, f"the workflow's `{event}` {refusal}")
    return event


def _refusal(order: Order, filters: dict[str, Any], committed: list[str]) -> str | None:
    trigger, activity = order.trigger, _ACTIVITIES.get(order.trigger)
    if activity and activity not in as_list(filters.get("types") or activity):
        return f"has `types` that leave out `{activity}`"
    if trigger == "dispatch":
        return _refused_inputs(order.inputs, _declared(order))
    if trigger == "comment":
        return None
    kind, other, name = ("tags", "branches", TAG) if trigger == "tag" else ("branches", "tags", MAIN)
    stated = {key.removesuffix("-ignore") for key in filters}
    if (other in stated and kind not in stated) or not _lets_through(filters, kind, [name]):
        return f"has filters that leave out `{name}`"
    if trigger == "push" and not _lets_through(filters, "paths", committed):
        return "has filters that leave out every file of the repository"
    if trigger == "pull_request" and not _lets_through(filters, "paths", [CHANGED]):
        return f"has filters that leave out `{CHANGED}`, the one file that the pull request changes"
    return None


def _lets_through(filters: dict[str, Any], kind: str, names: list[str]) -> bool:
    wanted, ignored = filters.get(kind, "**"), filters.get(f"{kind}-ignore")
    return any(selects(wanted, name) and not selects(ignored, name) for name in names)


def selects(patterns: Any, name: str) -> bool:
    """The last pattern that matches decides, and one that starts with `!` decides against."""
    matching = (text for text in map(as_text, reversed(as_list(patterns))) if _matches(text.removeprefix("!"), name))
    return not next(matching, "!").startswith("!")


def _matches(pattern: str, name: str) -> bool:
    """It keeps every place that the pattern so far can end at, since one regex could backtrack without end."""
    ends = {0}
    for stars, one, repeat in _PART.findall(pattern):
        part = re.compile(_as_regex(stars, one) + repeat, re.DOTALL)
        ends = {end for end in range(len(name) + 1) if any(at <= end and part.fullmatch(name, at, end) for at in ends)}
        if not ends:
            return False
    return len(name) in ends


def _as_regex(stars: str, one: str) -> str:
    if stars:
        return "[^/]*" if stars == "*" else "(?:.*/)?" if stars.endswith("/") else ".*"
    if len(one) < 3:
        return re.escape(one[-1])
    ranges = re.findall(r"(\w)(?:-(\w))?", one)
    return "(?:" + "|".join(f"[{low}-{max(low, high)}]" for low, high in ranges) + ")"


def _declared(order: Order) -> dict[str, dict[str, Any]]:
    inputs = as_mapping(order.definition.events["workflow_dispatch"].get("inputs"))
    return {name: as_mapping(settings) for name, settings in inputs.items()}


def _refused_inputs(given: dict[str, str], declared: dict[str, dict[str, Any]]) -> str | None:
    if unknown := given.keys() - declared.keys():
        return f"has no input `{min(unknown)}`"
    for name, settings in declared.items():
        if name not in given and "default" not in settings and as_text(settings.get("required")).lower() == "true":
            return f"requires the input `{name}`"
        if name in given and "options" in settings and given[name] not in map(as_text, as_list(settings["options"])):
            return f"has no option `{given[name]}` for the input `{name}`"
    return None


def payload_of(order: Order, commit: str) -> dict[str, Any]:
    action = _ACTIVITIES.get(order.trigger)
    if order.trigger == "pull_request":
        request = {"number": 1, "head": {"ref": BRANCH, "sha": commit}, "base": {"ref": MAIN, "sha": commit}}
        return {"action": action, "number": 1, "pull_request": request}
    if order.trigger == "comment":
        return {"action": action, "comment": {"body": order.comment}, "issue": {"number": 1, "pull_request": {}}}
    if order.trigger == "dispatch":
        defaults = {name: as_text(its["default"]) for name, its in _declared(order).items() if "default" in its}
        return {"ref": f"refs/heads/{MAIN}", "inputs": defaults | order.inputs}
    return {"ref": f"refs/tags/{TAG}" if order.trigger == "tag" else f"refs/heads/{MAIN}", "after": commit}
