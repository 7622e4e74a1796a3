"""The plots of a run. Each is left out when the run has nothing for it to show."""

from collections.abc import Mapping, Sequence

from fairtrial.analysis.comparison import Comparison, Decision
from fairtrial.analysis.rates import PassRate
from fairtrial.analysis.summary import ArmSummary, Summary
from fairtrial.records.gate import Gate
from fairtrial.records.runs import Manifest
from fairtrial.report.page import Html, Tone
from fairtrial.report.plots import Axis, Interval, Series, Unit, intervals, lines

TONES: dict[Decision, Tone] = {Decision.BETTER: "good", Decision.WORSE: "bad", Decision.UNDECIDED: "warn"}
_PRICES: dict[str, tuple[str, Unit]] = {
    "cost": ("cost", "dollars"),
    "tokens": ("tokens", "count"),
    "seconds": ("time", "seconds"),
}
_MOST_ROWS, _MOST_SERIES = 40, 12


def _first(shown: int, arms: int) -> str:
    return f" The first {shown} of {arms:,} arms." if arms > shown else ""


def _marks(comparisons: Sequence[Comparison]) -> list[float]:
    return [0, *{-comparison.margin for comparison in comparisons if comparison.margin}]


def rate_plot(rates: Mapping[str, PassRate], marks: Sequence[float] = ()) -> Html:
    rows = [
        Interval(name, rate.estimate, rate.low, rate.high)
        for name, rate in rates.items()
        if rate.estimate is not None and rate.low is not None and rate.high is not None
    ]
    remark = (
        "Over the decided trials, with 95% intervals."
        + " Dashed: the gate." * bool(marks)
        + _first(_MOST_ROWS, len(rows))
    )
    return intervals("Pass rate", rows[:_MOST_ROWS], Axis("", "percent"), marks=marks, remark=remark)


def difference_plot(comparisons: Sequence[Comparison], baseline: str) -> Html:
    rows = [
        Interval(c.arm, c.difference, c.low, c.high, TONES.get(c.decision, "info"))
        for c in comparisons
        if c.difference is not None and c.low is not None and c.high is not None
    ]
    remark = "In points, case by case, with undecided trials counted both ways." + _first(_MOST_ROWS, len(rows))
    marks = _marks(comparisons)
    return intervals(f"Difference from {baseline}", rows[:_MOST_ROWS], Axis("", "points"), marks=marks, remark=remark)


def repeats_plot(arms: Mapping[str, ArmSummary]) -> Html:
    series = [
        Series(name * (len(arms) > 1), list(arm.pass_all), list(arm.pass_all.values()))
        for name, arm in arms.items()
        if len(arm.pass_all) > 1
    ]
    remark = "The chance that all of k tries of a case pass. Undecided counts as failed." + _first(
        _MOST_SERIES, len(series)
    )
    return lines("pass^k", series[:_MOST_SERIES], Axis("k", "count"), Axis("", "percent"), remark=remark)


def path_plot(comparisons: Sequence[Comparison]) -> Html:
    series = [
        Series(c.arm, [s.cases for s in c.path], [], [s.low for s in c.path], [s.high for s in c.path])
        for c in comparisons
        if len(c.path) > 1
    ]
    remark = "The interval of the difference as cases came in, valid at any stop." + _first(_MOST_SERIES, len(series))
    x, y = Axis("cases", "count"), Axis("points", "points")
    return lines("Sequential path", series[:_MOST_SERIES], x, y, marks=_marks(comparisons), remark=remark)


def trade_plot(arms: Mapping[str, ArmSummary], measure: str) -> Html:
    means = {name: arm.measures[measure].mean for name, arm in arms.items() if measure in arm.measures}
    series = [
        Series(name, [mean], [rate.estimate], [rate.low], [rate.high])
        for name, mean in means.items()
        if (rate := arms[name].pass_rate).estimate is not None and rate.low is not None and rate.high is not None
    ]
    if len(series) < 2:
        return Html()
    word, unit = _PRICES[measure]
    remark = "Up and to the left is better." + _first(_MOST_SERIES, len(series))
    x = Axis(f"mean {word} of a trial", unit, start=0)
    return lines(f"Pass rate against {word}", series[:_MOST_SERIES], x, Axis("", "percent"), remark=remark)


def run_plots(summary: Summary, manifest: Manifest) -> list[Html]:
    arms, comparisons = summary.arms, summary.comparisons
    needed = [manifest.gate.pass_rate] if isinstance(manifest.gate, Gate) and manifest.gate.pass_rate else []
    return [
        rate_plot({name: arm.pass_rate for name, arm in arms.items()}, needed),
        difference_plot(comparisons, comparisons[0].baseline) if comparisons else Html(),
        path_plot(comparisons),
        repeats_plot(arms),
        trade_plot(arms, "cost") or trade_plot(arms, "tokens"),
        trade_plot(arms, "seconds"),
    ]
