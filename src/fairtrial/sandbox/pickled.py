"""A function from a suite built in code, packed for a worker process."""

import base64
import os
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

from fairtrial.errors import BadInput
from fairtrial.text.values import digest

IN_USE: "WeakValueDictionary[str, Pickled]" = WeakValueDictionary()
"""By name. A case's own settings are kept as JSON, where only the name is left; the pickle is never stored."""


class Pickled:
    """Paths inside the suite's folder are relative to it, so that they hold on a cluster's workers too."""

    def __init__(self, name: str, data: str, path: list[str], sources: list[str]) -> None:
        self.name, self.data, self.path, self.sources = name, data, path, sources

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _in_use, (self.name, self.data, self.path, self.sources)


def _in_use(name: str, data: str, path: list[str], sources: list[str]) -> Pickled:
    return IN_USE.setdefault(name, Pickled(name, data, path, sources))


def pickled(function: Any, folder: Path) -> Pickled:
    def portable(path: str) -> str:
        whole = Path(os.path.abspath(path))
        return str(whole.relative_to(folder) if whole.is_relative_to(folder) else whole)

    name = getattr(function, "__qualname__", type(function).__name__)
    try:
        data = _dumps(function)
    except Exception as error:
        raise BadInput(f"`{name}` cannot be sent to a worker process: {error}. Create that inside it.") from None
    path, text = [portable(entry) for entry in sys.path], base64.b64encode(data).decode()
    sources = [portable(file) for file in _local_files(data, folder)]
    return _in_use(f"{name}#{digest([text, path])[:12]}", text, path, sources)


def functions_in(value: Any) -> Iterator[Pickled]:
    if isinstance(value, Pickled):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from functions_in(item)


def _dumps(function: Any) -> bytes:
    import cloudpickle

    name = getattr(getattr(function, "func", function), "__module__", None) or "__main__"
    module = sys.modules.get(name)
    # A worker could not import a module that was loaded from its path, as pytest loads a test file.
    by_value = name != "__main__" and _file(module) and not PathFinder.find_spec(name.partition(".")[0])
    if not by_value or name in cloudpickle.list_registry_pickle_by_value():
        return bytes(cloudpickle.dumps(function))
    cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(function))
    finally:
        cloudpickle.unregister_pickle_by_value(module)


def _file(module: ModuleType | None) -> str:
    return str(getattr(module, "__dict__", {}).get("__file__") or "")


def _local_files(data: bytes, folder: Path) -> list[str]:
    """The user's own modules that the pickle names. The script that builds the suite is not one: it is in there."""
    files = {name: _file(module) for name, module in list(sys.modules.items()) if name != "__main__"}
    return sorted(
        file
        for name, file in files.items()
        if file.startswith(f"{folder}/") and not file.startswith(sys.prefix + "/") and name.encode() in data
    )
