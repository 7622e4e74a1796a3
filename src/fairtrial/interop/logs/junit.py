"""JUnit XML. Each test is a case."""

from collections import Counter
from pathlib import Path

from fairtrial.errors import BadInput
from fairtrial.interop.logs.samples import Log, Sample
from fairtrial.records.evidence import Evidence, Fault
from fairtrial.records.trials import CheckResult
from fairtrial.records.verdicts import Cause
from fairtrial.text.files import MAX_TEXT
from fairtrial.text.junit import Test, read_tests


def read_folder(folder: Path) -> Log | None:
    """Maven and Gradle write one report for each class."""
    reports = sorted(folder.glob("*.xml"))
    return read_reports(folder, reports) if reports else None


def read_reports(path: Path, reports: list[Path]) -> Log:
    seen: Counter[str] = Counter()
    samples = []
    for test in (test for report in reports for test in _tests(report)):
        seen[name := "::".join(dict.fromkeys(filter(None, [test.classname or test.suite, test.name])))] += 1
        samples.append(_sample(name if seen[name] == 1 else f"{name} ({seen[name]})", test))
    return Log("JUnit", path, path.resolve().stem, samples)


def _tests(report: Path) -> list[Test]:
    if report.stat().st_size > MAX_TEXT:
        raise BadInput(f"{report}: the file is over the limit of {MAX_TEXT >> 20} MiB.")
    try:
        return list(read_tests(report.read_bytes()))
    except ValueError as error:
        raise BadInput(f"{report}: not valid JUnit XML: {error}.") from None


def _sample(name: str, test: Test) -> Sample:
    fault = Fault(Cause.ENV_ERROR, test.message) if test.outcome == "error" else None
    if test.outcome == "skipped":
        fault = Fault(Cause.NO_RUN, f"the test was skipped: {test.message}")
    evidence = Evidence(test.stdout, test.seconds, test.stderr, fault=fault)
    check = CheckResult("test", test.outcome == "passed", reason=test.message)
    return Sample(name, "default", evidence, [check], vars={"test": name})
