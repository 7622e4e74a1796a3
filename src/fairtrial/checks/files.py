"""`exists` and `unchanged`: files in the workspace. A path may be a folder, or a pattern with `*`."""

import os
from typing import Any, ClassVar

from fairtrial.checks.base import Answer, Check, Finding, Subject, Undecidable, Unreadable, expected_items
from fairtrial.records.evidence import Change
from fairtrial.sandbox.files import covers, inside_workspace
from fairtrial.sandbox.workspace import Workspace
from fairtrial.targets.base import Call
from fairtrial.text.templates import Template
from fairtrial.text.values import as_text


class _OfFiles(Check, frozen=True):
    paths: Template
    """A path in the workspace, or a list of them."""

    selects: ClassVar[bool] = False
    reads: ClassVar[frozenset[str]] = frozenset({"files"})
    yes: ClassVar[str]
    no: ClassVar[str]

    def expect(self, call: Call) -> list[str]:
        return [inside_workspace(as_text(path)) for path in expected_items(self.paths, call, split=False)]

    def holds(self, path: str, workspace: Workspace, changes: dict[str, Change]) -> bool:
        raise TypeError("each kind defines `holds`")

    def _all(self, wanted: bool, paths: list[str], subject: Subject) -> Answer:
        if (workspace := subject.call.workspace) is None:
            raise Undecidable("this target has no workspace")
        changes = {name: file.change for name, file in (subject.evidence.files or {}).items()}
        wrong = [path for path in paths if self.holds(path, workspace, changes) != wanted]
        return Finding(False, f"{', '.join(wrong)} {self.no if wanted else self.yes}") if wrong else True

    def grade(self, actual: Any, expected: list[str], subject: Subject) -> Answer:
        return self._all(True, expected, subject)

    def grade_negated(self, actual: Any, expected: list[str], subject: Subject) -> Answer:
        return self._all(False, expected, subject)


class Exists(_OfFiles, frozen=True):
    yes: ClassVar[str] = "exists"
    no: ClassVar[str] = "does not exist"

    def holds(self, path: str, workspace: Workspace, changes: dict[str, Change]) -> bool:
        present = (name for name in {*workspace.before, *changes} if changes.get(name) is not Change.DELETED)
        found = [name for name in present if covers(path, name)] or [path]
        real = [workspace.locate(name) for name in found]
        if None in real:
            raise Unreadable(f"`{path}` leads outside the workspace")
        return any(os.path.exists(name) for name in real if name)


class Unchanged(_OfFiles, frozen=True):
    negative: ClassVar[bool] = True
    yes: ClassVar[str] = "is unchanged"
    no: ClassVar[str] = "was changed"

    def holds(self, path: str, workspace: Workspace, changes: dict[str, Change]) -> bool:
        changed = any(covers(path, name) for name in changes)
        if not changed and not any(covers(path, name) for name in workspace.before):
            raise Unreadable(f"there was no `{path}` in the workspace to begin with")
        return not changed
