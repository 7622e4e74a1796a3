"""Forecasts, locks, amendments and the ledger, as a user meets them."""

import json
import subprocess
import time

import pytest
from pytest import approx
from support.needs import program

FLAKY_ARM = """
import os, fairtrial
def old(case): return "n"
def new(case):
    if os.path.exists(os.environ["DOWN"]) and int(case[1:]) % 4:
        raise fairtrial.EnvError("the service is away")
    return "y"
"""


def with_code(trials, plan=None, **more):
    trials.cases(new_only=12)
    trials.project.write("arms.py", FLAKY_ARM)
    arms = {name: {"target": {"python": f"arms:{name}"}} for name in ("old", "new")}
    trials.seal(plan, arms=arms, input="{{ id }}", env={"DOWN": "{{ suite_dir }}/down"}, **more)


def ledger(project):
    return [json.loads(line) for line in (project.path / "suite.ledger").read_text().splitlines()]


def test_a_plan_has_three_repeats_and_says_what_it_needs(trials, project):
    trials.cases(both=30)
    trials.suite({"effect": 0.1}, repeats=None)
    found = project.cli("plan", "--json").json
    assert (found["repeats"], found["trials"], found["plan"]["alpha"], found["plan"]["stopping"]) == (
        3,
        180,
        0.05,
        "fixed",
    )
    assert found["power"] < 0.3 and 0.2 < found["detectable"] < 0.25 and found["cost"] is None
    needs = {need["repeats"]: need["cases"] for need in found["needs"]}
    # The textbook size is 7.85 times the variance over the effect squared.
    assert needs[1] == approx(7.85 * 0.3 / 0.01, rel=0.05) and needs[1] > needs[3] > needs[5]
    assert "too small to settle" in project.cli("plan").out
    assert not (project.path / ".fairtrial").exists() and not (project.path / "suite.lock").exists()
    trials.cases(both=needs[3])
    assert project.cli("plan", "--json").json["power"] == approx(0.8, abs=0.01)


@pytest.mark.parametrize(("cases", "plan"), [(4, {}), (7, {"stopping": "sequential"})])
def test_it_says_when_a_design_can_settle_nothing(trials, project, cases, plan):
    trials.cases(new_only=cases)
    trials.suite(plan)
    assert "can settle nothing" in project.cli("plan").out
    assert project.run().code == 3
    trials.cases(new_only=cases + 3)
    assert not project.cli("plan", "--json").json["settles_nothing"]


@pytest.mark.slow
def test_a_pilot_gives_the_cost_and_the_noise(trials, project):
    trials.cases(both=40)
    project.write(
        "arms.py",
        "from fairtrial import Result\nold = lambda _: Result('y', cost=.01)\nnew = lambda _: Result('y', cost=.03)",
    )
    trials.suite(
        {"effect": 0.2}, repeats=3, arms={name: {"target": {"python": f"arms:{name}"}} for name in ("old", "new")}
    )
    guessed = project.cli("plan", "--json").json
    project.run(None, "--limit", 20)
    found = project.cli("plan", "--pilot", "latest", "--json").json
    assert found["cost"] == approx(40 * 3 * 0.04) and found["noise"]["within"] == 0
    assert found["detectable"] < guessed["detectable"]
    assert "$4.80" in project.cli("plan", "--pilot", "latest").out


@pytest.mark.parametrize(
    ("plan", "more", "said"),
    [
        ({"arms": ["old", "neww"]}, {}, "Did you mean `new`"),
        ({"arms": ["new", "old"]}, {}, "the baseline is the suite's first arm"),
        ({"arms": ["old"]}, {}, "is the baseline"),
        ({"effect": 10}, {}, "write 0.1 for ten points"),
        ({"claim": "equivalent"}, {}, "needs a `margin`"),
        ({"margin": 0.1}, {"gate": {"comparison": "no_worse", "margin": 0.2}}, "Make them the same"),
        ({"secondary": ["tokns"]}, {}, "nothing measures `tokns`"),
        ({"alpha": 0.9}, {}, "at most 0.25"),
        ({"stoping": "fixed"}, {}, "Did you mean `stopping`"),
        ({"hypothesis": " "}, {}, "no hypothesis to seal"),
        (
            {"stopping": "sequential"},
            {"cluster": "h", "cases": [{"from": "cases.jsonl", "tags": {"h": "{{ half }}"}}]},
            "Drop one",
        ),
        ({}, {"cases": ["cases.jsonl", {"id": "bad"}]}, "rejected cases cannot be sealed"),
    ],
)
def test_what_cannot_be_sealed(trials, project, plan, more, said):
    trials.cases(both=6)
    trials.suite(plan, **more)
    ran = project.cli("plan", "--seal")
    assert (ran.code, said in ran.err) == (2, True), ran.err
    assert not (project.path / "suite.lock").exists()


def test_sealing_shows_how_the_arms_differ_and_refuses_unequal_budgets(trials, project):
    trials.cases(both=6)
    arms = {"old": {"env": {"PROMPT": "v1"}}, "new": {"env": {"PROMPT": "v2"}, "budget": {"seconds": 9}}}
    trials.suite({}, arms=arms, target={"command": ["cat"]}, budget={"seconds": 5})
    assert "unequal budgets" in project.cli("plan", "--seal").err
    del arms["new"]["budget"]
    assert "env.PROMPT: `v1` -> `v2`" in trials.seal(arms=arms, target={"command": ["cat"]}).out


def test_only_a_run_under_a_lock_is_confirmatory(trials, project):
    trials.cases(new_only=10, both=5)
    trials.suite({})
    assert project.run().json["status"] == "exploratory"
    trials.seal()
    suite = project.path / "suite.yaml"
    suite.write_text("# A comment changes nothing.\n" + suite.read_text())
    ran = project.run(None, "--repeats", 1, "--seed", 0, "--timeout", 99)
    assert (ran.code, ran.json["status"], ran.json["plan"]["findings"]) == (0, "confirmatory", {"new": "green"})
    assert [(entry["run"], entry["outcome"]) for entry in ledger(project)] == [
        (ran.json["id"], o) for o in (None, "green")
    ]
    assert "Confirmatory" in project.cli("show").out
    assert project.cli("show", "--json").json["plan"] == ran.json["plan"]


@pytest.mark.system
@pytest.mark.parametrize("commit", [True, False])
def test_a_run_records_whether_its_lock_was_committed(trials, project, commit):
    def git(*words):
        argv = [program("git"), "-c", "user.name=t", "-c", "user.email=t@example.invalid", *words]
        subprocess.run(argv, cwd=project.path, env=project.environment(), check=True, capture_output=True)

    trials.cases(new_only=10)
    trials.seal()
    git("init"), git("add", "."), git("commit", "-m", "Seal")
    if not commit:
        trials.amend()
    assert project.run().json["plan"]["committed"] is commit


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda t: t.suite({}, checks=[{"contains": "y"}]), "`checks` was changed"),
        (lambda t: t.suite({}, gate="none"), "`gate` was changed"),
        (lambda t: t.suite({}, timeout=9), "`timeout` was added"),
        (lambda t: t.suite({}, seed=4), "`seed` was added"),
        (lambda t: t.suite({}, repeats=2), "`repeats` went from 1 to 2"),
        (lambda t: t.suite({"alpha": 0.2}), "`plan.alpha` went from `0.05` to `0.2`"),
        (lambda t: t.suite(None), "`plan.hypothesis`"),
        (
            lambda t: t.suite({}, arms={n: {"target": {"recorded": f"{{{{ {n} }}}}"}} for n in ("new", "old")}),
            "order of the arms",
        ),
        (lambda t: t.cases(new_only=9), "1 case removed: c9"),
        (lambda t: t.cases(new_only=9, both=1), "1 case changed: c0"),
        (lambda t: t.suite({}, cases=["cases.jsonl", {"id": "bad"}]), "bad is now rejected"),
    ],
)
def test_a_change_to_what_was_sealed_is_refused_and_named(trials, project, change, named):
    trials.cases(new_only=10)
    trials.seal()
    change(trials)
    for ran in (project.run(), project.run(None, "--case", "c1"), project.cli("plan", "--seal")):
        assert (ran.code, named in ran.err) == (2, True), ran.err
    assert not (project.path / "suite.ledger").exists()


def test_local_code_is_sealed(trials, project):
    with_code(trials)
    project.write("arms.py", FLAKY_ARM + "# changed\n")
    assert "arms.py was changed" in project.run().err


@pytest.mark.parametrize(
    "option", [("--limit", 9), ("--case", "c*"), ("--var", "a=b"), ("--repeats", 2), ("--seed", 1)]
)
def test_a_departure_is_exploratory_and_counts_as_a_result(trials, project, option):
    trials.cases(new_only=10)
    trials.seal()
    looked = project.run(None, *option).json
    assert looked["status"] == "exploratory" and option[0] in looked["plan"]["exploratory"][0]
    ran = project.run().json
    assert ran["status"] == "confirmatory" and [entry["run"] for entry in ran["plan"]["tries"]] == [looked["id"]]


@pytest.mark.parametrize("option", [("--reuse", "latest"), ("--baseline", "latest"), ("--accept",)])
def test_old_evidence_and_new_gold_are_refused_under_a_lock(trials, project, option):
    trials.cases(new_only=10)
    trials.suite({})
    project.run()
    trials.seal()
    ran = project.run(None, *option)
    assert ran.code == 2 and option[0] in ran.err


@pytest.mark.parametrize(
    ("results", "change", "status"),
    [
        (False, lambda t: t.cases(new_only=12), "confirmatory"),
        (False, lambda t: t.suite({}, repeats=2), "confirmatory"),
        (False, lambda t: t.suite({}, checks=[{"contains": "y"}]), "exploratory"),
        (True, lambda t: t.cases(new_only=12), "exploratory"),
        (True, lambda t: t.suite({}, repeats=2), "exploratory"),
        (True, lambda t: t.suite({"stopping": "sequential"}), "exploratory"),
    ],
)
def test_an_amendment_shows_in_every_later_report(trials, project, results, change, status):
    trials.cases(new_only=10)
    trials.seal()
    if results:
        project.run()
    change(trials)
    trials.amend("The reviewer asked")
    assert project.run().json["status"] == status
    for command in (["show"], ["compare"], ["report", "--format", "markdown"], ["plan"]):
        assert "The reviewer asked" in project.cli(*command).out


def test_an_amendment_needs_a_lock_and_a_reason(trials, project):
    trials.cases(new_only=10)
    trials.suite({})
    assert "no sealed plan" in project.cli("plan", "--amend", "--why", "x").err
    trials.seal()
    assert project.cli("plan", "--amend").code == project.cli("plan", "--amend", "--why", " ").code == 2


def test_a_negative_result_is_kept_and_no_later_try_replaces_it(trials, project):
    trials.cases(both=12)
    project.write("arms.sh", 'if [ -e "$LUCK" ]; then echo "$A"; else echo "$B"; fi')
    arms = {"old": {"env": {"A": "n", "B": "y"}}, "new": {"env": {"A": "y", "B": "n"}}}
    trials.seal(arms=arms, target={"command": ["sh", "arms.sh"]}, env={"LUCK": "{{ suite_dir }}/luck"})
    first = project.run()
    assert (first.code, first.json["status"], first.json["plan"]["findings"]) == (1, "confirmatory", {"new": "red"})
    project.write("luck", "")
    (project.path / "suite.ledger").unlink()
    trials.amend("Nothing changed, but let us try again")
    second = project.run()
    assert (second.code, second.json["status"]) == (3, "exploratory")
    assert second.json["comparisons"][0]["decision"] == "better"
    assert f"Earlier try {first.json['id']}, confirmatory: red" in project.cli("show").out
    assert project.cli("compare", "--require", "better").code == project.cli("regrade").code == 3


def test_the_lock_can_be_neither_edited_nor_set_aside(trials, project):
    trials.cases(new_only=10)
    trials.seal()
    project.run()
    lock = project.path / "suite.lock"
    text = lock.read_text()
    lock.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert project.cli("plan").code == 0
    lock.write_text(text.replace('"repeats": 1', '"repeats": 2'))
    assert "the lock was edited" in project.run().err
    lock.unlink()
    assert "which is gone" in project.run().err and "which is gone" in project.cli("plan", "--seal").err


@pytest.mark.slow
def test_an_abandoned_run_is_in_the_ledger_and_can_be_finished(trials, project):
    trials.cases(new_only=8)
    project.write("arms.sh", 'while [ -e "$HOLD" ]; do sleep 0.05; done; echo "$A"')
    arms = {"old": {"env": {"A": "n"}}, "new": {"env": {"A": "y"}}}
    trials.seal(arms=arms, target={"command": ["sh", "arms.sh"]}, env={"HOLD": "{{ suite_dir }}/hold"})
    hold, entries = project.write("hold", ""), project.path / "suite.ledger"
    with project.spawn("run") as process:
        try:
            while process.poll() is None and not (entries.exists() and entries.read_text()):
                time.sleep(0.02)
            assert "another process" in project.run().err
        finally:
            process.terminate()
            process.communicate()
            hold.unlink()
    second = project.run()
    assert second.code == 3 and second.json["plan"]["tries"][0]["outcome"] is None
    finished = project.cli("resume", ledger(project)[0]["run"], "--json")
    assert (finished.code, finished.json["status"]) == (0, "confirmatory")
    assert ledger(project)[-1]["outcome"] == "green"


@pytest.mark.slow
def test_a_resume_continues_the_confirmatory_run_once(trials, project):
    with_code(trials)
    down = project.write("down", "")
    first = project.run()
    down.unlink()
    resumed = project.cli("resume", "--json")
    assert (first.code, resumed.code, resumed.json["status"]) == (3, 0, "confirmatory")
    assert project.cli("resume", first.json["id"], "--json").json["status"] == "exploratory"


def test_a_regrade_is_never_confirmatory(trials, project):
    trials.cases(old_only=10)
    trials.seal()
    first = project.run().json
    trials.suite({}, checks=[{"equals": "n"}])
    again = project.cli("regrade", "--json").json
    assert (again["status"], again["plan"]["tries"][0]["run"]) == ("exploratory", first["id"])
    assert [entry["confirmatory"] for entry in ledger(project)] == [True, True, False, False]


@pytest.mark.slow
@pytest.mark.parametrize(("new", "code"), [("1 + n % 2", 0), ("9 + n % 2", 1), ("None if n == 3 else 1 + n % 2", 3)])
def test_a_primary_measure_other_than_the_rate_gates_the_run(trials, project, new, code):
    trials.cases(both=12)
    source = (
        f"from fairtrial import Result\nold = lambda n: Result('y', cost=5)\nnew = lambda n: Result('y', cost={new})"
    )
    project.write("arms.py", source)
    arms = {name: {"target": {"python": f"arms:{name}"}} for name in ("old", "new")}
    trials.seal({"primary": "cost"}, arms=arms, input="{{ id[1:] | int }}", gate=None)
    assert project.run().code == code


@pytest.mark.slow
@pytest.mark.parametrize("idle", ["raise ValueError", "return ''"])
@pytest.mark.parametrize(
    "asked",
    [
        {"gate": {"metrics": {"seconds": {"p95_at_most": 99}}}},
        {"gate": {"stability": {"identical_outputs": 1}}},
        {"gate": {"stability": {"latency_range": 1e6}}},
        {"gate": {"pass_rate": 0.1}, "plan": {"primary": "seconds", "claim": "no_worse", "margin": 99}},
    ],
)
def test_trials_that_did_no_work_are_not_quick_or_steady(trials, project, idle, asked):
    trials.cases(both=8)
    arms = {name: {"target": {"python": f"arms:{name}"}} for name in ("old", "new")}
    trials.suite(arms=arms, input="{{ id }}", repeats=2, checks=[{"not_contains": "x"}], **asked)
    codes = []
    for idle_case in ("c0", "none"):
        project.write("arms.py", f"old = str\ndef new(case):\n    if case == '{idle_case}': {idle}\n    return case")
        codes.append(project.run().code)
    assert codes == [3, 0]


def test_a_narrowed_run_leaves_what_it_cannot_judge_undecided(trials, project):
    trials.cases(new_only=10)
    cases = [{"from": "cases.jsonl", "tags": {"half": "{{ half }}"}}]
    checks = [{"equals": "y"}, {"name": "odd", "equals": "y", "when": "half == 1"}]
    for gate, option in (
        ({"tags": {"half=1": 1}}, ("--case", "c0")),
        ({"checks": {"odd": 1}}, ("--case", "c0")),
        ({"comparison": "better"}, ("--arm", "new")),
    ):
        trials.suite(cases=cases, checks=checks, gate=gate)
        assert project.run(None, *option).code == 3
