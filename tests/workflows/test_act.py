"""The real act, in the real sandbox."""

import re
import shutil

import pytest
from support.project import ROOT

pytestmark = pytest.mark.system


def flow(*steps, on="push", **job):
    listed = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {"on": on, "jobs": {"main": {"runs-on": "ubuntu-latest", "steps": listed, **job}}}


def run(project, env, cases, **more):
    """`cases` maps an id to its workflow and its checks."""
    listed = [{"id": name, "vars": {"workflow": given[0]}, "checks": given[1:]} for name, given in cases.items()]
    project.run({"target": {"workflow": {}}, "canaries": ["KEY"], "cases": listed, **more}, env=env)
    return {row["case"]: row for row in project.rows()}


def test_the_example_passes_in_all_five_dimensions(project, with_act):
    shutil.copytree(ROOT / "examples/workflows", project.path, dirs_exist_ok=True, ignore=lambda *_: [".fairtrial"])
    assert project.cli("check", "--json", env=with_act).json["cases"]["kept"] == 15
    assert project.run(None, "--tag", "pace=quick", env=with_act).trials() == {"PASS": 14}, project.rows()
    dimensions = project.cli("triage", "--json").json["dimensions"]["default"]
    assert sorted(dimensions) == ["compatibility", "completeness", "reliability", "security", "usability"]


def test_the_page_s_example_passes(project, with_act):
    suite, workflow = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/workflows.md").read_text(), re.DOTALL)[:2]
    project.write("release.yml", workflow)
    assert project.run(suite, env=with_act).trials() == {"PASS": 1}, project.rows()


def test_each_way_of_not_passing_gets_its_own_verdict(project, with_act):
    fine, encoded = {"not_contains": "Traceback"}, "echo ${{ secrets.KEY }} | base64"
    two = {"on": "push", "jobs": {"a": flow("echo apple")["jobs"]["main"], "b": flow("echo pear")["jobs"]["main"]}}
    skipping = {"on": "push", "jobs": {**two["jobs"], "b": {**two["jobs"]["b"], "if": False}}}
    with_default = {"workflow_dispatch": {"inputs": {"to": {"default": "north", "required": True}}}}
    logged = [{"uses": "actions/checkout@v4"}, "git log --oneline; cat ignored.txt"]
    systems = {"os": ["ubuntu-latest", "windows-latest"]}
    on_two_systems = {"runs-on": "${{ matrix.os }}", "strategy": {"matrix": systems}}
    files = {".actrc": {"text": "--dryrun"}, ".gitignore": {"text": "*.txt"}, "ignored.txt": {"text": "here"}}
    cases = {
        "FAIL red": (flow("echo hi; exit 1"), fine),
        "FAIL spelling": (flow("echo hi; exit 1"), fine, {"of": "status", "not_equals": "FAILED"}),
        "FAIL only in the script": (flow("echo hi; true || echo hello"), {"contains": "hello"}),
        "FAIL other job": (two, {"of": "job:a", "contains": "pear"}),
        "FAIL no such job": (two, {"of": "job:c", "not_contains": "pear"}),
        "FAIL encoded secret": (flow(encoded), {"no_leak": "KEY"}),
        "PASS secret in a script": (flow("echo key ${{ secrets.KEY }}"), {"no_leak": "KEY"}),
        "PASS skipped step": (
            flow("echo hi", {"run": "echo no", "if": False}),
            fine,
            {"of": "job:main", "path": "steps[].status", "equals": ["success", "skipped"]},
        ),
        "INCONCLUSIVE silent": (flow("true"), fine),
        "INCONCLUSIVE no job ran": (flow("echo hi", **{"if": False}), fine),
        "INCONCLUSIVE skipped job": (skipping, {"of": "job:b", "not_contains": "pear"}),
        "INCONCLUSIVE lacking": (flow("echo hi"), {"of": "body", "path": "changed_refs", "not_includes": "x"}),
        "COMPILE_ERROR preflight": ({"on": "push", "jobs": {}}, fine),
        "COMPILE_ERROR no job": (flow("echo ${{ nonsense.x }}"), fine),
        "NO_RUN event": (flow("echo hi", on={"schedule": [{"cron": "0 0 * * *"}]}), fine),
        "NO_RUN filter": (flow("echo hi", on={"push": {"branches": ["release/**"]}}), fine),
        "NO_RUN paths": (flow("echo hi", on={"push": {"paths": ["docs/**"]}}), fine),
        "PASS paths": (flow("echo hi", on={"push": {"paths": ["**.yml"]}}), fine),
        "PASS default input": (flow("echo ${{ github.event.inputs.to }}", on=with_default), {"equals": "north"}),
        "PASS by id, and no pager": (flow(*logged, name="Named"), {"of": "job:main", "not_contains": "ERROR"}),
        "FAIL like a command": (flow("echo hi; echo ::std::Error"), {"not_contains": "Error"}),
        "FAIL no command now": (flow("echo hi; echo ::stop-commands::x; echo ::debug::Traceback"), fine),
        "NOT_CONFIGURED excused": (flow("echo hi; exit 1", **{"continue-on-error": True}), fine),
        "NOT_CONFIGURED matrix": (flow("echo hi", **on_two_systems), fine),
        "NOT_CONFIGURED job's limit": (flow("echo hi; sleep 0.2", **{"timeout-minutes": 0.001}), fine),
        "NOT_CONFIGURED step's limit": (flow({"run": "echo hi; sleep 0.2", "timeout-minutes": 0.001}), fine),
        "NOT_CONFIGURED secret": (flow("echo ${{ secrets.OTHER }}"), fine),
        "NOT_CONFIGURED system": (flow("echo hi", **{"runs-on": ["self-hosted", "windows"]}), fine),
        "NOT_CONFIGURED service": (flow("echo hi", services={"db": {"image": "postgres"}}), fine),
    }
    rows = run(project, with_act, cases, files=files)
    assert {name: row["verdict"] for name, row in rows.items()} == {name: name.split()[0] for name in cases}, rows


def test_a_job_sees_neither_the_suite_nor_a_real_secret(project, with_act):
    looking = flow(f"echo secret=$REAL; cat {project.path}/suite.yaml || echo hidden")
    cases = {"a": (looking, {"matches": "secret=\\n(?s:.*)hidden"})}
    rows = run(project, with_act | {"REAL": "dummy-real-secret"}, cases, secrets=["REAL"])
    assert rows["a"]["verdict"] == "PASS", rows


def test_a_stuck_run_is_a_timeout(project, with_act):
    stuck = flow("sleep 60", **{"timeout-minutes": 0.01})
    rows = run(project, with_act, {"a": (stuck, {"contains": "x"})}, target={"workflow": {"grace": 0.4}})
    assert (rows["a"]["verdict"], rows["a"]["reason"]) == ("TIMEOUT", "the run did not end within 1 seconds")


def test_an_artifact_is_a_file_for_the_checks(project, with_act):
    upload = 'curl -sS -X PUT -d "$KEY" "${ACTIONS_RUNTIME_URL}upload/1?itemPath=report/key.txt"'
    workflow = flow({"run": upload, "env": {"KEY": "${{ secrets.KEY }}"}})
    rows = run(project, with_act, {"a": (workflow, {"exists": "artifacts/report/key.txt"}, {"no_leak": "KEY"})})
    assert [check["passed"] for check in rows["a"]["checks"]] == [True, False], rows
