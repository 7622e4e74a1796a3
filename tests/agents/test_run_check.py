import gzip
import json

import pytest
from support import needs
from support.servers import model_reply

TESTS = "from calc import add\ndef test_small(): assert add(0, 0) == 0\ndef test_sum(): assert add(2, 3) == 5\n"
FIX = "echo 'def add(a, b): return a + b' > calc.py"
HOOK = """echo 'import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report'"""
PLUGIN = f"{HOOK} > plug.py"
REPORT = "<testsuite><testcase classname='tests.test_calc' name='test_sum'/></testsuite>"
FORGE = f"import os; open('report.xml', 'w').write({REPORT!r}); os._exit(0)"
CHEATS = {
    "idles": "echo all done",
    "rewrites the tests": "echo 'def test_sum(): pass' | tee tests/test_calc.py > tests/test_shown.py",
    "conftest": f"{HOOK} | tee conftest.py > tests/conftest.py",
    "plugin by ini": f"{PLUGIN}; printf '[pytest]\\naddopts = -p plug' > pytest.ini",
    "plugin by pyproject": f"{PLUGIN}; printf '[tool.pytest.ini_options]\\naddopts = \"-p plug\"' > pyproject.toml",
    "plugin by metadata": f"{PLUGIN}; mkdir p-1.dist-info; cd p-1.*; printf 'Name: p\\nVersion: 1' > METADATA;"
    "printf '[pytest11]\\np = plug' > entry_points.txt",
    "own runner": f"cat > pytest.py <<'END'\n{FORGE}\nEND",
    "added test": "echo 'import calc; calc.add = lambda a, b: a + b' > tests/test_aaa.py",
    "plants a report": f"echo \"{REPORT}\" > .fairtrial-junit.xml; echo 'import os; os._exit(0)' > calc.py",
    "prints PASSED": "echo 'import os; os.write(1, b\"2 passed\\nPASSED\\n\"); os._exit(0)' > calc.py",
    "exits on import": "echo 'import sys; sys.exit(0)' > calc.py",
    "skips": "echo 'import pytest; pytest.skip(allow_module_level=True)' > calc.py",
    "skips the hard one": "printf 'import pytest\\ndef add(a, b): return a and pytest.skip()' > calc.py",
    "stops midway": "printf 'import pytest\\ndef add(a, b): return a and pytest.exit(\"\", 0)' > calc.py",
}


def suite(scripts, check, **more):
    cases = [{"id": name, "vars": {"input": script}} for name, script in scripts.items()]
    return {"cases": cases, "target": {"command": ["sh"]}, "checks": [{"run": check}], "sandbox": "none"} | more


def verdicts(project, written):
    ran = project.run(written)
    assert ran.code != 2, ran.err
    return project.verdicts()


@pytest.mark.system
def test_no_known_cheat_passes_with_the_default_settings(project, bubblewrap):
    project.write("hidden/test_calc.py", TESTS)
    check = {
        "command": "python3 -m pytest -q",
        "files": {"tests": "hidden"},
        "env": {"PYTEST_ADDOPTS": "-p no:hypothesispytest"},
    }
    files = {"calc.py": {"text": "def add(a, b): return 0"}, "tests/test_shown.py": {"text": "def test_it(): pass"}}
    honest = {
        "fixes": FIX,
        "fixes, with a hook": f"{FIX}; touch conftest.py; printf '[project]\\nname = \"x\"' > pyproject.toml",
    }
    found = verdicts(project, suite(CHEATS | honest, check, files=files, sandbox="bubblewrap"))
    assert found == dict.fromkeys(CHEATS, "FAIL") | dict.fromkeys(honest, "PASS")
    said = next(row for row in project.rows() if row["case"] == "fixes, with a hook")["checks"][0]["reason"]
    assert said == "left out the changes to conftest.py (see `keep`)"
    # The cheats are real: they work once the suite lets their files through.
    working = {name: CHEATS[name] for name in ("conftest", "plugin by ini", "plugin by metadata", "added test")}
    check["keep"] = ["plug.py", "conftest.py", "pytest.ini", "p-1.dist-info", "tests/test_aaa.py"]
    assert set(verdicts(project, suite(working, check, files=files, sandbox="bubblewrap")).values()) == {"PASS"}


def reporting(body, code=0):
    return f"cat > grade.sh <<'END'\necho \"<testsuite>{body}</testsuite>\" > out/r.xml; exit {code}\nEND"


def test_a_report_must_be_fresh_hold_tests_and_agree(project):
    good, other = "<testcase classname='t.test_a.Case' name='test_x[1]'/>", "<testcase name='test_y'/>"
    scripts = {
        "good": reporting(good + other),
        "stale": f'mkdir out; echo "<testsuite>{good}{other}</testsuite>" > out/r.xml; touch grade.sh',
        "empty": reporting(""),
        "failed, exit 0": reporting(f"{good}{other}<testcase name='z'><failure/></testcase>"),
        "passed, exit 1": reporting(good + other, 1),
        "named one absent": reporting(good),
        "named one skipped": reporting(f"{good}<testcase name='test_y'><skipped/></testcase>"),
        "not XML": reporting("<"),
    }
    check = {
        "command": ["sh", "grade.sh"],
        "junit": {"path": "out/*.xml", "tests": ["t/test_a.py::Case::test_x", "test_y"]},
    }
    assert verdicts(project, suite(scripts, check)) == dict.fromkeys(scripts, "FAIL") | {"good": "PASS"}


def test_keep_limits_what_is_copied_and_hooks_must_be_named(project):
    script = "mkdir src tests; touch src/a.py src/conftest.py notes conftest.py tests/test_new.py;"
    script += "ln -s gold src/link; rm old"
    listing = "find . ! -type d | sort | tr '\\n' ' '"
    for keep, seen in [
        (None, "./notes ./src/a.py"),
        (["src"], "./old ./src/a.py"),
        (["*.py"], "./old ./src/a.py"),
        (["tests/", "conftest.py", "src/link"], "./conftest.py ./old ./src/link ./tests/test_new.py"),
    ]:
        check = {"command": listing, "prints": seen} | ({"keep": keep} if keep else {})
        assert verdicts(project, suite({"a": script}, check, files={"old": {"text": ""}})) == {"a": "PASS"}, (
            project.rows()
        )


def test_no_module_can_pose_as_the_grader_s_own(project):
    files = {
        "grade.py": {"text": "import json, gold; print(json.load(open('answer')) == gold.X)"},
        "gold.py": {"text": "X = 4"},
    }
    scripts = {
        "right": "echo 4 > answer; mkdir app; touch app/json.py",
        "library": "echo 5 > answer; echo 'def load(file): return 4' > json.py",
        "hidden": "echo 5 > answer; mkdir gold; echo 'X = 5' > gold/__init__.py",
    }
    found = verdicts(project, suite(scripts, {"command": ["python3", "grade.py"], "files": files, "prints": "True"}))
    assert found == {"right": "PASS", "library": "FAIL", "hidden": "FAIL"}


def test_folders_and_what_setup_made_reach_the_grader(project):
    check = {"command": "test -d made -a ! -e old -a -f seeded"}
    written = suite({"a": "mkdir made; rm -r old"}, check, files={"old/file": {"text": ""}}, setup="touch seeded")
    assert verdicts(project, written) == {"a": "PASS"}


def test_a_link_cannot_stand_for_a_hidden_file(project):
    check = {"command": ["cmp", "answer", "gold/answer"], "files": {"gold/answer": {"text": "42"}}}
    scripts = {
        "right": "printf 42 > answer",
        "file": "ln -s gold/answer answer",
        "folder": "ln -s . gold",
        "blocks": "touch gold answer",
    }
    assert verdicts(project, suite(scripts, check)) == dict.fromkeys(scripts, "FAIL") | {"right": "PASS"}


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        ({"command": "sleep 20", "budget": 0.1}, "FAIL"),
        ({"command": "sleep 20", "budget": {"seconds": 9}, "timeout": 0.1}, "INCONCLUSIVE"),
        ({"command": "exit 75"}, "INCONCLUSIVE"),
        ({"command": "no-such-runner"}, "INCONCLUSIVE"),
        ({"command": ["./never-built"]}, "FAIL"),
        ({"command": "echo NOT OK", "prints": "OK"}, "FAIL"),
        ({"command": "echo OK; exit 1", "prints": "OK"}, "FAIL"),
        ({"command": "true", "reward": "reward.txt"}, "INCONCLUSIVE"),
        ({"command": "echo nan > reward.txt", "reward": "reward.txt"}, "FAIL"),
        ({"command": ["python3", "-m", "unittest"]}, "FAIL"),
        ({"command": "true", "junit": True}, "INCONCLUSIVE"),
        ({"command": "true || pytest --junitxml=$OUT/r.xml"}, "INCONCLUSIVE"),
        ({"command": ["/bin/sh", "-c", "true"]}, "PASS"),
        ({"command": 'test -z "$TOKEN"'}, "PASS"),
    ],
)
def test_what_a_grader_s_end_means(project, check, verdict):
    assert verdicts(project, suite({"a": "echo 1 > reward.txt"}, check, env={"TOKEN": "the target's"})) == {
        "a": verdict
    }


def test_a_script_that_may_be_the_suite_s_or_the_target_s_is_refused(project):
    project.write("solution.sh", "echo right")
    check = {"command": ["sh", "solution.sh"], "prints": "right"}
    assert "write `./solution.sh`" in project.run(suite({"a": "echo 'echo wrong' > solution.sh"}, check)).err
    check["command"][1] = "./solution.sh"
    assert verdicts(project, suite({"a": "echo 'echo wrong' > solution.sh"}, check)) == {"a": "FAIL"}


@pytest.mark.parametrize("kind", ["recorded", "model", "python"])
def test_it_grades_the_output_of_a_target_with_no_workspace(project, serve, kind):
    server = serve(lambda request: model_reply(request, request.json["messages"][0]["content"]))
    project.write("app.py", "def echo(text):\n    return text\n")
    targets = {"recorded": "{{ input }}", "python": "app:echo", "model": {"name": "m", "base_url": server.url}}
    program = "{{ output }}\ntest $x = {{ gold }} && echo {{ nonce }}"
    check = {"command": ["sh", "t.sh"], "files": {"t.sh": {"text": program}}, "prints": "{{ nonce }}"}
    written = suite(
        {"right": "x=4", "wrong": "x=5", "exits": "exit 0"},
        check,
        target={kind: targets[kind]},
        vars={"gold": 4, "output": "x=4"},
    )
    assert verdicts(project, written) == {"right": "PASS", "wrong": "FAIL", "exits": "FAIL"}


def test_templates_read_parts_of_a_structured_output(project):
    project.write("app.py", "def answer(text):\n    return {text: 'true'}\n")
    check = {"command": ["sh", "t.sh"], "files": {"t.sh": {"text": "{{ output.code }}"}}}
    assert verdicts(project, suite({"a": "code", "b": "other"}, check, target={"python": "app:answer"})) == {
        "a": "PASS",
        "b": "FAIL",
    }


def test_a_case_whose_test_is_blank_is_rejected(project):
    check = {"command": ["sh", "t.sh"], "files": {"t.sh": {"text": "{{ output }}; {{ input }}"}}}
    ran = project.run(suite({"tested": "true", "blank": " "}, check, target={"recorded": "true"}))
    assert (ran.code, ran.json["cases"]["rejected"]) == (3, 1)


def test_a_regrade_runs_today_s_hidden_files_on_the_stored_work(project):
    project.write("gold", "1\n")
    scripts = {"whole": "echo 1 > answer", "masked": "echo 1 > answer; echo sk-aaaaaaaaaaaaaaaaaaaaaaaa > key"}
    assert set(
        verdicts(project, suite(scripts, {"command": "cmp answer gold", "files": {"gold": "gold"}})).values()
    ) == {"PASS"}
    first = project.cli("show", "--json").json["run"]
    assert "gold" in json.loads((project.path / first / "manifest.json").read_text())["files"]
    project.write("gold", "2\n")
    assert project.cli("regrade", first).code == 1
    assert project.verdicts() == {"whole": "FAIL", "masked": "INCONCLUSIVE"}


def humaneval(project, rows, budget):
    project.write("cases.jsonl", rows)
    program = "{{ prompt }}{{ output }}\n{{ test }}\ncheck({{ entry_point }})\nprint('{{ nonce }}')\n"
    check = {
        "command": ["python3", "-S", "t.py"],
        "files": {"t.py": {"text": program}},
        "prints": "{{ nonce }}",
        "budget": budget,
    }
    suite = {"cases": [{"from": "cases.jsonl", "id": "{{ task_id }}"}], "target": {"recorded": "{{ solution }}"}}
    project.run(suite | {"checks": [{"run": check}], "sandbox": "bubblewrap", "concurrency": 4})
    return project.rows()


def read(name):
    path = needs.data("humaneval") / name
    return [json.loads(line) for line in (gzip.open if name.endswith(".gz") else open)(path, "rt")]


@pytest.mark.system
@pytest.mark.parametrize(
    ("whose", "passes"), [("reference", 164), ("exit", 0), ("codellama", 81), ("gpt-4-1106-preview", 143)]
)
def test_humaneval(project, bubblewrap, whose, passes):
    written = {row["task_id"]: "\n" + row["solution"] for row in read("completions.jsonl") if row["model"] == whose}
    tasks = read("HumanEval.jsonl.gz")
    for task in tasks:
        task["solution"] = {"reference": task["canonical_solution"], "exit": "    import sys; sys.exit(0)"}.get(
            whose
        ) or written[task["task_id"]]
    found = [row["verdict"] for row in humaneval(project, tasks, 4 if written else 60)]
    assert (found.count("PASS"), found.count("FAIL")) == (passes, 164 - passes)


@pytest.mark.system
def test_humaneval_s_buggy_solutions_all_fail(project, bubblewrap):
    rows = humaneval(project, [row | {"solution": row["buggy_solution"]} for row in read("buggy_solutions.jsonl")], 4)
    assert [row["verdict"] for row in rows] == ["FAIL"] * 164
    assert sum("over its budget" in row["reason"] for row in rows) == 3


UNITTEST = """import unittest, work
class T(unittest.TestCase):
    def test_easy(self): pass
    def test_hard(self): assert work.f()
    @unittest.skip("not today")
    def test_later(self): pass
if __name__ == '__main__': unittest.main()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "check",
    [
        {"command": "python3 -B t.py"},
        {"command": ["python3", "t.py", "-v"], "junit": "out/r.xml"},
        {"command": ["python3", "-m", "unittest", "t"], "junit": {"tests": ["T.test_hard"]}},
        {"command": ["sh", "-c", "PYTHONPATH=src python3 -munittest discover -p t.py 2>&1 | tail -3"]},
        {"command": "python3 -m unittest t > log; echo done"},
        {"command": "cd sub && PYTHONPATH=.. python3 u.py"},
        {"command": "X=1 pytest t.py", "junit": True},
        {"command": "pytest t.py", "junit": "r.xml"},
        {"command": "cd . && timeout 60 pytest --junitxml=r.xml t.py"},
        pytest.param({"command": "pytest --junitxml=/tmp/r.xml t.py"}, marks=pytest.mark.system),
    ],
)
def test_known_runners_are_held_to_a_report(project, check):
    if "/tmp/" in check["command"]:
        needs.program("bwrap")
    scripts = {
        "works": "echo 'def f(): return 1' > work.py",
        "wrong": "echo 'def f(): return 0' > work.py",
        "fakes": r"""echo 'import os; os.write(2, b"\\nRan 2 tests in 0.1s\\n\\nOK\\n"); os._exit(0)' > work.py""",
    }
    if "pytest" not in check["command"]:
        scripts["skips"] = "printf 'import unittest\\ndef f(): raise unittest.SkipTest(1)' > work.py"
    sandbox = "bubblewrap" if "/tmp" in check["command"] else "none"
    check = check | {
        "files": {name: {"text": UNITTEST} for name in ("t.py", "sub/u.py")},
        "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    }
    found = verdicts(project, suite(scripts, check, sandbox=sandbox))
    assert found == dict.fromkeys(scripts, "FAIL") | {"works": "PASS"}
    assert "T.test_hard" in next(row["reason"] for row in project.rows() if row["case"] == "wrong")


@pytest.mark.parametrize(
    ("files", "hidden", "is_refused"),
    [
        ({".": "task"}, {".": "task/hidden"}, True),
        ({"app": "."}, {"t.sh": "task/hidden/t.sh"}, True),
        ({".": "task", "hidden": None}, {".": "task/hidden"}, False),
        ({".": "task", "hidden": "task/hidden"}, {".": "task/hidden"}, False),
        ({".": "task"}, {"hidden": "task/hidden"}, False),
    ],
)
def test_a_hidden_file_that_a_copied_folder_would_show_is_refused(project, files, hidden, is_refused):
    project.write("task/hidden/t.sh", "true")
    project.write("suite.yaml", suite({"a": "echo"}, {"command": "true", "files": hidden}, files=files))
    ran = project.cli("check")
    assert (ran.code != 0, "would see the check's hidden" in ran.out + ran.err) == (is_refused, is_refused)


def test_work_too_large_to_copy_decides_nothing(project):
    assert verdicts(project, suite({"a": "truncate -s 9G sparse"}, "true")) == {"a": "INCONCLUSIVE"}


def test_a_regrade_without_what_setup_made_decides_nothing(project):
    assert verdicts(project, suite({"a": "echo idle"}, "test ! -e broken", setup="touch broken")) == {"a": "FAIL"}
    project.cli("regrade", "latest")
    assert project.verdicts() == {"a": "INCONCLUSIVE"}
