"""Exact distances from rows to given centres. Squares come in the matrix's scale."""

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import kernel
from fastclust._runtime.launch import one_stage, run_team
from fastclust._runtime.simd import NATIVE, WIDTH
from fastclust._runtime.team import Seat, claims, new_seats
from fastclust._runtime.threads import run_ranges
from fastclust.cluster.checks import check_finite
from fastclust.cluster.matrix import (
    Matrix,
    Sparse,
    distance,
    distance_in_parts,
    look_ahead,
    new_exact,
    summarise_center,
)

_ROWS = 4 if NATIVE >= 8 else 2
_STACK = _ROWS * WIDTH
_RANGE_VALUES = 2**17


@kernel
def _summarise(exact: np.ndarray, n_columns: int, scale: float) -> None:
    for slot in range(exact.shape[0]):
        summarise_center(exact, slot, n_columns, scale)


def _padded(matrix: Matrix, values: np.ndarray) -> np.ndarray:
    """Centres as `distance` reads them."""
    k, d = values.shape
    exact = new_exact(k, d, isinstance(matrix, Sparse))
    exact[:, :d] = values
    if isinstance(matrix, Sparse):
        _summarise(exact, d, matrix.scale)
    return exact


@one_stage
def to_own(
    seat: Seat, matrix: Matrix, exact: np.ndarray, slots: np.ndarray, grain: int, out: np.ndarray
) -> None:
    ahead = look_ahead(matrix)
    for part in claims(seat.team, seat.number, (out.size + grain - 1) // grain):
        for row in range(part * grain, min((part + 1) * grain, out.size)):
            out[row] = simd.total(distance_in_parts(matrix, row, exact, slots[row], row + ahead))


def own_squares(
    matrix: Matrix, values: np.ndarray, labels: np.ndarray, n_threads: int
) -> np.ndarray:
    """Each row's squared distance to the centre that labels it."""
    exact, out = _padded(matrix, values), np.empty(matrix.n_rows)
    grain = _RANGE_VALUES * matrix.n_rows // (matrix.values.size + 1) + 1
    seats = new_seats(min(n_threads, matrix.n_rows // grain))
    calls = [(seat, matrix, exact, labels, grain, out) for seat in seats]
    run_team(to_own, calls, 4 * matrix.values.size)
    return out


@kernel
def _to_all(matrix: Matrix, exact: np.ndarray, out: np.ndarray) -> bool:
    finite = True
    for row in range(out.shape[0]):
        for slot in range(out.shape[1]):
            out[row, slot] = distance(matrix, row, exact, slot, row)
            finite &= out[row, slot] < np.inf
    return finite


def exact_squares(matrix: Matrix, values: np.ndarray) -> np.ndarray:
    """All squared distances, a pair at a time: for few rows."""
    exact, out = _padded(matrix, values), np.empty((matrix.n_rows, len(values)))
    if not _to_all(matrix, exact, out):
        check_finite(matrix)
    return out


@kernel
def _to_panels(
    rows: np.ndarray, panels: np.ndarray, unit: float, buffer: np.ndarray, out: np.ndarray
) -> None:
    (n, d), k = rows.shape, out.shape[1]
    for panel in range(panels.shape[0]):
        for first in range(0, n, _ROWS):
            starts = (
                simd.minimum(simd.convert(simd.lane_numbers(_ROWS), np.int64) + first, n - 1) * d
            )
            total = simd.splat(0.0, _STACK)
            for t in range(d):
                difference = simd.load(panels, (panel * d + t) * WIDTH) - simd.spread(
                    rows, starts, t
                )
                total = simd.fma(difference, difference, total)
            simd.store(buffer, 0, simd.convert(simd.sqrt(total) * unit, out.dtype.type))
            for i in range(min(_ROWS, n - first)):
                at = (first + i) * k + panel * WIDTH
                simd.store_first(out, at, k - panel * WIDTH, simd.load(buffer, i * WIDTH))


@kernel
def _to_sparse(
    matrix: Sparse, exact: np.ndarray, columns: np.ndarray, start: int, out: np.ndarray
) -> None:
    """By dot products with the scaled centres in `columns`, except where those would cancel."""
    k, width = exact.shape[0], columns.shape[1]
    for row in range(start, start + out.shape[0]):
        for first in range(0, k, WIDTH):
            dots, norms = simd.splat(0.0), simd.load(columns, matrix.n_columns * width + first)
            for at in range(matrix.starts[row], matrix.starts[row + 1]):
                value = matrix.values[at] * matrix.scale
                dots = simd.fma(simd.load(columns, matrix.columns[at] * width + first), value, dots)
                norms += value * value
            squares = norms - 2 * dots
            simd.store_first(out, (row - start) * k + first, k - first, squares)
            lanes = simd.bits(squares < norms / 1024)
            while lanes:
                slot = first + simd.lowest_bit(lanes)
                out[row - start, slot], lanes = (
                    distance(matrix, row, exact, slot, row),
                    lanes & (lanes - 1),
                )


def all_distances(
    matrix: Matrix, values: np.ndarray, dtype: np.dtype, n_threads: int
) -> np.ndarray:
    """The (rows, clusters) distances, unscaled."""
    (k, d), scale = values.shape, matrix.scale
    out = np.empty((matrix.n_rows, k), dtype)
    if isinstance(matrix, Sparse):
        exact, columns = _padded(matrix, values), np.zeros((d + 1, -(-k // WIDTH) * WIDTH))
        columns[:d, :k], columns[d, :k] = exact[:, :d].T * scale, exact[:, d]

        def work(start: int, stop: int) -> None:
            squares = np.empty((stop - start, k))
            _to_sparse(matrix, exact, columns, start, squares)
            out[start:stop] = np.sqrt(squares) / scale
    else:
        check_finite(matrix)
        padded = np.zeros((-(-k // WIDTH) * WIDTH, d))
        np.multiply(values, scale, out=padded[:k], dtype=float)
        panels = padded.reshape(-1, WIDTH, d).transpose(0, 2, 1).copy()

        def work(start: int, stop: int) -> None:
            rows = np.multiply(matrix.values[start:stop], scale, dtype=float)
            _to_panels(rows, panels, 1 / scale, np.empty(_STACK, dtype), out[start:stop])

    grain = max(_RANGE_VALUES // (k + matrix.values.size // matrix.n_rows), 16)
    run_ranges(work, matrix.n_rows, n_threads, grain=grain)
    return out
