"""Missing values: an error that names the place, or else dropped or interpolated."""

from collections.abc import Callable

import numpy as np

from fastclust._runtime.mapped import row_blocks
from fastclust.ragged import Ragged, offsets_from_lengths

Place = Callable[[int, int], str]  # Names a value by its row and column.


def mend_rows(
    values: np.ndarray, policy: str, place: Place
) -> tuple[np.ndarray, np.ndarray | None]:
    """A table without gaps, and the mask of the rows kept if any were dropped.

    A table with no gap is given back as it is, so that a memory-mapped one stays on disk.
    """
    if not _has_gaps(values, policy, place):
        return values, None
    if policy == "interpolate":
        return _interpolated(values, np.array([0, len(values)]), None, place), None
    kept = np.isfinite(values).all(axis=1)
    if not kept.any():
        raise ValueError("every row has a missing value; leave their columns out with --columns")
    return values[kept], kept


def mend_series(
    values: np.ndarray,
    lengths: np.ndarray,
    policy: str,
    place: Place,
    times: np.ndarray | None = None,
) -> tuple[Ragged, list[str]]:
    """The frames of series, end to end, as a batch without gaps; and a note on what was done."""
    offsets = offsets_from_lengths(lengths)
    if not _has_gaps(values, policy, place):
        return Ragged(values, offsets), []
    finite = np.isfinite(values)
    if policy == "interpolate":
        note = f"Interpolated {finite.size - np.count_nonzero(finite):,} missing values."
        return Ragged(_interpolated(values, offsets, times, place), offsets), [note]
    kept = finite.all(axis=1)
    lengths = np.add.reduceat(kept, offsets[:-1], dtype=np.int64)
    if not lengths.all():
        row = offsets[lengths.argmin()]
        raise ValueError(f"{place(row, finite[row].argmin())}: no frame of this series is whole")
    note = f"Dropped {len(kept) - lengths.sum():,} frames with missing values."
    return Ragged(values[kept], offsets_from_lengths(lengths)), [note]


def unpadded(
    values: np.ndarray, lengths: np.ndarray, place: Place
) -> tuple[np.ndarray, np.ndarray, Place]:
    """Series without the all-NaN frames that pad their ends, and how to name what remains."""
    present = ~np.isnan(values).all(axis=1)
    if present.all():
        return values, lengths, place
    starts = offsets_from_lengths(lengths)[:-1]
    frame = np.arange(len(values)) - np.repeat(starts, lengths)
    true_lengths = np.maximum.reduceat((frame + 1) * present, starts)
    if not true_lengths.all():
        raise ValueError(f"{place(starts[true_lengths.argmin()], 0)}: the series has no values")
    rows = np.flatnonzero(frame < np.repeat(true_lengths, lengths))
    return values[rows], true_lengths, lambda row, column: place(rows[row], column)


def _has_gaps(values: np.ndarray, policy: str, place: Place) -> bool:
    for start, block in row_blocks(values) if values.dtype.kind == "f" else ():
        finite = np.isfinite(block)
        if finite.all():
            continue
        if policy != "error":
            return True
        row, column = np.argwhere(~finite)[0] + (start, 0)
        what = "missing" if np.isnan(values[row, column]) else "infinite"
        raise ValueError(
            f"{place(row, column)}: the value is {what}; correct it, "
            "or use --missing drop or --missing interpolate"
        )
    return False


def _interpolated(
    values: np.ndarray, offsets: np.ndarray, times: np.ndarray | None, place: Place
) -> np.ndarray:
    """Linear between the neighbours in the same series, and level beyond the first and last."""
    filled = np.array(values)
    rows, columns = np.nonzero(~np.isfinite(filled))
    owners = np.searchsorted(offsets, rows, side="right") - 1
    for series, column in np.unique(np.column_stack([owners, columns]), axis=0):
        start, stop = offsets[series : series + 2]
        curve = filled[start:stop, column]
        known = np.isfinite(curve)
        if not known.any():
            raise ValueError(f"{place(start, column)}: there is no value to interpolate from")
        x = np.arange(len(curve)) if times is None else times[start:stop] - times[start]
        curve[~known] = np.interp(x[~known], x[known], curve[known])
    return filled
