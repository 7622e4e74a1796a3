"""Checks by seeded simulation that the intervals keep their promise, and shows the usual methods beside them.

Every setting draws cases from a population whose true difference is known, runs both arms on them with some
repeats, and asks whether the 95% interval holds the truth.
"""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from fairtrial.analysis.scores import Score
from fairtrial.analysis.sequential import Walk
from fairtrial.analysis.terms import Terms
from fairtrial.stats.paired import clustered_interval, paired_interval

CASES, REPEATS, DRAWS = (10, 20, 30, 50, 100, 200), (1, 2, 3, 5), 2000
LEAST_COVERAGE, MOST_FALSE, MEAN_FALSE, MOST_WIDTH = 0.935, 0.06, 0.05, 1.15
METHODS = ("fairtrial", "paired t", "pooled trials", "sign test")


def same(rates):
    return rates, rates


def shifted(rates, by):
    return rates, rates + by


def mixed(random, shape, share, few, most):
    """A share of the cases have one pair of rates, and the rest another."""
    rare = random.random(shape) < share
    return np.where(rare, few[0], most[0]), np.where(rare, few[1], most[1])


# By name: the true difference, and the cases' rates on the baseline and on the arm.
POPULATIONS = {
    "equal, rates 0.2 to 0.8": (0, lambda r, s: same(r.uniform(0.2, 0.8, s))),
    "equal, rates near 0": (0, lambda r, s: same(r.beta(0.5, 12, s))),
    "equal, rates near 1": (0, lambda r, s: same(r.beta(12, 0.5, s))),
    "equal, effects differ by case": (0, lambda r, s: (r.beta(0.3, 0.3, s), r.beta(0.3, 0.3, s))),
    "equal, skewed: 1 in 10 collapses": (0, lambda r, s: mixed(r, s, 0.1, (0.9, 0), (0.9, 1))),
    "equal, skewed: 1 in 4 collapses": (0, lambda r, s: mixed(r, s, 0.25, (0.9, 0), (0.7, 1))),
    "+10, rates 0.2 to 0.8": (0.1, lambda r, s: shifted(r.uniform(0.2, 0.7, s), 0.1)),
    "+8, rates near 1": (0.08, lambda r, s: shifted(r.uniform(0.88, 0.92, s), 0.08)),
    "+5, from rates near 0": (0.05, lambda r, s: shifted(r.uniform(0, 0.02, s), 0.05)),
    "+5, all from 1 case in 20": (0.05, lambda r, s: mixed(r, s, 0.05, (0, 1), (1, 1))),
    "+20, all from 1 case in 5": (0.2, lambda r, s: mixed(r, s, 0.2, (0, 1), (1, 1))),
    "+20, effects differ by case": (0.2, lambda r, s: (r.beta(0.4, 0.6, s), r.beta(0.6, 0.4, s))),
    "+90, from near 0 to near 1": (0.9, lambda r, s: shifted(r.uniform(0, 0.1, s), 0.9)),
}
# By name: the population that whole clusters are drawn from, and their sizes, which repeat.
CLUSTERED = {
    "equal, clusters of 5": ("equal, effects differ by case", (5,)),
    "equal, clusters of 1 to 9": ("equal, effects differ by case", (1, 3, 6, 9, 1)),
    "equal, clusters with no effect": ("equal, rates 0.2 to 0.8", (5,)),
    "+20, all from 1 cluster in 5": ("+20, all from 1 case in 5", (5,)),
}


class Result(NamedTuple):
    name: str
    cases: int
    repeats: int
    equal: bool
    coverage: dict
    """By method. With equal arms, the rest of it is false winners."""
    width: float
    """Against the paired t interval."""


def ours(differences, clusters):
    if clusters is None:
        return paired_interval(Counter(differences))[:2]
    return clustered_interval([Counter(differences[start:end]) for start, end in clusters])[:2]


def simulate(name, cases, repeats, draws=DRAWS):
    random = np.random.default_rng([cases, repeats, *name.encode()])
    population, sizes = CLUSTERED.get(name, (name, (1,)))
    truth, draw = POPULATIONS[population]
    member = np.repeat(np.arange(cases), np.resize(sizes, cases))[:cases]
    old, new = (random.binomial(repeats, rates[:, member]) for rates in draw(random, (draws, cases)))
    differences = (new - old) / repeats
    edges = [*np.unique(member, return_index=True)[1].tolist(), cases]
    clusters = list(itertools.pairwise(edges)) if name in CLUSTERED else None
    low, high = np.array([ours(row, clusters) for row in differences.tolist()]).T
    missed = np.abs(differences.mean(1) - truth)
    t_half = stdtrit(cases - 1, 0.975) * differences.std(1, ddof=1) / np.sqrt(cases)
    pooled = sum(rate * (1 - rate) for rate in (old.mean(1) / repeats, new.mean(1) / repeats)) / (cases * repeats)
    covered = [(low <= truth) & (truth <= high), missed <= t_half + 1e-12, missed <= 1.96 * np.sqrt(pooled) + 1e-12]
    covered += [~sign_test_rejects(differences)] if truth == 0 else []
    coverage = dict(zip(METHODS, map(np.mean, covered), strict=False))
    return Result(name, cases, repeats, truth == 0, coverage, np.mean(high - low) / np.mean(2 * t_half))


def sign_test_rejects(differences):
    from scipy.special import bdtr

    wins, losses = (differences > 0).sum(1), (differences < 0).sum(1)
    return 2 * bdtr(np.minimum(wins, losses), wins + losses, 0.5) < 0.05


def sequential_false_winners(name, repeats, cases=200, draws=400):
    """With equal arms, how often the rule ever stops."""
    random = np.random.default_rng([repeats, *name.encode()])
    old, new = (random.binomial(repeats, rates).tolist() for rates in POPULATIONS[name][1](random, (draws, cases)))
    scores, stops = [Score(passed, repeats, repeats) for passed in range(repeats + 1)], 0
    for before, after in zip(old, new, strict=True):
        walk = Walk(Terms())
        for a, b in zip(before, after, strict=True):
            walk.add(scores[a], scores[b])
        stops += walk.settled
    return stops / draws


def broken_promises(results):
    false = [1 - result.coverage["fairtrial"] for result in results if result.equal]
    for result in results:
        setting, covered = (
            f"{result.name}, {result.cases} cases, {result.repeats} repeats",
            result.coverage["fairtrial"],
        )
        if covered < (1 - MOST_FALSE if result.equal else LEAST_COVERAGE):
            yield f"{setting}: covers {covered:.1%}"
        if result.cases == 200 and result.name.endswith("rates 0.2 to 0.8") and result.width > MOST_WIDTH:
            yield f"{setting}: {result.width:.2f} times as wide as the paired t interval"
    if np.mean(false) > MEAN_FALSE:
        yield f"{np.mean(false):.1%} false winners on average"


def main():
    results = [simulate(*setting) for setting in itertools.product([*POPULATIONS, *CLUSTERED], CASES, REPEATS)]
    print(f"Least coverage over {CASES} cases and {REPEATS} repeats, {DRAWS:,} draws each")
    print(f"{'':36}" + "".join(f"{method:>15}" for method in METHODS))
    for name, group in itertools.groupby(results, lambda result: result.name):
        coverages = [result.coverage for result in group]
        print(f"{name:36}" + "".join(f"{min(c[method] for c in coverages):15.1%}" for method in coverages[0]))
    false = [1 - result.coverage["fairtrial"] for result in results if result.equal]
    widest = max(r.width for r in results if r.cases == 200 and r.name.endswith("rates 0.2 to 0.8"))
    equal = [name for name, (truth, _) in POPULATIONS.items() if truth == 0]
    stops = max(sequential_false_winners(name, repeats) for name in equal for repeats in (1, 5))
    print(f"False winners: at most {max(false):.1%}, {np.mean(false):.1%} on average; sequential, at most {stops:.1%}")
    print(f"Width at 200 cases, rates 0.2 to 0.8: at most {widest:.3f} times the paired t interval")
    if problems := [*broken_promises(results), *[f"sequential: {stops:.1%} false winners"] * (stops > MEAN_FALSE)]:
        raise SystemExit("\n".join(problems))


if __name__ == "__main__":
    main()
