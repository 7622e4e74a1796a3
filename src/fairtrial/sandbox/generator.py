"""Runs a user's generator of cases in a worker, and streams what it yields."""

import subprocess
import tempfile
from collections.abc import Iterator
from typing import Any

from fairtrial.sandbox.function import Function
from fairtrial.sandbox.process import describe_exit, signal_group
from fairtrial.sandbox.worker import decode_reply
from fairtrial.text.binding import At
from fairtrial.text.values import to_json


def generate(function: Function, at: At) -> Iterator[Any]:
    """Raises BadInput unless the generator runs to its end: some of the cases are not the cases."""
    if missing := function.missing():
        raise at.error(missing[0])
    with tempfile.TemporaryDirectory() as home:
        # A fixed hash seed keeps the order of sets, and so the cases, the same from run to run.
        env = function.environment(home) | {"PYTHONHASHSEED": "0"}
        pipe = subprocess.PIPE
        with subprocess.Popen(
            function.command(), stdin=pipe, stdout=pipe, cwd=function.folder, env=env, start_new_session=True
        ) as process:
            assert process.stdin and process.stdout
            try:
                process.stdin.write(to_json(function.load | {"role": "cases"}) + b"\n")
                process.stdin.flush()
                for number, evidence in map(decode_reply, process.stdout):
                    if evidence is None:
                        return
                    if evidence.fault:
                        raise at.error(f"`{function}` {evidence.fault.reason}.")
                    if number:
                        yield evidence.output
            finally:
                signal_group(process)
    raise at.error(f"`{function}` {describe_exit(process.returncode)} before its last case.")
