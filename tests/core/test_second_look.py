"""Regrade, reuse and diff: new answers from stored evidence."""

import pytest


@pytest.fixture
def calls(project):
    return project.write("calls.log", b"")


def counted(calls, script="cat"):
    return {"command": f"echo >> {calls}; {script}"}


def test_regrade_calls_no_target_and_lists_what_changed(project, calls):
    project.write("cases.csv", "input,gold\nA,a\nb,b\nc,wrong\n")
    suite = {"cases": "cases.csv", "target": counted(calls, "tee out.txt"), "checks": [{"equals": "{{ gold }}"}]}
    first = project.run(suite).json
    project.write("cases.csv", "input,gold\nA,a\nb,b\nc,c\n")
    project.write("new.yaml", suite | {"checks": [{"equals": "{{ gold }}", "ignore_case": True, "of": "file:out.txt"}]})
    ran = project.cli("regrade", "--suite", "new.yaml", "--json")
    assert (ran.code, len(calls.read_text()), ran.json["origin"]["source"]) == (0, 3, first["id"])
    assert [(move["case"], move["before"], move["after"]) for move in ran.json["changed"]] == [
        ("cases.csv:1", "FAIL", "PASS"),
        ("cases.csv:3", "FAIL", "PASS"),
    ]


def test_regrade_cannot_pass_what_crashed_overspent_or_was_never_asked(project):
    cases = {
        "crash": "echo ok; exit 1",
        "slow": "echo ok; sleep 9",
        "excused": "echo ok; exit 2",
        "reworded": "echo ok",
    }
    listed = [{"id": name, "input": script} for name, script in cases.items()]
    suite = {"target": {"command": ["sh"]}, "checks": [{"contains": "ok"}]}
    before = [
        listed[0],
        listed[1] | {"budget": {"seconds": 0.1}},
        listed[2] | {"checks": [{"equals": 2, "of": "exit_code"}]},
        listed[3],
    ]
    project.run(suite | {"cases": before})
    project.write(
        "suite.yaml", suite | {"cases": [*listed[:3], {"id": "reworded", "input": "echo other"}, {"id": "new"}]}
    )
    project.cli("regrade")
    assert project.verdicts() == {
        "crash": "FAIL",
        "slow": "FAIL",
        "excused": "FAIL",
        "reworded": "INCONCLUSIVE",
        "new": "NO_RUN",
    }


def test_regrade_sees_that_an_argument_has_changed(project):
    suite = {"target": {"command": ["echo", "{{ q }}"]}, "checks": [{"matches": "."}]}
    project.run(suite | {"cases": [{"id": "a", "vars": {"q": "one"}}]})
    project.write("suite.yaml", suite | {"cases": [{"id": "a", "vars": {"q": "two"}}]})
    assert project.cli("regrade", "--json").trials() == {"INCONCLUSIVE": 1}


@pytest.mark.parametrize("of", ["output", "file:out.txt"])
def test_only_an_unchanged_check_stands_on_masked_evidence(project, of):
    suite = {"cases": [{}], "target": {"command": "printf 10.1.%s.3 2 | tee out.txt"}}
    project.run(suite | {"checks": [{"matches": r"^\d+\.1", "of": of}]})
    assert [project.cli("regrade").code, project.cli("regrade").code] == [0, 0]
    project.write("suite.yaml", suite | {"checks": [{"not_contains": "10.1", "of": of}]})
    assert project.cli("regrade", "--json").trials() == {"INCONCLUSIVE": 1}


def test_reuse_runs_only_what_is_new_and_grades_all_afresh(project, calls):
    for name in "ab":
        project.write(f"{name}.txt", name)
    arms = {name: {"env": {"PROMPT": {"file": f"{name}.txt"}}} for name in "ab"}
    suite = {
        "cases": [{"id": "1", "input": "x"}, {"id": "2", "input": "x"}],
        "arms": arms,
        "target": counted(calls, "cat; echo $PROMPT"),
    }

    def new_calls(**changes):
        calls.write_text("")
        ran = project.run(suite | changes, "--reuse", "latest")
        return len(calls.read_text()), sum(arm["reused"] for arm in ran.json["arms"].values()), ran.code

    first = project.run(suite | {"checks": [{"contains": "y"}]}).json
    suite["checks"] = [{"contains": "x"}]
    assert new_calls() == (0, 4, 0)
    project.write("b.txt", "edited")
    assert new_calls() == (2, 2, 0)
    assert new_calls(repeats=2) == (4, 4, 0)
    assert project.rows()[0]["reused"] == first["id"]
    assert new_calls(cases=[*suite["cases"], {"id": "3", "input": "x"}]) == (2, 4, 0)


@pytest.mark.parametrize(
    ("code", "more", "changed"),
    [
        ("from lib.words import WORD", {}, "lib/words.py"),
        ("import sys; sys.path.insert(0, 'lib'); from words import WORD", {}, "lib/words.py"),
        ("from words import WORD", {"env": {"PYTHONPATH": "{{ suite_dir }}/lib"}}, "lib/words.py"),
        ("WORD = open('kb.json').read()", {}, "kb.json"),
        ("WORD = open('state.log').read()", {"setup": {"command": ["sh", "make.sh"], "per": "run"}}, "make.sh"),
    ],
)
def test_reuse_sees_a_change_in_all_that_local_code_reads_but_not_in_what_it_writes(project, code, more, changed):
    files = {"lib/words.py": "WORD = 'ok'", "kb.json": "ok", "make.sh": "echo ok > state.log", "state.log": ""}
    for name, text in files.items():
        project.write(name, text)
    body = "".join(f"    {line}\n" for line in (code, "print(1, file=open(CALLS, 'a'))", "return WORD"))
    project.write("app.py", f"CALLS = 'calls.txt'\ndef f(_):\n{body}")
    project.run({"cases": [{}], "target": {"python": "app:f"}, "checks": [{"equals": "ok"}], **more})
    assert project.run(None, "--reuse", "latest").json["arms"]["default"]["reused"] == 1
    project.write(changed, files[changed].replace("ok", "no"))
    assert project.run(None, "--reuse", "latest").code == 1


def recorded(project, outputs, *args, **more):
    project.write("cases.jsonl", [{"id": name, "said": said, "gold": "ok"} for name, said in outputs.items()])
    suite = {"cases": "cases.jsonl", "target": {"recorded": "{{ said }}"}, "checks": [{"not_contains": "no"}]}
    return project.run(suite | more, *args)


ALL_PASS = {f"c{number}": "ok" for number in range(40)}


@pytest.mark.parametrize(
    ("after", "kind", "code", "strict_code"),
    [
        (ALL_PASS | {"c0": "no"}, "regressions", 0, 1),
        (ALL_PASS | {f"c{number}": "no" for number in range(15)}, "regressions", 1, 1),
        (ALL_PASS | {"c0": ""}, "newly_undecided", 3, 3),
        (dict(list(ALL_PASS.items())[1:]), "removed", 3, 3),
        ({"c0-new": "no"} | ALL_PASS, "added", 0, 0),
    ],
)
def test_diff_does_not_cry_wolf(project, after, kind, code, strict_code):
    before = recorded(project, ALL_PASS).json["id"]
    assert recorded(project, after).json["previous"].items() >= {"run": before, "changed": 0}.items()
    ran = project.cli("diff", before, "latest", "--json")
    assert ran.json[kind][0]["case"].startswith("c0")
    assert (ran.code, project.cli("diff", before, "latest", "--strict").code) == (code, strict_code)


def test_rows_are_paired_by_content_and_a_changed_case_is_named(project):
    suite = {"target": {"command": ["cat"]}, "checks": [{"not_contains": "no"}]}
    project.write("a.csv", "input\none\nno\n")
    before = project.run(suite | {"cases": ["a.csv", {"id": "named", "input": "x"}]}).json["id"]
    project.write("a.csv", "input\nzero\none\nno\n")
    project.run(suite | {"cases": ["a.csv", {"id": "named", "input": "y"}]})
    found = project.cli("diff", before, "--json").json
    assert (found["regressions"], found["fixes"], found["changed"]) == ([], [], ["named"])
    assert [move["case"] for move in found["added"]] == ["a.csv:1"]
    assert "1 added, 1 changed" in project.cli("show").out.splitlines()[-1]


def test_an_earlier_run_can_be_the_gates_baseline_and_dropping_cases_does_not_help(project):
    half = {name: "ok" if number % 2 else "no" for number, name in enumerate(ALL_PASS)}
    before, gate = recorded(project, half).json["id"], {"comparison": "better"}
    ran = recorded(project, ALL_PASS, "--baseline", before, gate=gate)
    assert (ran.code, ran.json["comparisons"][0]["baseline"], ran.json["comparisons"][0]["difference"]) == (
        0,
        before,
        0.5,
    )
    assert project.cli("show").code == 0
    only_the_fixed = {name: "ok" for name, said in half.items() if said == "no"}
    assert recorded(project, only_the_fixed, "--baseline", before, gate=gate).code == 3
