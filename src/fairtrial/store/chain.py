"""The hash chain of trials.jsonl, and the seal that closes it.

A line is a trial's JSON object with `hash` put first: the SHA-256 of the previous line's hash (in hex) followed
by the object without `hash`. The chain starts from the hash of manifest.json.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from fairtrial.errors import BrokenSeal
from fairtrial.records.evidence import Record
from fairtrial.text.values import sha256, to_json

_REST = 75


class Seal(Record, frozen=True):
    digest: str
    manifest: str
    trials: int
    head: str
    summary: str
    blobs: list[str]
    edited: tuple[str, ...] = ()
    """Files of a sealed plan that were not, at the run's end, as they were at its start."""


def make_seal(manifest: str, trials: int, head: str, summary: str, blobs: list[str], edited: tuple[str, ...]) -> Seal:
    listed = manifest, trials, head, summary, blobs
    return Seal(sha256(to_json([*listed, *edited])), *listed, edited)


class Chain:
    def __init__(self, manifest_hash: str) -> None:
        self.head = manifest_hash.encode()
        self.count = 0
        self.size = 0
        """Bytes of the whole lines that `follow` has read."""

    def link(self, body: bytes) -> bytes:
        """The next line, for this JSON object."""
        self.head = head = hashlib.sha256(self.head + body).hexdigest().encode()
        self.count += 1
        return b'{"hash":"%b",%b\n' % (head, body[1:])

    def follow(self, path: Path) -> Iterator[bytes]:
        """Yields the lines not yet read, and raises at the first that does not fit. A torn last line is left."""
        with open(path, "rb", buffering=1 << 18) as file:
            file.seek(self.size)
            for line in file:
                if line[-1] != 10:
                    return
                if self.link(b"{" + line[_REST:-1]) != line:
                    raise BrokenSeal(
                        f"{path.name}:{self.count}: this line was edited, added or moved, or "
                        + ("the line before it was removed." if self.count > 1 else "manifest.json was changed.")
                    )
                self.size += len(line)
                yield line
