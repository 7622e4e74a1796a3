"""The central promise, over generated suites: no fault turns a red or an undecided outcome green."""

import itertools
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.servers import model_reply

from fairtrial.records.verdicts import DECIDED, POLICY, Cause, Verdict, case_verdict

APP = """
    import fairtrial
    def answer(trial):
        if trial["fault"] == "environment":
            raise fairtrial.EnvError("down")
        return "" if trial["fault"] == "silence" else trial["says"]
    def grade(evidence, vars):
        if vars[vars["arm"]]["fault"] == "grader":
            raise RuntimeError("grader down")
        return evidence.output == "wrong"
"""
GATES = [
    None,
    {"pass_rate": 0.7},
    {"tags": {"half=0": 0.6}},
    {"checks": {"right": 0.7}},
    {"comparison": "better"},
    {"comparison": "no_worse", "margin": 0.3},
]
generated = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])


def cases_of(faults):
    """Groups of alike cases, so that comparisons have enough of them to decide."""
    side = st.fixed_dictionaries(
        {"says": st.sampled_from(["right", "wrong"]), "fault": st.sampled_from([None, None, *faults])}
    )
    groups = st.lists(st.tuples(side, side, st.integers(1, 8)), min_size=1, max_size=5)
    return groups.map(lambda found: [{"old": old, "new": new} for old, new, count in found for _ in range(count)])


def outcome(project, cases, gate, target, check, *, faulty):
    listed = [
        {
            "vars": {arm: side if faulty else side | {"fault": None} for arm, side in case.items()},
            "tags": {"half": number % 2},
        }
        for number, case in enumerate(cases)
    ]
    for case in listed:
        if case["vars"]["new"]["fault"] == "malformed":
            del case["vars"]["new"]
    arms = {name: {"vars": {"arm": name}} for name in ("old", "new")}
    suite = {"cases": listed, "arms": arms, "aa_test": True, "input": "{{ vars[arm] }}", "target": target, "gate": gate}
    return project.run(suite | {"checks": [check | {"name": "right"}], "concurrency": 16})


@pytest.mark.slow
@generated
@given(cases=cases_of(["environment", "silence", "grader", "malformed"]), gate=st.sampled_from(GATES))
def test_crashing_graders_and_lost_trials_never_help(project, cases, gate):
    project.write("app.py", APP)
    settings = (project, cases, gate, {"python": "app:answer"}, {"not_python": "app:grade"})
    assert outcome(*settings, faulty=False).code == 0 or outcome(*settings, faulty=True).code != 0


@pytest.mark.slow
@generated
@given(cases=cases_of(["server", "garbage", "cut"]), gate=st.sampled_from(GATES))
def test_failing_servers_and_cut_evidence_never_help(project, serve, cases, gate):
    def answer(request):
        trial = json.loads(request.json["messages"][0]["content"])
        if trial["fault"] in ("server", "garbage"):
            return (500, "down") if trial["fault"] == "server" else "<html>"
        return model_reply(request, "r" if trial["fault"] else trial["says"], cut=trial["fault"] == "cut")

    settings = (
        project,
        cases,
        gate,
        {"model": {"name": "m", "base_url": serve(answer).url}},
        {"not_contains": "wrong"},
    )
    assert outcome(*settings, faulty=False).code == 0 or outcome(*settings, faulty=True).code != 0


@settings(generated, max_examples=15)
@given(cases=cases_of([]), gate=st.sampled_from(GATES), keep=st.integers(0, 30), drop_seal=st.booleans())
def test_dropped_lines_are_never_green(project, cases, gate, keep, drop_seal):
    ran = outcome(project, cases, gate, {"recorded": "{{ vars[arm].says }}"}, {"equals": "right"}, faulty=False)
    run = Path(ran.json["run"])
    lines = (run / "trials.jsonl").read_bytes().splitlines(keepends=True)
    (run / "trials.jsonl").write_bytes(b"".join(lines[: min(keep, len(lines) - 1)]))
    if drop_seal:
        (run / "seal").unlink()
    assert project.cli("show").code in (1, 3)
    shutil.rmtree(run)


def test_identical_arms_show_no_winner_when_one_loses_a_fifth_of_its_trials(project):
    project.write("app.py", APP)
    # The errors fall on exactly the trials that would have failed, which is the most flattering way to lose them.
    says = ["wrong" if number % 5 == 0 else "right" for number in range(200)]
    cases = [
        {"old": {"says": s, "fault": None}, "new": {"says": s, "fault": "environment" if s == "wrong" else None}}
        for s in says
    ]
    ran = outcome(project, cases, {"comparison": "better"}, {"python": "app:answer"}, {"equals": "right"}, faulty=True)
    assert ran.json["arms"]["new"]["pass_rate"]["estimate"] == 1
    assert (ran.code, ran.json["comparisons"][0]["decision"]) == (3, "undecided")


def test_only_one_cause_passes_and_no_decided_trial_is_tried_again():
    assert set(POLICY) == set(Cause)
    assert [cause for cause, policy in POLICY.items() if policy.verdict is Verdict.PASS] == [Cause.PASSED]
    assert {cause for cause, policy in POLICY.items() if policy.retried} == {Cause.ENV_ERROR, Cause.RATE_LIMITED}
    assert {cause for cause, policy in POLICY.items() if policy.halts} == {Cause.RESET_FAILED, Cause.KEY_REJECTED}


def test_the_verdict_of_a_case_for_every_three_repeats():
    for repeats in itertools.product(set(Verdict) - {Verdict.FLAKY}, repeat=3):
        verdict, undecided = case_verdict(repeats), [one for one in repeats if one not in DECIDED]
        assert (verdict is Verdict.PASS) == (set(repeats) == {Verdict.PASS})
        assert (verdict is Verdict.FLAKY) == ({Verdict.PASS, Verdict.FAIL} <= set(repeats))
        assert Verdict.FAIL in repeats or not undecided or verdict is undecided[0]
    assert case_verdict([]) is Verdict.NO_RUN
