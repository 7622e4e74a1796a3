"""Harbor's task folders as inline cases: the instruction, the container, the hidden tests and the solution."""

import base64
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from fairtrial.errors import BadInput, Unusable
from fairtrial.text.files import read_text
from fairtrial.text.templates import literal
from fairtrial.text.values import as_text

_NEEDED = ("instruction.md", "tests/test.sh")
_UNSUPPORTED = {
    "environment": ("gpus", "mcp_servers", "healthcheck", "skills_dir"),
    "agent": ("user",),
    "verifier": ("user", "environment", "collect"),
}
_OTHER_CONTAINERS = ("environment/docker-compose.yaml", "environment/docker-compose.yml", "tests/Dockerfile")
MAX_SOLUTION = 512 << 10
_ARGUMENT = 64 << 10
_SOLVE = """
d=/solution; mkdir -p $d 2>/dev/null || d=$(mktemp -d)
while [ $# -gt 0 ]; do f="$d/${1%?}"; mkdir -p "${f%/*}"; printf %s "$2" | base64 -d >> "$f"; shift 2; done
chmod -R +x $d; exec bash $d/solve.sh
"""
"""Its arguments are names and pieces in turn. A mark after each name keeps it from being taken for a script of ours."""
_GRACE_SECONDS = 60


def task_folders(folder: Path) -> list[Path]:
    """The folder itself if it is a task, else the tasks below it. A half-written one counts, and is rejected."""
    if any(os.path.exists(folder / name) for name in ("task.toml", "instruction.md")):
        return [folder]
    below = sorted(child for child in folder.iterdir() if child.is_dir() and child.name[0] != ".")
    return [task for child in below if not child.is_symlink() for task in task_folders(child)]


def task_case(task: Path, name: str) -> dict[str, Any]:
    """Its paths are relative to the task."""
    try:
        return {"id": literal(name)} | _case(task, _settings(task))
    except (Unusable, BadInput) as error:
        return {"id": literal(name), "rejected": str(error)}


def _settings(task: Path) -> dict[str, dict[str, Any]]:
    try:
        written = tomllib.loads(read_text(task / "task.toml", "task.toml"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Unusable(f"task.toml is not valid TOML: {error}") from None
    tables = {name: written.get(name, {}) for name in ("metadata", "solution", *_UNSUPPORTED)}
    if odd := [name for name, table in tables.items() if not isinstance(table, dict)]:
        raise Unusable(f"`{odd[0]}` in task.toml must be a table")
    lacking = [f"{table}.{key}" for table, keys in _UNSUPPORTED.items() for key in keys if tables[table].get(key)]
    lacking += [name for name in _OTHER_CONTAINERS if os.path.exists(task / name)]
    lacking += ["steps"] * bool(written.get("steps")) + ["os"] * (tables["environment"].get("os", "linux") != "linux")
    lacking += ["allowlist"] * any(table.get("network_mode") == "allowlist" for table in tables.values())
    if lacking:
        raise Unusable(f"the Harbor task uses `{lacking[0]}`, which cannot be carried over")
    if absent := [name for name in _NEEDED if not os.path.isfile(task / name)]:
        raise Unusable(f"the Harbor task has no {absent[0]}")
    return tables


def _case(task: Path, tables: dict[str, dict[str, Any]]) -> dict[str, Any]:
    place, agent, verifier = tables["environment"], tables["agent"], tables["verifier"]
    image = {"image": place["docker_image"]} if place.get("docker_image") else {"dockerfile": "environment/Dockerfile"}
    if not os.path.isfile(task / image.get("dockerfile", "task.toml")):
        raise Unusable("the Harbor task has neither environment/Dockerfile nor a `docker_image`")
    tests = {
        "command": ["bash", "/tests/test.sh"],
        "files": {"/tests": "tests"},
        "reward": "/logs/verifier/reward.txt",
        "timeout": verifier.get("timeout_sec", 600),
        "network": _has_network(place | verifier),
        "env": _variables(place) | _variables(verifier),
    }
    case = {
        "vars": {"input": {"file": "instruction.md"}, "task": task.name},
        "tags": {key: literal(as_text(tag)) for key, tag in tables["metadata"].items() if _is_tag(key, tag)},
        "sandbox": image | {"workdir": place.get("workdir"), "network": _has_network(place | agent)},
        "env": _variables(place),
        "checks": [{"run": tests, "name": "tests"}],
    }
    if isinstance(seconds := agent.get("timeout_sec"), int | float):
        case |= {"budget": {"seconds": seconds}, "timeout": seconds + _GRACE_SECONDS}
    return case | _reference(task / "solution", tables["solution"])


def _reference(solution: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The solution travels in the command itself, so that no other target's sandbox can be given it by mistake."""
    files = sorted(file for file in solution.rglob("*") if file.is_file())
    if solution / "solve.sh" not in files or sum(file.stat().st_size for file in files) > MAX_SOLUTION:
        return {}
    pieces = []
    for file in files:
        name, data = literal(str(file.relative_to(solution))), base64.b64encode(file.read_bytes()).decode()
        for start in range(0, len(data) or 1, _ARGUMENT):
            pieces += [f"./{name}#", data[start : start + _ARGUMENT]]
    env = [f"{name}={value}" for name, value in _variables(settings).items()]
    return {"reference": {"command": [*["env"] * bool(env), *env, "bash", "-c", _SOLVE, "solve", *pieces]}}


def _is_tag(name: str, value: Any) -> bool:
    return isinstance(value, str | int) and len(as_text(value)) <= 80 and not name.startswith("author")


def _has_network(settings: dict[str, Any]) -> bool:
    return settings.get("network_mode", "public") == "public" and settings.get("allow_internet") is not False


def _variables(settings: dict[str, Any]) -> dict[str, str]:
    """Harbor fills `${NAME}` from the host. Here a task gets only what the suite lists in `secrets`."""

    def filled(text: str) -> str:
        if not (named := re.fullmatch(r"\$\{(\w+)(?::-(.*))?\}", text)):
            return str(literal(text))
        return f"{{{{ secrets.{named[1]}{'' if named[2] is None else f' | default({named[2]!r})'} }}}}"

    if not isinstance(listed := settings.get("env", {}), dict):
        raise Unusable("`env` in task.toml must be a table")
    return {name: filled(as_text(value)) for name, value in listed.items()}
