"""The suite and its files, packed in pieces that are named by their hash, and laid out again on a worker."""

import itertools
import os
import pickle
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fairtrial.engine.cluster.luggage import guessed, history_of, is_private, repositories, stated
from fairtrial.errors import BadInput
from fairtrial.records.runs import Selection
from fairtrial.records.trials import Case
from fairtrial.sandbox.pickled import functions_in
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.load import Suite
from fairtrial.text.binding import At, overlay
from fairtrial.text.fingerprint import children, fingerprint
from fairtrial.text.values import sha256

PIECE = 4 << 20
SAMPLE = 200


class Entry(Struct, frozen=True, array_like=True):
    """A file, a link or else a folder, by its absolute path on the coordinator."""

    path: bytes
    pieces: list[str] | None = None
    executable: bool = False
    link: bytes | None = None


class Shipment(Struct, frozen=True):
    written: bytes
    """The suite without its cases, which as parsed still knows its lines, and the cases' functions: pickled."""
    file: str
    folder: str
    selection: Selection
    accepting: bool
    entries: list[Entry]
    fingerprints: dict[str, str]
    sample: list[Case]
    """Enough of the cases to tell what a worker lacks."""


class Packer:
    def __init__(self, cases: CaseSet) -> None:
        suite, site = cases.suite, cases.inspector.site
        self.places: dict[str, tuple[Path, int]] = {}
        """For each piece, its file and where it starts."""
        inputs, checkouts = sorted(site.inputs), repositories(cases)
        self.withheld: set[Path] = set()
        """Files that may hold credentials, and that only the code names."""
        guesses = guessed(inputs, suite)
        sure = stated(inputs, guesses, cases).union(*map(history_of, checkouts))
        entries = [Entry(bytes(folder)) for folder in checkouts]
        entries += [entry for path in sorted(sure) for entry in self._entries(path, wary=False)]
        entries += [entry for path in sorted(guesses - sure) for entry in self._entries(path, wary=True)]
        self.withheld -= {Path(os.fsdecode(entry.path)) for entry in entries}
        self.shipment = Shipment(
            pickle.dumps((overlay(suite.written, {"cases": [{}]}), list(functions_in(suite.written["cases"])))),
            suite.at.file,
            str(suite.folder),
            suite.selection,
            suite.at.accepting,
            list({entry.path: entry for entry in entries}.values()),
            dict.fromkeys(map(str, checkouts), "") | {str(path): site.fingerprint(path) for path in inputs},
            _sample(cases),
        )

    def _entries(self, path: Path, *, wary: bool) -> Iterator[Entry]:
        if wary and is_private(path):
            self.withheld.add(path)
        elif path.is_dir():
            yield Entry(bytes(path))
            for child in children(path):
                if child.is_symlink():
                    yield Entry(bytes(child), link=os.readlink(bytes(child)))
                else:
                    yield from self._entries(child, wary=wary)
        elif path.is_file():
            with open(path, "rb") as file:
                pieces = [sha256(piece) for piece in iter(lambda: file.read(PIECE), b"")]
            self.places |= {name: (path, number * PIECE) for number, name in enumerate(pieces)}
            yield Entry(bytes(path), pieces, os.access(path, os.X_OK))

    def parcels(self, names: Iterable[str]) -> Iterator[list[bytes]]:
        """These pieces, a few megabytes at a time."""
        parcel, size = [], 0
        for name in names:
            path, start = self.places[name]
            with open(path, "rb") as file:
                parcel.append(piece := os.pread(file.fileno(), PIECE, start))
            if sha256(piece) != name:
                raise BadInput(f"{path}: changed since the run began.")
            if (size := size + len(piece)) >= PIECE:
                yield parcel
                parcel, size = [], 0
        if parcel:
            yield parcel


def _sample(cases: CaseSet) -> list[Case]:
    """The first cases, and one for each check that has prerequisites."""
    sample = list(itertools.islice(cases, SAMPLE))
    wanted = {str(call.vars.get("id")) for _, call in cases.inspector.needs.values()} - {case.id for case in sample}
    return sample + [case for case in cases if case.id in wanted] if wanted else sample


class Mirror:
    """The coordinator's files on a worker: the same tree, under another root, so that relative paths hold."""

    def __init__(self, shipment: Shipment, root: Path, store: Path) -> None:
        self.shipment, self.root = shipment, root
        self.folder = self._under(shipment.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._moved: dict[str, str] = {}
        for entry in sorted(shipment.entries, key=lambda entry: entry.link is not None):
            self._lay(entry, store)

    def _under(self, path: str | bytes) -> Path:
        return self.root / os.fsdecode(path).lstrip("/")

    def _lay(self, entry: Entry, store: Path) -> None:
        path = self._under(entry.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        if entry.pieces is not None:
            with open(path, "wb") as file:
                file.writelines((store / name).read_bytes() for name in entry.pieces)
            path.chmod(0o755 if entry.executable else 0o644)
        elif entry.link is None:
            path.mkdir(exist_ok=True)
        elif not os.path.lexists(path):
            os.symlink(entry.link, path)

    def suite(self) -> Suite:
        shipment = self.shipment
        at = At(shipment.file, self.folder, set(), line=1, accepting=shipment.accepting)
        # Cases find their functions by name, for as long as these are held.
        written, self._functions = pickle.loads(shipment.written)
        return Suite(self._relocated(written), at, None, shipment.selection)

    def case(self, case: Case) -> Case:
        if case.own is None or '"/' not in case.own:
            return case
        return replace(case, own=re.sub(r'(?<=")/[^"\\]*(?="[^:])', lambda found: self._here(found[0]), case.own))

    def _relocated(self, value: Any) -> Any:
        if isinstance(value, dict | list):
            for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
                value[key] = self._relocated(item)
        return self._here(os.fspath(value)) if type(value) is str or isinstance(value, Path) else value

    def _here(self, text: str) -> str:
        """An absolute path to one of the suite's files leads to the copy, unless this machine has the very same."""
        if not text.startswith("/") or (path := os.path.normpath(text)) not in self.shipment.fingerprints:
            return text
        if path not in self._moved:
            wanted = self.shipment.fingerprints[path]
            same = wanted and os.path.exists(path) and fingerprint(Path(path)) == wanted
            self._moved[path] = path if same else str(self._under(path))
        return self._moved[path]
