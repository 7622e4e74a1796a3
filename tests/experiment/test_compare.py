"""`compare` on tables and runs."""

import sys
from pathlib import Path

import pytest
from pytest import approx

from fairtrial.store.labels import Label, add_labels


def table(project, *options, **arms):
    """Each arm is its cases' scores; a tuple is the repeats of one case."""
    rows = [
        f"c{number},{arm},{score},g{number // 5}"
        for arm, scores in arms.items()
        for number, case in enumerate(scores)
        for score in (case if isinstance(case, tuple) else (case,))
    ]
    project.write("t.csv", "\n".join(["task,model,ok,group", *rows]))
    return project.cli("compare", "t.csv", "--case", "task", "--arm", "model", "--score", "ok", "--json", *options)


def test_a_table_gives_the_same_figures_as_the_run_that_it_came_from(trials, project):
    trials.cases(both=9, new_only=8, old_only=1, neither=4)
    trials.suite(repeats=2, cases=[{"from": "cases.jsonl", "tags": {"half": "{{ half }}"}}])
    ran = project.run().json
    project.write("rows.jsonl", project.rows())
    found = project.cli("compare", "rows.jsonl", "--score", "verdict", "--baseline", "old", "--json").json
    of_run = project.cli("compare", "--json").json
    assert found["comparisons"] == ran["comparisons"] == of_run["comparisons"]
    assert (of_run["arms"], of_run["slices"]) == (ran["arms"], ran["slices"])
    for field in ("trials", "cases", "pass_rate", "pass_at", "pass_all"):
        assert found["arms"]["new"][field] == ran["arms"]["new"][field]
    assert [(s["value"], s["cases"], s["arms"]["old"]["worst"]) for s in ran["slices"]] == [
        ("0", 11, 5 / 11),
        ("1", 11, 5 / 11),
    ]
    assert ran["slices"][0]["comparisons"][0]["alpha"] == 0.025


def test_an_empty_score_is_undecided_unless_told_otherwise(project):
    arms = {"a": [""] * 12 + [1] * 8, "b": [1] * 20}
    found = table(project, **arms).json
    assert found["comparisons"][0]["decision"] == "undecided" and found["arms"]["a"]["pass_rate"]["estimate"] == 1
    found = table(project, "--undecided", "fail", **arms).json
    assert found["comparisons"][0]["decision"] == "better"
    assert (found["arms"]["a"]["trials"], found["arms"]["a"]["pass_rate"]["estimate"]) == ({"PASS": 8, "FAIL": 12}, 0.4)
    assert table(project, a=[""] * 5, b=[1] * 5).code == 3


def test_repeated_rows_are_repeats_and_no_new_cases(project):
    once = table(project, a=[0, 0, 1, 1], b=[1, 1, 1, 1]).json["comparisons"][0]
    often = table(project, a=[(0,) * 50] * 2 + [(1,) * 3] * 2, b=[(1,) * 50] * 4).json["comparisons"][0]
    assert [often[key] for key in ("cases", "low", "high", "p")] == [once[key] for key in ("cases", "low", "high", "p")]


def test_cases_that_one_arm_lacks_are_named_and_never_help_a_requirement(project):
    arms = {"a": [0] * 10 + [1] * 10, "b": [1] * 10}
    found = table(project, **arms).json
    assert (found["comparisons"][0]["cases"], found["comparisons"][0]["decision"]) == (10, "better")
    assert found["pairings"][0]["only_baseline"] == [f"c{number}" for number in range(10, 20)]
    assert table(project, "--require", "better", **arms).code == 3
    said = project.cli("compare", "t.csv", "--case", "task", "--arm", "model", "--score", "ok").out
    assert "only a has them: 10 cases (c10" in said and "would not be settled" in said


@pytest.mark.parametrize(
    ("claim", "b", "code"), [("better", 1, 3), ("no_worse", 1, 0), ("equivalent", 1, 0), ("no_worse", 0, 1)]
)
def test_require(project, claim, b, code):
    assert table(project, "--require", claim, "--margin", 0.1, a=[1] * 40, b=[b] * 40).code == code


def test_alpha_is_shared_among_the_comparisons(project):
    arms = {"a": [0] * 9, "b": [1] * 9, "c": [1] * 9}
    found = table(project, "--baseline", "c", **arms).json["comparisons"]
    assert [(c["baseline"], c["arm"], c["alpha"]) for c in found] == [("c", "a", 0.025), ("c", "b", 0.025)]
    assert [(c["arm"], c["alpha"]) for c in table(project, "--only", "c", **arms).json["comparisons"]] == [("c", 0.05)]


def test_clusters_widen_the_intervals(project):
    arms = {"a": [0] * 10 + [1] * 20, "b": [1] * 30}
    plain, clustered = table(project, **arms).json, table(project, "--cluster", "group", **arms).json
    assert [found["comparisons"][0]["decision"] for found in (plain, clustered)] == ["better", "undecided"]
    assert clustered["comparisons"][0]["clusters"] == 6
    assert clustered["arms"]["b"]["pass_rate"]["low"] < 0.7 < plain["arms"]["b"]["pass_rate"]["low"]


def test_a_suites_cluster_reaches_its_gate(trials, project):
    trials.cases(new_only=10, both=20)
    cases = [{"from": "cases.jsonl", "tags": {"group": "{{ (id[1:] | int) // 5 }}"}}]
    trials.suite(cases=cases)
    first = project.run()
    trials.suite(cases=cases, cluster="group")
    assert (first.code, project.run().code) == (0, 3)


def test_part_marks_and_other_scales(project):
    found = table(project, "--scale", 1, 5, a=[2, 3] * 20, b=[4, 5] * 20).json
    assert found["comparisons"][0]["difference"] == 0.5 and found["comparisons"][0]["mcnemar_p"] is None
    assert found["arms"]["a"]["pass_rate"]["estimate"] == 0.375 and found["arms"]["a"]["pass_at"] == {}


def test_unpaired(project):
    rows = [("b", 1)] * 56 + [("b", 0)] * 14 + [("a", 1)] * 48 + [("a", 0)] * 32
    project.write("t.jsonl", [{"case": n, "arm": arm, "score": score} for n, (arm, score) in enumerate(rows)])
    assert "--unpaired" in project.cli("compare", "t.jsonl").err
    found = project.cli("compare", "t.jsonl", "--unpaired", "--baseline", "a", "--json").json["comparisons"][0]
    assert (found["low"], found["high"], found["two_proportion_p"]) == approx((0.0524, 0.3339, 0.0080), abs=1e-4)


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("case,arm,score\nx,a,1\nx,b,7", [], "t.csv:3: the score 7 is not from 0 to 1"),
        ("case,arm,score\nx,a,maybe", [], "t.csv:2: `maybe` is no score"),
        ("case,arm,score\nx,a,inf", [], "is not from 0 to 1"),
        ("case,arm,score\n,a,1", [], "t.csv:2: `case` is blank"),
        ("case,arm,score\nx,a,1,9", [], "t.csv:2: the row has 4 cells"),
        ("case,arm,scores\nx,a,1", [], "Did you mean `scores`"),
        ("case,arm,score", [], "no rows"),
        ("case,arm,score,g\nx,a,1,p\nx,b,1,q", ["--cluster", "g"], "t.csv:3: the case `x` has `q`"),
        ("case,arm,score,s\nx,a,1,slow", ["--measure", "s"], "`slow` in `s`"),
        ("case,arm,score\nx,a,1\nx,b,1", ["--baseline", "c"], "there is no arm `c`"),
        ("case,arm,score\nx,a,1\nx,b,1", ["--margin", "5"], "--margin must be"),
        ("case,arm,score\nx,a,1\nx,b,1", ["--alpha", "nan"], "--alpha must be"),
        ("case,arm,score\nx,a,1\nx,b,1", ["--require", "no_worse"], "needs a --margin"),
        ("case,arm,score\nx,a,1", ["--require", "better"], "only one arm"),
    ],
)
def test_bad_input(project, text, options, said):
    project.write("t.csv", text)
    ran = project.cli("compare", "t.csv", *options)
    assert (ran.code, said in ran.err) == (2, True), ran.err


def test_a_table_as_a_spreadsheet_saves_it(project):
    project.write("a.csv", "case,arm,score,cost\nx,a,0.5,1.25\nx,b,1,2\ny,a,0,\ny,b,1,3\n")
    project.write(
        "b.csv",
        "Results\r\n\r\n Case ;ARM;Score;Cost\r\nx ;a;0,5;1,25\r\nx;b;TRUE;2\r\ny;a;Fail;\r\ny;b;1;3\r\n".encode(
            "utf-16"
        ),
    )
    clean, saved = (project.cli("compare", name, "--measure", "cost", "--json").json for name in ("a.csv", "b.csv"))
    assert clean | {"name": ""} == saved | {"name": ""} and clean["arms"]["b"]["cost_per_success"] == 2.5


def one_arm(project, column, *options):
    suite = {"cases": "cases.jsonl", "target": {"recorded": f"{{{{ {column} }}}}"}, "checks": [{"equals": "y"}]}
    return project.run(suite, *options).json["id"]


def test_two_runs_pair_by_case(trials, project):
    trials.cases(new_only=10, both=5)
    before, after = one_arm(project, "old"), one_arm(project, "new", "--limit", 14)
    found = project.cli("compare", before, after, "--json").json
    (comparison,), (pairing,) = found["comparisons"], found["pairings"]
    assert [comparison[key] for key in ("baseline", "arm", "cases", "decision")] == [before, after, 14, "better"]
    assert (len(pairing["only_baseline"]), pairing["only_arm"]) == (1, [])


def test_reused_trials_prove_no_equivalence(trials, project):
    trials.cases(both=60)
    first, fresh = one_arm(project, "old"), one_arm(project, "old")
    reused = one_arm(project, "old", "--reuse", first)
    codes = [
        project.cli("compare", first, other, "--require", "equivalent", "--margin", 0.1).code
        for other in (fresh, reused, first)
    ]
    assert codes == [0, 3, 3]


@pytest.mark.slow
def test_measures_probes_failures_and_stability(project):
    project.write(
        "arms.py",
        """
        import collections, fairtrial
        seen = collections.Counter()
        def old(n):
            seen[n] += 1
            return fairtrial.Result("y" if seen[n] > 1 else "n", tokens=100 + n, cost=0.5, metrics={"bytes": None})
        def new(n):
            return fairtrial.Result("y!" * 20_000 + str(n), tokens=50 + 2 * n, cost=0.25, metrics={"bytes": 7})
        """,
    )
    suite = {
        "cases": [{"id": f"c{n}", "vars": {"input": n}} for n in range(10)],
        "arms": {name: {"target": {"python": f"arms:{name}"}} for name in ("old", "new")},
        "checks": [{"name": "yes", "contains": "y"}, {"name": "loud", "contains": "!", "gating": False}],
        "repeats": 2,
        "concurrency": 1,
        "gate": {"stability": {"identical_outputs": 1}},
    }
    ran = project.run(suite)
    assert (
        ran.code == 0
        and project.cli("triage", "latest", "--case", "c1", "--class", "case_fault", "--reason", "x").code != 2
    )
    found = project.cli("compare", "--json", "--html", "page.html").json
    old, new = found["arms"].values()
    assert found["arms"] == ran.json["arms"]
    assert (old["stability"]["varied"], new["stability"]["identical"]) == (10, 10)
    assert (old["cost_per_success"], new["cost_per_success"]) == (1, 0.25)
    measures = {contrast["measure"]: contrast for contrast in found["measures"]}
    assert measures["tokens"]["low"] < measures["tokens"]["difference"] == -45.5 < measures["tokens"]["high"] < 0
    assert measures["bytes"]["difference"] is None and old["measures"]["tokens"]["median"] == 104.5
    assert [found["probes"]["loud"][arm]["passed"] for arm in ("old", "new")] == [0, 20]
    assert found["failures"]["old"] == {"by_check": {"yes": 10}, "by_class": {"untriaged": 9, "case_fault": 1}}
    assert found["effort"]["old"]["first_success"]["total"] == approx(old["measures"]["seconds"]["total"])
    assert "identical outputs" in (project.path / "page.html").read_text()


def test_blind_ratings_count_once_raters_agree(trials, project):
    trials.cases(both=8)
    trials.suite()
    folder = Path(project.run().json["run"])

    def rate(rater):
        given = [
            (f"c{n}", arm, str(score + n % 2 * (arm == "new")))
            for n in range(8)
            for arm, score in (("old", 1), ("new", 4))
        ]
        add_labels(folder, [Label(case, arm, 1, value, rater, blind=True) for case, arm, value in given])
        return project.cli("compare", "--json").json

    assert "do not count" in rate("first")["notes"][0]
    (rating,) = (contrast for contrast in rate("second")["measures"] if contrast["measure"] == "rating")
    assert rating["low"] < rating["difference"] == 3.5


@pytest.mark.slow
def test_a_sweep_names_its_cheapest_good_arm(project):
    project.write(
        "bot.py",
        """
        import os, fairtrial
        def run(n):
            large, terse = os.environ["SIZE"] == "large", os.environ["STYLE"] == "terse"
            return fairtrial.Result("y" if large or terse or n < 5 else "n", cost=(4 if large else 1) * (2 - terse))
        """,
    )
    axes = {"SIZE": ("large", "small"), "STYLE": ("long", "terse")}
    suite = {
        "cases": [{"vars": {"input": n}} for n in range(20)],
        "target": {"python": "bot:run"},
        "matrix": {axis: {name: {"env": {axis: name}} for name in names} for axis, names in axes.items()},
        "checks": [{"equals": "y"}],
        "gate": "none",
    }
    found = project.run(suite).json["frontier"]
    assert (found["best"], found["cheapest"]) == (["large+long", "large+terse", "small+terse"], ["small+terse"])
    assert "small+terse is the cheapest" in project.cli("show").out


@pytest.mark.slow
def test_a_plain_run_loads_neither_numpy_nor_the_experiment_code(project):
    import subprocess

    cases = [{"vars": {"a": "y"}, "tags": {"t": "u"}}]
    project.write(
        "suite.yaml", {"cases": cases, "target": {"recorded": "{{ a }}"}, "checks": [{"equals": "y"}], "repeats": 2}
    )
    script = "import sys; from fairtrial.cli import invoke; assert invoke(['run']) == 0; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=project.path,
        env=project.environment(),
        capture_output=True,
        text=True,
        check=True,
    )
    assert not {"numpy", "scipy", "fairtrial.experiment.registry"} & set(done.stdout.split())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("check", "mend", "code"),
    [
        ({"equals": "n"}, {"checks": [{"equals": "y"}]}, 2),
        ({"equals": "{{ want }}"}, {"vars": {"want": "y"}}, 2),
        ({"equals": {"file": "gold.txt"}}, "gold.txt", 2),
        ({"equals": {"file": "./gold/{{ half }}.txt"}}, "gold/1.txt", 2),
        ({"python": "grader:grade"}, "grader.py", 2),
        ({"equals": "{{ old }}"}, "cases.jsonl", 3),
    ],
)
def test_a_mended_grader_is_no_gain_over_an_earlier_run(trials, project, check, mend, code):
    trials.cases(new_only=20)
    for name in ("gold.txt", "gold/0.txt", "gold/1.txt"):
        project.write(name, "n")
    project.write("grader.py", "grade = lambda evidence, vars: False")
    suite = {"cases": "cases.jsonl", "vars": {"want": "n"}, "target": {"recorded": "{{ new }}"}, "checks": [check]}
    before = project.run(suite).json["id"]
    if mend == "cases.jsonl":
        trials.cases(both=20)
    elif isinstance(mend, str):
        project.write(mend, "grade = lambda evidence, vars: True" if mend == "grader.py" else "y")
    suite |= mend if isinstance(mend, dict) else {}
    after = project.run(suite).json["id"]
    assert project.cli("compare", before, after, "--require", "better").code == 3
    assert project.run(suite | {"gate": {"comparison": "better"}}, "--baseline", before).code == code
    project.write("suite.yaml", suite)
    regraded = project.cli("regrade", before, "--json")
    assert project.run(suite | {"gate": {"comparison": "better"}}, "--baseline", regraded.json["id"]).code == 3


def test_a_score_that_fits_the_scale_in_two_readings_is_refused(project):
    project.write("t.tsv", "case\tarm\tscore\n1\ta\t1,000\n1\tb\t0,125\n")
    assert project.cli("compare", "t.tsv", "--json").json["comparisons"][0]["difference"] == -0.875
    ran = project.cli("compare", "t.tsv", "--scale", 0, 2000)
    assert ran.code == 2 and "t.tsv:2: `1,000` may have" in ran.err


def test_a_table_error_names_the_option_that_mends_it(project):
    project.write("t.csv", "case,arm,score\nä,a,1\nä,b,0\n".encode("cp1252"))
    assert "--encoding cp1252" in project.cli("compare", "t.csv").err
    assert project.cli("compare", "t.csv", "--encoding", "cp1252").code == 0
