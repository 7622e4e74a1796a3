"""Parses the repository into a JSON tree and an index. It sees only the files, never the graph that gives the gold."""

import ast
import re
import sqlite3
from contextlib import closing


def outline(files):
    """By package: its modules with their functions and imports, and its planned modules."""
    tree = {}
    for path, text in sorted(files.items()):
        package, file = path.split("/")
        entry = tree.setdefault(package, {"modules": {}, "planned": []})
        if file.endswith(".py"):
            nodes = ast.parse(text).body
            entry["modules"][f"{package}.{file.removesuffix('.py')}"] = {
                "defines": [node.name for node in nodes if isinstance(node, ast.FunctionDef)],
                "imports": [f"{package}." * n.level + n.module for n in nodes if isinstance(n, ast.ImportFrom)],
            }
        else:
            entry["planned"] = re.findall(r"- \[ \] (\S+)", text)
    return tree


def write_index(path, tree):
    with closing(sqlite3.connect(path)) as index, index:
        index.executescript("""
            create table modules (package, name, planned, primary key (package, name));
            create table defines (api primary key, module);
            create table imports (module, imported, primary key (module, imported));
            create index importers on imports (imported);
        """)
        for package, entry in tree.items():
            rows = [(package, name, name in entry["planned"]) for name in (*entry["modules"], *entry["planned"])]
            index.executemany("insert into modules values (?, ?, ?)", rows)
            for name, module in entry["modules"].items():
                index.executemany("insert into defines values (?, ?)", [(api, name) for api in module["defines"]])
                index.executemany("insert into imports values (?, ?)", [(name, other) for other in module["imports"]])
