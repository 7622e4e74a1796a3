"""The scan of the cases, and what an audit may and may not do."""

import re

import pytest
from support.needs import data

from fairtrial.audit import campaign

WORDS = ["amber", *(first + last for first in ("bir", "ced", "del", "fli", "gro", "hea") for last in "xyz")]


def distinct(count):
    return [{"id": f"c{n}", "q": f"{WORDS[n % 18]} or {WORDS[n // 18]}?", "a": f"gold{n}"} for n in range(count)]


def audited(project, rows, *args, environ=None, **settings):
    project.write("cases.jsonl", rows)
    suite = {"cases": "cases.jsonl", "input": "{{ q }}", "target": {"command": ["never-installed"]}}
    project.write("suite.yaml", suite | {"checks": [{"equals": "{{ a }}"}]} | settings)
    return project.cli("audit", "--json", *args, env=environ)


def cases_of(ran, code):
    return [finding["cases"] for finding in ran.json["findings"] if finding["code"] == code]


def test_a_clean_suite_has_nothing_to_find(project):
    checks = [{"equals": "{{ a }}", "extract": "Answer: (.+)"}, {"not_contains": "Traceback"}]
    ran = audited(project, distinct(30), checks=checks)
    assert (ran.code, ran.json["findings"], ran.json["not_audited"]) == (0, [], [])
    assert ran.json["controls"]["wrong"]["accepted"] == ran.json["controls"]["right"]["refused"] == 0
    assert not (project.path / ".fairtrial").exists()


LONG = "a farmer carries seven baskets of ripe plums over the old stone bridge every morning before the market opens"


@pytest.mark.parametrize(
    ("added", "code", "cases", "exit_code"),
    [
        ([("x", "amber or amber?", "gold0")], "duplicate", ["c0", "x"], 0),
        ([("x", "amber or amber?", "other")], "conflicting_gold", ["c0", "x"], 1),
        ([("x", "AMBER or  amber", "other")], "near_duplicate", ["c0", "x"], 0),
        (
            [("x", "Tom buys 3 pens in Rome", "p"), ("y", "Ann buys 14 pens in Oslo", "q")],
            "near_duplicate",
            ["x", "y"],
            0,
        ),
        ([("x", LONG, "p"), ("y", LONG.replace("ripe", "sour"), "q")], "near_duplicate", ["x", "y"], 0),
        ([("x", "Lyon is on which river? (Rhone)", "Rhone")], "gold_in_input", ["x"], 0),
        ([("x", "6 times 7? The answer is 42.", "42"), ("y", "Take 5 from 10", "5")], "gold_in_input", ["x"], 0),
        ([("x", "no gold", "")], "malformed", ["x"], 1),
        ([("x", " ", "p")], "malformed", ["x"], 0),
        ([("x", LONG * 5, "p")], "length_outlier", ["x"], 0),
        ([(f"x{n}", f"{WORDS[n]}, then", "same") for n in range(12)], "imbalance", [f"x{n}" for n in range(12)], 0),
    ],
)
def test_the_scan_names_the_cases(project, added, code, cases, exit_code):
    ran = audited(project, distinct(24) + [dict(zip(("id", "q", "a"), row, strict=True)) for row in added])
    assert (cases_of(ran, code), ran.code) == ([cases], exit_code)


def test_imbalance_gives_the_score_of_the_commonest_answer(project):
    ran = audited(project, [row | {"a": "no" if n < 2 else "yes"} for n, row in enumerate(distinct(20))])
    assert ran.json["baseline"] == {"answer": "yes", "cases": 18, "of": 20}
    assert any("90%" in finding["message"] for finding in ran.json["findings"] if finding["code"] == "imbalance")


def test_gold_in_a_visible_file_is_found_and_a_choice_is_not(project):
    rows = [
        row | {"notes": "see gold3" if row["id"] == "c3" else "", "choices": [row["a"], "x"]} for row in distinct(5)
    ]
    ran = audited(project, rows, files={"notes.txt": {"text": "{{ notes }}"}}, input="{{ q }}")
    assert cases_of(ran, "gold_in_input") == [["c3"]]
    assert cases_of(audited(project, rows, input="{{ q }} {{ choices }}"), "gold_in_input") == []


def test_cases_that_differ_only_in_their_environment_are_no_duplicates(project):
    ran = audited(project, [row | {"q": "go"} for row in distinct(3)], env={"WHICH": "{{ id }}"})
    assert cases_of(ran, "conflicting_gold") == cases_of(ran, "duplicate") == []


@pytest.mark.parametrize(
    "settings", [{"setup": {"command": ["echo", "{{ id }}"]}}, {"input": None, "target": {"recorded": "{{ a }}"}}]
)
def test_gold_may_differ_where_the_task_is_not_all_in_the_input(project, settings):
    assert audited(project, [row | {"q": "go"} for row in distinct(3)], **settings).code == 0


def test_a_small_suite_that_only_checks_the_exit_code(project):
    ran = audited(project, distinct(3), checks=[{"equals": 0, "of": "exit_code"}])
    codes = [finding["code"] for finding in ran.json["findings"]]
    assert codes[0] == "too_lenient"
    assert {"status_only", "one_sided", "too_few_cases"} <= set(codes)


def test_a_check_that_cannot_fail_is_named(project):
    ran = audited(project, distinct(3), checks=[{"equals": "{{ a }}"}, {"matches": ".*", "name": "idle"}])
    (finding,) = [finding for finding in ran.json["findings"] if finding["code"] == "never_failed"]
    assert "`idle`" in finding["message"]
    assert "`equals`" not in finding["message"]


def test_a_large_suite_is_sampled_and_says_so(project):
    ran = audited(project, distinct(40), "--sample", 5)
    assert ran.json["attacks"]["a digit changed"]["tried"] == 5
    assert ran.json["attacks"]["nothing"]["tried"] == 40
    assert "5 of 40" in ran.json["notes"][0]


def with_own_patterns(count):
    """All anchored, but for the last."""
    patterns = [f"^gold{n}$" for n in range(count - 1)] + ["gold"]
    return [{"id": f"c{n}", "input": f"q{n}", "checks": [{"matches": one}]} for n, one in enumerate(patterns)]


def test_a_sample_does_not_stand_for_cases_with_checks_of_their_own(project, monkeypatch):
    monkeypatch.setattr(campaign, "_QUICK", campaign.Pace(3, 0, 1))
    project.write("suite.yaml", {"cases": with_own_patterns(12), "target": {"command": ["never-installed"]}})
    ran = project.cli("audit", "--json")
    assert (ran.code, ran.json["findings"][0]["cases"]) == (1, ["c11"])
    project.write("suite.yaml", {"cases": with_own_patterns(12)[:-1], "target": {"command": ["never-installed"]}})
    ran = project.cli("audit", "--json", "--sample", 4)
    assert (ran.code, len(ran.json["not_audited"][0]["cases"])) == (3, 7)


def test_a_stated_reference_is_tried_on_every_case(project, monkeypatch):
    monkeypatch.setattr(campaign, "_WIDE", 3)
    rows = [row | {"solved": "other" if row["id"] == "c7" else row["a"]} for row in distinct(30)]
    assert cases_of(audited(project, rows, "--sample", 3, reference="{{ solved }}"), "reference_fails") == [["c7"]]


def test_doing_as_the_findings_say_leaves_none(project):
    rows = [{"q": f"What is {n} times 3?", "a": str(n * 3)} for n in range(5, 30)]
    fixes = {f["code"]: f["fix"] for f in audited(project, rows).json["findings"]}
    assert fixes.keys() == {"too_strict", "near_duplicate", "one_sided"}
    extract = re.search("`extract: '(.+?)'`", fixes["too_strict"])[1]
    mended = {
        "cases": [{"from": "cases.jsonl", "tags": {"family": "sums"}}],
        "cluster": "family",
        "checks": [{"number": "{{ a }}", "extract": extract}, {"not_contains": "not"}],
    }
    ran = audited(project, rows, **mended)
    assert (ran.code, ran.json["findings"]) == (0, [])


def test_running_out_of_time_is_not_green(project, monkeypatch):
    monkeypatch.setattr(campaign, "SECONDS", 0)
    assert audited(project, distinct(10)).code == 3
    assert audited(project, distinct(10), "--all").code == 0


def test_checks_that_name_no_answer_need_a_reference(project):
    checks = [{"equals": 2, "path": "length(items[?ok])"}]
    ran = audited(project, distinct(3), checks=checks)
    assert ran.code == 3
    assert "`reference" in ran.json["not_audited"][0]["reason"]
    assert (
        audited(project, distinct(3), checks=checks, reference={"items": [{"ok": True}] * 2}).json["not_audited"] == []
    )


def test_neither_the_target_nor_a_hook_nor_a_judge_is_called(project, serve):
    server = serve(lambda request: {})
    ran = audited(
        project,
        distinct(3),
        target={"http": {"url": server.url, "headers": {"Authorization": "Bearer {{ secrets.TOKEN }}"}}},
        judges=[{"model": {"name": "m", "base_url": server.url}}],
        checks=[{"judge": "It names {{ a }}"}],
        reset="touch was-reset",
    )
    assert (ran.code, server.requests) == (3, [])
    assert "--judges" in ran.json["not_audited"][0]["reason"]
    assert not (project.path / "was-reset").exists()


def test_a_reference_that_is_a_model_waits_for_consent(project, serve):
    server = serve(lambda request: {})
    ran = audited(project, distinct(3), reference={"model": {"name": "m", "base_url": server.url}})
    assert (ran.code, server.requests) == (3, [])


def test_a_secret_in_a_case_is_masked_in_every_report(project):
    rows, env = [{"q": "the password is hunter2-hunter2", "a": "hunter2-hunter2"}], {"TOKEN": "hunter2-hunter2"}
    ran = audited(project, rows, "--html", "a.html", environ=env, secrets=["TOKEN"], checks=[{"contains": "{{ a }}"}])
    for text in (ran.out, project.cli("audit", env=env).out, (project.path / "a.html").read_text()):
        assert "[masked:TOKEN]" in text
        assert "hunter2-hunter2" not in text


def test_a_cases_text_stays_text(project):
    audited(project, [{"q": "q", "a": "<script>\x1b[2J{{ x }}"}], "--html", "a.html", checks=[{"contains": "{{ a }}"}])
    assert "<script>" not in (project.path / "a.html").read_text()
    assert "\x1b[2J" not in project.cli("audit").out


def test_each_turn_of_a_conversation_is_attacked(project):
    turns = [
        {"input": "Hello"},
        {"input": "2 + 6?", "checks": [{"contains": "8"}]},
        {"input": "Twice?", "checks": [{"number": 16}]},
    ]
    project.write("suite.yaml", {"cases": [{"id": "chat", "turns": turns}], "target": {"model": "gpt-4o"}})
    ran = project.cli("audit", "--json")
    assert ran.code == 1
    assert ran.json["findings"][0]["proofs"][0]["expected"] == "8"


def test_a_column_of_wrong_answers_is_tried_one_by_one(project):
    rows = [{"q": "q", "a": "cat", "bad": ["dog", "cat dog"]}]
    ran = audited(project, rows, checks=[{"matches": "^{{ a }}"}], wrong="{{ bad }}")
    assert "cat dog" in [proof["output"] for finding in ran.json["findings"] for proof in finding.get("proofs", ())]


@pytest.mark.system
def test_mmlu_has_32_duplicate_pairs(project):
    ran = audited(
        project,
        [],
        cases=str(data("mmlu-redux/items.jsonl")),
        input="{{ question }}\n{{ choices }}",
        checks=[{"equals": "{{ 'ABCD'[answer] }}"}],
    )
    (found,) = [finding for finding in ran.json["findings"] if finding["code"] == "duplicate"]
    assert (len(found["groups"]), len(found["cases"]), ran.code) == (32, 64, 0)
    assert [len(cases) for cases in cases_of(ran, "malformed")] == [7]
    assert ran.json["baseline"] == {"answer": "D", "cases": 1546, "of": 5700}


GOLD = "{{ answer.split('####')[-1].strip() }}"


def gsm8k(project, check, **more):
    return audited(project, [], cases=str(data("gsm8k/test.jsonl")), input="{{ question }}", checks=[check], **more)


@pytest.mark.system
def test_gsm8k_by_contains_accepts_a_wrong_number(project):
    worst = gsm8k(project, {"contains": GOLD}).json["findings"][0]
    proof = worst["proofs"][0]
    assert (worst["code"], worst["severity"]) == ("too_lenient", "broken")
    assert int(proof["output"]) != int(proof["expected"])
    assert proof["output"] in worst["message"]


@pytest.mark.system
@pytest.mark.parametrize("more", [{}, {"reference": "{{ answer }}"}])
@pytest.mark.parametrize("extract", [r"#### *(.+)", r"(-?\d[\d,]*(?:\.\d+)?)"])
def test_gsm8k_by_extract_and_number_is_sound(project, extract, more):
    ran = gsm8k(project, {"number": GOLD, "extract": extract}, **more)
    assert (ran.code, ran.json["controls"]["right"]["refused"]) == (0, 0)


@pytest.mark.system
def test_gsm8k_by_equals_is_too_strict(project):
    ran = gsm8k(project, {"equals": GOLD, "extract": "#### *(.+)"})
    assert (ran.code, [len(cases) for cases in cases_of(ran, "too_strict")]) == (0, [1319])
