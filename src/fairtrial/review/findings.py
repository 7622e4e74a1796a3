"""Findings: when two are the same, which one is kept, and whether their citations lead anywhere."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

PROJECT_FOLDER, EVIDENCE_FOLDER = "project", "evidence"
"""Where a reviewer's workspace holds the snapshot and this round's evidence."""
Lines = Mapping[str, int]
"""How many lines each file has that may be cited."""

_SEVERITY = "blocker|major|minor"
_PREFIX = re.compile(rf"\W*?(?:f-?\d+\b|[\[(]\s*(?P<framed>{_SEVERITY})\s*[\])]|(?P<bare>{_SEVERITY})\s*:)", re.I)
_CITATION = re.compile(r"(?<![\w./\\@+~-])([\w./\\@+~-]++):(\d{1,9})(?!\d)")
_LONGEST_PATH = 255


class Severity(StrEnum):
    BLOCKER = "BLOCKER"
    MAJOR = "MAJOR"
    MINOR = "MINOR"


_WEIGHT = {Severity.BLOCKER: 2, Severity.MAJOR: 1, Severity.MINOR: 0}


class Finding(Struct, frozen=True):
    severity: Severity
    title: str
    evidence: str = ""
    fix: str = ""
    supported: bool = False
    supported_by: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()
    """Each `path:line` in the evidence."""
    points_nowhere: tuple[str, ...] = ()
    """The citations that name no line of the snapshot."""

    @property
    def severe(self) -> bool:
        return self.severity is not Severity.MINOR

    @property
    def place(self) -> str:
        return self.citations[0] if self.citations else ""

    def __str__(self) -> str:
        return f"[{self.severity}] {split_prefixes(self.title)[1]}" + (f" ({self.place})" if self.place else "")


def split_prefixes(title: str) -> tuple[Severity | None, str]:
    """The severity that prefixes such as `F1` and `[BLOCKER]` state, and the title without them."""
    stated, start = None, 0
    while found := _PREFIX.match(title, start):
        word, start = found["framed"] or found["bare"], found.end()
        stated = stated or (Severity(word.upper()) if word else None)
    return stated, (title[start:].lstrip(" \t.:)]*-–—") if start else title) or title


def normalised(title: str) -> str:
    """Without prefixes, case, spacing and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", split_prefixes(title)[1]).casefold()))


def cited(finding: Finding, lines: Lines) -> Finding:
    """The finding with its citations read, and checked against the snapshot."""
    places = dict.fromkeys(_places(finding.evidence, lines))
    return replace(
        finding,
        citations=tuple(f"{path}:{line}" for path, line in places),
        points_nowhere=tuple(f"{path}:{line}" for path, line in places if not 1 <= line <= lines.get(path, 0)),
    )


def _places(text: str, lines: Lines) -> Iterator[tuple[str, int]]:
    for found in _CITATION.finditer(text):
        word = found[1]
        # A path may hold spaces or brackets, so the longest ending that names a file is taken.
        before = text[max(0, found.start() - _LONGEST_PATH) : found.start()]
        endings = (before[gap.end() :] + word for gap in re.finditer(r"^|[\s`'\"(\[]", before))
        path = next(filter(None, (_known(ending, lines) for ending in (*endings, word))), None)
        if path or (re.search(r"[./][^\W\d]", word) and not word.startswith("//")):
            yield path or posixpath.normpath(word.replace("\\", "/")), int(found[2])


def _known(written: str, lines: Lines) -> str | None:
    path = posixpath.normpath(written.replace("\\", "/"))
    inside = f"/{path}".partition(f"/{PROJECT_FOLDER}/")[2] if " " not in path.partition("/")[0] else ""
    return next((name for name in (path, inside) if name in lines), None)


def merge(findings: Iterable[Finding]) -> list[Finding]:
    """One of each, the worst first. Their order does not matter."""
    groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[normalised(finding.title), finding.place].append(finding)
    merged = [_best_of(group) for _, group in sorted(groups.items())]
    return sorted(merged, key=lambda finding: (not finding.supported, -_WEIGHT[finding.severity]))


def _best_of(same: list[Finding]) -> Finding:
    same = sorted(same, key=lambda f: (f.supported, _WEIGHT[f.severity], len(f.evidence), f.evidence, f.title, f.fix))
    return replace(
        same[-1],
        fix=next((finding.fix for finding in reversed(same) if finding.fix), ""),
        supported_by=tuple(sorted({name for finding in same for name in finding.supported_by})),
    )
