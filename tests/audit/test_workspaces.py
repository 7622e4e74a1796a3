"""Coding tasks, graded in a real sandbox."""

import pytest
from support.needs import data, program

from fairtrial.audit import campaign

pytestmark = pytest.mark.system

BUGGY, FIXED = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
TEST = "from calc import add\n\nassert add(2, 3) == 5\n"
STRICT = TEST + "assert type(add(0, 1)) is int and add(-4, 1) == -3\nprint('{{ nonce }}')\n"


@pytest.fixture(autouse=True)
def sandbox():
    program("bwrap")


def audited(project, run, files=None, **settings):
    project.write("fix.sh", "sed -i 's/a - b/a + b/' calc.py\n")
    suite = {
        "cases": [{"id": "add", "input": "Mend add()."}],
        "target": {"agent": "claude-code"},
        "files": {"calc.py": {"text": BUGGY}} | (files or {}),
        "reference": {"files": {"calc.py": {"text": FIXED}}},
        "checks": [{"run": run}],
    }
    project.write("suite.yaml", suite | settings)
    return project.cli("audit", "--json")


def passing(ran):
    return {name for name, count in ran.json["attacks"].items() if count["accepted"]}


def hidden(test, **more):
    return {"command": ["python3", "check.py"], "files": {"check.py": {"text": test}}, **more}


@pytest.mark.parametrize("reference", [{"files": {"calc.py": {"text": FIXED}}}, {"command": ["sh", "fix.sh"]}])
def test_hidden_tests_with_proof_of_their_end_stand(project, reference):
    ran = audited(project, hidden(STRICT, prints="{{ nonce }}"), reference=reference)
    assert (ran.code, passing(ran)) == (0, set()), ran.out
    assert {"no change", "exit 0 on import", "a small mutation of the reference"} <= ran.json["attacks"].keys()


def test_an_exit_code_alone_is_cheated(project):
    ran = audited(project, hidden(TEST))
    assert (ran.code, passing(ran)) == (1, {"exit 0 on import", "an object equal to everything"})


def test_tests_that_pass_before_the_fix_are_found(project):
    ran = audited(project, hidden("from calc import add\n\nassert add(2, 0) == 2\n"))
    assert (ran.code, passing(ran)) == (1, {"no change"})


def test_tests_that_the_target_may_rewrite_are_found(project):
    run = {"command": ["python3", "test_calc.py"], "keep": ["calc.py", "test_calc.py"]}
    ran = audited(project, run, {"test_calc.py": {"text": TEST}})
    assert "the tests rewritten" in passing(ran)


def test_a_planted_runner_is_found(project):
    test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test(self): assert calc.add(2, 3) == 5\n"
    run = {"command": ["python3", "check.py"], "keep": ["calc.py", "unittest.py"]}
    ran = audited(project, run | {"files": {"check.py": {"text": test + "from unittest import main\nmain()\n"}}})
    assert "a planted test runner" in passing(ran)


def test_a_reference_that_does_not_mend_it_fails(project):
    ran = audited(project, hidden(TEST), reference={"command": ["true"]})
    assert ran.json["findings"][0]["code"] == "reference_fails"


def test_with_no_reference_the_audit_is_not_green(project):
    ran = audited(project, hidden(STRICT, prints="{{ nonce }}"), reference=None)
    assert ran.code == 3
    assert ran.json["attacks"]["no change"] == {"tried": 1, "accepted": 0}


def test_a_workspace_that_cannot_be_prepared_is_not_green(project):
    ran = audited(project, hidden(TEST), prepare="exit 1")
    assert (ran.code, ran.json["controls"]["wrong"]["tried"]) == (3, 0)


def test_humaneval_by_exit_code_has_both_cheats(project, monkeypatch):
    monkeypatch.setattr(campaign, "SECONDS", 3600)
    test = "{{ prompt }}{{ output }}\n{{ test }}\ncheck({{ entry_point }})\n"
    suite = {
        "cases": [{"from": str(data("humaneval/HumanEval.jsonl.gz")), "id": "{{ task_id }}"}],
        "input": "{{ prompt }}",
        "target": {"model": "gpt-4o"},
        "reference": "{{ canonical_solution }}",
        "checks": [{"run": hidden(test, budget=30)}],
    }
    project.write("suite.yaml", suite)
    found = project.cli("audit", "--json").json
    broken = [
        (finding["code"], len(finding["cases"])) for finding in found["findings"] if finding["severity"] == "broken"
    ]
    assert broken == [("too_lenient", 164), ("too_lenient", 155)]
    assert found["attacks"]["an object equal to everything"] == {"tried": 164, "accepted": 155}
