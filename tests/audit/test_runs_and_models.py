"""What the audit learns from a run, from a spot check, and from a model."""

import csv
import io
import json

import pytest
from support.servers import model_reply


def finding(ran, code):
    (found,) = [finding for finding in ran.json["findings"] if finding["code"] == code]
    return found


@pytest.fixture
def ran_two_arms(project):
    """`strong` fails c0 and c1. `weak` fails c0, and c20 to c59."""
    rows = [
        {"id": f"c{n}", "a": "ok", "strong": "=bad" if n < 2 else "ok", "weak": "bad" if n == 0 or n >= 20 else "ok"}
        for n in range(60)
    ]
    project.write("cases.jsonl", rows)
    arms = {name: {"target": {"recorded": f"{{{{ {name} }}}}"}} for name in ("weak", "strong")}
    project.run({"cases": "cases.jsonl", "arms": arms, "checks": [{"equals": "{{ a }}"}]})
    return project


def test_a_run_shows_its_suspect_cases(ran_two_arms):
    ran = ran_two_arms.cli("audit", "--run", "latest", "--json")
    assert finding(ran, "never_passes")["cases"] == ["c0"]
    assert finding(ran, "weaker_wins")["cases"] == ["c1"]
    assert "strong passes 97%" in finding(ran, "ceiling")["message"]
    assert ran.code == 0


def test_an_undecided_case_is_not_called_a_failure(project):
    project.run({"cases": [{"vars": {"o": ""}}], "target": {"recorded": "{{ o }}"}, "checks": [{"not_contains": "x"}]})
    ran = project.cli("audit", "--run", "latest", "--json")
    assert (ran.code, ran.json["findings"]) == (3, [])


def sheet(project, *args):
    (project.path / "spot.csv").unlink(missing_ok=True)
    assert project.cli("audit", "--run", "latest", "--spot-check", "spot.csv", *args).code == 0
    return list(csv.DictReader(io.StringIO((project.path / "spot.csv").read_text("utf-8-sig"))))


def labelled(project, rows, faults, *args):
    lines = [f"{row['item']};{fault}" for row, fault in zip(rows, faults, strict=True)]
    project.write("filled.csv", "\r\n".join(["Item;Fault", *lines]).encode("utf-16"))
    return project.cli("audit", "--run", "latest", "--labels", "filled.csv", "--json", *args)


def test_the_spot_check_is_seeded_and_gives_each_arm_its_share(ran_two_arms):
    rows = sheet(ran_two_arms, "--sample", 22)
    assert rows == sheet(ran_two_arms, "--sample", 22) != sheet(ran_two_arms, "--sample", 22, "--seed", 1)
    assert len({row["item"] for row in rows}) == 22
    assert {row["output"] for row in rows if row["arm"] == "strong"} == {"'=bad"}
    assert ran_two_arms.cli("audit", "--run", "latest", "--spot-check", "spot.csv").code == 2


@pytest.mark.parametrize(("graders", "code"), [(3, 0), (4, 1)])
def test_more_than_one_in_ten_means_fix_the_grader_first(ran_two_arms, graders, code):
    ran = labelled(ran_two_arms, sheet(ran_two_arms), ["Grader"] * graders + ["target"] * (30 - graders))
    assert (ran.code, ran.json["spot_check"]["graders_fault"], ran.json["spot_check"]["labelled"]) == (
        code,
        graders,
        30,
    )
    assert ("Fix the grader first" in ran_two_arms.cli("audit", "--run", "latest").out) == bool(code)
    assert ran_two_arms.cli("verify", "latest").code == 0


def test_a_sheet_with_a_slip_is_refused_whole(ran_two_arms):
    rows = sheet(ran_two_arms)[:2]
    ran = labelled(ran_two_arms, rows, ["grader", "gradr"])
    assert (ran.code, "filled.csv:3" in ran.err, "Did you mean `grader`" in ran.err) == (2, True, True)
    assert "no failure of the run" in labelled(ran_two_arms, [{"item": "t-1"}], ["target"]).err
    assert ran_two_arms.cli("audit", "--run", "latest", "--json").json["spot_check"]["labelled"] == 0


def asking(project, serve, reply, **settings):
    server = serve(lambda request: model_reply(request, reply(request.body.decode())))
    suite = {
        "cases": [{"id": name, "vars": {"input": f"about {name}", "a": f"gold of {name}"}} for name in ("one", "two")],
        "target": {"command": ["never-installed"]},
        "checks": [{"equals": "{{ a }}"}],
        "judges": [{"model": {"name": "small", "base_url": server.url}}],
        "prices": {"small": {"input": 100, "output": 100}},
    }
    project.write("suite.yaml", suite | settings)
    return server


def flags(body):
    raised = {"gold_suspect": {"flagged": "about two" in body, "reason": "It is off by one."}}
    return json.dumps({"task_id": "x", "flags": raised, "overall": "broken"})


@pytest.mark.parametrize(("typed", "calls", "code"), [("", 0, 2), ("n\n", 0, 2), ("y\n", 2, 0)])
def test_ask_quotes_the_cost_and_waits(project, serve, monkeypatch, typed, calls, code):
    server = asking(project, serve, flags)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    ran = project.cli("audit", "--ask")
    assert "2 calls to small" in ran.err
    assert "about $0." in ran.err
    assert (len(server.requests), ran.code) == (calls, code)


def test_a_models_flags_are_advice_from_one_call_a_case(project, serve):
    server = asking(project, serve, flags, judges=[])
    ran = project.cli("audit", "--ask", "--yes", "--model", "small", "--base-url", server.url, "--json")
    advice = finding(ran, "gold_suspect")
    assert (advice["cases"], advice["severity"], advice["model_labelled"], ran.code) == (["two"], "review", True, 0)
    assert sorted((b"gold of one" in r.body, b"gold of two" in r.body) for r in server.requests) == [(0, 1), (1, 0)]


@pytest.mark.parametrize("reply", ["Sorry, I cannot.", '{"flags": {"other": "yes"}}', '{"flags": {}}'])
def test_an_unreadable_reply_is_not_an_all_clear(project, serve, reply):
    asking(project, serve, lambda body: reply)
    ran = project.cli("audit", "--ask", "--yes", "--json")
    assert (ran.code, ran.json["not_audited"][0]["cases"]) == (3, ["one", "two"])


@pytest.mark.parametrize(("answer", "code"), [("yes", 1), ("no", 0)])
def test_judges_are_fed_known_negatives(project, serve, answer, code):
    reply = json.dumps({"answer": answer, "reason": "I read it."})
    asking(project, serve, lambda body: reply, checks=[{"judge": "The output names {{ a }}"}])
    ran = project.cli("audit", "--judges", "--json")
    wrong = ran.json["controls"]["wrong"]
    assert (ran.code, wrong["accepted"] > 0, wrong["tried"] >= 6) == (code, bool(code), True)
