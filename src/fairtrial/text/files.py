"""Opens the text files that users save."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairtrial.errors import BadInput

MAX_TEXT = 256 << 20


@contextmanager
def open_text(path: Path, name: str | None = None, encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
    """Opens UTF-8, UTF-16 or the stated encoding, gzipped or not, with line ends left as they are."""
    name = name or str(path)
    opener: Any = open
    faults: tuple[type[Exception], ...] = (OSError, EOFError)
    if path.suffix.lower() == ".gz":
        import gzip
        import zlib

        opener, faults = gzip.open, (*faults, zlib.error)
    try:
        with opener(path, "rb") as raw:
            yield io.TextIOWrapper(raw, encoding or json.detect_encoding(raw.peek(4)[:4]), newline="")
    except UnicodeError as error:
        raise BadInput(
            f"{name}: this is not {encoding or 'UTF-8'} text ({getattr(error, 'reason', error)}). Save it as UTF-8, "
            "or name the encoding of a table: `encoding: cp1252` in a suite, `--encoding cp1252` on the command line."
        ) from None
    except faults as error:
        raise BadInput(f"{name}: cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def read_text(path: Path, name: str | None = None, encoding: str | None = None, limit: int = MAX_TEXT) -> str:
    with open_text(path, name, encoding) as stream:
        text = stream.read(limit + 1)
    if len(text) > limit:
        raise BadInput(f"{name or path}: the file is over the limit of {limit >> 20} MiB.")
    return text
