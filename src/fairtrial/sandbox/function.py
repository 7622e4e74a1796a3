"""A user's Python function: where it is, and how to start a worker process for it."""

import os
import re
import site
import sys
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from fairtrial.errors import suggest
from fairtrial.sandbox.code import local_code, module_files
from fairtrial.sandbox.process import clean_environment
from fairtrial.text.binding import At, bind

_REFERENCE = re.compile(r"(?P<module>[^:\s]+?)(?:\.py)?:(?P<name>\w+(?:\.\w+)*)")
_WORKER = Path(__file__).with_name("worker_main.py")


class Function:
    """`module:function`, found beside the file that names it; or, in a suite built in code, the function itself."""

    def __init__(self, name: str, folder: Path, load: dict[str, Any], files: list[Path]) -> None:
        self.name = name
        self.folder = folder
        self.load = load
        """Tells the worker how to get the function."""
        self._files = files

    def __repr__(self) -> str:
        return self.name

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        text = bind(value, str, at) if value is None or isinstance(value, str | dict | list) else ""
        if not (parts := _REFERENCE.fullmatch(text)):
            return cls._handed_over(text or value, at)
        parent, _, module = parts["module"].rpartition("/")
        root = Path(os.path.normpath(at.folder / parent))
        load = {"path": [str(root)], "module": module, "name": parts["name"]}
        function = cls(text, at.folder, load, module_files(module, root))
        at.inputs.update(function.code)
        return function

    @classmethod
    def _handed_over(cls, value: Any, at: At) -> Self:
        from fairtrial.sandbox.pickled import IN_USE, pickled

        if not (packed := pickled(value, at.folder) if callable(value) else IN_USE.get(str(value))):
            raise at.error(f"`{value}` must be written as module:function, such as app:answer.")
        load = {"path": [os.path.normpath(at.folder / entry) for entry in packed.path], "pickle": packed.data}
        function = cls(packed.name, at.folder, load, [at.folder / source for source in packed.sources])
        at.inputs.update(function.code)
        return function

    @cached_property
    def code(self) -> list[Path]:
        return sorted(local_code(self._files, [self.folder]))

    def missing(self, interpreter: str | None = None) -> list[str]:
        """What can be told without importing anything."""
        if "module" not in self.load:
            return []
        module, name = self.load["module"], self.load["name"].partition(".")[0]
        if self._files:
            source = self._files[-1].read_text(errors="replace")
            if name in source or "import *" in source:
                return []
            defined = re.findall(r"(?m)^(?:async )?def (\w+)", source)
            return [f"{self._files[-1].name} has no function `{name}`. {suggest(name, defined)}"]
        from importlib.util import find_spec

        if interpreter or (module.partition(".")[0].isidentifier() and find_spec(module.partition(".")[0])):
            return []
        beside = [path.stem for path in self.folder.glob("*.py")]
        return [f"there is no module `{module}` beside the suite, nor installed. {suggest(module, beside)}"]

    def command(self, interpreter: str | None = None) -> list[str]:
        return [interpreter or sys.executable, "-B", str(_WORKER)]

    def environment(self, home: str) -> dict[str, str]:
        # With a home of its own, the worker would lose what `pip install --user` put in the real one.
        return clean_environment() | {"HOME": home, "TMPDIR": home, "PYTHONUSERBASE": site.getuserbase()}
