"""Series from a sheet: a frame per row (long, blocks) or a series per row (wide)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fastclust.io.blocks import block_offsets
from fastclust.io.gaps import mend_series
from fastclust.io.names import as_labels, as_names, near_duplicates
from fastclust.io.records import SeriesSet, padded_set
from fastclust.io.roles import Roles, assign_roles
from fastclust.io.sheet import Sheet
from fastclust.io.text import listed, shorten
from fastclust.io.times import as_times


def from_wide(sheet: Sheet) -> SeriesSet:
    roles = assign_roles(sheet, "wide")
    values = sheet.matrix(roles.features)
    found = padded_set(
        values.reshape(-1, 1),
        np.full(len(values), values.shape[1]),
        sheet.options.missing,
        lambda row, frame, _: sheet.place(row, roles.features[frame]),
        as_labels(sheet.cells[roles.label]) if roles.label else None,
        as_names(sheet.cells[roles.ids[0]]) if roles.ids else None,
    )
    notes = ["Each row is a series.", *roles.notes(), *near_duplicates(found.labels)]
    return replace(found, notes=[*sheet.notes, *notes, *found.notes])


def from_blocks(sheet: Sheet) -> SeriesSet:
    sheet.require_rectangle()
    chosen = sheet.options.columns
    channels = sheet.numeric if chosen is None else assign_roles(sheet, "table").features
    if not channels:
        raise ValueError("no column holds numbers")
    series, notes = mend_series(
        sheet.matrix(channels),
        np.diff(block_offsets(sheet.cells.index.to_numpy())),
        sheet.options.missing,
        lambda row, channel: sheet.place(row, channels[channel]),
    )
    notes = [*sheet.notes, "Each block between empty rows is a series.", *notes]
    return SeriesSet(series, None, np.arange(len(series)), channels if sheet.named else None, notes)


def from_long(sheet: Sheet) -> SeriesSet:
    """Series in the order in which their ids first appear, each sorted by time."""
    sheet.require_rectangle()
    roles = assign_roles(sheet, "long")
    keys = series_keys(sheet, roles)
    if not keys:
        raise ValueError(
            "no column tells the series apart; name it with --id-column, "
            "or use --layout wide if each row is a series"
        )
    owner, ids = pd.factorize(_row_ids(sheet, keys))
    if len(ids) == len(owner) > 1 and len(keys) > 1:
        raise ValueError(
            f"no two rows share their {listed(keys)}, so every series would have one frame; "
            "name the --id-column and --time-column"
        )
    order, times = _frame_order(sheet, roles.times, owner, ids)
    series, notes = mend_series(
        _in_order(sheet.matrix(roles.features), order),
        np.bincount(owner),
        sheet.options.missing,
        lambda row, channel: (
            f"{sheet.place(order[row], roles.features[channel])} "
            f"(series {shorten(ids[owner[order[row]]])})"
        ),
        times,
    )
    labels = _series_labels(sheet, roles, owner, ids)
    notes = [
        *sheet.notes,
        f"Rows with the same {listed(keys)} are a series, in "
        + (f"order of {listed(roles.times)}." if roles.times else "the order of the file."),
        *roles.notes(),
        *near_duplicates(ids),
        *near_duplicates(labels),
        *notes,
    ]
    return SeriesSet(series, labels, ids, roles.features if sheet.named else None, notes)


def series_keys(sheet: Sheet, roles: Roles) -> list[str]:
    """The id columns that together tell a long table's series apart.

    An id that differs in every row numbers the rows. One that follows from a finer id, as a
    subject does from a recording, adds nothing.
    """
    if sheet.options.id_column is not None:
        return roles.ids[: np.size(sheet.options.id_column)]
    cells = sheet.cells
    candidates = [name for name in roles.ids if name not in roles.row_indexes]
    if len(candidates) < 2:
        return candidates
    counts = {name: cells[name].nunique() for name in candidates}
    shared = [name for name in counts if counts[name] < cells[name].count()]
    if len(shared) < 2:
        return shared or candidates[:1]
    finest = max(shared, key=counts.__getitem__)
    return [finest] if len(cells[shared].drop_duplicates()) == counts[finest] else shared


def _row_ids(sheet: Sheet, keys: list[str]) -> np.ndarray:
    columns = [as_names(sheet.cells[key]) for key in keys]
    for key, names in zip(keys, columns, strict=True):
        if names.dtype == object and (names == "").any():
            raise ValueError(f"{sheet.place(int(np.argmax(names == '')), key)}: the id is missing")
    if len(columns) == 1:
        return columns[0]
    escaped = ([str(name).replace("/", "//") for name in names] for names in columns)
    return np.array([" / ".join(parts) for parts in zip(*escaped, strict=True)], object)


def _frame_order(
    sheet: Sheet, clocks: list[str], owner: np.ndarray, ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows by series and time, and their times if one column gives them."""
    times = [_times(sheet, name) for name in clocks]
    order = np.lexsort([*reversed(times), owner])
    if not times:
        return order, None
    tied = np.logical_and.reduce([key[order[1:]] == key[order[:-1]] for key in (owner, *times)])
    if tied.any():
        first, second = order[tied.argmax() :][:2]
        raise ValueError(
            f"rows {sheet.cells.index[first]} and {sheet.cells.index[second]} give series "
            f"{shorten(ids[owner[first]])} the same {listed(clocks)}; remove one, "
            "name the right --id-column and --time-column, or use --layout table"
        )
    return order, times[0][order] if len(times) == 1 else None


def _in_order(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    return values.copy() if (order[1:] > order[:-1]).all() else values[order]


def _times(sheet: Sheet, name: str) -> np.ndarray:
    return as_times(
        sheet.cells[name], lambda row: sheet.place(row, name), sheet.options.date_format
    )


def _series_labels(
    sheet: Sheet, roles: Roles, owner: np.ndarray, ids: np.ndarray
) -> np.ndarray | None:
    """One label per series; it need not be repeated on every row."""
    if roles.label is None:
        return None
    column = sheet.cells[roles.label]
    rows = np.flatnonzero(column.notna())
    names = as_names(column if len(rows) == len(column) else column.iloc[rows])
    owners, firsts = owner[rows], np.full(len(ids), len(rows))
    np.minimum.at(firsts, owners, np.arange(len(rows)))
    labelled = firsts < len(rows)
    per_series = np.full(len(ids), "", object)
    per_series[labelled] = names[firsts[labelled]]
    differs = names[firsts[owners]] != names
    if not differs.any():
        return as_labels(per_series)
    if roles.label in roles.guessed:
        roles.left_out[roles.label] = "varies within a series"
        return None
    row = rows[differs.argmax()]
    raise ValueError(
        f"{sheet.place(row, roles.label)}: series {shorten(ids[owner[row]])} is labelled both "
        f"{shorten(per_series[owner[row]])} and {shorten(names[differs.argmax()])}; correct it, "
        "or name the right --id-column or --label-column"
    )
