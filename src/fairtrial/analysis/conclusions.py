"""Three conclusions for outside readers, and the findings apart from them.

Only a PASS is ever `passed`. A note can move a failure among the other standings, and only once a person stands by it.
"""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property
from itertools import chain

from msgspec import Struct

from fairtrial.analysis.findings import SEVERITIES, Commands, Finding, Symptom, severity_of, symptom_of
from fairtrial.analysis.grid import LETTERS, row_verdict
from fairtrial.analysis.results import Results
from fairtrial.analysis.summary import Summary
from fairtrial.records.verdicts import Cause, Verdict
from fairtrial.store.index import TrialIndex
from fairtrial.store.triage import Blame, Note, read_notes, standing_notes

NO_DIMENSION = "other"
TRIAGED = frozenset({Verdict.FAIL, Verdict.FLAKY, Verdict.COMPILE_ERROR})
"""The verdicts that a note can class."""


class Conclusion(StrEnum):
    """The first three are the conclusions. A case with a finding has none of them."""

    PASSED = "passed"
    NO_ISSUE_FOUND = "no_issue_found"
    UNTESTABLE = "untestable"
    OPEN_FINDING = "open_finding"
    CONFIRMED_DEFECT = "confirmed_defect"


_MISSING = {
    Verdict.INCONCLUSIVE: "evidence that decides every check",
    Verdict.TIMEOUT: "an answer within the time-out",
    Verdict.ENV_ERROR: "a working environment",
    Verdict.NOT_CONFIGURED: "a prerequisite",
    Verdict.NO_RUN: "a run",
    Blame.ENVIRONMENT: "a working environment",
    Blame.CASE_FAULT: "a sound case",
}
_RISKS = {
    Conclusion.NO_ISSUE_FOUND: "It ran, but nothing proves that it works: a defect could have gone unseen.",
    Conclusion.UNTESTABLE: "It was not tested: any defect here is still unknown.",
}
_NOT_STARTED = Symptom(Cause.NO_RUN, "the trial never started")


class CaseConclusion(Struct, frozen=True, gc=False, omit_defaults=True):
    case: str
    arm: str
    dimension: str
    verdict: Verdict
    conclusion: Conclusion
    missing: str | None = None
    """The condition that was not met, for `no_issue_found` and `untestable`."""
    risk: str | None = None
    """What remains unknown, likewise: from the note, else the case's `risk` tag."""
    note: Note | None = None
    """It counts only if it is `confirmed`."""


class Conclusions(Struct, frozen=True):
    dimensions: dict[str, dict[str, dict[Conclusion, int]]]
    """Counts of cases by arm, then by the `dimension` tag. Each case counts once, and every conclusion is listed."""
    cases: list[CaseConclusion]
    defects: list[Finding]
    """Confirmed by a person; the most severe first."""
    open_findings: list[Finding]
    repairs: list[CaseConclusion]
    """The cases that a person found to be at fault themselves."""


def concluded(verdict: Verdict, note: Note | None) -> Conclusion:
    if verdict is Verdict.PASS:
        return Conclusion.PASSED
    if verdict not in TRIAGED:
        return Conclusion.NO_ISSUE_FOUND if verdict is Verdict.INCONCLUSIVE else Conclusion.UNTESTABLE
    if note is None or not note.confirmed:
        return Conclusion.OPEN_FINDING
    if note.blame in (Blame.PRODUCT_DEFECT, Blame.DOCS_GAP):
        return Conclusion.CONFIRMED_DEFECT
    cleared = note.blame is Blame.CASE_FAULT and note.moves_to == "no_issue_found"
    return Conclusion.NO_ISSUE_FOUND if cleared else Conclusion.UNTESTABLE


def spared(summary: Summary) -> range:
    """The cases, by index, that a valid early stop made unnecessary. They are no trials of the run."""
    early = summary.sequential
    return range(early.cases_run, early.cases_planned) if early and early.stopped_early else range(0)


def conclusions_of(results: Results, most: int | None = None) -> Conclusions:
    """Reads the notes beside the run, and its lines once if any trial did not pass.

    A report of a large run asks for only the first `most` open findings of each arm and severity. Its `cases` then
    hold only those that neither passed nor are open findings. The counts are always of the whole run.
    """
    reading, notes = _Reading(results), read_notes(results.run.folder)
    cases, dimensions = [], {}
    findings: dict[tuple[str, str | int], Finding] = {}
    for arm in results.run.manifest.arms:
        counts: Counter[tuple[str, Conclusion]] = Counter()
        listed: Counter[str] = Counter()
        for index, case in reading.cases(arm, standing_notes(notes, arm)):
            counts[case.dimension, case.conclusion] += 1
            if most is None or case.conclusion not in (Conclusion.PASSED, Conclusion.OPEN_FINDING):
                cases.append(case)
            elif case.conclusion is Conclusion.OPEN_FINDING:
                listed[severity := reading.severity(index, case)] += 1
                if listed[severity] > most:
                    continue
            if case.conclusion in (Conclusion.OPEN_FINDING, Conclusion.CONFIRMED_DEFECT):
                key = arm, case.note.id if case.note and case.note.confirmed else index
                if key not in findings:
                    findings[key] = reading.finding(index, case)
                findings[key].cases.append(case.case)
        names = sorted({name for name, _ in counts}, key=lambda name: (name == NO_DIMENSION, name))
        dimensions[arm] = {name: {kind: counts[name, kind] for kind in Conclusion} for name in names}
    ranked = sorted(findings.values(), key=lambda finding: SEVERITIES.index(finding.severity))
    return Conclusions(
        dimensions,
        cases,
        [finding for finding in ranked if finding.note and finding.note.confirmed],
        [finding for finding in ranked if not (finding.note and finding.note.confirmed)],
        [case for case in cases if case.note and case.note.confirmed and case.note.blame is Blame.CASE_FAULT],
    )


def _tags_by_case(results: Results) -> dict[int, dict[str, str]]:
    """A sheet may have `Dimension`, and both `Security` and `security`: the first spelling stands for all."""
    rejected = enumerate(results.run.manifest.rejected, results.tally.grid.kept)
    of_rejected = ((tag, [index]) for index, case in rejected for tag in (case.tags or {}).items())
    tags: dict[int, dict[str, str]] = {}
    spellings: dict[str, str] = {}
    for (name, value), indices in chain(results.tally.tagged.items(), of_rejected):
        if (name := name.lower()) in ("dimension", "risk", "severity", "priority"):
            spelling = spellings.setdefault(value.lower(), value)
            for index in indices:
                tags.setdefault(index, {})[name] = spelling
    return tags


class _Reading:
    """What the run holds on each case, by the case's place in the grid."""

    def __init__(self, results: Results) -> None:
        self.grid = grid = results.tally.grid
        self.run, self.commands, self.spared = results.run, Commands(results.run), spared(results.summary)
        self.leaky = {index for indices in results.tally.leaks.values() for index in indices}
        self.rejected = dict(enumerate(results.run.manifest.rejected, grid.kept))
        self.tags = _tags_by_case(results)

    @cached_property
    def trials(self) -> TrialIndex:
        return TrialIndex(self.run)

    def symptom(self, index: int, arm: str, verdict: Verdict) -> Symptom:
        """Of the first repeat that has this verdict."""
        step, letter = self.grid.repeats, LETTERS[Verdict.FAIL if verdict is Verdict.FLAKY else verdict]
        repeat = self.grid.arms[arm][index * step : (index + 1) * step].find(letter) + 1
        return symptom_of(trial) if repeat and (trial := self.trials.get(index, arm, repeat)) else _NOT_STARTED

    def severity(self, index: int, case: CaseConclusion) -> str:
        # Of a symptom, only a leak bears on the severity, so the other trials need not be read.
        symptom = self.symptom(index, case.arm, case.verdict) if index in self.leaky else _NOT_STARTED
        return severity_of(case.note, symptom, self.tags.get(index, {}))

    def cases(self, arm: str, notes: dict[str, Note]) -> Iterator[tuple[int, CaseConclusion]]:
        for index, (name, row) in enumerate(zip(self.grid.ids, self.grid.rows(arm), strict=True)):
            if index in self.spared:
                continue
            verdict, tags = row_verdict(row), self.tags.get(index, {})
            note = notes.get(name) if verdict in TRIAGED else None
            conclusion, missing, risk = concluded(verdict, note), None, None
            if conclusion in _RISKS:
                missing = self._missing(index, arm, verdict, note)
                risk = (note and note.risk) or tags.get("risk") or _RISKS[conclusion]
            dimension = tags.get("dimension", NO_DIMENSION)
            yield index, CaseConclusion(name, arm, dimension, verdict, conclusion, missing, risk, note)

    def _missing(self, index: int, arm: str, verdict: Verdict, note: Note | None) -> str:
        if index in self.rejected:
            return f"a sound case: it was rejected, as {self.rejected[index].reason}"
        reason = (note and note.reason) or self.symptom(index, arm, verdict).reason
        return f"{_MISSING[note.blame if note and note.blame else verdict]}: {reason}"

    def finding(self, index: int, case: CaseConclusion) -> Finding:
        symptom, note = self.symptom(index, case.arm, case.verdict), case.note
        cited = [f"{citation.source}: {citation.quote}" for citation in note.citations] if note else []
        return Finding(
            note.reason if note and note.confirmed and note.reason else symptom.reason,
            case.arm,
            [],
            case.verdict,
            case.dimension,
            self.severity(index, case),
            symptom.check,
            symptom.expected,
            symptom.actual,
            self.commands.reproduce(case.case, case.arm),
            [symptom.reason, *cited, self.commands.show(case.case)],
            note,
            symptom.input,
        )
