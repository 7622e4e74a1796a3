"""Reads ratings back from a blind sheet, and measures the agreement in any table of ratings."""

from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from fairtrial.analysis.ratings import Agreement, agreement_of
from fairtrial.errors import BadInput
from fairtrial.judging.blind import BlindOrder
from fairtrial.judging.columns import read_columns
from fairtrial.judging.items import is_label
from fairtrial.store.labels import Label, Level
from fairtrial.text.classes import as_number, classes_of, pass_or_fail
from fairtrial.text.tables import TableOptions


def read_sheet(path: Path, order: BlindOrder, blank: Label, options: TableOptions) -> list[Label]:
    """A label like `blank` for each row with a rating. Raises BadInput if any row is in doubt."""
    labels: dict[str, Label] = {}
    places: dict[str, str] = {}
    for place, row in list(read_columns(path, ("id", "rating"), ("note",), options)):
        opaque, value = row.get("id", "").casefold(), row.get("rating", "")
        if not is_label(value):
            continue
        if opaque not in order:
            raise BadInput(f"{place}: `{opaque}` is no id of this run. Name the run that the sheet was exported from.")
        if opaque in labels:
            raise BadInput(f"{place}: `{opaque}` is rated twice. Each rater has a sheet of their own.")
        case, arm, repeat = order.key(opaque)
        labels[opaque] = replace(blank, case=case, arm=arm, repeat=repeat, value=value, note=row.get("note", ""))
        places.setdefault(value, place)
    if not labels:
        raise BadInput(f"{path}: the column `rating` is blank in every row.")
    _require_one_scale(places, blank.level)
    return list(labels.values())


def _require_one_scale(places: dict[str, str], level: Level | None) -> None:
    """A slip of the finger would otherwise become a class of its own. `places` has each value's first place."""
    if level == "nominal" or all(map(pass_or_fail, places)):
        return
    words = [value for value in places if as_number(value) is None]
    if words and (level or len(words) < len(places) or any(map(pass_or_fail, words))):
        odd = next((word for word in words if not pass_or_fail(word)), words[0])
        raise BadInput(
            f"{places[odd]}: `{odd}` does not fit: ratings are all numbers, or all pass or fail. "
            "If they are categories, add --level nominal."
        )


def table_agreement(path: Path, columns: tuple[str, str, str], level: Level | None, options: TableOptions) -> Agreement:
    """The columns are those of the item, the rater and the rating."""
    units: dict[str, dict[str, str]] = defaultdict(dict)
    places: dict[str, str] = {}
    for place, row in list(read_columns(path, columns, (), options)):
        item, rater, value = (row.get(name, "") for name in columns)
        if is_label(value):
            if not item or not rater or rater.casefold() in units[item]:
                raise BadInput(f"{place}: each rating needs an item and a rater, and each rater rates an item once.")
            units[item][rater.casefold()] = value
            places.setdefault(value, place)
    _require_one_scale(places, level)
    classes = classes_of(places)
    return agreement_of(([classes[value] for value in unit.values()] for unit in units.values()), level)
