import os

import pytest
from support import forges
from support.needs import program
from support.project import BIN


@pytest.fixture
def with_act():
    """The environment of a user who has act, and none of the other programs beside it."""
    program("bwrap")
    return {"PATH": f"{BIN}:{os.environ['PATH']}:{os.path.dirname(program('act', 'forge/bin'))}"}


@pytest.fixture(params=[forges.GitHub, forges.GitCode], ids=["github", "gitcode"])
def forge(request, serve, tmp_path):
    return request.param(serve, tmp_path / "forge")


@pytest.fixture
def github(serve, tmp_path):
    return forges.GitHub(serve, tmp_path / "forge")


@pytest.fixture
def failing(project):
    """A red run: two refunds and a greeting fail, one case passes, one is undecided, and one is rejected."""
    rows = [("refund-late", "refund after 45 days", "30 days"), ("refund-gift", "refund for gifts", "30 days")]
    rows += [("greeting", "Hi", "Hello"), ("hours", "9 to 5", "9 to 5"), ("blank", "x", "")]
    cases = [
        {"id": name, "vars": {"said": said, "answer": answer}, "tags": {"dimension": name.split("-")[0]}}
        for name, said, answer in rows
    ]
    cases[0]["tags"]["priority"] = "P1"
    silent = {"id": "silent", "vars": {"said": "", "answer": ""}, "checks": [{"not_contains": "oops"}]}
    cases.append(silent | {"tags": {"risk": "Users may get no reply."}})
    checks = [{"contains": "{{ answer }}", "when": 'id != "silent"'}]
    assert project.run({"target": {"recorded": "{{ said }}"}, "cases": cases, "checks": checks}).code == 1
    return project
