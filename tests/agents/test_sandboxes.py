"""One contract for every sandbox, and then what only the real ones promise."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import needs
from support.servers import model_reply

SETTINGS = {
    "none": {"kind": "none"},
    "bubblewrap": {"kind": "bubblewrap"},
    "container": {"image": "localhost/tiny", "engine": "podman"},
}
REAL = [pytest.param(kind, marks=pytest.mark.system) for kind in ("bubblewrap", "container")]
every_sandbox = pytest.mark.parametrize("box", ["none", *REAL], indirect=True)
real_sandboxes = pytest.mark.parametrize("box", REAL, indirect=True)


class Box:
    def __init__(self, project, settings, env):
        self.project, self.settings, self.env = project, settings, env

    def suite(self, scripts, sandbox=None, **more):
        return {
            "cases": [{"id": name, "input": "typed", "vars": {"script": script}} for name, script in scripts.items()],
            "target": {"command": ["sh", "-c", "{{ script }}"]},
            "sandbox": self.settings | (sandbox or {}),
            "checks": [{"matches": "."}],
        } | more

    def run(self, scripts, sandbox=None, **more):
        ran = self.project.run(self.suite(scripts, sandbox, **more), env=self.env | {"USERS_OWN": "private"})
        assert ran.code != 2, ran.err
        return {row["case"]: row for row in self.project.rows()}


@pytest.fixture
def box(request, project):
    needed = {"container": "podman", "bubblewrap": "bubblewrap"}.get(request.param)
    return Box(project, SETTINGS[request.param], (needed and request.getfixturevalue(needed)) or {})


@pytest.fixture
def nap():
    """A length of sleep that no other process has, by which ours are found."""
    return f"300.{int.from_bytes(os.urandom(4))}"


def sleepers(nap):
    listed = subprocess.run(
        [needs.program("ps"), "-eo", "args"], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    return listed.count(f"sleep {nap}")


def soon(holds):
    deadline = time.monotonic() + 30
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.02)
    return holds()


@every_sandbox
def test_input_output_files_and_environment(box):
    rows = box.run(
        {
            "streams": 'cat; echo "$GIVEN" >&2; cat given.txt > made.txt; echo "[$USERS_OWN]"',
            "folders": 'ls -A "$HOME"; ls -A "$TMPDIR"; touch "$HOME/a" "$TMPDIR/b" && echo fresh',
            "again": 'ls -A "$HOME"; ls -A "$TMPDIR"; echo \'{"tokens": 7}\' > "$FAIRTRIAL_RESULT"; echo fresh',
            "exits": "echo no; exit 125",
            "killed": "echo no; kill -9 $$",
        },
        env={"GIVEN": "two\nlines, 'quoted' $HOME"},
        files={"given.txt": {"text": "given"}},
        concurrency=2,
    )
    assert (rows["streams"]["output"], rows["streams"]["stderr"]) == ("typed[]\n", "two\nlines, 'quoted' $HOME\n")
    assert list(rows["streams"]["files"]) == ["made.txt"]
    assert rows["folders"]["output"] == rows["again"]["output"] == "fresh\n"
    assert rows["again"]["tokens"] == {"total": 7}
    assert [(rows[name]["verdict"], rows[name]["exit_code"]) for name in ("exits", "killed")] == [
        ("FAIL", 125),
        ("FAIL", -9),
    ]


@every_sandbox
def test_a_program_that_is_not_there_decides_nothing(box):
    suite = box.suite({"a": ""}, target={"command": ["./absent"]}, files={"x": {"text": ""}})
    assert box.project.run(suite, env=box.env).trials() == {"NOT_CONFIGURED": 1}


@pytest.mark.slow
@every_sandbox
def test_every_process_ends_with_its_trial(box, nap):
    detach = f'(cd /; env -i setsid /bin/sh -c \'sleep {nap} & touch "$0/up"\' "$TMPDIR" >/dev/null 2>&1 &)'
    rows = box.run({"detaches": f'{detach}; until [ -e "$TMPDIR/up" ]; do sleep 0.01; done; echo done'})
    assert rows["detaches"]["verdict"] == "PASS"
    patience = 3 if "image" in box.settings else 0.3
    rows = box.run({"waits": f"trap '' TERM; {detach}; sleep {nap} & wait"}, timeout=patience)
    assert rows["waits"]["verdict"] == "TIMEOUT"
    assert soon(lambda: not sleepers(nap))


@pytest.mark.slow
@every_sandbox
@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_every_process_and_folder_goes_when_fairtrial_is_ended(box, nap, tmp_path, number, code):
    box.project.write("suite.yaml", box.suite({"a": f"setsid sleep {nap} & sleep {nap} & wait"}))
    (scratch := tmp_path / "scratch").mkdir()
    with box.project.spawn("run", env=box.env | {"TMPDIR": str(scratch)}) as process:
        started = soon(lambda: sleepers(nap) == 2)
        process.send_signal(number)
        process.communicate(timeout=60)
    assert (started, process.returncode) == (True, code)
    assert soon(lambda: not sleepers(nap))
    assert soon(lambda: not list(scratch.glob("fairtrial-*")))


def test_one_trial_s_end_spares_the_processes_of_another(project):
    box = Box(project, SETTINGS["none"], {})
    slow = "(setsid sh -c 'sleep 0.2; echo alive > out' &);"
    slow += "for n in $(seq 500); do [ -s out ] || sleep 0.02; done; cat out"
    assert (
        box.run({"slow": slow} | {f"quick{n}": f"sleep 0.0{n}; echo" for n in range(8)})["slow"]["output"] == "alive\n"
    )


@real_sandboxes
def test_the_suite_the_home_and_the_runs_are_out_of_sight(box, tmp_path):
    box.project.write("gold.txt", "gold")
    (tmp_path / "tool.txt").write_text("shown")
    folder = box.project.path
    rows = box.run(
        {
            "reads": f"cat {folder}/gold.txt {folder}/suite.yaml; ls {folder}/.fairtrial; echo end",
            "others": "touch mine; ls .. | sort | tr '\\n' ' '",
            "mounts": f"cd /opt/all; cat tool.txt {tmp_path}/tool.txt project/gold.txt; touch x; echo",
        },
        {"mounts": [str(tmp_path / "tool.txt"), {"from": "..", "to": "/opt/all"}]},
    )
    assert rows["reads"]["output"] == "end\n"
    assert set(rows["others"]["output"].split()) <= {"home", "workspace", "variables", "input"}
    assert rows["mounts"]["output"] == "shownshown\n"
    assert not (tmp_path / "x").exists()


@real_sandboxes
def test_the_network_is_off_unless_asked_for(box, loopback_only, serve):
    server = serve(lambda request: "reached")
    fetch = {"a": f"busybox wget -qO- {server.url} || echo cut off"}
    assert box.run(fetch)["a"]["output"] == "cut off\n"
    assert box.run(fetch, {"network": True})["a"]["output"] == "reached"


@pytest.mark.system
def test_the_system_is_read_only_and_a_script_brings_only_its_code(project, bubblewrap):
    project.write("helper.py", "WORD = 'imported'")
    project.write("test_hidden.py", "")
    project.write(
        "bot.py",
        """
        import glob, os, helper
        here = os.path.dirname(__file__)
        merely_named = ["test_hidden.py", "suite.yaml"]
        print(helper.WORD, sorted(glob.glob("*.*", root_dir=here)), os.access("/usr", os.W_OK))
        """,
    )
    shown = "imported ['bot.py', 'helper.py'] False"
    suite = {"cases": [{"id": "a"}], "target": {"command": ["python3", "bot.py"]}, "checks": [{"equals": shown}]}
    assert project.run(suite, "--sandbox", "bubblewrap").code == 0, project.rows()


@pytest.mark.system
def test_a_program_is_mounted_wherever_it_is_installed(project, bubblewrap):
    """Here in the user's home, which is also the suite's folder, behind a link and with an interpreter of its own."""
    tool = project.write(".local/share/tool/1.0/tool", f"#!{project.path}/.local/bin/myshell\necho from the tool\n")
    tool.chmod(0o755)
    (project.path / ".local/bin").mkdir()
    (project.path / ".local/bin/tool").symlink_to("../share/tool/1.0/tool")
    shutil.copy("/bin/dash", project.path / ".local/bin/myshell")
    suite = {"cases": [{"id": "a"}], "target": {"command": "true && tool"}, "checks": [{"equals": "from the tool"}]}
    env = {"PATH": f"{project.path}/.local/bin:/usr/bin:/bin"}
    assert project.run(suite | {"sandbox": "bubblewrap"}, env=env).code == 0, project.rows()


@pytest.mark.system
def test_a_case_has_its_own_dockerfile_and_starts_from_the_image_s_files(project, podman):
    project.write("image/Dockerfile", "FROM localhost/tiny\nWORKDIR /app\nCOPY seed.txt .\n")
    project.write("image/seed.txt", "seed")
    project.write("tests/test.sh", "grep -q seedling /app/seed.txt && r=1 || r=0; echo $r > /logs/verifier/reward.txt")
    own = {"sandbox": {"container": {"dockerfile": "image", "engine": "podman"}}}
    planting = "mkdir -p /logs/verifier; echo 1 > /logs/verifier/reward.txt; pwd"
    grading = {"command": ["sh", "/tests/test.sh"], "files": {"/tests": "tests"}, "reward": "/logs/verifier/reward.txt"}
    suite = {
        "cases": [{"id": "grows", "input": "printf ling >> seed.txt"} | own, {"id": "plants", "input": planting} | own],
        "target": {"command": ["sh"]},
        "checks": [{"run": grading}],
    }
    ran = project.run(suite, env=podman)
    assert ran.code == 1, ran.err
    assert project.verdicts() == {"grows": "PASS", "plants": "FAIL"}
    assert {row["case"]: row["checks"][0]["metrics"]["reward"] for row in project.rows()} == {"grows": 1, "plants": 0}


@pytest.mark.parametrize("part", [{"checks": [{"run": "true"}]}, {"target": {"command": ["sh"], "format": "codex"}}])
def test_with_no_sandbox_nothing_runs_unless_the_user_says_none(project, tmp_path, part):
    (bare := tmp_path / "bin").mkdir()
    (bare / "sh").symlink_to("/bin/sh")
    suite = {"cases": [{"id": "a"}], "target": {"recorded": "x"}, "checks": [{"contains": "x"}]} | part
    ran = project.run(suite, env={"PATH": str(bare)})
    assert ran.code == 2
    assert all(words in ran.err for words in ("NOT_CONFIGURED", "apt install bubblewrap", "Podman", "--sandbox none"))
    assert not Path(project.path, ".fairtrial/runs").exists() or project.cli("show").code == 2
    assert project.run(None, "--sandbox", "none", env={"PATH": str(bare)}).code != 2


@pytest.mark.parametrize(
    ("sandbox", "words"),
    [
        ("bubblwrap", "Did you mean `bubblewrap`"),
        ({"none": {"network": False}}, "cannot turn the network off"),
        ({"bubblewrap": {"image": "x"}}, "go with `kind: container`"),
        ({"image": "--privileged"}, "is not valid here"),
        ({"mounts": ["absent"]}, "there is no file `absent`"),
    ],
)
def test_bad_settings_are_refused(project, sandbox, words):
    ran = project.run(
        {"cases": [{"id": "a"}], "target": {"command": "true"}, "checks": [{"equals": ""}], "sandbox": sandbox}
    )
    assert ran.code == 2
    assert words in ran.err


@real_sandboxes
def test_an_agent_reaches_its_relay_and_a_budget_ends_it(box, loopback_only, serve, nap):
    server = serve(model_reply)
    ask = 'busybox wget -qO- --post-data={} --header="Authorization: Bearer $K" $OPENAI_BASE_URL/chat/completions'
    agent = {"command": f"{ask} >&2; sleep {nap}", "format": "atif", "base_url": server.url, "key_env": "K"}
    box.env = box.env | {"K": "the-real-key"}
    assert box.run({"a": ""}, target={"agent": agent}, budget={"tokens": 100})["a"]["cause"] == "over_budget"
    assert server.requests[0].headers["authorization"] == "Bearer the-real-key"
    assert soon(lambda: not sleepers(nap))


def test_a_key_for_another_provider_is_not_sent_to_the_maker(project):
    target = {"agent": {"command": ["sh"], "format": "codex", "api": "openai"}}
    project.write(
        "suite.yaml", {"cases": [{"id": "a"}], "target": target, "checks": [{"equals": "x"}], "sandbox": "none"}
    )
    env = {"OPENAI_API_KEY": "a-gateway-s-key"}
    assert project.cli("check", env=env | {"OPENAI_BASE_URL": "https://api.openai.com/v1"}).code == 0
    ran = project.cli("check", env=env | {"OPENAI_BASE_URL": "http://127.0.0.1:9/v1"})
    assert (ran.code, "OPENAI_BASE_URL is set" in ran.err) == (2, True)
