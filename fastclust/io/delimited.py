"""CSV, TSV and other separated text. The top of the file shows how; pandas parses the rest."""

import csv
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import Any, NamedTuple, TextIO

import pandas as pd

from fastclust.io import headings, spelling
from fastclust.io.header import HEAD_ROWS, Header, find_header
from fastclust.io.options import ReadOptions
from fastclust.io.sheet import Sheet, from_grid
from fastclust.io.text import FilePath, is_gzipped, open_text

MAX_COLUMNS = 200_000
MAX_LINE_CHARACTERS = 64 << 20
# Short rows are padded to the longest, so a ragged file may grow to this many cells per byte.
_MAX_CELLS_PER_BYTE = 100
_HEAD_CHARACTERS = 16_000
_HEAD_MIN_ROWS = 12
_WIDE = 100  # columns
_SEPARATOR_LINE = re.compile(r'"?sep=([ -~\t])"?\s*')
_ARCHIVE_NAME = re.compile(r"_(TRAIN|TEST)(?i:(\.tsv|\.txt)?(\.gz)?)$")
_MAX_CLASS = 1000
_PLAIN_INTEGER = re.compile(r"|0|-?[1-9]\d{0,14}")


def read_delimited(path: FilePath, options: ReadOptions) -> Sheet:
    with open_text(path, options.encoding) as stream:
        _refuse_nul(stream, options.encoding)
        lines = _head(stream)
        separator = options.separator or _find_separator(lines, options)
        rows = list(_split(lines, separator))
        header = find_header(rows, options, loose=separator == " ")
        body = [[cell.strip() for cell in row] for row in rows[header.start :] if any(row)]
        decimal = options.decimal or _find_decimal(body, separator, rows, header)
        dialect = _dialect(lines, body, header, separator, decimal)
        if not dialect.gaps_by_column and (
            len(body) < len(rows) - header.start or _ends_blank(stream)
        ):
            dialect = dialect._replace(gaps_by_column=True)
        width = max([header.width, *map(len, body)])
        grid = _parse(path, stream, dialect, width, options) if width <= header.width + 1 else None
        if grid is None:
            # One spare column, as pandas counts the "#" of a comment as a cell of its own.
            width = max(width, _measure(stream, separator, header.start)) + 1
            grid = _parse(path, stream, dialect, width, options)
        if grid is None:
            raise ValueError("its rows cannot be split into cells; look for a stray quote")
    sheet = from_grid(grid, header, options, decimal=decimal, separator=separator)
    if not sheet.named and _ARCHIVE_NAME.search(str(path)) and _starts_with_classes(sheet):
        sheet.label_hint = sheet.names[0]
    return sheet


def _starts_with_classes(sheet: Sheet) -> bool:
    """The UCR archive puts each series' class before its values."""
    if len(sheet.names) < 3 or sheet.names[0] not in sheet.numeric:
        return len(sheet.names) >= 3
    values = sheet.matrix(sheet.names[:1])
    return bool((values == values.round()).all() and abs(values).max() <= _MAX_CLASS)


def _refuse_nul(stream: TextIO, encoding: str) -> None:
    """pandas before 3.1 ends a cell at a NUL, and so would read a damaged number as another."""
    source: Any = stream.buffer if encoding == "utf-8" else stream
    nul = b"\0" if encoding == "utf-8" else "\0"
    while (chunk := source.read(1 << 18)) and nul not in chunk:
        pass
    stream.seek(0)
    if chunk:
        lines = iter(lambda: source.readline(MAX_LINE_CHARACTERS), nul[:0])
        number = next(number for number, line in enumerate(lines, 1) if nul in line)
        raise ValueError(
            f"line {number} holds a NUL byte, so this is not plain text; "
            "if it is UTF-16, use --encoding utf-16"
        )


def _ends_blank(stream: TextIO) -> bool:
    size = stream.buffer.seek(0, os.SEEK_END)
    stream.buffer.seek(max(size - 3, 0))
    return stream.buffer.read().endswith((b"\n\n", b"\n\r\n"))


def _head(stream: TextIO) -> list[str]:
    lines: list[str] = []
    size = 0
    while len(lines) < _HEAD_MIN_ROWS or (len(lines) < HEAD_ROWS and size < _HEAD_CHARACTERS):
        line = stream.readline(MAX_LINE_CHARACTERS)
        if not line:
            break
        if len(line) == MAX_LINE_CHARACTERS:
            raise ValueError(f"line {len(lines) + 1} is longer than {len(line):,} characters")
        lines.append(line)
        size += len(line)
    return lines


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = map(_single_spaced, lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if len(row) > MAX_COLUMNS:
                raise ValueError(f"line {reader.line_num} has more than {MAX_COLUMNS:,} cells")
            yield row
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}; look for a stray quote") from None


def _single_spaced(line: str) -> str:
    """The line with spaces for tabs, and the ``#`` of a comment joined to its first word."""
    line = line.replace("\t", " ").strip(" \n")
    return re.sub(r'^# +([^ "]+)', r'"# \1"', line) if line.startswith("#") else line


def _find_separator(lines: list[str], options: ReadOptions) -> str:
    """The separator that leaves the most text in cells that are numbers."""
    if lines and (declared := _SEPARATOR_LINE.fullmatch(lines[0])):
        return declared[1]
    sample = [line[:300] for line in lines if line.strip(" \t\n;,|")][-20:]

    def merit(separator: str) -> int:
        rows = [row for row in _split(sample, separator) if len(row) > 1]
        if 2 * len(rows) < len(sample):
            return 0
        cells = [cell.strip() for row in rows for cell in row]
        if separator == " " and any(re.search("[\t;|,]", line) for line in sample):
            split_wholly = sum(map(spelling.is_word, cells)) <= len(rows[0])
            cells = cells if split_wholly else []
        return sum(len(cell) for cell in cells if spelling.is_number(cell))

    bare_commas_are_decimal = options.decimal == "," and '"' not in "".join(sample)
    best = max("\t;| " if bare_commas_are_decimal else "\t;|, ", key=merit)
    if merit(best):
        return best
    return "," if "," in "".join(sample) and not bare_commas_are_decimal else "\t"


def _find_decimal(
    body: list[list[str]], separator: str, rows: list[list[str]], header: Header
) -> str | None:
    above = rows[header.start - 1] if header.start else []
    if separator == "," and header.width == 2:
        lines = [",".join(row) for row in body]
        one_column = len(above) == 1 or (
            header.names is None and any(re.match(r"-0,|-?\d+,0\d", line) for line in lines)
        )
        if one_column and all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines):
            raise ValueError(
                "this looks like one column, so its commas could be separators or decimal marks; "
                "say which with --decimal . or --decimal ,"
            )
    usual = "," if separator == ";" else "."
    mark = spelling.decimal_mark(chain.from_iterable(body), usual)
    return mark or (usual if any(usual in cell for row in body for cell in row) else None)


class _Dialect(NamedTuple):
    """What pandas needs to know. Each option that slows it is set only if the head calls for it."""

    settings: dict[str, Any]
    worded: set[int]  # The columns in which "NA" is a word like any other.
    gaps_by_column: bool  # False until a worded column may have one: it slows a wide table.

    def gaps(self, width: int) -> Any:
        if not self.gaps_by_column:
            return spelling.COMMON_GAPS
        return {at: [""] if at in self.worded else spelling.COMMON_GAPS for at in range(width)}


def _dialect(
    lines: list[str], body: list[list[str]], header: Header, separator: str, decimal: str | None
) -> _Dialect:
    columns = list(zip_longest(*body[:50], fillvalue=""))
    names = (header.names or [])[: len(columns)]
    worded = {at for at, column in enumerate(columns) if not spelling.holds_numbers(column)}
    worded.update(
        at
        for at, name in enumerate(names)
        if headings.names_row(name) and not all(map(_PLAIN_INTEGER.fullmatch, columns[at]))
    )
    settings = {
        "sep": r"\s+" if separator == " " else separator,
        "decimal": "," if decimal == "," and separator != "," else ".",
        "skiprows": header.start,
        "skipinitialspace": any(f"{separator} " in line for line in lines),
        "dtype": {at: str for at in worded if any(map(spelling.is_number, columns[at]))} or None,
    }
    # With its first cell kept as a word, a row of "NaN" is not taken for an empty row.
    worded.add(0)
    gapped = any(spelling.is_gap(cell) for at in worded for cell in columns[at]) if body else True
    return _Dialect(settings, worded, gapped or len(columns) < _WIDE)


def _parse(
    path: FilePath, stream: TextIO, dialect: _Dialect, width: int, options: ReadOptions
) -> pd.DataFrame | None:
    """Every row below the header, the empty ones too; None if one is wider than ``width``."""
    stream.seek(0)
    # Given a path, pandas reads on several threads.
    source = stream if is_gzipped(path) or options.encoding != "utf-8" else os.path.abspath(path)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            grid = pd.read_csv(
                source,
                header=None,
                names=range(width),
                compression=None,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=dialect.gaps(width),
                **dialect.settings,
            )
    except pd.errors.ParserError as error:
        if unclosed := re.search(r"inside string starting at row (\d+)", str(error)):
            raise ValueError(
                f"row {int(unclosed[1]) + 1} opens a quote that never closes"
            ) from None
        return None
    if not dialect.gaps_by_column and any(grid[at].hasnans for at in dialect.worded):
        return _parse(path, stream, dialect._replace(gaps_by_column=True), width, options)
    return grid


def _measure(stream: TextIO, separator: str, start: int) -> int:
    """The width of the longest row, if the others can be padded to it."""
    stream.seek(0)
    widths = [len(row) for row in _split(stream, separator)][start:]
    width = max(widths, default=0)
    if width * len(widths) > max(10**7, _MAX_CELLS_PER_BYTE * stream.buffer.tell()):
        raise ValueError(
            f"row {start + widths.index(width) + 1} has {width:,} cells, far more than the rest; "
            "save series of such different lengths as a long table"
        )
    return width
