"""The three conclusions and the findings in words, for the HTML and the Markdown report alike."""

from collections import defaultdict
from collections.abc import Iterable

from fairtrial.analysis.conclusions import NO_DIMENSION, Conclusion, Conclusions
from fairtrial.analysis.findings import Finding
from fairtrial.store.triage import Note
from fairtrial.text.values import plural, some

MEANING = (
    "Passed: every check ran and held. No issue found: it ran, but nothing proves that it works. "
    "Untestable: it could not be tested. A case that failed is a finding, and has none of the three."
)


def words(name: str) -> str:
    return name.replace("_", " ")


def dimension_table(conclusions: Conclusions) -> list[list[str]]:
    """Counts of cases."""
    rows = [["arm", "dimension", *map(words, Conclusion)]]
    for arm, dimensions in conclusions.dimensions.items():
        for name, counts in dimensions.items():
            label = "all" if list(dimensions) == [NO_DIMENSION] else name
            rows.append([arm, label, *(f"{counts[kind]:,}" for kind in Conclusion)])
    return _by_arm(rows, conclusions)


def unproven_table(conclusions: Conclusions) -> list[list[str]]:
    """The cases that neither passed nor failed, grouped by what they lack."""
    groups = defaultdict(list)
    for case in conclusions.cases:
        if case.missing:
            groups[case.arm, words(case.conclusion), case.missing, case.risk or ""].append(case.case)
    rows = [[arm, some(cases), *rest] for (arm, *rest), cases in groups.items()]
    return _by_arm([["arm", "cases", "conclusion", "what is missing", "risk that remains"], *rows], conclusions)


def repair_table(conclusions: Conclusions) -> list[list[str]]:
    rows = [[case.arm, case.case, case.note.reason, case.note.by] for case in conclusions.repairs if case.note]
    return _by_arm([["arm", "case to repair", "its fault", "noted by"], *rows], conclusions)


def open_table(conclusions: Conclusions, findings: Iterable[Finding]) -> list[list[str]]:
    header = ["arm", "case", "severity", "input", "expected", "actual", "note"]
    rows = [[f.arm, f.cases[0], f.severity, f.input, f.expected, f.actual, note_line(f.note)] for f in findings]
    told = [place for place in range(len(header)) if place < 2 or {row[place] for row in rows} - {"", "unrated"}]
    return _by_arm([[row[place] for place in told] for row in (header, *rows)], conclusions)


def open_findings(conclusions: Conclusions, baseline: str | None) -> list[Finding]:
    """Those of the arms on trial come before the baseline's."""
    return sorted(conclusions.open_findings, key=lambda finding: finding.arm == baseline)


def open_count(conclusions: Conclusions) -> int:
    """Of the whole run, though a report may have asked for only the first."""
    return sum(counts[Conclusion.OPEN_FINDING] for arm in conclusions.dimensions.values() for counts in arm.values())


def findings_sentence(conclusions: Conclusions) -> str:
    defects, still_open = len(conclusions.defects), open_count(conclusions)
    hint = " A failure stays open until a person classes it with `fairtrial triage`." * bool(still_open)
    return f"{plural(defects, 'confirmed defect')} and {plural(still_open, 'open finding')}.{hint}"


def note_line(note: Note | None) -> str:
    if note is None or note.blame is None:
        return ""
    if note.confirmed:
        return f"{words(note.blame)}, confirmed by {note.by}"
    return f"unconfirmed: {note.by} proposes {words(note.blame)}. {note.reason}"


def _by_arm(rows: list[list[str]], conclusions: Conclusions) -> list[list[str]]:
    """Without the first column where there is only one arm, and empty where there is only the header."""
    return [row[len(conclusions.dimensions) == 1 :] for row in rows] if len(rows) > 1 else []
