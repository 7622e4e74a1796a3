"""What a grading command must show besides its exit code. Each returns why it fails, or nothing if it holds."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from fairtrial.checks.base import Unreadable
from fairtrial.sandbox.process import Finished
from fairtrial.text.values import parse_json, plural

_PLACE = re.compile(r"^(?:\(')?([^\n:']+)(?::\d+:|', \d+)")


def closing_line(done: Finished, wanted: str) -> str:
    last = (done.stdout.strip() or done.stderr.strip()).rpartition("\n")[2].strip()
    return "" if last == wanted.strip() else "it did not end with the line that `prints` demands"


def junit_reports(reports: Sequence[bytes], named: Sequence[str], exit_code: int, written: Collection[str]) -> str:
    """`written` lists the target's files. A test that one of them made skip has failed."""
    if not reports:
        return "the tests did not run to their end: they left no JUnit report"
    tests = [test for report in reports for test in _tests(report, written)]
    if failed := [name for name, outcome in tests if outcome == "failed"]:
        despite = "" if exit_code else ", though the command exited with code 0"
        return f"{len(failed)} of {plural(len(tests), 'test')} failed{despite}: {', '.join(failed[:5])}"
    if all(outcome != "passed" for _, outcome in tests):
        return "the JUnit report holds no executed test"
    outcomes: dict[str, set[str]] = {}
    for name, outcome in tests:
        for alias in _aliases(name):
            outcomes.setdefault(alias, set()).add(outcome)
    absent = [name for name in named if outcomes.get(name, outcomes.get(_dotted(name))) != {"passed"}]
    return f"the named tests did not all run and pass: {', '.join(absent[:5])}" if absent else ""


def _tests(report: bytes, written: Collection[str]) -> Iterator[tuple[str, str]]:
    from fairtrial.text.junit import read_tests

    try:
        tests = list(read_tests(report))
    except ValueError as error:
        raise Unreadable(f"the JUnit report cannot be read: {error}") from None
    for test in tests:
        skipped_in = _PLACE.findall(test.detail) if test.outcome == "skipped" else ()
        dodged = any(f"/{place}".endswith(f"/{file}") for place in skipped_in for file in written)
        name = ".".join(filter(None, (test.classname, test.name)))
        yield name, "failed" if dodged or test.outcome == "error" else test.outcome


def _aliases(name: str) -> set[str]:
    """A test is named by any end of its dotted name, with or without its parameters."""
    plain, bracket, parameters = name.partition("[")
    parts = plain.split(".")
    ends = [".".join(parts[start:]) for start in range(len(parts))]
    return {*ends, *(end + bracket + parameters for end in ends)}


def _dotted(name: str) -> str:
    """`tests/test_a.py::Case::test_b[x]` as a report has it."""
    plain, bracket, parameters = name.partition("[")
    return plain.replace(".py::", "::").replace("::", ".").replace("/", ".") + bracket + parameters


def reward_in(content: bytes) -> float:
    """A number, or a JSON object that holds `reward` or just one number."""
    try:
        value: Any = parse_json(content) if content.lstrip().startswith(b"{") else content
        if isinstance(value, dict):
            (value,) = [value["reward"]] if "reward" in value else value.values()
        if math.isfinite(reward := float(value)):
            return reward
    except (ValueError, TypeError):
        pass
    raise Unreadable("the reward file holds no single number")
