"""Walks, copies and removes trees of files. No symbolic link is ever followed."""

import contextlib
import os
import shutil
import stat
import subprocess
from collections.abc import Collection, Iterator

_IN_ONE_READ = 1 << 20


def walk(root: str, skipping: Collection[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """All but the folders, by path from the root. What its owner has locked is unlocked, so that it can be read."""
    folders = [("", os.lstat(root))] if os.path.lexists(root) else []
    while folders:
        prefix, status = folders.pop()
        if not stat.S_ISDIR(status.st_mode):
            continue
        if status.st_mode & 0o700 != 0o700:
            os.chmod(f"{root}/{prefix}", status.st_mode | 0o700)
        for entry in list(os.scandir(f"{root}/{prefix}")):
            status = entry.stat(follow_symlinks=False)
            if not stat.S_ISDIR(status.st_mode):
                if stat.S_ISREG(status.st_mode) and not status.st_mode & 0o400:
                    os.chmod(entry, status.st_mode | 0o400)
                yield prefix + entry.name, status
            elif entry.name not in skipping:
                folders.append((f"{prefix}{entry.name}/", status))


def folders_in(root: str, skipping: Collection[str] = ()) -> set[str]:
    found: set[str] = set()
    for parent, folders, _ in () if os.path.islink(root) else os.walk(root):
        folders[:] = [name for name in folders if name not in skipping and not os.path.islink(f"{parent}/{name}")]
        found.update(f"{parent}/{name}"[len(root) + 1 :] for name in folders)
    return found


def copy_file(source: str, target: str) -> os.stat_result:
    """Makes a new, writable file with the source's time, and returns its status."""
    reading = os.open(source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        status = os.fstat(reading)
        writing = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, status.st_mode & 0o777 | 0o600)
        try:
            # One read and one write are twice as quick as the library's copy, and most files are small.
            if status.st_size > _IN_ONE_READ or os.write(writing, os.read(reading, status.st_size)) < status.st_size:
                shutil.copyfile(source, target)
            os.utime(writing, ns=(status.st_atime_ns, status.st_mtime_ns))
            return os.fstat(writing)
        finally:
            os.close(writing)
    finally:
        os.close(reading)


def same_bytes(first: str, second: str) -> bool:
    """`filecmp` would answer from its cache for a file whose time was set back."""
    with open(first, "rb", buffering=0) as one, open(second, "rb", buffering=0) as other:
        while (chunk := one.read(_IN_ONE_READ)) == other.read(_IN_ONE_READ):
            if not chunk:
                return True
    return False


def remove_tree(folder: str, *, large: bool = False) -> None:
    """A `large` one is left to `rm`, which does not contend for Python's lock."""
    with contextlib.suppress(OSError, RecursionError):
        if not large:
            shutil.rmtree(folder)
            return
    # Tools such as Go leave read-only folders behind, and a tree may be deeper than Python can go.
    script = 'rm -rf "$1" || { chmod -R u+rwx "$1"; rm -rf "$1"; }'
    subprocess.run(["/bin/sh", "-c", script, "sh", folder], capture_output=True, process_group=0)
