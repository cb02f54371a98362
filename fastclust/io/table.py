"""A file as a matrix of features."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fastclust.io.arrays import Bundle
from fastclust.io.gaps import Place, mend_rows
from fastclust.io.options import ReadOptions
from fastclust.io.records import SeriesSet, Table
from fastclust.io.roles import assign_roles
from fastclust.io.sheet import Sheet, from_frame
from fastclust.io.sources import Opened, Source, open_source, source_name
from fastclust.io.text import naming


def read_table(path: Source, **options: Any) -> Table:
    """Read the numeric columns of a table, and keep its other columns beside them.

    Reads CSV, TSV and whitespace-separated text (plain or gzipped), Parquet, Excel, ``.arff``,
    ``.npy``, ``.npz`` and DataFrames. A ``.npy`` file is memory-mapped. A saved row index, an id
    or a label is not taken for a feature; ``notes`` says what was used and what was left out.

    ``options`` are the fields of `fastclust.io.options.ReadOptions`, such as ``columns``,
    ``label_column`` and ``missing``. Bad or ambiguous content is a ``ValueError`` that names
    its place.
    """
    settings = ReadOptions(**options)
    with naming(source_name(path)):
        return as_table(open_source(path, settings), settings)


def as_table(opened: Opened, options: ReadOptions) -> Table:
    if isinstance(opened, SeriesSet) or (isinstance(opened, Bundle) and opened.data.ndim > 2):
        raise ValueError("it holds series, not a table; read it with read_series")
    return _from_sheet(opened) if isinstance(opened, Sheet) else _from_arrays(opened, options)


def _from_sheet(sheet: Sheet) -> Table:
    sheet.require_rectangle()
    roles = assign_roles(sheet, "table")
    names = roles.features
    beside = dict.fromkeys([*roles.left_out, *roles.ids, *filter(None, [roles.label])])
    values, other, repairs = _mended(
        sheet.matrix(names),
        sheet.cells[list(beside)].reset_index(drop=True),
        sheet.options.missing,
        lambda row, column: sheet.place(row, names[column]),
    )
    notes = [*sheet.notes, *roles.notes(), *repairs]
    return Table(values, names, other, next(iter(roles.ids), None), roles.label, sheet.named, notes)


def _from_arrays(bundle: Bundle, options: ReadOptions) -> Table:
    values = bundle.data.reshape(len(bundle.data), -1)
    beside = bundle.beside(len(values))
    if options.picks_cells:
        frame = pd.DataFrame(values, columns=range(1, values.shape[1] + 1)).rename(columns=str)
        return replace(_from_sheet(from_frame(frame.assign(**beside), options)), named=False)
    values, other, repairs = _mended(
        values,
        pd.DataFrame(beside, index=pd.RangeIndex(len(values))),
        options.missing,
        lambda row, column: f"row {row}, column {column} (counting from 0)",
    )
    names = [str(position) for position in range(1, values.shape[1] + 1)]
    id_column, label_column = (name if name in beside else None for name in ("id", "label"))
    notes = [f"Columns used: all {len(names):,}.", *repairs]
    return Table(values, names, other, id_column, label_column, False, notes)


def _mended(
    values: np.ndarray, other: pd.DataFrame, missing: str, place: Place
) -> tuple[np.ndarray, pd.DataFrame, list[str]]:
    mended, kept = mend_rows(values, missing, place)
    if kept is not None:
        return mended, other[kept], [f"Dropped {np.sum(~kept):,} rows with missing values."]
    if mended is not values:
        return mended, other, [f"Interpolated {np.sum(~np.isfinite(values)):,} missing values."]
    return values, other, []
