"""Where the names and the data begin, among the first rows of a text file or a worksheet."""

import re
from collections import Counter
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from fastclust.io import headings
from fastclust.io.options import ReadOptions
from fastclust.io.spelling import is_number, is_word, to_number

HEAD_ROWS = 300
REMARK = re.compile(r"#\s|```")
_UNIT = re.compile(r"|[-–]|\(\D.*\)|\[.*\]")


class Header(NamedTuple):
    names: list[str] | None
    start: int  # The position of the first row of data.
    width: int  # The number of columns that the table is meant to have.


def find_header(cells: list[list[str]], options: ReadOptions, *, loose: bool = False) -> Header:
    """Tell titles, column names and data apart.

    ``loose`` is for cells split at blanks, where a title falls into as many cells as it has words.
    """
    rows = [[] if at in options.ignore_rows else _trimmed(row) for at, row in enumerate(cells, 1)]
    if not any(rows):
        raise ValueError("the file is empty")
    body = [row for row in rows if any(map(is_number, row)) and not _is_remark(row)]
    if not body:
        raise ValueError("no row of numbers was found")
    width = Counter(map(len, reversed(body))).most_common(1)[0][0]
    numeric = [_mostly_numbers(column) for column in zip_longest(*body[-30:], fillvalue="")]
    shape = _Shape(numeric, width, loose)

    first_data = next((at for at, row in enumerate(rows) if shape.is_data(row)), None)
    above = rows[: rows.index(body[0]) + 1 if first_data is None else first_data]
    at = None if options.header is False else shape.best_names(above)
    if at is None:
        at = next((at for at, row in enumerate(rows) if not shape.is_title(row)), len(above))
        if options.header is False or not (options.header or _is_numbered(rows, at)):
            return Header(None, at, width)
    names, start = _uncommented(rows[min(at, len(rows) - 1)]), at + 1
    while start < len(above) and all(map(_UNIT.fullmatch, rows[start])):
        start += 1
    if len(names) == width - 1 and _starts_with_row_names(rows[start:], width):
        names = ["", *names]
    return Header(names, start, max(width, len(names)))


class _Shape(NamedTuple):
    """What the rows of data look like."""

    numeric: list[bool]
    width: int
    loose: bool

    def amounts(self, row: list[str]) -> list[str]:
        return [cell for cell, numeric in zip(row, self.numeric, strict=False) if numeric and cell]

    def is_data(self, row: list[str]) -> bool:
        amounts = self.amounts(row)
        return (
            _filled(row) >= min(3, self.width)
            and not _is_remark(row)
            and any(map(is_number, amounts))
            and not any(map(is_word, amounts))
        )

    def is_title(self, row: list[str]) -> bool:
        if not row or _is_remark(row):
            return True
        if self.loose and is_word(row[0]) and 2 * sum(map(is_word, row)) > len(row):
            return len(row) != self.width
        return len(row) == 1 and self.width > 1 and is_word(row[0])

    def could_be_names(self, row: list[str]) -> bool:
        row = _uncommented(row)
        if len(row) < min(2, self.width) or (self.loose and len(row) > len(self.numeric)):
            return False
        if self.loose and len(row) < self.width - 1:
            return False
        amounts = self.amounts(row)
        numbers = [cell for cell in amounts if is_number(cell)]
        if not any(map(is_word, amounts or row)):
            return False
        return 2 * len(numbers) < max(len(amounts), 1) or (
            not is_number(row[0]) and (len(numbers) >= 3 or numbers[0].isdigit()) and _rise(numbers)
        )

    def best_names(self, rows: list[list[str]]) -> int | None:
        """The fullest row of words; of equals, the first after the last empty row."""

        def merit(at: int) -> tuple:
            row = _uncommented(rows[at])
            fits, plain = len(row) <= self.width, not _is_remark(rows[at])
            full = min(_filled(row) + (not row[0]), self.width)
            variety = len(set(row)) == len(row)
            return plain, full, fits, variety, rows[:at].count([]), -at if plain else at

        return max(
            (at for at, row in enumerate(rows) if self.could_be_names(row)), key=merit, default=None
        )


def _is_numbered(rows: list[list[str]], at: int) -> bool:
    """Whether a row of numbers names the columns, as in ``,0,1,2`` or ``country,1990,1991``."""
    below = [[cell for cell in row if is_number(cell)] for row in rows[at + 1 : at + 30] if row]
    if not below:
        return False
    corner, numbers = rows[at][0], [cell for cell in rows[at] if is_number(cell)]
    if not numbers or not _rise(numbers):
        return False
    if is_word(corner) and headings.names_row(corner) and corner.isalpha():
        return all(row[:1] != [corner] for row in rows[at + 1 :])
    if not corner and numbers[0] == "0" and _steps_evenly(numbers):
        return True
    if len(numbers) < (2 if numbers[0] == "0" else 3) or len(below) < 3:
        return False
    if not _steps_evenly(numbers) or (len(below[0]) > 2 and _steps_evenly(below[0])):
        return False
    whole_below = np.mean([cell.lstrip("-").isdigit() for row in below for cell in row] or [True])
    if all(map(str.isdigit, numbers)) and whole_below < 0.1:
        return True
    if len(numbers) >= 8 or (len(numbers) >= 3 and re.fullmatch(r"0|(19|20)\d\d", numbers[0])):
        raise ValueError(
            f"row {at + 1} counts upwards, so it could be column names or data; "
            "say which with --header or --no-header"
        )
    return False


def _starts_with_row_names(rows: list[list[str]], width: int) -> bool:
    """R, and pandas as it prints, write no heading above the row names."""
    firsts = [row[0] for row in rows if row]
    counted = any(firsts == [str(at + first) for at in range(len(firsts))] for first in (0, 1))
    return all(len(row) <= width for row in rows) and (
        counted or (all(map(is_word, firsts)) and len(set(firsts)) == len(firsts))
    )


def _steps(numbers: list[str]) -> list[float]:
    values = [to_number(cell, "," if "," in cell else ".") or 0.0 for cell in numbers]
    return [after - before for before, after in pairwise(values)]


def _rise(numbers: list[str]) -> bool:
    return all(step > 0 for step in _steps(numbers))


def _steps_evenly(numbers: list[str]) -> bool:
    steps = _steps(numbers)
    return all(abs(step - steps[0]) <= 1e-6 * abs(step) for step in steps)


def _mostly_numbers(column: tuple[str, ...]) -> bool:
    return sum(map(is_number, column)) >= max(1, sum(map(is_word, column)))


def _is_remark(row: list[str]) -> bool:
    return bool(REMARK.match(row[0])) or row[0].endswith(":") or row[0].startswith("sep=")


def _uncommented(row: list[str]) -> list[str]:
    """``numpy.savetxt`` writes ``# `` before the names."""
    return [row[0].removeprefix("# "), *row[1:]] if row else row


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")
