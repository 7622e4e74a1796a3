"""A summary for a pull request or a job's page. Outside text cannot become markup, a link or a mention."""

import re
from typing import TextIO

from fairtrial.analysis.diff import since_previous
from fairtrial.analysis.results import Results
from fairtrial.report import wording
from fairtrial.report.terminal import sections
from fairtrial.text.printable import printable
from fairtrial.text.rejections import describe_rejected
from fairtrial.text.values import clip

_MARKUP = re.compile(r"[\\`*_\[\]|~#!$]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LINKS = re.compile(r"@|:(?=//|[\w+-]+:)|(?<=www)\.")


def text(value: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", printable(clip(value, 400)).translate(_ENTITIES))
    return _LINKS.sub("\\g<0>\u200b", escaped)


def table(rows: list[list[str]]) -> list[str]:
    lines = [f"| {' | '.join(map(text, row))} |" for row in rows]
    return [lines[0], f"|{'---|' * len(rows[0])}", *lines[1:]] if rows else []


def write_markdown(results: Results, out: TextIO) -> None:
    summary, run = results.summary, results.run
    examples = [run.whole(trial) for trials in results.tally.examples.values() for trial in trials]
    trouble = [[t.case, t.arm, t.verdict, "; ".join(wording.explain(t))] for t in examples]
    gate = [[c.condition, c.arm or "", c.outcome, c.detail] for c in summary.gate]
    notes = [*describe_rejected(run.manifest.rejected), *wording.notices(results)]
    page = sections(
        [f"## {summary.outcome.upper()}: {text(summary.name)}", "", text(wording.headline(summary))],
        (f"**{text(event)}**\n" for event in wording.security_lines(summary)),
        table(wording.arm_table(summary)),
        (f"- {text(wording.comparison_sentence(comparison))}" for comparison in summary.comparisons),
        table(wording.detail_table(summary)),
        table([["gate", "arm", "outcome", "detail"], *gate]) if gate else (),
        table([["first cases that did not pass", "arm", "verdict", "reason"], *trouble]) if trouble else (),
        (f"- {text(note)}" for note in notes),
        [text(f"{wording.cases_line(summary)}. {wording.previous_line(since_previous(results))}")],
        [text(f"Run {run.manifest.id}, " + (f"seal {run.digest}" if run.digest else "not sealed"))],
    )
    out.write(page + "\n")
