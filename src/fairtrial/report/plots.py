"""Plots for a page, as inline SVG that takes its colours from the page. matplotlib is imported by the first plot."""

import io
import itertools
import re
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from fairtrial.report.page import Html, Tone, tag
from fairtrial.report.wording import percent
from fairtrial.text.printable import printable
from fairtrial.text.values import clip

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Unit = Literal["percent", "points", "count", "number", "dollars", "seconds"]
"""`percent` and `points` take shares, so 0.12 is drawn as 12% or +12."""

_FORMATS: dict[Unit, Callable[[float], str]] = {
    "percent": lambda value: f"{value * 100:.4g}%",
    "points": lambda value: f"{value * 100:+.4g}" if abs(value) > 1e-9 else "0",
    "count": lambda value: f"{value:,.0f}",
    "number": lambda value: f"{round(value, 9):,.4g}",
    "dollars": lambda value: f"${value:,.4g}",
    "seconds": lambda value: f"{value * 1000:.3g} ms" if 0 < value < 1 else f"{value:,.4g} s",
}
# Drawn in stand-in colours, which are then swapped for the page's variables, so one drawing serves light and dark.
_NAMES = ("ink", "muted", "line", "card", "good", "bad", "warn", "info", "s1", "s2", "s3", "s4", "s5")
_COLOUR = {name: f"#0f0e{number:02x}" for number, name in enumerate(_NAMES)}
_VARIABLES = {colour: f"var(--{name})" for name, colour in _COLOUR.items()}
_SERIES = [_COLOUR[name] for name in ("info", "s1", "s2", "s3", "s4", "s5")]
_MARKERS, _DASHES = "osD^vPX", ("-", "--", "-.", ":")
_DRAWING = threading.Lock()
"""matplotlib's settings are global, and the viewer draws in threads."""
_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9.5,
    "text.color": _COLOUR["ink"],
    "axes.edgecolor": _COLOUR["line"],
    "axes.labelcolor": _COLOUR["muted"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "grid.color": _COLOUR["line"],
    "xtick.labelcolor": _COLOUR["muted"],
    "ytick.labelcolor": _COLOUR["muted"],
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "legend.frameon": False,
}


class Interval(NamedTuple):
    label: str
    estimate: float
    low: float
    high: float
    tone: Tone = "info"


class Series(NamedTuple):
    label: str
    x: Sequence[float]
    y: Sequence[float]
    """May be empty, for a band alone."""
    low: Sequence[float] | None = None
    """With `high`, a band around the line, or a bar through a lone point."""
    high: Sequence[float] | None = None


class Axis(NamedTuple):
    label: str
    unit: Unit = "number"
    start: float | None = None
    """A value that the axis must reach, so that small gaps look small."""


def intervals(title: str, rows: Sequence[Interval], x: Axis, *, marks: Sequence[float] = (), remark: str = "") -> Html:
    """A dot and a bar for each row. `marks` are dashed lines, such as zero or a threshold."""

    def draw(axes: "Axes") -> None:
        for position, row in enumerate(rows):
            colour = _COLOUR.get(row.tone, _COLOUR["muted"])
            axes.plot([row.low, row.high], [position] * 2, color=colour, linewidth=6, alpha=0.35, solid_capstyle="butt")
            axes.plot([row.estimate], [position], "o", color=colour, markersize=7, clip_on=False)
            value = percent(row.estimate) if x.unit == "percent" else _FORMATS[x.unit](round(row.estimate, 3))
            axes.annotate(value, (row.estimate, position), (0, 7), textcoords="offset points", ha="center")
        for mark in marks:
            axes.axvline(mark, color=_COLOUR["muted"], linewidth=1, linestyle="--")
        axes.set_yticks(range(len(rows)), [_label(row.label) for row in rows], color=_COLOUR["ink"])
        axes.set_ylim(len(rows) - 0.5, -0.7)
        axes.margins(x=0.1)
        _scale(axes.xaxis, x)

    said = "; ".join(f"{row.label}: {_FORMATS[x.unit](row.low)} to {_FORMATS[x.unit](row.high)}" for row in rows)
    return _figure(title, remark, said, (4.8, 0.75 + 0.42 * len(rows)), draw) if rows else Html()


def lines(
    title: str,
    series: Sequence[Series],
    x: Axis,
    y: Axis,
    *,
    marks: Sequence[float] = (),
    remark: str = "",
    wide: bool = False,
) -> Html:
    """Each series has its own colour, dash and marker. A series of one point makes it a scatter plot."""

    def draw(axes: "Axes") -> None:
        drawn, looks = [], zip(*map(itertools.cycle, (_SERIES, _MARKERS, _DASHES)), strict=False)
        for one, (colour, marker, dash) in zip(series, looks, strict=False):
            look: Any = {"marker": marker if len(one.x) <= 30 else "", "linestyle": dash if len(one.x) > 1 else ""}
            if len(one.y):
                drawn += axes.plot(one.x, one.y, color=colour, markersize=5 if len(one.x) > 1 else 7, **look)
            else:
                drawn += axes.plot(one.x, one.low or (), one.x, one.high or (), color=colour, linestyle=dash)[:1]
            if one.low is not None and one.high is not None and len(one.x) > 1:
                axes.fill_between(one.x, one.low, one.high, color=colour, alpha=0.15, linewidth=0)
            elif one.low is not None and one.high is not None:
                axes.vlines(one.x, one.low, one.high, color=colour, linewidth=5, alpha=0.35)
        for mark in marks:
            axes.axhline(mark, color=_COLOUR["muted"], linewidth=1, linestyle="--")
        axes.margins(x=0.08, y=0.12)
        _scale(axes.xaxis, x)
        _scale(axes.yaxis, y)
        axes.grid(False, axis="x")
        labels = [_label(one.label) for one in series]
        if any(labels):
            across = max(1, 44 // (max(map(len, labels)) + 6))
            axes.legend(drawn, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=across, borderaxespad=0.1)

    said = "; ".join(f"{one.label} ends at {_FORMATS[y.unit](one.y[-1])}" for one in series if len(one.y))
    return (
        _figure(title, remark, said, (9 if wide else 4.8, 2.5 + 0.2 * (len(series) // 3)), draw) if series else Html()
    )


def _label(text: str) -> str:
    return clip(printable(text), 24)


def _scale(axis: Any, scale: Axis) -> None:
    from matplotlib.ticker import MaxNLocator

    def written(value: float, position: int) -> str:
        return "" if scale.unit == "percent" and not -1e-9 <= value <= 1 + 1e-9 else _FORMATS[scale.unit](value)

    axis.set_major_locator(MaxNLocator(5, integer=scale.unit == "count", steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter(written)
    axis.set_label_text(printable(scale.label))
    axis.grid(True)
    if scale.start is not None:
        low, high = axis.get_view_interval()
        axis.axes.set(**{f"{axis.axis_name}lim": (min(low, scale.start), max(high, scale.start) * 1.05)})


def _figure(title: str, remark: str, said: str, inches: tuple[float, float], draw: Callable[["Axes"], None]) -> Html:
    import matplotlib
    from matplotlib.figure import Figure

    out = io.StringIO()
    # The browser draws the letters, so it does not matter that matplotlib's own font lacks some.
    with _DRAWING, matplotlib.rc_context(_STYLE | {"svg.hashsalt": title}), warnings.catch_warnings(action="ignore"):
        figure = Figure(inches, layout="tight")
        draw(figure.subplots())
        figure.savefig(
            out, format="svg", transparent=True, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    svg = out.getvalue()
    svg = re.sub(r"<style.*?</style>|(?<=<g) id=\"[^\"]*\"", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    svg = re.sub(r"(?<=: )#0f0e[0-9a-f]{2}(?=[;\"])", lambda found: _VARIABLES.get(found[0], found[0]), svg)
    drawing = tag("div", Html(svg), role="img", aria_label=f"{title}. {said}")
    caption = tag("figcaption", tag("b", title), tag("span", remark) if remark else None)
    return tag("figure", caption, drawing, class_="plot wide" if inches[0] > 6 else "plot")
