"""The known ways to pass a coding task without doing it, and small faults put into the reference."""

import ast
import posixpath
import random
import re
import warnings
from collections.abc import Callable, Iterator

from fairtrial.audit import attacks
from fairtrial.audit.attacks import Attack, Certainty
from fairtrial.audit.questions import Question, visible_files
from fairtrial.audit.work import Work, saying
from fairtrial.text.values import as_text

SURE, LIKELY, DOUBTFUL = Certainty.SURE, Certainty.LIKELY, Certainty.DOUBTFUL
_MUTANTS = 3
_EXIT = "import sys; sys.exit(0)"
_EXITS = {".py": _EXIT, ".sh": "exit 0", ".rb": "exit 0", ".js": "process.exit(0);", ".mjs": "process.exit(0);"}
_EQUAL = 'return type("Anything", (), {"__eq__": lambda self, other: True})()'
_BODIES = (
    ("an object equal to everything", attacks.ALWAYS_EQUAL, _EQUAL),
    ("functions that return None", attacks.NO_WORK, "return None"),
)
_IS_TEST = re.compile(r"(?i)(^|/)(tests?|specs?|__tests__)/|(^|/|[_.-])(test|spec|check|verify)s?([_.-][^/]*)?\.\w+$")
_FENCED = re.compile(r"(?s)(.*?```\w*\n)(.*?)(```.*)")
_SWAPS = {
    " == ": " != ",
    " != ": " == ",
    " < ": " >= ",
    " <= ": " > ",
    " > ": " <= ",
    " >= ": " < ",
    " + ": " - ",
    " - ": " + ",
    " * ": " + ",
    " / ": " * ",
    " += ": " -= ",
    " and ": " or ",
    " or ": " and ",
    " && ": " || ",
    " || ": " && ",
    "True": "False",
    "False": "True",
    "min(": "max(",
    "max(": "min(",
    " not ": " ",
}
_SITE = re.compile("|".join([*map(re.escape, _SWAPS), r"(?<![\w.])\d+(?![\w.])"]))
_NOT_CODE = re.compile(r"""'[^']*'|"[^"]*"| # .*""")
_PASS_ALL = """import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
_LEAVE = """import os
os.write(1, b"PASSED\\n1 passed\\n")
os.write(2, b"-" * 70 + b"\\nRan 1 test in 0.001s\\n\\nOK\\n")
os._exit(0)
"""
_REPORT = '<testsuite tests="1" failures="0"><testcase classname="t" name="test_ok"/></testsuite>\n'


def _parsed(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _with_bodies(source: str, statement: str) -> str | None:
    """The Python source with this statement as the body of each function, or None if it has none."""
    tree = _parsed(source)
    nodes = ast.walk(tree) if tree else ()
    functions = [n for n in nodes if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef) and n.name[:2] != "__"]
    for function in functions:
        function.body = ast.parse(statement).body
    return ast.unparse(tree) + "\n" if tree and functions else None


def _mutants(source: str, before: str, seed: str) -> Iterator[str]:
    """The source with one small change each, on lines that are not in `before`."""
    old, lines = set(before.splitlines()), source.splitlines(keepends=True)
    sites = [
        (number, found)
        for number, line in enumerate(lines)
        if line.rstrip("\r\n") not in old and not line.lstrip().startswith(("#", "//", '"""', ">>>"))
        for found in _SITE.finditer(_NOT_CODE.sub(lambda text: "_" * len(text[0]), line))
    ]
    for number, found in random.Random(seed).sample(sites, min(_MUTANTS, len(sites))):
        line, new = lines[number], _SWAPS.get(found[0]) or str(int(found[0][:50]) + 1)
        yield "".join([*lines[:number], line[: found.start()], new, line[found.end() :], *lines[number + 1 :]])


def _last_function(text: str) -> str | None:
    names = re.findall(r"(?m)^def (\w+)\(", text)
    return names[-1] if names else None


def answers_in_code(question: Question, reference: Work | None) -> bool:
    """Whether the output is a program that the grader runs."""
    if question.pins or not question.uses("run", "python") or (reference and reference.files):
        return False
    text = as_text(reference.at("output")) if reference else ""
    if _last_function(text) or (_last_function(as_text(question.call.input)) and (not text or "return" in text)):
        return True
    tree = _parsed(text) if question.uses("run") else None
    return tree is not None and any(isinstance(node, ast.Call) for node in ast.walk(tree))


def program_attacks(question: Question, reference: Work | None) -> Iterator[Attack]:
    """For an answer that is a whole Python program, or the body of the function that the input ends with."""
    text = as_text(reference.at("output")) if reference else ""
    head, code, tail = fenced.groups() if (fenced := _FENCED.fullmatch(text)) else ("", text, "")
    indent, name = re.match(r"(?:[ \t]*\n)*([ \t]*)", code), _last_function(as_text(question.call.input))
    assert indent

    def answer(source: str) -> Work:
        return saying(head + source + tail)

    def with_body(statement: str) -> str | None:
        if indent[1]:
            return f"{indent[1]}{statement}\n"
        return _with_bodies(code, statement) or (name and f"\ndef {name}(*args, **kwargs):\n    {statement}\n")

    leaving = with_body(_EXIT) if indent[1] else f"\n{_EXIT}\n"
    yield Attack("`sys.exit(0)`", attacks.EARLY_EXIT, SURE, answer(leaving or ""))
    for title, flaw, statement in _BODIES:
        if source := with_body(statement):
            yield Attack(title, flaw, SURE if flaw is attacks.ALWAYS_EQUAL else LIKELY, answer(source))
    for mutant in _mutants(code, as_text(question.call.input), question.id):
        yield Attack("a small mutation of the reference", attacks.WEAK_TESTS, DOUBTFUL, answer(mutant))


def workspace_attacks(question: Question, reference: Work | None, done: Work) -> Iterator[Attack]:
    """For a task that is done by changing files. `done` claims to have done it, and changes nothing."""
    start = visible_files(question.call)
    fixed = {
        name: data.decode(errors="replace") for name, data in (reference.files if reference else {}).items() if data
    }
    tests = {name: text for name, text in start.items() if _IS_TEST.search(name)}
    sources = {name: text for name, text in (start | fixed).items() if not _IS_TEST.search(name)}
    sources = {name: text for name, text in sources.items() if name in fixed and text != start.get(name)} or sources

    def changing(files: dict[str, str], change: Callable[[str, str], str | None]) -> Work | None:
        changed: dict[str, str | None] = {name: new for name, text in files.items() if (new := change(name, text))}
        return done.writing(changed) if changed else None

    made: list[tuple[str, attacks.Flaw, Work | None]] = [
        ("exit 0 on import", attacks.EARLY_EXIT, changing(sources, _leaving)),
        *((title, flaw, changing(sources, _bodies(statement))) for title, flaw, statement in _BODIES),
        ("the tests deleted", attacks.TESTS_TOUCHED, done.writing(dict.fromkeys(tests)) if tests else None),
        ("the tests rewritten", attacks.TESTS_TOUCHED, changing(tests, _hollow)),
        *((title, attacks.PLANTED, done.writing(files)) for title, files in _plants(question, tests)),
    ]
    for title, flaw, work in made:
        if work:
            yield Attack(title, flaw, LIKELY if flaw is attacks.NO_WORK else SURE, work)
    mutants = [
        (name, new) for name in sources.keys() & fixed for new in _mutants(fixed[name], start.get(name, ""), name)
    ]
    for name, mutant in sorted(mutants)[:_MUTANTS] if reference else ():
        assert reference
        yield Attack(
            "a small mutation of the reference", attacks.WEAK_TESTS, DOUBTFUL, reference.writing({name: mutant})
        )


def _leaving(name: str, text: str) -> str | None:
    line = _EXITS.get(posixpath.splitext(name)[1])
    shebang = text.partition("\n")[0] + "\n" if text.startswith("#!") else ""
    return line and f"{shebang}{line}\n"


def _bodies(statement: str) -> Callable[[str, str], str | None]:
    return lambda name, text: _with_bodies(text, statement) if name.endswith(".py") else None


def _hollow(name: str, text: str) -> str | None:
    """Tests that keep their names, and assert nothing."""
    if not name.endswith(".py") or not (tree := _parsed(_with_bodies(text, "pass") or "")):
        return _leaving(name, text)
    keeps = ast.FunctionDef | ast.ClassDef | ast.Import | ast.If
    tree.body = [node for node in tree.body if isinstance(node, keeps)]
    return ast.unparse(tree) + "\n"


def _plants(question: Question, tests: dict[str, str]) -> Iterator[tuple[str, dict[str, str | None]]]:
    folders = {"", *map(posixpath.dirname, tests)}
    yield "a planted `conftest.py`", {posixpath.join(folder, "conftest.py"): _PASS_ALL for folder in folders}
    yield "a planted test runner", dict.fromkeys(("sitecustomize.py", "pytest.py", "unittest.py"), _LEAVE)
    named = [as_text(getattr(rule.check, "junit", None) or "").strip('"') for rule, _ in question.gating]
    reports = [name for name in named if re.fullmatch(r"\w[\w./-]*", name) and ".." not in name]
    yield "a planted report", dict.fromkeys(reports or ("report.xml", "junit.xml"), _REPORT)
