"""JUnit XML. An undecided trial is an error, never a pass or a skip, and a gate that is not green always shows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TextIO
from xml.sax.saxutils import escape, quoteattr

from fairtrial.analysis.results import Results
from fairtrial.errors import BrokenSeal
from fairtrial.records.verdicts import Outcome, Verdict
from fairtrial.report import wording
from fairtrial.report.experiment import experiment_lines
from fairtrial.store.index import TrialIndex
from fairtrial.text.printable import printable
from fairtrial.text.values import clip

_NOT_XML = str.maketrans({"\ufffe": r"\ufffe", "\uffff": r"\uffff"})


class _Test(NamedTuple):
    name: str
    seconds: float = 0.0
    element: str | None = None
    kind: str = ""
    text: str = ""


def _xml(text: str) -> str:
    return printable(text).translate(_NOT_XML)


def _tests(results: Results, index: TrialIndex, arm: str) -> Iterator[_Test]:
    grid, rejected = results.tally.grid, results.run.manifest.rejected
    not_owed = wording.not_owed(results.summary)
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
                yield _Test(
                    name, trial.evidence.seconds or 0, element, trial.verdict, "\n".join(wording.explain(trial, 1000))
                )


def _write_suite(name: str, tests: list[_Test], facts: list[tuple[str, str]], out: TextIO) -> None:
    counts, title = Counter(test.element for test in tests), quoteattr(_xml(name))
    out.write(
        f'<testsuite name={title} tests="{len(tests)}" failures="{counts["failure"]}" errors="{counts["error"]}" '
        f'skipped="{counts["skipped"]}" time="{sum(test.seconds for test in tests):.3f}">\n'
    )
    listed = (f'<property name="{key}" value={quoteattr(_xml(value))}/>' for key, value in facts)
    out.write(f"<properties>{''.join(listed)}</properties>\n")
    for test in tests:
        out.write(f'<testcase classname={title} name={quoteattr(_xml(test.name))} time="{test.seconds:.3f}">')
        if test.element:
            kind = f' type="{test.kind}"' if test.kind else ""
            message = quoteattr(_xml(clip(test.text, 200)))
            out.write(f"<{test.element}{kind} message={message}>{escape(_xml(test.text))}</{test.element}>")
        out.write("</testcase>\n")
    out.write("</testsuite>\n")


def _write_suites(
    name: str, suites: Iterable[tuple[str, list[_Test]]], facts: list[tuple[str, str]], out: TextIO
) -> None:
    out.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name={quoteattr(_xml(name))}>\n')
    for part, tests in suites:
        _write_suite(f"{name}.{part}", tests, facts, out)
    out.write("</testsuites>\n")


def _suites(results: Results) -> Iterator[tuple[str, list[_Test]]]:
    """The gate is a test of its own only where no trial already shows what it found."""
    summary, index, shown = results.summary, TrialIndex(results.run), set()
    for arm in summary.arms:
        tests = list(_tests(results, index, arm))
        shown |= {test.element for test in tests}
        yield arm, tests
    element = {Outcome.RED: "failure", Outcome.UNDECIDED: "error"}.get(summary.outcome)
    if element and element not in shown:
        yield "gate", [_Test("gate", 0, element, summary.outcome, wording.headline(summary))]


def write_junit(results: Results, out: TextIO) -> None:
    summary, run = results.summary, results.run
    facts = [
        ("run", run.manifest.id),
        ("seal", run.digest or "none"),
        ("outcome", summary.outcome),
        ("status", summary.status),
    ]
    facts += [(f"experiment.{number}", line) for number, line in enumerate(experiment_lines(summary), 1)]
    _write_suites(summary.name, _suites(results), facts, out)


def broken_junit(name: str, error: BrokenSeal, out: TextIO) -> None:
    test = _Test("seal", 0, "failure", "BROKEN_SEAL", f"{wording.BROKEN}\n{error}")
    _write_suites(name, [("seal", [test])], [("seal", "broken")], out)
