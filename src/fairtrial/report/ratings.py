"""Blind rating: the sheet that raters fill in, its key, and where the ratings stand."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fairtrial.analysis.ratings import Agreement, Ratings
from fairtrial.judging.blind import BlindOrder
from fairtrial.records.verdicts import Outcome
from fairtrial.report import page
from fairtrial.report.rows import cell
from fairtrial.report.terminal import banner, line, sections, table
from fairtrial.text.values import plural


def _write(path: Path, rows: Iterable[Sequence[object]]) -> None:
    # A sheet may hold hours of someone's ratings, so none is overwritten. The mark makes Excel read UTF-8.
    with open(path, "x", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(cell, row) for row in rows)


def write_sheet(path: Path, order: BlindOrder, ids: Iterable[str]) -> None:
    rows = ((item.id, item.input, item.output, "", "") for item in map(order.item, ids))
    _write(path, [("id", "input", "output", "rating", "note"), *rows])


def write_key(path: Path, order: BlindOrder, ids: Iterable[str]) -> None:
    _write(path, [("id", "case", "arm", "repeat"), *((opaque, *order.key(opaque)) for opaque in ids)])


def outcome_of(ratings: Ratings) -> Outcome:
    return Outcome.MEASURED if ratings.agreement.is_enough and not ratings.disputed else Outcome.UNDECIDED


def _headline(ratings: Ratings) -> str:
    if not ratings.agreement.is_enough:
        return f"The ratings do not count yet: {ratings.agreement.sentence}."
    waiting = f" A third rater must settle {plural(len(ratings.disputed), 'output')}." if ratings.disputed else ""
    return f"The ratings count: {ratings.agreement.sentence}.{waiting}"


def _next_step(ratings: Ratings) -> str:
    if len(ratings.raters) < 2:
        return "Have a second rater fill in a blank copy of the sheet, without seeing the first."
    if not ratings.agreement.is_enough:
        return "Make the raters' instructions more concrete, and rate afresh under another --question."
    return f"Next: fairtrial {'rate export --disputed' if ratings.disputed else 'compare'}"


def _means(ratings: Ratings) -> dict[str, tuple[float, int]]:
    """By arm, the mean over cases and their number. Nothing is unblinded while a rater's work remains."""
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (case, arm, _), score in ratings.scores().items() if not ratings.disputed else ():
        scores[arm][case].append(score)
    return {
        arm: (sum(sum(own) / len(own) for own in cases.values()) / len(cases), len(cases))
        for arm, cases in sorted(scores.items())
    }


def _tables(ratings: Ratings) -> list[list[list[str]]]:
    raters = [[name + " (a model)" * (name in ratings.models), f"{n:,}"] for name, n in ratings.raters.items()]
    counts = [f"{len(trials):,}" for trials in (ratings.settled, ratings.disputed, ratings.rated_once)]
    means = [[arm, f"{mean:.3g}", f"{cases:,}"] for arm, (mean, cases) in _means(ratings).items()]
    by_arm = [["arm", f"mean {ratings.question}", "cases"], *means] if means else []
    return [[["rater", "ratings"], *raters], [["settled", "disputed", "rated once"], counts], by_arm]


def agreement_json(agreement: Agreement) -> dict[str, Any]:
    counts = agreement.is_enough
    return {"alpha": agreement.alpha, "level": agreement.level, "rated_twice": agreement.rated_twice, "counts": counts}


def ratings_json(ratings: Ratings) -> dict[str, Any]:
    return {
        "outcome": outcome_of(ratings),
        "question": ratings.question,
        **agreement_json(ratings.agreement),
        "labels": ratings.source,
        "raters": ratings.raters,
        "settled": len(ratings.settled),
        "disputed": len(ratings.disputed),
        "rated_once": len(ratings.rated_once),
        "arms": {arm: {"mean": mean, "cases": cases} for arm, (mean, cases) in _means(ratings).items()},
    }


def ratings_text(ratings: Ratings) -> str:
    return sections(
        [banner(outcome_of(ratings), _headline(ratings))],
        *map(table, _tables(ratings)),
        [line(f"`{ratings.question}` is {ratings.source}.", dim=True), line(_next_step(ratings))],
    )


def ratings_page(ratings: Ratings) -> str:
    credit = page.text(f"`{ratings.question}` is {ratings.source}.", muted=True)
    return page.page(
        "Blind ratings",
        page.headline(outcome_of(ratings), _headline(ratings), credit, about="Blind ratings"),
        page.section("Ratings", page.columns(*map(page.table, _tables(ratings))), page.text(_next_step(ratings))),
    )
