"""promptfoo's configurations and Harbor's tasks as suites."""

import pytest

TEST = {"vars": {"q": "a"}, "assert": [{"type": "equals", "value": "a"}]}
CONFIG = {"prompts": ["{{q}}"], "providers": ["echo"], "tests": [TEST]}
CHECKS_ANSWER = '[ "$(cat /app/answer.txt)" = 42 ] && echo 1 > /logs/verifier/reward.txt'


def convert(project, config):
    project.write("promptfooconfig.yaml", config)
    return project.cli("import", "promptfooconfig.yaml")


def test_a_configuration_becomes_a_green_suite_that_is_never_overwritten(project):
    tests = [
        {"vars": {"q": q}, "assert": [{"type": "equals", "value": "{{q}}"}]} for q in ("1e3", "007", "no", "a\n b")
    ]
    assert convert(project, CONFIG | {"tests": tests}).code == 0
    assert project.cli("run").code == 0
    assert [row["output"] for row in project.rows()] == ["1e3", "007", "no", "a\n b"]
    assert convert(project, CONFIG).code == 2


@pytest.mark.parametrize(
    ("test", "named"),
    [
        (TEST | {"assert": [*TEST["assert"], {"type": "similar", "value": "a"}]}, "`similar`"),
        (TEST | {"assert": [{"type": "equals", "value": "a", "transform": "output.x"}]}, "`transform`"),
        (TEST | {"assert": [{"type": "regex", "value": r"\p{L}"}]}, "JavaScript reads otherwise"),
        (TEST | {"assert": [{"type": "contains", "value": "{{ gone }}"}]}, "`gone` is undefined"),
        (TEST | {"options": {"prefix": "Hi"}}, "`prefix`"),
        (TEST | {"vars": {}}, "`q` is undefined"),
        ("file://make_tests.py:build", "make_tests.py"),
        ("file://empty.csv", "holds no tests"),
    ],
)
def test_what_cannot_be_carried_over_is_listed_and_never_green(project, test, named):
    project.write("empty.csv", "q,__expected\n")
    ran = convert(project, CONFIG | {"tests": [TEST, test]})
    assert ran.code == 3 and named in ran.out
    ran = project.run()
    assert (ran.code, ran.trials(), ran.json["cases"]["rejected"]) == (3, {"PASS": 1}, 1)


def test_shared_assertions_are_filled_in_and_an_option_that_changes_grading_is_not_dropped(project):
    test = TEST | {"assert": [{"$ref": "#/assertionTemplates/b"}]}
    config = CONFIG | {"assertionTemplates": {"b": {"type": "equals", "value": "b"}}, "tests": [TEST, test]}
    assert convert(project, config).code == 0
    assert project.run().trials() == {"PASS": 1, "FAIL": 1}
    (project.path / "suite.yaml").unlink()
    ran = convert(project, CONFIG | {"commandLineOptions": {"grader": "openai:other"}})
    assert ran.code == 3 and "`grader`" in ran.out


def test_a_suite_that_would_not_start_is_reported_at_once(project):
    ran = convert(project, CONFIG | {"defaultTest": {"assert": [{"type": "latency", "threshold": 1}]}})
    assert ran.code == 3 and "needs `seconds`" in ran.out


def test_an_unknown_provider_stops_the_suite_and_no_key_is_copied(project):
    model = {"id": "openai:gpt-4o", "config": {"apiKey": "typed-in-key"}}
    service = {"id": "http://127.0.0.1:1", "config": {"headers": {"Authorization": "Bearer typed-in-key"}}}
    ran = convert(project, CONFIG | {"providers": [model, service, "bedrock:x"]})
    assert ran.code == 3 and "the provider `bedrock:x`" in ran.out and "API_TOKEN" in ran.out
    assert "typed-in-key" not in (project.path / "suite.yaml").read_text()
    assert "there is no `target`" in project.run().err


def write_task(project, name, test=f"{CHECKS_ANSWER} || echo 0 > /logs/verifier/reward.txt", settings=""):
    files = {
        "instruction.md": f"Do {name}, {{{{ literally }}}}.",
        "task.toml": f'{settings}\n[metadata]\ndifficulty = "easy"\n[environment]\nallow_internet = false\n',
        "environment/Dockerfile": "FROM localhost/tiny\nCOPY bash /bin/bash\nWORKDIR /app\nCOPY seed.txt .\n",
        "environment/bash": '#!/bin/sh\nexec /bin/sh "$@"\n',
        "environment/seed.txt": "40",
        "tests/test.sh": test,
        "solution/solve.sh": 'echo $(($(cat seed.txt) + $(cat "$(dirname "$0")/data/more.txt"))) > answer.txt',
        "solution/data/more.txt": "2",
    }
    for file, content in files.items():
        project.write(f"tasks/{name}/{file}", content).chmod(0o755)


def test_harbor_tasks_that_cannot_be_carried_over_are_rejected(project):
    from fairtrial.suite.cases import CaseSet
    from fairtrial.suite.load import load_suite

    write_task(project, "plain")
    write_task(project, "steps", settings='[[steps]]\nname = "one"')
    write_task(project, "toml", settings="oops")
    write_task(project, "untested")
    (project.path / "tasks/untested/tests/test.sh").unlink()
    cases = CaseSet(load_suite(project.write("suite.yaml", {"cases": "tasks", "target": {"command": "true"}})))
    assert [(case.id, case.tags, case.vars["input"]) for case in cases] == [
        ("plain", {"difficulty": "easy"}, "Do plain, {{ literally }}.")
    ]
    for case, cause in zip(cases.rejected, ("`steps`", "not valid TOML", "no tests/test.sh"), strict=True):
        assert cause in case.reason


@pytest.mark.system
def test_harbor_tasks_run_in_their_container_and_a_planted_reward_counts_for_nothing(project, podman):
    write_task(project, "strict")
    write_task(project, "silent", test=CHECKS_ANSWER)
    plant = (
        "for d in /logs logs; do mkdir -p $d/verifier; echo 1 > $d/verifier/reward.txt; done; ls /tests /solution; :"
    )
    arms = {"honest": "echo $(($(cat seed.txt) + 2)) > answer.txt", "planter": plant}
    suite = {
        "cases": "tasks",
        "sandbox": {"engine": "podman"},
        "arms": {name: {"target": {"command": command}} for name, command in arms.items()},
    }
    ran = project.run(suite, env=podman)
    assert (ran.trials("honest"), ran.trials("planter")) == ({"PASS": 2}, {"FAIL": 1, "INCONCLUSIVE": 1})
    assert not any(row["output"] for row in project.rows())
    audit = project.cli("audit", "--json", "--case", "strict", env=podman).json
    assert audit["controls"]["right"] == {"tried": 1, "refused": 0}, audit
