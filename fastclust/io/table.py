"""A file as a matrix of features."""

from dataclasses import replace
from typing import Any

import numpy as np
lazy import pandas as pd

from fastclust.io.arrays import Bundle
from fastclust.io.gaps import Place, mend_rows
from fastclust.io.options import ReadOptions
from fastclust.io.records import SeriesSet, Table
from fastclust.io.sources import Opened, Source, open_source, source_name
from fastclust.io.text import naming
lazy from fastclust.io.roles import assign_roles
lazy from fastclust.io.sheet import Sheet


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
    return _from_arrays(opened, options) if isinstance(opened, Bundle) else _from_sheet(opened)


def _from_sheet(sheet: Sheet) -> Table:
    sheet.require_rectangle()
    roles = assign_roles(sheet, "table")
    names, rest = roles.features, [*roles.left_out, *roles.ids, *filter(None, [roles.label])]
    table = Table(
        sheet.matrix(names),
        names,
        {name: sheet.cells[name].array for name in rest},
        range(len(sheet.cells)),
        next(iter(roles.ids), None),
        roles.label,
        sheet.named,
        [*sheet.notes, *roles.notes()],
    )
    dtypes = map(sheet.dtypes.get, names)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iu" for dtype in dtypes):
        return table  # Whole numbers have no gaps.
    return _mended(table, sheet.options.missing, lambda row, at: sheet.place(row, names[at]))


def _from_arrays(bundle: Bundle, options: ReadOptions) -> Table:
    values = bundle.data.reshape(len(bundle.data), -1)
    beside = bundle.beside(len(values))
    names = [str(position) for position in range(1, values.shape[1] + 1)]
    if options.picks_cells:
        frame = pd.DataFrame(values, columns=names).assign(**beside)
        return replace(as_table(open_source(frame, options), options), named=False)
    id_column, label_column = (name if name in beside else None for name in ("id", "label"))
    notes = [f"Columns used: all {len(names):,}."]
    table = Table(values, names, beside, range(len(values)), id_column, label_column, False, notes)
    return _mended(table, options.missing, "row {}, column {} (counting from 0)".format)


def _mended(table: Table, missing: str, place: Place) -> Table:
    values, kept = mend_rows(table.values, missing, place)
    if values is table.values:
        return table
    if kept is None:
        note = f"Interpolated {np.sum(~np.isfinite(table.values)):,} missing values."
    else:
        note = f"Dropped {np.sum(~kept):,} rows with missing values."
        beside = {name: column[kept] for name, column in table.beside.items()}
        table = replace(table, beside=beside, positions=np.flatnonzero(kept))
    return replace(table, values=values, notes=[*table.notes, note])
