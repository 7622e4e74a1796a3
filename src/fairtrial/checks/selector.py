"""`of`, `path` and `extract`: which evidence a check sees. Finding nothing is a failure, never a blank."""

from typing import Any, Self

import msgspec

from fairtrial.checks.base import Subject, Undecidable, Unreadable, as_json
from fairtrial.checks.jobs import one_job, require_supplied
from fairtrial.errors import Unusable, suggest
from fairtrial.sandbox.files import inside_workspace
from fairtrial.sandbox.workspace import TooLarge
from fairtrial.targets.base import Call
from fairtrial.text.binding import At, bind
from fairtrial.text.jsonpath import JsonPath
from fairtrial.text.patterns import MATCH_SECONDS, compile_pattern
from fairtrial.text.templates import Template, names_in
from fairtrial.text.values import as_text, is_blank

SOURCES = (
    *("output", "stderr", "exit_code", "status", "body", "seconds", "tokens", "cost"),
    *("tool_calls", "transcript", "jobs", "metrics", "diff", "input"),
)


class Source:
    """A field of the evidence, `file:PATH` or `job:NAME`."""

    def __init__(self, field: str, file: Template | None = None, job: Template | None = None) -> None:
        self.field = field
        self.file = file
        self.job = job
        self.names = frozenset(names_in([file, job]))

    def __repr__(self) -> str:
        return f"file:{self.file}" if self.file else f"job:{self.job}" if self.job else self.field

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        text = f"file:{as_text(value['file'])}" if isinstance(value, dict) and "file" in value else bind(value, str, at)
        if text.startswith("file:"):
            return cls("files", Template.from_suite(text.removeprefix("file:").strip(), at))
        if text.startswith("job:"):
            return cls("jobs", job=Template.from_suite(text.removeprefix("job:").strip(), at))
        if text not in SOURCES:
            raise at.error(f"`{text}` is no kind of evidence. {suggest(text, [*SOURCES, 'file:PATH', 'job:NAME'])}")
        return cls(text)

    def path(self, call: Call) -> str | None:
        return inside_workspace(self.file.text(call.vars)) if self.file else None

    def read(self, subject: Subject, within: JsonPath | None = None) -> Any:
        """`within` is the path that will narrow it. With one, a job is its record; without, its log."""
        evidence, field = subject.evidence, self.field
        if field == "output":
            return evidence.output
        if field == "input":
            return subject.call.input
        if path := self.path(subject.call):
            return _file_text(path, subject)
        value = getattr(evidence, field)
        if self.job:
            value = one_job(evidence, self.job.text(subject.call.vars), whole=within is not None)
        if evidence.lacks:
            require_supplied(evidence.lacks, field, within, value)
        if value is None and field in ("body", "stderr"):
            return evidence.output if field == "body" else ""
        if value is None:
            raise Undecidable(f"the target reported no `{field}`")
        return value.total if field == "tokens" else msgspec.to_builtins(value)


def _file_text(path: str, subject: Subject) -> str:
    if subject.call.workspace is None:
        raise Undecidable("this target has no workspace")
    try:
        content = subject.call.workspace.read(path)
    except TooLarge as error:
        raise Undecidable(str(error)) from None
    if content is None:
        raise Unreadable(f"there is no file `{path}` in the workspace")
    return content.decode("utf-8-sig", errors="replace")


class Extract:
    """A regular expression: its first group (or all of it) in its last match."""

    def __init__(self, pattern: Any) -> None:
        self.pattern = pattern

    def __repr__(self) -> str:
        return str(self.pattern.pattern)

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        try:
            return cls(compile_pattern(bind(value, str, at)))
        except Unusable as error:
            raise at.error(f"{error}.") from None

    def find(self, text: str) -> str | None:
        found = self.pattern.findall(text, timeout=MATCH_SECONDS)
        if not found:
            return None
        # With groups in several alternatives, the first is the first that took part.
        last: str = found[-1] if isinstance(found[-1], str) else next(filter(None, found[-1]), "")
        return last


def narrowed(value: Any, path: JsonPath | None, extract: Extract | None) -> Any:
    if path:
        try:
            value = path.find(as_json(value))
        except ValueError as error:
            raise Unreadable(f"`path: {path}` does not suit it: {error}") from None
        if value is None:
            raise Unreadable(f"`path: {path}` finds nothing")
    if extract and is_blank(value := extract.find(as_text(value))):
        raise Unreadable(f"`extract: {extract}` finds nothing")
    return value
