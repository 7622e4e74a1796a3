"""All that a lock seals, as hashes, and the words for what differs between two such designs."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import asdict, astuple

from fairtrial.engine.manifest import input_hashes
from fairtrial.errors import BadInput
from fairtrial.records.evidence import Record
from fairtrial.records.plans import Plan
from fairtrial.sandbox.function import Function
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.load import Suite
from fairtrial.text.binding import plain
from fairtrial.text.fingerprint import NEVER_COPIED, fingerprint
from fairtrial.text.values import as_text, digest, plural, sha256, to_json

_SEALED_APART = ("plan", "repeats", "cases", "target", "arms", "matrix")
_FREE = ("name", "concurrency")
_DEFINE_SUCCESS = ("checks", "gate", "judges", "budget", "turns", "cluster")
_NO_PART_OF_SUCCESS = ("hypothesis", "effect", "secondary", "stopping")
_NAMED = 5


class Design(Record, frozen=True):
    plan: Plan
    repeats: int
    settings: dict[str, str]
    """By the suite's key. The suite file itself is not hashed, so its comments and layout are free to change."""
    arms: dict[str, str]
    files: dict[str, str]
    data: list[str]
    """Those files that the cases come from."""
    graders: list[str]
    """Those that hold the checks' code."""
    cases: dict[str, str]

    @property
    def digest(self) -> str:
        return sha256(to_json(self))


class Change(NamedTuple):
    text: str
    only_adds: bool = False
    redefines_success: bool = False


def design_of(cases: CaseSet, own_files: tuple[Path, ...]) -> Design:
    """`cases` are all of the suite's. `own_files` are the lock and the ledger, which cannot hash themselves."""
    suite, mask = cases.suite, cases.inspector.site.masker
    hashes, sources = {}, set()
    for case in cases:
        hashes[mask.text(case.id, None)] = digest((case.vars, case.rows, case.own, case.tags, case.known_failure))
        sources.add(case.place.rpartition(":")[0])
    files = dict(sorted(_files(cases, {suite.path, *own_files})))
    return Design(
        mask.value(suite.spec.plan or Plan(), None),
        suite.repeats,
        {key: _hash(value) for key, value in sorted(suite.written.items()) if key not in _SEALED_APART + _FREE},
        {arm.name: _hash(arm.written) for arm in suite.arms},
        files,
        sorted(sources & files.keys()),
        grader_files(cases),
        dict(sorted(hashes.items())),
    )


def _hash(value: Any) -> str:
    return sha256(to_json(plain(value)))


def _files(cases: CaseSet, left_out: set[Path | None]) -> Iterator[tuple[str, str]]:
    folder = cases.suite.folder
    for name, hashed in input_hashes(cases).items():
        if name == ".":
            inside = (path for path in folder.iterdir() if path.name not in NEVER_COPIED and path not in left_out)
            yield from ((path.name, fingerprint(path)) for path in inside)
        elif folder / name not in left_out:
            yield name, hashed


def edited_files(cases: CaseSet, own_files: tuple[Path, ...]) -> Callable[[], tuple[str, ...]]:
    """To be called later: which of the suite's files are no longer as they were when it was read."""
    before = dict(_files(cases, {cases.suite.path, *own_files}))

    def is_intact(name: str) -> bool:
        with suppress(BadInput):
            return fingerprint(Path(os.path.normpath(cases.suite.folder / name))) == before[name]
        return False

    return lambda: tuple(name for name in before if not is_intact(name))


def grader_files(cases: CaseSet) -> list[str]:
    """The code of the Python checks, by path from the suite."""
    settings = (setting for rule in cases.inspector.rules.values() for setting in astuple(rule.check))
    code = (path for setting in settings if isinstance(setting, Function) for path in setting.code)
    return sorted({os.path.relpath(path, cases.suite.folder) for path in code})


def changes(old: Design, new: Design) -> list[Change]:
    found = [*_plan_changes(old.plan, new.plan), *_case_changes(old.cases, new.cases)]
    cases_changed = old.cases != new.cases
    if old.repeats != new.repeats:
        found.append(Change(f"`repeats` went from {old.repeats} to {new.repeats}", new.repeats > old.repeats))
    for key, how in _differing(old.settings, new.settings):
        found.append(Change(f"`{key}` was {how}", redefines_success=key in _DEFINE_SUCCESS))
    found += [Change(f"the arm `{name}` was {how}") for name, how in _differing(old.arms, new.arms)]
    if old.arms == new.arms and list(old.arms) != list(new.arms):
        found.append(Change("the order of the arms was changed"))
    for name, how in _differing(old.files, _as_named_in(old.files, new.files)):
        # What such a file does to the cases is judged with them.
        with_cases = cases_changed and (name in new.data or how == "added")
        found.append(Change(f"{name} was {how}", with_cases, name in old.graders))
    return found


def _as_named_in(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """A file that the suite names by its absolute path is at another distance once the suite has moved."""
    outside = {(Path(name).name, old[name]): name for name in old.keys() - new.keys() if name.startswith("../")}
    moved = {name: outside.pop((Path(name).name, new[name]), name) for name in new if name not in old}
    return {moved[name] if name in moved and name.startswith("../") else name: new[name] for name in new}


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for name in {**old, **new}:
        if old.get(name) != new.get(name):
            yield name, "added" if name not in old else "removed" if name not in new else "changed"


def _plan_changes(old: Plan, new: Plan) -> Iterator[Change]:
    for key, was in asdict(old).items():
        if was != (now := getattr(new, key)):
            text = f"`plan.{key}` went from {_shown(was)} to {_shown(now)}"
            yield Change(text, redefines_success=key not in _NO_PART_OF_SUCCESS)


def _case_changes(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Change]:
    differing = list(_differing(old, new))
    for kind in ("added", "removed", "changed"):
        if ids := [name for name, how in differing if how == kind]:
            named = ", ".join(ids[:_NAMED]) + ", ..." * (len(ids) > _NAMED)
            yield Change(f"{plural(len(ids), 'case')} {kind}: {named}", kind == "added", kind == "changed")


def _shown(value: Any) -> str:
    return "unset" if value is None else f"`{as_text(value)}`"


def arm_differences(suite: Suite) -> dict[str, list[str]]:
    """For each arm but the baseline, every setting in which it differs from it."""
    baseline, *others = (dict(_leaves(arm.written)) for arm in suite.arms)
    return {
        arm.name: [
            f"{path}: {_shown(baseline.get(path))} -> {_shown(own.get(path))}"
            for path in {**baseline, **own}
            if baseline.get(path) != own.get(path)
        ]
        for arm, own in zip(suite.arms[1:], others, strict=True)
    }


def _leaves(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, "null" if value is None else as_text(value)
