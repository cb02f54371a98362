"""Cheap copies of the rows, whose distances to a centre are off by no more than a proven margin.

A screen measures `ROWS` rows against a panel of `WIDTH` centres at a time. Rows are picked by
index, so those that bounds rule out cost nothing. There are three kinds:

- `Direct`: float32 differences. Free of cancellation; best for few columns.
- `Integer`: int16 dot products, at twice the rate of float32 and half the memory.
- `Scattered`: float32 dot products over the stored values of sparse rows.

All three work in one frame, ``(x - offset) * scale``, clipped to a box. Clipping brings points
closer, so lower bounds survive it; `margins` distrusts upper bounds that it may have touched.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import by_kind, inline, subroutine
from fastclust._runtime.simd import NATIVE, WIDTH, aligned
from fastclust.cluster.matrix import (
    Dense,
    Matrix,
    Sparse,
    padded_width,
    squared_norm,
)

ROWS = 8 if NATIVE >= 8 else 4
STACK = ROWS * WIDTH

#: Where `scale` puts the largest sampled value, how far a point may lie and still be trusted,
#: and where it is clipped.
TYPICAL, TRUSTED, _CLIP = 2.0**36, 2.0**48, 2.0**50
_INTEGER_NORM = 32700
_ROUNDING = 2.0**-24
_LEAST = 2.0**-50  # size, so that a row of zeros has a step
_AHEAD = 1024  # values, for prefetching


class Frame(NamedTuple):
    offset: np.ndarray  # repeated for WIDTH rows, where they are short
    row_offset: np.ndarray  # the same values, in the type of the rows
    scale: float
    n_columns: int
    #: A packed point is within this share of its size from the true one.
    rounding: float
    #: A squared distance is off by at most this share of the row's squared size,
    cancellation: float
    #: and then the distance by at most this share of itself.
    relative: float


class Direct(NamedTuple):
    points: np.ndarray  # (rows, columns) float32
    sizes: np.ndarray  # for each tile of WIDTH rows, at least the norm of any
    frame: Frame


class Integer(NamedTuple):
    points: np.ndarray  # (rows, words) int32: column t in the low half, t + words in the high
    sizes: np.ndarray  # each row's norm, which is _INTEGER_NORM of its steps
    norms: np.ndarray  # the squared norm of each rounded row
    frame: Frame


class Scattered(NamedTuple):
    points: np.ndarray  # the stored values, float32
    columns: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray
    norms: np.ndarray
    frame: Frame


Screen = Direct | Integer | Scattered


class Centers(NamedTuple):
    """Centres in slots, which put neighbours in the same panel."""

    exact: np.ndarray  # (clusters, padded columns) float64
    numbers: np.ndarray  # the caller's number for the centre in each slot
    panels: np.ndarray  # (panels, words, WIDTH)
    sizes: np.ndarray
    norms: np.ndarray


def integer_rounding(n_columns: int) -> float:
    """Half a step in every column, and float32's part, as a share of a point's size."""
    return (0.505 * n_columns**0.5 + 0.02) / _INTEGER_NORM


def new_screen(
    kind: type, matrix: Matrix, offset: np.ndarray, scale: float, capacity: int
) -> Screen:
    """A screen with room for `capacity` rows, yet to be packed."""
    d, row_offset = matrix.n_columns, offset.astype(matrix.values.dtype, copy=False)
    if kind is Direct:
        frame = Frame(offset, row_offset, scale, d, 1.01 * _ROUNDING, 0.0, (d + 8) * _ROUNDING)
        sizes = np.empty(capacity // WIDTH + 1, np.float32)
        return Direct(np.empty((capacity, d), np.float32), sizes, frame)
    sizes, norms = np.zeros((2, capacity + WIDTH), np.float32)
    # Both dot products err by `error` * (|x| + |c|)**2, which is at most 8 |x|**2 + 2 |x - c|**2.
    if isinstance(matrix, Sparse):
        error = (int(np.diff(matrix.starts).max()) + 8) * _ROUNDING
        frame = Frame(offset, row_offset, scale, d, 1.01 * _ROUNDING, 8 * error, 2 * error)
        points = np.empty(matrix.values.size, np.float32)
        starts = np.empty(capacity + 1, np.int64)
        return Scattered(points, matrix.columns, starts, sizes, norms, frame)
    error = 5 * _ROUNDING
    frame = Frame(offset, row_offset, scale, d, integer_rounding(d), 8 * error, 2 * error)
    return Integer(np.empty((capacity, (d + 1) // 2), np.int32), sizes, norms, frame)


def words_of(screen: Screen) -> int:
    """The length of a packed centre, in units of four bytes."""
    return screen.points.shape[1] if isinstance(screen, Integer) else screen.frame.n_columns


def new_centers(screen: Screen, n_clusters: int) -> Centers:
    """Room for centres. The slots that pad the last panel are infinitely far away."""
    n_panels = -(-n_clusters // WIDTH)
    panels = aligned((n_panels, words_of(screen), WIDTH), screen.points.dtype)
    sizes, norms = np.zeros((2, n_panels * WIDTH), np.float32)
    norms[n_clusters:] = np.inf
    exact = np.zeros((n_clusters, padded_width(screen.frame.n_columns)))
    return Centers(exact, np.arange(n_clusters), panels, sizes, norms)


def new_buffer(screen: Screen) -> np.ndarray:
    """The scratch space that one thread needs for the functions below."""
    return aligned(
        (STACK + (ROWS if isinstance(screen, Integer) else 1) * _stride(screen.frame),), np.float32
    )


@inline
def _stride(frame: Frame) -> int:
    """Room in a buffer for one point, and for vectors that run past its end."""
    return (frame.n_columns // WIDTH + 3) * WIDTH


@inline
def _framed(values: Any, at: int, count: int, offset: Any, scale: float) -> Any:
    """A vector of values in the frame, of which only the first `count` exist."""
    x = simd.convert((simd.load_first(values, at, count) - offset) * scale, np.float32)
    return simd.maximum(-_CLIP, simd.minimum(_CLIP, x))


@inline
def _reframe(
    values: Any, span: tuple[int, int], offset: Any, scale: float, out: Any, to: int
) -> Any:
    """Write a span of values in the frame. The lanes of the result sum to their squares."""
    (start, count), squares = span, simd.splat(np.float32(0))
    for i in range(0, count, WIDTH):
        simd.prefetch(values, start + i + _AHEAD, WIDTH)
        point = _framed(values, start + i, count - i, simd.load_first(offset, i, count - i), scale)
        simd.store_first(out, to + i, count - i, point)
        squares = simd.fma(point, point, squares)
    return squares


@inline
def _round_off(buffer: Any, start: int, size: float, out: Any, to: int, n_words: int) -> Any:
    """Round a point to pairs of int16. The lanes of the result sum to their squares."""
    inverse, squares = np.float32(_INTEGER_NORM) / np.float32(size), simd.splat(np.int32(0))
    for t in range(0, n_words, WIDTH):
        low = simd.round_to_int(simd.load(buffer, start + t) * inverse)
        high = simd.round_to_int(simd.load(buffer, start + n_words + t) * inverse)
        word = simd.select(simd.lane_numbers() < n_words - t, (low & 0xFFFF) | (high << 16), 0)
        simd.store_first(out, to + t, n_words - t, word)
        squares = simd.pair_dot(word, word, squares)
    return squares


@subroutine
def _quantize(
    values: Any,
    rows: tuple[int, int, int],
    frame: tuple[Any, float],
    out: Any,
    to: int,
    buffer: Any,
) -> tuple[Any, Any]:
    """Pack up to `ROWS` rows (first value, step between rows, count) into `out` from word `to`.

    Returns their sizes and squared norms. Taking rows together hides the latency of each.
    """
    (first, step, count), (offset, scale), words = rows, frame, buffer.view(np.int32)
    d, stride = offset.size, (buffer.size - STACK) // ROWS
    for i in range(count):
        squares = _reframe(values, (first + i * step, d), offset, scale, buffer, STACK + i * stride)
        simd.store(buffer, i * WIDTH, squares)
    real = simd.lane_numbers(ROWS) < count
    sizes = (
        simd.sqrt(simd.select(real, simd.total_of_each(simd.load(buffer, 0, STACK)), 0)) + _LEAST
    )
    n_words = (d + 1) // 2
    for i in range(count):
        simd.store(
            words,
            i * WIDTH,
            _round_off(buffer, STACK + i * stride, sizes[i], out, to + i * n_words, n_words),
        )
    steps = simd.convert(sizes, np.float64) * (1 / _INTEGER_NORM)
    norms = simd.convert(simd.total_of_each(simd.load(words, 0, STACK)), np.float64) * steps * steps
    return sizes, simd.convert(norms, np.float32)


def _pack_direct(screen: Direct, matrix: Dense, rows: Any, to: int, _buffer: Any) -> float:
    d, frame, total = matrix.n_columns, screen.frame, 0.0
    for tile in range(rows[0], rows[1], WIDTH):
        squares, stop = simd.splat(np.float32(0)), min(tile + WIDTH, rows[1]) * d
        for at in range(tile * d, stop, frame.offset.size):
            span, out = (at, min(frame.offset.size, stop - at)), at + (to - rows[0]) * d
            squares += _reframe(
                matrix.values, span, frame.row_offset, frame.scale, screen.points, out
            )
        square = simd.total(squares)
        screen.sizes[(to + tile - rows[0]) // WIDTH] = np.sqrt(square)
        total += square
    return total


def _pack_integer(screen: Integer, matrix: Dense, rows: Any, to: int, buffer: Any) -> float:
    d, points, total = matrix.n_columns, screen.points, simd.splat(np.float32(0), ROWS)
    frame = (screen.frame.row_offset, screen.frame.scale)
    for row in range(rows[0], rows[1], ROWS):
        out, batch = to + row - rows[0], (row * d, d, min(ROWS, rows[1] - row))
        sizes, norms = _quantize(matrix.values, batch, frame, points, out * points.shape[1], buffer)
        simd.store(screen.sizes, out, sizes)
        simd.store(screen.norms, out, norms)
        total += sizes * sizes
    return simd.total(total)


def _pack_scattered(screen: Scattered, matrix: Sparse, rows: Any, to: int, _buffer: Any) -> float:
    for row in range(rows[0], rows[1]):
        square = 0.0
        for at in range(matrix.starts[row], matrix.starts[row + 1]):
            screen.points[at] = matrix.values[at] * screen.frame.scale
            square += np.float64(screen.points[at]) ** 2
        out = to + row - rows[0]
        screen.sizes[out], screen.norms[out] = np.sqrt(square), square
        screen.starts[out], screen.starts[out + 1] = matrix.starts[row], matrix.starts[row + 1]
    return 0.0


@inline
def _lay_across(point: np.ndarray, start: int, panels: np.ndarray, slot: int) -> None:
    for t in range(panels.shape[1]):
        panels[slot // WIDTH, t, slot % WIDTH] = point[start + t]


@inline
def _reframe_center(frame: Frame, centers: Centers, slot: int, buffer: np.ndarray) -> float:
    span = (slot * centers.exact.shape[1], frame.n_columns)
    return simd.total(_reframe(centers.exact, span, frame.offset, frame.scale, buffer, 0))


def _place_direct(screen: Direct, centers: Centers, slot: int, buffer: np.ndarray) -> None:
    centers.sizes[slot] = np.sqrt(_reframe_center(screen.frame, centers, slot, buffer))
    _lay_across(buffer, 0, centers.panels, slot)


def _place_integer(screen: Integer, centers: Centers, slot: int, buffer: np.ndarray) -> None:
    frame, words, last = screen.frame, buffer.view(np.int32), buffer.size - _stride(screen.frame)
    batch = (slot * centers.exact.shape[1], 0, 1)
    sizes, norms = _quantize(centers.exact, batch, (frame.offset, frame.scale), words, last, buffer)
    centers.sizes[slot], centers.norms[slot] = sizes[0], norms[0]
    _lay_across(words, last, centers.panels, slot)


def _place_scattered(screen: Scattered, centers: Centers, slot: int, buffer: np.ndarray) -> None:
    d = screen.frame.n_columns
    clipped = _reframe_center(screen.frame, centers, slot, buffer)
    norm = centers.exact[slot, d] = squared_norm(centers.exact, slot, d, screen.frame.scale)
    centers.norms[slot] = norm if norm < _CLIP**2 else clipped
    centers.sizes[slot] = np.sqrt(centers.norms[slot])
    _lay_across(buffer, 0, centers.panels, slot)


def _measure_direct(screen: Direct, rows: Any, centers: Centers, panel: int, _buffer: Any) -> Any:
    d = screen.points.shape[1]
    total = simd.splat(simd.load(centers.norms, panel * WIDTH), STACK)
    for t in range(d):
        center = simd.load(centers.panels, (panel * d + t) * WIDTH)
        difference = center - simd.spread_rows(screen.points, rows, t)
        total = simd.fma(difference, difference, total)
    return total


def _measure_integer(screen: Integer, rows: Any, centers: Centers, panel: int, _buffer: Any) -> Any:
    n_words = screen.points.shape[1]
    dot = simd.splat(np.int32(0), STACK)
    for t in range(n_words):
        center = simd.load(centers.panels, (panel * n_words + t) * WIDTH)
        dot = simd.pair_dot(center, simd.spread_rows(screen.points, rows, t), dot)
    factor = simd.load(centers.sizes, panel * WIDTH) * (-2 / _INTEGER_NORM**2)
    norms = simd.spread_rows(screen.norms, rows, 0) + simd.load(centers.norms, panel * WIDTH)
    return simd.fma(
        simd.convert(dot, np.float32) * factor, simd.spread_rows(screen.sizes, rows, 0), norms
    )


def _measure_scattered(
    screen: Scattered, rows: Any, centers: Centers, panel: int, buffer: Any
) -> Any:
    first = panel * screen.frame.n_columns
    for i in range(ROWS):
        dot = simd.splat(np.float32(0))
        for at in range(screen.starts[rows[i]], screen.starts[rows[i] + 1]):
            center = simd.load(centers.panels, (first + screen.columns[at]) * WIDTH)
            dot = simd.fma(center, screen.points[at], dot)
        simd.store(buffer, i * WIDTH, dot)
    norms = simd.spread_rows(screen.norms, rows, 0) + simd.load(centers.norms, panel * WIDTH)
    return simd.fma(simd.load(buffer, 0, STACK), -2, norms)


def _prefetch_packed(screen: Direct | Integer, queue: np.ndarray, at: int, end: int) -> None:
    n_words = screen.points.shape[1]
    if n_words > 4 and at + 3 * ROWS <= end:
        for i in range(ROWS):
            row = simd.load_each(queue, at + 2 * ROWS + i, 1)[0]
            simd.prefetch(screen.points, row * n_words, n_words + 12)


def _prefetch_nothing(_screen: Scattered, _queue: np.ndarray, _at: int, _end: int) -> None:
    """The centres, not the rows, are what sparse products wait for."""


def _tile_size(screen: Direct, row: int) -> Any:
    return simd.splat(screen.sizes[row // WIDTH])


def _row_sizes(screen: Integer | Scattered, row: int) -> Any:
    return simd.load(screen.sizes, row)


#: ``pack(screen, matrix, (start, stop), to, buffer)`` packs rows into the screen from row `to` on.
#: It returns their summed squared size, which is NaN or beyond `TRUSTED` if any is not finite.
pack = by_kind({Direct: _pack_direct, Integer: _pack_integer, Scattered: _pack_scattered})
#: ``place(screen, centers, slot, buffer)`` packs a centre whose exact value has been set.
place = by_kind({Direct: _place_direct, Integer: _place_integer, Scattered: _place_scattered})
#: ``measure(screen, rows, centers, panel, buffer)``: for each of `ROWS` rows, `WIDTH` squares.
measure = by_kind(
    {Direct: _measure_direct, Integer: _measure_integer, Scattered: _measure_scattered}
)
#: ``prefetch_points(screen, queue, at, end)`` starts fetching rows from further down a queue.
prefetch_points = by_kind(
    {Direct: _prefetch_packed, Integer: _prefetch_packed, Scattered: _prefetch_nothing}
)
#: ``sizes_of(screen, row)``: bounds on the norms of the tile that starts at `row`.
sizes_of = by_kind({Direct: _tile_size, Integer: _row_sizes, Scattered: _row_sizes})
