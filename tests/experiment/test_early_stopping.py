import json

import pytest

SEQUENTIAL = {"stopping": "sequential"}


def test_a_run_stops_where_a_replay_of_all_the_cases_does(trials, project):
    trials.cases(both=100, new_only=80, old_only=10, neither=110)
    trials.suite(seed=3)
    project.run()
    replayed = project.cli("compare", "--sequential", "--seed", 3, "--json").json
    assert project.cli("compare", "--sequential", "--seed", 4, "--json").json["cases_used"] != replayed["cases_used"]
    trials.seal(SEQUENTIAL, seed=3)
    ran = project.run()
    stop = ran.json["sequential"]
    assert (ran.code, ran.json["status"], stop["stopped_early"]) == (0, "confirmatory", True)
    assert ran.json["comparisons"] == replayed["comparisons"] == project.cli("compare", "--json").json["comparisons"]
    assert stop["cases_used"] == replayed["cases_used"] <= stop["cases_run"] < 100
    assert sum(ran.trials("new").values()) == stop["cases_run"] and "NO_RUN" not in ran.trials("new")
    assert ran.json["arms"]["new"]["checks"]["equals"]["undecided"] == 0
    assert "Stopped early" in project.cli("show").out
    assert project.cli("compare", "--sequential", "--seed", 4).code == 2
    for command in ("regrade", "resume"):
        assert project.cli(command, ran.json["id"], "--json").json["comparisons"] == ran.json["comparisons"]


@pytest.mark.slow
def test_the_order_of_finishing_does_not_matter(trials, project):
    trials.cases(new_only=40, old_only=10)
    project.write(
        "arm.py", "import asyncio\nasync def run(a):\n    await asyncio.sleep(0.1 * (a[1] == 'n'))\n    return a[0]"
    )
    arms = {name: {"input": f"{{{{ {name} }}}}{{{{ new }}}}"} for name in ("old", "new")}
    trials.suite(SEQUENTIAL, arms=arms, target={"python": "arm:run"})
    one, many = (project.run(None, "-j", lanes).json["comparisons"] for lanes in (1, 32))
    assert one == many and one[0]["cases_used"] < 50


def test_a_worse_arm_stops_the_run_red(trials, project):
    trials.cases(old_only=100)
    trials.suite(SEQUENTIAL)
    ran = project.run()
    assert (ran.code, ran.json["sequential"]["cases_used"]) == (1, 8)


def test_cases_left_out_by_an_early_stop_cannot_turn_a_rate_green(trials, project):
    trials.cases(new_only=100)
    for gate in ({"comparison": "better", "pass_rate": 0.9}, {"checks": {"equals": 0.9}}):
        trials.suite(SEQUENTIAL, gate=gate)
        assert project.run().code == 3


def test_a_sequential_plan_grows_by_going_on_from_its_run(trials, project):
    trials.cases(new_only=6)
    trials.seal(SEQUENTIAL)
    first = project.run()
    order = [row["case"] for row in project.rows() if row["arm"] == "new"]
    trials.cases(new_only=60)
    trials.suite(SEQUENTIAL, repeats=2)
    trials.amend()
    grown = project.run()
    assert (first.code, grown.code, grown.json["status"]) == (3, 0, "confirmatory")
    assert (grown.json["origin"]["source"], grown.json["sequential"]["cases_used"]) == (first.json["id"], 8)
    rows = [row for row in project.rows() if row["arm"] == "new"]
    assert [row["case"] for row in rows if row["repeat"] == 1][:6] == order and "NO_RUN" not in grown.trials("new")
    assert project.cli("resume", "--json").json["comparisons"] == grown.json["comparisons"]


def test_growing_cannot_overturn_a_settled_answer(trials, project):
    trials.cases(old_only=20)
    trials.seal(SEQUENTIAL)
    assert project.run().code == 1
    rows = trials.cases(old_only=20) + [{"id": f"more{n}", "old": "n", "new": "y"} for n in range(500)]
    project.write("cases.jsonl", rows)
    trials.amend()
    assert project.run().code == 1


def test_only_growth_keeps_a_sequential_plan_confirmatory(trials, project):
    trials.cases(new_only=6, old_only=1)
    trials.seal(SEQUENTIAL)
    project.run()
    project.write(
        "cases.jsonl", [row | {"id": f"c{n + 7 * (n > 5)}"} for n, row in enumerate(trials.cases(new_only=30))]
    )
    trials.amend()
    assert project.run().json["status"] == "exploratory"


def test_growth_without_the_earlier_trials_is_a_second_try(trials, project):
    trials.cases(new_only=6)
    trials.seal(SEQUENTIAL)
    project.run(None, "--runs", "elsewhere")
    trials.cases(new_only=30)
    trials.amend()
    assert "does not continue" in json.dumps(project.run().json["plan"]["exploratory"])
