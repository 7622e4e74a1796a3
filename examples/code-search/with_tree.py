"""Answers from one JSON tree of the whole repository, which it has to read whole."""

import json
from pathlib import Path

from meter import FIXTURE, follow, serve


def answer(meter, kind, subject):
    text = Path(FIXTURE, "tree.json").read_text()
    tree = json.loads(meter.count("cat tree.json", text, len(text.encode())))
    modules = {name: module for package in tree.values() for name, module in package["modules"].items()}

    def importers(names):
        return [name for name, module in modules.items() if not set(names).isdisjoint(module["imports"])]

    if kind == "owner":
        return [name for name, module in modules.items() if subject in module["defines"]]
    if kind == "dependencies":
        return modules[subject]["imports"]
    if kind == "leaves":
        return [name for name, module in tree[subject]["modules"].items() if not module["imports"]]
    return tree[subject]["planned"] if kind == "planned" else follow(importers, kind, subject)


serve(answer)
