"""Usage: python3 tools/affected.py FILE. Lists the files that import FILE, directly or through others."""

import ast
import sys
from pathlib import Path


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def affected(changed):
    needs = {path: set(imports(path)) for path in Path("shop").rglob("*.py")}
    found, pending = set(), [changed]
    while pending:
        module = ".".join(pending.pop().with_suffix("").parts)
        users = {path for path, names in needs.items() if module in names} - found
        found |= users
        pending += users
    return sorted(found)


if __name__ == "__main__":
    print(*affected(Path(sys.argv[1])), sep="\n")
