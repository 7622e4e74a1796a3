"""An installed project is the user's checkout, or a copy of it, where a trial's changes never arrive."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from fairtrial.sandbox.base import View
from fairtrial.sandbox.workspace import Workspace

_MODULE_ENDS = (".py", "/__init__.py")


class Installed:
    """The top-level modules of the Pythons on a PATH."""

    def __init__(self, path: str | None) -> None:
        programs = filter(None, (shutil.which(name, path=path) for name in ("python3", "python", "pytest")))
        prefixes = {Path(program).parent.parent for program in programs}
        prefixes |= {Path("/usr/local")} if Path("/usr") in prefixes else set()
        folders = [found for prefix in prefixes for found in prefix.glob("lib/python3*/*-packages")]
        self.editable = frozenset(name for folder in folders for name in _names_in(folder))
        self.copied = frozenset(name.removesuffix(".py") for folder in folders for name in os.listdir(folder))


def _names_in(packages: Path) -> Iterator[str]:
    for pointer in packages.glob("*.pth"):
        for line in pointer.read_text(errors="replace").splitlines():
            if line.startswith("/") and os.path.isdir(line):
                yield from (name.removesuffix(".py") for name in os.listdir(line))
    for finder in (*packages.glob("__editable__*.py"), *packages.glob("_editable_impl_*.py")):
        yield from re.findall(r"""['"](\w+)['"][:,] ?['"]/""", finder.read_text(errors="replace"))


def own_copy_first(workspace: Workspace, names: frozenset[str], copied: frozenset[str], view: View) -> list[str]:
    """Folders for PYTHONPATH: those that hold the workspace's copies, then one that stops a fall back on the user's."""
    homes: dict[str, list[str]] = {}
    for path in workspace.before:
        if path.endswith(".py") and "site-packages" not in path:
            parts = path.removesuffix(".py").split("/")
            usual = int(parts[0] == "src")
            for depth in (n for n, part in enumerate(parts[:4]) if part in names or (n == usual and part in copied)):
                is_inner = "/".join([*parts[:depth], "__init__.py"]) in workspace.before
                if not is_inner and (parts[depth] not in homes or depth < len(homes[parts[depth]])):
                    homes[parts[depth]] = parts[:depth]
    if not homes:
        return []
    os.makedirs(stops := f"{workspace.tmp}/.removed", exist_ok=True)
    for name, home in homes.items():
        had = [path for end in _MODULE_ENDS if (path := "/".join([*home, name]) + end) in workspace.before]
        if had and not any(os.path.exists("/".join([workspace.path, *home, name]) + end) for end in _MODULE_ENDS):
            Path(f"{stops}/{name}.py").write_text(f"raise ImportError('{name} was removed from the workspace')\n")
    return [*sorted({"/".join([view.path, *home]) for home in homes.values()}), f"{view.tmp}/.removed"]
