"""The one reader of users' tables: CSV, TSV, XLSX, JSON and JSON Lines, streamed row by row.

Cells of a sheet are text, exactly as typed. The caller names the columns that it wants, and those settle
what the file leaves open: the delimiter, which row is the header, and the headers' case and spacing.
"""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import msgspec

from fairtrial.errors import BadInput
from fairtrial.text.files import open_text, read_text
from fairtrial.text.values import parse_json

MAX_LINE = 64 << 20
_HEAD_ROWS = 30
_COMMA_NUMBER = re.compile(r"\s*-?(?:\d{1,3}(?:\.\d{3})+|\d+)(?:,\d+)?\s*")
_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
_SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

Row = tuple[int, dict[str, Any] | str]
"""A row's line, and its cells by column; or, in place of the cells, why it cannot be read."""


class TableOptions(msgspec.Struct, frozen=True, kw_only=True):
    encoding: str | None = None
    """Of a text file that is not UTF-8 or UTF-16, such as `cp1252`."""
    sheet: str | None = None
    """Which sheet of a workbook; needed when more than one has data."""
    decimal: Literal["point", "comma"] | None = None
    """How a text file writes numbers. With `comma`, `1.234,5` is read as `1234.5`."""

    def naming_sheet(self, file: str, sheet: str) -> str:
        import shlex

        return f"`--sheet`, as in `--sheet {shlex.quote(sheet)}`"


def read_table(
    path: Path, wanted: Collection[str] = (), options: TableOptions | None = None, name: str | None = None
) -> Iterator[Row]:
    """Raises BadInput if the file as a whole cannot be read. Blank rows are skipped."""
    naming = options.naming_sheet if options else None
    name, options = name or str(path), options or TableOptions()
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if options.encoding:
        try:
            "".encode(options.encoding)
        except LookupError:
            raise BadInput(f"{name}: there is no encoding `{options.encoding}`. Try `cp1252` or `gbk`.") from None
    if suffix in (".jsonl", ".ndjson"):
        return _json_lines(path, name, options)
    if suffix == ".json":
        return _json_array(path, name, options)
    if suffix in _SHEET_SUFFIXES:
        from fairtrial.text.workbook import sheet_cells

        return _named(sheet_cells(path, name, options.sheet, naming), wanted, name)
    if suffix in _TEXT_SUFFIXES:
        return _delimited(path, name, wanted, options)
    raise BadInput(f"{name}: cannot tell what kind of table this is. Use .csv, .tsv, .xlsx, .json or .jsonl.")


def read_whole_table(
    path: Path, wanted: Collection[str], options: TableOptions | None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """For figures that leaving out a row would bias: one that cannot be read raises BadInput."""
    for line, cells in read_table(path, wanted, options):
        if isinstance(cells, str):
            raise BadInput(f"{path}:{line}: {cells}.")
        yield line, cells


def _lines(stream: io.TextIOWrapper, name: str) -> Iterator[str]:
    for line in iter(partial(stream.readline, MAX_LINE), ""):
        if len(line) == MAX_LINE:
            raise BadInput(f"{name}: a line is over the limit of {MAX_LINE >> 20} MiB.")
        yield line


def _json_lines(path: Path, name: str, options: TableOptions) -> Iterator[Row]:
    with open_text(path, name, options.encoding) as stream:
        for number, line in enumerate(_lines(stream, name), 1):
            try:
                row = parse_json(line)
                yield number, row if isinstance(row, dict) else "the line is not a JSON object"
            except ValueError as error:
                if not line.isspace():
                    yield number, f"the line is not a JSON object: {error}"


def _json_array(path: Path, name: str, options: TableOptions) -> Iterator[Row]:
    text = read_text(path, name, options.encoding)
    try:
        rows = parse_json(text)
    except ValueError as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        place = name + ":" + str(text.encode()[: int(byte[1])].count(b"\n") + 1) if byte else name
        raise BadInput(f"{place}: not valid JSON: {error}. A file of one object a line must end in .jsonl.") from None
    if not isinstance(rows, list):
        raise BadInput(f"{name}: a JSON table must be a list of objects.")
    for number, row in enumerate(rows, 1):
        yield number, row if isinstance(row, dict) else "the item is not a JSON object"


def _delimited(path: Path, name: str, wanted: Collection[str], options: TableOptions) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE)
    with open_text(path, name, options.encoding) as stream:
        lines = _lines(stream, name)
        head = list(islice(lines, _HEAD_ROWS))
        # The first of equally good delimiters wins, so a one-column TSV may hold commas.
        choices = "\t,;|" if ".tsv" in path.name.lower() else ",;\t|"
        delimiter = max(choices, key=lambda choice: _header(list(csv.reader(head, delimiter=choice)), wanted)[1])
        first_rows = list(csv.reader(head, delimiter=delimiter))
        header = first_rows[_header(first_rows, wanted)[0]] if first_rows else []
        # A header typed as `a, b, c` shows that the space belongs to the delimiter.
        spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
        rows = _named(_csv_cells(chain(head, lines), delimiter, spaced, name), wanted, name)
        if options.decimal == "comma":
            rows = map(_with_decimal_points, rows)
        elif delimiter == ";" and options.decimal is None:
            has_commas = any(re.fullmatch(r"-?\d+,\d+", cell) for row in first_rows for cell in row)
            doubtful = re.compile(rf"\s*-?[1-9]\d{{0,2}}[,{'.' * has_commas}]\d{{3}}\s*")
            rows = (_unambiguous(row, wanted, doubtful) for row in rows)
        yield from rows


def _csv_cells(lines: Iterable[str], delimiter: str, spaced: bool, name: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(
            f"{name}:{line}: the quotes in this row do not pair up ({error}). "
            'Put the whole cell in quotes, and write a quote inside it as "".'
        ) from None


def _folded(header: str) -> str:
    return re.sub(r"[\s_-]+", "_", header.strip().strip('"').casefold())


def _header(rows: list[list[str]], wanted: Collection[str]) -> tuple[int, tuple[int, int]]:
    """Which row is the header, and how good a one it is: the wanted columns that it has, then its width."""
    names = {_folded(name) for name in wanted}
    scores = [(len(names & {_folded(cell) for cell in row}), sum(bool(cell.strip()) for cell in row)) for row in rows]
    found = max((score[0] for score in scores), default=0)
    best = next((index for index, score in enumerate(scores) if score[0] == found and score[1]), 0)
    return best, scores[best] if scores else (0, 0)


def _named(rows: Iterator[tuple[int, list[str]]], wanted: Collection[str], name: str) -> Iterator[Row]:
    head = list(islice(rows, _HEAD_ROWS))
    if not head:
        return
    start = _header([cells for _, cells in head], wanted)[0]
    line, header = head[start]
    typed = [cell.strip() for cell in header]
    spelling = {_folded(column): column for column in wanted if column not in typed}
    columns = [cell if cell in wanted else spelling.get(_folded(cell), cell) for cell in typed]
    while columns and not columns[-1]:
        columns.pop()
    if len(set(filter(None, columns))) < len(list(filter(None, columns))):
        twice = next(column for column in columns if column and columns.count(column) > 1)
        raise BadInput(f"{name}:{line}: there are two columns named `{twice}`. Rename one.")
    width = len(columns)
    for line, cells in chain(head[start + 1 :], rows):
        if not "".join(cells).strip() or cells == header:
            continue
        if len(cells) == width:
            row = dict(zip(columns, cells, strict=True))
        elif len(cells) > len(header) and "".join(cells[len(header) :]).strip():
            yield line, f"the row has {len(cells)} cells and the header {width}. Quote a cell that holds the delimiter"
            continue
        else:
            # Editors drop the empty cells at the end of a row.
            row = dict(zip(columns, chain(cells, [""] * width), strict=False))
        row.pop("", None)
        yield line, row


def _with_decimal_points(row: Row) -> Row:
    line, cells = row
    if isinstance(cells, str):
        return row
    return line, {
        column: cell.replace(".", "").replace(",", ".") if _COMMA_NUMBER.fullmatch(cell) else cell
        for column, cell in cells.items()
    }


def _unambiguous(row: Row, wanted: Collection[str], doubtful: re.Pattern[str]) -> Row:
    line, cells = row
    for column in wanted:
        if isinstance(cells, dict) and doubtful.fullmatch(cell := cells.get(column, "")):
            return line, (
                f"`{cell}` in the column `{column}` may have a decimal mark or a thousands mark. "
                "Save the file with commas between its cells, or say which it is: "
                "`decimal: comma` or `decimal: point` in a suite, `--decimal` for `compare`"
            )
    return row
