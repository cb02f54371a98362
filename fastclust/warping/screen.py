"""All pairs in float32, which has twice the lanes, wherever that is provably accurate.

Let ``u`` be float32's rounding unit and ``N`` the longest possible path. Arithmetic changes a
distance ``d`` by at most ``(N + channels + 2) u d / 2``. Rounding the centred input moves each
frame by ``u`` times its norm, so ``d`` by at most ``u √N (2 r + d)``, where ``r`` is the largest
norm in one of the two series. Pairs for which the sum exceeds `TOLERANCE` are redone in float64.
"""

import math

import numpy as np

from fastclust._runtime.jit import kernel
from fastclust._runtime.threads import run_ranges
from fastclust.ragged import Ragged
from fastclust.warping.pairs import squared_dtw
from fastclust.warping.table import AnyTile, fill_rows, pack, squared_distance
from fastclust.warping.tiles import WORK_PER_TASK, Selection, new_tile, selection

TOLERANCE = 1e-5
_UNIT = 2.0**-24
_UNDERFLOW = 1e-12  # Smaller distances, on data of size 1, may have lost their squares.
_LEAST_SLACK = 30
_LEAST_WORK = 2**28
_MOST_REDONE = 0.05


def screened_squared_dtw(
    batch: Ragged, other: Ragged | None, window: int, n_threads: int | None
) -> np.ndarray:
    """`squared_dtw` of float64 batches, with roots within `TOLERANCE` of the true ones."""
    second = batch if other is None else other
    steps = int(batch.lengths.max() + second.lengths.max())
    slack = TOLERANCE / _UNIT - (steps + batch.n_channels + 2) / 2 - math.sqrt(steps)
    if slack < _LEAST_SLACK or batch.values.size * len(second.values) < _LEAST_WORK:
        return squared_dtw(batch, other, window, n_threads)

    centre = batch.values.mean(axis=0)
    scale = max(np.ptp(batch.values), np.abs(second.values - centre).max()) or 1.0
    rounded = _rounded(batch, centre, scale)
    out = np.empty((len(batch), len(second)))
    squared_dtw(rounded, other and _rounded(other, centre, scale), window, n_threads, out)

    norms = np.einsum("ij,ij->i", rounded.values, rounded.values)
    radii = np.maximum.reduceat(norms, rounded.offsets[:-1])
    doubtful = out < (4 * steps / slack**2 * radii + _UNDERFLOW**2)[:, None]
    if other is None:
        np.fill_diagonal(doubtful, False)
    if np.count_nonzero(doubtful) > _MOST_REDONE * out.size:
        return squared_dtw(batch, other, window, n_threads, out)
    rows, columns = np.divmod(np.flatnonzero(doubtful), len(second))
    out *= scale**2

    def redo(start: int, stop: int) -> None:
        lone = new_tile(second.values, steps, 1, window)
        _redo(lone, selection(batch, rows[start:stop]), selection(second, columns[start:stop]), out)

    run_ranges(redo, len(rows), n_threads, grain=WORK_PER_TASK // (steps**2 * batch.n_channels))
    if other is None:
        out[columns, rows] = out[rows, columns]
    return out


def _rounded(batch: Ragged, centre: np.ndarray, scale: float) -> Ragged:
    return Ragged(((batch.values - centre) / scale).astype(np.float32), batch.offsets)


@kernel
def _redo(lone: AnyTile, rows: Selection, columns: Selection, out: np.ndarray) -> None:
    for pair, row in enumerate(rows.members):
        query = rows.values[rows.offsets[row] : rows.offsets[row + 1]]
        pack(lone, columns.values, columns.offsets, columns.members[pair:])
        fill_rows(lone, query, 0, len(query))
        out[row, columns.members[pair]] = squared_distance(lone, len(query), 0)
