"""A test of a mean difference that may be read after every case.

A gambler bets, case by case, that the mean is above some value. If it is not, the chance that the gambler's
wealth ever reaches 1/tail is at most `tail` (Ville's inequality). To bet on a mean below, negate the differences.
"""

from collections.abc import Mapping
from math import exp, log

STAKES = (0.2, 0.35, 0.5, 0.65, 0.8)


class Bet:
    """That the mean of differences, each from -1 to 1, is above `floor`."""

    def __init__(self, floor: float) -> None:
        self.floor = floor
        self._logs = [0.0] * len(STAKES)

    def add(self, difference: float, count: int = 1) -> None:
        # Scaled so that the worst difference loses exactly the stake.
        gain = (difference - self.floor) / (1 + self.floor)
        self._logs = [held + count * log(1 + stake * gain) for held, stake in zip(self._logs, STAKES, strict=True)]

    @property
    def log_wealth(self) -> float:
        """Of the average over the stakes."""
        most = max(self._logs)
        return most + log(sum(exp(held - most) for held in self._logs) / len(STAKES))

    def won(self, tail: float) -> bool:
        return self.log_wealth > -log(tail)


def bet_on(differences: Mapping[float, int], floor: float) -> Bet:
    bet = Bet(floor)
    for difference, count in differences.items():
        bet.add(difference, count)
    return bet


def lower_bound(differences: Mapping[float, int], tail: float) -> float:
    """The highest floor against which the bet is won. Wealth falls as the floor rises, so halving finds it."""
    won, lost = -1.0, 1.0
    for _ in range(40):
        middle = (won + lost) / 2
        won, lost = (middle, lost) if bet_on(differences, middle).won(tail) else (won, middle)
    return won


def p_above_zero(differences: Mapping[float, int]) -> float:
    """One-sided, and valid at any stop."""
    return exp(-max(0.0, bet_on(differences, 0.0).log_wealth))
