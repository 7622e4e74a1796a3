"""The plots of a run. Each is left out when the run has nothing for it to show."""

from collections.abc import Mapping, Sequence

from fairtrial.analysis.comparison import Comparison, Decision
from fairtrial.analysis.rates import PassRate
from fairtrial.analysis.summary import Summary
from fairtrial.records.gate import Gate
from fairtrial.records.runs import Manifest
from fairtrial.report.page import Html, Tone
from fairtrial.report.plots import Axis, Interval, intervals

TONES: dict[Decision, Tone] = {Decision.BETTER: "good", Decision.WORSE: "bad", Decision.UNDECIDED: "warn"}
_MOST_ROWS, _MOST_SERIES = 40, 12


def _first(shown: int, arms: int) -> str:
    return f" The first {shown} of {arms:,} arms." if arms > shown else ""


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


def difference_plot(comparisons: Sequence[Comparison], baseline: str, margin: float | None = None) -> Html:
    rows = [
        Interval(c.arm, c.difference, c.low, c.high, TONES.get(c.decision, "info"))
        for c in comparisons
        if c.difference is not None and c.low is not None and c.high is not None
    ]
    remark = "In points. An interval that is clear of 0 settles it." + _first(_MOST_ROWS, len(rows))
    marks = [0, -margin] if margin else [0]
    return intervals(f"Difference from {baseline}", rows[:_MOST_ROWS], Axis("", "points"), marks=marks, remark=remark)


def run_plots(summary: Summary, manifest: Manifest) -> list[Html]:
    gate, comparisons = manifest.gate if isinstance(manifest.gate, Gate) else Gate(), summary.comparisons
    return [
        rate_plot(
            {name: arm.pass_rate for name, arm in summary.arms.items()}, [gate.pass_rate] if gate.pass_rate else []
        ),
        difference_plot(comparisons, comparisons[0].baseline, gate.margin) if comparisons else Html(),
    ]
