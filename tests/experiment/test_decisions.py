"""Comparisons, the gate and the frontier, at their boundaries."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from fairtrial.analysis.comparison import Side, compare, compare_on, decide, matching_arms, paired_sides
from fairtrial.analysis.frontier import frontier
from fairtrial.analysis.gate import Condition, _steady
from fairtrial.analysis.grid import Grid
from fairtrial.analysis.measures import measure
from fairtrial.analysis.rates import pass_curves, pass_rate
from fairtrial.analysis.sequential import Walk, compare_in_order, finished_prefix
from fairtrial.analysis.stability import Stability
from fairtrial.analysis.terms import Terms, terms_of
from fairtrial.experiment.unpaired import compare_unpaired
from fairtrial.records.gate import Gate, Steadiness
from fairtrial.records.plans import Plan, Stage
from fairtrial.stats.paired import paired_interval


def side(name, text, **more):
    return Side(name, [row.encode() for row in text.split()], **more)


@pytest.mark.parametrize(
    ("low", "high", "margin", "decision"),
    [
        (0.001, 0.2, None, "better"),
        (0, 0.2, None, "undecided"),
        (-0.2, 0, None, "undecided"),
        (-0.2, -0.001, None, "worse"),
        (-0.099, 0.099, 0.1, "equivalent"),
        (-0.099, 0.1, 0.1, "no_worse"),
        (-0.1, 0.05, 0.1, "undecided"),
        (-0.05, -0.01, 0.1, "equivalent"),
        (-0.1, -0.01, 0.1, "worse"),
        (0.01, 0.05, 0.1, "better"),
    ],
)
def test_decide(low, high, margin, decision):
    assert decide(low, high, margin) == decision


@pytest.mark.parametrize(
    ("claim", "low", "high", "outcome"),
    [
        ("better", 0.001, 1, "green"),
        ("better", 0, 0.001, "undecided"),
        ("better", -0.05, 0, "red"),
        ("better", None, None, "undecided"),
        ("no_worse", -0.099, 1, "green"),
        ("no_worse", -0.1, -0.099, "undecided"),
        ("no_worse", -0.2, -0.1, "red"),
        ("equivalent", -0.099, 0.099, "green"),
        ("equivalent", -0.099, 0.1, "undecided"),
        ("equivalent", -0.1, 0.099, "undecided"),
        ("equivalent", 0.1, 0.2, "red"),
        ("equivalent", 0.099, 0.2, "undecided"),
    ],
)
def test_a_claim_needs_the_whole_interval(claim, low, high, outcome):
    assert Terms(margin=0.1, claim=claim).judge(low, high) == outcome


def test_terms_come_from_the_plan_then_the_gate():
    gate = Gate(comparison="no_worse", margin=0.05)
    assert terms_of(None, "none") == Terms(0.05, None, "better", 2)
    assert terms_of(Plan(alpha=0.01, sides="1"), gate) == Terms(0.01, 0.05, "no_worse", 1)
    assert terms_of(Plan(margin=0.1), None).claim == "no_worse"
    assert terms_of(Plan(margin=0.1, effect=0.2), None).claim == "better"
    on_cost = Plan(primary="cost", margin=3, sides="one")
    assert terms_of(on_cost, gate) == Terms(0.05, 0.05, "no_worse", 2)
    assert terms_of(on_cost, gate, "cost") == Terms(0.05, 3, "no_worse", 1)


def test_a_comparison_counts_cases_and_sets_the_undecided_both_ways():
    found = compare(side("a", "FF PF PP PT TT PP"), side("b", "PP PP PF PP PP PP"))
    assert (found.cases, found.wins, found.ties, found.losses, found.undecided_trials) == (6, 2, 2, 1, 3)
    assert (found.difference, found.nnt, found.mcnemar_p) == (approx(0.2), approx(5), None)
    assert found.low == approx(paired_interval({1: 1, 0.5: 1, -0.5: 1, 0: 3}).low)
    assert found.high == approx(paired_interval({1: 2, 0.5: 2, -0.5: 1, 0: 1}).high)


def test_the_p_is_that_of_the_side_that_is_ahead():
    old, new = side("a", "F " * 7 + "P " * 9), side("b", "P " * 14 + "F " * 2)
    p = paired_interval({1: 7, -1: 2, 0: 7}).p
    assert (compare(old, new).p, compare(new, old).p, compare(old, old).p) == approx((p, p, 1))
    assert (compare(old, new).difference, compare(old, new).mcnemar_p) == approx((5 / 16, 92 / 512))
    assert (
        compare(side("a", "F F F P T"), side("b", "P P P F T")).p < 1 == compare(side("a", "F T"), side("b", "P T")).p
    )
    assert compare(side("a", "FFFF " * 9 + "PPPP"), side("b", "PFFF " * 9 + "FFFF")).p < 1


def test_runs_pair_by_case_and_a_vanished_one_stays_undecided():
    def grid(ids, **arms):
        letters = {name: bytearray(text.encode()) for name, text in arms.items()}
        return Grid(list(ids), len(ids), 2, bytearray(8 * len(ids)), bytearray(len(ids)), letters, [])

    old, new = grid("abc", x="PPPFFF"), grid("dba", y="TTFPPP", z="......")
    assert matching_arms(old, new) == {"y": "x", "z": "x"} and matching_arms(new, old) == {}
    before, after = paired_sides(old, new, "x", "y", count_vanished=True, clusters=["g", "h", "i"])
    assert (before.rows, after.rows, after.clusters) == ([b"PF", b"PP", b"FF"], [b"FP", b"PP", b".."], ["h", "i", (2,)])
    assert paired_sides(old, new, "x", "y", count_vanished=False)[1] == Side("y", [b"FP", b"PP"])


def test_a_sequential_comparison_at_its_stop():
    old, new = side("a", "F " * 40), side("b", "P " * 40)
    better, worse = compare_in_order(Terms(), old, new), compare_in_order(Terms(), new, old)
    assert better.p == worse.p == approx(2 * 5 / sum((1 + stake) ** 8 for stake in (0.2, 0.35, 0.5, 0.65, 0.8)))
    assert (better.low, better.high) == approx((-worse.high, -worse.low)) and 0 < better.low < 0.05
    assert [step.cases for step in better.path] == [*range(1, 9)] and better.path[-1].low == better.low
    charged = compare_in_order(Terms(), old, new, rejected=1)
    assert (charged.cases_used, charged.cases, charged.undecided_trials) == (11, 12, 2)
    assert Terms().shared_by(4).alpha == 0.0125


def test_a_broken_arm_decides_nothing():
    for method in (compare_on, compare_in_order, compare_unpaired):
        found = method(Terms(), side("a", "F " * 30, broken=True), side("b", "P " * 30))
        assert (found.decision, found.low, found.broken) == ("undecided", None, "a")


def test_one_side_spends_all_of_alpha_on_the_claim_and_none_on_harm():
    old, new = side("a", "F " * 6 + "P " * 24), side("b", "P " * 30)
    one, two = compare_on(Terms(0.02, sides=1), old, new), compare_on(Terms(0.02), old, new)
    assert (one.decision, two.decision) == ("better", "undecided")
    assert (one.p, one.high) == (approx(two.p / 2), two.high)
    assert compare_on(Terms(0.02, sides=1), new, old).decision == "undecided"


ROWS = st.lists(st.tuples(*[st.sampled_from([b"PP", b"PP", b"FF", b"PF", b"PT", b"T."])] * 2), min_size=1, max_size=12)


@pytest.mark.slow
@pytest.mark.parametrize("method", [compare_on, compare_in_order, compare_unpaired])
@given(ROWS, st.integers(1, 8), st.sampled_from([1, 2]))
def test_the_interval_the_p_and_the_decision_never_disagree(method, pairs, copies, sides):
    old, new = (Side(name, rows * copies) for name, rows in zip("ab", zip(*pairs, strict=True), strict=True))
    found = method(Terms(sides=sides), old, new)
    if found.p is not None:
        assert (found.p < 0.05) == (found.decision != "undecided") == (found.low > 0 or found.high < 0)


@pytest.mark.slow
@pytest.mark.parametrize("method", [compare_on, compare_unpaired])
@given(ROWS, st.integers(1, 8))
def test_a_win_stands_with_the_undecided_set_against_it(method, pairs, copies):
    old, new = (list(rows) * copies for rows in zip(*pairs, strict=True))
    passed, failed = bytes.maketrans(b"T.", b"PP"), bytes.maketrans(b"T.", b"FF")
    against = Side("a", [row.translate(passed) for row in old]), Side("b", [row.translate(failed) for row in new])
    if method(Terms(), Side("a", old), Side("b", new)).decision == "better":
        assert method(Terms(), *against).decision == "better"


def steps(terms, pairs, rejected=0):
    walk = Walk(terms, rejected)
    for old, new in pairs:
        walk.add(old, new)
    return len(walk.pairs) - rejected if walk.settled else None


def test_the_rule_stops_at_its_threshold_on_either_side():
    assert steps(Terms(), [(b"F", b"P")] * 50) == steps(Terms(), [(b"P", b"F")] * 50) == 8
    assert steps(Terms(sides=1), [(b"F", b"P")] * 50) == 7
    assert steps(Terms(sides=1), [(b"P", b"F")] * 50) == 8
    assert steps(Terms(), [(b"F", b"P")] * 50, rejected=1) == 11
    assert steps(Terms(), [(b"P", b"P")] * 500) is None


def test_undecided_trials_never_stop_the_rule():
    for pair in ((b"T", b"P"), (b"F", b"T"), (b"P", b"T"), (b"T", b"F")):
        assert steps(Terms(), [pair] * 200) is None


def test_the_rule_stops_for_a_margin_too():
    for claim in ("no_worse", "equivalent"):
        found = compare_in_order(Terms(margin=0.1, claim=claim), side("a", "P " * 200), side("b", "P " * 200))
        assert (found.decision, found.cases_used) == ("equivalent", 57)
    assert steps(Terms(margin=0.1, claim="no_worse"), [(b"F", b"P")] * 50) == 7
    assert steps(Terms(margin=0.1, claim="equivalent"), [(b"F", b"P")] * 50) == 10


def test_the_rule_tests_the_mean_and_not_the_sign():
    pairs = ([(b"PPPPF", b"PPPPP")] * 5 + [(b"PPPPP", b"FFFFF")]) * 100
    assert steps(Terms(), pairs) is None


def test_only_the_finished_prefix_counts_and_seen_cases_keep_their_repeats():
    old, new = [b"PP", b"F.", b"PP"], [b"PF", b"FF", b"PP"]
    assert finished_prefix([old, new]) == [[b"PP"], [b"PF"]]
    assert finished_prefix([old, new], [Stage(2, 1)]) == [[b"P", b"F", b"PP"], [b"P", b"F", b"PP"]]


def test_rates_with_undecided_trials():
    rows = [b"PPT", b"PFF", b"TTT", b"PPP"]
    rate = pass_rate(rows)
    assert (rate.estimate, rate.worst, rate.best) == approx((7 / 9, 6 / 12, 10 / 12))
    at, every = pass_curves(rows)
    assert at == approx({1: 0.5, 2: (1 + 2 / 3 + 1) / 4, 3: 0.75}) and every == approx({1: 0.5, 2: 1 / 3, 3: 0.25})


@pytest.mark.parametrize(
    ("found", "outcomes"),
    [
        (Stability(9, 1, 0, 0.1, 0), ["green", "green"]),
        (Stability(8, 2, 0, 0.101, 0), ["red", "red"]),
        (Stability(8, 1, 1, 0.05, 1), ["undecided", "undecided"]),
        (Stability(10, 0, 0, None, 0), ["green", "undecided"]),
        (None, ["undecided"]),
    ],
)
def test_the_gate_on_stability(found, outcomes):
    conditions: list[Condition] = list(_steady(Steadiness(0.9, 0.1), found, "arm"))
    assert [condition.outcome for condition in conditions] == outcomes


def sweep(margin=None, **arms):
    sides = [side(name, rows) for name, (rows, _) in arms.items()]
    return frontier(sides, {name: {"cost": measure([cost])} for name, (_, cost) in arms.items()}, Terms(margin=margin))


def test_the_frontier_names_the_cheapest_arm_that_is_not_worse():
    good, close, bad = "P " * 40, "P " * 39 + "F", "P " * 10 + "F " * 30
    found = sweep(large=(good, 10), medium=(close, 2), twin=(close, 2.1), dear=(close, 2.2), small=(bad, 1))
    assert (found.best, found.cheapest, found.by) == (["large"], ["medium", "twin"], "cost")
    assert [point.arm for point in found.points if point.on_frontier] == ["large", "medium", "small"]
    assert [point.arm for point in found.points if not point.not_worse] == ["small"]
    assert sweep(0.05, large=(good, 10), medium=(close, 2)).cheapest == ["large"]
    assert sweep(0.15, large=(good, 10), medium=(close, 2)).cheapest == ["medium"]
    assert sweep(a=("F F", 1), b=("F F", 2)) is None


def test_undecided_trials_win_no_tie():
    assert sweep(large=("P " * 40, 10), absent=("P " * 5 + "T " * 35, 1)).cheapest == ["large"]
