"""Writes a run. One process at a time holds it, lines are only appended, and the seal comes last."""

import fcntl
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import msgspec

from fairtrial.errors import BadInput
from fairtrial.records.runs import Manifest
from fairtrial.records.trials import Trial
from fairtrial.store.blobs import Blobs, write_whole
from fairtrial.store.chain import Chain, make_seal
from fairtrial.store.locate import HOME
from fairtrial.text.values import digest, sha256, to_json

LINE_LIMIT = 16 << 10
"""A larger trial goes to a blob, and its line keeps the verdicts and the numbers."""
CASE_BLOB_SIZE = 1 << 20


def _pretty(value: Any) -> bytes:
    return msgspec.json.format(to_json(value), indent=1) + b"\n"


class RunWriter:
    def __init__(self, folder: Path, run_id: str) -> None:
        self.folder = folder
        self.id = run_id
        self.blobs = Blobs(folder / "blobs")
        self.chain = Chain("")
        self._manifest_hash = ""
        self._pending: list[bytes] = []
        self._file = os.open(folder / "trials.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._file)
            raise BadInput(f"{folder}: another process is writing this run. Wait for it, or end it.") from None

    @classmethod
    def create(cls, runs: Path) -> Self:
        """A new run, hidden until `publish`, so that a kill never leaves one half set up."""
        now = time.time()
        run_id = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{int(now % 1 * 1000):03}{os.urandom(2).hex()}"
        try:
            (runs / f".{run_id}" / "blobs").mkdir(parents=True)
            if runs.parent.name == HOME and not (runs.parent / ".gitignore").exists():
                (runs.parent / ".gitignore").write_text("*\n")
        except OSError as error:
            raise BadInput(f"{runs}: cannot keep runs here: {error.strerror}. Choose a folder with --runs.") from None
        return cls(runs / f".{run_id}", run_id)

    @classmethod
    def reopen(cls, folder: Path, run_id: str) -> Self:
        """An unsealed run, less any torn last line."""
        writer = cls(folder, run_id)
        if (folder / "seal").exists():
            writer.close()
            raise BadInput(f"{folder}: another process has just finished this run.")
        writer._start_chain((folder / "manifest.json").read_bytes())
        for _ in writer.chain.follow(folder / "trials.jsonl"):
            pass
        os.ftruncate(writer._file, writer.chain.size)
        return writer

    def put_cases(self, lines: Iterable[bytes], mask: Callable[[bytes], bytes] = bytes) -> list[str]:
        """Stores cases, one JSON line each, masked many at a time, and returns the manifest's `case_blobs`."""
        names, chunk = [], bytearray()
        for line in lines:
            chunk += line
            if len(chunk) >= CASE_BLOB_SIZE:
                names.append(self.blobs.put(mask(bytes(chunk))))
                chunk.clear()
        return [*names, self.blobs.put(mask(bytes(chunk)))] if chunk else names

    def begin(self, manifest: Manifest) -> None:
        data = _pretty(manifest)
        write_whole(self.folder / "manifest.json", data)
        self._start_chain(data)

    def publish(self) -> None:
        self.flush()
        self.folder = self.folder.rename(self.folder.with_name(self.id))
        self.blobs = Blobs(self.folder / "blobs")

    def _start_chain(self, manifest: bytes) -> None:
        self._manifest_hash = sha256(manifest)
        self.chain = Chain(self._manifest_hash)

    def append(self, trial: Trial, encoded: bytes | None = None) -> None:
        """Queues a masked trial for `flush`. `encoded` is its JSON, if the caller has it already."""
        encoded = encoded or to_json(trial)
        if len(encoded) > LINE_LIMIT:
            encoded = to_json(_outline(trial, self.blobs.put(encoded)))
        self._pending.append(self.chain.link(encoded))
        if len(self._pending) > 4096:
            self.flush()

    def flush(self) -> None:
        data = memoryview(b"".join(self._pending))
        self._pending.clear()
        try:
            while data:
                data = data[os.write(self._file, data) :]
        except OSError:
            # Nothing may follow a torn line, even if space comes free again.
            self.close()
            raise

    def seal(self, summary: Any, edited: tuple[str, ...] = ()) -> str:
        """Closes the run for good, and returns its digest."""
        self.flush()
        os.fsync(self._file)
        data = _pretty(summary)
        write_whole(self.folder / "summary.json", data)
        head, blobs = self.chain.head.decode(), self.blobs.names()
        seal = make_seal(self._manifest_hash, self.chain.count, head, sha256(data), blobs, edited)
        write_whole(self.folder / "seal", _pretty(seal), durable=True)
        self.close()
        return seal.digest

    def close(self) -> None:
        if self._file >= 0:
            os.close(self._file)
        self._file = -1


def _outline(trial: Trial, blob: str) -> Trial:
    """The trial without its text."""
    replace = msgspec.structs.replace

    def numbers(evidence: Any) -> Any:
        kept = ("seconds", "exit_code", "status", "tokens", "cost", "metrics", "version", "cut")
        calls = evidence.tool_calls and [type(call)(call.name) for call in evidence.tool_calls]
        return type(evidence)(**{name: getattr(evidence, name) for name in kept}, tool_calls=calls)

    checks = [
        replace(
            check,
            expected=None,
            actual=None,
            reason=check.reason[:300],
            judgements=tuple(replace(judgement, reply=None) for judgement in check.judgements),
        )
        for check in trial.checks
    ]
    return replace(
        trial,
        evidence=numbers(trial.evidence),
        attempts=tuple(map(numbers, trial.attempts)),
        checks=checks,
        input=None,
        reason=trial.reason[:300],
        blob=blob,
        output_digest=digest(trial.evidence.output),
    )
