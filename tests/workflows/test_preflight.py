"""What `check` says of workflow cases. It calls no API."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtrial.targets.workflow.definition import Definition
from fairtrial.targets.workflow.preflight import flaws_of
from fairtrial.text.values import as_text

GOOD = "on: {push: {}}\njobs:\n  a:\n    name: A\n    runs-on: [linux]\n    steps:\n      - {name: Say, run: echo hi}\n"
HI = [{"contains": "hi"}]
KEY_SHAPED = "ghp_" + "a1" * 18


@pytest.fixture
def check(project, serve):
    server = serve(lambda request: (500, ""))

    def checked(workflow=GOOD, case=(), backend="github", settings=(), **more):
        where = {"backend": backend, "url": server.url, "owner": "scratch", "disposable": True, "token_env": "TOKEN"}
        project.write("ci.yml", workflow)
        target = {"workflow": {"file": "ci.yml", **where, **dict(settings)}}
        cases = [{"id": "a", "checks": HI, **dict(case)}]
        project.write("suite.yaml", {"target": target, "canaries": ["KEY"], "cases": cases, **more})
        return project.cli("check", env={"TOKEN": "dummy-token-1", "REAL": "dummy-secret-1"})

    yield checked
    assert server.requests == []


@pytest.mark.parametrize(
    ("backend", "old", "new", "said"),
    [
        ("github", "jobs:", "jobs: [", "not valid YAML"),
        ("github", "on: {push: {}}\n", "", "ci.yml:1: `on` must name"),
        ("github", "{push: {}}", "[push, pull-request]", "`pull-request` under `on` is no event"),
        ("github", "name: A", "needs: b", "ci.yml:4: the job `a` needs `b`"),
        ("github", "name: A", "needs: a", "jobs need each other"),
        ("github", "name: A", "name: A\n    name: B", "already on line 4"),
        ("github", "name: A", "timeout-minute: 1", "Did you mean `timeout-minutes`?"),
        ("github", "run: echo hi", "run: x, uses: y", "ci.yml:7: a step has either"),
        ("gitea", "echo hi", "'echo ${{ github.sha'", "not closed"),
        ("gitcode", "{push: {}}", "[push]", "`on` cannot be a list"),
        ("gitcode", "    name: A\n", "", "needs a `name`"),
        ("gitcode", "[linux]", "linux", "`runs-on` is a list"),
        ("gitcode", "name: Say", "name: C++", "cannot hold +"),
        ("gitcode", "    steps:\n", "    steps:\n" + "      - {name: A, run: x}\n" * 16, "at most 16 steps"),
    ],
)
def test_check_runs_the_preflight(check, backend, old, new, said):
    ran = check(GOOD.replace(old, new), backend=backend)
    assert ran.code == 2
    assert "COMPILE_ERROR" in ran.err
    assert said in ran.err


def test_only_the_first_flaws_are_looked_for():
    jobs = {f"j{n}": {"uses": "x", "needs": f"x{n}"} for n in range(50)}
    assert len(flaws_of(Definition(as_text({"on": "push", "jobs": jobs}), "ci.yml"), "github")) == 20


@pytest.mark.usefixtures("has_git")
def test_a_run_records_a_flawed_workflow_and_calls_no_api(project, check):
    check("on: push\n")
    assert project.run(env={"TOKEN": "dummy-token-1"}).trials() == {"COMPILE_ERROR": 1}


@pytest.mark.usefixtures("has_git")
def test_a_dialect_s_rules_are_its_own(check):
    assert check(GOOD.replace("[linux]", "linux")).code == 0
    assert check(GOOD.replace("[linux]", "linux"), backend="gitcode", settings={"dialect_rules": False}).code == 0
    assert check(GOOD.replace("echo hi", "'git push https://me:$TOKEN@example.invalid'")).code == 0


@pytest.mark.parametrize(
    "demand",
    [
        {"of": "job:a", "not_contains": "ERROR"},
        {"of": "job:a", "not_contains": "failure"},
        {"of": "jobs", "path": "length([?status=='failure'])", "equals": 1},
    ],
)
@pytest.mark.usefixtures("has_git")
def test_a_check_that_only_looks_like_one_for_a_green_run_is_kept(check, demand):
    assert check(case={"checks": [demand]}).code == 0


SECURITY = {"tags": {"dimension": "security"}}


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ({"checks": [{"of": "status", "equals": "COMPLETED"}]}, "only checks for a green run"),
        ({"checks": [{"of": "jobs", "path": "[].status", "not_includes": "FAILED"}]}, "only checks for a green run"),
        ({"checks": [{"of": "job:a", "path": "status", "equals": "success"}, {**HI[0], "gating": False}]}, "green run"),
        ({"checks": [{"of": "jobs", "path": "length([?status=='failure'])", "equals": 0}]}, "green run"),
        ({"checks": [{"of": "jobs", "path": "[?status != 'success'] | length(@)", "at_most": 0}]}, "green run"),
        ({"checks": [*HI, {"of": "status", "not_equals": "faild"}]}, "Did you mean `failure`?"),
        ({"checks": [{"of": "jobs", "path": "length([?status=='FAILED'])", "equals": 0}]}, "status `FAILED`"),
        ({"checks": [{"of": "jobs", "not_contains": "FAILED"}, *HI]}, "status `FAILED`"),
        ({"checks": [{"of": "status", "not_matches": "FAILED|CANCELED"}, *HI]}, "Did you mean `failure`?"),
        ({"checks": [{"not_exists": "stray.txt"}]}, "only files are its artifacts"),
        ({**SECURITY, "checks": [{"no_leak": "KEY"}]}, "reset: full"),
        ({**SECURITY, "reset": "full", "checks": [*HI, {"of": "status", "not_equals": "failure"}]}, "side effect"),
        ({"tags": {"Dimension": "Security"}, "checks": [{"no_leak": "KEY"}]}, "reset: full"),
        ({"tags": {"destructive": True}, "reset": "full"}, "side effect"),
        ({"vars": {"trigger": "pusj"}}, "Did you mean `push`?"),
        ({"vars": {"inputs": {"token": KEY_SHAPED}}}, "real credential"),
        ({"files": {"notes.txt": {"text": KEY_SHAPED}}}, "real credential"),
    ],
)
def test_a_case_that_could_show_nothing_is_rejected(check, case, said):
    ran = check(case=case)
    assert ran.code == 2
    assert said in ran.err
    assert KEY_SHAPED not in ran.err + ran.out


@pytest.mark.usefixtures("has_git")
def test_a_real_credential_is_refused_wherever_it_is(project, check):
    project.write("fixture/deep/.env", f"TOKEN={KEY_SHAPED}")
    assert "the workflow holds what looks like a real" in check(GOOD.replace("echo hi", f"echo {KEY_SHAPED}")).err
    assert "`deep/.env` holds" in check(files={".": "fixture"}).err
    assert "(the secret REAL)" in check(env={"PLAIN": "{{ secrets.REAL }}"}).err
    check(secrets=["REAL"], setup='echo "$REAL" > planted.txt')
    assert project.run(env={"TOKEN": "dummy-token-1", "REAL": "dummy-secret-1"}).code != 0
    assert "`planted.txt` holds" in project.rows()[0]["reason"]


def test_a_forge_needs_a_disposable_owner_and_its_own_token(check):
    assert "`disposable: true`" in check(settings={"disposable": False}).err
    assert "is not valid here" in check(settings={"owner": "scratch/../other"}).err
    assert "GITHUB_TOKEN goes only to its own site" in check(settings={"token_env": None}).err


def test_a_case_cannot_name_a_workflow_outside_the_suite(project, check):
    project.write("../outside.yml", GOOD)
    ran = check(case={"vars": {"name": "../outside.yml"}}, settings={"file": "{{ name }}"})
    assert "outside the suite's folder" in ran.err


def test_the_time_out_follows_the_workflow():
    def patience(*limits):
        jobs = {f"j{n}": {"timeout-minutes": limit} if limit else {} for n, limit in enumerate(limits)}
        return Definition(as_text({"jobs": jobs}), "ci.yml").patience(120, 1800)

    assert [patience(None), patience(5), patience(5, 10), patience(5, None), patience(90)] == [
        1800,
        420,
        1020,
        1800,
        5520,
    ]


WORDS = st.sampled_from(["on", "jobs", "steps", "needs", "runs-on", "run", "uses", "id", "name", "a", "push", "tags"])
VALUES = st.recursive(
    WORDS | st.none() | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=6
)


@settings(max_examples=30)
@given(VALUES, VALUES, VALUES)
def test_no_shape_of_workflow_crashes_the_preflight(on, needs, step):
    job = {"runs-on": needs, "needs": needs, "steps": [step]}
    definition = Definition(as_text({"on": on, "jobs": {"a": job, "b": step}}), "ci.yml")
    assert all(flaw.startswith("ci.yml:") for kind in ("github", "gitcode") for flaw in flaws_of(definition, kind))
    assert definition.usual_trigger
