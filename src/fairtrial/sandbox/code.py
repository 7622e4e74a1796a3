"""Finds a user's local code without running it: a script, and what it imports and names beside it."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path

SCRIPT_SUFFIXES = frozenset({".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".lua", ".r"})
_SETTING_SUFFIXES = frozenset({".md", ".j2", ".jinja", ".jinja2", ".tmpl", ".yaml", ".yml", ".toml", ".ini", ".cfg"})


def module_files(name: str, root: Path) -> list[Path]:
    """The files that importing this module from `root` would run; the module's own is last."""
    found = []
    for part in filter(None, name.split(".")):
        root = root / part
        found += [path for path in (root.with_name(f"{part}.py"), root / "__init__.py") if os.path.isfile(path)]
    return found


def named_setting(text: str, folder: Path) -> Path | None:
    """The prompt, script or settings file that this text names, if it does. Logs and other outputs do not count."""
    if len(text) > 250 or "\0" in text:
        return None
    path = Path(os.path.normpath(folder / text))
    looks_it = path.suffix in _SETTING_SUFFIXES or path.suffix in SCRIPT_SUFFIXES or "prompt" in path.name.lower()
    return path if looks_it and path != folder and path.is_relative_to(folder) and os.path.exists(path) else None


def local_code(scripts: list[Path], roots: list[Path]) -> set[Path]:
    """The scripts, and all under `roots` or beside them that they lead to."""
    found, pending = set(), list(scripts)
    while pending:
        if (path := pending.pop()) in found:
            continue
        found.add(path)
        if path.suffix == ".py" and path.is_file():
            pending += _python_needs(path, [*roots, path.parent])
        elif path.suffix in SCRIPT_SUFFIXES:
            # Other languages are not parsed: a sibling counts if the script mentions it.
            text = path.read_bytes()
            siblings = (other for other in path.parent.iterdir() if other.suffix in SCRIPT_SUFFIXES)
            pending += [other for other in siblings if b"/" + os.fsencode(other.stem) in text and other.is_file()]
    return found


def _python_needs(path: Path, roots: list[Path]) -> Iterator[Path]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (file for alias in node.names for root in roots for file in module_files(alias.name, root))
        elif isinstance(node, ast.ImportFrom):
            for root in path.parents[node.level - 1 : node.level] if node.level else roots:
                for alias in node.names:
                    yield from module_files(f"{node.module or ''}.{alias.name}", root)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from filter(None, (named_setting(node.value, root) for root in set(roots)))
