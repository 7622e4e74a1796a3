"""Reads a run, and never runs any code of its. Whatever is read has been checked against the chain and the seal."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from fairtrial.errors import BadInput, BrokenSeal, Problems
from fairtrial.records.runs import FORMAT, MAX_TRIALS, Artefact, Manifest
from fairtrial.records.trials import Case, Trial
from fairtrial.store.blobs import Blobs
from fairtrial.store.chain import Chain, Seal, make_seal
from fairtrial.text.values import sha256

_T = TypeVar("_T")


class _Version(msgspec.Struct):
    format: int


@cache
def _decoder(kind: Any) -> Any:
    return msgspec.json.Decoder(kind).decode


def decode(data: bytes, kind: type[_T], place: str) -> _T:
    try:
        record: _T = _decoder(cast(Any, kind))(data)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise BrokenSeal(f"{place}: not a valid record: {error}.") from None
    return record


def stored_cases(manifest: Manifest, blobs: Blobs) -> Iterator[Case]:
    for name in manifest.case_blobs:
        yield from decode(b"[%b]" % blobs.get(name).rstrip().replace(b"\n", b","), list[Case], f"blobs/{name}")


class StoredRun:
    """Opening checks the manifest against the seal; `trials` checks the chain; `verify` checks everything."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.blobs = Blobs(folder / "blobs")
        self.seal = decode(self._read("seal"), Seal, "seal") if (folder / "seal").exists() else None
        data = self._read("manifest.json")
        self.manifest_hash = sha256(data)
        if self.seal and self.seal != make_seal(*msgspec.structs.astuple(self.seal)[1:]):
            raise BrokenSeal("seal: its digest does not match what it lists.")
        if self.seal and self.seal.manifest != self.manifest_hash:
            raise BrokenSeal("manifest.json: changed since the run was sealed.")
        if (version := decode(data, _Version, "manifest.json").format) > FORMAT:
            raise BadInput(f"{folder}: the run has format {version}. Upgrade fairtrial, which reads up to {FORMAT}.")
        self.manifest = manifest = decode(data, Manifest, "manifest.json")
        planned = (manifest.counts.kept + len(manifest.rejected)) * len(manifest.arms) * manifest.repeats
        if not 0 < planned <= MAX_TRIALS or manifest.repeats < 1 or manifest.counts.kept < 0:
            raise BrokenSeal(f"manifest.json: a run holds from 1 to {MAX_TRIALS:,} trials.")

    @property
    def digest(self) -> str | None:
        """None until the run is sealed."""
        return self.seal.digest if self.seal else None

    def _read(self, name: str) -> bytes:
        if not (self.folder / name).is_file():
            raise BrokenSeal(f"{name}: the file is missing.")
        return (self.folder / name).read_bytes()

    def cases(self) -> Iterator[Case]:
        """The cases that were kept, in the order of their index."""
        return stored_cases(self.manifest, self.blobs)

    def lines(self) -> Iterator[bytes]:
        path, chain = self.folder / "trials.jsonl", Chain(self.manifest_hash)
        if not path.is_file():
            raise BrokenSeal("trials.jsonl: the file is missing.")
        yield from chain.follow(path)
        if not self.seal:
            return
        sealed = self.seal.trials
        if chain.count < sealed:
            raise BrokenSeal(f"trials.jsonl:{chain.count + 1}: lines were removed from here on; {sealed} were sealed.")
        if chain.count > sealed or chain.size != path.stat().st_size:
            raise BrokenSeal(f"trials.jsonl:{sealed + 1}: this line was added after the run was sealed.")
        if chain.head.decode() != self.seal.head:
            raise BrokenSeal("trials.jsonl: the lines were rewritten after the run was sealed.")

    def trials(self) -> Iterator[Trial]:
        """The trials as they ended. A large one is only an outline: see `whole`."""
        for line in self.lines():
            yield decode(line, Trial, "trials.jsonl")

    def whole(self, trial: Trial) -> Trial:
        return decode(self.blobs.get(trial.blob), Trial, f"blobs/{trial.blob}") if trial.blob else trial

    def copy_files(self, trial: Trial, put: Callable[[bytes], str]) -> None:
        """Gives another run the changed files of a whole trial that it takes over."""
        for file in (trial.evidence.files or {}).values():
            if file.blob:
                put(self.blobs.get(file.blob))

    def summary_json(self) -> bytes:
        """The stored summary of a sealed run."""
        data = self._read("summary.json")
        if not self.seal or sha256(data) != self.seal.summary:
            raise BrokenSeal("summary.json: changed since the run was sealed.")
        return data

    def artefact(self, artefact: Artefact) -> bytes:
        path = self.folder / "evidence" / Path(artefact.name).name
        fits = path.is_file() and path.stat().st_size == artefact.size
        if not fits or sha256(data := path.read_bytes()) != artefact.sha256:
            raise BrokenSeal(f"evidence/{artefact.name}: the file is missing, or was changed.")
        return data

    def verify(self, *, lines: bool = True) -> None:
        """Raises BrokenSeal with all that differs. A caller that reads all `trials` anyway may skip the lines."""
        problems, present = Problems(), self.blobs.names()
        for name in self.seal.blobs if self.seal else {*present, *self.manifest.case_blobs}:
            with problems:
                self.blobs.get(name)
        for artefact in self.manifest.artefacts:
            with problems:
                self.artefact(artefact)
        if self.seal:
            added = sorted(set(present) - set(self.seal.blobs))
            problems.found += [f"blobs/{name}: added after the run was sealed." for name in added]
            with problems:
                self.summary_json()
        with problems:
            for _ in self.lines() if lines else ():
                pass
        if problems.found:
            raise BrokenSeal(*problems.found)
