"""Finds what a program needs in order to run, wherever it is installed: its own files, and its interpreter's."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

_EVERYDAY = ("python3", "python", "node")
"""Agents and test runners call these, whatever they were started with."""
_WORD = re.compile(r"[\w./+~-]+")
_COMMAND_WORD = re.compile(r"(?:^|[;&|(`\n]|\b(?:then|do|else|exec|env|time)\s)\s*(?:\w+=\S*\s+)*[\"']?([\w./+-]+)")


def programs_in(argv: Sequence[str]) -> list[str]:
    """The names of the programs that a command may start."""
    in_script = _COMMAND_WORD.findall(argv[2]) if len(argv) > 2 and argv[1] == "-c" and argv[0].endswith("sh") else []
    return [argv[0], *in_script, *_EVERYDAY]


def installation(name: str, path: str | None) -> set[Path]:
    """The files, links and folders that this program needs. `path` is the PATH to find it on."""
    found: set[Path] = set()
    pending, seen = [name], set()
    while pending:
        program = shutil.which(pending.pop(), path=path)
        if program and os.path.isabs(program) and program not in seen:
            seen.add(program)
            found.add(_home_of(Path(program)))
            pending += _leads_to(Path(program))
    return found


def _leads_to(program: Path) -> Iterator[str]:
    if program.is_symlink():
        yield os.path.normpath(program.parent.resolve() / program.readlink())
        return
    try:
        with open(program, "rb") as file:
            start = file.read(512).decode(errors="replace")
        if start.startswith("#!"):
            yield from _WORD.findall(start.partition("\n")[0])
        if (venv := program.parent.parent / "pyvenv.cfg").exists():
            yield f"{program.parent}/python"
            yield from (f"{home}/python3" for home in re.findall(r"(?m)^home *= *(.+)$", venv.read_text()))
    except OSError:
        return


def _home_of(program: Path) -> Path:
    """The folder that was installed with it, or the file alone if it sits among the user's own things."""
    if "node_modules" in program.parts:
        return Path(*program.parts[: program.parts.index("node_modules") + 1])
    prefix = program.parent.parent
    if prefix in (Path.home(), Path.home() / ".local", Path("/")):
        return program
    marks = ("pyvenv.cfg", "conda-meta", "include", "lib/node_modules", "libexec", "lib/modules", "pkg/tool")
    is_installed = program.parent.name in ("bin", "shims") and any(os.path.exists(prefix / mark) for mark in marks)
    # A checkout may look like an installation, and holds the answers.
    is_checkout = program.parent.name == "bin" and any(os.path.exists(prefix / mark) for mark in (".git", "suite.yaml"))
    return prefix if is_installed and not is_checkout else program
