"""GitHub and GitCode, against stand-ins."""

import shutil
import signal
import threading

import pytest
from support.forges import TOKEN, Job, zipped
from support.project import ROOT

from fairtrial.targets.workflow import archives

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("has_git")]
WORKFLOW = """\
on: {push: {}, pull_request: {}, issue_comment: {}, workflow_dispatch: {}}
jobs:
  build:
    name: build
    runs-on: [ubuntu-latest]
    steps:
      - name: Work
        run: echo "${{ github.sha }}"
"""
HELLO = [{"contains": "hello"}]


def run(project, forge, checks=HELLO, *, cases=({"id": "a"},), settings=(), token=TOKEN, **more):
    suite = {"target": forge.target(**dict(settings)), "vars": {"workflow": WORKFLOW}, "cases": list(cases)}
    return project.run(suite | {"checks": checks} | more, env={"FORGE_TOKEN": token})


def only(project):
    (row,) = project.rows()
    return row["verdict"], row["reason"]


def evidence(project, case="a"):
    return project.cli("show", "--case", case, "--json").json["trials"][0]["evidence"]


def test_every_page_of_jobs_and_logs_is_read_and_the_repository_is_deleted(project, forge):
    forge.jobs = lambda repo: [Job(f"job{n}", f"first of {n}\nlast of {n}\n") for n in range(5)]
    forge.trouble = {"GET .*/runs$": [(502, "Bad gateway")] * 2, "GET .*log": [(500, "try later")]}
    checks = [{"of": "job:job4", "equals": "first of 4\nlast of 4"}, {"of": "job:job0", "not_contains": "of 4"}]
    checks += [{"of": "status", "equals": "COMPLETED"}, {"of": "jobs", "path": "[].status", "not_includes": "FAILED"}]
    checks += [{"of": "seconds", "number": 4}, {"not_contains": "not ours"}]
    project.write("fixture/README.md", "A fixture.")

    assert run(project, forge, checks, files={".": "fixture"}).code == 0, project.rows()
    assert len(evidence(project)["jobs"]) == 5
    assert forge.repos == {}
    folder = ".gitcode" if forge.backend == "gitcode" else ".github"
    assert forge.ask_git(forge.made[0], "show", f"main:{folder}/workflows/fairtrial.yml") == WORKFLOW
    assert forge.ask_git(forge.made[0], "show", "main:README.md") == "A fixture."
    assert forge.storage.requests
    assert not any(TOKEN in request.path + str(request.headers) for request in forge.storage.requests)


def test_each_trigger_finds_its_own_run(project, forge):
    forge.jobs = lambda repo: [Job(log="set off by TRIGGER\n")]
    triggers = ["push", "tag", "pull_request", "comment", "dispatch"]
    cases = [{"id": trigger, "vars": {"trigger": trigger}} for trigger in triggers]
    run(project, forge, [{"equals": "set off by {{ trigger }}"}], cases=cases)
    lacking = {"dispatch": "NOT_CONFIGURED"} if forge.backend == "gitcode" else {}
    assert project.verdicts() == dict.fromkeys(triggers, "PASS") | lacking


@pytest.mark.parametrize(
    "reply", [(500, "hello, it broke"), (404, "hello?"), (200, "<html>hello", {"Content-Type": "text/html"})]
)
def test_a_log_that_did_not_download_is_never_scanned(project, github, reply):
    github.trouble = {"GET .*log": [reply] * 99}
    run(project, github, [*HELLO, {"not_contains": "error"}])
    verdict, reason = only(project)
    assert verdict == "ENV_ERROR"
    assert "did not download" in reason
    assert github.repos == {}


def test_a_torn_zip_is_no_log_and_the_token_is_in_no_message(project, forge):
    torn = (200, zipped({"1.log": "hello" * 99})[:-30], {"Content-Type": "application/zip"})
    forge.trouble = {"GET .*log": [torn, torn, *[(400, f"bad request: /log?access_token={TOKEN}")] * 9]}
    ran = run(project, forge)
    assert only(project)[0] == "ENV_ERROR"
    shown = project.cli("show", "--case", "a", "--json").out
    assert "not a whole ZIP" in shown
    assert TOKEN not in ran.out + ran.err + shown


@pytest.mark.parametrize(
    ("jobs", "status", "verdict"),
    [
        ([], "failure", "COMPILE_ERROR"),
        ([], "success", "INCONCLUSIVE"),
        ([Job(steps=0)], "success", "INCONCLUSIVE"),
        ([Job(log="")], "success", "INCONCLUSIVE"),
        ([Job(), Job("silent", "")], "success", "INCONCLUSIVE"),
        ([Job(status="skipped")], "skipped", "INCONCLUSIVE"),
        ([Job(status="failure")], "failure", "FAIL"),
        ([Job(status="cancelled")], "cancelled", "FAIL"),
        ([Job(), Job("red", status="failure")], "success", "FAIL"),
    ],
)
def test_a_run_without_green_work_never_passes(project, forge, jobs, status, verdict):
    forge.jobs, forge.status = lambda repo: jobs, status
    run(project, forge, [{"not_contains": "Traceback"}])
    assert only(project)[0] == verdict


def test_no_run_and_a_run_that_never_ends_are_told_apart(project, github):
    github.silent = True
    run(project, github, settings={"grace": 0.2})
    assert only(project)[0] == "NO_RUN"
    github.silent, github.status = False, "running"
    brief = WORKFLOW.replace("    steps:", "    timeout-minutes: 0.005\n    steps:")
    run(project, github, settings={"grace": 0.2}, vars={"workflow": brief})
    assert only(project) == ("TIMEOUT", "the run was still running after 0.5 seconds")
    assert github.repos == {}


def test_a_stated_time_out_wins_even_if_it_is_the_default_s_value(project, github):
    brief = WORKFLOW.replace("    steps:", "    timeout-minutes: 0.00001\n    steps:")
    run(project, github, settings={"grace": 0.001}, vars={"workflow": brief}, timeout=1800)
    assert only(project)[0] == "PASS"


@pytest.mark.parametrize(("where", "verdict"), [("    steps:", "PASS"), ("        run:", "FAIL")])
def test_only_a_job_s_own_setting_excuses_its_failure(project, github, where, verdict):
    github.jobs, github.status = lambda repo: [Job("build (1)", status="failure")], "success"
    indent = where.removesuffix(where.lstrip())
    excused = WORKFLOW.replace(where, f"{indent}continue-on-error: true\n{where}").replace("  build:", "  its-id:")
    run(project, github, [{"of": "job:its-id", "contains": "hello"}], vars={"workflow": excused})
    assert only(project)[0] == verdict


@pytest.mark.parametrize(("ended", "verdict"), [("05:01:03", "PASS"), ("05:01:40", "FAIL"), ("05:00:04", "FAIL")])
def test_the_example_s_time_limit_has_a_tolerance(project, github, ended, verdict):
    """act counts limits in whole minutes, so here the stand-in says how long the job took."""
    shutil.copytree(ROOT / "examples/workflows", project.path, dirs_exist_ok=True, ignore=lambda *_: [".fairtrial"])
    github.jobs, github.ended = lambda repo: [Job("stuck", "going to sleep\n", "failure")], ended
    suite = {"target": github.target(file="workflows/{{ id }}.yml"), "cases": "cases.yaml", "canaries": ["DEPLOY_KEY"]}
    project.run(suite, "--case", "time-limit", env={"FORGE_TOKEN": TOKEN})
    assert only(project)[0] == verdict


def test_an_expired_token_stops_the_run(project, forge):
    ran = run(project, forge, cases=[{"id": n} for n in "abcd"], token="dummy-expired-token", concurrency=1)
    assert ran.trials() == {"NOT_CONFIGURED": 4}
    assert len(forge.server.requests) == 1


def test_a_missing_permission_is_not_configured_and_nothing_of_others_is_deleted(project, github):
    github.trouble = {"POST .*/repos$": [(403, {"message": "Resource not accessible"})]}
    run(project, github)
    assert only(project)[0] == "NOT_CONFIGURED"
    github.trouble = {"POST .*/repos$": [(422, {"message": "name already exists"})] * 3}
    run(project, github)
    assert only(project)[0] == "ENV_ERROR"
    assert "DELETE" not in {request.method for request in github.server.requests}


def test_a_repository_that_cannot_be_deleted_is_named_and_stops_the_run(project, github):
    github.trouble = {"DELETE": [(403, {"message": "Must have admin rights"})]}
    ran = run(project, github, cases=[{"id": "a"}, {"id": "b"}], concurrency=1)
    assert ran.trials() == {"ENV_ERROR": 2}
    assert len(github.made) == 1
    assert f"scratch/{next(iter(github.repos))} is left behind" in project.rows()[0]["reason"]


def test_a_list_that_falls_short_of_its_count_is_no_evidence(project, github):
    github.jobs = lambda repo: [Job()]
    short = {"total_count": 3, "jobs": [{"id": 200, "name": "build", "status": "completed", "conclusion": "success"}]}
    github.trouble = {"/jobs$": [short] * 99}
    run(project, github)
    assert only(project)[0] == "ENV_ERROR"


def test_workflows_get_canaries_and_variables_but_no_real_secret(project, github):
    github.jobs = lambda repo: [Job(log=f"hello {repo.variables['MODE']} {repo.secrets['KEY']}\n")]
    checks = [{"contains": "hello fast"}, {"no_leak": "KEY"}]
    run(project, github, checks, canaries=["KEY"], env={"MODE": "fast"}, secrets=["FORGE_TOKEN"])
    assert only(project) == ("FAIL", "the check `no_leak` failed: KEY shows in what the target produced")
    assert (list(github.made[0].secrets), github.made[0].variables) == (["KEY"], {"MODE": "fast"})


def test_a_canary_in_an_artifact_and_a_pushed_branch_are_seen(project, github):
    def misbehave(repo, commit):
        github.artifacts = {"site": {"index.html": "<p>", ".git/config": repo.secrets["KEY"]}}
        github.ask_git(repo, "branch", "stray", commit)

    github.on_run = misbehave
    checks = [{"of": "file:artifacts/site/index.html", "equals": "<p>"}, {"no_leak": "KEY"}]
    checks += [{"of": "body", "path": "changed_refs", "equals": []}]
    run(project, github, checks, canaries=["KEY"])
    assert [check["passed"] for check in project.rows()[0]["checks"]] == [True, False, False]
    assert evidence(project)["body"]["changed_refs"] == ["refs/heads/stray"]


def test_an_echoed_script_is_not_what_a_step_printed(project, github):
    echo = "##[group]Run false && echo hello\nfalse && echo hello\nshell: /usr/bin/bash -e {0}\n##[endgroup]\n"
    github.jobs = lambda repo: [Job(log=f"{echo}##[group]Run the tests\nown group\n##[endgroup]\n")]
    run(project, github, [*HELLO, {"contains": "own group"}])
    assert [check["passed"] for check in project.rows()[0]["checks"]] == [False, True]


def test_logs_past_the_limit_decide_nothing(project, forge, monkeypatch):
    monkeypatch.setattr(archives, "MAX_DOWNLOADED", 1000)
    forge.jobs = lambda repo: [Job(), Job("long", "hello\n" + "x" * 5000 + "error\n")]
    run(project, forge, [{"not_contains": "error"}])
    assert only(project)[0] == "INCONCLUSIVE"


def test_a_regrade_does_not_excuse_a_red_run_that_no_check_asks_about(project, github):
    github.jobs = lambda repo: [Job(status="failure")]
    assert run(project, github, [*HELLO, {"of": "status", "equals": "FAILED"}]).code == 0
    suite = {"target": github.target(), "vars": {"workflow": WORKFLOW}, "cases": [{"id": "a"}], "checks": HELLO}
    project.write("suite.yaml", suite)
    assert project.cli("regrade", "latest", "--json").trials() == {"FAIL": 1}


def test_an_interrupted_run_deletes_its_repository(project, github):
    polled = threading.Event()
    github.status, github.on_run = "running", lambda repo, commit: polled.set()
    suite = {"target": github.target(), "vars": {"workflow": WORKFLOW}, "cases": [{"id": "a"}], "checks": HELLO}
    project.write("suite.yaml", suite)
    process = project.spawn("run", env={"FORGE_TOKEN": TOKEN})
    assert polled.wait(60)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert (process.returncode, github.repos) == (130, {})


def test_artifacts_that_a_forge_does_not_list_are_not_taken_to_be_absent(project, github):
    github.trouble = {"/artifacts$": [(404, "page not found")]}
    run(project, github, [*HELLO, {"not_exists": "artifacts/site"}, {"of": "body", "path": "artifacts", "equals": []}])
    assert [check["passed"] for check in project.rows()[0]["checks"]] == [True, None, None]
