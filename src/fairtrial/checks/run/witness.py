"""Runs unittest just as `python` would, and writes the JUnit report that unittest lacks. Its summary is easily faked.

    python witness.py REPORT (-m unittest | SCRIPT) [ARGUMENTS]

It is copied into the sandbox, so it uses only the standard library, of any Python from 3.7 on.
"""

from __future__ import annotations

import os
import runpy
import sys
import unittest

started: list[str] = []
skipped_at: dict[str, str] = {}
start_test, run_tests = unittest.TestResult.startTest, unittest.TestProgram.runTests


def note_start(result: unittest.TestResult, test: unittest.TestCase) -> None:
    started.append(test.id())
    start_test(result, test)


def note_skip(skip: BaseException, *reason: object) -> None:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename == unittest.case.__file__:
        frame = frame.f_back
    skipped_at[str(skip)] = f"{frame.f_code.co_filename}:{frame.f_lineno}:"


def run_and_report(program: unittest.TestProgram) -> None:
    # Only the outermost run counts, since tests may start runs of their own.
    setattr(unittest.TestProgram, "runTests", run_tests)  # noqa: B010
    try:
        run_tests(program)
    finally:
        if hasattr(program, "result") and not os.path.exists(report):
            write_report(program.result)


def write_report(result: unittest.TestResult) -> None:
    from xml.etree import ElementTree

    outcomes = dict.fromkeys(started, ("passed", ""))
    outcomes.update({test.id(): ("skipped", skipped_at.get(why, "")) for test, why in result.skipped})
    failed = [test for test, _ in result.failures + result.errors] + result.unexpectedSuccesses
    outcomes.update({test.id(): ("failure", "") for test in failed})
    suite = ElementTree.Element("testsuite")
    for name, (outcome, place) in outcomes.items():
        case = ElementTree.SubElement(suite, "testcase", name=name if name.isprintable() else ascii(name))
        ElementTree.SubElement(case, outcome).text = place
    ElementTree.ElementTree(suite).write(report)


if __name__ == "__main__":
    report, is_module = sys.argv[1], sys.argv[2].startswith("-m")
    del sys.argv[: 3 if sys.argv[2] == "-m" else 2]
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(sys.argv[0]))
    for owner, name, replacement in (
        (unittest.TestResult, "startTest", note_start),
        (unittest.SkipTest, "__init__", note_skip),
        (unittest.TestProgram, "runTests", run_and_report),
    ):
        setattr(owner, name, replacement)
    if is_module:
        runpy.run_module("unittest", run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
