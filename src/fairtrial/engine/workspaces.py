"""A trial's workspace, from filling it to keeping what changed, and to rebuilding it for a regrade."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from fairtrial.records.evidence import Change, Evidence, Fault, FileChange
from fairtrial.records.verdicts import Cause
from fairtrial.sandbox.files import inside_workspace
from fairtrial.sandbox.workspace import TooLarge, Workspace, printable
from fairtrial.suite.jobs import Job
from fairtrial.targets.furnishing import furnish

MAX_KEPT = 64 << 20
"""Bytes of changed files that are kept for one trial."""
_BRIEF = 0.25
"""Seconds, in which a target cannot have written much."""


async def open_workspace(job: Job) -> None:
    call, target = job.call, job.arm.target
    if target.needs_workspace or call.files:
        call.workspace = call.site.workspace()
        await furnish(call.workspace, call, untrusted=target.untrusted or not target.needs_workspace)


async def take_stock(job: Job) -> None:
    """What is there now is not the target's work."""
    if workspace := job.call.workspace:
        await job.call.site.aside(workspace.snapshot) if workspace.is_large else workspace.snapshot()


async def note_changes(job: Job, evidence: Evidence) -> Evidence:
    site, workspace = job.call.site, job.call.workspace
    if workspace is None:
        return evidence

    if workspace.set_up:
        evidence = replace(evidence, set_up=printable(min(workspace.set_up)))

    def noted() -> Evidence:
        if not (changes := workspace.changes()):
            return replace(evidence, diff="")
        from fairtrial.sandbox.diff import unified_diff

        return replace(evidence, files=changes, diff=unified_diff(workspace, changes, site.masker))

    try:
        return await site.aside(noted) if workspace.is_large or (evidence.seconds or 0) > _BRIEF else noted()
    except OSError as error:
        fault = Fault(Cause.NO_EVIDENCE, f"the workspace cannot be read: {error.strerror}")
        return replace(evidence, fault=evidence.fault or fault)


def close_workspace(job: Job, keep_at: Path | None = None) -> None:
    if workspace := job.call.workspace:
        if keep_at:
            workspace.move_to(keep_at)
        job.call.site.discard(workspace)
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
    await take_stock(job)
    if evidence.set_up:
        workspace.lost.add(evidence.set_up)
    for name, file in sorted((evidence.files or {}).items(), key=lambda item: item[1].change is not Change.DELETED):
        path = workspace.clear(inside_workspace(name))
        if file.link is not None:
            os.symlink(file.link, path)
        elif file.change is not Change.DELETED:
            Path(path).write_bytes(get(file.blob) if file.blob else b"")
            os.chmod(path, 0o755 if file.executable else 0o644)
        if is_lost(file):
            workspace.lost.add(name)
