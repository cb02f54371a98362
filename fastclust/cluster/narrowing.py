"""Leaving out the columns in which no sparse row has a value, where centres outweigh the rows."""

import math
from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import frozen, inline, kernel
from fastclust._runtime.threads import run_ranges
from fastclust.cluster.checks import MAX_MAGNITUDE
from fastclust.cluster.framing import exact_scale
from fastclust.cluster.matrix import (
    LANES,
    Matrix,
    Sparse,
    add_carefully,
    add_square,
    total_carefully,
)
from fastclust.cluster.scans import peak_of

_FEW_VALUES = 2**15
_RANGE_VALUES = 2**19
_CACHED_COLUMNS = 2**11
_AHEAD = 512  # values, for prefetching
_ROOT_BITS = 26  # The square of so many is exact.
_ROOTS = 5  # Each leaves 2**-24 of what it was given.


def _keep(matrix: Sparse, used: np.ndarray, most: float) -> tuple[Sparse, np.ndarray] | None:
    used[matrix.columns] = True
    kept = np.flatnonzero(used)
    if not 0 < kept.size <= most * used.size:
        return None
    places = np.empty(used.size, matrix.columns.dtype)
    places[kept] = np.arange(kept.size)
    return matrix._replace(columns=frozen(places[matrix.columns]), n_columns=kept.size), kept


def narrow(matrix: Matrix, n_clusters: int, init: Any) -> tuple[Sparse, np.ndarray] | None:
    """For a fit: a matrix of the columns that rows or starts use, and their numbers.

    Every centre is zero in the others. None if little would be saved.
    """
    if not isinstance(matrix, Sparse) or n_clusters * matrix.n_columns < matrix.values.size:
        return None
    used = np.zeros(matrix.n_columns, bool) if isinstance(init, str) else init.any(axis=(0, 1))
    return _keep(matrix, used, 0.9)


def widen(centers: np.ndarray, kept: np.ndarray, n_columns: int) -> np.ndarray:
    wide = np.zeros((*centers.shape[:-1], n_columns), centers.dtype)
    for index in np.ndindex(centers.shape[:-1]):
        wide[index][kept] = centers[index]
    return wide


@inline
def _split_into_roots(total: float, error: float, scale: float, out: np.ndarray) -> None:
    """Values whose scaled squares are exact, and add up to a total with its error."""
    for at in range(out.size):
        total, error = add_carefully(total, 0.0, error)
        fraction, exponent = math.frexp(math.sqrt(abs(total)))
        digits = np.ceil(fraction * 2.0**_ROOT_BITS) - (fraction > 0)
        root = math.ldexp(digits, exponent - _ROOT_BITS)
        total, out[at] = total - root * root, root / scale


@inline
def _list_filled(centers: np.ndarray, slot: int, start: int, stop: int, out: np.ndarray) -> int:
    """List the columns at which a vector that is not all zeros starts. Returns their count."""
    first, count = slot * centers.shape[1], 0
    for column in range(start, stop, LANES):
        simd.prefetch(centers, first + column + _AHEAD)
        simd.store(out, count, simd.splat(column, 1))
        count += simd.any_set(simd.load_first(centers, first + column, stop - column, LANES) != 0)
    return count


@kernel
def _condense(centers: np.ndarray, columns: Any, scale: float, filled: Any, out: Any) -> None:
    """`columns` is a flag for each that rows use, and their numbers. `filled` is scratch."""
    (k, d), (used, kept) = centers.shape, columns
    for slot in range(k):
        totals = errors = simd.splat(0.0, LANES)
        at = 0
        for start in range(0, d, _CACHED_COLUMNS):
            stop = min(start + _CACHED_COLUMNS, d)
            for i in range(_list_filled(centers, slot, start, stop, filled)):
                column = filled[i]
                value = simd.load_first(centers, slot * d + column, d - column, LANES)
                inside = simd.convert(simd.load_first(used, column, d - column, LANES), np.float64)
                scaled = simd.select(inside > 0, 0.0, simd.convert(value, np.float64) * scale)
                totals, errors = add_square(totals, errors, scaled)
            while at < kept.size and kept[at] < stop:
                out[slot, at] = centers[slot, kept[at]]
                at += 1
        total, error = total_carefully(totals, errors)
        _split_into_roots(total, error, scale, out[slot, kept.size :])


def narrow_with(
    matrix: Sparse, centers: np.ndarray, n_threads: int | None
) -> tuple[Sparse, np.ndarray]:
    """Rows and fixed centres with the same distances between them, in fewer columns if that pays.

    What a centre holds outside the rows' columns adds one sum of squares to all its distances. A
    few last columns stand for that sum, to twice float64's precision, so ties stay ties. Centres
    that the door would refuse are given back as they are.
    """
    d, large = matrix.n_columns, centers.size > max(matrix.values.size, _FEW_VALUES)
    used = np.zeros(d, bool)
    if large and centers.shape[1:] == (d,) and (found := _keep(matrix, used, 0.5)):
        (rows, kept), given, scale = found, frozen(centers), exact_scale(matrix.peak)
        out = np.empty((len(centers), kept.size + _ROOTS))

        def work(start: int, stop: int) -> None:
            filled = np.empty(_CACHED_COLUMNS // LANES, np.int64)
            _condense(given[start:stop], (used.view(np.int8), kept), scale, filled, out[start:stop])

        run_ranges(work, len(out), n_threads, grain=_RANGE_VALUES // d)
        if peak_of(out) <= MAX_MAGNITUDE:
            return rows._replace(n_columns=out.shape[1]), out
    return matrix, centers
