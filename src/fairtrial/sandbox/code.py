"""Finds a user's local code without running it: a script, what it imports, and the files beside it that it reads."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path

from fairtrial.sandbox.context import is_installed

SCRIPT_SUFFIXES = frozenset({".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".lua", ".r"})
_SETTING_SUFFIXES = frozenset({".md", ".j2", ".jinja", ".jinja2", ".tmpl", ".yaml", ".yml", ".toml", ".ini", ".cfg"})
_OUTPUT_SUFFIXES = frozenset({".log", ".out", ".pid", ".lock", ".db", ".sqlite", ".sqlite3"})
_WRITERS = frozenset({"write_text", "write_bytes", "touch", "mkdir", "makedirs", "unlink", "remove", "FileHandler"})


def module_files(name: str, root: Path) -> list[Path]:
    """The files that importing this module from `root` would run; the module's own is last."""
    found = []
    for part in filter(None, name.split(".")):
        root = root / part
        found += [path for path in (root.with_name(f"{part}.py"), root / "__init__.py") if os.path.isfile(path)]
    return found


def python_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name.isidentifier() and not is_installed(Path(parent, name)))
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(".py"))


def _named(text: str, folder: Path) -> Path | None:
    if len(text) > 250 or "\0" in text:
        return None
    path = Path(os.path.normpath(folder / text))
    return path if path != folder and path.is_relative_to(folder) and os.path.exists(path) else None


def named_setting(text: str, folder: Path) -> Path | None:
    """The prompt, script or settings file that this text names. Any other file may well be an output."""
    path = _named(text, folder)
    return (
        path if path and (path.suffix in _SETTING_SUFFIXES | SCRIPT_SUFFIXES or "prompt" in path.name.lower()) else None
    )


def local_code(scripts: list[Path], roots: list[Path]) -> set[Path]:
    """The scripts, and all under `roots` or beside them that they lead to."""
    found, pending = set(), list(scripts)
    while pending:
        if (path := pending.pop()) in found:
            continue
        found.add(path)
        if not path.is_file():
            continue
        if path.suffix == ".py":
            pending += _python_needs(path, list(dict.fromkeys([*roots, path.parent])))
        elif path.suffix in SCRIPT_SUFFIXES:
            # Other languages are not parsed: a sibling counts if the script mentions it.
            text = path.read_bytes()
            siblings = (other for other in path.parent.iterdir() if other.suffix in SCRIPT_SUFFIXES)
            pending += [other for other in siblings if b"/" + os.fsencode(other.stem) in text and other.is_file()]
    return found


def _python_needs(path: Path, roots: list[Path]) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError, RecursionError):
        return
    named = list(_read_by(nodes, roots))
    yield from named
    # A folder that the code names may have been put on sys.path.
    roots = roots + [folder for folder in named if folder.is_dir()]
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (file for alias in node.names for root in roots for file in module_files(alias.name, root))
        elif isinstance(node, ast.ImportFrom):
            for root in path.parents[node.level - 1 : node.level] if node.level else roots:
                for alias in node.names:
                    yield from module_files(f"{node.module or ''}.{alias.name}", root)


def _read_by(nodes: list[ast.AST], roots: list[Path]) -> Iterator[Path]:
    """The files and folders that the code's strings name, but for those that it writes to."""
    written = _written(nodes)
    # A bare word is a folder only where a path could stand; elsewhere it is just a key, such as "output".
    as_paths = {node.right for node in nodes if isinstance(node, ast.BinOp)}
    as_paths.update(arg for node in nodes if isinstance(node, ast.Call) and _called(node) != "get" for arg in node.args)
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(text := node.value, str) and text not in written:
            for path in filter(None, (_named(name, root) for name in {text, text.lstrip("/")} for root in roots)):
                is_folder = path.is_dir() and (node in as_paths or "/" in text) and not is_installed(path)
                if (is_folder and not path.name.startswith(".")) or (
                    path.is_file() and path.suffix not in _OUTPUT_SUFFIXES
                ):
                    yield path


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _written(nodes: list[ast.AST]) -> set[object]:
    """The strings in calls that write a file, and those that were assigned to the names in such calls."""
    parts: list[ast.AST] = []
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        words = [getattr(arg, "value", None) for arg in (*call.args, *(keyword.value for keyword in call.keywords))]
        opens = _called(call) == "open" and any(word in ("w", "a", "x", "wb", "ab", "a+", "w+", "r+") for word in words)
        if opens or _called(call) in _WRITERS:
            paths = [call.func] if _called(call).startswith("write_") else [call.func, *call.args[:1]]
            parts += [part for path in paths for part in ast.walk(path)]
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    for node in nodes:
        if isinstance(node, ast.Assign) and names & {getattr(target, "id", None) for target in node.targets}:
            parts += ast.walk(node.value)
    return {part.value for part in parts if isinstance(part, ast.Constant)}
