"""The gate's bounds on measures, at their edges."""

import pytest

GOLD = {"name": "top", "retrieves": {"gold": "{{ gold }}"}}


def gated(project, cases, gate, checks=(GOLD,)):
    return project.run({"cases": cases, "target": {"recorded": "{{ found }}"}, "checks": checks, "gate": gate})


def case(found, gold, **more):
    return {"vars": {"found": list(range(found)) or [-1], "gold": list(range(gold))}} | more


@pytest.mark.parametrize(
    ("found", "bound", "limit", "code"),
    [
        (0, "mean_at_least", 0, 0),
        (0, "mean_at_most", 0, 0),
        (7, "mean_at_least", 0.7, 0),
        (1, "mean_at_most", 0.1, 0),
        (7, "mean_at_least", 0.700001, 1),
        (1, "mean_at_most", 0.099999, 1),
    ],
)
def test_a_value_on_the_bound_holds(project, found, bound, limit, code):
    assert gated(project, [case(found, 10)] * 3, {"metrics": {"recall": {bound: limit}}}).code == code


def test_a_metric_is_due_only_where_its_check_applies(project):
    cases = [case(1, 1), case(0, 1, known_failure="open"), case(0, 2)]
    checks = [GOLD | {"when": "gold | length == 1"}, {"contains": "["}]
    (condition,) = gated(project, cases, {"metrics": {"recall": {"min_at_least": 1}}}, checks).json["gate"]
    assert (condition["outcome"], condition["detail"]) == ("green", "1 over 1 trial")


@pytest.mark.parametrize(("tag", "code"), [("a", 3), ("b", 0), ("{{ unknown }}", 3)])
def test_a_rejected_case_counts_under_any_tag_that_it_may_have(project, tag, code):
    cases = [case(1, 1, tags={"t": "a"}), {"vars": {"found": []}, "tags": {"t": tag}}]
    assert gated(project, cases, {"tags": {"t=a": 1}}).code == code


def test_the_default_gate_owns_up_to_known_failures(project):
    (condition,) = gated(project, [case(1, 1), case(0, 1, known_failure="open")], None).json["gate"]
    assert (condition["condition"], condition["outcome"]) == ("every case passes but for 1 known failure", "green")


@pytest.mark.slow
@pytest.mark.parametrize(("output", "code"), [([9], 1), ("unreadable", 1)])
def test_a_target_cannot_report_its_own_grade(project, output, code):
    project.write(
        "bot.py", "import fairtrial\nrun = lambda x: fairtrial.Result(x, metrics={'recall': 1, 'seconds': 0})"
    )
    suite = {"cases": [{"vars": {"input": output, "gold": [1]}}], "target": {"python": "bot:run"}, "checks": [GOLD]}
    ran = project.run(suite | {"gate": {"metrics": {"recall": {"mean_at_least": 1}}}})
    measures = ran.json["arms"]["default"]["measures"]
    assert (ran.code, measures["target.recall"]["mean"]) == (code, 1) and measures["seconds"]["mean"] > 0
