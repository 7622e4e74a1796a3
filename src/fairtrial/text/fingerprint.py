"""Hashes of the files and folders that a suite depends on."""

import hashlib
import os
from pathlib import Path

from fairtrial.errors import BadInput
from fairtrial.text.values import sha256, to_json

NEVER_COPIED = frozenset({".git", ".fairtrial", "__pycache__"})
"""History and earlier runs can hold the answers, and caches are no part of the work."""


def children(folder: Path) -> list[Path]:
    """What counts as the folder's content, for its hash and for a copy that must have the same hash."""
    return sorted(child for child in folder.iterdir() if child.name not in NEVER_COPIED)


def fingerprint(path: Path) -> str:
    try:
        if not path.is_dir():
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        return sha256(to_json([(ascii(child.name), _child(child)) for child in children(path)]))
    except OSError as error:
        raise BadInput(f"{error.filename}: cannot be read: {error.strerror}.") from None


def _child(path: Path) -> str:
    if path.is_symlink():
        return f"link {os.readlink(path)!a}"
    return fingerprint(path) if path.is_dir() or path.is_file() else "special"
