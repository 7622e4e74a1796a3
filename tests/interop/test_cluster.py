"""A real scheduler, and workers that cannot see the coordinator's files."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest
from support.cluster import Cluster, wait_until
from support.needs import program
from support.project import Project

import fairtrial

pytestmark = pytest.mark.system
SECRET = "dummy-token-known-only-to-workers"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    program("bwrap")
    with Cluster(tmp_path_factory.mktemp("dask"), hide=tmp_path_factory.mktemp("coordinator")) as cluster:
        cluster.workers = cluster.add_workers(2, env={"TOKEN": SECRET})
        yield cluster


@pytest.fixture
def project(cluster, tmp_path):
    (folder := cluster.hide / tmp_path.name / "suite").mkdir(parents=True)
    return Project(folder)


def pieces(worker):
    return {path.name: path.stat().st_ino for path in worker.home.glob("**/fairtrial-pieces/*")}


def lines(project):
    return [line for path in project.path.glob(".fairtrial/runs/2*/trials.jsonl") for line in path.open()]


def test_verdicts_equal_a_local_runs_and_files_travel_once(cluster, project):
    project.write("../shared/note.txt", "from above\n")
    absolute = project.write("../elsewhere.txt", "absolute\n")
    project.write("factors.json", {"factor": 2})
    project.write("prod.env", "KEY=stays-here")
    project.write("helper.py", "import json\nFACTOR = json.load(open('factors.json'))['factor']\nENV = 'prod.env'\n")
    project.write("app.py", "from helper import FACTOR\ndef double(n):\n    return 1 // (n - 3) * 0 + n * FACTOR\n")
    project.write("tool.sh", 'read n; cat note.txt other.txt > made.txt; echo $((n * 2)); test "$n" != 5\n')
    project.write("cases.jsonl", [{"id": f"c{n}", "input": n, "gold": n * 2 + (n == 7)} for n in range(40)])
    suite = f"""
        cases: cases.jsonl
        arms:
          function: {{target: {{python: "app:double"}}}}
          script:
            target: {{command: [sh, tool.sh]}}
            files: {{note.txt: ../shared/note.txt, other.txt: {absolute}}}
        checks: [{{number: "{{{{ gold }}}}"}}]
    """
    local = project.run(suite)
    remote = project.run(None, "--cluster", cluster.address)

    def outcomes(ran):
        return {(row["case"], row["arm"]): (row["verdict"], row["output"]) for row in project.rows(ran.json["run"])}

    assert remote.trials("function") == remote.trials("script") == {"PASS": 38, "FAIL": 2}
    assert (remote.code, outcomes(remote)) == (local.code, outcomes(local))
    assert project.cli("verify").code == 0 and "credentials: prod.env" in remote.err
    made = fairtrial.load_run(remote.json["run"])
    blob = next(trial for trial in made.trials() if trial.arm == "script").evidence.files["made.txt"].blob
    assert made.results.run.blobs.get(blob) == b"from above\nabsolute\n"

    before = [pieces(worker) for worker in cluster.workers]
    project.write("factors.json", {"factor": 3})
    assert project.run(None, "--cluster", cluster.address).trials("function") == {"PASS": 1, "FAIL": 39}
    for worker, had in zip(cluster.workers, before, strict=True):
        assert len(pieces(worker).items() - had.items()) == 1
        assert not any(b"stays-here" in path.read_bytes() for path in worker.home.glob("**/fairtrial-pieces/*"))


def test_a_git_revision_travels_without_the_repositorys_settings(cluster, project):
    git = ["git", "-C", project.path.parent, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    project.write("../repo/word.txt", "committed")
    for step in ("init -q", "config http.extraHeader stays-here", "add repo", "commit -qm first"):
        subprocess.run([*git, *step.split()], check=True)
    project.write("../repo/word.txt", "edited")
    files = {".": {"git": "..", "rev": "HEAD", "path": "repo"}}
    suite = {"cases": [{"files": files}], "target": {"command": "cat word.txt"}, "checks": [{"equals": "committed"}]}
    ran = project.run(suite, "--cluster", cluster.address)
    assert ran.code == 0, ran.err + ran.out
    assert not any(b"stays-here" in path.read_bytes() for path in cluster.folder.glob("**/fairtrial-pieces/*"))


def test_secrets_are_read_and_masked_on_the_worker(cluster, project):
    suite = {
        "cases": [{"id": "uses", "input": "$(printf %s $TOKEN | wc -c)"}, {"id": "leaks", "input": "33 $TOKEN"}],
        "target": {"command": 'eval "echo $(cat)"'},
        "secrets": ["TOKEN"],
        "checks": [{"contains": str(len(SECRET))}],
    }
    ran = project.run(suite, "--cluster", cluster.address)
    assert ran.code == 1, ran.err
    assert project.verdicts() == {"uses": "PASS", "leaks": "FAIL"}
    assert ran.json["security_events"][0]["secret"] == "TOKEN"
    assert "[masked:TOKEN]" in "".join(lines(project)) and SECRET not in "".join(lines(project))

    ran = project.run(suite | {"secrets": ["OTHER"]}, "--cluster", cluster.address, env={"OTHER": "only-set-here"})
    assert ran.code == 2
    assert "The worker tcp://127.0.0.1" in ran.err and "`OTHER` is not set" in ran.err


def test_functions_from_python_run_there_too(cluster, project, monkeypatch):
    monkeypatch.chdir(project.path)
    cases = [{"input": n, "checks": [{"python": lambda evidence, _, n=n: evidence.output == n + 1}]} for n in range(3)]
    run = fairtrial.run({"cases": cases, "target": {"python": lambda n: min(n + 1, 2)}}, cluster=cluster.address)
    assert run.arms["default"].trials == {"PASS": 2, "FAIL": 1}


def test_each_worker_sets_up_once_and_concurrency_is_for_the_whole_cluster(cluster, project, serve):
    now, most, lock = Counter(), [0], threading.Lock()

    def answer(request):
        with lock:
            now[request.path] += 1
            now["open"] += 1
            most[0] = max(most[0], now["open"])
        threading.Event().wait(0.03 if request.path == "/ask" else 0)
        with lock:
            now["open"] -= 1
        return "yes"

    url = serve(answer).url
    fetch = [sys.executable, "-c", "import sys, urllib.request as u; u.urlopen(sys.argv[1])"]
    suite = {
        "cases": [{"input": n} for n in range(12)],
        "target": {"http": f"{url}/ask"},
        "checks": [{"equals": "yes"}],
    }
    assert project.run(suite, "--cluster", cluster.address, "-j", 1).code == 0
    assert most == [1]
    hooks = {name: {"command": [*fetch, f"{url}/{name}"], "per": "run"} for name in ("setup", "reset")}
    assert project.run(suite | hooks, "--cluster", cluster.address).code == 0
    assert (now["/setup"], now["/reset"], now["/ask"]) == (2, 2, 24)
    ran = project.run(suite | {"setup": {"command": "false", "per": "run"}}, "--cluster", cluster.address)
    assert (ran.code, ran.trials()) == (3, {"ENV_ERROR": 12})


@pytest.fixture
def held(project, serve):
    """A suite of 20 cases whose server answers the first four, and holds the rest until `release` is set."""
    release = threading.Event()

    def answer(request):
        if int(request.body) >= 4:
            release.wait(90)
        return request.body

    server = serve(answer)
    server.release = release
    cases = [{"id": f"c{n}", "vars": {"input": n}} for n in range(20)]
    project.write("suite.yaml", {"cases": cases, "target": {"http": server.url}, "checks": [{"equals": "{{ input }}"}]})
    yield server
    release.set()


def test_a_worker_that_joins_is_used_and_one_that_is_killed_loses_no_trial(cluster, project, held):
    with project.spawn("run", "--json", "--cluster", cluster.address) as run:
        wait_until(lambda: len(held.requests) == 8)
        (extra,) = cluster.add_workers(1)
        wait_until(lambda: len(held.requests) == 10)
        cluster.kill(extra)
        held.release.set()
        out, err = run.communicate(timeout=90)
    assert run.returncode == 0, err
    assert "is gone" in err
    assert json.loads(out)["arms"]["default"]["trials"] == {"PASS": 20}
    assert json.loads(out)["arms"]["default"]["retried"] == 2
    assert sorted(json.loads(line)["index"] for line in lines(project)) == list(range(20))
    assert len(held.requests) == 22


def test_a_killed_coordinator_frees_its_workers_and_resumes(cluster, project, held):
    with project.spawn("run", "--cluster", cluster.address) as run:
        wait_until(lambda: len(held.requests) == 8 and len(lines(project)) == 4)
        os.kill(run.pid, signal.SIGKILL)
    wait_until(lambda: not any(list(worker.home.glob("fairtrial-suite-*")) for worker in cluster.workers))
    held.release.set()
    ran = project.cli("resume", "--json", "--cluster", cluster.address)
    assert (ran.code, ran.trials()) == (0, {"PASS": 20})
    assert len(lines(project)) == 20
    assert Counter(int(request.body) for request in held.requests) == {n: 1 + (4 <= n < 8) for n in range(20)}


def test_a_trial_that_takes_down_three_workers_is_undecided_and_the_rest_go_on(project, tmp_path):
    cases = [{"id": word, "input": word} for word in ("before", "fatal", "after")]
    target = {"command": 'test "$(cat)" = fatal && kill -9 $PPID; echo fine'}
    with Cluster(tmp_path) as own:
        own.add_workers(4, threads=1)
        ran = project.run(
            {"cases": cases, "target": target, "checks": {"equals": "fine"}}, "--cluster", own.address, "-j", 1
        )
    assert (ran.code, project.verdicts()) == (3, {"before": "PASS", "fatal": "ENV_ERROR", "after": "PASS"})


def test_what_cannot_run_on_a_cluster_is_refused(cluster, project):
    suite = {"cases": [{"input": "a"}], "target": {"command": ["no-such-program"]}, "checks": [{"equals": "a"}]}
    for options, message in [
        (["--cluster", cluster.address], "`no-such-program` is not installed"),
        (["--cluster", cluster.address, "--keep"], "cannot go with"),
        (["--cluster", ""], "the address is blank"),
        (["--cluster", "nonsense://127.0.0.1:1"], "no Dask scheduler answers"),
    ]:
        ran = project.run(suite, *options)
        assert ran.code == 2 and message in ran.err, ran.err
    assert not lines(project)
