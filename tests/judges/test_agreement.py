"""The statistics, against other implementations and by simulation."""

import itertools
import random

import pytest
from support.judging import correction_coverage

from fairtrial.stats.agreement import cohen_kappa, kappa_interval, spearman

pytestmark = pytest.mark.slow


def test_kappa_and_its_interval_agree_with_statsmodels():
    from statsmodels.stats.inter_rater import cohens_kappa

    counts = [[4000, 700, 100], [900, 2500, 300], [50, 400, 1200]]
    table = {(str(i), str(j)): count for i, row in enumerate(counts) for j, count in enumerate(row)}
    theirs = cohens_kappa(counts)
    assert cohen_kappa(table) == pytest.approx(theirs.kappa)
    assert kappa_interval(table) == pytest.approx((theirs.kappa_low, theirs.kappa_upp), abs=5e-4)


def test_spearman_with_ties_agrees_with_scipy():
    from scipy.stats import spearmanr

    draw = random.Random(1)
    first = [draw.randint(1, 5) for _ in range(200)]
    second = [value + draw.randint(-3, 3) for value in first]
    assert spearman(first, second).value == pytest.approx(spearmanr(first, second).statistic)


@pytest.mark.parametrize(("items", "good", "passes"), list(itertools.product((6, 20, 100), (0.5, 0.9), (0.5, 0.9))))
def test_a_judge_that_guesses_is_seldom_called_better_than_chance(items, good, passes):
    draw, called = random.Random(items), 0
    for _ in range(1000):
        pairs = [(str(draw.random() < good), str(draw.random() < passes)) for _ in range(items)]
        table = {pair: pairs.count(pair) for pair in set(pairs)}
        called += len({label for label, _ in pairs}) > 1 and kappa_interval(table)[0] > 0
    assert called <= 50


@pytest.mark.parametrize(("cases", "labels"), [(100, 20), (100, 100), (2000, 50), (2000, 400)])
@pytest.mark.parametrize(
    ("rate", "recall", "false_pass"), [(0.5, 0.9, 0.3), (0.9, 0.95, 0.6), (0.2, 0.7, 0.05), (0.7, 0.5, 0.5)]
)
def test_the_corrected_interval_covers_the_true_rate(cases, labels, rate, recall, false_pass):
    covered, width, _ = correction_coverage(cases, labels, rate, recall, false_pass)
    # With every trial labelled it is Wilson's interval, whose true coverage dips to 94.3% at 100 cases.
    assert covered >= 0.93 and width < 2.4 / labels**0.5
