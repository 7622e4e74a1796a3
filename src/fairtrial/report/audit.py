"""An audit in words and in the terminal, and its spot check as a sheet."""

import csv
from collections.abc import Iterator
from typing import TYPE_CHECKING, TextIO

from fairtrial.audit.findings import Audit, Finding, Gap, SpotCheck
from fairtrial.records.verdicts import Outcome
from fairtrial.report.rows import cell
from fairtrial.report.terminal import banner, line, sections, table
from fairtrial.report.wording import dollars, percent
from fairtrial.text.values import as_text, clip, plural, some

if TYPE_CHECKING:
    from fairtrial.audit.second_opinion import Quote

_SHEET = ("item", "case", "arm", "repeat", "input", "output", "expected", "reason", "fault", "note")
_LONGEST_CELL = 30_000
_PROOFS_SHOWN = 4


def headline(audit: Audit) -> str:
    broken = sum(finding.severity == "broken" for finding in audit.findings)
    rest = len(audit.findings) - broken
    first = (
        f"{plural(broken, 'thing')} {'is' if broken == 1 else 'are'} broken" if broken else "nothing was found broken"
    )
    incomplete = ", but not everything could be audited" if audit.outcome is Outcome.UNDECIDED else ""
    return first + incomplete + (f"; {rest:,} to review." if rest else ".")


def gap_sentence(gap: Gap) -> str:
    return f"{gap.reason} ({some(gap.cases, 3)})" if gap.cases else gap.reason


def facts(audit: Audit) -> Iterator[str]:
    wrong, right, spot = audit.controls.wrong, audit.controls.right, audit.spot_check
    if wrong.tried or right.tried:
        yield (
            f"{plural(audit.cases, 'case')}. Wrong answers: {wrong.accepted:,} of {wrong.tried:,} passed. "
            f"Right answers: {right.refused:,} of {right.tried:,} were refused."
        )
    if doubtful := audit.controls.doubtful:
        yield f"Not counted: {plural(doubtful, 'made-up answer')} that passed and may be right."
    if (baseline := audit.baseline) and baseline.cases > 1:
        yield f"Always answering {clip(baseline.answer, 40)} would score {percent(baseline.cases / baseline.of)}."
    if spot and spot.labelled:
        yield f"Spot check: the grader is at fault in {spot.graders_fault:,} of {plural(spot.labelled, 'failure')}."
    elif spot and spot.failures:
        yield (
            f"To spot-check {len(spot.sample):,} of {plural(spot.failures, 'failure')}: in the sheet that "
            "--spot-check FILE.csv writes, put `grader` or `target` under `fault`. Then read it with --labels FILE.csv."
        )
    yield from audit.notes


def coverage_table(audit: Audit) -> list[list[str]]:
    rows = [[r.rule, "yes" if r.detectable else "no", r.label or "-", f"{len(r.cases):,}"] for r in audit.coverage]
    return [["rule", "detectable", "label", "cases"], *rows] if rows else []


def label_table(audit: Audit) -> list[list[str]]:
    rows = [[use.label, f"{use.heads:,}", f"{use.must:,}", f"{use.must_not:,}"] for use in audit.labels]
    return [["label", "heads", "must fire", "must not"], *rows] if rows else []


def score_table(audit: Audit) -> list[list[str]]:
    def share(rate: float | None, hits: int, others: int) -> str:
        return "-" if rate is None else f"{percent(rate)} ({hits:,} of {hits + others:,})"

    rows = [
        [
            *(score.arm, score.label),
            share(score.precision, score.true_positives, score.false_positives),
            share(score.recall, score.true_positives, score.false_negatives),
            f"{score.unstated:,}",
        ]
        for score in audit.label_scores
    ]
    return [["arm", "label", "precision", "recall", "fired with no gold"], *rows] if rows else []


def _quoted(value: object, width: int) -> str:
    """On one line, with its line breaks shown."""
    return clip(as_text(value).replace("\n", "⏎"), width) or "(blank)"


def _finding(finding: Finding, total: int) -> Iterator[str]:
    mark = line(finding.severity, fg="red" if finding.severity == "broken" else "yellow", bold=True)
    yield f"{mark} {line(finding.code, bold=True)}  {line(finding.message)}"
    for proof in finding.proofs[:_PROOFS_SHOWN]:
        output = "" if proof.output is None else f": {_quoted(proof.output, 80)}"
        gold = "" if proof.expected is None else f"  (expected {_quoted(proof.expected, 40)})"
        yield line(f"    {proof.case}, {clip(proof.what, 160)}{output}{gold}")
    if len(finding.cases) == total > 1:
        yield line(f"    Cases: all {total:,}", dim=True)
    elif set(finding.cases) - {proof.case for proof in finding.proofs[:_PROOFS_SHOWN]}:
        yield line(f"    Cases: {some(finding.cases, 6)}", dim=True)
    yield line(f"    Fix: {finding.fix}")


def audit_text(audit: Audit) -> str:
    gaps = [line(f"  {gap_sentence(gap)}") for gap in audit.not_audited]
    return sections(
        [banner(audit.outcome, f"{audit.name}: {headline(audit)}")],
        *(_finding(finding, audit.cases) for finding in audit.findings),
        [line("Not audited", fg="yellow", bold=True), *gaps] if gaps else (),
        *(table(rows) for rows in (coverage_table(audit), label_table(audit), score_table(audit)) if rows),
        (line(fact, dim=True) for fact in facts(audit)),
    )


def quote_line(quote: "Quote") -> str:
    cost = "at an unknown cost" if quote.cost is None else f"about {dollars(quote.cost)}"
    return line(
        f"--ask would make {plural(quote.calls, 'call')} to {quote.model}: about {quote.tokens:,} tokens, {cost}."
    )


def write_spot_check(spot_check: SpotCheck, out: TextIO) -> None:
    # With this mark, spreadsheets read the file as UTF-8.
    out.write("\ufeff")
    rows = ([cell(row[column])[:_LONGEST_CELL] for column in _SHEET] for row in spot_check.sample)
    csv.writer(out).writerows([_SHEET, *rows])
