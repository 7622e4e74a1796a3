"""Logs and artifacts as forges serve them: zipped, stamped, and with each step's script echoed."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from fairtrial.records.verdicts import Cause
from fairtrial.targets.workflow.backend import Stopped

MAX_DOWNLOADED = 64 << 20
"""Bytes for a run's logs, and again for its artifacts, once unpacked."""
_MAX_MEMBERS, _MAX_NESTING = 10_000, 4
_STAMP = re.compile(r"(?m)^\ufeff?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z ?")
_OPENS, _CLOSES = ("##[group]", "::group::"), ("##[endgroup]", "::endgroup::")


class Allowance:
    """What may still be unpacked. Once it is `spent`, the evidence is cut off."""

    def __init__(self) -> None:
        self.bytes, self.members = MAX_DOWNLOADED, _MAX_MEMBERS
        self.spent = False

    def take(self, size: int) -> bool:
        self.bytes, self.members = self.bytes - size, self.members - 1
        self.spent = self.spent or self.bytes < 0 or self.members < 0
        return not self.spent


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def unzipped(data: bytes, allowance: Allowance, what: str) -> Iterator[tuple[str, bytes]]:
    """The files in the order of the numbers in their names, as far as the allowance goes."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in sorted(archive.infolist(), key=lambda member: _numbered(member.filename)):
                if not member.is_dir() and allowance.take(member.file_size):
                    with archive.open(member) as file:
                        yield member.filename, file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError) as error:
        raise Stopped(Cause.ENV_ERROR, f"{what} is not a whole ZIP file: {error}") from None


def _numbered(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def log_text(data: bytes, allowance: Allowance, what: str, nesting: int = 0) -> str:
    """A long step's log may be a ZIP file inside the job's."""
    if not is_zip(data):
        text = (
            data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
            if nesting or allowance.take(len(data))
            else ""
        )
        return text if text.endswith("\n") or not text else text + "\n"
    if nesting == _MAX_NESTING:
        allowance.spent = True
        return ""
    return "".join(log_text(part, allowance, what, nesting + 1) for _, part in unzipped(data, allowance, what))


def split_log(text: str) -> tuple[str, str]:
    """What the steps printed, and the scripts that the runner echoed, both without time stamps.

    An echo is a group that starts with `Run` and names its shell. A step's own group does not.
    """
    printed: list[str] = []
    echoed: list[str] = []
    opened = None
    for line in _STAMP.sub("", text).splitlines(keepends=True):
        printed.append(line)
        if line.startswith(_OPENS):
            opened = len(printed) - 1 if line.startswith(tuple(f"{mark}Run " for mark in _OPENS)) else None
        elif line.startswith(_CLOSES) and opened is not None:
            if any(inside.startswith("shell: ") for inside in printed[opened:]):
                echoed += printed[opened:]
                del printed[opened:]
            opened = None
    return "".join(printed), "".join(echoed)
