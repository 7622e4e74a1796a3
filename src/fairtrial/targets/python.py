"""A Python function, called in a long-lived worker process for each arm."""

import os
import shutil
from collections.abc import Awaitable
from functools import cached_property
from typing import Any, ClassVar

from fairtrial.records.evidence import Evidence
from fairtrial.sandbox.function import Function
from fairtrial.sandbox.pool import Pool
from fairtrial.sandbox.worker import Recipe
from fairtrial.targets.base import Call, Target
from fairtrial.text.fingerprint import fingerprint
from fairtrial.text.templates import Template
from fairtrial.text.values import digest

_NO_KEYWORDS: dict[str, Any] = {}


def pool_for(call: Call, function: Function, role: str, interpreter: str | None = None) -> Pool:
    os.mkdir(home := call.site.fresh_path())
    load, env = function.load | {"role": role}, function.environment(home)
    # A short time-out is meant for a call, and an import of a large library takes longer.
    return Pool(Recipe(function.command(interpreter), str(function.folder), env, load, min(300, max(30, call.timeout))))


def find_interpreter(name: str | None, function: Function) -> str | None:
    """The program that `interpreter` names: a path, a virtual environment's folder, or a name on PATH."""
    if name is None:
        return None
    path = os.path.join(function.folder, os.path.expanduser(name))
    return shutil.which(f"{path}/bin/python" if os.path.isdir(path) else path) or shutil.which(name) or path


class Python(Target, frozen=True):
    function: Function
    """`module:function`, sync or async, called with `input`."""
    interpreter: Template | None = None
    """Another Python, or its virtual environment. fairtrial need not be installed there."""
    args: dict[str, Template] | None = None
    """Further keyword arguments, such as `{history: "{{ history }}"}`."""

    reports: ClassVar[frozenset[str]] = Target.reports | {"stderr", "tokens", "cost", "tool_calls", "metrics"}
    converses: ClassVar[bool] = True
    keeps_time: ClassVar[bool] = True
    batches: ClassVar[bool] = True

    @cached_property
    def _identity(self) -> str:
        return digest([self.function, self.interpreter, [fingerprint(path) for path in self.function.code]])

    def _keywords(self, call: Call) -> dict[str, Any]:
        return {name: value.render(call.scope) for name, value in self.args.items()} if self.args else _NO_KEYWORDS

    def _python(self, call: Call) -> str | None:
        return find_interpreter(self.interpreter.text(call.fixed) if self.interpreter else None, self.function)

    def _pool(self, call: Call) -> Pool:
        site = call.site
        return site.shared((id(self), call.arm), lambda: pool_for(call, self.function, "target", self._python(call)))

    def resolve(self, call: Call) -> Any:
        if self.args or self.interpreter:
            return self._identity, self._keywords(call), self.interpreter and self.interpreter.text(call.fixed)
        return self._identity

    def missing(self, call: Call) -> list[str]:
        python = self._python(call)
        if python and not shutil.which(python):
            return [f"there is no interpreter `{self.interpreter}`."]
        return self.function.missing(python)

    async def start(self, call: Call) -> list[str]:
        fault = await self._pool(call).start(call.env)
        return [f"{self.function}: {fault.reason}."] if fault else []

    def run(self, call: Call) -> Awaitable[Evidence]:
        return self._pool(call).call(((call.input,), self._keywords(call)), call.env, call.seconds)
