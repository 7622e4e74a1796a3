"""A seeded dependency graph, and thirty questions about it whose answers are computed."""

import random
from typing import NamedTuple

SEED = 7
PACKAGES = ("core", "storage", "net", "auth", "billing", "search", "mail", "reports", "admin", "web")
NOUNS = "cache client codec config events export index jobs limits models parser policy queue router schema store"
VERBS = ("load", "save", "check", "merge", "render", "sync")
K = 3
"""No answer has more than this many modules, so that covered@3 can be reached."""


class Module(NamedTuple):
    apis: list[str]
    imports: list[str]
    dropped: list[str]
    """Imports that are still there, commented out."""


def make_graph():
    """130 modules by name, and for each package the modules that are only planned."""
    chance, modules, planned = random.Random(SEED), {}, {}
    for package in PACKAGES:
        nouns = chance.sample(NOUNS.split(), 15)
        planned[package] = sorted(f"{package}.{noun}" for noun in nouns[13 : 13 + chance.randint(1, 2)])
        for noun in nouns[:13]:
            near = list(modules)[-30:]
            chosen = chance.sample(near, min(len(near), chance.choice((0, 1, 2, 2, 3, 3))))
            dropped = [name for name in chance.sample(near, min(len(near), chance.randint(0, 1))) if name not in chosen]
            apis = [f"{verb}_{package}_{noun}" for verb in chance.sample(VERBS, 2)]
            modules[f"{package}.{noun}"] = Module(apis, sorted(chosen), dropped)
    return modules, planned


def dependents(modules, names):
    return {name for name, module in modules.items() if not set(names).isdisjoint(module.imports)}


def affected(modules, name):
    found, edge = set(), {name}
    while edge := dependents(modules, edge) - found:
        found |= edge
    return found


def make_questions():
    """Each is its kind, its subject and its answer."""
    (modules, planned), chance = make_graph(), random.Random(SEED)
    direct = {name: dependents(modules, [name]) for name in modules}
    leaves = {name for name, module in modules.items() if not module.imports}
    answers = {
        "owner": (6, {api: {name} for name, module in modules.items() for api in module.apis}),
        "dependents": (6, direct),
        "two_step": (3, {name: dependents(modules, direct[name]) - direct[name] for name in modules}),
        "dependencies": (4, {name: module.imports for name, module in modules.items()}),
        "leaves": (4, {package: {name for name in leaves if name.startswith(f"{package}.")} for package in PACKAGES}),
        "planned": (3, planned),
        "impact": (4, {name: affected(modules, name) for name in modules}),
    }
    return [
        (kind, subject, sorted(gold[subject]))
        for kind, (count, gold) in answers.items()
        for subject in chance.sample([subject for subject in gold if 1 <= len(gold[subject]) <= K], count)
    ]
