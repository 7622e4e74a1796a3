"""A trial's workspace, from filling it to keeping what changed, and to rebuilding it for a regrade."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from fairtrial.records.evidence import Change, Evidence, FileChange
from fairtrial.sandbox.workspace import TooLarge, Workspace
from fairtrial.suite.jobs import Job

MAX_KEPT = 64 << 20
"""Bytes of changed files that are kept for one trial."""


async def open_workspace(job: Job) -> None:
    call = job.call
    if job.arm.target.needs_workspace or call.files:
        call.workspace = call.site.workspace()
        call.workspace.fill(call.files or {})


async def take_stock(job: Job) -> None:
    """What is there now is not the target's work."""
    if job.call.workspace:
        job.call.workspace.snapshot()


async def note_changes(job: Job, evidence: Evidence) -> Evidence:
    changes = job.call.workspace and job.call.workspace.changes()
    return replace(evidence, files=changes) if changes else evidence


def close_workspace(job: Job, keep_at: Path | None = None) -> None:
    if workspace := job.call.workspace:
        if keep_at:
            import shutil

            keep_at.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(workspace.path, keep_at)
        workspace.remove()
        job.call.workspace = None


def keep_files(
    files: dict[str, FileChange], workspace: Workspace, mask: Callable[[bytes], bytes], put: Callable[[bytes], str]
) -> dict[str, FileChange]:
    """Stores the changed files, masked, as far as the limits allow."""
    kept, room = {}, MAX_KEPT
    for name, file in files.items():
        kept[name] = file
        try:
            content = workspace.read(name) if file.link is None and file.size <= room else None
        except TooLarge:
            continue
        if content is not None:
            masked, room = mask(content), room - len(content)
            kept[name] = replace(file, blob=put(masked), masked=file.masked or masked != content)
    return kept


def is_lost(file: FileChange) -> bool:
    return file.masked or (file.change is not Change.DELETED and file.blob is None and file.link is None)


async def rebuild_workspace(job: Job, evidence: Evidence, get: Callable[[str], bytes]) -> None:
    """The suite's files, with the target's stored changes laid over them."""
    await open_workspace(job)
    if (workspace := job.call.workspace) is None:
        return
    workspace.snapshot()
    for name, file in sorted((evidence.files or {}).items(), key=lambda item: item[1].change is not Change.DELETED):
        path = workspace.clear(name)
        if file.link is not None:
            os.symlink(file.link, path)
        elif file.change is not Change.DELETED:
            Path(path).write_bytes(get(file.blob) if file.blob else b"")
            os.chmod(path, 0o755 if file.executable else 0o644)
        if is_lost(file):
            workspace.lost.add(name)
