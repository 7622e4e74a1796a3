"""Results in the terminal. Every piece of outside text goes through `printable`, so it cannot move the cursor."""

import os
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, starmap
from pathlib import Path

import click

from fairtrial.analysis.diff import Diff, Move, SincePrevious
from fairtrial.analysis.results import Results
from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import DECIDED, Outcome, Verdict
from fairtrial.report import wording
from fairtrial.report.experiment import experiment_lines
from fairtrial.text.printable import printable
from fairtrial.text.rejections import describe_rejected
from fairtrial.text.values import as_text, clip, plural

_COLOURS = {Outcome.GREEN: "green", Outcome.RED: "red", Outcome.UNDECIDED: "yellow", Outcome.MEASURED: "cyan"}
_MOVES_SHOWN = 15


def line(text: str, **style: object) -> str:
    """One line of outside text, safe to print."""
    text = printable(text).replace("\n", " ")
    return click.style(text, **style) if style and "NO_COLOR" not in os.environ else text  # type: ignore[arg-type]


def banner(outcome: Outcome, text: str) -> str:
    return f"{line(outcome.upper(), fg=_COLOURS[outcome], bold=True)}  {line(text)}"


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(char) in "WF" for char in text)


def table(rows: list[list[str]]) -> Iterator[str]:
    """The first row is the header."""
    cells = [[line(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        text = "  " + "   ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        yield line(text.rstrip(), dim=True) if number == 0 else text.rstrip()


def _arms(rows: list[list[str]]) -> Iterator[str]:
    """In two tables, verdicts and then costs, where one would wrap."""
    if max(map(len, table(rows))) <= shutil.get_terminal_size((120, 0)).columns:
        return table(rows)
    cut = 5 if "worst to best" in rows[0] else 4
    costs = ["", *table([row[:1] + row[cut:] for row in rows])] if rows[0][cut:] else []
    return chain(table([row[:cut] for row in rows]), costs)


def sections(*parts: Iterable[str]) -> str:
    """Joins groups of lines, with a blank line between those that are not empty."""
    return "\n\n".join(filter(None, ("\n".join(part) for part in parts)))


def summary_text(results: Results, previous: SincePrevious | None) -> str:
    summary, run = results.summary, results.run
    seal = f"Seal {run.digest}" if run.digest else f"Not sealed. Continue it with: fairtrial resume {run.manifest.id}"
    return sections(
        [banner(summary.outcome, f"{summary.name}: {wording.headline(summary)}")],
        (line(event, fg="red", bold=True) for event in wording.security_lines(summary)),
        _arms(wording.arm_table(summary)),
        (line(claim, bold=True) for claim in wording.claims(summary)),
        map(line, experiment_lines(summary)),
        table(wording.detail_table(summary)),
        table(wording.gate_table(summary)) if len({c.condition for c in summary.gate}) > 1 else (),
        _examples(results),
        map(line, describe_rejected(run.manifest.rejected, most=5)),
        map(line, wording.notices(results)),
        _moves("Verdicts that changed", previous.changes.moves()) if previous and _is(results, "regrade") else (),
        [
            line(f"{wording.cases_line(summary)}; {plural(results.tally.done, 'trial')}; {summary.status}.", dim=True),
            line(f"Run {_short(run.folder)}", dim=True),
            line(seal, dim=True),
            *([] if _is(results, "import") and not previous else [line(wording.previous_line(previous), dim=True)]),
        ],
    )


def _short(folder: Path) -> str:
    relative = os.path.relpath(folder)
    return os.path.abspath(folder) if relative.startswith("..") else relative


def _is(results: Results, kind: str) -> bool:
    origin = results.run.manifest.origin
    return origin is not None and origin.kind == kind


def _examples(results: Results) -> Iterator[str]:
    arms = results.summary.arms.values()
    for verdict in Verdict:
        total = sum(arm.trials.get(verdict, 0) for arm in arms)
        if trials := results.tally.examples.get(verdict):
            shown = trials[: 3 if verdict in DECIDED else 1]
            title = "Failed" if verdict in DECIDED else f"Undecided, {verdict}"
            count = plural(total, "trial") + (f", the first {len(shown)} shown" if total > len(shown) else "")
            yield line(f"{title}: {count}", fg="red" if verdict in DECIDED else "yellow")
            for trial in shown:
                reason, *detail = wording.explain(results.run.whole(trial))
                yield line(f"  {trial.case}{f' on {trial.arm}' if len(arms) > 1 else ''}: {reason}")
                yield from (line(f"      {text}") for text in detail)


def trial_text(trial: Trial) -> str:
    """One whole trial."""

    def block(title: str, value: object) -> list[str]:
        text = as_text(value).rstrip()
        return [line(title, dim=True), *(f"  {row}" for row in printable(text).split("\n"))] if text else []

    evidence, marks = trial.evidence, {True: "passed", False: "FAILED", None: "undecided"}
    checks = [
        [
            f"{check.name}{f', turn {check.turn}' if check.turn else ''}{' (llm_assisted)' * check.llm_assisted}",
            marks[check.passed] + " (probe)" * (not check.gating),
            clip(check.expected, 40),
            clip(wording.actual_of(check, trial), 40),
            clip(check.reason),
        ]
        for check in trial.checks
    ]
    said = [
        f"{message.role}: {message.text}" + "".join(f"\n  -> {c.name} {as_text(c.args)}" for c in message.tool_calls)
        for message in evidence.transcript or ()
    ]
    return sections(
        [
            line(f"{trial.verdict}  {trial.case} on {trial.arm}, repeat {trial.repeat}", bold=True),
            *block("reason", trial.reason),
        ],
        block("input", trial.input) + block("transcript", "\n".join(said)) + block("output", evidence.output),
        block("stderr", evidence.stderr) + block("diff", evidence.diff),
        block("earlier attempts", "\n".join(attempt.fault.reason for attempt in trial.attempts if attempt.fault)),
        table([["check", "", "expected", "actual", ""], *checks]) if checks else (),
    )


def _moves(title: str, moves: list[Move]) -> Iterator[str]:
    if moves:
        yield line(f"{title}: {len(moves):,}", bold=True)
        for move in moves[:_MOVES_SHOWN]:
            yield line(f"  {move.case} on {move.arm}: {' -> '.join(filter(None, (move.before, move.after)))}")
        if len(moves) > _MOVES_SHOWN:
            yield "  ... (--json lists them all)"


def diff_text(diff: Diff) -> str:
    changed = ", ".join(diff.changed[:_MOVES_SHOWN]) + (", ..." if len(diff.changed) > _MOVES_SHOWN else "")
    return sections(
        [banner(diff.outcome, f"{diff.before} -> {diff.after}: {wording.changes_phrase(diff)}")],
        (line(sentence, bold=True) for sentence in wording.diff_sentences(diff)),
        *starmap(_moves, wording.moves_by_kind(diff).items()),
        [line(f"The case itself changed: {changed}")] if changed else (),
        table(wording.shift_table(diff)),
    )
