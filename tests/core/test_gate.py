"""Rates and the gate, over the planned grid. Undecided trials never help."""

import json

import pytest
from support import needs

CHECKS = [{"not_contains": "no", "name": "polite"}]


def suite(letters, gate=None, **more):
    """One case for each letter: it passes, fails, or is undecided."""
    cases = [{"vars": {"said": {"P": "ok", "F": "no", "U": ""}[x]}, "tags": {"kind": x}} for x in letters]
    return {"cases": cases, "target": {"recorded": "{{ said }}"}, "checks": CHECKS, "gate": gate, **more}


@pytest.mark.parametrize(
    ("letters", "gate", "outcome", "code"),
    [
        ("PP", None, "green", 0),
        ("PF", None, "red", 1),
        ("PU", None, "undecided", 3),
        ("FU", None, "red", 1),
        ("PF", "none", "measured", 0),
        ("PPPF", {"pass_rate": 0.75}, "green", 0),
        ("PPPU", {"pass_rate": 0.75}, "green", 0),
        ("PPFU", {"pass_rate": 0.75}, "undecided", 3),
        ("PFFU", {"pass_rate": 0.75}, "red", 1),
        ("PF", {"tags": {"kind=P": 1}}, "green", 0),
        ("PF", {"tags": {"kind=F": 1}, "pass_rate": 0.5}, "red", 1),
        ("PU", {"checks": {"polite": 1}}, "undecided", 3),
        ("PF", {"checks": {"polite": 0.5}}, "green", 0),
    ],
)
def test_outcome(project, letters, gate, outcome, code):
    ran = project.run(suite(letters, gate))
    assert (ran.json["outcome"], ran.code) == (outcome, code)
    assert project.cli("show", "--json").json["arms"] == ran.json["arms"]


def test_a_known_failure_never_passes_and_never_turns_the_gate_red(project):
    settings = suite("PF")
    settings["cases"][1] |= {"id": "bug", "known_failure": "open bug"}
    ran = project.run(settings)
    assert (ran.code, ran.json["arms"]["default"]["pass_rate"]["estimate"]) == (0, 0.5)
    settings["cases"][1]["vars"]["said"] = "ok"
    assert project.run(settings).json["known_failures"][0]["passes_on"] == ["default"]
    assert "now passes" in project.cli("show").out
    assert project.run(settings, "--case", "bug").code == 3


def test_repeats_make_a_case_flaky_and_are_not_independent_samples(project):
    flip = f'if [ "$(cat)" = flip ] && mkdir {project.path}/once 2>/dev/null; then echo no; else echo ok; fi'
    cases = [{"input": "flip"}, *[{"input": "steady"}] * 9]
    arm = project.run({"cases": cases, "target": {"command": flip}, "checks": CHECKS, "repeats": 4}).json["arms"][
        "default"
    ]
    assert (arm["trials"], arm["cases"]) == ({"PASS": 39, "FAIL": 1}, {"PASS": 9, "FLAKY": 1})
    once, often = (project.run(suite("PPPPPPPFFF", repeats=n)).json["arms"]["default"]["pass_rate"] for n in (1, 20))
    assert once == pytest.approx(often)
    assert (once["low"], once["high"]) == pytest.approx((0.3968, 0.8922), abs=1e-4)


def two_arms(pairs, gate):
    said = {"P": "ok", "F": "no", "U": ""}
    cases = [{"vars": {"old": said[a], "new": said[b]}} for (a, b), count in pairs.items() for _ in range(count)]
    arms = {name: {"target": {"recorded": f"{{{{ {name} }}}}"}} for name in ("old", "new")}
    return {"cases": cases, "arms": arms, "checks": CHECKS, "gate": gate}


@pytest.mark.parametrize(
    ("pairs", "decision", "code"),
    [
        ({"FP": 15, "PP": 25}, "better", 0),
        ({"PF": 15, "PP": 25}, "worse", 1),
        ({"FP": 3}, "undecided", 3),
        ({"FP": 10, "PP": 15, "PU": 15}, "undecided", 3),
        ({"UP": 20, "PP": 20}, "undecided", 3),
        ({"PP": 64, "FF": 16, "PU": 16, "FU": 4}, "undecided", 3),
    ],
)
def test_a_comparison_must_hold_with_the_undecided_set_either_way(project, pairs, decision, code):
    ran = project.run(two_arms(pairs, {"comparison": "better"}))
    (comparison,) = ran.json["comparisons"]
    assert (comparison["decision"], ran.code) == (decision, code)
    assert (comparison["p"] < 0.05) == (decision != "undecided")


def test_no_worse_needs_enough_cases(project):
    gate = {"comparison": "no_worse", "margin": 0.1}
    assert project.run(two_arms({"PP": 5}, gate)).code == 3
    assert project.run(two_arms({"PP": 100}, gate)).code == 0


def test_arms_are_interleaved_within_each_case_in_a_seeded_order(project):
    def order(seed):
        log = project.write("order.log", b"")
        arms = {name: {"env": {"ARM": name}} for name in "AB"}
        target = {"command": f"printf $ARM | tee -a {log}"}
        project.run(
            {"cases": [{}] * 12, "arms": arms, "target": target, "checks": CHECKS, "concurrency": 1, "seed": seed}
        )
        return log.read_text()

    first = order(1)
    assert {first[start : start + 2] for start in range(0, 24, 2)} == {"AB", "BA"}
    assert first == order(1) != order(2)


def test_a_time_out_decides_nothing_and_a_budget_fails(project):
    settings = {"cases": [{}], "target": {"command": "echo ok; sleep 30"}, "checks": CHECKS}
    assert project.run(settings | {"timeout": 0.1}).trials() == {"TIMEOUT": 1}
    assert project.run(settings | {"budget": {"seconds": 0.1}}).trials() == {"FAIL": 1}
    assert project.run(settings | {"budget": {"seconds": 9}, "timeout": 0.1}).trials() == {"TIMEOUT": 1}


def test_a_metric_gate_counts_an_unreadable_answer_as_zero(project):
    cases = [{"vars": {"found": found}} for found in (["a"], ["a"], ["b"], "not a list")]
    settings = {"target": {"recorded": "{{ found }}"}, "checks": [{"retrieves": "a"}]}

    def code(count, least):
        return project.run(
            settings | {"cases": cases[:count], "gate": {"metrics": {"recall": {"mean_at_least": least}}}}
        ).code

    assert [code(3, 0.6), code(3, 0.7), code(4, 0.6), code(4, 0.5)] == [0, 1, 1, 0]


@pytest.mark.system
def test_gsm8k_agrees_with_every_published_label(project):
    path = needs.data("gsm8k/example_model_solutions.jsonl")
    models = ["6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"]
    ran = project.run({
        "cases": str(path),
        "arms": {name: {"target": {"recorded": f'{{{{ vars["{name}"].solution }}}}'}} for name in models},
        "checks": [{"number": "{{ ground_truth.split('A:')[-1] }}", "extract": r"A: (.*)$"}],
        "gate": "none",
    })  # fmt: skip
    assert [ran.trials(name)["PASS"] for name in models] == [286, 515, 458, 742]
    labels = [json.loads(line)[name]["is_correct"] for line in path.read_text().splitlines() for name in models]
    assert [row["verdict"] == "PASS" for row in project.rows()] == labels
    (comparison,) = project.run(None, "--arm", models[1], "--arm", models[2]).json["comparisons"]
    assert comparison["mcnemar_p"] == pytest.approx(0.003151, abs=1e-6)
    assert comparison["newcombe"] == pytest.approx({"low": -0.0713, "high": -0.0150}, abs=1e-4)


@pytest.mark.parametrize("says_no", [False, "No", "—", "NaN", "否", 0.0])
def test_a_known_failure_that_says_no_excuses_nothing(project, says_no):
    settings = suite("PF")
    settings["cases"][1]["known_failure"] = says_no
    assert project.run(settings).code == 1


def test_narrowing_leaves_the_rest_of_the_gate_undecided_and_a_typo_is_refused(project):
    assert project.run(suite("PF", {"tags": {"kind=F": 1}}), "--tag", "kind=P").code == 3
    assert "no case has the tag `kind=X`" in project.run(None, "--tag", "kind=P", "--tag", "kind=X").err
    assert "Did you mean `said`?" in project.run(None, "--var", "siad=ok").err
    assert project.run(two_arms({"FP": 20}, {"comparison": "better"}), "--arm", "new").code == 3
