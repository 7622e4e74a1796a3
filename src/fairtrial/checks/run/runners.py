"""Test runners that are known by sight. Work that exits on import leaves their exit code at 0, so each must report."""

import re
import shlex
import shutil
from pathlib import Path

from fairtrial.checks.base import Undecidable
from fairtrial.checks.run.bench import Bench

_OWN_REPORT = ".fairtrial-junit.xml"
_PYTEST = re.compile(r"(?:^|[;&|(\n]\s*|-m ?|/|(?:run|exec|env|timeout \S+|\w=\S*) +)py\.?test(?:[\s;)]|$)")
_STATED_REPORT = re.compile(r"--junit-?xml[= ]+[\"']?([^\s\"';]+)")
# In these, NUL parts the words of an argument list, and a space those of a script for the shell.
_UNITTEST = re.compile(r"([ \0])-m[ \0]?unittest(?![\w.])")
_SCRIPT = re.compile(r"python[\d.]*(?:[ \0]-\w+)*([ \0])([^\s\0]+\.py)\b")
_NOT_INSTALLED = re.compile(
    r"\S*sh: (?:\d+: |line \d+: )?[\w.+-]+: (?:command )?not found|\S*python\S*: No module named pytest"
)


def with_report(argv: list[str], env: dict[str, str], named: str | None, bench: Bench) -> tuple[list[str], str | None]:
    """The command, made to write a JUnit report if it runs pytest or unittest, and where that report will be.

    `named` is where the suite expects it. `env` is changed if need be.
    """
    script = "\n".join(argv[2:]) if argv[0].endswith("sh") and argv[1:2] == ["-c"] else " ".join(argv)
    # Our own pytest plugin has no business in a grader, and an editable install's source is out of its sight.
    env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} -p no:fairtrial"
    if script.startswith("! ") or "*" in (named or ""):
        return argv, named
    report, view = named or _OWN_REPORT, bench.sandbox.view(bench.workspace)
    seen_at = str(Path(view.path, report))
    if _PYTEST.search(script):
        if stated := _STATED_REPORT.search(script):
            return argv, named or _stated_report(stated[1])
        env["PYTEST_ADDOPTS"] += f" {shlex.quote(f'--junitxml={seen_at}')}"
        return argv, report
    words = "\0".join(argv)
    scripts = (found for found in _SCRIPT.finditer(words) if b"unittest.main(" in bench.script(found[2]))
    if found := max([*_UNITTEST.finditer(words), *scripts], key=re.Match.start, default=None):
        shutil.copyfile(Path(__file__).with_name("witness.py"), f"{bench.workspace.home}/.witness.py")
        added = [f"{view.home}/.witness.py", seen_at]
        inserted = " " + shlex.join(added) if found[1] == " " else "\0".join(["", *added])
        return (words[: found.start(1)] + inserted + words[found.start(1) :]).split("\0"), report
    return argv, named


def _stated_report(path: str) -> str:
    if "$" in path or path.startswith(("../", "~")):
        raise Undecidable(f"pytest's report at `{path}` cannot be found. Say where it is with `junit`")
    return path if path.startswith("/") else f"**/{path.removeprefix('./')}"


def is_not_installed(last_words: str) -> bool:
    return bool(_NOT_INSTALLED.fullmatch(last_words))
