"""What a target leaves behind. `None` always means unknown or not reported, never zero."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Any

from msgspec import Meta, Struct

from fairtrial.records.verdicts import Cause

Positive = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(ge=0)]


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """Stored data: immutable, free of cycles, and written without its defaults."""


class Tokens(Record, frozen=True):
    total: Count
    input: Count | None = None
    """Includes the cached ones."""
    output: Count | None = None
    cached: Count | None = None


class ToolCall(Record, frozen=True):
    name: str
    args: Any = None
    result: Any = None
    id: str | None = None
    failed: bool = False
    malformed: bool = False
    """The arguments were not a JSON object; `args` is their raw text."""


class Message(Record, frozen=True):
    """One step of a transcript. `role` is system, user or assistant; tool results sit with their calls."""

    role: str
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()


class Change(StrEnum):
    ADDED = "added"
    MODIFIED = "modified"
    DELETED = "deleted"


class FileChange(Record, frozen=True):
    change: Change
    size: int = 0
    blob: str | None = None
    """The new content, if it was kept."""
    masked: bool = False
    executable: bool = False
    link: str | None = None


class Fault(Record, frozen=True):
    """Why a target did not finish its task."""

    cause: Cause
    reason: str
    retry_after: float | None = None


class Budget(Record, frozen=True):
    """Limits that are part of the task: going over one fails the trial."""

    seconds: Positive | None = None
    """The target's own time, without queueing or back-off."""
    tokens: Annotated[int, Meta(gt=0)] | None = None
    """Input and output tokens together."""
    tool_calls: Count | None = None
    """Calls of any tool."""
    cost: Positive | None = None
    """Dollars."""


class Evidence(Record, frozen=True):
    output: Any = None
    seconds: float | None = None
    stderr: str | None = None
    exit_code: int | None = None
    status: int | str | None = None
    body: Any = None
    tokens: Tokens | None = None
    cost: Annotated[float, Meta(ge=0)] | None = None
    tool_calls: list[ToolCall] | None = None
    transcript: list[Message] | None = None
    jobs: list[dict[str, Any]] | None = None
    files: dict[str, FileChange] | None = None
    diff: str | None = None
    metrics: dict[str, float | None] | None = None
    version: str | None = None
    """The model or agent that really answered."""
    turns: "list[Evidence] | None" = None
    canaries: dict[str, str] | None = None
    cut: tuple[str, ...] = ()
    """Names of evidence that is incomplete. `exit_code` here means that the harness ended the process."""
    fault: Fault | None = None
    lacks: tuple[str, ...] = ()
    """Parts that the back end cannot supply, such as `jobs.steps`. They are null, and a check on one is undecided."""
    set_up: str | None = None
    """One of the files that `setup` changed in the workspace, if any. A rebuilt workspace lacks them."""


def failed(cause: Cause, reason: str, seconds: float | None = None) -> Evidence:
    return Evidence(seconds=seconds, fault=Fault(cause, reason))


def known_sum(values: Iterable[Any]) -> Any:
    """The sum, or None if any part is unknown."""
    parts = list(values)
    return None if None in parts or not parts else sum(parts)


def sum_tokens(counts: Iterable[Tokens | None]) -> Tokens | None:
    parts = list(counts)
    if None in parts or not parts:
        return None
    return Tokens(*(known_sum(getattr(part, name) for part in parts) for name in Tokens.__struct_fields__))
