"""Labelling rows of well parted clusters by a guess and its proof, with one whole distance each.

A few leading columns guess the centre. By the triangle inequality, the guess is right if the row is
within half that centre's distance to any other. The remaining rows are labelled as usual.
"""

import numpy as np

from fastclust._runtime.jit import frozen
from fastclust._runtime.threads import run_ranges
from fastclust.cluster.distances import exact_squares, own_squares
from fastclust.cluster.labelling import label_rows
from fastclust.cluster.matrix import Dense

_HALF = 0.499  # short of it by far more than float64 can err
_UNDERFLOW = 2.0**-1000  # more than squares can lose by it
_COUNTS = (8, 16, 32)  # of leading columns
_GLANCE, _PROBES = 3, 16  # rows
#: The rows and the products for each thread, beside which a glance in vain costs little.
_LEAST_ROWS, _LEAST_PRODUCTS = 2000, 3e7
#: A row that can be proved has a next centre about this many times as far, squared.
_PARTED = 5
_WORTHWHILE = 0.9
_COPIED_ROWS = 4096  # at a time


def _dense(values: np.ndarray, scale: float) -> Dense:
    return Dense(frozen(np.ascontiguousarray(values)), len(values), values.shape[1], scale)


def _clear_share(matrix: Dense, centers: np.ndarray, n_probes: int, factor: float) -> float:
    """The share of some rows whose next centre is so much farther, in the centres' columns."""
    step = matrix.n_rows // n_probes
    probes = _dense(matrix.values[step // 2 :: step, : centers.shape[1]], matrix.scale)
    squares = np.partition(exact_squares(probes, centers), 1)
    return np.count_nonzero(squares[:, 1] / factor > squares[:, 0]) / len(squares)


def _cost(matrix: Dense, k: int, count: int) -> float:
    """As a share of the usual time, if every guess is proved. It is fitted to timings."""
    d = matrix.n_columns
    return (k * (count + 10) + 12 * d + 2500) / (k * (d + 10)) + k / matrix.n_rows


def leading_columns(matrix: Dense, centers: np.ndarray, n_threads: int) -> int:
    """How many columns should guess, or 0 if that would not pay. The cheaper tests come first."""
    k, rows_each = len(centers), matrix.n_rows / n_threads
    if rows_each < _LEAST_ROWS or rows_each * centers.size < _LEAST_PRODUCTS:
        return 0
    counts = [count for count in _COUNTS if _cost(matrix, k, count) < _WORTHWHILE]
    if not counts or _clear_share(matrix, centers, _GLANCE, _PARTED) < 0.5:
        return 0
    unproved = 1 - _clear_share(matrix, centers, _PROBES, _PARTED)
    for count in counts:  # Few guesses are wrong once most win by a factor of two.
        if _clear_share(matrix, centers[:, :count], _PROBES, 2) >= 0.7 * (1 - unproved):
            return count * (_cost(matrix, k, count) + 1.3 * unproved < _WORTHWHILE)
    return 0


def reaches_of(centers: np.ndarray, scale: float, n_threads: int) -> np.ndarray:
    """For each centre, a scaled square below which no other can be as near to a row."""
    gaps = label_rows(_dense(centers, scale), centers, n_threads, second=True).second
    return np.square(np.maximum(gaps, 0) * (_HALF * scale)) - _UNDERFLOW


def label_by_guesses(
    matrix: Dense, centers: np.ndarray, reaches: np.ndarray, count: int, n_threads: int
) -> np.ndarray:
    """Each row's nearest centre, whatever `count` of columns guesses it."""
    values, scale = matrix.values, matrix.scale
    heads = np.empty((matrix.n_rows, count), values.dtype)

    def copy(start: int, stop: int) -> None:
        heads[start:stop] = values[start:stop, :count]

    run_ranges(copy, matrix.n_rows, n_threads, grain=_COPIED_ROWS)
    labels = label_rows(_dense(heads, scale), centers[:, :count], n_threads).nearest
    proved = own_squares(matrix, centers, labels, n_threads) < reaches.take(labels)
    if (rest := np.flatnonzero(~proved)).size:
        labels[rest] = label_rows(_dense(values.take(rest, 0), scale), centers, n_threads).nearest
    return labels
