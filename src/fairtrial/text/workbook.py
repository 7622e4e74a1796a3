"""The cells of a workbook, as the text that a spreadsheet shows."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from fairtrial.errors import BadInput, suggest

MAX_UNPACKED = 1 << 30


def sheet_cells(path: Path, name: str, title: str | None) -> Iterator[tuple[int, list[str]]]:
    """Each row's number and cells. A cell that is merged downwards stands in all of its rows."""
    merges = path.suffix.lower() != ".ods"
    try:
        sheet = _sheet(path, name, title, merges)
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise BadInput(f"{name}: cannot be read as a workbook: {error}.") from None
    if sheet is None:
        return
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    for number, cells in enumerate(rows, 1):
        yield number, [_text(cell) for cell in cells]


def _sheet(path: Path, name: str, title: str | None, merges: bool) -> CalamineSheet | None:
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
        raise BadInput(
            f"{name}: several sheets hold data ({', '.join(s.name for s in filled)}). Name one with `sheet`."
        )
    return filled[0] if filled else None


def _text(cell: Any) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, bool):
        return "true" if cell else "false"
    # Spreadsheets show 15 digits; the rest is the noise of binary fractions.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)
