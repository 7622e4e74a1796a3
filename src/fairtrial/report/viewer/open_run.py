"""A run that the viewer has read and checked, from which any page of its cases comes at once."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import msgspec

from fairtrial.analysis.diff import since_previous
from fairtrial.analysis.results import load_results
from fairtrial.experiment.afterwards import with_what_followed
from fairtrial.records.trials import Case, Rejected
from fairtrial.report.case_grid import SEARCH_ALL, CaseGrid
from fairtrial.report.case_view import CaseView
from fairtrial.report.run_page import run_parts
from fairtrial.report.viewer.shelf import stamp_of
from fairtrial.store.reader import decode

_SEARCHED_WHOLE = 20 << 20
"""Of a run with more bytes than this, only the start of each case is searched."""
_SEARCHED_START = 200


class OpenRun:
    def __init__(self, folder: Path) -> None:
        self.results = results = with_what_followed(load_results(folder))
        previous, manifest = since_previous(results), results.run.manifest
        self.grid = CaseGrid(results, previous)
        self._lines = lru_cache(8)(lambda name: results.run.blobs.get(name).rstrip().split(b"\n"))
        self._starts = [0, *accumulate(len(self._lines(name)) for name in manifest.case_blobs)]
        self._heads = list(map(_head, self.grid.cases())) if stamp_of(folder).size > _SEARCHED_WHOLE else None
        searched = "ids, tags and the start of variables" if self._heads else SEARCH_ALL
        self.parts = run_parts(results, previous, self.grid.served(searched))

    def _case(self, index: int) -> Case | Rejected:
        manifest = self.results.run.manifest
        if index >= manifest.counts.kept:
            return manifest.rejected[index - manifest.counts.kept]
        blob = bisect_right(self._starts, index) - 1
        name = manifest.case_blobs[blob]
        return decode(self._lines(name)[index - self._starts[blob]], Case, f"blobs/{name}")

    def view(self, index: int) -> CaseView:
        return self.grid.view(index, self._case(index))

    @cached_property
    def _texts(self) -> list[str]:
        cases = enumerate(self.grid.cases())
        views = (_words([case.id, msgspec.to_builtins(self.grid.view(index, case))]).lower() for index, case in cases)
        return self._heads or list(views)

    def find(self, kind: str, search: str) -> Sequence[int]:
        found = self.grid.listed.of_kind(kind)
        if not search:
            return found
        texts, search = self._texts, search.lower()
        return [index for index in found if search in texts[index]]

    def named(self, case: str) -> Sequence[int]:
        ids = self.results.tally.grid.ids
        return [ids.index(case)] if case in ids else []

    def rows(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        return [self.grid.row(index, self._case(index)) for index in indices]


def _words(value: Any) -> str:
    if isinstance(value, dict | list | tuple):
        return "\n".join(map(_words, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""


def _head(case: Case | Rejected) -> str:
    values = case.vars.values() if isinstance(case, Case) else [case.reason]
    tags = [f"{name}={value}" for name, value in case.tags.items()] if case.tags else []
    return "\n".join([case.id, *tags, "\n".join(map(str, values))[:_SEARCHED_START]]).lower()
