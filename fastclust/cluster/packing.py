"""One pass over the rows that packs them into a screen and surveys their columns."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import HEAP, Arena, aligned, empty
from fastclust._runtime.jit import inline, is_kind, kernel, shared
from fastclust._runtime.launch import one_stage, run_team
from fastclust._runtime.simd import WIDTH
from fastclust._runtime.team import Seat, claims, new_seats
from fastclust.cluster import plan
from fastclust.cluster.checks import MAX_MAGNITUDE, check_finite
from fastclust.cluster.framing import best_in_place, exact_scale, scale_for, try_frame
from fastclust.cluster.matrix import LANES, Dense, Matrix, Sparse
from fastclust.cluster.screens import (
    TYPICAL,
    InPlace,
    Scattered,
    Screen,
    new_buffer,
    new_screen,
    pack,
)

_CACHED_VALUES = 4096
_CHUNK_VALUES, _VALUES_PER_THREAD = 2**14, 2**17
_LEAST_ROWS = 32  # surveyed together, which must be whole tiles
_UNDERFLOWED = 2.0**-900  # A smaller sum of squares may have lost digits.
_OUTLIER = 2.0**14  # times the usual size: as a centre, it would widen every margin in place


class Survey(NamedTuple):
    peaks: np.ndarray  # each column's largest magnitude
    smallest: np.ndarray  # and its smallest but zero
    mean: np.ndarray
    variance: float  # the mean over the columns, in the matrix's scale
    spread: float = 0.0  # dense rows' summed squared distance from the frame's offset, likewise


@inline
def _survey(matrix: Dense, offset: np.ndarray, start: int, stop: int, columns: np.ndarray) -> float:
    """Update each column's scaled sum, peak and smallest value. Returns the summed squares."""
    values, run, width, own = matrix.values, offset.size, columns.shape[1], matrix.values.dtype.type
    squares, scale = simd.splat(0.0), matrix.scale
    for i in range(0, run, WIDTH):
        origin = simd.load_first(offset, i, run - i)
        total = part = simd.splat(0.0)
        peak = simd.convert(simd.load(columns, width + i), own)
        least = simd.add_to_bits(simd.convert(simd.load(columns, 2 * width + i), own), -1)
        for at in range(start + i, stop, run):
            simd.prefetch(values, at + stop - start, WIDTH)
            x = simd.load_first(values, at, stop - at)  # Lanes past the run are never looked at.
            if values.itemsize == 4:  # The same bits, since no product can overflow.
                centred = simd.fma(simd.convert(x, np.float64), scale, origin * -scale)
            else:
                centred = (simd.convert(x, np.float64) - origin) * scale
            if stop - at < WIDTH:
                centred = simd.select(simd.lane_numbers() < stop - at, centred, 0)
            total, part, size = total + centred, simd.fma(centred, centred, part), simd.absolute(x)
            peak, least = simd.maximum(peak, size), simd.minimum(simd.add_to_bits(size, -1), least)
        squares += simd.select(simd.lane_numbers() < run - i, part, 0)
        simd.store(columns, i, simd.load(columns, i) + total)
        simd.store(columns, width + i, simd.convert(peak, np.float64))
        simd.store(columns, 2 * width + i, simd.convert(simd.add_to_bits(least, 1), np.float64))
    return simd.total(squares)


@one_stage
def pack_and_survey(
    seat: Seat, screen: Screen, matrix: Dense, grain: int, chunks: np.ndarray, buffer: np.ndarray
) -> None:
    """Survey each `grain` rows in a chunk. Its last sum, which no column uses, gets the squares."""
    d = matrix.n_columns
    step = max(_CACHED_VALUES // (WIDTH * d) * WIDTH, _LEAST_ROWS)
    for chunk in claims(seat.team, seat.number, chunks.shape[0]):
        columns, stop = chunks[chunk], min((chunk + 1) * grain, matrix.n_rows)
        for at in range(columns.shape[1]):
            columns[0, at], columns[1, at], columns[2, at] = 0, 0, np.inf
        for first in range(chunk * grain, stop, step):
            last = min(first + step, stop)
            pack(screen, matrix, (first, last), buffer)
            squares = _survey(matrix, screen.frame.offset, first * d, last * d, columns)
            columns[0, columns.shape[1] - 1] += squares


@shared
def _conclude(
    chunks: np.ndarray, offset: np.ndarray, scale: float, n_rows: int, out: np.ndarray
) -> tuple[float, float, float]:
    """Fill `out` as a `Survey` begins. Returns the top peak, and the scaled variance and spread."""
    d, width, spread = out.shape[1] - LANES, chunks.shape[2], 0.0
    for chunk in range(chunks.shape[0]):
        spread += chunks[chunk, 0, width - 1]
    squares = highest = simd.splat(0.0, LANES)
    for column in range(0, d, LANES):
        total = peak = simd.splat(0.0, LANES)
        least, real = total + np.inf, simd.lane_numbers(LANES) < d - column
        for first in range(column, chunks.size, 3 * width):
            for at in range(first, first + offset.size - column, d):
                total += simd.load(chunks, at, LANES)
                peak = simd.maximum(peak, simd.load(chunks, at + width, LANES))
                least = simd.minimum(least, simd.load(chunks, at + 2 * width, LANES))
        mean = simd.select(real, total / n_rows, 0)
        origin = simd.load_first(offset, column, d - column, LANES)
        simd.store(out, column, peak)
        simd.store(out, out.shape[1] + column, least)
        simd.store(out, 2 * out.shape[1] + column, origin + mean / scale)
        squares, highest = squares + mean * mean, simd.maximum(highest, simd.select(real, peak, 0))
    return simd.greatest(highest), abs(spread / n_rows - simd.total(squares)) / d, spread


@inline
def new_chunks(screen: Screen, matrix: Dense, arena: Arena) -> tuple[int, np.ndarray]:
    """The grain and the chunks for `pack_and_survey`."""
    n = matrix.n_rows
    n_chunks = min(n // 64, n * matrix.n_columns // _CHUNK_VALUES, 64) & -2
    grain = WIDTH * -(-n // (WIDTH * max(n_chunks, 1)))
    return grain, empty((-(-n // grain), 3, screen.frame.offset.size + WIDTH), np.float64, arena)


@inline
def conclude(
    screen: Screen, matrix: Dense, chunks: np.ndarray, arena: Arena
) -> tuple[Dense, Survey, float]:
    """The matrix with its scale, its survey and its peak. The variance may not be finite."""
    values, n, d, scale = matrix
    columns = empty((3, d + LANES), np.float64, arena)
    peak, variance, spread = _conclude(chunks, screen.frame.offset, scale, n, columns)
    exact = exact_scale(peak)
    bits = 2 * (math.frexp(exact)[1] - math.frexp(scale)[1])
    variance = math.ldexp(variance, bits)
    spread = math.ldexp(spread, bits) if spread > _UNDERFLOWED else 0.0
    survey = Survey(columns[0, :d], columns[1, :d], columns[2, :d], variance, spread)
    return Dense(values, n, d, exact), survey, peak


@inline
def suits(screen: Screen, scale: float, survey: Survey, peak: float) -> bool:
    """Whether all values were finite, and none too far out for the frame of this `scale`."""
    stray = is_kind(screen, InPlace) and peak * scale > _OUTLIER * TYPICAL
    return peak <= MAX_MAGNITUDE and survey.variance < np.inf and not stray


def pack_rows(
    matrix: Matrix, n_threads: int, n_clusters: int | None = None
) -> tuple[Matrix, Screen, Survey]:
    """Pack every row, check that all are finite, and give the matrix its scale."""
    if isinstance(matrix, Sparse):
        return _pack_sparse(matrix)
    n, d, parted = matrix.n_rows, matrix.n_columns, best_in_place(matrix, n_clusters)
    for kind in plan.screens_for_fit(n, d, matrix.values.itemsize, n_clusters, parted):
        promising, offset, scale = try_frame(matrix, kind, matrix.values, TYPICAL, HEAP)
        if promising:
            screen = new_screen(kind, matrix, offset, scale, matrix.n_rows, HEAP)
            scaled, survey, peak = _pack_dense(matrix, n_threads, screen, scale)
            if suits(screen, scale, survey, peak):
                return scaled, screen, survey
            check_finite(matrix)
            if kind is not InPlace:
                break
    # An outlier's square overflowed in the last screen tried, so survey again at a smaller scale.
    scaled, survey, _ = _pack_dense(matrix, n_threads, screen, scale_for(peak, TYPICAL))
    return scaled, screen, survey


def _pack_dense(
    matrix: Dense, n_threads: int, screen: Screen, scale: float
) -> tuple[Dense, Survey, float]:
    matrix = matrix._replace(scale=scale)
    grain, chunks = new_chunks(screen, matrix, HEAP)
    seats = new_seats(min(n_threads, len(chunks), matrix.values.size // _VALUES_PER_THREAD))
    calls = [(seat, screen, matrix, grain, chunks, new_buffer(screen)) for seat in seats]
    run_team(pack_and_survey, calls, 4 * matrix.values.size)
    return conclude(screen, matrix, chunks, HEAP)


@kernel
def _pack_and_survey_sparse(
    screen: Screen, matrix: Sparse, columns: np.ndarray, buffer: Any
) -> float:
    """Returns the variance.

    A column's record, in one cache line, is its peak, its smallest negated, its mean and its count.
    """
    pack(screen, matrix, (0, matrix.n_rows), buffer)
    share, lanes = 1 / matrix.n_rows, simd.lane_numbers(4)
    for at in range(matrix.values.size):
        start, value = 4 * np.int64(matrix.columns[at]), np.float64(matrix.values[at])
        size, record = simd.splat(abs(value), 4), simd.load(columns, start, 4)
        extremes = simd.maximum(simd.select(lanes == 0, size, 0 - size), record)
        sums = record + simd.select(lanes == 2, simd.splat(value * share, 4), 1)
        simd.store(columns, start, simd.select(lanes < 2, extremes if value else record, sums))
    squares = 0.0
    for at in range(matrix.values.size):
        mean = simd.load(columns, 4 * np.int64(matrix.columns[at]) + 2, 1)[0]
        gap = (matrix.values[at] - mean) * matrix.scale
        squares += gap * gap
    for at in range(matrix.n_columns):
        gap = columns[at, 2] * matrix.scale
        squares += (matrix.n_rows - columns[at, 3]) * gap * gap
    return squares / matrix.n_rows / matrix.n_columns


def _pack_sparse(matrix: Sparse) -> tuple[Matrix, Screen, Survey]:
    matrix = matrix._replace(scale=exact_scale(matrix.peak))
    _, offset, scale = try_frame(matrix, Scattered, None, TYPICAL, HEAP)
    screen = new_screen(Scattered, matrix, offset, scale, matrix.n_rows, HEAP)
    columns = aligned((matrix.n_columns, 4), np.float64)
    columns[:, 1] = -np.inf
    variance = _pack_and_survey_sparse(screen, matrix, columns, np.empty(0, np.float32))
    peaks, smallest, mean = columns[:, 0].copy(), -columns[:, 1], columns[:, 2].copy()
    return matrix, screen, Survey(peaks, smallest, mean, variance)
