"""A calibration, in the terminal and as a page."""

from collections.abc import Iterator

from fairtrial.judging.calibration import Figure, JudgeCard, Report
from fairtrial.report import page, plots
from fairtrial.report.terminal import banner, line, sections, table
from fairtrial.report.wording import percent, points
from fairtrial.text.values import plural

_TITLES = {"false_pass_rate": "false passes", "pass_rate": "pass rate", "spearman": "Spearman"}
_CORRECTION = "The corrected rate holds if the labelled trials were drawn at random."
_MOST_CARDS = 30


def _headline(report: Report) -> str:
    judges = report.judges
    if len(judges) == 1:
        ((name, card),) = judges.items()
        return f"The judge `{name}` {card.conclusion}. {_in_short(card)}."
    if weak := [name for name, card in judges.items() if not card.better_than_chance]:
        named = ", ".join(weak[:5]) + (", ..." if len(weak) > 5 else "")
        return f"{len(weak):,} of {len(judges):,} judges {'are' if weak[1:] else 'is'} no better than chance: {named}."
    # Better than chance is a low bar, so it never stands alone where a judge lets failures through.
    worst = max(card.false_pass_rate or 0 for card in judges.values())
    return "Every judge is better than chance" + (
        f", but one passes {percent(worst)} of the failures." if worst else "."
    )


def _in_short(card: JudgeCard) -> str:
    if card.spearman is not None and card.pass_rate is None:
        return f"Its scores follow {plural(card.items, 'label')} with a Spearman of {card.spearman:z.2f}"
    lenient = f", and passes {percent(card.false_pass_rate)} of the failures" if card.false_pass_rate else ""
    return f"It agrees with {card.agree:,} of {plural(card.items, 'label')}{lenient}"


def _value(figure: Figure | None) -> str:
    if figure is None:
        return ""
    return percent(figure.estimate) if figure.of else f"{figure.estimate:z.4f}"


def _interval(figure: Figure | None) -> str:
    if figure is None:
        return ""
    return (
        f"{percent(figure.low)} to {percent(figure.high)}" if figure.of else f"{figure.low:z.3f} to {figure.high:z.3f}"
    )


def _overview(report: Report) -> list[list[str]]:
    rows = [
        [
            "judge",
            "items",
            "agree",
            "unreadable",
            "kappa",
            "95% interval",
            "false passes",
            "Spearman",
            "same if swapped",
        ]
    ]
    for name, card in report.judges.items():
        counts = (f"{count:,}" for count in (card.items, card.agree, card.unreadable))
        kappa, *others = map(card.intervals.get, ("kappa", "false_pass_rate", "spearman"))
        swaps = "" if card.swap_consistent is None else f"{card.swap_consistent:,}"
        rows.append([name, *counts, _value(kappa), _interval(kappa), *map(_value, others), swaps])
    used = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return [list(row) for row in zip(*used, strict=True)] if len(report.judges) > 1 else []


def _figures(card: JudgeCard) -> list[list[str]]:
    return [["measure", "estimate", "95% interval", "count"]] + [
        [_TITLES.get(name, name), _value(f), _interval(f), f"{f.count:,} of {f.of:,}" if f.of else ""]
        for name, f in card.intervals.items()
    ]


def _confusion(card: JudgeCard) -> list[list[str]]:
    verdicts = next(iter(card.confusion.values()), {})
    rows = [[label, *(f"{count:,}" for count in counts.values())] for label, counts in card.confusion.items()]
    return [["label \\ verdict", *verdicts], *rows] if rows else []


def _biases(card: JudgeCard) -> Iterator[tuple[str, bool]]:
    """Each sentence, and whether it is a warning."""
    if card.swap_consistent is not None:
        yield f"Its verdict survives a swap on {card.swap_consistent:,} of {plural(card.items, 'item')}.", False
    if place := card.position_bias:
        start = f"It favours the {place.leans} place" if place.leans else "No bias toward a place shows"
        yield (
            f"{start}: it took the first in both orders {plural(place.first, 'time')}, the second {place.second:,}.",
            bool(place.leans),
        )
    if length := card.length_bias:
        start = f"It favours {length.leans} outputs" if length.leans else "No bias toward length shows"
        gap = f"{points(length.gap)} points ({points(length.low)} to {points(length.high)})"
        yield f"{start}: with the same label, the longer ones gain {gap}.", bool(length.leans)


def _corrected(report: Report) -> list[list[str]]:
    rows = [
        [
            *(arm, percent(rate.judged), percent(rate.estimate), f"{percent(rate.low)} to {percent(rate.high)}"),
            *(f"{rate.labelled:,} of {rate.trials:,}", f"{rate.undecided:,}"),
        ]
        for arm, rate in report.corrected.items()
    ]
    return [["arm", "as judged", "corrected", "95% interval", "labelled", "undecided, left out"], *rows] if rows else []


def _provenance(report: Report) -> str:
    skipped = f" Left out: {plural(report.unlabelled, 'row')} with no label." if report.unlabelled else ""
    return f"From {report.source}; {report.labels}.{skipped}"


def _shown(report: Report) -> list[tuple[str, JudgeCard]]:
    return list(report.judges.items()) if len(report.judges) <= _MOST_CARDS else []


def calibration_text(report: Report) -> str:
    parts = [[banner(report.outcome, _headline(report))], [line(note, fg="yellow") for note in report.notes]]
    parts.append(list(table(_overview(report))))
    for name, card in _shown(report):
        title = [line(f"{name} {card.conclusion}.", bold=True)] if len(report.judges) > 1 else []
        biases = [line(f"  {text}", **({"fg": "yellow"} if warns else {})) for text, warns in _biases(card)]
        parts += [[*title, *table(_figures(card))], list(table(_confusion(card))), biases]
    corrected = [*table(_corrected(report)), line(f"  {_CORRECTION}", dim=True)] if report.corrected else []
    return sections(*parts, corrected, [line(_provenance(report), dim=True)])


def _plot(report: Report, measure: str, title: str) -> page.Html:
    rows = [
        plots.Interval(name, figure.estimate, figure.low, figure.high, "info" if figure.low > 0 else "bad")
        for name, card in _shown(report)
        if (figure := card.intervals.get(measure))
    ]
    remark = "0 is chance, and 1 is full agreement. Bars are 95% intervals."
    return plots.intervals(f"{title} with the labels", rows, plots.Axis(title), marks=[0], remark=remark)


def _judge_card(name: str, card: JudgeCard) -> page.Html:
    return page.card(
        f"{name} {card.conclusion}",
        page.columns(page.table(_figures(card)), page.table(_confusion(card))),
        (page.note(text) if warns else page.text(text) for text, warns in _biases(card)),
        tone="plain" if card.better_than_chance else "bad",
    )


def calibration_page(report: Report) -> str:
    return page.page(
        f"Calibration of {report.source}",
        page.headline(
            report.outcome, _headline(report), page.text(_provenance(report), muted=True), about="Calibration"
        ),
        map(page.note, report.notes),
        page.section(
            "Agreement",
            page.table(_overview(report)),
            page.columns(_plot(report, "kappa", "Cohen's kappa"), _plot(report, "spearman", "Spearman's rho")),
        ),
        page.section(
            "Corrected pass rate",
            page.table(_corrected(report)),
            page.text(_CORRECTION, muted=True) if report.corrected else None,
        ),
        page.section("Judges", (_judge_card(name, card) for name, card in _shown(report))),
    )
