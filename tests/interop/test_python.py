"""The Python API, the pytest plugin and entry points."""

import asyncio
import datetime
import importlib
import re
import subprocess
import sys
import threading

import pytest
from support.project import ROOT

import fairtrial

EXAMPLES = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text())
CASES = [{"id": f"c{n}", "vars": {"input": n, "gold": n * 2}} for n in range(30)]
SUITE = {"cases": CASES, "checks": [{"number": "{{ gold }}"}]}


@pytest.fixture(autouse=True)
def inside(project, monkeypatch):
    monkeypatch.chdir(project.path)


def python(project, *arguments):
    return subprocess.run([sys.executable, *arguments], env=project.environment(), capture_output=True, text=True)


def double(n):
    return n * 2


def test_the_docs_example(project):
    done = python(project, project.write("example.py", EXAMPLES[0]))
    assert done.returncode == 0 and done.stdout.startswith("GREEN"), done.stderr


def test_run_load_and_compare_inside_a_running_loop():
    async def wrong(n):
        return -1

    async def notebook():
        return fairtrial.run(SUITE | {"target": wrong}), await fairtrial.run_async(SUITE | {"target": double})

    old, new = asyncio.run(notebook())
    assert (bool(old), old.exit_code, bool(new), new.outcome) == (False, 1, True, "green")
    assert fairtrial.load_run().to_dict()["arms"] == new.to_dict()["arms"]
    assert [trial.evidence.output for trial in fairtrial.load_run(new).trials()] == list(range(0, 60, 2))
    assert fairtrial.compare(old, new).comparisons[0].decision == "better"
    assert not fairtrial.compare(old, new) and fairtrial.compare(old, new.folder, require="better")


def test_functions_in_cases_and_generators_and_an_undecided_run_is_false():
    def broken(evidence, variables):
        raise KeyError("oops")

    cases = [{"id": "own", "input": 2, "checks": [lambda evidence, _: evidence.output == 4]}]
    cases += [
        {"id": "crash", "input": 2, "checks": [broken]},
        lambda: [{"id": "made", "input": 1, "checks": {"equals": 2}}],
    ]
    run = fairtrial.run({"cases": cases, "target": double})
    assert run.verdicts() == {"own": "PASS", "crash": "INCONCLUSIVE", "made": "PASS"}
    assert not run


def test_audit_stays_a_function_beside_the_package_of_that_name():
    importlib.import_module("fairtrial.audit.findings")
    found = fairtrial.audit(SUITE | {"target": double, "checks": [{"contains": "{{ gold }}"}]})
    assert not found and "too_lenient" in [finding.code for finding in found.findings]
    assert all(getattr(fairtrial, name) for name in fairtrial.__all__)


def test_bad_input_is_raised_with_its_cause():
    lock = threading.Lock()
    with pytest.raises(fairtrial.BadInput, match="cannot be sent to a worker process"):
        fairtrial.run(SUITE | {"target": lambda n: lock})
    with pytest.raises(fairtrial.BadInput, match="`repeats` must be a whole number above 0"):
        fairtrial.run(SUITE, repeats=0)
    with pytest.raises(TypeError, match="Did you mean `repeats`"):
        fairtrial.run(SUITE, repeat=2)


def test_a_suite_in_code_may_hold_what_python_programs_have():
    import numpy

    rows = [(numpy.int64(2), numpy.float64(4)), (3, float("nan"))]
    extra = {"day": datetime.date(2020, 1, 2), 7: {"b", "a"}}
    cases = ({"id": f"c{n}", "vars": {"input": n, "gold": gold} | extra} for n, gold in rows)
    checks = [*SUITE["checks"], lambda _, given: (given["day"], given["7"]) == ("2020-01-02", ["a", "b"])]
    run = fairtrial.run({"cases": cases, "arms": {"old": abs, "new": double}, "checks": checks})
    assert (run.verdicts("old"), run.verdicts("new")) == (
        {"c2": "FAIL", "c3": "NO_RUN"},
        {"c2": "PASS", "c3": "NO_RUN"},
    )


@pytest.mark.parametrize("value", [b"4", re.compile("4"), double, object()])
def test_a_value_that_is_no_data_cannot_make_a_negated_check_pass(value):
    with pytest.raises(fairtrial.BadInput, match=r"`not_matches` (holds|cannot be)"):
        fairtrial.run(SUITE | {"target": double, "checks": [{"not_matches": value}]})


@pytest.mark.parametrize("options", [{"cases": []}, {"concurrency": 0.5}, {"secrets": {"KEY": 1}}])
def test_a_bad_option_runs_nothing(options):
    with pytest.raises(fairtrial.BadInput, match=f"`{min(options)}`"):
        fairtrial.run(SUITE | {"target": double}, **options)


def test_a_function_for_each_of_many_cases_is_refused_before_their_processes_start():
    cases = [{"input": n, "checks": [lambda evidence, _, n=n: evidence.output == n]} for n in range(201)]
    with pytest.raises(fairtrial.BadInput, match="Write one check for all cases"):
        fairtrial.run({"cases": cases, "target": abs})


def test_importing_the_package_and_the_plugin_loads_nothing_else(project):
    code = "import sys; known = set(sys.modules); import fairtrial.pytest_plugin; print(*set(sys.modules) - known)"
    loaded = set(python(project, "-c", code).stdout.split()) - {"__future__"}
    assert loaded == {"fairtrial", "fairtrial.results", "fairtrial.pytest_plugin"}


def test_another_package_adds_a_target_and_a_check(project, monkeypatch):
    project.write("site/my_kinds.py", EXAMPLES[1])
    project.write("site/my_kinds-1.dist-info/METADATA", "Name: my-kinds\nVersion: 1\n")
    points = (
        "[fairtrial.targets]\nreversed = my_kinds:Reversed\n[fairtrial.checks]\nshorter_than = my_kinds:ShorterThan"
    )
    project.write("site/my_kinds-1.dist-info/entry_points.txt", points)
    monkeypatch.syspath_prepend(project.path / "site")
    cases = [{"id": word, "input": word} for word in ("a", "ab", "abcd")]
    project.run({"cases": cases, "target": {"reversed": "!"}, "checks": [{"shorter_than": 5}, {"not_shorter_than": 3}]})
    assert project.verdicts() == {"a": "FAIL", "ab": "PASS", "abcd": "FAIL"}
    assert "Is added to the reversed input." in project.cli("schema").out


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_pytest_runs_a_suite_once_and_concurrently_and_fails_on_undecided(project, serve, options):
    together = threading.Barrier(4, timeout=60)
    server = serve(lambda request: (together.wait(), request.body)[1])
    cases = [
        {"id": "pass", "input": "a"},
        {"id": "fail", "input": "b"},
        {"id": "later", "input": "a", "rejected": "no"},
    ]
    cases += [{"id": "known", "input": "b", "known_failure": "a bug"}]
    cases += [{"id": "unsure", "input": "a", "checks": [{"python": "json:loads"}]}]
    project.write("evals/bot.suite.yaml", {"cases": cases, "target": {"http": server.url}, "checks": [{"equals": "a"}]})
    done = python(project, "-m", "pytest", "-rA", *options)
    outcomes = dict(found[::-1] for found in re.findall(r"(?m)^([A-Z]+) evals/bot.suite.yaml::(\w+)", done.stdout))
    expected = {"pass": "PASSED", "fail": "FAILED", "later": "FAILED", "known": "XFAIL", "unsure": "FAILED"}
    assert (done.returncode, outcomes, len(server.requests)) == (1, expected, 4), done.stdout
    assert "INCONCLUSIVE (undecided)" in done.stdout


@pytest.mark.slow
def test_pytest_runs_only_the_chosen_cases_and_holds_the_gate(project):
    suite = SUITE | {"target": {"recorded": "{{ gold }}"}}
    project.write("a.suite.yaml", suite)
    assert "1 passed, 29 deselected" in python(project, "-m", "pytest", "-k", "c17").stdout
    assert project.verdicts() == {"c17": "PASS"}
    arms = {"old": {"env": {"A": "1"}}, "new": {"env": {"A": "2"}}}
    project.write("a.suite.yaml", suite | {"arms": arms, "gate": {"comparison": "better"}})
    said = python(project, "-m", "pytest").stdout
    assert "1 failed, 30 passed" in said and "FAILED a.suite.yaml::(gate)" in said


@pytest.mark.slow
def test_pytest_holds_a_plans_claim_though_every_case_passes(project):
    arms = {"old": {"env": {"A": "1"}}, "new": {"env": {"A": "2"}}}
    suite = SUITE | {"target": {"command": "echo $(($(cat) * 2))"}, "cases": CASES[:2], "arms": arms}
    project.write("a.suite.yaml", suite | {"repeats": 1, "plan": {"hypothesis": "It is faster", "primary": "seconds"}})
    said = python(project, "-m", "pytest").stdout
    assert "1 failed, 2 passed" in said and "FAILED a.suite.yaml::(gate)" in said, said
