"""The cases of one run: read once, checked, narrowed, ordered, and spooled to disk so that memory stays flat."""

import contextlib
import hashlib
import tempfile
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice
from typing import IO, Any

import msgspec

from fairtrial.errors import BadInput, Problems, Unusable, suggest
from fairtrial.records.runs import MAX_TRIALS, CaseCounts
from fairtrial.records.trials import Case, Rejected, has_tag
from fairtrial.suite import about
from fairtrial.suite.inspection import Inspector
from fairtrial.suite.load import Suite
from fairtrial.suite.sources import Draft, read_drafts
from fairtrial.targets.recorded import Recorded
from fairtrial.text.rejections import describe_rejected
from fairtrial.text.templates import names_in
from fairtrial.text.values import digest, sorted_json, to_json

_decode = msgspec.json.Decoder(Case).decode


class CaseSet:
    """A sequence of the cases that will run. Raises BadInput if the suite's cases cannot be read."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.inspector = Inspector(suite)
        self.rejected: list[Rejected] = []
        self._spool: IO[bytes] = tempfile.TemporaryFile(buffering=1 << 14)  # noqa: SIM115
        self._starts = array("Q", [0])
        self._labels: list[tuple[str, ...]] = []
        self._content = hashlib.sha256()
        self._recorded = _recorded_columns(suite)
        self._read = self._rows = 0
        self._tags_met: set[str] = set()
        try:
            self._order = self._narrowed(self._load())
            self._spool.flush()
        except OSError as error:
            raise BadInput(f"{error.filename or tempfile.gettempdir()}: {error.strerror}.") from None
        self.checks = self.inspector.check_uses(Counter(self._labels[position] for position in self._order))
        left_out = self._read - len(self) - len(self.rejected)
        rows = self._rows if self._rows != self._read else None
        self.counts = CaseCounts(self._read, len(self), len(self.rejected), left_out, rows)
        self.digest = self._content.hexdigest()
        if len(self) * len(suite.arms) * suite.repeats > MAX_TRIALS:
            raise BadInput(f"{suite.at.file}: a run is limited to {MAX_TRIALS:,} trials.")
        if not self._order:
            raise BadInput(*describe_rejected(self.rejected), f"{suite.at.file}: there is no case that can run.")

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, index: int) -> Case:
        return _decode(self._line(self._order[index]))

    def __iter__(self) -> Iterator[Case]:
        return map(_decode, self.lines())

    def __del__(self) -> None:
        with contextlib.suppress(AttributeError, OSError):
            self._spool.close()

    def _line(self, position: int) -> bytes:
        self._spool.seek(self._starts[position])
        return self._spool.readline()

    def lines(self) -> Iterator[bytes]:
        return map(self._line, self._order)

    def follow(self, ids: Iterable[str]) -> None:
        """Puts these cases first, in this order. The others keep theirs."""
        ranks = {name: rank for rank, name in enumerate(ids)}
        ranked = [ranks.get(case.id, len(ranks)) for case in self]
        self._order = array("Q", (self._order[index] for index in sorted(range(len(self)), key=ranked.__getitem__)))

    def _load(self) -> dict[str, int]:
        """Spools the chosen cases that can run, and returns each id's position there, or -1."""
        problems, selection = Problems(), self.suite.selection
        positions: dict[str, int] = {}
        known_labels: dict[tuple[str, ...], tuple[str, ...]] = {}
        for draft in read_drafts(self.suite.spec.cases, self.suite.variables, problems):
            self._read += 1
            self._rows += len(draft.rows) if draft.rows else 1
            case_id, tags = draft.number, None
            try:
                scope = self._scope(draft) if about.has_templates(draft) else draft.vars
                if draft.problem:
                    raise Unusable(draft.problem)
                if draft.source.where and not about.is_wanted(draft, draft.source.where, scope):
                    continue
                case_id = about.case_id(draft, scope)
                if case_id in positions:
                    problems.found.append(self._repeated(case_id, draft, positions[case_id]))
                    continue
                positions[case_id] = -1
                tags = about.tags(draft, scope)
                if not selection.narrows_cases or self._chosen(case_id, tags):
                    labels = self._keep(draft, case_id, tags, scope)
                    positions[case_id] = len(self._labels)
                    self._labels.append(known_labels.setdefault(labels, labels))
            except Unusable as error:
                if self._chosen(case_id, tags):
                    self.rejected.append(Rejected(case_id, draft.place, str(error).rstrip("."), tags))
        problems.found += self._unmet_selection(positions)
        problems.found[20:] = [f"... and {len(problems.found) - 20:,} more."] if len(problems.found) > 20 else []
        problems.stop()
        return positions

    def _scope(self, draft: Draft) -> dict[str, Any]:
        return {**self.inspector.makers[0].under, **draft.vars, **(self.suite.selection.vars or {})}

    def _unmet_selection(self, ids: Collection[str]) -> Iterator[str]:
        selection = self.suite.selection
        yield from (f"--tag: no case has the tag `{tag}`." for tag in selection.tags if tag not in self._tags_met)
        for pattern in selection.cases:
            if not any(_matches(name, pattern) for name in ids):
                yield f"--case: there is no case `{pattern}`. {suggest(pattern, islice(ids, 5000))}"

    def _repeated(self, case_id: str, draft: Draft, position: int) -> str:
        first = "by an earlier case"
        if position >= 0:
            first = f"at {_decode(self._line(position)).place}"
            self._spool.seek(self._starts[-1])
        return f"{draft.place}: the case id `{case_id}` is already used {first}. Give each case its own."

    def _chosen(self, case_id: str, tags: dict[str, str] | None) -> bool:
        """Tags of one name are alternatives; those of different names must all hold. Unknown tags may hold."""
        selection = self.suite.selection
        met = [wanted for wanted in selection.tags if tags is None or has_tag(tags, wanted)]
        self._tags_met.update(met)
        if selection.cases and not any(_matches(case_id, pattern) for pattern in selection.cases):
            return False
        return {wanted.partition("=")[0] for wanted in met} == {wanted.partition("=")[0] for wanted in selection.tags}

    def _keep(self, draft: Draft, case_id: str, tags: dict[str, str], scope: dict[str, object]) -> tuple[str, ...]:
        if draft.inline and draft.inline.rejected:
            raise Unusable(draft.inline.rejected)
        asked = draft.rows or draft.vars
        if self._recorded and isinstance(asked, dict):
            asked = {name: value for name, value in asked.items() if name not in self._recorded}
        content = hashlib.sha256(sorted_json((asked, draft.own))).hexdigest()[:16]
        case = Case(
            case_id,
            draft.place,
            draft.vars,
            content,
            (),
            case_id is draft.number,
            tags or None,
            draft.own,
            draft.folder,
            draft.rows,
            about.known_failure(draft, scope),
            bool(draft.inline and draft.inline.reset),
        )
        keys, labels = self.inspector.inspect(case)
        msgspec.structs.force_setattr(case, "keys", keys)
        self._starts.append(self._starts[-1] + self._spool.write(to_json(case) + b"\n"))
        self._content.update((content + case_id).encode())
        return labels

    def _narrowed(self, positions: dict[str, int]) -> "range | array[int]":
        """The order of the cases. A seeded order depends on each id alone, so a longer prefix holds a shorter one."""
        selection, seed = self.suite.selection, self.suite.seed
        if not (selection.limit or selection.shuffled):
            return range(len(self._labels))
        ids = [*(name for name, position in positions.items() if position >= 0), *(r.id for r in self.rejected)]
        chosen = sorted(ids, key=lambda name: digest((seed, name)))[: selection.limit]
        within = set(chosen)
        self.rejected = [case for case in self.rejected if case.id in within]
        return array("Q", (positions[name] for name in chosen if positions.get(name, -1) >= 0))


def _recorded_columns(suite: Suite) -> set[str]:
    """Columns that hold a recorded output are the answer, and no part of what makes the case this case."""
    answers = names_in([arm.target for arm in suite.all_arms if isinstance(arm.target, Recorded)])
    return answers - names_in([suite.spec.checks, suite.spec.input])


def _matches(case_id: str, pattern: str) -> bool:
    return case_id == pattern or fnmatchcase(case_id, pattern)
