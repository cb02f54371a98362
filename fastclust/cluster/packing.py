"""One pass over the rows that packs them into a screen and surveys their columns."""

import math
from typing import NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline, kernel
from fastclust._runtime.simd import WIDTH
from fastclust._runtime.threads import run_ranges
from fastclust.cluster import plan
from fastclust.cluster.checks import MAX_MAGNITUDE, check_finite
from fastclust.cluster.matrix import LANES, Dense, Matrix, Sparse
from fastclust.cluster.screens import (
    TYPICAL,
    Direct,
    Frame,
    Scattered,
    Screen,
    new_buffer,
    new_screen,
    pack,
)

_SAMPLE = 1024
_FEW = 15
_SHORT_ROW = 32
_CACHED_VALUES = 4096
_MODERATE = 2.0**200
_EXACT_PEAK = 2.0**400  # leaves room to square and sum above, and far more below


class Survey(NamedTuple):
    peaks: np.ndarray  # each column's largest magnitude
    smallest: np.ndarray  # and the smallest but zero among a few of its values
    mean: np.ndarray
    variance: float  # the mean over the columns, in the matrix's scale


def scale_for(peak: float, target: float = TYPICAL) -> float:
    """The power of two that brings `peak` just under `target`."""
    return math.ldexp(1.0, min(math.frexp(target)[1] - 1 - math.frexp(peak)[1], 1000))


def scale_for_centers(peak: float) -> float:
    """A scale for measuring unseen dense rows against centres whose largest value is `peak`."""
    if _MODERATE**-1 < peak < _MODERATE or peak == 0:
        return 1.0
    return scale_for(peak, _MODERATE if peak > 1 else _MODERATE**-1)


def choose_frame(sample: np.ndarray, kind: type) -> tuple[np.ndarray, float, np.ndarray]:
    """An offset and a scale that suit a sample of rows, and a few of its values, sorted.

    They affect speed alone. The offset is the mean, unless an outlier drags that from the rest.
    """
    few = np.sort(sample[:: len(sample) // _FEW + 1], axis=0)
    trim = min(len(few) // 3, 2)
    with np.errstate(all="ignore"):
        mean = np.add.reduce(sample, axis=0, dtype=np.float64) / len(sample)
        offset = np.minimum(np.maximum(mean, few[trim]), few[-1 - trim])
        spread = float(np.abs(sample[:: len(sample) // 128 + 1] - offset).max())
    scale = scale_for(spread or float(np.abs(offset).max()))
    if kind is Direct and offset.size <= _SHORT_ROW:
        offset = offset[None].repeat(WIDTH, axis=0).reshape(-1)
    return offset, scale, few


@inline
def _survey(frame: Frame, values: np.ndarray, start: int, stop: int, columns: np.ndarray) -> float:
    """Add to each column's sum in the frame and its peak; return the summed squares."""
    run, squares = frame.offset.size, simd.splat(0.0, LANES)
    for i in range(0, run, LANES):
        offset = simd.load_first(frame.offset, i, run - i, LANES)
        total, peak = simd.load(columns, i, LANES), simd.load(columns, columns.shape[1] + i, LANES)
        for at in range(start + i, stop, run):
            count = min(run - i, stop - at)
            x = simd.convert(simd.load_first(values, at, count, LANES), np.float64)
            centred = (x - offset) * frame.scale
            if count < LANES:
                centred = simd.select(simd.lane_numbers(LANES) < count, centred, 0)
            total += centred
            squares += centred * centred
            peak = simd.maximum(peak, simd.maximum(x, 0 - x))
        simd.store(columns, i, total)
        simd.store(columns, columns.shape[1] + i, peak)
    return simd.total(squares)


@kernel
def _pack_and_survey(
    screen: Screen, matrix: Dense, start: int, stop: int, columns: np.ndarray, buffer: np.ndarray
) -> float:
    d, squares = matrix.n_columns, 0.0
    step = WIDTH * max(_CACHED_VALUES // (WIDTH * d), 1)
    for first in range(start, stop, step):
        last = min(first + step, stop)
        pack(screen, matrix, (first, last), first, buffer)
        squares += _survey(screen.frame, matrix.values, first * d, last * d, columns)
    return squares


@kernel
def _pack(screen: Screen, matrix: Sparse, buffer: np.ndarray) -> None:
    pack(screen, matrix, (0, matrix.n_rows), 0, buffer)


def pack_rows(matrix: Matrix, n_threads: int) -> tuple[Matrix, Screen, Survey]:
    """Pack every row, check that all are finite, and give the matrix its scale."""
    if isinstance(matrix, Sparse):
        return _pack_sparse(matrix)
    n, kind = matrix.n_rows, plan.screen_kind(matrix)
    offset, scale, few = choose_frame(matrix.values[:: n // min(_SAMPLE, n // 8 + 64) + 1], kind)
    screen, peaks, mean, variance = _pack_dense(matrix, kind, offset, scale, n_threads)
    peak = float(peaks.max())
    if not (peak <= MAX_MAGNITUDE and variance < math.inf):
        check_finite(matrix)
        scale = scale_for(peak)  # The sample missed a value so large that its square overflowed.
        screen, peaks, mean, variance = _pack_dense(matrix, kind, offset, scale, n_threads)
    matrix = matrix._replace(scale=scale_for(peak, _EXACT_PEAK))
    smallest = np.abs(few).min(axis=0, where=few != 0, initial=np.inf)
    variance = (variance**0.5 / scale * matrix.scale) ** 2
    return matrix, screen, Survey(peaks, smallest, offset[: mean.size] + mean / scale, variance)


def _pack_dense(
    matrix: Dense, kind: type, offset: np.ndarray, scale: float, n_threads: int
) -> tuple[Screen, np.ndarray, np.ndarray, float]:
    n, d = matrix.n_rows, matrix.n_columns
    screen = new_screen(kind, matrix, offset, scale, n)
    grain = WIDTH * -(-max(n // 64, 2**17 // d, 64) // WIDTH)
    n_chunks = -(-n // grain)
    columns = np.zeros((n_chunks, 2, offset.size + LANES))
    squares = [0.0] * n_chunks

    def work(start: int, stop: int) -> None:
        chunk, buffer = start // grain, new_buffer(screen)
        squares[chunk] = _pack_and_survey(screen, matrix, start, stop, columns[chunk], buffer)

    run_ranges(work, n, n_threads, grain=grain)
    by_column = columns[:, :, : offset.size].reshape(n_chunks, 2, -1, d)
    mean, variance = np.zeros(d), sum(squares) / n
    if variance < math.inf:
        mean = np.add.reduce(by_column[:, 0], axis=(0, 1)) / n
        variance = max(variance - float(np.add.reduce(mean * mean)), 0) / d
    return screen, by_column[:, 1].max(axis=(0, 1)), mean, variance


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
