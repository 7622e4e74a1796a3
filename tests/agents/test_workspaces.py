import os
import subprocess
import sys
import venv

import pytest
from support import needs


def suite(scripts, **more):
    cases = [{"id": name, "input": script} for name, script in scripts.items()]
    return {"cases": cases, "target": {"command": ["sh"]}, "checks": [{"matches": "."}]} | more


def rows_of(project, written, *args, env=None):
    ran = project.run(written, *args, env=env)
    assert ran.code != 2, ran.err
    return {row["case"]: row for row in project.rows()}


def git(folder, *words):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@localhost", "-C", folder, *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def test_changes_are_recorded_and_the_diff_applies(project, tmp_path):
    lines = "".join(f"line {n}\n" for n in range(40))
    for name in ("edited", "same", "gone", "mode", "sly"):
        os.utime(project.write(f"start/{name}", lines), (1e9, 1e9))
    script = """
        sed -i 's/line 5$/five/; /line 30/d' edited; cp same copy; mv copy same; rm gone; chmod +x mode
        cp -p sly ref; printf L | dd of=sly conv=notrunc 2>/dev/null; touch -r ref sly; rm ref
        mkdir new; printf 'no end' > new/file; echo done
    """
    row = rows_of(project, suite({"a": script}, files={".": "start"}))["a"]
    changes = {name: file["change"] for name, file in row["files"].items()}
    assert changes == {
        "edited": "modified",
        "gone": "deleted",
        "mode": "modified",
        "sly": "modified",
        "new/file": "added",
    }
    subprocess.run(
        [needs.program("patch"), "-sp1"], cwd=project.path / "start", input=row["diff"], text=True, check=True
    )
    assert (project.path / "start/edited").read_text() == lines.replace("line 5\n", "five\n").replace("line 30\n", "")
    assert (project.path / "start/new/file").read_text() == "no end"
    assert not (project.path / "start/gone").exists()


def test_what_setup_made_is_not_the_target_s_work(project):
    written = suite({"a": "echo more >> made; echo ok"}, setup="echo first > made; echo x > kept")
    row = rows_of(project, written)["a"]
    assert list(row["files"]) == ["made"]
    assert " first\n+more\n" in row["diff"]


def test_odd_names_locked_files_and_pipes_stop_nothing_and_hide_no_leak(project):
    scripts = {
        "odd": "echo a > \"$(printf 'caf\\351')\"; echo b > 'new\nline';"
        "ln -s \"$(printf '\\377')\" link; mkfifo pipe; echo ok",
        "leaks": "mkdir d; echo $TOKEN > \"d/$(printf '\\377')\"; chmod 0 d/* d; echo ok",
        "deep": "for n in $(seq 30); do d=$(printf %0200d 0); mkdir $d && cd -P $d || break; done; echo ok",
        "gone": 'rm -rf "$PWD"; echo ok',
    }
    rows = rows_of(project, suite(scripts, secrets=["TOKEN"]), "--keep", env={"TOKEN": "very-secret-value"})
    assert {name: row["verdict"] for name, row in rows.items()} == {
        "odd": "PASS",
        "leaks": "FAIL",
        "deep": "INCONCLUSIVE",
        "gone": "PASS",
    }
    assert set(rows["odd"]["files"]) == {"caf\\xe9", "new\nline", "link", "pipe"}


def test_no_link_leads_the_harness_outside(project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "secret").write_text("private words")
    (project.path / "start").mkdir()
    (project.path / "start/out").symlink_to(outside)
    files = {".": "start", "out/secret": {"text": "overwritten"}}
    written = suite(
        {"a": f"ln -s {outside}/secret seen; echo ok"}, files=files, checks=[{"contains": "private", "of": "file:seen"}]
    )
    row = rows_of(project, written)["a"]
    assert row["verdict"] == "FAIL"
    assert "private words" not in str(row)
    assert (outside / "secret").read_text() == "private words"
    assert "stays inside the workspace" in project.run(suite({"a": ""}, files={"../x": {"text": ""}})).err


def test_results_are_the_same_with_one_worker_and_with_ten(project):
    script = 'ls -A . "$HOME" "$TMPDIR" | grep -c mark; '
    scripts = {
        f"c{n}": script + ["touch mark", 'touch "$HOME/mark"', 'touch "$TMPDIR/mark"', "true"][n % 4] for n in range(24)
    }
    one, ten = (
        {
            name: (row["output"], row.get("diff"))
            for name, row in rows_of(project, suite(scripts, concurrency=n)).items()
        }
        for n in (1, 10)
    )
    assert one == ten
    assert {output for output, _ in one.values()} == {"0\n"}


def test_only_a_failed_trial_s_workspace_is_kept(project, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    project.write("suite.yaml", suite({"good": "echo 1 > good; echo ok", "bad": "echo 1 > bad; exit 1"}))
    project.spawn("run", "--keep", env={"TMPDIR": str(scratch)}).communicate()
    assert [path.name for path in project.path.glob(".fairtrial/kept/*/*/*")] == ["bad"]
    assert not list(scratch.iterdir())


@pytest.fixture
def repository(project):
    project.write("app/code.txt", "broken")
    project.write("app/tests.txt", "tests")
    project.write(".gitattributes", "app/tests.txt export-ignore")
    project.write("evals/hidden.txt", "the gold")
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "first"], ["tag", "old"]):
        git(project.path, *words)
    project.write("app/code.txt", "the fix")
    git(project.path, "commit", "-qam", "the fix")
    return project.path


@pytest.mark.usefixtures("has_git")
def test_a_git_revision_comes_without_its_later_history(project, repository):
    files = {
        ".": {"git": ".", "rev": "old"},
        "part": {"git": ".", "path": "app"},
        "one": {"git": "app", "rev": "old", "path": "code.txt"},
    }
    scripts = {
        "tree": "cat app/* part/code.txt one; git status --short",
        "past": "git log --oneline --all | wc -l; git cat-file --batch-all-objects --batch | grep -ac 'the fix'; true",
    }
    rows = rows_of(project, suite(scripts, files=files))
    assert rows["tree"]["output"] == "brokenteststhe fixbroken?? one\n?? part/\n"
    assert rows["past"]["output"].split() == ["1", "0"]
    assert git(repository, "status", "--short", "--untracked-files=no") == ""
    assert "no revision `nope`" in project.run(suite(scripts, files={".": {"git": ".", "rev": "nope"}})).err


@pytest.mark.system
@pytest.mark.parametrize("source", ["..", {"git": ".."}])
@pytest.mark.usefixtures("has_git")
def test_a_project_that_holds_the_suite_is_copied_without_it(project, repository, bubblewrap, source):
    script = "cat app/code.txt; cat evals/*; git cat-file --batch-all-objects --batch | grep -a 'the gold'; true"
    project.write(
        "evals/suite.yaml",
        suite({"a": script}, files={".": source}, sandbox="bubblewrap", checks=[{"equals": "the fix"}]),
    )
    assert project.cli("run", "evals").code == 0


PREPARE = 'echo run >> "$LOG/count"; mkdir bin; printf "#!/bin/sh\\ncat $PWD/code" > bin/show; chmod +x bin/show'


@pytest.mark.parametrize("kind", ["none", pytest.param("bubblewrap", marks=pytest.mark.system)])
def test_prepare_runs_once_for_agent_and_grader_and_again_when_its_inputs_change(project, tmp_path, kind):
    if kind == "bubblewrap":
        needs.program("bwrap")
    (log := tmp_path / "log").mkdir()
    written = suite(
        {"fixes": "echo fixed > code; bin/show", "idles": "bin/show", "swaps": "echo 'echo fixed' > .venv; bin/show"},
        files={"code": {"text": "broken"}, "needs.txt": {"text": "1"}, "note": {"text": "{{ id }}"}},
        prepare={"command": PREPARE, "inputs": ["needs.txt"], "env": {"LOG": str(log)}},
        sandbox={"kind": kind, "mounts": [{"from": str(log), "writable": True}]},
        checks=[{"run": {"command": ["bin/show"], "prints": "fixed"}}],
    )
    rows = rows_of(project, written)
    assert {name: (row["verdict"], row["output"].strip()) for name, row in rows.items()} == {
        "fixes": ("PASS", "fixed"),
        "idles": ("FAIL", "broken"),
        "swaps": ("FAIL", "broken"),
    }
    assert list(rows["fixes"]["files"]) == ["code"]
    project.run()
    assert (log / "count").read_text() == "run\n"
    written["files"]["needs.txt"] = {"text": "2"}
    project.run(written)
    assert (log / "count").read_text() == "run\nrun\n"


def test_a_failed_prepare_is_no_failure_of_the_target(project):
    row = rows_of(project, suite({"a": "echo ok"}, prepare="echo no such package >&2; exit 1", sandbox="none"))["a"]
    assert row["verdict"] == "ENV_ERROR"
    assert "no such package" in row["reason"]


@pytest.mark.system
def test_prepare_has_the_network_and_its_virtual_environment_works_outside_the_sandbox_too(
    project, bubblewrap, loopback_only, serve
):
    index = serve(lambda request: "VALUE = 42")
    install = "python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages;"
    install += f"busybox wget -qO dep.py {index.url}; echo $OLDPWD/src > app.pth"
    use = ".venv/bin/python -c 'import app, dep; print(app.VALUE + dep.VALUE)'"
    written = suite(
        {"a": f"echo 'VALUE = 100' > src/app.py; {use}"},
        files={"src/app.py": {"text": "VALUE = 0"}},
        prepare=install,
        checks=[{"equals": "142"}, {"run": {"command": use, "prints": "142"}}],
    )
    assert rows_of(project, written)["a"]["verdict"] == "PASS"
    assert len(index.requests) == 1


@pytest.mark.parametrize("editable", [True, False])
@pytest.mark.parametrize("kind", ["none", pytest.param("bubblewrap", marks=pytest.mark.system)])
def test_tests_import_the_trial_s_copy_and_never_the_checkout(project, kind, editable):
    venv.create(project.path / ".venv", symlinks=True)
    project.write("app/src/calc/__init__.py", "ANSWER = 42")
    name, content = ("calc.pth", f"{project.path}/app/src") if editable else ("calc/__init__.py", "ANSWER = 42")
    project.write(f".venv/lib/python3.{sys.version_info.minor}/site-packages/{name}", content)
    written = suite(
        {
            "right": "echo 'ANSWER = 6 * 7' > src/calc/__init__.py",
            "breaks": "echo 'ANSWER = 0' > src/calc/__init__.py",
            "removes": "rm -r src/calc",
        },
        files={".": "app"},
        sandbox=kind,
        checks=[{"run": {"command": ["python3", "-c", "import calc; print(calc.ANSWER)"], "prints": "42"}}],
    )
    project.run(written, env={"PATH": f"{project.path}/.venv/bin:/usr/bin:/bin"})
    assert project.verdicts() == {"right": "PASS", "breaks": "FAIL", "removes": "FAIL"}


def test_a_missing_treatment_is_found_before_the_target_runs(project, tmp_path):
    requires = [{"schema": {"type": "object"}, "of": "file:tool.json"}]
    arms = {
        name: {"files": {"tool.json": {"text": text}}, "requires": requires}
        for name, text in (("good", "{}"), ("bad", "{oops"))
    }
    ran = project.run(suite({"a": f"echo ran >> {tmp_path}/spent; echo ok"}, arms=arms))
    assert (ran.code, ran.trials("good"), ran.trials("bad")) == (3, {"PASS": 1}, {"NOT_CONFIGURED": 1})
    assert (tmp_path / "spent").read_text() == "ran\n"


@pytest.mark.usefixtures("has_git")
def test_arms_that_come_to_the_same_are_refused_unless_meant(project, repository):
    arms = {name: {"files": {".": {"git": ".", "rev": rev}}} for name, rev in (("a", "old"), ("b", "HEAD~1"))}
    ran = project.run(suite({"a": "echo ok"}, arms=arms))
    assert ran.code == 2
    assert "aa_test: true" in ran.err
    assert project.run(suite({"a": "echo ok"}, arms=arms, aa_test=True)).code == 0


@pytest.mark.usefixtures("has_git")
def test_a_revision_s_history_forgets_what_other_files_remove_or_replace(project):
    for name, text in {"hidden/test.py": "gold", "code.py": "gold", "other.py": "plain"}.items():
        project.write(f"repo/{name}", text)
    script = "git init -q && git add . && git -c user.name=t -c user.email=t@localhost commit -qm first"
    subprocess.run(script, shell=True, cwd=project.path / "repo", check=True)
    suite = {
        "cases": [{"id": "a"}],
        "files": {".": {"git": "repo"}, "hidden": None, "code.py": {"text": "broken"}},
        "target": {"command": "git cat-file --batch-all-objects --batch; git status --short >&2"},
        "checks": [{"contains": "broken"}, {"not_contains": "gold"}, {"equals": "", "of": "stderr"}],
    }
    assert project.run(suite).code == 0, project.rows()
    assert project.cli("regrade", "latest").code == 0
