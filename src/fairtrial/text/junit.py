"""Reads JUnit XML. A suite's own totals can add a fault, but never a pass."""

from collections.abc import Iterator
from contextlib import suppress
from math import isfinite
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

Outcome = Literal["passed", "failed", "error", "skipped"]
_SUITES = ("testsuites", "testsuite")
_SIGNS: dict[Outcome, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "failed": (("failure", "rerunFailure", "flakyFailure"), ("fail", "failed", "failure")),
    "error": (("error", "rerunError", "flakyError"), ("error",)),
    "skipped": (("skipped",), ("notrun", "skipped", "disabled")),
}
"""The children, and the values of `status`, that say so. The first outcome that fits wins."""


class Test(NamedTuple):
    suite: str
    classname: str
    name: str
    outcome: Outcome
    message: str = ""
    detail: str = ""
    seconds: float | None = None
    stdout: str | None = None
    stderr: str | None = None


def read_tests(report: bytes) -> Iterator[Test]:
    """Raises ValueError."""
    try:
        root = ElementTree.fromstring(report.lstrip())
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(error) from None
    if _tag(root) not in _SUITES:
        raise ValueError(f"it starts with <{_tag(root)}>, not <testsuite>")
    for element in root.iter():
        name = element.get("name", "")
        yield from (_test(child, name) for child in element if _tag(child) == "testcase")
        if _tag(element) in _SUITES and (fault := _own_fault(element)):
            yield fault


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _own_fault(suite: Element) -> Test | None:
    """A suite that could not be set up has an error in place of its tests, or only counts one."""
    name = suite.get("name") or "a suite"
    if any(_tag(child) in ("error", "failure") for child in suite):
        return _test(suite, name)._replace(name=name)
    if _counts_faults(suite) and not any(_shows_fault(inner) for inner in suite.iterfind(".//*")):
        return Test(name, "", name, "error", "the suite counts a failure or an error that none of its tests shows")
    return None


def _counts_faults(suite: Element) -> bool:
    return any(suite.get(count, "0") not in ("0", "") for count in ("failures", "errors"))


def _shows_fault(element: Element) -> bool:
    if _tag(element) == "testcase":
        return _test(element, "").outcome in ("failed", "error")
    return _tag(element) in ("error", "failure") or (_tag(element) in _SUITES and _counts_faults(element))


def _test(case: Element, suite: str) -> Test:
    parts, status = {_tag(child): child for child in case}, case.get("status", "").lower()
    stdout, stderr = (parts[tag].text if tag in parts else None for tag in ("system-out", "system-err"))
    test = Test(suite, case.get("classname", ""), case.get("name", ""), "passed", "", "", _time(case), stdout, stderr)
    for outcome, (tags, statuses) in _SIGNS.items():
        if tag := next((tag for tag in tags if tag in parts), None):
            detail = (parts[tag].text or "").strip()
            return test._replace(outcome=outcome, message=parts[tag].get("message") or detail or tag, detail=detail)
        if status in statuses:
            return test._replace(outcome=outcome, message=status)
    # pytest leaves a test with no name when it is stopped midway.
    return test if test.name else test._replace(name="(unfinished)", outcome="error", message="it did not finish")


def _time(case: Element) -> float | None:
    with suppress(ValueError):
        return seconds if isfinite(seconds := float(case.get("time", ""))) else None
    return None
