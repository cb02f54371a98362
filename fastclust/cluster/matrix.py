"""The user's rows, dense or sparse, and the float64 arithmetic that has the last word on them.

Differences are multiplied by `scale`, a power of two, so that squares stay in range.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import HEAP, Arena, empty
from fastclust._runtime.jit import by_kind, inline, is_kind, subroutine

#: Float64 lanes. Fixed, so that exact results are the same on every processor.
LANES = 8
#: Stands for equal weights.
NO_WEIGHTS = np.empty(0)
_AHEAD = 512  # values, for prefetching


class Dense(NamedTuple):
    values: np.ndarray  # (rows, columns)
    n_rows: int
    n_columns: int
    scale: float


class Sparse(NamedTuple):
    """CSR, with sorted columns and none repeated."""

    values: np.ndarray
    columns: np.ndarray
    starts: np.ndarray
    n_rows: int
    n_columns: int
    scale: float
    longest: int  # the most values stored for one row
    peak: float  # the largest magnitude


Matrix = Dense | Sparse


@inline
def padded_width(n_columns: int) -> int:
    """The width of an array of centres or sums: whole vectors, with a column for a sum's weight."""
    return (n_columns // LANES + 1) * LANES


@inline
def new_exact(n_clusters: int, n_columns: int, sparse: bool, arena: Arena = HEAP) -> np.ndarray:
    """Room for centres as `distance` reads them. For sparse rows, each needs `summarise_center`."""
    return empty((n_clusters, padded_width(n_columns + 2 * sparse)), np.float64, arena)


@inline
def add_carefully(total: Any, error: Any, value: Any) -> tuple[Any, Any]:
    """Add a value to a total, and what that rounds away to the error (Knuth's two-sum)."""
    new = total + value
    added = new - total
    return new, error + ((total - (new - added)) + (value - added))


@inline
def add_square(totals: Any, errors: Any, values: Any) -> tuple[Any, Any]:
    """`add_carefully` for squares, in fewer additions since none is negative (Dekker's sum)."""
    squares = values * values
    larger, smaller = simd.maximum(totals, squares), simd.minimum(totals, squares)
    new = totals + squares
    return new, errors + (smaller - (new - larger))


@inline
def total_carefully(totals: Any, errors: Any) -> tuple[float, float]:
    """The total and the error over all lanes of `add_carefully`."""
    total, error = 0.0, simd.total(errors)
    for lane in range(LANES):
        total, error = add_carefully(total, error, totals[lane])
    return total, error


@subroutine
def summarise_center(centers: np.ndarray, slot: int, n_columns: int, scale: float) -> None:
    """Follow a centre with its squared norm, that sum's error, and its count of non-zeros."""
    totals = errors = simd.splat(0.0, LANES)
    count = 0
    for column in range(0, n_columns, LANES):
        at = slot * centers.shape[1] + column
        value = simd.load_first(centers, at, n_columns - column, LANES) * scale
        totals, errors = add_square(totals, errors, value)
        count += simd.count_bits(simd.bits(value != 0))
    centers[slot, n_columns], centers[slot, n_columns + 1] = total_carefully(totals, errors)
    centers[slot, n_columns + 2] = count


def _dense_distance(matrix: Dense, row: int, centers: np.ndarray, slot: int, then: int) -> float:
    """The squared distance, summed in the order that NumPy uses for up to 128 columns."""
    values, d, scale = matrix.values, matrix.n_columns, matrix.scale
    whole = d & -LANES
    total = 0.0
    if whole:
        s = simd.splat(0.0, LANES)
        for column in range(0, whole, LANES):
            simd.prefetch(values, then * d + column)
            x = simd.convert(simd.load(values, row * d + column, LANES), np.float64)
            difference = (x - simd.load(centers, slot * centers.shape[1] + column, LANES)) * scale
            s += difference * difference
        total = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]))
    if whole < d:
        x = simd.convert(simd.load_first(values, row * d + whole, d - whole, LANES), np.float64)
        c = simd.load_first(centers, slot * centers.shape[1] + whole, d - whole, LANES)
        s = (x - c) * scale
        s *= s
        total = total + s[0] + s[1] + s[2] + s[3] + s[4] + s[5] + s[6]
    return total


def _dense_squares(matrix: Dense, row: int, centers: np.ndarray, slot: int, then: int) -> Any:
    d, squares = matrix.n_columns, simd.splat(0.0, LANES)
    for column in range(0, d, LANES):
        simd.prefetch(matrix.values, then * d + column)
        x = simd.load_first(matrix.values, row * d + column, d - column, LANES)
        center = simd.load_first(centers, slot * centers.shape[1] + column, d - column, LANES)
        difference = (simd.convert(x, np.float64) - center) * matrix.scale
        squares += difference * difference
    return squares


def _sparse_squares(matrix: Sparse, row: int, centers: np.ndarray, slot: int, _then: int) -> Any:
    return simd.splat(distance(matrix, row, centers, slot, row) / LANES, LANES)


def _sparse_distance(matrix: Sparse, row: int, centers: np.ndarray, slot: int, _then: int) -> float:
    """The stored columns directly; the rest as what they leave of the centre's squared norm."""
    start, stop, d = matrix.starts[row], matrix.starts[row + 1], matrix.n_columns
    stored, rest, error, uncovered = (
        0.0,
        centers[slot, d],
        centers[slot, d + 1],
        centers[slot, d + 2],
    )
    for at in range(start, stop):
        center = centers[slot, matrix.columns[at]] * matrix.scale
        difference = matrix.values[at] * matrix.scale - center
        stored += difference * difference
        rest, error = add_carefully(rest, error, -center * center)
        uncovered -= center != 0
    if uncovered == 0:
        return stored
    if stored + rest > centers[slot, d] * 2.0**-40:
        return stored + (rest + error)
    for column in range(d):  # Too much cancelled, so the other columns are summed as they are.
        if start < stop and matrix.columns[start] == column:
            start += 1
        else:
            stored += (centers[slot, column] * matrix.scale) ** 2
    return stored


def _copy_dense(matrix: Dense, row: int, centers: np.ndarray, slot: int) -> None:
    d = matrix.n_columns
    for column in range(0, d, LANES):
        x = simd.load_first(matrix.values, row * d + column, d - column, LANES)
        simd.store(centers, slot * centers.shape[1] + column, simd.convert(x, np.float64))


def _copy_sparse(matrix: Sparse, row: int, centers: np.ndarray, slot: int) -> None:
    for column in range(matrix.n_columns):
        centers[slot, column] = 0
    for at in range(matrix.starts[row], matrix.starts[row + 1]):
        centers[slot, matrix.columns[at]] = matrix.values[at]


def _prefetch_dense(matrix: Dense, row: int) -> None:
    d = matrix.n_columns
    simd.prefetch(matrix.values, (row + 1) * d - 1)
    simd.prefetch(matrix.values, row * d, min(d, 512))


def _prefetch_sparse(matrix: Sparse, row: int) -> None:
    start, stop = matrix.starts[row], matrix.starts[row + 1]
    simd.prefetch(matrix.values, start, min(stop - start, _AHEAD))
    simd.prefetch(matrix.columns, start, min(stop - start, _AHEAD))


#: ``prefetch_row(matrix, row)`` starts fetching a row that will soon be read.
prefetch_row = by_kind({Dense: _prefetch_dense, Sparse: _prefetch_sparse})
#: ``distance(matrix, row, centers, slot, then)``: the scaled squared distance from a row to a
#: centre. A dense row `then` is fetched meanwhile, since `prefetch_row` only starts a long one.
distance = by_kind({Dense: _dense_distance, Sparse: _sparse_distance})
#: The same in `LANES` parts, which are quicker to sum over many rows.
distance_in_parts = by_kind({Dense: _dense_squares, Sparse: _sparse_squares})
#: ``copy_row(matrix, row, centers, slot)`` makes a row a centre.
copy_row = by_kind({Dense: _copy_dense, Sparse: _copy_sparse})


@inline
def look_ahead(matrix: Matrix) -> int:
    """How many rows take about as long to work on as one takes to arrive from memory."""
    return 2 + 1024 // (matrix.n_columns + 16)


@inline
def row_ahead(matrix: Matrix, rows: np.ndarray, at: int, count: int, ahead: int) -> int:
    """At a place in a list of `count` rows, the one to fetch while working there.

    The first few rows, and sparse ones, are asked for here.
    """
    later = simd.load_each(rows, min(at + ahead, count - 1), 1)[0]
    for i in range(0 if at else min(ahead, count)):
        prefetch_row(matrix, rows[i])
    if is_kind(matrix, Sparse):
        prefetch_row(matrix, later)
    else:
        simd.prefetch(matrix.values, (later + 1) * matrix.n_columns - 1)
    return later


@inline
def weight_of(weights: np.ndarray, row: int) -> float:
    return weights[row] if weights.size else 1.0


@inline
def squared_norm(centers: np.ndarray, slot: int, n_columns: int, scale: float) -> float:
    total = simd.splat(0.0, LANES)
    for column in range(0, n_columns, LANES):
        at = slot * centers.shape[1] + column
        value = simd.load_first(centers, at, n_columns - column, LANES) * scale
        total += value * value
    return simd.total(total)
