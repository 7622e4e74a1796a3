"""The pure functions, against statsmodels, SciPy, published examples and simulation."""

import json
import math
import runpy
from collections import Counter

import numpy as np
import pytest
from pytest import approx
from support.needs import data
from support.project import ROOT

from fairtrial.stats.bootstrap import paired_bootstrap
from fairtrial.stats.means import over_cases, over_clusters
from fairtrial.stats.paired import clustered_interval, mcnemar, newcombe_paired, paired_interval
from fairtrial.stats.power import fixed_power, least, sequential_power
from fairtrial.stats.proportions import (
    all_of,
    newcombe_unpaired,
    rate_over_cases,
    rate_over_clusters,
    two_proportions,
    wilson,
)
from fairtrial.stats.sequential import Bet, bet_on, lower_bound, p_above_zero

VALIDITY = runpy.run_path(str(ROOT / "benchmarks" / "validity.py"))


@pytest.mark.slow
def test_the_paired_interval_is_the_t_interval_with_one_more_win_and_loss():
    from scipy.stats import ttest_1samp

    for counts, alpha in (({0: 20, 1: 7, -1: 2, 1 / 3: 4}, 0.05), ({-0.5: 9, 0: 3}, 0.01)):
        test = ttest_1samp([*Counter(counts).elements(), 1, -1], 0)
        assert paired_interval(counts, alpha) == approx((*test.confidence_interval(1 - alpha), test.pvalue))


@pytest.mark.slow
def test_the_textbook_methods_agree_with_statsmodels():
    from statsmodels.stats import contingency_tables, proportion

    for k1, n1, k2, n2 in ((56, 70, 48, 80), (0, 10, 3, 20), (9, 9, 1, 7)):
        assert wilson(k1 / n1, n1) == approx(proportion.proportion_confint(k1, n1, method="wilson"))
        bounds = proportion.confint_proportions_2indep(k1, n1, k2, n2, method="newcomb")
        assert newcombe_unpaired(k1 / n1, n1, k2 / n2, n2) == approx(bounds)
        assert two_proportions(k1 / n1, n1, k2 / n2, n2) == approx(proportion.proportions_ztest([k1, k2], [n1, n2])[1])
        assert mcnemar(k1, k2) == approx(contingency_tables.mcnemar([[5, k1], [k2, 5]]).pvalue)
    assert two_proportions(1, 5, 1, 9) == two_proportions(0, 5, 0, 9) == mcnemar(0, 0) == 1


@pytest.mark.slow
def test_the_clustered_error_agrees_with_statsmodels_when_clusters_are_many():
    from statsmodels.regression.linear_model import OLS

    random = np.random.default_rng(1)
    values = np.clip(random.normal(0.1, 0.3, (800, 1)) + random.normal(0, 0.3, (800, 5)), -1, 1)
    groups = {"groups": np.repeat(np.arange(800), 5)}
    fit = OLS(values.ravel(), np.ones(4000)).fit(cov_type="cluster", cov_kwds=groups)
    assert over_clusters([Counter(row) for row in values.tolist()], (-1, 1)).error == approx(fit.bse[0], rel=0.01)


@pytest.mark.system
def test_published_examples():
    examples = json.loads(data("textbook/reference_values.json").read_text())
    single = [(wilson(e["k"] / e["n"], e["n"]), e) for e in examples["single"] if e["method"] == "wilson"]
    unpaired = [
        (newcombe_unpaired(e["k1"] / e["n1"], e["n1"], e["k2"] / e["n2"], e["n2"]), e) for e in examples["unpaired"]
    ]
    paired = [
        (newcombe_paired(*(e[cell] for cell in ("both", "first_only", "second_only", "neither"))), e)
        for e in examples["paired"]
        if "10" in e["method"]
    ]
    assert single and unpaired and paired
    for found, example in single + unpaired + paired:
        assert found == approx(example["recomputed"], abs=1e-6)


def test_intervals_stay_on_the_scale_and_never_collapse():
    assert paired_interval({1: 6}).high == 1 and paired_interval({-1: 6}).low == -1
    assert paired_interval({0: 30}) == approx((-0.0916, 0.0916, 1), abs=1e-4)
    assert paired_interval({1: 4}).low < 0 < paired_interval({1: 5}).low


def test_clusters_of_one_case_are_no_clusters():
    counts = Counter({0: 11, 1: 6, -0.5: 3})
    assert clustered_interval([{value: 1} for value in counts.elements()]) == approx(paired_interval(counts))


def test_copies_of_a_case_add_no_certainty():
    counts = Counter({0: 11, 1: 6, -1: 3})
    copied = clustered_interval([{value: 10} for value in counts.elements()])
    assert copied == approx(paired_interval(counts))
    assert clustered_interval([{0: 10}] * 10) == approx(paired_interval({0: 10}))
    assert clustered_interval([{1: 500}]) == (-1, 1, 1)


def test_clusters_that_happen_to_agree_are_no_better_than_independent_cases():
    low, high, _ = clustered_interval([{1: 5, -1: 5}] * 10)
    plain = paired_interval({1: 50, -1: 50})
    assert low < plain.low and high > plain.high


def test_the_clustered_error_worked_by_hand():
    # Squares of 1/2 between the clusters and 15/8 within give each made-up case the weight (1/2 + 8) / (15/8 + 2).
    weight = 8.5 / 3.875
    whole = 8 + 2 * weight
    centre = 5 / whole
    parts = [(4, 3), (4, 2), (weight, -weight), (weight, weight)]
    robust = sum((total - size * centre) ** 2 / (1 - size / whole) for size, total in parts)
    assert over_clusters([{1: 3, 0: 1}, {1: 2, 0: 2}], (-1, 1)) == approx((centre, math.sqrt(robust) / whole, 3))
    # Clusters that agree exactly leave the error of 102 independent cases.
    agreeing = over_clusters([{1: 7, -1: 3}] * 10, (-1, 1))
    assert agreeing[:2] == approx(over_cases({1: 70, -1: 30}, (-1, 1))[:2])


def test_unequal_clusters_count_as_fewer():
    assert over_clusters([{0: 5}] * 4, (0, 1)).freedom == 5
    assert over_clusters([{0: 17}, {0: 1}, {0: 1}, {0: 1}], (0, 1)).freedom == approx(400 / 292 + 1)


def test_a_rate_counts_repeats_only_as_far_as_they_disagree():
    assert rate_over_cases({(1, 1): 7, (0, 1): 3}) == approx((0.7, *wilson(0.7, 10)))
    assert rate_over_cases({(5, 5): 7, (0, 5): 3}) == approx((0.7, *wilson(0.7, 10)))
    assert rate_over_cases({(1, 2): 100}) == approx((0.5, *wilson(0.5, 200)))
    assert rate_over_cases({(2, 4): 4, (4, 4): 1, (0, 4): 1}) == approx((0.5, *wilson(0.5, 12)))


def test_a_clustered_rate_is_as_wide_as_its_clusters_are_few():
    low, high = rate_over_clusters([{1: 20}] * 5 + [{0: 20}] * 5, 0.5)
    assert (low, high) == approx(wilson(0.5, 11, 2.200985))


def test_the_made_up_cases_are_at_the_ends_of_the_scale():
    assert over_cases({1: 8}, (0, 1)) == approx((0.9, 0.1, 9))
    assert math.isfinite(over_clusters([{0: 3}, {1: 3}], (0, 1)).error)


def test_all_of():
    assert [all_of(k, 2, 4) for k in (1, 2, 3)] == approx([1 / 2, 1 / 6, 0])


def test_the_bet_is_the_stated_rule():
    differences, bet = [1, 0, -1 / 3, 1, 1, -1, 2 / 3], Bet(0)
    for difference in differences:
        bet.add(difference)
    wealth = sum(math.prod(1 + stake * d for d in differences) for stake in (0.2, 0.35, 0.5, 0.65, 0.8)) / 5
    assert math.exp(bet.log_wealth) == approx(wealth)
    assert p_above_zero(Counter(differences)) == approx(1 / wealth)
    assert p_above_zero({-1: 3}) == 1
    assert not bet_on({1: 8}, 0).won(0.022) and bet_on({1: 8}, 0).won(0.025) and not bet_on({1: 7}, 0).won(0.025)


def test_the_sequential_bound_is_where_the_bet_is_just_won():
    counts = {1: 30, 0: 50, -1: 8}
    low = lower_bound(counts, 0.025)
    assert 0 < low < 22 / 88
    assert bet_on(counts, low).log_wealth == approx(math.log(40))
    assert lower_bound({-1: 5}, 0.025) == lower_bound({}, 0.025) == -1
    assert math.isfinite(bet_on({1: 10**6}, 0).log_wealth)


def test_the_bootstrap_is_seeded_and_agrees_with_its_p():
    values = np.random.default_rng(3).lognormal(0, 1, 40) - 1.1
    first = paired_bootstrap(values, seed=1)
    assert first == paired_bootstrap(values, seed=1) != paired_bootstrap(values, seed=2)
    assert (first.low + first.high) / 2 == approx(values.mean())
    for alpha in (0.01, 0.05, 0.2, 0.5):
        low, _, p = paired_bootstrap(values, alpha=alpha, seed=1)
        assert (low > 0) == (p <= alpha)


def test_the_bootstrap_claims_nothing_from_too_little():
    assert paired_bootstrap(np.ones(5)) is None and paired_bootstrap(np.zeros(50)) is None
    assert paired_bootstrap(np.ones(6)) == (1, 1, 2 / 64)
    assert paired_bootstrap(np.arange(50.0), np.arange(50) // 10) is None


def test_the_bootstrap_of_many_cases_keeps_the_error_of_the_mean():
    values = np.random.default_rng(4).normal(0, 1, 50_000)
    low, high, _ = paired_bootstrap(values)
    assert (high - low) / 2 == approx(1.96 / math.sqrt(50_000), rel=0.1)


@pytest.mark.slow
def test_the_bootstrap_covers_skewed_differences():
    random = np.random.default_rng(5)
    pairs = (random.lognormal(0.3, 0.7, 20) - random.lognormal(0, 0.7, 20) for _ in range(600))
    truth = (math.exp(0.3) - 1) * math.exp(0.245)
    assert np.mean([low <= truth <= high for low, high, _ in map(paired_bootstrap, pairs)]) >= 0.935


@pytest.mark.slow
@pytest.mark.parametrize(("n", "win", "loss"), [(40, 0.3, 0.08), (150, 0.2, 0.1)])
def test_the_forecast_power_is_the_power_that_the_tests_have(n, win, loss):
    draws = np.random.default_rng(6).choice([1, 0, -1], (600, n), p=[win, 1 - win - loss, loss]).tolist()
    mean, variance = win - loss, win + loss - (win - loss) ** 2
    fixed = np.mean([paired_interval(Counter(row)).low > 0 for row in draws])
    assert fixed_power(n, mean, variance, 0, 0.025) == approx(fixed, abs=0.06)

    def ever_wins(row):
        bet = Bet(0)
        return any(bet.add(difference) or bet.won(0.025) for difference in row)

    assert -0.02 < np.mean(list(map(ever_wins, draws))) - sequential_power(n, mean, variance, 0, 0.025) < 0.2


def test_least():
    assert least(lambda x: x >= 3, 0, 10) == approx(3) and least(lambda x: x > 10, 0, 10) is None


@pytest.mark.slow
def test_validity_in_a_part_of_the_grid():
    names = [*VALIDITY["POPULATIONS"], *VALIDITY["CLUSTERED"]]
    results = [VALIDITY["simulate"](name, *size) for name in names for size in ((10, 1), (30, 5))]
    results.append(VALIDITY["simulate"]("+10, rates 0.2 to 0.8", 200, 5))
    assert list(VALIDITY["broken_promises"](results)) == []
    # The simulation can tell: the usual methods fail in it.
    for method in ("paired t", "pooled trials", "sign test"):
        assert min(result.coverage.get(method, 1) for result in results) < 0.75
    assert VALIDITY["sequential_false_winners"]("equal, skewed: 1 in 10 collapses", 5, draws=150) <= 0.05
