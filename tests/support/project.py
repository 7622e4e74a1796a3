"""Acts as a user does: writes files into a folder, runs a command there, and reads what it printed."""

import contextlib
import io
import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from fairtrial.cli import invoke

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out.startswith("{"), f"exit {self.code}: {self.err}{self.out}"
        return json.loads(self.out)

    def trials(self, arm="default"):
        return self.json["arms"][arm]["trials"]


class Project:
    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        """Text is dedented, bytes go as they are, and anything else is written as JSON (which is YAML too)."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        elif name.endswith(".jsonl") and not isinstance(content, bytes):
            content = "".join(json.dumps(row) + "\n" for row in content).encode()
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content, ensure_ascii=False).encode())
        return path

    def environment(self, env=None):
        return {"PATH": f"{BIN}:{os.environ['PATH']}", "HOME": str(self.path), "FAIRTRIAL_DEBUG": "1"} | (env or {})

    def cli(self, *args, env=None):
        """Runs a command in this process, which is quick. `spawn` gives it a process of its own."""
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self.path),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            mock.patch.dict(os.environ, self.environment(env), clear=True),
        ):
            code = invoke([str(arg) for arg in args])
        assert code != 4, err.getvalue()
        return Ran(code, out.getvalue(), err.getvalue())

    def spawn(self, *args, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        command = [sys.executable, "-m", "fairtrial", *map(str, args)]
        return subprocess.Popen(command, cwd=self.path, env=self.environment(env), **options)

    def run(self, suite=None, *args, env=None):
        """Writes suite.yaml, if one is given, and runs it with --json."""
        if suite is not None:
            self.write("suite.yaml", suite)
        return self.cli("run", "--json", *args, env=env)

    def rows(self, run="latest"):
        ran = self.cli("report", run, "--format", "jsonl")
        assert ran.code == 0, ran.err
        return [json.loads(line) for line in ran.out.splitlines()]

    def verdicts(self, run="latest"):
        """By case, for a run with one trial a case."""
        return {row["case"]: row["verdict"] for row in self.rows(run)}
