"""The grid of cases on a run's page: what assets/cases.js needs, either embedded in the page or served to it."""

from collections.abc import Iterable
from typing import Any

from msgspec import Raw

from fairtrial.analysis.conclusions import spared
from fairtrial.analysis.diff import SincePrevious
from fairtrial.analysis.grid import VERDICTS
from fairtrial.analysis.results import Results
from fairtrial.records.trials import Case, Rejected
from fairtrial.report.case_list import KINDS, CaseList
from fairtrial.report.case_view import MAX_REPEATS, MAX_TEXT, CaseView, CaseViews, preview
from fairtrial.report.page import Html, data_block, join, mono, note, tag
from fairtrial.store.index import TrialIndex
from fairtrial.text.printable import printable
from fairtrial.text.values import plural, to_json

SEARCH_ALL = "cases, outputs and transcripts"
MAX_ROWS = 20_000
MAX_BYTES = 20 << 20
"""Of trials in one file: it should still open at once, and fit an e-mail."""


class CaseGrid:
    def __init__(self, results: Results, previous: SincePrevious | None) -> None:
        self.results = results
        self.listed = CaseList(results.tally.grid, previous, spared(results.summary))
        self.views = CaseViews(TrialIndex(results.run))

    def view(self, index: int, case: Case | Rejected) -> CaseView:
        return self.views.of(index, case, self.listed.letters(index))

    def row(self, index: int, case: Case | Rejected) -> dict[str, Any]:
        listed = self.listed
        return {
            "index": index,
            "id": case.id,
            "name": printable(case.id),
            "letters": listed.letters(index),
            "kinds": listed.kinds[index],
            "preview": preview(case),
        }

    def cases(self) -> Iterable[Case | Rejected]:
        """In the order of their index."""
        yield from self.results.run.cases()
        yield from self.results.run.manifest.rejected

    def served(self, searched: str) -> Html:
        """A grid that asks the viewer for its rows. `searched` says what the viewer's search looks at."""
        return self._html(searched)

    def embedded(self) -> tuple[Html, Html]:
        """A grid that holds as much as fits, in reading order, and says what did not; and its rows."""
        order, room, rows, bare = self.listed.order[:MAX_ROWS], MAX_BYTES, [], 0
        wanted = set(order)
        cases = {index: case for index, case in enumerate(self.cases()) if index in wanted}
        for index in order:
            view = self.view(index, cases[index]) if room > 0 else None
            rows.append(self.row(index, cases[index]))
            if view and len(encoded := to_json(view)) <= MAX_BYTES:
                rows[-1]["view"] = Raw(encoded)
                room -= len(encoded)
            else:
                bare += 1
        left_out = self._left_out(bare, len(self.listed.order) - len(order))
        return join(left_out, self._html(SEARCH_ALL)), data_block("case-rows", rows)

    def _left_out(self, bare: int, unlisted: int) -> Html | None:
        said = [
            bare
            and f"The trials of {plural(bare, 'case')}, last in this order, are left out; their verdicts are here.",
            unlisted and f"{plural(unlisted, 'more case')}, last in this order, are not listed.",
            self.views.shortened
            and f"Texts over {MAX_TEXT:,} characters, and repeats past {MAX_REPEATS}, are shortened where marked.",
        ]
        lines = [f"{line} " for line in said if line]
        whole = ["Every figure above counts the whole run, and ", mono("fairtrial view"), " shows every case."]
        return note("This run is too large for one file. ", lines, whole, tone="info") if lines else None

    def _html(self, searched: str) -> Html:
        listed = self.listed
        data = {
            "arms": self.results.run.manifest.arms,
            "verdicts": {chr(letter): verdict for letter, verdict in VERDICTS.items()},
            "counts": {kind: len(listed.of_kind(kind)) for kind in ("all", *KINDS)},
            "searched": searched,
        }
        without_script = tag("noscript", note("The grid of cases needs JavaScript."))
        return join(tag("div", without_script, id="case-grid"), data_block("case-data", data))
