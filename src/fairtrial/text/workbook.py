"""The cells of a workbook, as the text that a spreadsheet shows."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from fairtrial.errors import BadInput, suggest

MAX_UNPACKED = 1 << 30
_PERCENT_OR_ZEROS = re.compile(rb'numFmtId="(9|10)"|formatCode="(00+|[^"]*%[^"]*)"')

Naming = Callable[[str, str], str]
"""Given a file and a sheet, says how this user can ask for that sheet."""


def sheet_cells(path: Path, name: str, title: str | None, naming: Naming | None) -> Iterator[tuple[int, list[str]]]:
    """Each row's number and cells. A cell that is merged downwards stands in all of its rows."""
    merges = path.suffix.lower() != ".ods"
    try:
        sheet = _sheet(path, name, title, naming, merges)
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise BadInput(f"{name}: cannot be read as a workbook: {error}.") from None
    if sheet is None:
        return
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    if _shows_other_digits(path):
        _restore_typed(path, name, sheet.name, rows)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    for number, cells in enumerate(rows, 1):
        yield number, [_text(cell) for cell in cells]


def _sheet(path: Path, name: str, title: str | None, naming: Naming | None, merges: bool) -> CalamineSheet | None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise BadInput(f"{name}: the workbook unpacks to more than {MAX_UNPACKED >> 20} MiB.")
    book = CalamineWorkbook.from_path(path)
    if title and title not in book.sheet_names:
        raise BadInput(f"{name}: there is no sheet `{title}`. {suggest(title, book.sheet_names)}")
    titles = [title] if title else [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
    filled = [sheet for one in titles if (sheet := book.get_sheet_by_name(one, load_merged_cells=merges)).height]
    if len(filled) > 1:
        advice = f"Name one with {naming(name, filled[0].name)}" if naming else "Save the right one by itself"
        raise BadInput(f"{name}: several sheets hold data ({', '.join(one.name for one in filled)}). {advice}.")
    return filled[0] if filled else None


def _shows_other_digits(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "xl/styles.xml" in archive.namelist() and bool(_PERCENT_OR_ZEROS.search(archive.read("xl/styles.xml")))


def _restore_typed(path: Path, name: str, title: str, rows: list[list[Any]]) -> None:
    """`19%` and `00742` are stored as 0.19 and 742 with a format, which only the slower openpyxl reads."""
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheet = openpyxl.load_workbook(file, read_only=True, keep_links=False)[title]
            sheet.reset_dimensions()
            for row, cells in zip(rows, sheet.iter_rows(), strict=False):
                for column, (value, cell) in enumerate(zip(row, cells, strict=False)):
                    if type(value) in (int, float):
                        row[column] = _typed(value, cell.number_format or "")
    except Exception as error:  # openpyxl has no error type of its own for a part that it cannot read.
        raise BadInput(f"{name}: its number formats cannot be read: {error}. Save it again, or as CSV.") from None


def _typed(number: float, form: str) -> str:
    if "%" in re.sub(r'"[^"]*"|[\\_].', "", form):
        return f"{number * 100:.15g}%"
    return _text(number).zfill(len(form) if re.fullmatch("00+", form) and number % 1 == 0 else 0)


def _text(cell: Any) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, bool):
        return "true" if cell else "false"
    # Spreadsheets show 15 digits; the rest is the noise of binary fractions.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)
