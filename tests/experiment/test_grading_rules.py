"""From evidence to a verdict, with the evidence stated outright."""

import asyncio

import pytest
from msgspec.structs import replace

from fairtrial.engine.grading import begin, conclude, is_settled, results_of, settle
from fairtrial.records.evidence import Change, Evidence, FileChange, ToolCall, failed
from fairtrial.records.trials import Trial
from fairtrial.records.verdicts import POLICY, Cause, Verdict, case_verdict
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.jobs import JobMaker
from fairtrial.suite.load import load_suite

YES, NOT_NO = {"contains": "yes"}, {"not_contains": "no"}
PROBE = {"contains": "maybe", "gating": False}
TWO_TURNS = [{"input": "a", "checks": [YES]}, {"input": "b", "checks": [{"contains": "bye"}]}]


def job_of(checks, environ=None, **more):
    target = {"http": {"url": "http://127.0.0.1/never-called"}} if "turns" in more else {"command": ["cat"]}
    suite = {"cases": [{"vars": {"input": "x"}}], "target": target, "checks": checks} | more
    cases = CaseSet(load_suite(suite))
    return JobMaker(cases.suite, cases.suite.arms[0], cases.suite.site(environ or {})).make(cases[0])


def ended(job, evidence, leaks=()):
    return conclude(evidence, begin(job, evidence), leaks)


def said(output, **more):
    return Evidence(output, **{"exit_code": 0, "stderr": ""} | more)


def talk(*outputs):
    return said(outputs[-1], turns=[said(output) for output in outputs])


@pytest.mark.parametrize(
    ("repeats", "verdict"),
    [
        ("PASS PASS", "PASS"),
        ("", "NO_RUN"),
        ("PASS TIMEOUT FAIL", "FLAKY"),
        ("TIMEOUT FAIL", "FAIL"),
        ("PASS TIMEOUT ENV_ERROR", "TIMEOUT"),
    ],
)
def test_a_case_s_verdict(repeats, verdict):
    assert case_verdict(map(Verdict, repeats.split())) == verdict


def test_only_one_cause_passes_and_only_the_target_s_own_faults_fail():
    def causes(verdict):
        return {cause for cause in Cause if POLICY[cause].verdict == verdict}

    assert causes("PASS") == {"passed"} and causes("FAIL") == {"leak", "over_budget", "crash", "check_failed"}


@pytest.mark.parametrize(
    ("checks", "evidence", "cause"),
    [
        ([YES, PROBE], said("yes"), "passed"),
        ([YES, NOT_NO], said("yes no"), "check_failed"),
        ([YES, NOT_NO], said("yes", cut=("output",)), "check_undecided"),
        ([NOT_NO, {"equals": "x", "of": "stderr"}], said("yes", cut=("output",)), "check_failed"),
        ([YES], said("yes", cut=("output",)), "passed"),
        ([YES], said("yes", cut=("exit_code",)), "cut_off"),
        ([YES], replace(failed(Cause.CRASH, "it died"), output="yes"), "crash"),
        ([NOT_NO], said(" "), "no_proof"),
        ([NOT_NO], said("", tool_calls=[ToolCall("search")]), "passed"),
        ([NOT_NO], said("", files={"a": FileChange(Change.ADDED)}), "passed"),
        ([NOT_NO, {"equals": ""}], said(""), "passed"),
        ([NOT_NO, {"equals": "", "gating": False}], said(""), "no_proof"),
        ([NOT_NO, {"equals": "x", "gating": False}, {"equals": ""}], said(""), "passed"),
        ([{"not_equals": "x"}], said(""), "no_proof"),
        ([{"equals": "", "of": "stderr"}], said(""), "no_proof"),
        ([{"equals": 0, "of": "exit_code"}], said(""), "no_proof"),
        ([{"equals": 2, "of": "exit_code"}], said("", exit_code=2), "passed"),
        ([{"not_equals": 1, "of": "exit_code"}], said("", exit_code=2), "no_proof"),
        ([YES | {"of": "stderr"}], said("", stderr="yes"), "passed"),
        ([NOT_NO, YES | {"of": "stderr", "gating": False}], said("", stderr="yes"), "no_proof"),
    ],
)
def test_the_first_cause_that_applies(checks, evidence, cause):
    assert ended(job_of(checks), evidence)[0] == cause


def test_a_leak_comes_first_and_cut_evidence_could_hide_one():
    job = job_of([YES], {"KEY": "a-dummy-secret"}, secrets=["KEY"])
    assert ended(job, failed(Cause.TIMEOUT, "slow"), ("A", "B")) == ("leak", "leaked the secret A, B")
    assert ended(job, said("yes", cut=("stderr",)))[0] == "cut_off" and ended(job, said("yes")) == ("passed", "")


def test_checks_do_not_run_on_a_fault_and_probes_alone_pass_nothing():
    job = job_of([YES, PROBE])
    parts = begin(job, replace(failed(Cause.TIMEOUT, "slow"), output="yes"))
    assert [(result.passed, result.expected) for result in results_of(parts)] == [(None, "yes"), (None, "maybe")]
    job.expectations = job.expectations[1:]
    assert ended(job, said("maybe")) == ("check_undecided", "no gating check applied")


def test_every_turn_is_graded_on_its_own_reply():
    job = job_of([NOT_NO], turns=TWO_TURNS)
    assert ended(job, talk("yes", "bye"))[0] == "passed"
    assert ended(job, talk("bye", "bye")) == ("check_failed", "turn 1: the check `contains` failed")
    assert ended(job, talk("yes", "yes"))[1].startswith("turn 2: ")
    assert ended(job, talk("yes"))[0] != "passed"
    results = results_of(begin(job, talk("yes", "yes")))
    assert [(each.turn, each.passed, each.key) for each in results] == [
        (1, True, None),
        (1, True, None),
        (2, True, None),
        (2, False, None),
    ]


@pytest.mark.parametrize(("outputs", "turn"), [(("", "b", "c"), 1), (("a", "b", ""), 3)])
def test_every_turn_must_show_work(outputs, turn):
    cause, reason = ended(job_of([NOT_NO], turns=[{"input": "a"}] * 3), talk(*outputs))
    assert cause == "no_proof" and reason.startswith(f"turn {turn}: no proof")


def test_a_turn_that_cannot_be_worded_is_undecided():
    job = job_of([NOT_NO], turns=[{"input": "a"}, {"input": "{{ previous.body.id }}", "checks": [YES]}])
    cause, reason = ended(job, talk("yes", "yes"))
    assert cause == "check_undecided" and reason.startswith("turn 2: the check `not_contains` is undecided: `previous")
    assert [each.passed for each in results_of(begin(job, talk("yes", "yes")), keyed=True)] == [True, None, None]


def test_a_turn_is_graded_with_the_trial_s_canaries_and_the_whole_with_it():
    job = job_of([NOT_NO], turns=[{"input": "a"}])
    parts = begin(job, replace(talk("yes"), canaries={"code": "1234"}))
    assert parts[0].subject.evidence.canaries == {"code": "1234"} and results_of(parts)[0].turn == 1


@pytest.mark.parametrize(
    ("check", "masked", "passed"),
    [
        (YES | {"name": "renamed"}, ("output",), True),
        ({"contains": "masked"}, ("output",), None),
        ({"contains": "masked"}, ("stderr",), True),
        (YES, (), False),
    ],
)
def test_masked_evidence_is_never_graded_anew(check, masked, passed):
    earlier = results_of(begin(job_of([YES]), said("yes")), keyed=True)
    evidence = said("[masked]")
    stored = Trial(0, "c", "default", 1, Verdict.PASS, Cause.PASSED, evidence, earlier, masked=masked)
    (result,) = results_of(begin(job_of([check]), evidence, stored))
    assert (result.passed, result.name, result.gating) == (passed, check.get("name", "contains"), True)


def test_a_regrade_keeps_a_masked_result_under_today_s_gating():
    check = {"exists": "out.txt"}
    evidence = said("yes", files={"out.txt": FileChange(Change.ADDED, masked=True)})
    earlier = results_of(begin(job_of([YES | {"gating": False}, NOT_NO]), evidence), keyed=True)
    stored = Trial(0, "c", "default", 1, Verdict.PASS, Cause.PASSED, evidence, earlier, masked=("output", "files"))
    kept, unknown, of_files = results_of(begin(job_of([YES, {"contains": "y"}, check]), evidence, stored))
    assert kept.gating and (unknown.passed, unknown.expected) == (None, "y") and "masked" in unknown.reason
    assert [of_files] == results_of(begin(job_of([check]), evidence))


def test_a_check_that_answers_later_is_waited_for():
    parts = begin(job_of([YES, NOT_NO]), said("yes no"))
    results = list(parts[0].results)
    parts[0].results[1] = asyncio.sleep(0, results[1])
    assert not is_settled(parts)
    asyncio.run(settle(parts))
    assert is_settled(parts) and results_of(parts) == results
