"""Reads named columns of a table of labels. A row that cannot be read is an error: leaving it out would bias them."""

from collections.abc import Collection, Iterator
from pathlib import Path

from fairtrial.errors import BadInput, suggest
from fairtrial.text.tables import TableOptions, read_whole_table
from fairtrial.text.values import as_text


def read_columns(
    path: Path, needed: Collection[str], optional: Collection[str] = (), options: TableOptions | None = None
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place, and those of the cells that it has, as text."""
    wanted, seen = [*needed, *optional], set[str]()
    for line, row in read_whole_table(path, wanted, options):
        seen.update(row)
        # A JSON row may leave out a value that it lacks, so only the end shows that a column is nowhere.
        yield f"{path}:{line}", {name: as_text(row[name]).strip() for name in wanted if name in row}
    if not seen:
        raise BadInput(f"{path}: the table has no rows.")
    if absent := [name for name in needed if name not in seen]:
        raise BadInput(*(f"{path}: there is no column `{name}`. {suggest(name, sorted(seen))}" for name in absent))
