"""The target's changes as a unified diff. It is made without git, which would obey what the target left behind."""

import difflib
import stat
from collections.abc import Iterator

from fairtrial.records.evidence import Change, FileChange
from fairtrial.sandbox.workspace import MAX_FILE, TooLarge, Workspace
from fairtrial.text.masking import Masker

MAX_DIFF = 8 << 20
_MAX_COMPARED = 3000
"""Lines. Matching more can take minutes, so a longer stretch is shown as replaced whole."""
_CONTEXT = 3


def unified_diff(workspace: Workspace, changes: dict[str, FileChange], masker: Masker) -> str | None:
    """None if it cannot be had whole: a check must not pass on part of it."""
    parts, room = [], MAX_DIFF
    try:
        for name, change in changes.items():
            old, new = _contents(workspace, name, change)
            part = _of_file(name, change, old, new)
            if masker.forms and masker.named_in(old + new) and not masker.named_in(part.encode()):
                # The marks at the start of its lines would hide a wrapped secret from the masker.
                part = _of_file(name, change, masker.data(old), masker.data(new))
            parts.append(part)
            if (room := room - len(part)) < 0:
                return None
    except TooLarge:
        return None
    return "".join(parts)


def _contents(workspace: Workspace, name: str, change: FileChange) -> tuple[bytes, bytes]:
    original = workspace.before.get(workspace.true_name(name))
    if original and original.size > MAX_FILE:
        raise TooLarge(name)
    new = change.link.encode() if change.link else None if change.change is Change.DELETED else workspace.read(name)
    return original.read() if original else b"", new or b""


def _of_file(name: str, change: FileChange, old: bytes, new: bytes) -> str:
    shown = repr(name)[1:-1] if "\n" in name else name
    head = f"diff --git a/{shown} b/{shown}\n"
    if change.change is Change.ADDED:
        head += f"new file mode {stat.S_IFLNK if change.link else 0o100755 if change.executable else 0o100644:o}\n"
    elif change.change is Change.DELETED:
        head += "deleted file mode 100644\n"
    before = "/dev/null" if change.change is Change.ADDED else f"a/{shown}"
    after = "/dev/null" if change.change is Change.DELETED else f"b/{shown}"
    if b"\0" in old or b"\0" in new:
        return f"{head}Binary files {before} and {after} differ\n"
    body = "".join(_hunks(_lines(old), _lines(new)))
    return f"{head}--- {before}\n+++ {after}\n{body}" if body else head


def _lines(content: bytes) -> list[str]:
    *whole, last = content.decode(errors="backslashreplace").split("\n")
    return [f"{line}\n" for line in whole] + ([f"{last}\n\\ No newline at end of file\n"] if last else [])


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    skipped, tail = max(0, start - _CONTEXT), max(0, end - _CONTEXT)
    old, new = old[skipped : len(old) - tail], new[skipped : len(new) - tail]
    if old == new:
        return
    if len(old) > _MAX_COMPARED and len(new) > _MAX_COMPARED:
        groups = [[("replace", 0, len(old), 0, len(new))]]
    else:
        groups = [list(group) for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)]
    for group in groups:
        yield f"@@ -{_span(group[0][1], group[-1][2], skipped)} +{_span(group[0][3], group[-1][4], skipped)} @@\n"
        for kind, i, j, k, m in group:
            yield from ((" " if kind == "equal" else "-") + line for line in old[i:j])
            yield from ("+" + line for line in (() if kind == "equal" else new[k:m]))


def _shared(old: list[str], new: list[str]) -> int:
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _span(start: int, stop: int, skipped: int) -> str:
    return f"{skipped + start + (stop > start)},{stop - start}"
