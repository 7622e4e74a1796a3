"""A run as one page: the answer first, then the evidence for it, then its limits."""

from typing import TextIO
from urllib.parse import quote

from fairtrial.analysis.conclusions import Conclusions, conclusions_of
from fairtrial.analysis.diff import SincePrevious, since_previous
from fairtrial.analysis.findings import Finding
from fairtrial.analysis.results import Results
from fairtrial.errors import BrokenSeal
from fairtrial.records.verdicts import Outcome
from fairtrial.report import experiment, page, standing, wording
from fairtrial.report.answer import caveats, details, first_sentence, gate_sentence
from fairtrial.report.case_grid import CaseGrid
from fairtrial.report.changes_page import moves_table
from fairtrial.report.page import Html, Part
from fairtrial.report.run_plots import run_plots
from fairtrial.report.scope import not_measured, scope
from fairtrial.text.values import clip, plural

SCRIPTS = ("elements.js", "trial.js", "cases.js")
_CARDS, _ROWS, _UNFOLDED = 50, 100, 5


def write_html(results: Results, out: TextIO) -> None:
    previous = since_previous(results)
    grid, rows = CaseGrid(results, previous).embedded()
    title = f"{results.summary.outcome.upper()}: {results.summary.name}"
    out.write(page.page(title, run_parts(results, previous, grid), scripts=SCRIPTS, bulk=rows))


def broken_html(name: str, error: BrokenSeal, out: TextIO) -> None:
    out.write(page.page(f"Seal broken: {name}", broken_parts(name, error)))


def broken_parts(name: str, error: BrokenSeal) -> Html:
    top = page.headline(Outcome.RED, wording.BROKEN, about=name, facts=[page.badge("Seal broken", "bad")])
    return page.join(top, page.section("What differs", page.bullets(error.problems[:_ROWS])))


def run_parts(results: Results, previous: SincePrevious | None, grid: Html) -> Html:
    summary, conclusions = results.summary, conclusions_of(results, most=_CARDS)
    plots = list(filter(None, run_plots(summary, results.run.manifest)))
    return page.join(
        _top(results),
        page.columns(*plots[:2]),
        page.section("Cases", grid),
        page.section("Results", page.columns(*plots[2:]), _results(results)),
        page.section("Findings", _findings(results, conclusions)),
        page.section("Conclusions", _conclusions(conclusions)),
        page.section("Rejected", _rejected(results)),
        page.section("Changes", _changes(previous) if previous else None),
        page.section(
            "Scope", page.pairs(scope(results)), page.heading("Not measured"), page.bullets(not_measured(results))
        ),
    )


def _top(results: Results) -> Html:
    summary, run = results.summary, results.run
    lead, arms = first_sentence(results), len(summary.arms)
    size = [
        plural(len(results.tally.grid.ids), "case"),
        *[plural(arms, "arm")] * (arms > 1),
        plural(results.tally.done, "trial"),
    ]
    gate, calm = gate_sentence(summary), summary.outcome in (Outcome.GREEN, Outcome.MEASURED)
    facts = [
        page.badge("Seal holds", "good") if run.seal else page.badge("Not sealed", "warn"),
        page.badge(summary.status.capitalize(), "info" if summary.status == "confirmatory" else "plain"),
        *(page.badge(caveat, "warn") for caveat in caveats(run.manifest)),
        " · ".join([*size, run.manifest.started.replace("T", " ").replace("Z", " UTC")]),
    ]
    return page.headline(
        summary.outcome,
        lead,
        page.text(gate) if calm else page.note(gate, tone=page.OUTCOME_TONES[summary.outcome]),
        (page.note(event, tone="bad") for event in wording.security_lines(summary) if event != lead),
        page.bullets(experiment.experiment_lines(summary)),
        about=summary.name,
        facts=facts,
    )


def _case_link(case: str) -> Html:
    return page.link(case, f"#case={quote(case, safe='', errors='replace')}")


def _results(results: Results) -> list[Part]:
    summary = results.summary
    gate: list[list[Part]] = [[*row] for row in wording.gate_table(summary)]
    for row, condition in zip(gate[1:], summary.gate, strict=True):
        row[2] = page.verdict_badge(condition.outcome)
    return [
        page.table(wording.arm_table(summary)),
        page.bullets([*map(wording.difference_sentence, summary.comparisons), *wording.notices(results)]),
        page.table(gate),
        (page.table(rows, most=_ROWS) for rows in details(summary)),
    ]


def _findings(results: Results, conclusions: Conclusions) -> list[Part]:
    defects, found = conclusions.defects, standing.open_findings(conclusions, results.run.manifest.arms[0])
    if not defects and not found:
        return []
    folded = [_open_finding(finding, len(results.summary.arms) > 1) for finding in found[:_CARDS]]
    return [
        page.text(standing.findings_sentence(conclusions), muted=True),
        (page.card([_severity(defect), defect.title], _finding(defect), tone="bad") for defect in defects[:_CARDS]),
        folded[:_UNFOLDED],
        page.details(f"{len(folded) - _UNFOLDED} more", folded[_UNFOLDED:]) if folded[_UNFOLDED:] else None,
        page.text(f"The first {_CARDS} of each are shown here; the grid of cases has the rest.", muted=True)
        if max(len(defects), standing.open_count(conclusions)) > _CARDS
        else None,
    ]


def _severity(finding: Finding) -> Html | None:
    return None if finding.severity == "unrated" else page.badge(finding.severity, "bad")


def _open_finding(finding: Finding, with_arm: bool) -> Html:
    where = page.tag("b", finding.cases[0], f" on {finding.arm}" * with_arm)
    gist = f"expected {finding.expected}; got {finding.actual}" if finding.check else finding.title
    summary = page.tag("summary", where, _severity(finding), clip(gist, 160))
    return page.tag("details", summary, _finding(finding), class_="finding")


def _finding(finding: Finding) -> Html:
    cases = [[", " * bool(place), _case_link(case)] for place, case in enumerate(finding.cases[:_CARDS])]
    more = f" and {len(finding.cases) - _CARDS:,} more" * (len(finding.cases) > _CARDS)
    return page.pairs(
        {
            "Cases": [cases, more, f", on {finding.arm}"],
            "Input": finding.input and page.code(finding.input),
            "Expected": finding.expected and page.code(finding.expected),
            "Actual": page.code(finding.actual),
            "Reproduce": finding.reproduce and page.code(finding.reproduce),
            "Evidence": page.code("\n".join(finding.evidence)),
            "Severity": finding.severity,
            "Triage": standing.note_line(finding.note),
        }
    )


def _conclusions(conclusions: Conclusions) -> list[Part]:
    return [
        page.text(standing.MEANING, muted=True),
        page.table(standing.dimension_table(conclusions)),
        page.table(standing.unproven_table(conclusions), most=_ROWS),
        page.table(standing.repair_table(conclusions), most=_ROWS),
    ]


def _rejected(results: Results) -> Html:
    rows = [[case.id, case.place, case.reason] for case in results.run.manifest.rejected]
    return page.table([["case", "where", "why it never ran"], *rows], most=_ROWS)


def _changes(previous: SincePrevious) -> list[Part]:
    return [
        page.text(wording.previous_line(previous)),
        moves_table(previous.changes, lambda move: _case_link(move.case), 15),
    ]
