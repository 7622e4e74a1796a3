"""How alike an arm's repeats are."""

from msgspec import Struct

from fairtrial.analysis.measures import known, quantile
from fairtrial.analysis.tally import Tally


class Stability(Struct, frozen=True):
    identical: int
    """Cases whose repeats all gave the same output."""
    varied: int
    unknown: int
    """Cases with an undecided or crashed trial, and no difference among the others."""
    latency_range: float | None
    """Of the repeats' median times: the slowest less the fastest, over the middle one."""
    untimed: int


def stability(tally: Tally, arm: str, cases: int | None = None) -> Stability | None:
    """Over the first so many `cases`, by default all. None without repeats."""
    tallied, repeats = tally.arms[arm], tally.grid.repeats
    if repeats < 2:
        return None
    end = len(tallied.letters) if cases is None else cases * repeats
    identical = varied = 0
    for outputs in map(set, zip(*[iter(tallied.outputs[:end])] * repeats, strict=True)):
        varied += len(outputs) - (0 in outputs) > 1
        identical += len(outputs) == 1 and 0 not in outputs
    seconds = tallied.at_work("seconds")
    rounds = [known(seconds[repeat:end:repeats]) for repeat in range(repeats)]
    untimed = end - sum(map(len, rounds))
    return Stability(identical, varied, end // repeats - identical - varied, _relative_range(rounds), untimed)


def _relative_range(rounds: list[list[float]]) -> float | None:
    if not all(rounds):
        return None
    medians = sorted(quantile(times, 0.5) for times in rounds)
    middle = quantile(medians, 0.5)
    return (medians[-1] - medians[0]) / middle if middle else None
