"""A table with a row for each trial, as a study. Repeated rows of a case are its repeats."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from fairtrial.analysis.contrasts import Samples
from fairtrial.analysis.measures import measure
from fairtrial.analysis.rates import Counts, pass_curves, pass_rate
from fairtrial.analysis.scores import Row, Score
from fairtrial.analysis.summary import ArmSummary, verdict_counts
from fairtrial.errors import BadInput, suggest
from fairtrial.experiment.study import Column, Study
from fairtrial.records.verdicts import DECIDED, Verdict
from fairtrial.text.masking import Masker
from fairtrial.text.numbers import read_number
from fairtrial.text.tables import TableOptions, read_whole_table
from fairtrial.text.values import as_text, clip

MAX_ARMS = 1000
_HEAD = 1000
"""Rows in which to look for the columns, since a JSON row may leave one out."""
_GROUPED = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_NOTHING = ("", "-", "na", "n/a", "nan", "none", "null", "undecided", "error", "skipped")
_WORDS = {
    **dict.fromkeys(("pass", "passed", "true", "yes", "correct"), 1.0),
    **dict.fromkeys(("fail", "failed", "false", "no", "incorrect"), 0.0),
    **dict.fromkeys((*_NOTHING, *(verdict.lower() for verdict in Verdict if verdict not in DECIDED)), math.nan),
}


class Layout(Struct, frozen=True, kw_only=True):
    """Which column is which."""

    case: str | None
    """With none, each row is a case of its own."""
    arm: str | None
    """By default `arm`, if there is such a column."""
    score: str
    cluster: str | None = None
    tags: tuple[str, ...] = ()
    measures: tuple[str, ...] = ()
    scale: tuple[float, float] = (0.0, 1.0)
    """The worst score, and the best."""


class _Arm:
    def __init__(self, measures: tuple[str, ...]) -> None:
        self.cases, self.scores = array("q"), array("d")
        self.measures = {name: array("d") for name in measures}


class _Reader:
    def __init__(self, layout: Layout, arm_column: str | None) -> None:
        self.layout, self.arm_column = layout, arm_column
        self.numbers: dict[str, int] = {}
        self.arms: dict[str, _Arm] = {}
        self.tags: dict[str, list[str]] = {name: [] for name in (*layout.tags, layout.cluster) if name}
        self._score: Callable[[Any], float] = lru_cache(4096, typed=True)(self._read_score)

    def add(self, line: int, cells: dict[str, Any]) -> None:
        """Raises ValueError with the cause."""
        layout = self.layout
        case = _name(cells, layout.case) if layout.case else f"row {line}"
        name = _name(cells, self.arm_column) if self.arm_column else "default"
        if (arm := self.arms.get(name)) is None:
            if len(self.arms) == MAX_ARMS:
                raise ValueError(f"there are more than {MAX_ARMS:,} arms. Is `{self.arm_column}` the right column")
            arm = self.arms[name] = _Arm(layout.measures)
        number = self.numbers.setdefault(case, len(self.numbers))
        arm.cases.append(number)
        score = cells.get(layout.score)
        arm.scores.append(self._score(score if type(score) is str else as_text(score)))
        for column, values in arm.measures.items():
            values.append(_amount(cells.get(column), column))
        for column, tags in self.tags.items():
            tag = _label(cells.get(column))
            if number == len(tags):
                tags.append(tag)
            elif tag and tag != tags[number]:
                if tags[number]:
                    raise ValueError(f"the case `{case}` has `{tag}` as its `{column}`, and earlier `{tags[number]}`")
                tags[number] = tag

    def _read_score(self, cell: str) -> float:
        if (word := cell.strip().lower()) in _WORDS:
            return _WORDS[word]
        worst, best = self.layout.scale
        if _GROUPED.fullmatch(word) and min(worst, best) <= int(word.replace(",", "")) <= max(worst, best):
            raise ValueError(f"`{word}` may have a decimal mark or a thousands mark. Write it without the comma")
        try:
            share = (float(word.replace(",", ".")) - worst) / (best - worst)
        except ValueError:
            raise ValueError(f"`{_shown(cell)}` is no score. Write a number, pass or fail, or leave it empty") from None
        if not 0 <= share <= 1:
            raise ValueError(
                f"the score {word} is not from {worst:g} to {best:g}. Give its ends with --scale WORST BEST"
            )
        return share


def _shown(cell: Any) -> str:
    return clip(Masker({}).text(as_text(cell), None), 40)


def _label(cell: Any) -> str:
    """Accents may be stored apart from their letters, and still name the same case."""
    return normalize("NFC", cell if type(cell) is str else as_text(cell)).strip()


def _name(cells: dict[str, Any], column: str) -> str:
    if not (name := _label(cells.get(column))):
        raise ValueError(f"`{column}` is blank")
    return name


def _amount(cell: Any, column: str) -> float:
    try:
        if math.isfinite(value := float(cell)):
            return value
    except (TypeError, ValueError, OverflowError):
        pass
    if as_text(cell).strip().lower() in _NOTHING:
        return math.nan
    try:
        return float(read_number(cell, decimal_comma=True))
    except ValueError as error:
        raise ValueError(f"`{_shown(cell)}` in `{column}` cannot be read: {error}") from None


def study_of_table(path: Path, layout: Layout, options: TableOptions) -> Study:
    if not math.isfinite(span := layout.scale[1] - layout.scale[0]) or not span:
        raise BadInput("--scale takes two different numbers: the worst score, then the best.")
    reader = _read(path, layout, options)
    tagged: dict[tuple[str, str], list[int]] = defaultdict(list)
    for name, tags in reader.tags.items():
        for number, tag in enumerate(tags):
            if tag:
                tagged[name, tag].append(number)
    columns = {name: _column(arm) for name, arm in reader.arms.items()}
    baseline, *others = columns
    pairs = [(baseline, arm) for arm in others]
    return Study(path.name, list(reader.numbers), columns, pairs, tagged, layout.cluster)


def _read(path: Path, layout: Layout, options: TableOptions) -> _Reader:
    named = {"--case": layout.case, "--arm": layout.arm, "--score": layout.score, "--cluster": layout.cluster}
    wanted = {column: option for option, column in named.items() if column}
    wanted |= dict.fromkeys(layout.tags, "--tag") | dict.fromkeys(layout.measures, "--measure")
    rows = read_whole_table(path, [*wanted, layout.arm or "arm"], options)
    head = list(islice(rows, _HEAD))
    if not head:
        raise BadInput(f"{path}: the table has no rows.")
    present = list(dict.fromkeys(column for _, cells in head for column in cells))
    if absent := [column for column in wanted if column not in present]:
        raise BadInput(
            *(f"{path}: there is no column `{c}`. Name one with {wanted[c]}. {suggest(c, present)}" for c in absent)
        )
    reader = _Reader(layout, layout.arm or ("arm" if "arm" in present else None))
    for line, cells in chain(head, rows):
        try:
            reader.add(line, cells)
        except ValueError as error:
            raise BadInput(f"{path}:{line}: {error}.") from None
    return reader


@cache
def _letters(passed: int, decided: int, trials: int) -> bytes:
    return b"P" * passed + b"F" * (decided - passed) + b"I" * (trials - decided)


def _column(arm: _Arm) -> Column:
    cases, scores = np.array(arm.cases, dtype=np.intp), np.array(arm.scores)
    present, own = np.unique(cases, return_inverse=True)
    known = ~np.isnan(scores)

    def per_case(chosen: NDArray[np.bool]) -> list[int]:
        return list(np.bincount(own[chosen], minlength=len(present)).tolist())

    decided, trials = per_case(known), np.bincount(own).tolist()
    letters = list(map(_letters, per_case(scores == 1), decided, trials))
    rows: list[Row] = list(letters)
    if np.any(scores[known] % 1):
        rows = list(map(Score, np.bincount(own, np.where(known, scores, 0)).tolist(), decided, trials))
    samples = {}
    for name, column in arm.measures.items():
        values = np.array(column)
        samples[_measure_name(name, arm.measures)] = Samples(cases[~np.isnan(values)], values[~np.isnan(values)])
    return Column(dict(zip(present.tolist(), rows, strict=True)), _summary(letters, rows, samples), samples)


def _measure_name(column: str, columns: Collection[str]) -> str:
    """A column such as `cost_usd` is the cost, which the cost per success and the frontier read."""
    return "cost" if column.lower() in ("cost", "cost_usd", "usd") and "cost" not in columns else column


def _summary(letters: list[bytes], rows: list[Row], samples: dict[str, Samples]) -> ArmSummary:
    counts = Counts.of(letters)
    measures = {name: found for name, each in samples.items() if (found := measure(each.values.tolist()))}
    cost = measures["cost"].total if "cost" in measures and measures["cost"].n == counts.total else None
    per_success = cost / counts.passed if cost is not None and counts.passed else None
    trials, cases = verdict_counts(letters)
    pass_at, pass_all = pass_curves(rows)
    return ArmSummary(
        trials,
        cases,
        pass_rate(rows),
        counts.total,
        counts.undecided,
        measures=measures,
        cost=cost,
        pass_at=pass_at,
        pass_all=pass_all,
        cost_per_success=per_success,
    )
