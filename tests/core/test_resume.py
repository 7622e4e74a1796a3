"""After any interruption every finished trial is there exactly once, and nobody can roll again until it passes."""

import json
import random
import resource
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.project import Project

APP = """
    import os, time, fairtrial
    def answer(number):
        time.sleep(float(os.environ["PAUSE"]))
        return fairtrial.Result("no" if number % 7 == 0 else "ok" + " " * (20_000 * (number % 50 == 1)), cost=0.25)
"""


def prepare(project, cases, pause):
    project.write("app.py", APP)
    project.write("cases.jsonl", [{"input": number} for number in range(cases)])
    project.write(
        "suite.yaml",
        {
            "cases": "cases.jsonl",
            "target": {"python": "app:answer"},
            "env": {"PAUSE": pause},
            "checks": [{"equals": "ok"}],
        },
    )


def lines_of(project):
    """The whole lines of the project's one run."""
    found = list(project.path.glob(".fairtrial/runs/[!.]*/trials.jsonl"))
    data = found[0].read_bytes() if found else b""
    return data[: data.rfind(b"\n") + 1]


def wait_for_more(project, process, than):
    while len(lines_of(project)) <= than and process.poll() is None:
        time.sleep(0.002)


def assert_complete(project, cases):
    ran = project.spawn("show", "--json").communicate()[0]
    arm, failing = json.loads(ran)["arms"]["default"], len(range(0, cases, 7))
    assert (arm["trials"], arm["cost"]) == ({"PASS": cases - failing, "FAIL": failing}, cases * 0.25)
    assert Counter(json.loads(line)["index"] for line in lines_of(project).splitlines()) == Counter(range(cases))
    assert json.loads(ran)["seal"]


def kill_until_done(folder, seed):
    """Returns how many kills struck a living process."""
    project, chance, kills = Project(folder / str(seed)), random.Random(seed), 0
    prepare(project, 300, 0.004)
    while not list(project.path.glob(".fairtrial/runs/*/seal")):
        before, begun = lines_of(project), list(project.path.glob(".fairtrial/runs/[!.]*"))
        with project.spawn("resume" if begun else "run", env={"TMPDIR": str(folder)}) as process:
            if chance.random() < 0.8:
                wait_for_more(project, process, len(before))
            time.sleep(chance.uniform(0, 0.01) if len(lines_of(project)) > len(before) else chance.uniform(0, 0.2))
            process.kill()
        assert process.returncode in (1, -signal.SIGKILL)
        kills += process.returncode == -signal.SIGKILL
        assert lines_of(project).startswith(before)
    assert_complete(project, 300)
    return kills


@pytest.mark.slow
def test_two_hundred_seeded_kills(tmp_path):
    kills, seed = 0, 0
    with ThreadPoolExecutor(2) as pool:
        while kills < 200:
            kills += sum(pool.map(lambda seed: kill_until_done(tmp_path, seed), (seed, seed + 1)))
            seed += 2


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_says_how_to_go_on_and_has_one_writer(project, number):
    prepare(project, 200, 0.02)
    with project.spawn("run", "-j", 1, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as process:
        wait_for_more(project, process, 0)
        second = project.cli("resume")
        process.send_signal(number)
        assert "fairtrial resume" in process.communicate()[1]
    assert (process.returncode, second.code) == (130, 2)
    assert "another process" in second.err
    assert project.cli("resume").code == 1
    assert_complete(project, 200)


@pytest.mark.slow
def test_a_full_disk_leaves_a_torn_line_that_resume_mends(project):
    prepare(project, 400, 0)

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with project.spawn("run", preexec_fn=limit, restore_signals=False) as process:
        said = process.communicate()[1]
    assert (process.returncode, "fairtrial resume" in said, "Traceback" in said) == (3, True, False)
    assert len(lines_of(project)) < 100_000
    project.cli("resume")
    assert_complete(project, 400)


def test_a_sealed_run_tries_again_only_what_was_untestable(project):
    script = f"read how; test -e {project.path}/mended && echo ok && exit; eval $how"
    hows = {"fail": "echo no", "blank": "true", "env": "exit 75", "slow": "sleep 9", "pass": "echo ok"}
    cases = [{"id": name, "input": how, "timeout": 0.2 if name == "slow" else 60} for name, how in hows.items()]
    first = project.run({"cases": cases, "target": {"command": script}, "checks": [{"not_contains": "no"}]}).json
    project.write("mended", "")
    again = project.cli("resume", "--json").json
    expected = {"fail": "FAIL", "blank": "INCONCLUSIVE", "env": "PASS", "slow": "TIMEOUT", "pass": "PASS"}
    assert (project.verdicts(), again["origin"]["source"]) == (expected, first["id"])
    project.cli("resume", "--timeout", 0.1)
    assert project.verdicts() == expected
    project.cli("resume", "--timeout", 30)
    assert project.verdicts() == expected | {"slow": "PASS"}
    assert project.cli("verify", first["id"], "--expect", first["seal"]).code == 0


@pytest.mark.parametrize(
    "name", ["suite.yaml", "cases.csv", "app.py", "helper.py", "prompt.txt", "fixture/a.txt", "extra.dat"]
)
def test_resume_refuses_and_names_what_changed(project, name):
    project.write("cases.csv", "input\na\n")
    project.write("app.py", "import helper\n")
    project.write("helper.py", "PROMPT = 'prompt.txt'\nprint('ok')\n")
    for other in ("prompt.txt", "fixture/a.txt", "extra.dat"):
        project.write(other, "text")
    suite = {
        "cases": "cases.csv",
        "target": {"command": ["python3", "{{ suite_dir }}/app.py"]},
        "checks": [{"equals": "ok"}],
    }
    Path(project.run(suite | {"files": {"in": "fixture"}, "depends": ["*.dat"]}).json["run"], "seal").unlink()
    with open(project.path / name, "a") as file:
        file.write("\n")
    ran = project.cli("resume")
    assert ran.code == 2
    assert f"{name.partition('/')[0]}: changed" in ran.err
