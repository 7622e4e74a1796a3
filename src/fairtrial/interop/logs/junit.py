"""JUnit XML. Each test is a case. The suites' own totals are never trusted."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from math import isfinite
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from fairtrial.errors import BadInput
from fairtrial.interop.logs.samples import Log, Sample
from fairtrial.records.evidence import Evidence, Fault
from fairtrial.records.trials import CheckResult
from fairtrial.records.verdicts import Cause
from fairtrial.text.files import MAX_TEXT

_FAILED = ("failure", "rerunFailure", "flakyFailure")
_NOT_RUN = ("notrun", "skipped", "disabled")


def read_folder(folder: Path) -> Log | None:
    """Maven and Gradle write one report for each class."""
    reports = sorted(folder.glob("*.xml"))
    return read_reports(folder, reports) if reports else None


def read_reports(path: Path, reports: list[Path]) -> Log:
    seen: Counter[str] = Counter()
    samples = []
    for suite, test in (found for report in reports for found in _tests(report)):
        group = test.get("classname") or suite.get("name")
        seen[name := "::".join(dict.fromkeys(filter(None, [group, test.get("name") or "test"])))] += 1
        samples.append(_sample(name if seen[name] == 1 else f"{name} ({seen[name]})", test))
    return Log("JUnit", path, path.resolve().stem, samples)


def _tests(report: Path) -> Iterator[tuple[Element, Element]]:
    if report.stat().st_size > MAX_TEXT:
        raise BadInput(f"{report}: the file is over the limit of {MAX_TEXT >> 20} MiB.")
    try:
        root = ElementTree.fromstring(report.read_bytes().lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise BadInput(f"{report}: not valid JUnit XML: {error}.") from None
    if _tag(root) not in ("testsuites", "testsuite"):
        raise BadInput(f"{report}: this is not JUnit XML: it starts with <{_tag(root)}>, not <testsuite>.")
    for suite in (element for element in root.iter() if _tag(element) in ("testsuites", "testsuite")):
        yield from ((suite, child) for child in suite if _tag(child) == "testcase")
        # A suite that could not be set up has an error in place of its tests.
        if any(_tag(child) in ("error", "failure") for child in suite):
            yield suite, suite


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _sample(name: str, test: Element) -> Sample:
    parts = {_tag(child): child for child in test}
    status = (test.get("status") or "").lower()

    def said(*tags: str) -> str | None:
        part = next((parts[tag] for tag in tags if tag in parts), None)
        return None if part is None else part.get("message") or (part.text or "").strip() or _tag(part)

    failure, fault = said(*_FAILED) or (status if status.startswith("fail") else None), None
    if not failure and (error := said("error", "rerunError", "flakyError") or (status == "error" and status)):
        fault = Fault(Cause.ENV_ERROR, error)
    elif not failure and (skipped := said("skipped") or (status in _NOT_RUN and status)):
        fault = Fault(Cause.NO_RUN, f"the test was skipped: {skipped}")
    output, stderr = (parts[tag].text if tag in parts else None for tag in ("system-out", "system-err"))
    check = CheckResult("test", not failure, reason=failure or "")
    return Sample(name, "default", Evidence(output, _seconds(test), stderr, fault=fault), [check], vars={"test": name})


def _seconds(test: Element) -> float | None:
    with suppress(ValueError):
        return seconds if isfinite(seconds := float(test.get("time", ""))) else None
    return None
