"""Calibrating from a table and from a run."""

import json
import re

import pytest
from support import needs
from support.project import ROOT
from support.servers import model_reply

LLMBAR = ("--item", "id", "--label", "label", "--verdict", "winner", "--swapped", "winner_swapped", "--by", "judge")


def card_of(project, counts, *options, name="table.jsonl"):
    """`counts` gives how many rows have each (label, verdict, further cells)."""
    rows = [cells for cells, count in counts.items() for _ in range(count)]
    project.write(
        name, [dict(zip(("id", "label", "verdict", "more"), (i, *row), strict=False)) for i, row in enumerate(rows)]
    )
    (card,) = project.cli("calibrate", name, "--json", *options).json["judges"].values()
    return card


@pytest.mark.system
def test_llmbar_is_reproduced(project):
    table = needs.data("llmbar/verdicts.jsonl")
    judges = project.cli("calibrate", table, *LLMBAR, "--json").json["judges"]
    fields = ("items", "agree", "agree_swapped", "agree_both", "swap_consistent", "unreadable", "better_than_chance")
    assert {name: (*(card[field] for field in fields), round(card["kappa"], 4)) for name, card in judges.items()} == {
        "GPT-4/Vanilla": (419, 347, 361, 339, 389, 0, True, 0.6565),
        "GPT-4/CoT": (419, 340, 341, 318, 374, 0, True, 0.6231),
        "PaLM2/Vanilla": (419, 285, 300, 235, 304, 4, True, 0.3670),
        "LLaMA2/Vanilla": (419, 185, 185, 133, 314, 1, False, -0.1138),
        "ChatGPT/Vanilla": (419, 170, 165, 96, 276, 0, False, -0.1837),
    }
    assert judges["ChatGPT/Vanilla"]["position_bias"]["leans"] == "first"
    assert "2 of 5 judges are no better than chance" in project.cli("calibrate", table, *LLMBAR).out


def test_the_rates_and_the_matrix_count_an_unreadable_verdict_as_its_own_class(project):
    counts = {
        ("Pass.", "Ｙes"): 40,
        (1, False): 5,
        ("TRUE", "hmm"): 5,
        ("fail", "pass"): 10,
        ("0", "no"): 40,
        ("", "no"): 3,
    }
    card = card_of(project, counts)
    assert (card["items"], card["agree"], card["unreadable"], card["swap_consistent"]) == (100, 80, 5, None)
    assert card["confusion"] == {
        "pass": {"pass": 40, "fail": 5, "unreadable": 5},
        "fail": {"pass": 10, "fail": 40, "unreadable": 0},
    }
    assert (card["false_pass_rate"], card["precision"], card["recall"], card["pass_rate"]) == (0.2, 0.8, 0.8, 0.5)
    assert "80 of 100 labels, and passes 20.0% of the failures" in project.cli("calibrate", "table.jsonl").out
    assert card["kappa"] == pytest.approx((0.8 - 0.475) / 0.525)
    assert [round(card["intervals"]["recall"][end], 4) for end in ("low", "high")] == [0.6696, 0.8876]


@pytest.mark.parametrize(
    "counts",
    [
        {("pass", "pass"): 90, ("fail", "pass"): 10},
        {("pass", "pass"): 2, ("fail", "fail"): 2},
        {("pass", "pass"): 50},
        {("pass", None): 9, ("fail", ""): 9},
    ],
)
def test_a_judge_that_has_shown_nothing_is_not_called_better_than_chance(project, counts):
    assert not card_of(project, counts)["better_than_chance"]
    assert re.search("no better than chance|cannot be told from chance", project.cli("calibrate", "table.jsonl").out)
    assert project.cli("calibrate", "table.jsonl", "--min-kappa", 0.5).code in (1, 3)


def test_the_kappa_gate_needs_the_whole_interval(project):
    card_of(project, {("pass", "pass"): 45, ("fail", "fail"): 45, ("pass", "fail"): 5, ("fail", "pass"): 5})
    assert [project.cli("calibrate", "table.jsonl", "--min-kappa", k).code for k in (0.5, 0.79, 0.95)] == [0, 3, 1]


def test_scores_get_spearman_and_a_threshold_makes_passes_of_them(project):
    counts = {(1, 10): 5, (2, 35.5): 5, (3, 30): 5, (4, 80): 5, (5, 95): 5, (5, "n/a"): 1}
    card = card_of(project, counts)
    assert (card["spearman"], card["unreadable"], card["better_than_chance"]) == (pytest.approx(0.9), 1, True)
    card = card_of(project, counts, "--threshold", 35, "--pass", 4, "--pass", 5)
    assert (card["false_pass_rate"], card["recall"]) == (pytest.approx(1 / 3), pytest.approx(10 / 11))


def test_position_bias_is_found_where_places_are_0_and_1(project):
    card = card_of(project, {(0, 0, 1): 15, (1, 0, 1): 15, (1, 1, 1): 10, (0, 1, 0): 2}, "--swapped", "more")
    assert card["position_bias"] == {"first": 30, "second": 2, "leans": "first"} and card["swap_consistent"] == 10


def test_length_bias_is_told_from_longer_outputs_being_better(project):
    long, short = "word " * 50, "word"
    fair = {
        ("pass", "pass", long): 80,
        ("pass", "pass", short): 20,
        ("fail", "fail", long): 20,
        ("fail", "fail", short): 80,
    }
    assert card_of(project, fair, "--length", "more")["length_bias"]["leans"] is None
    swayed = {
        (label, verdict, size): 30 for label in ("pass", "fail") for verdict, size in (("pass", 900), ("fail", 200))
    }
    assert card_of(project, swayed, "--length", "more")["length_bias"] | {"low": 0} == {
        "gap": 1,
        "low": 0,
        "high": 1,
        "leans": "longer",
    }


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,label,verdict\na,pass,pass\na,pass,fail", (), "t.csv:3: the item `a` is there twice"),
        ("id,lable,verdict\na,pass,pass", (), "Did you mean `lable`"),
        ("id,label,verdict\n", (), "no rows"),
        ("id,label,verdict\na,,pass", (), "no row has a label"),
        ("id,label,verdict\n,pass,pass", (), "`id` is blank"),
        ("id,label,verdict\na,pass,pass,extra", (), "t.csv:2"),
        ("id,label,verdict\na,pass,80\nb,fail,20", (), "--threshold"),
        ("id,label,verdict\na,pass,pass", ("--verdict", "label"), "agree with itself"),
        ("id,label,verdict\na,pass,pass\nb,fail,fail\nc,pas,pass", (), "`pas` of the item `c`"),
        ("id,label,verdict\na,4,4\nTotal,4,4", (), "t.csv:3"),
        ("id,label,verdict\na,x,x", ("--pass", "z"), "no label is `z`"),
        ("id,label,verdict\na,x,x", ("--threshold", "nan"), "must be numbers"),
    ],
)
def test_a_table_in_doubt_is_refused_with_the_cause(project, text, options, message):
    project.write("t.csv", text)
    ran = project.cli("calibrate", "t.csv", *options)
    assert ran.code == 2 and message in ran.err


@pytest.mark.slow
def test_names_stay_text_and_are_masked_on_the_page(project):
    name = "<script>x</script> sk-" + "a" * 24
    card_of(project, {("pass", "pass", name): 3, ("fail", "pass", name): 3})
    assert project.cli("calibrate", "table.jsonl", "--by", "more", "--html", "c.html").code == 0
    html = (project.path / "c.html").read_text()
    assert "&lt;script&gt;x" in html and "<script>x" not in html and "a" * 24 not in html


def judged_run(project, judges=1, panel=None, **more):
    """Of 200 outputs, 100 are right. The judge passes those, and half of the others. Every second one is labelled."""
    cases = [
        {"id": f"c{i}", "out": f"text {i}", "says": "no" if i >= 150 else "yes", "label": "" if i % 2 else str(i < 100)}
        for i in range(200)
    ]
    project.write("cases.jsonl", cases)
    judge = {"recorded": '{"answer": "{{ says }}", "reason": "So it is."}'}
    suite = {"cases": "cases.jsonl", "target": {"recorded": "{{ out }}"}, "checks": [{"judge": "It names a number"}]}
    project.run(suite | {"judges": panel or [judge] * judges} | more)
    return cases


def test_the_pass_rate_of_a_run_is_corrected_for_the_judges_errors(project):
    judged_run(project)
    found = project.cli("calibrate", "latest", "--label", "label", "--json").json
    (card,), rate = found["judges"].values(), found["corrected"]["default"]
    assert (card["items"], card["false_pass_rate"]) == (100, 0.5)
    assert (rate["judged"], rate["estimate"], rate["labelled"], rate["trials"]) == (0.75, 0.5, 100, 200)
    assert 0.38 < rate["low"] < 0.43 and 0.57 < rate["high"] < 0.62, "wider than 200 true labels would give"


def test_a_trial_that_failed_another_check_stays_failed(project):
    judged_run(project, checks=[{"judge": "It names a number"}, {"matches": r"text \d\d+"}])
    rate = project.cli("calibrate", "--label", "label", "--json").json["corrected"]["default"]
    assert (rate["judged"], rate["estimate"]) == (0.7, pytest.approx(0.45))


def test_repeats_of_a_case_do_not_narrow_the_intervals(project):
    def intervals(repeats):
        judged_run(project, judges=2, repeats=repeats)
        found = project.cli("calibrate", "--label", "label", "--json", "--model-labelled").json
        assert len(found["judges"]) == 3 and found["labels"].startswith("model-labelled")
        return found["judges"]["panel"]["intervals"]["kappa"]["low"], found["corrected"]["default"]["low"]

    assert intervals(3) == pytest.approx(intervals(1))


def test_a_judge_that_compares_shows_its_position_bias_in_a_run(project):
    first = {"recorded": '{"answer": "A", "reason": "It came first."}'}
    judged_run(project, checks=[{"judge": "It is the more exact", "against": "other"}], panel=[first])
    judge, panel = project.cli("calibrate", "--label", "label", "--json").json["judges"].values()
    assert (judge["swap_consistent"], judge["position_bias"]["leans"], panel["pass_rate"]) == (0, "first", 0)


def test_a_runs_scores_are_held_against_graded_labels(project):
    cases = [{"out": "x", "stars": n % 5 + 1, "score": n % 5 * 20 + n % 3} for n in range(30)]
    judges, check = [{"recorded": '{"score": {{ score }} }'}], {"judge": "It names a number", "threshold": 50}
    project.run(
        {"cases": [{"vars": case} for case in cases], "target": {"recorded": "x"}, "judges": judges, "checks": [check]}
    )
    found = project.cli("calibrate", "--label", "stars", "--json").json
    assert next(iter(found["judges"].values()))["spearman"] > 0.95 and found["corrected"] == {}
    found = project.cli("calibrate", "--label", "stars", "--pass", 5, "--json").json
    assert (found["corrected"]["default"]["judged"], found["corrected"]["default"]["estimate"]) == (0.4, 0.2)


def test_labels_from_a_table_must_name_the_runs_own_trials(project):
    judged_run(project)
    project.write("labels.csv", "case,label\nc0,pass\nc120,fail\n")
    rate = project.cli("calibrate", "--labels", "labels.csv", "--json").json["corrected"]["default"]
    assert rate["high"] > 0.9, "no trial that the judge failed has a label, so those may be anything"
    project.write("labels.csv", "case,label\nc0,pass\nelse,fail\n")
    assert "labels.csv:3" in project.cli("calibrate", "--labels", "labels.csv").err
    assert "has no labels" in project.cli("calibrate").err


def test_the_example_in_the_docs(project, serve):
    def answer(request):
        return model_reply(request, json.dumps({"answer": "no" if b"a year" in request.body else "yes", "reason": "."}))

    suite, commands = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/judges.md").read_text(), re.DOTALL)[:2]
    project.write("suite.yaml", suite.replace("http://127.0.0.1:8080", serve(answer).url))
    ran, calibrated = (project.cli(*command.split()[1:]) for command in commands.splitlines())
    assert (ran.code, project.verdicts()) == (1, {"grounded": "PASS", "invented": "FAIL"})
    assert calibrated.code == 0 and "agrees with 2 of 2 labels" in calibrated.out
