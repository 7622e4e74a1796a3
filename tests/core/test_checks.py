"""Each operator, on the values that tell it from its neighbours."""

import pytest

PERSON = {"type": "object", "required": ["age"], "properties": {"age": {"type": "integer", "minimum": 0}}}


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        ({"equals": "Paris"}, ["Paris", " Paris\r\n"], ["paris", "Paris."]),
        ({"equals": "Paris", "exact": True}, ["Paris"], ["Paris\n"]),
        ({"equals": "STRASSE", "ignore_case": True}, ["straße"], ["strase"]),
        ({"equals": 7}, [7, 7.0, "7"], ["007", "seven", True]),
        ({"equals": "1.10"}, ["1.10", 1.1], ["1.1"]),
        ({"equals": {"a": [1, 2]}}, [{"a": [1, 2]}, '{ "a": [1.0, 2] }'], [{"a": [2, 1]}, "a", {"a": [1, 2], "b": 1}]),
        ({"contains": ["a", "b"]}, ["b a"], ["a", "A B"]),
        ({"not_contains": "caf\xe9"}, ["cafe"], ["caf\xe9", "cafe\u0301"]),
        ({"not_contains": "cafe\u0301"}, ["cafe"], ["caf\xe9"]),
        ({"not_contains": ["a", "b"]}, ["c"], ["a", "b"]),
        ({"not_contains": 'say "no"'}, [{"k": "yes"}], [{"k": 'I say "no"'}]),
        ({"matches": "^a.c$", "ignore_case": True}, ["ABC"], ["abcd"]),
        ({"number": 3.14, "tolerance": 0.01}, ["3.15", 3.13], ["3.16"]),
        ({"at_most": 3}, ["3", -4], ["3.01", "none"]),
        ({"at_least": 3}, ["3", "1,000"], ["2.99"]),
        ({"number": 2, "extract": r"A: (\S+)"}, ["A: 1 then A: 2"], ["A: 2 then A: 1", "2"]),
        ({"equals": False, "path": "a.b"}, ['{"a": {"b": false}}'], ['{"a": {"b": 0}}', '{"a": {}}']),
        ({"schema": PERSON}, ['{"age": 3}', {"age": 0}], ['{"age": -1}', "{}", "prose"]),
        ({"includes": ["a", 7]}, [["7", "a", "z"], '["a", 7]'], [["a"], "a 7", ["aa", 77]]),
        ({"not_includes": ["a", "b"]}, [["c"], []], [["b"], [{"name": "a"}]]),
        ({"retrieves": ["a", "b"], "k": 2}, [["b", "a", "c"]], [["a", "c", "b"], ["a", "a", "b"]]),
        ({"retrieves": {"gold": ["a", "b"], "k": 1, "need": "any"}}, [["b"]], [["c", "a"], []]),
    ],
)
def test_operator(project, check, passing, failing):
    cases = [{"vars": {"output": output}} for output in passing + failing]
    project.run({"cases": cases, "target": {"recorded": "{{ output }}"}, "checks": [check]})
    assert list(project.verdicts().values()) == ["PASS"] * len(passing) + ["FAIL"] * len(failing)


def test_retrieval_metrics(project):
    case = {"vars": {"gold": "a, b, c", "output": ["x", "a", "b", "c"]}}
    project.run(
        {"cases": [case], "target": {"recorded": "{{ output }}"}, "checks": [{"retrieves": "{{ gold }}", "k": 3}]}
    )
    expected = {"covered": 0, "hit": 1, "recall": 2 / 3, "precision": 2 / 3, "mrr": 0.5, "ndcg": 0.53072}
    assert project.rows()[0]["checks"][0]["metrics"] == pytest.approx(
        expected | {"average_precision": 7 / 18}, abs=1e-5
    )


def test_workspace_checks(project):
    project.write("fixture/keep.txt", "same")
    project.write("fixture/src/edit.txt", "old")
    project.write("fixture/drop.txt", "dropped")
    project.run("""
        cases: [{id: a}]
        files: {.: fixture, drop.txt: null, note.txt: {text: "for {{ id }}"}, gone.txt: {text: x}}
        target: {command: "touch keep.txt; echo new > src/edit.txt; rm gone.txt; cp note.txt copy.txt"}
        checks:
          - {unchanged: [keep.txt, note.txt]}
          - {not_unchanged: [src, gone.txt]}
          - {exists: [copy.txt, "src/*.txt"]}
          - {not_exists: [drop.txt, gone.txt]}
          - {equals: for a, of: "file:copy.txt"}
    """)
    (row,) = project.rows()
    assert row["verdict"] == "PASS"
    changes = {name: file["change"] for name, file in row["files"].items()}
    assert changes == {"copy.txt": "added", "gone.txt": "deleted", "src/edit.txt": "modified"}


def test_a_probe_is_reported_and_decides_nothing(project):
    checks = [{"contains": "a"}, {"contains": "b", "gating": False, "name": "mentions b"}]
    ran = project.run({"cases": [{"input": "a"}, {"input": "ab"}], "target": {"command": ["cat"]}, "checks": checks})
    assert ran.code == 0
    assert ran.json["arms"]["default"]["checks"]["mentions b"] == {"passed": 1, "failed": 1, "undecided": 0}


def test_a_failure_shows_expected_beside_actual(project):
    project.run({"cases": [{"id": "a"}], "target": {"recorded": "Lyon\x1b[2J"}, "checks": [{"equals": "Paris"}]})
    shown = project.cli("show")
    assert shown.code == 1
    assert "Paris" in shown.out.split("expected")[1]
    assert "Lyon\\x1b[2J" in shown.out.split("actual")[1]


@pytest.mark.slow
def test_a_pattern_that_backtracks_without_end_is_undecided(project):
    suite = {"cases": [{}], "target": {"recorded": "a" * 80 + "!"}, "checks": [{"not_matches": "^(a|aa)+$"}]}
    assert project.run(suite).trials() == {"INCONCLUSIVE": 1}


@pytest.mark.parametrize(
    ("check", "verdict"),
    [({"not_contains": "x"}, "INCONCLUSIVE"), ({"not_contains": "y"}, "FAIL"), ({"contains": "y"}, "INCONCLUSIVE")],
)
def test_a_target_that_prints_without_end_is_cut_off_and_never_passes(project, monkeypatch, check, verdict):
    monkeypatch.setattr("fairtrial.sandbox.process.OUTPUT_CAP", 1 << 16)
    monkeypatch.setattr("fairtrial.sandbox.process.ENDLESS", 1 << 20)
    assert project.run({"cases": [{}], "target": {"command": ["yes"]}, "checks": [check]}).trials() == {verdict: 1}


@pytest.mark.slow
def test_only_the_checks_that_need_the_missing_part_are_undecided(project):
    checks = [{"equals": 0, "of": "exit_code"}, {"contains": "y"}, {"not_contains": "end"}, {"matches": "y$"}]
    project.run({"cases": [{}], "target": {"command": "yes | head -c 9000000; echo end"}, "checks": checks})
    assert [check["passed"] for check in project.rows()[0]["checks"]] == [True, True, None, None]
