"""`python`: a user's function grades the evidence, in a worker process of its own."""

import math
from collections.abc import Awaitable
from typing import Any, ClassVar

from msgspec.structs import asdict

from fairtrial.checks.base import EVERYTHING, Answer, Check, Finding, Subject, Undecidable
from fairtrial.records.evidence import Evidence, Positive
from fairtrial.sandbox.function import Function
from fairtrial.sandbox.pool import Pool
from fairtrial.targets.base import Call
from fairtrial.targets.python import find_interpreter, pool_for
from fairtrial.text.values import as_text

_HARNESS_NAMES = ("trial", "suite_dir")


class Python(Check, frozen=True):
    function: Function
    """`module:function(evidence, vars)`. It returns True, False or a `fairtrial.Grade`."""
    interpreter: str | None = None
    """Another Python, or its virtual environment."""
    timeout: Positive = 300
    """After this many seconds the check is undecided."""

    long_form: ClassVar[bool] = True
    reads: ClassVar[frozenset[str]] = EVERYTHING
    metrics: ClassVar[None] = None

    def _pool(self, call: Call) -> Pool:
        def make() -> Pool:
            return pool_for(call, self.function, "check", find_interpreter(self.interpreter, self.function))

        return call.site.shared((Python, self.function.folder, self.function.name, self.interpreter), make)

    def identity(self, call: Call) -> Any:
        variables = {name: value for name, value in call.vars.items() if name not in _HARNESS_NAMES}
        return repr(self), [call.site.fingerprint(path) for path in self.function.code], variables

    def missing(self, call: Call) -> list[str]:
        return self.function.missing(self.interpreter)

    async def start(self, call: Call) -> list[str]:
        fault = await self._pool(call).start(call.site.secrets)
        return [f"{self.function}: {fault.reason}."] if fault else []

    def grade(self, actual: Any, expected: Any, subject: Subject) -> Awaitable[Answer]:
        call = subject.call
        evidence = asdict(subject.evidence)
        evidence.update(value=actual, input=call.input, workspace=call.workspace and call.workspace.path)
        # The call is queued now, not when it is awaited, so that a batch of trials goes as one message.
        return _answer(self._pool(call).call(((evidence, call.vars), {}), call.site.secrets, self.timeout))


async def _answer(pending: Awaitable[Evidence]) -> Answer:
    done = await pending
    if done.fault:
        raise Undecidable(f"the grader {done.fault.reason}")
    value = done.output
    if isinstance(value, bool):
        return value
    if not isinstance(value, dict) or not isinstance(value.get("passed"), bool):
        raise Undecidable(f"the grader returned {as_text(value) or 'None'}, not True, False or a fairtrial.Grade")
    metrics = value.get("metrics") or {}
    if not isinstance(metrics, dict) or not all(
        isinstance(x, int | float) and math.isfinite(x) for x in metrics.values()
    ):
        raise Undecidable("the grader's metrics must map names to numbers")
    return Finding(
        value["passed"], as_text(value.get("reason")), None, {k: float(x) for k, x in metrics.items()} or None
    )
