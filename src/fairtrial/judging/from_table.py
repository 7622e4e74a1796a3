"""A calibration from a table with a row for each item and judge."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from fairtrial.errors import BadInput
from fairtrial.judging.calibration import Report, cards
from fairtrial.judging.columns import read_columns
from fairtrial.judging.items import Item, Scheme, is_label
from fairtrial.text.classes import as_number
from fairtrial.text.replies import UnreadableReply, read_object
from fairtrial.text.tables import TableOptions
from fairtrial.text.values import as_text

_OUTPUTS = (("output_1", "output_2"), ("output",))


class Columns(Struct, frozen=True, kw_only=True):
    item: str
    label: str
    verdict: str
    swapped: str | None = None
    by: str | None = None
    lengths: tuple[str, ...] = ()
    """The output, or the two outputs, or their lengths."""


def calibrate_table(
    path: Path, columns: Columns, passing: Collection[str], threshold: float | None, options: TableOptions
) -> Report:
    if columns.label in (columns.verdict, columns.swapped):
        raise BadInput(f"`{columns.label}` cannot be both the label and the verdict: it would agree with itself.")
    by_judge, unlabelled = _read(path, columns, options)
    items = [item for found in by_judge.values() for item in found]
    if not items:
        raise BadInput(f"{path}: no row has a label in the column `{columns.label}`.")
    scheme = Scheme(items, passing, threshold)
    scheme.apply(items)
    labels = f"labels from the column `{columns.label}`"
    return Report(source=str(path), labels=labels, unlabelled=unlabelled, judges=cards(by_judge, scheme))


def _read(path: Path, columns: Columns, options: TableOptions) -> tuple[dict[str, list[Item]], int]:
    named = (columns.item, columns.label, columns.verdict, columns.swapped, columns.by, *columns.lengths)
    guessed = [] if columns.lengths else [name for names in _OUTPUTS for name in names]
    rows = list(read_columns(path, list(filter(None, named)), guessed, options))
    if (last := rows[-1][1].get(columns.item, "")).casefold() in ("total", "totals", "average", "mean"):
        raise BadInput(f"{rows[-1][0]}: the last row is `{last}`, which would count as an item. Remove it.")
    lengths = columns.lengths or next((names for names in _OUTPUTS if rows[0][1].keys() >= set(names)), ())
    are_counts = bool(columns.lengths) and all(
        as_number(row.get(n, "")) is not None for _, row in rows for n in lengths
    )
    by_judge: dict[str, dict[str, Item]] = defaultdict(dict)
    unlabelled = 0
    for place, row in rows:
        name, judge = row.get(columns.item), row.get(columns.by) if columns.by else columns.verdict
        if not is_label(label := row.get(columns.label, "")):
            unlabelled += 1
            continue
        if not name or not judge:
            raise BadInput(f"{place}: the column `{columns.by if name else columns.item}` is blank.")
        if name in by_judge[judge]:
            hint = (
                "Keep one row for it." if columns.by else "If the rows are of different judges, name that column: --by."
            )
            raise BadInput(f"{place}: the item `{name}` is there twice, and would count twice. {hint}")
        swapped = _verdict(row.get(columns.swapped, "")) if columns.swapped else None
        item = by_judge[judge][name] = Item(name, name, label, _verdict(row.get(columns.verdict, "")), swapped)
        if lengths:
            first, *second = ((as_number(row[n]) or 0) if are_counts else len(row.get(n, "")) for n in lengths)
            item.length = first - sum(second)
    return {judge: list(items.values()) for judge, items in by_judge.items()}, unlabelled


def _verdict(cell: str) -> str:
    """A cell may hold the judge's whole reply."""
    if "{" not in cell:
        return cell
    key = "score" if '"score"' in cell else "answer"
    try:
        return as_text(read_object(cell, [key])[key])
    except UnreadableReply:
        return ""
