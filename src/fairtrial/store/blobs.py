"""Content by its SHA-256, compressed. What is read is checked against its name."""

import os
import re
from pathlib import Path

import zstandard

from fairtrial.errors import BrokenSeal
from fairtrial.text.values import sha256

MAX_BLOB = 256 << 20
_NAME = re.compile(r"[0-9a-f]{64}")


def write_whole(path: Path, data: bytes, *, durable: bool = False) -> None:
    """The file appears complete or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    with open(partial, "wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    os.replace(partial, path)


class Blobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, data: bytes) -> str:
        name = sha256(data)
        if not (self.folder / name).exists():
            write_whole(self.folder / name, zstandard.compress(data, 1))
        return name

    def get(self, name: str) -> bytes:
        if not _NAME.fullmatch(name) or not (self.folder / name).is_file():
            raise BrokenSeal(f"blobs/{name}: the blob is missing.")
        packed = (self.folder / name).read_bytes()
        try:
            if 0 <= zstandard.frame_content_size(packed) <= MAX_BLOB:
                data = zstandard.ZstdDecompressor().decompress(packed, allow_extra_data=False)
                if sha256(data) == name:
                    return data
        except zstandard.ZstdError:
            pass
        raise BrokenSeal(f"blobs/{name}: the blob was changed.")

    def names(self) -> list[str]:
        found = os.listdir(self.folder) if self.folder.is_dir() else []
        return sorted(name for name in found if not name.startswith("."))
