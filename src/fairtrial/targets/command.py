"""A program, run in a fresh workspace with `input` on its standard input."""

import os
import re
import shutil
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import msgspec
from msgspec.structs import replace

from fairtrial.errors import Unusable
from fairtrial.records.evidence import Evidence, Fault, Tokens, ToolCall, failed
from fairtrial.records.verdicts import Cause
from fairtrial.sandbox.base import Launch, Mount, Sandbox
from fairtrial.sandbox.code import SCRIPT_SUFFIXES, local_code
from fairtrial.sandbox.files import origin
from fairtrial.sandbox.process import Finished, describe_exit, last_line
from fairtrial.targets.base import Call, Target
from fairtrial.targets.furnishing import lacking, project_paths, surroundings_of
from fairtrial.targets.site import Site
from fairtrial.text.binding import At, bind
from fairtrial.text.templates import Template
from fairtrial.text.values import as_text

ENV_ERROR_EXIT = 75
_SHELL_NOT_FOUND = 127
_REPORT = "fairtrial-result.json"
_INTERPRETER = re.compile(r"(python|pytest|node|deno|bun|tsx|uv|ruby|perl|php|lua|Rscript|(ba|da|z)?sh)[\d.]*")


class CommandLine:
    """An argument list, whose items are templates; or a string for the shell, which takes none."""

    def __init__(self, arguments: list[Template], folder: Path, shell: bool = False) -> None:
        self.arguments = arguments
        self.folder = folder
        self.shell = shell
        self.names: frozenset[str] = frozenset().union(*(argument.names for argument in arguments))
        # A script named without a folder is the one beside the suite, since the workspace starts empty.
        self._beside = {
            text: str(folder / text)
            for position, text in enumerate(as_text(argument.source) for argument in arguments)
            if (Path(text).suffix in SCRIPT_SUFFIXES or (position == 0 and "/" in text))
            and not (shell or text.startswith("/"))
            and os.path.isfile(folder / text)
        }

    def __repr__(self) -> str:
        return repr(self.arguments)

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        if isinstance(value, list | tuple) and value:
            return cls(bind(value, list[Template], at), at.folder)
        script = bind(value, str, at)
        if "{{" in script or not script.strip():
            raise at.error(
                "a command for the shell cannot be blank or hold a template, since data would become code. "
                'Use a list, such as [grep, "{{ word }}"], or pass the value in `env` and write "$NAME".'
            )
        return cls([Template.constant(word) for word in ("/bin/sh", "-c", script)], at.folder, shell=True)

    def render(self, call: Call, *, beside: bool = True) -> list[str]:
        """Without `beside`, a script that might be either the suite's or the target's is refused."""
        scope = call.scope if self.names else call.vars
        argv: list[str] = []
        for argument in self.arguments:
            value = argument.render(scope)
            if isinstance(value, list):
                argv += map(as_text, value)
            elif (text := as_text(value)) not in self._beside or argument.names or _in_workspace(text, call):
                argv.append(text)
            elif beside or text.startswith("./"):
                argv.append(self._beside[text] if beside else text)
            else:
                raise Unusable(
                    f"`{text}` is beside the suite, but not in `files`. List it there to grade with it; "
                    f"if the target makes a file of that name, write `./{text}`"
                )
        if not argv or any("\0" in word for word in argv):
            raise Unusable("the command is empty, or one of its arguments holds a NUL character")
        return argv

    def resolve(self, call: Call) -> list[str]:
        """The arguments, then the hashes of the local files that they name."""
        argv, site = self.render(call), call.site
        words = _shell_words(argv[2]) if self.shell else argv
        named = [Path(word) for word in words if word.startswith("/") and not word.endswith(".log")]
        local = [path for path in named if path.suffix in SCRIPT_SUFFIXES or path.is_relative_to(self.folder)]
        files = [file for path in local for file in site.shared(path, partial(_code_at, path))]
        return [word.replace(str(self.folder), ".") for word in argv] + [site.fingerprint(file) for file in files]

    def mounts(self, argv: list[str], site: Site, sandbox: Sandbox) -> list[Mount]:
        """The user's own script, with the code that it imports. Nothing else of the suite's folder is shown."""
        if sandbox.name == "none":
            return []
        program, *arguments = _shell_words(argv[2]) if self.shell else argv
        script = next((word for word in arguments if not word.startswith("-") and word not in ("run", "pytest")), "")
        named = (
            [program] if Path(program).is_relative_to(self.folder) or Path(program).suffix in SCRIPT_SUFFIXES else []
        )
        named += [script] if _INTERPRETER.fullmatch(os.path.basename(program)) else []
        scripts = [Path(word) for word in named if word.startswith("/") and os.path.isfile(word)]
        return [Mount(str(file)) for path in scripts for file in site.shared((Mount, path), partial(_imported, path))]

    def missing(self, call: Call, sandbox: Sandbox | None = None) -> list[str]:
        if sandbox and not sandbox.shares_programs:
            return []
        program, *arguments = self.render(call)
        scripts = [word for word in arguments if word.startswith("/") and Path(word).suffix in SCRIPT_SUFFIXES]
        absent = [f"there is no script `{word}`." for word in scripts if not self.shell and not os.path.exists(word)]
        if "/" in program and not program.startswith("/") and (call.files or call.prepare):
            return absent
        if shutil.which(program, path=call.env.get("PATH")):
            return absent
        problem = "is not executable: run chmod +x on it" if os.path.isfile(program) else "is not installed"
        return [f"the program `{program}` {problem}.", *absent]


def _shell_words(script: str) -> list[str]:
    return script.replace('"', " ").replace("'", " ").split() or [""]


def _imported(script: Path) -> list[Path]:
    """A file that a script merely names may hold the answers."""
    code = [path for path in _code_at(script) if path.suffix in SCRIPT_SUFFIXES and path != script]
    texts = b"".join(path.read_bytes() for path in (script, *code) if path.suffix == ".py")
    return [script, *(path for path in code if not re.search(re.escape(os.fsencode(path.name)) + b"['\"]", texts))]


def _in_workspace(name: str, call: Call) -> bool:
    return origin(call.files or {}, os.path.normpath(name)) is not None


def _code_at(path: Path) -> list[Path]:
    return sorted(local_code([path], [])) if os.path.isfile(path) else []


class _Report(msgspec.Struct, forbid_unknown_fields=True):
    """What a program may write to the file that FAIRTRIAL_RESULT names."""

    tokens: int | dict[str, int] | None = None
    cost: float | None = None
    tool_calls: list[ToolCall] | None = None
    metrics: dict[str, float | None] | None = None


class Command(Target, frozen=True):
    command: CommandLine
    """An argument list, or a string for the shell."""

    long_form: ClassVar[bool] = False
    reports: ClassVar[frozenset[str]] = Target.reports | {
        "stderr",
        "exit_code",
        "files",
        "diff",
        *_Report.__struct_fields__,
    }
    needs_workspace: ClassVar[bool] = True
    keeps_time: ClassVar[bool] = True

    def resolve(self, call: Call) -> Any:
        return self.command.resolve(call) + surroundings_of(call)

    def missing(self, call: Call) -> list[str]:
        return lacking(call, untrusted=False) + self.command.missing(call, call.site.sandbox(call.sandbox))

    async def start(self, call: Call) -> list[str]:
        return await call.site.sandbox(call.sandbox).start()

    async def run(self, call: Call) -> Evidence:
        workspace, sandbox = call.workspace, call.site.sandbox(call.sandbox)
        assert workspace
        argv, report = self.command.render(call), f"{workspace.tmp}/{_REPORT}"
        env = call.env | project_paths(workspace, sandbox, call)
        env["FAIRTRIAL_RESULT"] = f"{sandbox.view(workspace).tmp}/{_REPORT}"
        stdin, mounts = as_text(call.input).encode(), self.command.mounts(argv, call.site, sandbox)
        try:
            done = await sandbox.run(Launch(argv, workspace, env, call.seconds, stdin, mounts=mounts))
        except OSError as error:
            return launch_failure(argv[0], error)
        fault = exit_fault(done, expected="exit_code" in call.asks, shell=self.command.shell)
        code = None if done.timed_out or "exit_code" in done.cut else done.exit_code
        evidence = Evidence(done.stdout, done.seconds, done.stderr, code, cut=done.cut, fault=fault)
        return _with_report(evidence, report) if os.path.isfile(report) and not os.path.islink(report) else evidence


def launch_failure(program: str, error: OSError) -> Evidence:
    passing = isinstance(error, BlockingIOError) or "Too many open" in str(error)
    return failed(Cause.ENV_ERROR if passing else Cause.NOT_CONFIGURED, f"`{program}` cannot start: {error.strerror}")


def exit_fault(done: Finished, *, expected: bool = False, shell: bool = False) -> Fault | None:
    """What a process's end means. `expected` says that a check asks about its exit code."""
    if done.timed_out:
        return Fault(Cause.TIMEOUT, "timed out")
    if done.exit_code == 0 or "exit_code" in done.cut:
        return None
    reason = describe_exit(done.exit_code) + last_line(done.stderr)
    if done.exit_code == ENV_ERROR_EXIT:
        return Fault(Cause.ENV_ERROR, reason)
    # Dying of a signal, or never being found, is not the non-zero exit that a check may want.
    if expected and done.exit_code > 0 and not (shell and done.exit_code == _SHELL_NOT_FOUND):
        return None
    return Fault(Cause.CRASH, reason)


def _with_report(evidence: Evidence, path: str) -> Evidence:
    try:
        with open(path, "rb") as file:
            report = msgspec.json.decode(file.read(1 << 20), type=_Report)
        counts = {"total": report.tokens} if isinstance(report.tokens, int) else report.tokens
        if counts and "total" not in counts:
            counts["total"] = counts["input"] + counts["output"]
        tokens = msgspec.convert(counts, Tokens | None)
    except (msgspec.DecodeError, KeyError, RecursionError, UnicodeError) as error:
        return replace(evidence, fault=evidence.fault or Fault(Cause.CRASH, f"wrote a bad FAIRTRIAL_RESULT: {error}"))
    return replace(evidence, tokens=tokens, cost=report.cost, tool_calls=report.tool_calls, metrics=report.metrics)
