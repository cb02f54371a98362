"""Excel workbooks, through python-calamine."""

import re
import zipfile
import zlib
from typing import Any

import pandas as pd

from fastclust.io import spelling
from fastclust.io.header import HEAD_ROWS, find_header
from fastclust.io.options import ReadOptions
from fastclust.io.sheet import Sheet, from_grid
from fastclust.io.text import (
    MAX_UNPACKED_BYTES,
    FilePath,
    gist,
    listed,
    needs_formats_extra,
    shorten,
)

MAX_CELLS = 50_000_000
_CELL_ADDRESS = re.compile(rb"""\sr=["']([A-Za-z]+)(\d+)["']""")


def read_workbook(path: FilePath, options: ReadOptions) -> Sheet:
    name, rows, n_sheets = _choose_sheet(path, options.sheet)
    top = [[_text(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    margin = min((at for row in top for at, cell in enumerate(row) if cell), default=0)
    header = find_header([row[margin:] for row in top], options)
    grid = pd.DataFrame(
        [[_content(cell) for cell in row[margin:]] for row in rows[header.start :]],
        columns=range(len(rows[0]) - margin),
    )
    texts = [cell for row in rows[header.start : HEAD_ROWS] for cell in row if type(cell) is str]
    decimal = options.decimal or spelling.decimal_mark(texts, usual=".")
    sheet = from_grid(grid, header, options, decimal=decimal)
    if n_sheets > 1:
        sheet.notes.append(f"Read the sheet {shorten(name)}; --sheet chooses another.")
    return sheet


def _choose_sheet(path: FilePath, wanted: str | None) -> tuple[str, list[list[Any]], int]:
    """The sheet asked for, or else the only one that holds a table of numbers."""
    sheets = _load(path, wanted)
    counts = {name: _rows_with_numbers(rows) for name, rows in sheets.items()}
    if not any(counts.values()):
        raise ValueError("no row of numbers was found")
    tables = [name for name, count in counts.items() if count >= min(3, max(counts.values()))]
    if len(tables) > 1:
        raise ValueError(f"several sheets hold numbers ({listed(tables)}); choose one with --sheet")
    return tables[0], sheets[tables[0]], len(sheets)


def _load(path: FilePath, wanted: str | None) -> dict[str, list[list[Any]]]:
    with needs_formats_extra("Excel"):
        import python_calamine as calamine

    damage = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
    with open(path, "rb") as file:
        try:
            if zipfile.is_zipfile(file):
                _check_size(zipfile.ZipFile(file))
            file.seek(0)
            book = calamine.CalamineWorkbook.from_filelike(file)
            if wanted is not None and wanted not in book.sheet_names:
                names = listed(book.sheet_names)
                raise ValueError(f"there is no sheet {shorten(wanted)}; it has {names}")
            return {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in (book.sheet_names if wanted is None else [wanted])
            }
        except (*damage, OSError) as error:
            raise ValueError(f"damaged, or not a workbook ({gist(error)})") from None


def _check_size(archive: zipfile.ZipFile) -> None:
    """A sheet is held as a full rectangle, so one far-off cell could take all memory."""
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError(f"unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB; save it as CSV")
    for member in archive.namelist():
        if "worksheets/" not in member:
            continue
        n_rows = n_columns = 0
        for address in _CELL_ADDRESS.finditer(archive.read(member)):
            n_columns = max(n_columns, _column_number(address[1]))
            n_rows = max(n_rows, int(address[2][:12]))
        if n_rows * n_columns > MAX_CELLS:
            raise ValueError(
                f"a sheet spans {n_rows:,} rows by {n_columns:,} columns; "
                f"the limit is {MAX_CELLS:,} cells"
            )


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters[:8].upper():
        number = 26 * number + letter - ord("A") + 1
    return number


def _rows_with_numbers(rows: list[list[Any]]) -> int:
    return sum(any(spelling.is_number(_text(cell)) for cell in row) for row in rows[:HEAD_ROWS])


def _content(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell.strip() or None
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _text(cell: Any) -> str:
    return cell.strip() if isinstance(cell, str) else str(_content(cell))
