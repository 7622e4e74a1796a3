"""Builds the calibration set, the same bytes each time: four small programs, each clean and with planted defects.

A defect is one replacement within one line, so the other labels keep their line numbers.
"""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from fairtrial.errors import BadInput
from fairtrial.review.findings import Severity
from fairtrial.text.fingerprint import NEVER_COPIED
from fairtrial.text.values import sha256, to_json
from fairtrial.text.yamlfile import load_yaml

LABELS, PROJECTS = "labels.json", "projects"
_VARIANTS, _DEFECTS_EACH = 5, 4
_POINTS = {Severity.BLOCKER: 20, Severity.MAJOR: 8, Severity.MINOR: 2.5}


class Label(Struct, frozen=True):
    at: str
    """`path:line`."""
    severity: str
    title: str


class Labelled(Struct, frozen=True):
    family: str
    profile: str
    evidence: list[Any]
    defects: list[Label]
    passes: bool
    score: float
    """What Spearman is taken against: 100 less points for each defect, unless people's scores are put here."""


class Labels(Struct, frozen=True):
    projects: dict[str, Labelled]


class _Defect(NamedTuple):
    severity: Severity
    title: str
    file: str
    good: str
    bad: str


class _Base(Struct):
    profile: str
    evidence: list[Any]
    files: dict[str, str]
    defects: list[_Defect]
    one_each: list[_Defect] = []


def build() -> tuple[Labels, dict[str, bytes]]:
    """The labels, and every file of the set by its path."""
    projects, files = {}, dict[str, bytes]()
    for path in sorted(Path(__file__).with_name("bases").glob("*.yaml")):
        base = msgspec.convert(load_yaml(path), _Base)
        # Overlapping windows over defects in order of severity give projects from very bad to nearly fine.
        windows = [
            (base.defects * 2)[2 * n : 2 * n + _DEFECTS_EACH] + base.one_each[n : n + 1] for n in range(_VARIANTS)
        ]
        for number, defects in enumerate([[], *windows]):
            # The name must not tell a reviewer which ones are clean.
            name = f"{path.stem}-{sha256(f'{path.stem} {number}'.encode())[:4]}".replace("injection", "tool")
            texts, labels = _planted(base, defects)
            score = max(0, 100 - sum(_POINTS[defect.severity] for defect in defects))
            projects[name] = Labelled(path.stem, base.profile, base.evidence, labels, not defects, score)
            files |= {f"{PROJECTS}/{name}/{file}": text.encode() for file, text in texts.items()}
    whole = Labels(dict(sorted(projects.items())))
    return whole, files | {LABELS: msgspec.json.format(to_json(whole), indent=1) + b"\n"}


def _planted(base: _Base, defects: list[_Defect]) -> tuple[dict[str, str], list[Label]]:
    texts, labels = dict(base.files), []
    for defect in defects:
        before, after = texts[defect.file].split(defect.good)
        texts[defect.file] = before + defect.bad + after
        line = before.count("\n") + 1
        labels.append(Label(f"{defect.file}:{line}", defect.severity, defect.title))
    return texts, labels


def differences(folder: Path) -> list[str]:
    """How a folder differs from the set."""
    wanted, found = build()[1], _present(folder)
    problems = [f"{name}: missing" for name in wanted.keys() - found]
    problems += [f"{name}: not part of the set" for name in found - wanted.keys()]
    problems += [f"{name}: changed" for name in found & wanted.keys() if (folder / name).read_bytes() != wanted[name]]
    return sorted(problems)


def _present(folder: Path) -> set[str]:
    paths = [path.relative_to(folder) for path in (folder / LABELS, *(folder / PROJECTS).rglob("*")) if path.is_file()]
    return {path.as_posix() for path in paths if NEVER_COPIED.isdisjoint(path.parts)}


def generate(folder: Path) -> Labels:
    if edited := [problem for problem in differences(folder) if not problem.endswith(": missing")]:
        raise BadInput(f"{folder}/{edited[0]}. Nothing is overwritten: remove it, or choose an empty folder.")
    labels, files = build()
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return labels
