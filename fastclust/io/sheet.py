"""A grid of cells with column names: what every tabular format is read into."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fastclust.io import headings, spelling
from fastclust.io.header import REMARK, Header
from fastclust.io.options import ReadOptions
from fastclust.io.text import listed, shorten

_SAMPLE_ROWS = 100
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


@dataclass
class Sheet:
    """Cells whose index holds the row numbers that messages give."""

    cells: pd.DataFrame
    options: ReadOptions
    named: bool = True
    decimal: str | None = None  # The mark that the top of the file shows.
    width: int | None = None  # Cells beyond this many columns stick out of the table.
    separator: str | None = None
    label_hint: str | None = None  # The column in which the format keeps its classes.
    notes: list[str] = field(default_factory=list)

    @cached_property
    def names(self) -> list[str]:
        return self.cells.columns.tolist()

    @cached_property
    def dtypes(self) -> dict[str, Any]:
        return dict(zip(self.names, self.cells.dtypes.tolist(), strict=True))

    @cached_property
    def empty_columns(self) -> set[str]:
        top_is_blank = self.cells[:1].isna().to_numpy()[0]
        if not top_is_blank.any():
            return set()
        blank = self.cells.loc[:, top_is_blank].isna().all()
        return set(blank.index[blank])

    @cached_property
    def typed(self) -> set[str]:
        """The columns that the parser or the format already gives as numbers."""
        return {name for name, dtype in self.dtypes.items() if dtype.kind in "iuf"}

    @cached_property
    def numeric(self) -> list[str]:
        """The columns that are meant to hold numbers."""
        filled = [name for name in self.names if name not in self.empty_columns]
        return [name for name in filled if name in self.typed or self._spells_numbers(name)]

    def find(self, column: str | int) -> str:
        """The column with this heading, or at this position counted from 1."""
        wanted = str(column)
        if wanted in self.cells.columns:
            return wanted
        for name in self.names:
            if headings.folded(name) == headings.folded(wanted):
                return name
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return self.names[int(wanted) - 1]
        raise ValueError(f"there is no column {shorten(wanted)}; it has {listed(self.names)}")

    def place(self, position: int, name: str) -> str:
        column = shorten(name) if self.named else name
        return f"row {self.cells.index[position]}, column {column}"

    def matrix(self, names: Sequence[str]) -> np.ndarray:
        """These columns as floats, with NaN for gaps. float32 is kept if all of them are."""
        chosen = self.cells if list(names) == self.names else self.cells[list(names)]
        if spelled := [name for name in names if name not in self.typed]:
            chosen = chosen.copy(deep=False)
            for name in spelled:
                chosen[name] = self._parse(name)
        dtypes = set(chosen.dtypes.tolist() if spelled else map(self.dtypes.get, names))
        single = dtypes <= {np.dtype(np.float32)}
        if not all(isinstance(dtype, np.dtype) for dtype in dtypes):
            chosen = chosen.astype(np.float64)  # Nullable columns give NaN only this way.
        return chosen.to_numpy(np.float32 if single else np.float64)

    def blanks(self, names: list[str]) -> np.ndarray:
        """Which cells of these columns are empty or plainly say that they are."""
        cells = self.cells[names]
        blank = cells.isna().to_numpy()
        if self.typed.issuperset(names):
            return blank
        return blank | cells.isin(spelling.COMMON_GAPS).to_numpy()

    def require_rectangle(self) -> None:
        if self.width in (None, len(self.names)):
            return
        sticks_out = self.cells.iloc[:, self.width :].notna().any(axis=1)
        if sticks_out.any():
            raise ValueError(
                f"row {sticks_out.idxmax()} has more than the table's {self.width} columns; "
                "if each row is a series of its own length, use --layout wide"
            )

    def _spells_numbers(self, name: str) -> bool:
        column = self.cells[name]
        if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
            return False
        column = column.dropna() if column.hasnans else column
        sample = column.iloc[:: max(1, len(column) // _SAMPLE_ROWS)]
        return spelling.holds_numbers(str(cell).strip() for cell in sample.tolist())

    def _parse(self, name: str) -> np.ndarray:
        column = self.cells[name]
        if column.dtype.kind == "O" and self.decimal != "," and self.separator != ";":
            with suppress(ValueError, TypeError, OverflowError):
                return column.mask(column.isin(spelling.COMMON_GAPS)).to_numpy(np.float64)
        codes, distinct = pd.factorize(column)
        cells = distinct.tolist()
        texts = [cell for cell in cells if isinstance(cell, str)]
        point = self.options.decimal or self._decimal_mark(texts, name)
        values = [_value(cell, point) for cell in cells]
        if None in values:
            bad = values.index(None)
            position = int(np.argmax(codes == bad))
            raise ValueError(
                f"{self.place(position, name)}: {shorten(cells[bad])} is not a number; correct "
                f"it, or use --ignore-rows {self.cells.index[position]} or --columns"
            )
        return np.array([*values, np.nan])[codes]

    def _decimal_mark(self, texts: list[str], name: str) -> str:
        try:
            return spelling.decimal_mark(texts, usual=".") or self.decimal or "."
        except ValueError as doubt:
            if self.decimal is None:
                raise ValueError(f"column {shorten(name)}: {doubt}") from None
            return self.decimal


def from_frame(
    frame: pd.DataFrame, options: ReadOptions, row_numbers: list[int] | None = None
) -> Sheet:
    """A DataFrame's columns, after its index unless that only counts the rows."""
    index = frame.index
    if index.nlevels == 2 and not any(index.names):
        frame = frame.rename_axis(["id", "time"])
    if index.name is not None or not isinstance(index, pd.RangeIndex):
        frame = frame.reset_index(allow_duplicates=True)
    named = not isinstance(frame.columns, pd.RangeIndex)
    names = _unique_names(list(map(str, frame.columns)) if named else None, frame.shape[1])
    cells = frame.set_axis(names, axis=1).set_axis(row_numbers or pd.RangeIndex(len(frame)))
    return _checked(Sheet(cells.drop(list(options.ignore_rows), errors="ignore"), options, named))


def from_grid(grid: pd.DataFrame, header: Header, options: ReadOptions, **found: Any) -> Sheet:
    """The table in the cells below a header, without empty rows, remarks, headers or totals."""
    grid.columns = _unique_names(header.names, grid.shape[1])
    grid.index = pd.RangeIndex(header.start + 1, header.start + 1 + len(grid))
    kinds = [dtype.kind for dtype in grid.dtypes.tolist()]
    unwanted = _empty_rows(grid, kinds)
    if options.ignore_rows:
        unwanted |= grid.index.isin(options.ignore_rows)
    if "O" in kinds:
        unwanted |= _remarks(grid) | _repeated_names(grid, header.names or [], kinds)
    cells = _without(grid, unwanted) if unwanted.any() else grid
    sheet = _checked(Sheet(cells, options, header.names is not None, width=header.width, **found))
    if _ends_in_totals(sheet):
        note = f"Left out row {cells.index[-1]}, which holds totals."
        return replace(sheet, cells=cells[:-1], notes=[note])
    return sheet


def _value(cell: Any, point: str) -> float | None:
    if isinstance(cell, str):
        return spelling.to_number(cell, point)
    if isinstance(cell, int):  # Through Decimal, one that no float can hold becomes infinite.
        return float(Decimal(cell))
    return float(cell) if isinstance(cell, Real | Decimal) else None


def _checked(sheet: Sheet) -> Sheet:
    if sheet.cells.empty:
        raise ValueError("no row of numbers was found")
    return sheet


def _without(grid: pd.DataFrame, unwanted: np.ndarray) -> pd.DataFrame:
    kept = len(grid) - np.count_nonzero(unwanted)
    return grid[~unwanted] if unwanted[:kept].any() else grid[:kept]


def _unique_names(given: list[str] | None, width: int) -> pd.Index:
    """Python objects, since pandas is slow to look columns up in its own type of text."""
    if given is None:
        return pd.Index(list(map(str, range(1, width + 1))), object)
    names, seen = [], Counter[str]()
    for position in range(width):
        name = given[position].strip() if position < len(given) else ""
        name = base = unicodedata.normalize("NFC", name) or f"Unnamed: {position}"
        while seen[name]:
            seen[base] += 1
            name = f"{base} ({seen[base]})"
        seen[name] += 1
        names.append(name)
    return pd.Index(names, object)


def _empty_rows(grid: pd.DataFrame, kinds: list[str]) -> np.ndarray:
    if kinds == ["O"]:
        empty = np.ones(len(grid), bool)
    else:
        empty = np.array(grid[grid.columns[-1]].array.isna())
    if empty.any():
        empty[empty] = grid.iloc[empty, 1:].isna().all(axis=1)
        empty[empty] = [pd.isna(cell) or not str(cell).strip() for cell in grid.iloc[empty, 0]]
    return empty


def _repeated_names(grid: pd.DataFrame, names: list[str], kinds: list[str]) -> np.ndarray:
    """The header rows of files that were joined end to end."""
    named = [at for at, name in enumerate(names[: grid.shape[1]]) if name]
    if not named or any(kinds[at] != "O" for at in named):
        return np.zeros(len(grid), bool)
    return np.logical_and.reduce([grid.iloc[:, at].isin([names[at]]) for at in named])


def _remarks(grid: pd.DataFrame) -> np.ndarray:
    """Comments among numbers, and notes below the table that an empty row sets apart."""
    found = np.zeros(len(grid), bool)
    first = grid.iloc[:, 0]
    if first.dtype.kind != "O":
        return found
    if spelling.holds_numbers(map(str, first[:_SAMPLE_ROWS].dropna())):
        found[:] = [isinstance(cell, str) and bool(REMARK.match(cell + " ")) for cell in first]
    tail = grid[-20:]
    filled = tail.notna().to_numpy()
    for back in range(1, len(tail) if grid.shape[1] > 1 else 0):
        cell = str(tail.iat[-back, 0])
        if filled[-back, 1:].any() or spelling.is_number(cell):
            break
        if not filled[-back, 0] or REMARK.match(cell):
            found[-back:] = True
    return found


def _ends_in_totals(sheet: Sheet) -> bool:
    cells = sheet.cells
    worded = [name for name in sheet.names[:50] if name not in sheet.typed]
    marked = [name for name in worded if _SUMMARY.fullmatch(str(cells[name].iloc[-1]).strip())]
    if len(cells) < 3 or not marked or (cells[marked[0]] == cells[marked[0]].iloc[-1]).sum() > 1:
        return False
    values = sheet.matrix([name for name in sheet.numeric if name not in marked])
    stated = np.isfinite(values[-1])
    with np.errstate(all="ignore"):
        if np.allclose(np.nansum(values[:-1], axis=0)[stated], values[-1, stated], rtol=1e-3):
            return True
    if marked[0] != sheet.names[0] and cells.iloc[-1].notna().all():
        return False
    raise ValueError(
        f"row {cells.index[-1]} looks like a summary of the rows above; "
        f"leave it out with --ignore-rows {cells.index[-1]}, or rename it"
    )
