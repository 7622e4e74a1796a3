"""Holds a judge's verdicts against labels. An unreadable verdict is a class of its own, and never agrees."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from fairtrial.judging.bias import LengthBias, PositionBias, length_bias, position_bias
from fairtrial.judging.items import UNREADABLE, Item, Scheme
from fairtrial.records.calibration import ItemResult, Scorecard
from fairtrial.records.verdicts import Outcome
from fairtrial.stats.agreement import cohen_kappa, kappa_interval, spearman
from fairtrial.stats.proportions import wilson
from fairtrial.text.classes import FAIL, PASS, scale_for

MAX_CLASSES = 25
"""Beyond this many there is no confusion matrix."""
BETTER = "better than chance"
Table = Counter[tuple[str, str]]


class Figure(Struct, frozen=True):
    """With its 95% interval and, for a share, its counts."""

    estimate: float
    low: float
    high: float
    count: int | None = None
    of: int | None = None


class JudgeCard(Scorecard, frozen=True, kw_only=True):
    items: int
    agree: int
    unreadable: int
    kappa: float | None
    spearman: float | None
    false_pass_rate: float | None
    """Of the items labelled as failures, the share that it passed."""
    swap_consistent: int | None
    """Items with the same verdict in both orders; two unreadable ones are the same."""
    agree_swapped: int | None
    agree_both: int | None
    better_than_chance: bool
    conclusion: str
    intervals: dict[str, Figure]
    confusion: dict[str, dict[str, int]]
    """By label, then by verdict."""
    position_bias: PositionBias | None
    length_bias: LengthBias | None


class Corrected(Struct, frozen=True):
    """An arm's pass rate, with the labels' word taken in the place of the judges'."""

    judged: float | None
    """As the judges had it, over the trials that they decided."""
    estimate: float
    low: float
    high: float
    labelled: int
    trials: int
    undecided: int
    """Trials that no label could decide, such as those that timed out. They are left out."""


class Report(Struct, frozen=True, kw_only=True):
    outcome: Outcome = Outcome.MEASURED
    source: str
    labels: str
    """Who gave them."""
    unlabelled: int = 0
    corrected: dict[str, Corrected] = {}
    notes: list[str] = []
    judges: dict[str, JudgeCard]


def cards(by_judge: Mapping[str, Sequence[Item]], scheme: Scheme) -> dict[str, JudgeCard]:
    """The scheme must have been applied to the items."""
    return {name: _card(items, scheme) for name, items in by_judge.items()}


def _card(items: Sequence[Item], scheme: Scheme) -> JudgeCard:
    table: Table = Counter((item.label, item.verdict) for item in items)
    # An interval counts each unit once, however many of its trials were labelled.
    weight = len({item.unit for item in items}) / len(items)
    shares = _shares(table, weight, scheme)
    figures = _agreement(items, table, weight) | shares
    better, conclusion = _standing(table, figures, scheme)
    estimates = {name: figure.estimate for name, figure in figures.items()}
    scores = [item.score for item in items if item.score is not None]
    scale, paired = scale_for(max(scores, default=100)), items[0].swapped is not None
    return JudgeCard(
        items=len(items),
        agree=shares["agreement"].count or 0,
        unreadable=shares[UNREADABLE].count or 0,
        kappa=estimates.get("kappa"),
        spearman=estimates.get("spearman"),
        recall=estimates.get("recall"),
        precision=estimates.get("precision"),
        pass_rate=estimates.get("pass_rate"),
        false_pass_rate=estimates.get("false_pass_rate"),
        swap_consistent=sum(item.verdict == item.swapped for item in items) if paired else None,
        agree_swapped=sum(item.label == item.swapped for item in items) if paired else None,
        agree_both=sum(item.label == item.verdict == item.swapped for item in items) if paired else None,
        better_than_chance=better,
        conclusion=conclusion,
        intervals=figures,
        confusion=_confusion(table),
        position_bias=position_bias(items, weight),
        length_bias=length_bias(items, weight, scale if scheme.kind == "scores" else None),
        rates={name: share.estimate for name, share in shares.items() if name == UNREADABLE or " of " in name},
        gates={BETTER: better},
        scale=scale,
        results={item.id: _result(item) for item in items},
    )


def _result(item: Item) -> ItemResult:
    if item.score is None:
        return ItemResult(None if item.verdict == UNREADABLE else item.verdict)
    return ItemResult(None, item.score, {PASS: True, FAIL: False}.get(item.verdict))


def _shares(table: Table, weight: float, scheme: Scheme) -> dict[str, Figure]:
    """Those that have a denominator."""
    labels, verdicts, n = Counter[str](), Counter[str](), table.total()
    for (label, verdict), count in table.items():
        labels[label] += count
        verdicts[verdict] += count
    counts = {"agreement": (sum(table[name, name] for name in labels), n), UNREADABLE: (verdicts[UNREADABLE], n)}
    if scheme.kind == "pass or fail":
        counts["false_pass_rate"] = table[FAIL, PASS], labels[FAIL]
        counts["precision"] = table[PASS, PASS], verdicts[PASS]
        counts["recall"] = table[PASS, PASS], labels[PASS]
        counts["pass_rate"] = verdicts[PASS], n
    elif scheme.kind == "classes" and len(labels) <= MAX_CLASSES:
        for name in sorted(labels):
            counts[f"precision of {name}"] = table[name, name], verdicts[name]
            counts[f"recall of {name}"] = table[name, name], labels[name]
    return {name: Figure(k / of, *wilson(k / of, of * weight), k, of) for name, (k, of) in counts.items() if of}


def _agreement(items: Sequence[Item], table: Table, weight: float) -> dict[str, Figure]:
    figures = {}
    if (kappa := cohen_kappa(table)) is not None:
        figures["kappa"] = Figure(kappa, *kappa_interval({cell: count * weight for cell, count in table.items()}))
    pairs = [(item.label_score, item.score) for item in items if None not in (item.label_score, item.score)]
    if rho := spearman([label or 0 for label, _ in pairs], [score or 0 for _, score in pairs], weight):
        figures["spearman"] = Figure(*rho)
    return figures


def _standing(table: Table, figures: dict[str, Figure], scheme: Scheme) -> tuple[bool, str]:
    """A judge is better than chance only if the whole interval says so."""
    if len({label for label, _ in table}) < 2:
        return False, "cannot be told from chance, since every label is the same"
    if figures[UNREADABLE].estimate == 1:
        return False, "is no better than chance: none of its verdicts could be read"
    figure = figures.get("spearman" if scheme.kind == "scores" else "kappa")
    if figure and figure.low > 0:
        return True, f"is {BETTER}"
    if figure and figure.estimate > 0:
        return False, f"is no {BETTER}, as far as {table.total():,} labels can show"
    return False, f"is no {BETTER}" + (": it is worse" if figure and figure.high < 0 else "")


def _confusion(table: Table) -> dict[str, dict[str, int]]:
    names = {name for cell in table for name in cell}
    ordered = sorted(names - {UNREADABLE}, key=lambda name: (name != PASS, len(name), name))
    matrix: dict[str, dict[str, int]] = defaultdict(dict)
    for label in ordered if len(names) <= MAX_CLASSES else ():
        if any(table[label, verdict] for verdict in names):
            matrix[label] = {verdict: table[label, verdict] for verdict in (*ordered, UNREADABLE)}
    return dict(matrix)


def held_to(judges: Mapping[str, JudgeCard], least_kappa: float) -> Outcome:
    """Green only if every judge's whole interval reaches it, and red if any judge's is wholly below."""
    kappas = [card.intervals.get("kappa") for card in judges.values()]
    if any(kappa and kappa.high < least_kappa for kappa in kappas):
        return Outcome.RED
    return Outcome.GREEN if all(kappa and kappa.low >= least_kappa for kappa in kappas) else Outcome.UNDECIDED
