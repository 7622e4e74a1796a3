"""The three conclusions and the findings, in the terminal and as a page of their own."""

from collections.abc import Iterator

from fairtrial.analysis.conclusions import Conclusions
from fairtrial.analysis.findings import Finding
from fairtrial.analysis.results import Results
from fairtrial.report import page, standing
from fairtrial.report.terminal import line, sections, table
from fairtrial.text.values import clip, some

_SHOWN = 30


def conclusions_text(conclusions: Conclusions) -> str:
    still_open = conclusions.open_findings
    return sections(
        [line(standing.findings_sentence(conclusions), bold=True)],
        table(standing.dimension_table(conclusions)),
        [line(standing.MEANING, dim=True)],
        *(_finding("Confirmed defect", defect, conclusions) for defect in conclusions.defects),
        *(_finding("Open finding", finding, conclusions) for finding in still_open[:_SHOWN]),
        _more(len(still_open)),
        _listed("Neither passed nor failed", standing.unproven_table(conclusions)),
        _listed("Cases to repair", standing.repair_table(conclusions)),
    )


def _more(count: int) -> list[str]:
    return [f"... and {count - _SHOWN:,} more. --json lists them all."] * (count > _SHOWN)


def _facts(finding: Finding, conclusions: Conclusions) -> dict[str, str]:
    note, where = finding.note, f", on {finding.arm}" * (len(conclusions.dimensions) > 1)
    return {
        "cases": some(finding.cases) + where,
        "severity": finding.severity,
        "expected": finding.expected,
        "actual": finding.actual,
        "reproduce": finding.reproduce or "",
        "evidence": "\n".join(text for text in finding.evidence if text != finding.title),
        "triage": f"{standing.note_line(note)} ({note.id})" if note else "",
    }


def _finding(kind: str, finding: Finding, conclusions: Conclusions) -> Iterator[str]:
    yield line(f"{kind}: {clip(finding.title, 200)}", bold=True)
    yield from _labelled(_facts(finding, conclusions))


def _labelled(facts: dict[str, str]) -> Iterator[str]:
    width = max(map(len, facts))
    for label, text in facts.items():
        for position, part in enumerate(text.splitlines()):
            yield f"  {line(('' if position else label).ljust(width), dim=True)}  {line(part)}"


def _listed(title: str, rows: list[list[str]]) -> Iterator[str]:
    """A table whose cells are sentences reads better as one block for each row."""
    for position, row in enumerate(rows[1 : _SHOWN + 1]):
        yield "" if position else line(title, bold=True)
        yield from _labelled(dict(zip(rows[0], row, strict=True)))
    yield from _more(len(rows) - 1)


def conclusions_page(results: Results, conclusions: Conclusions) -> str:
    def card(finding: Finding) -> page.Html:
        facts = _facts(finding, conclusions).items()
        as_code = ("expected", "actual", "reproduce", "evidence")
        shown = {name.capitalize(): page.code(text) if text and name in as_code else text for name, text in facts}
        return page.card(finding.title, page.pairs(shown), tone="bad")

    summary, still_open = results.summary, conclusions.open_findings
    return page.page(
        f"{summary.name}: conclusions",
        page.headline(summary.outcome, standing.findings_sentence(conclusions), about=summary.name),
        page.section(
            "Conclusions",
            page.text(standing.MEANING, muted=True),
            page.table(standing.dimension_table(conclusions)),
            page.table(standing.unproven_table(conclusions)),
        ),
        page.section("Confirmed defects", map(card, conclusions.defects)),
        page.section("Open findings", page.table(standing.open_table(conclusions, still_open))),
        page.section("Cases to repair", page.table(standing.repair_table(conclusions))),
    )
