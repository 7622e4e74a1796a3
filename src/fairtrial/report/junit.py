"""JUnit XML. An undecided trial is an error, never a pass or a skip, and a gate that is not green always shows."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import NamedTuple, TextIO
from xml.sax.saxutils import escape, quoteattr

from fairtrial.analysis.conclusions import spared
from fairtrial.analysis.results import Results
from fairtrial.errors import BrokenSeal
from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import Outcome, Verdict
from fairtrial.report import wording
from fairtrial.report.answer import caveats, gate_sentence
from fairtrial.report.experiment import experiment_lines
from fairtrial.store.index import TrialIndex
from fairtrial.text.printable import printable
from fairtrial.text.values import clip

_NOT_XML = str.maketrans({"\ufffe": r"\ufffe", "\uffff": r"\uffff"})


class _Test(NamedTuple):
    name: str
    seconds: float = 0.0
    element: str = ""
    kind: str = ""
    text: str = ""


def _xml(text: str) -> str:
    return printable(text).translate(_NOT_XML)


def _tests(results: Results, index: TrialIndex, arm: str) -> Iterator[_Test]:
    grid, rejected = results.tally.grid, results.run.manifest.rejected
    not_owed = spared(results.summary)
    for position, case in enumerate(grid.ids):
        for repeat in () if position in not_owed else range(1, grid.repeats + 1):
            name = case if grid.repeats == 1 else f"{case} #{repeat}"
            if (trial := index.get(position, arm, repeat)) is None:
                why = rejected[position - grid.kept] if position >= grid.kept else None
                text = f"rejected at {why.place}: {why.reason}" if why else "the trial never ran"
                yield _Test(name, 0, "error", "REJECTED" if why else Verdict.NO_RUN, text)
            elif trial.verdict is Verdict.PASS:
                yield _Test(name, trial.evidence.seconds or 0)
            elif trial.verdict is Verdict.FAIL and position in results.tally.known_failures and not trial.leaks:
                yield _Test(name, 0, "skipped", "", f"known failure: {results.tally.known_failures[position]}")
            else:
                element = "failure" if trial.verdict is Verdict.FAIL else "error"
                yield _Test(name, trial.evidence.seconds or 0, element, trial.verdict, _explained(trial))


def _explained(trial: Trial) -> str:
    """CI's test tab is all that its reader has, so it also says what was asked."""
    asked = clip(trial.input, 1000)
    return "\n".join([*wording.explain(trial, 1000), *[f"input:    {asked}"] * bool(asked)])


def _testcase(test: _Test, classname: str) -> str:
    result = ""
    if test.element:
        kind = f' type="{test.kind}"' if test.kind else ""
        message = quoteattr(_xml(clip(test.text, 200)))
        result = f"<{test.element}{kind} message={message}>{escape(_xml(test.text))}</{test.element}>"
    name = quoteattr(_xml(test.name))
    return f'<testcase classname={classname} name={name} time="{test.seconds:.3f}">{result}</testcase>\n'


def _write_suite(name: str, tests: Iterable[_Test], facts: dict[str, str], said: list[str], out: TextIO) -> set[str]:
    """Returns the kinds of result in it. The counts come first, so its tests wait in a file, not in memory."""
    counts, seconds, title = Counter[str](), 0.0, quoteattr(_xml(name))
    with TemporaryFile("w+", encoding="utf-8", newline="") as body:
        for test in tests:
            counts[test.element] += 1
            seconds += test.seconds
            body.write(_testcase(test, title))
        listed = (f'<property name="{key}" value={quoteattr(_xml(value))}/>' for key, value in facts.items())
        out.write(
            f'<testsuite name={title} tests="{counts.total()}" failures="{counts["failure"]}" '
            f'errors="{counts["error"]}" skipped="{counts["skipped"]}" time="{seconds:.3f}">\n'
            f"<properties>{''.join(listed)}</properties>\n"
        )
        body.seek(0)
        shutil.copyfileobj(body, out)
    summary = escape(_xml("\n".join(said)))
    out.write(f"<system-out>{summary}</system-out>\n</testsuite>\n")
    return set(counts)


@contextmanager
def _document(name: str, out: TextIO) -> Iterator[None]:
    out.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name={quoteattr(_xml(name))}>\n')
    yield
    out.write("</testsuites>\n")


def write_junit(results: Results, out: TextIO) -> None:
    """The gate is a test of its own only where no trial already shows what it found."""
    summary, run, index, shown = results.summary, results.run, TrialIndex(results.run), set[str]()
    facts = {"run": run.manifest.id, "seal": run.digest or "none", "outcome": summary.outcome, "status": summary.status}
    said = [gate_sentence(summary), *wording.claims(summary), *caveats(run.manifest), *experiment_lines(summary)]
    element = {Outcome.RED: "failure", Outcome.UNDECIDED: "error"}.get(summary.outcome)
    with _document(summary.name, out):
        for arm in summary.arms:
            shown |= _write_suite(f"{summary.name}.{arm}", _tests(results, index, arm), facts, said, out)
        if element and element not in shown:
            gate = _Test("gate", 0, element, summary.outcome, wording.headline(summary))
            _write_suite(f"{summary.name}.gate", [gate], facts, said, out)


def broken_junit(name: str, error: BrokenSeal, out: TextIO) -> None:
    test = _Test("seal", 0, "failure", "BROKEN_SEAL", f"{wording.BROKEN}\n{error}")
    with _document(name, out):
        _write_suite(f"{name}.seal", [test], {"seal": "broken"}, [wording.BROKEN], out)
