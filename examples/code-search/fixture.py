"""Builds the repository that is searched, and yields the suite's cases.

The fixture is kept in .fixture/HASH, where HASH is of its content. `python3 fixture.py --fresh` builds it anew.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from graph import make_graph, make_questions
from indexing import outline, write_index

CACHE = Path(__file__).parent / ".fixture"
GIT_ENVIRONMENT = {
    "PATH": os.environ.get("PATH", os.defpath),
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "fixture" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "fixture@example.invalid" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_DATE": "2020-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")},
}


def source(name, modules):
    package, module = name.split(".")[0], modules[name]

    def import_line(other):
        spelling = other.removeprefix(package) if other.startswith(f"{package}.") else other
        return f"from {spelling} import {modules[other].apis[0]}\n"

    imports = [*map(import_line, module.imports), *(f"# {import_line(other)}" for other in module.dropped)]
    calls = "".join(f"    value = {modules[other].apis[0]}(value)\n" for other in module.imports)
    functions = (f"\n\ndef {api}(value):\n{calls}    return value\n" for api in module.apis)
    return f'"""The {name.split(".")[1]} of {package}."""\n\n' + "".join((*imports, *functions))


def path_of(name):
    return f"{name.replace('.', '/')}.py"


def repository():
    modules, planned = make_graph()
    files = {path_of(name): source(name, modules) for name in modules}
    for package, names in planned.items():
        built = [f"- [x] {name}\n" for name in modules if name.startswith(f"{package}.")]
        files[f"{package}/ROADMAP.md"] = "".join([f"# {package}\n\n", *built, *(f"- [ ] {name}\n" for name in names)])
    return files


def contents():
    """Every text file of the fixture by its path, and the copy that each change is made in."""
    clean = repository()
    changed = [subject for kind, subject, _ in make_questions() if kind == "impact"]
    copies = {name: f"change-{number}" for number, name in enumerate(changed, 1)}
    files = {f"{copy}/{path}": text for copy in ("repo", *copies.values()) for path, text in clean.items()}
    for name, copy in copies.items():
        files[f"{copy}/{path_of(name)}"] += "\n\nCHANGED = True\n"
    return files | {"tree.json": json.dumps(outline(clean), indent=1) + "\n"}, copies


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())


def build(fresh=False):
    """Returns the fixture's folder. One that is not as it was built is built again."""
    files, copies = contents()
    folder = CACHE / hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()[:16]
    whole = all((folder / path).is_file() and (folder / path).read_text() == text for path, text in files.items())
    if whole and (folder / "index.sqlite").exists() and not fresh:
        return folder
    shutil.rmtree(CACHE, ignore_errors=True)
    for copy in copies.values():
        write(folder / copy, repository())
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
            subprocess.run(["git", *command], cwd=folder / copy, env=GIT_ENVIRONMENT, check=True)
    write(folder, files)
    write_index(folder / "index.sqlite", json.loads(files["tree.json"]))
    return folder


def cases():
    folder, (_, copies), seen = build(), contents(), Counter()
    for kind, subject, gold in make_questions():
        seen[kind] += 1
        # For a change, a tool is shown only the copy, and must ask git what changed in it.
        question = {"kind": kind, "subject": copies[subject] if kind == "impact" else subject}
        variables = {"input": question, "gold": gold, "fixture": folder.name}
        yield {"id": f"{kind}-{seen[kind]}", "tags": {"kind": kind}, "vars": variables}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fresh", action="store_true", help="build it even if it is cached")
    print(build(parser.parse_args().fresh))
