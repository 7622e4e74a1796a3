"""Two arms that were given different cases. The case is still the unit."""

from statistics import NormalDist

from msgspec.structs import replace

from fairtrial.analysis.comparison import Bounds, Comparison, Decision, Side, conclude
from fairtrial.analysis.rates import pass_rate
from fairtrial.analysis.scores import count_scores
from fairtrial.analysis.terms import Terms
from fairtrial.stats.paired import Interval
from fairtrial.stats.power import least
from fairtrial.stats.proportions import newcombe_unpaired, two_proportions

_NORMAL = NormalDist()


def compare_unpaired(terms: Terms, baseline: Side, arm: Side) -> Comparison:
    old, new, n_old, n_new = pass_rate(baseline.rows), pass_rate(arm.rows), len(baseline.rows), len(arm.rows)
    undecided = sum((s.trials - s.decided) * n for side in (baseline, arm) for s, n in count_scores(side.rows).items())
    broken = next((side.name for side in (baseline, arm) if side.broken), None)
    found = Comparison(baseline.name, arm.name, n_old + n_new, None, None, None, None, Decision.UNDECIDED, terms.alpha)
    found = replace(found, undecided_trials=undecided, broken=broken, margin=terms.margin, sides=terms.sides)
    if broken or old.estimate is None or new.estimate is None:
        return found

    def low(z: float) -> float:
        return newcombe_unpaired(new.worst, n_new, old.best, n_old, z)[0]

    def high(z: float) -> float:
        return newcombe_unpaired(new.best, n_new, old.worst, n_old, z)[1]

    # The p that goes with the interval is the level at which it first takes in zero.
    reach = least(lambda z: low(z) <= 0 <= high(z), 0, 40) or 40
    p = min(1.0, (terms.sides if low(0) > 0 else 2) * _NORMAL.cdf(-reach))
    interval = Interval(low(-_NORMAL.inv_cdf(terms.tail)), high(-_NORMAL.inv_cdf(terms.alpha / 2)), p)
    rates, difference = (new.estimate, n_new, old.estimate, n_old), new.estimate - old.estimate
    return replace(
        conclude(terms, found, interval),
        difference=difference,
        nnt=1 / difference if difference else None,
        newcombe=Bounds(*newcombe_unpaired(*rates)),
        two_proportion_p=two_proportions(*rates),
    )
