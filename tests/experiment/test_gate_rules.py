"""The gate and the counts behind it, on trials that are stated outright."""

import pytest
from pytest import approx

from fairtrial.analysis.comparison import Side, changed_cases, compare, compare_on
from fairtrial.analysis.gate import judge
from fairtrial.analysis.rates import Counts, PassRate, check_counts, pass_curves, pass_rate
from fairtrial.analysis.scores import Score
from fairtrial.analysis.standing import Standing
from fairtrial.analysis.summary import summarise
from fairtrial.analysis.tally import Tally
from fairtrial.analysis.terms import Terms
from fairtrial.records.evidence import Evidence
from fairtrial.records.gate import Gate, Steadiness
from fairtrial.records.plans import Registration, Try
from fairtrial.records.runs import Baseline, CaseCounts, CheckUse, Manifest
from fairtrial.records.trials import Case, CheckResult, Rejected, Trial
from fairtrial.records.verdicts import POLICY, Cause, Outcome
from fairtrial.stats.means import over_cases, over_clusters
from fairtrial.stats.paired import clustered_interval, mcnemar, newcombe_paired
from fairtrial.stats.proportions import newcombe_unpaired, rate_over_clusters, two_proportions, wilson

KINDS = {
    "P": (Cause.PASSED, True, True),
    "F": (Cause.CHECK_FAILED, False, True),
    "U": (Cause.CHECK_UNDECIDED, None, True),
    "C": (Cause.CRASH, None, None),
    "L": (Cause.LEAK, True, True),
    "N": (Cause.NO_PROOF, True, True),
    "T": (Cause.TIMEOUT, None, None),
}
"""A trial's cause, and the results of its checks `a` and `b`. A dot is a trial that never ran."""


def tally_of(*arms, gate=None, known=(), digests="0" * 20, **more):
    """An arm is a word for each case, with a letter for each repeat. The first case has the tag t=first."""
    rows = dict(zip(("old", "new")[-len(arms) :], map(str.split, arms), strict=True))
    size, repeats = len(rows["new"]), len(rows["new"][0])
    facts = {"format": 1, "id": "r", "started": "", "name": "s", "seed": 0, "case_blobs": [], "gate": gate} | more
    checks = CheckUse("a", size), CheckUse("b", size)
    manifest = Manifest(arms=list(rows), repeats=repeats, counts=CaseCounts(size, size), checks=checks, **facts)
    about = ({"tags": {"t": "later" if n else "first"}, "known_failure": "open" * (n in known)} for n in range(size))
    tally = Tally(manifest, [Case(f"c{n}", "", {}, digests[n] * 16, **each) for n, each in enumerate(about)])
    for arm, words in rows.items():
        for slot, letter in enumerate("".join(words)):
            if letter != ".":
                cause, a, b = KINDS[letter]
                index, repeat = divmod(slot, repeats)
                results = [CheckResult("a", a), CheckResult("b", b)]
                found = POLICY[cause].verdict, cause, Evidence(letter, seconds=slot + 1), results
                tally.add(Trial(index, f"c{index}", arm, repeat + 1, *found, leaks=("KEY",) * (letter == "L")))
    return tally


def seconds(**bounds):
    return Gate(metrics={"seconds": bounds})


def after(outcome):
    first = Try("first", "", "d", True, outcome=outcome and Outcome(outcome))
    return Registration(lock="l", design="d", committed=True, standing=first)


HALF, BETTER = Gate(pass_rate=0.5), Gate(comparison="better")


@pytest.mark.parametrize(
    ("arms", "gate", "more", "outcome"),
    [
        (["P P"], None, {}, "green"),
        (["P ."], None, {}, "undecided"),
        (["T F"], None, {}, "red"),
        (["F", "P"], None, {}, "red"),
        (["P F"], None, {"known": [1]}, "green"),
        (["F"], None, {"known": [0]}, "undecided"),
        (["P"], None, {"accepting": True}, "undecided"),
        (["P"], Gate(), {}, "undecided"),
        (["F T"], "none", {}, "measured"),
        (["T ."], "none", {}, "undecided"),
        (["P L"], "none", {}, "red"),
        (["P F"], HALF, {}, "green"),
        (["P T F F"], HALF, {}, "undecided"),
        (["T F F"], HALF, {}, "red"),
        (["F", "P"], HALF, {}, "green"),
        (["P", "F"], HALF, {}, "red"),
        (["F P P"], Gate(tags={"t=first": 1}), {}, "red"),
        (["P F F"], Gate(tags={"t=first": 1}), {}, "green"),
        (["P"], Gate(tags={"t=first": 1}), {"rejected": (Rejected("x", "", ""),)}, "undecided"),
        (["P"], Gate(tags={"t=first": 1}), {"rejected": (Rejected("x", "", "", {"t": "first"}),)}, "undecided"),
        (["P"], Gate(tags={"t=first": 1}), {"rejected": (Rejected("x", "", "", {"t": "later"}),)}, "green"),
        (["P F U"], Gate(checks={"b": 1}), {}, "green"),
        (["P F"], Gate(checks={"a": 1}), {}, "red"),
        (["P F"], Gate(checks={"a": 1}), {"known": [1]}, "green"),
        (["P"], Gate(checks={"absent": 1}), {}, "undecided"),
        (["PP PP"], seconds(max_at_most=4), {}, "green"),
        (["PP PP"], seconds(max_at_most=3), {}, "red"),
        (["PP PP"], seconds(max_at_most=2), {"known": [1]}, "green"),
        (["P ."], seconds(max_at_most=9), {"known": [1]}, "green"),
        (["P ."], seconds(max_at_most=9), {}, "undecided"),
        (["P T"], seconds(max_at_most=9), {}, "undecided"),
        (["P C"], seconds(max_at_most=9), {}, "undecided"),
        (["C"], seconds(max_at_most=9), {}, "undecided"),
        (["PP PP"], Gate(stability=Steadiness(identical_outputs=1)), {}, "green"),
        (["PP PF"], Gate(stability=Steadiness(identical_outputs=1)), {}, "red"),
        (["PP PP"], Gate(stability=Steadiness(latency_range=0.1)), {}, "red"),
        (["PP PT"], Gate(stability=Steadiness(latency_range=9)), {}, "undecided"),
        (["P"], Gate(stability=Steadiness(identical_outputs=1)), {}, "undecided"),
        (["F " * 9, "P " * 9], BETTER, {}, "green"),
        (["P " * 9, "F " * 9], BETTER, {}, "red"),
        (["P " * 20, "P " * 20], BETTER, {}, "undecided"),
        (["P " * 20, "P " * 20], Gate(comparison="no_worse", margin=0.2), {}, "green"),
        (["C " * 9, "P " * 9], BETTER, {}, "undecided"),
        (["P"], BETTER, {}, "undecided"),
        (["P"], None, {"registration": after("green")}, "green"),
        (["P"], None, {"registration": after("red")}, "undecided"),
        (["P"], None, {"registration": after(None)}, "undecided"),
    ],
)
def test_the_outcome(arms, gate, more, outcome):
    summary = summarise(tally_of(*arms, gate=gate, **more))
    assert summary.outcome == outcome
    for each in summary.gate:
        assert each.condition and each.detail and "None" not in each.condition + each.detail
        assert isinstance(each.outcome, Outcome)
        # `compare --require` inherits just the conditions that name no arm.
        assert (each.arm is None) == each.condition.startswith(("no secret", "golden", "the confirmatory"))


def test_against_an_earlier_run_the_first_arm_is_on_trial_too():
    assert judge(tally_of("F", "P", gate=HALF, baseline=Baseline("r", "", "")), [])[0] == "red"


def test_an_edited_file_withholds_green():
    tally = tally_of("P")
    tally.edited = ("bot.py",)
    outcome, (condition, _) = judge(tally, [])
    assert (outcome, condition.arm, condition.detail) == ("undecided", None, "bot.py changed while it ran")


@pytest.mark.parametrize(
    ("primary", "findings", "gate", "outcome"),
    [
        ("cost", {"new": Outcome.GREEN}, None, "green"),
        ("cost", {"new": Outcome.RED}, None, "red"),
        ("cost", {}, None, "undecided"),
        ("cost", {"new": Outcome.RED}, "none", "measured"),
        ("pass_rate", {"new": Outcome.RED}, None, "green"),
    ],
)
def test_a_claim_on_another_measure_joins_the_gate(primary, findings, gate, outcome):
    assert judge(tally_of("P", gate=gate), [], Standing("", primary, "better", findings, [], ()))[0] == outcome


def test_a_claim_that_is_shown_does_not_hide_a_red_condition():
    outcome, conditions = judge(tally_of("F"), [], Standing("", "cost", "better", {"new": Outcome.GREEN}, [], ()))
    assert (outcome, conditions[1].condition, conditions[1].arm) == ("red", "cost better", "new")


def test_no_trial_is_lost_from_a_check_s_count():
    tally = tally_of("PP FF UU CC LL NN TT .. PF ..", known=[8, 9])
    assert check_counts(tally, "new") == {"a": Counts(3, 7, 10), "b": Counts(8, 4, 8)}
    assert check_counts(tally, "new", known_failures=False) == {"a": Counts(2, 6, 8), "b": Counts(6, 4, 6)}
    assert Counts.of([b"PPF", b"T.F"]) == Counts(2, 2, 2)


def test_a_case_whose_content_changed_is_named():
    old, new = tally_of("P P P", digests="123"), tally_of("P P P P", digests="1f34")
    assert changed_cases(old.grid, new.grid) == [1]


def test_clusters_widen_a_comparison_and_a_rate():
    clusters = [(n // 5,) for n in range(40)]
    old, new = Side("old", [b"F"] * 40), Side("new", [b"P"] * 20 + [b"F"] * 20, clusters=clusters)
    found = compare_on(Terms(0.01, 0.1), old, new)
    assert (found.low, found.high, found.p) == approx(clustered_interval([{1: 5}] * 4 + [{0: 5}] * 4, 0.01))
    assert (found.clusters, found.alpha, found.margin, found.sides) == (8, 0.01, 0.1, 2)
    assert (found.newcombe.low, found.newcombe.high) == approx(newcombe_paired(0, 20, 0, 20))
    plain, wide = pass_rate(new.rows), pass_rate(new.rows, clusters)
    assert wide.low == approx(1 - wide.high) and wide.low < plain.low - 0.1


def test_rows_with_equal_scores_are_all_counted():
    old, new = Side("old", [b"PF", b"FP"] * 20), Side("new", [b"PF"] * 40)
    found = compare(old, new, margin=0.2)
    assert (found.cases, found.decision) == (40, "equivalent")


def test_a_rate_counts_every_case_once():
    assert pass_rate([b"T", b"."]) == PassRate(None, None, None, 0, 1)
    assert pass_rate([b"P", b"PT", b"F"]).estimate == approx(2 / 3)
    rows, clusters = [b"PF", b"FP", b"PP", b"FF", b"FF", b"FF"], [(0,)] * 3 + [(1,)] * 3
    assert pass_rate(rows, clusters).high == approx(rate_over_clusters([{0.5: 2, 1: 1}, {0: 3}], 1 / 3)[1])
    assert pass_curves([Score(0.5, 1, 1)]) == pass_curves([]) == ({}, {})


def test_intervals_at_their_ends():
    assert all(wilson(0, n)[0] == 0 and wilson(1, n)[1] == 1 for n in range(1, 99)) and mcnemar(3, 3) == 1
    low, high = rate_over_clusters([{1: 3}] * 7 + [{0: 1, 1: 2}] * 3, 0.9)
    assert rate_over_clusters([{0: 3}] * 7 + [{0: 2, 1: 1}] * 3, 0.1) == approx((1 - high, 1 - low))
    # Clusters that agree are held to the error of independent cases.
    assert over_clusters([{1: 9, 0: 1}] * 30, (0, 1)).error == approx(over_cases({1: 270, 0: 30}, (0, 1)).error, 1e-3)


def test_one_side_halves_the_p_of_the_arm_that_is_ahead_by_cases():
    old, new = Side("old", [b"F"] * 9 + [b"P"]), Side("new", [b"P"] * 9 + [b"F"])
    found = compare_on(Terms(sides=1), old, new)
    assert (found.sides, found.p) == (1, approx(compare(old, new).p / 2)) and found.p < 0.05


def test_p_is_one_when_the_undecided_could_tip_it_either_way():
    found = compare(Side("old", [b"F"] + [b"P"] * 9), Side("new", [b"TP"] + [b"PP"] * 8 + [b"TT"]))
    assert found.p == 1
    assert compare(Side("old", [b"FF"] * 5 + [b"PP"] * 2), Side("new", [b"PF"] * 5 + [b"FF"] * 2)).p < 1
    assert compare(Side("old", [b"FF", b"PP"]), Side("new", [b"TF", b"PP"])).p == 1


@pytest.mark.parametrize(
    ("table", "bounds"),
    [
        ((36, 12, 2, 0), (0.0569, 0.3404)),
        ((20, 12, 2, 16), (0.0562, 0.3292)),
        ((1, 1, 7, 12), (-0.5069, -0.0256)),
        ((1, 97, 1, 1), (0.8736, 0.985)),
        ((54, 0, 0, 0), (-0.0664, 0.0664)),
    ],
)
def test_newcombe_s_paired_examples(table, bounds):
    assert newcombe_paired(*table) == approx(bounds, abs=1e-4)


def test_newcombe_s_unpaired_example():
    assert newcombe_unpaired(56 / 70, 70, 48 / 80, 80) == approx((0.0524, 0.3339), abs=1e-4)
    assert two_proportions(56 / 70, 70, 48 / 80, 80) == approx(0.008045, abs=1e-6) and two_proportions(1, 5, 1, 9) == 1
