"""A summary for a pull request or a job's page. Outside text cannot become markup, a link or a mention."""

import re
from collections.abc import Iterable
from typing import TextIO

from fairtrial.analysis.conclusions import Conclusions, conclusions_of
from fairtrial.analysis.diff import SincePrevious, since_previous
from fairtrial.analysis.findings import Finding
from fairtrial.analysis.results import Results
from fairtrial.errors import BrokenSeal
from fairtrial.records.verdicts import Outcome
from fairtrial.report import experiment, standing, wording
from fairtrial.report.answer import caveats, details, first_sentence, gate_sentence
from fairtrial.report.scope import not_measured, scope
from fairtrial.report.terminal import sections
from fairtrial.text.printable import printable
from fairtrial.text.rejections import describe_rejected
from fairtrial.text.values import clip, some

MAX_BYTES = 60_000
"""A comment on GitHub holds 65,536 characters, and a bot may add a few of its own."""
_MARKUP = re.compile(r"[\\`*_\[\]|~#!$]|^[-+=]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LINKS = re.compile(r"@|#(?=\d)|:(?=//|[a-z_+-][\w+-]*:)|(?<=www)\.|(?<=\bGH)-(?=\d)", re.IGNORECASE)
_ROWS, _FINDINGS = 20, 10


def text(value: str, width: int = 400) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", printable(clip(value, width)).translate(_ENTITIES))
    return _LINKS.sub("\\g<0>\u200b", escaped)


def fenced(value: str) -> list[str]:
    """For a command, which must paste as it is."""
    fence = "`" * max(3, max(map(len, re.findall("`+", value)), default=0) + 1)
    return [fence, printable(value), fence]


def table(rows: list[list[str]], most: int = _ROWS) -> list[str]:
    if len(rows) < 2:
        return []
    header, *lines = (f"| {' | '.join(text(cell, 200) for cell in row)} |" for row in rows[: most + 1])
    return [header, f"|{'---|' * len(rows[0])}", *lines, *_more(len(rows) - 1 - most)]


def bullets(items: Iterable[str], most: int = _ROWS) -> list[str]:
    listed = list(items)
    return [*(f"- {text(item)}" for item in listed[:most]), *_more(len(listed) - most)]


def _more(count: int) -> list[str]:
    return ["", f"And {count:,} more."] if count > 0 else []


def _folded(title: str, *parts: Iterable[str]) -> str:
    body = sections(*parts)
    return body and f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def write_markdown(results: Results, out: TextIO) -> None:
    """A part that would take it past MAX_BYTES is left out, and named."""
    summary, conclusions = results.summary, conclusions_of(results, most=_FINDINGS)
    facts = [f"{name}: {value}" for name, value in scope(results).items() if value]
    gate = table(wording.gate_table(summary))
    # The top has room for only one of the conditions that did not hold.
    unmet = len({c.condition for c in summary.gate if c.outcome is not Outcome.GREEN}) > 1
    parts = {
        "the gate": sections(gate if unmet else ()),
        "the plan": sections(bullets(experiment.experiment_lines(summary), most=100)),
        "the arms": sections(
            table(wording.arm_table(summary)),
            bullets(map(wording.difference_sentence, summary.comparisons)),
        ),
        "the notices": sections(
            bullets([*describe_rejected(results.run.manifest.rejected), *wording.notices(results)])
        ),
        "the conclusions": _conclusions(conclusions),
        "the findings": _findings(conclusions, results.run.manifest.arms[0]),
        "the changes": _changes(since_previous(results)),
        "the checks": _folded("Gate and checks", () if unmet else gate, *map(table, details(summary))),
        "the scope": _folded("Scope", bullets(facts), ["Not measured:"], bullets(not_measured(results))),
    }
    written, left_out = _top(results), []
    for name, part in parts.items():
        if len(f"{written}{part}".encode()) > MAX_BYTES - 500:
            left_out.append(name)
        elif part:
            written += f"\n\n{part}"
    note = f"\n\nLeft out, to fit a comment: {', '.join(left_out)}. The HTML report has them." * bool(left_out)
    out.write(f"{written}{note}\n")


def broken_markdown(name: str, error: BrokenSeal, out: TextIO) -> None:
    out.write(sections([f"## RED: {text(name)}"], [f"**{wording.BROKEN}**"], bullets(error.problems)) + "\n")


def _top(results: Results) -> str:
    summary, run, lead = results.summary, results.run, first_sentence(results)
    seal = f"its seal holds: `{run.digest}`" if run.digest else "it is not sealed"
    return sections(
        [f"## {summary.outcome.upper()}: {text(summary.name)}"],
        [f"**{text(lead)}**"],
        bullets(event for event in wording.security_lines(summary) if event != lead),
        [f"{text(gate_sentence(summary))} The run {text(run.manifest.id)} is {summary.status}, and {seal}."],
        bullets(f"{caveat}." for caveat in caveats(run.manifest)),
    )


def _conclusions(conclusions: Conclusions) -> str:
    return sections(
        ["### Conclusions"],
        table(standing.dimension_table(conclusions), 40),
        [standing.MEANING],
        table(standing.unproven_table(conclusions), 10),
        table(standing.repair_table(conclusions), 10),
    )


def _findings(conclusions: Conclusions, baseline: str) -> str:
    found = standing.open_findings(conclusions, baseline)
    if not found and not conclusions.defects:
        return ""
    return sections(
        ["### Findings", "", standing.findings_sentence(conclusions)],
        *([_defect(defect)] for defect in conclusions.defects[:_FINDINGS]),
        _more(len(conclusions.defects) - _FINDINGS)[1:],
        table(standing.open_table(conclusions, found[:_FINDINGS])),
        _more(standing.open_count(conclusions) - _FINDINGS)[1:],
        ["To see the first again:", "", *fenced(found[0].reproduce)] if found and found[0].reproduce else (),
    )


def _defect(defect: Finding) -> str:
    facts = [
        f"Severity: {defect.severity} ({standing.note_line(defect.note)})",
        f"Cases: {some(defect.cases)}, on {defect.arm}",
        *[f"Input: {defect.input}"] * bool(defect.input),
        f"Expected: {defect.expected}",
        f"Actual: {defect.actual}",
        *(f"Evidence: {evidence}" for evidence in defect.evidence[:4]),
    ]
    return sections(
        [f"#### {text(defect.title, 200)}"], bullets(facts), fenced(defect.reproduce) if defect.reproduce else ()
    )


def _changes(previous: SincePrevious | None) -> str:
    if previous is None:
        return ""
    rows = [
        [kind, move.case, move.arm, move.before or "", move.after or ""]
        for kind, moves in wording.moves_by_kind(previous.changes).items()
        for move in moves
    ]
    listed = _folded("Cases that changed", table([["change", "case", "arm", "before", "after"], *rows]))
    return sections([text(wording.previous_line(previous))], [listed])
