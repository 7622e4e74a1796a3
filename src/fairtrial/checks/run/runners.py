"""Test runners that are known by sight. Work that exits on import leaves their exit code at 0, so more is asked."""

import re

from fairtrial.sandbox.workspace import TooLarge, Workspace

_OWN_REPORT = ".fairtrial-junit.xml"
_PYTEST = re.compile(r"(?:^|[;&|(\n]\s*|-m ?|/|(?:run|exec|env|timeout \S+|\w=\S*) +)py\.?test(?:[\s;)]|$)")
_STATED_REPORT = re.compile(r"--junit-?xml[= ]+[\"']?([^\s\"';]+)")
_UNITTEST = re.compile(r"-m ?unittest(?:\s[^;&|>]*)?(?:2>&1)?\s*$")
_SCRIPT = re.compile(r"python[\d.]*(?: -\w+)* (\S+\.py)(?:\s[^;&|>]*)?$")
_NOT_INSTALLED = re.compile(
    r"\S*sh: (?:\d+: |line \d+: )?[\w.+-]+: (?:command )?not found|\S*python\S*: No module named pytest"
)


def pytest_report(command: str, env: dict[str, str], seen_at: str) -> str | None:
    """Where pytest will write its report, if the command runs it. If need be, `env` is made to ask for one."""
    if not _PYTEST.search(command):
        return None
    if stated := _STATED_REPORT.search(command):
        path = stated[1].removeprefix("./")
        return None if path.startswith(("/", "../")) or "$" in path else f"**/{path}"
    env["PYTEST_ADDOPTS"] = f'{env.get("PYTEST_ADDOPTS", "")} "--junitxml={seen_at}/{_OWN_REPORT}"'
    return _OWN_REPORT


def ends_in_unittest(command: str, workspace: Workspace) -> bool:
    script = _SCRIPT.search(command)
    try:
        return bool(_UNITTEST.search(command) or (script and b"unittest.main(" in (workspace.read(script[1]) or b"")))
    except TooLarge:
        return False


def is_not_installed(last_words: str) -> bool:
    return bool(_NOT_INSTALLED.fullmatch(last_words))
