"""Answers with one query of an index. SQLite does not say how many bytes it read, so that measure is unknown."""

import sqlite3
from pathlib import Path

from meter import FIXTURE, serve

DIRECT = "select module from imports where imported = :subject"
QUERIES = {
    "owner": "select module from defines where api = :subject",
    "dependents": DIRECT,
    "two_step": f"select module from imports where imported in ({DIRECT}) except {DIRECT}",
    "dependencies": "select imported from imports where module = :subject",
    "leaves": "select name from modules where package = :subject and not planned except select module from imports",
    "planned": "select name from modules where package = :subject and planned",
    "impact": f"with recursive hit(name) as ({DIRECT} union select module from imports, hit where imported = name) "
    "select name from hit",
}


def answer(meter, kind, subject):
    index = sqlite3.connect(f"{Path(FIXTURE, 'index.sqlite').as_uri()}?mode=ro", uri=True)
    names = sorted(name for (name,) in index.execute(QUERIES[kind], {"subject": subject}))
    return meter.count(f"query {kind} {subject}", "".join(f"{name}\n" for name in names), None).split()


serve(answer)
