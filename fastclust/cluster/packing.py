"""One pass over the rows that packs them into a screen and surveys their columns."""

import math
from typing import NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline, kernel
from fastclust._runtime.simd import WIDTH
from fastclust._runtime.threads import share_ranges
from fastclust.cluster import plan
from fastclust.cluster.checks import MAX_MAGNITUDE, check_finite
from fastclust.cluster.framing import choose_frame, magnitude, scale_for
from fastclust.cluster.matrix import Dense, Matrix, Sparse
from fastclust.cluster.screens import (
    Frame,
    Scattered,
    Screen,
    new_buffer,
    new_screen,
    pack,
)

_SAMPLE = 512
_CACHED_VALUES = 4096
_EXACT_PEAK = 2.0**400  # leaves room to square and sum above, and far more below


class Survey(NamedTuple):
    peaks: np.ndarray  # each column's largest magnitude
    smallest: np.ndarray  # and the smallest but zero among a few of its values
    mean: np.ndarray
    variance: float  # the mean over the columns, in the matrix's scale


@inline
def _survey(frame: Frame, values: np.ndarray, start: int, stop: int, columns: np.ndarray) -> float:
    """Add to each column's sum in the frame and its peak; return the summed squares."""
    run, squares = frame.offset.size, simd.splat(0.0)
    for i in range(0, run, WIDTH):
        offset = simd.load_first(frame.offset, i, run - i)
        total, peak = simd.load(columns, i), simd.load(columns, columns.shape[1] + i)
        for at in range(start + i, stop, run):
            count = min(run - i, stop - at)
            x = simd.convert(simd.load_first(values, at, count), np.float64)
            centred = (x - offset) * frame.scale
            if count < WIDTH:
                centred = simd.select(simd.lane_numbers() < count, centred, 0)
            total += centred
            squares += centred * centred
            peak = simd.maximum(peak, magnitude(x))
        simd.store(columns, i, total)
        simd.store(columns, columns.shape[1] + i, peak)
    return simd.total(squares)


@kernel
def _pack_and_survey(
    screen: Screen, matrix: Dense, start: int, stop: int, columns: np.ndarray, buffer: np.ndarray
) -> None:
    """The summed squares go in the last of the sums, which no column uses."""
    d = matrix.n_columns
    step = WIDTH * max(_CACHED_VALUES // (WIDTH * d), 1)
    for first in range(start, stop, step):
        last = min(first + step, stop)
        pack(screen, matrix, (first, last), first, buffer)
        squares = _survey(screen.frame, matrix.values, first * d, last * d, columns)
        columns[0, columns.shape[1] - 1] += squares


@kernel
def _conclude(
    chunks: np.ndarray, offset: np.ndarray, scale: float, n_rows: int, out: np.ndarray
) -> tuple[float, float]:
    """Write each column's mean and peak. Returns the top peak, and the variance in the frame."""
    d, squares, highest = out.shape[1], 0.0, 0.0
    for chunk in range(chunks.shape[0]):
        squares += chunks[chunk, 0, chunks.shape[2] - 1] / n_rows
    for column in range(d):
        mean = peak = 0.0
        for chunk in range(chunks.shape[0]):
            for at in range(column, offset.size, d):
                mean, peak = mean + chunks[chunk, 0, at] / n_rows, max(peak, chunks[chunk, 1, at])
        out[0, column], out[1, column] = offset[column] + mean / scale, peak
        squares, highest = squares - mean * mean, max(highest, peak)
    return highest, abs(squares) / d


@kernel
def _pack(screen: Screen, matrix: Sparse, buffer: np.ndarray) -> None:
    pack(screen, matrix, (0, matrix.n_rows), 0, buffer)


def pack_rows(matrix: Matrix, n_threads: int) -> tuple[Matrix, Screen, Survey]:
    """Pack every row, check that all are finite, and give the matrix its scale."""
    if isinstance(matrix, Sparse):
        return _pack_sparse(matrix)
    n, d, kind = matrix.n_rows, matrix.n_columns, plan.screen_kind(matrix, matrix.values)
    offset, scale, smallest = choose_frame(
        matrix.values, kind, min(_SAMPLE, n // 8 + 64), matrix.values.dtype
    )
    columns = np.empty((2, d))
    screen, peak, variance = _pack_dense(
        matrix, new_screen(kind, matrix, offset, scale, n), columns, n_threads
    )
    if not (peak <= MAX_MAGNITUDE and variance < math.inf):
        check_finite(matrix)
        scale = scale_for(peak)  # The sample missed a value so large that its square overflowed.
        screen, peak, variance = _pack_dense(
            matrix, new_screen(kind, matrix, offset, scale, n), columns, n_threads
        )
    exact = scale_for(peak, _EXACT_PEAK)
    survey = Survey(columns[1], smallest, columns[0], (variance**0.5 / scale * exact) ** 2)
    return Dense(matrix.values, n, d, exact), screen, survey


def _pack_dense(
    matrix: Dense, screen: Screen, columns: np.ndarray, n_threads: int
) -> tuple[Screen, float, float]:
    n, frame = matrix.n_rows, screen.frame
    grain = WIDTH * -(-max(n // 64, 2**17 // matrix.n_columns, 64) // WIDTH)
    chunks = np.zeros((-(-n // grain), 2, frame.offset.size + WIDTH))

    def work(_thread: int, start: int, stop: int) -> None:
        _pack_and_survey(screen, matrix, start, stop, chunks[start // grain], new_buffer(screen))

    share_ranges(work, n, n_threads, grain)
    return screen, *_conclude(chunks, frame.offset, frame.scale, n, columns)


def _pack_sparse(matrix: Sparse) -> tuple[Matrix, Screen, Survey]:
    n, d, columns = matrix.n_rows, matrix.n_columns, matrix.columns
    sizes, peaks = np.abs(matrix.values, dtype=float), np.zeros(d)
    np.maximum.at(peaks, columns, sizes)
    matrix = matrix._replace(scale=scale_for(peaks.max()))
    screen = new_screen(Scattered, matrix, np.zeros(d), matrix.scale, n)
    _pack(screen, matrix, np.empty(0, np.float32))
    smallest = np.full(d, np.inf)
    np.minimum.at(smallest, columns, np.where(sizes > 0, sizes, np.inf))
    values = np.multiply(matrix.values, matrix.scale, dtype=float, out=sizes)
    mean = np.bincount(columns, values, d) / n
    zeros = n - np.bincount(columns, minlength=d)
    variance = (np.square(values - mean[columns]).sum() + (zeros * mean**2).sum()) / (n * d)
    return matrix, screen, Survey(peaks, smallest, mean / matrix.scale, float(variance))
