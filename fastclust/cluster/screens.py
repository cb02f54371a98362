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
from fastclust.cluster.matrix import Dense, Matrix, Sparse, padded_width, squared_norm

ROWS = 8 if NATIVE >= 8 else 4
STACK = ROWS * WIDTH

#: Where `scale` puts the largest sampled value, how far a point may lie and still be trusted,
#: and where it is clipped.
TYPICAL, TRUSTED, _CLIP = 2.0**36, 2.0**48, 2.0**50
_INTEGER_NORM = 32700
_ROUNDING = 2.0**-24


class Frame(NamedTuple):
    offset: np.ndarray  # repeated for WIDTH rows, where they are short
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


def new_screen(
    kind: type, matrix: Matrix, offset: np.ndarray, scale: float, capacity: int
) -> Screen:
    """A screen with room for `capacity` rows, yet to be packed."""
    d = matrix.n_columns
    if kind is Direct:
        frame = Frame(offset, scale, d, 1.01 * _ROUNDING, 0.0, (d + 8) * _ROUNDING)
        sizes = np.empty(capacity // WIDTH + 1, np.float32)
        return Direct(np.empty((capacity, d), np.float32), sizes, frame)
    sizes, norms = np.zeros((2, capacity + WIDTH), np.float32)
    # Both dot products err by `error` * (|x| + |c|)**2, which is at most 8 |x|**2 + 2 |x - c|**2.
    if isinstance(matrix, Sparse):
        error = (int(np.diff(matrix.starts).max()) + 8) * _ROUNDING
        frame = Frame(offset, scale, d, 1.01 * _ROUNDING, 8 * error, 2 * error)
        points = np.empty(matrix.values.size, np.float32)
        starts = np.empty(capacity + 1, np.int64)
        return Scattered(points, matrix.columns, starts, sizes, norms, frame)
    error = 5 * _ROUNDING
    frame = Frame(offset, scale, d, (0.501 * d**0.5 + 0.02) / _INTEGER_NORM, 8 * error, 2 * error)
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
    return np.zeros(2 * screen.frame.n_columns + STACK, np.float32)


@subroutine
def _reframe(frame: Frame, values: Any, start: int, count: int, out: Any, out_start: int) -> float:
    """Write `count` values in the frame, as float32, and return the sum of their squares."""
    squares = simd.splat(np.float32(0))
    for i in range(0, count, WIDTH):
        x = simd.convert(simd.load_first(values, start + i, count - i), np.float64)
        x = (x - simd.load_first(frame.offset, i, count - i)) * frame.scale
        point = simd.maximum(-_CLIP, simd.minimum(_CLIP, simd.convert(x, np.float32)))
        simd.store_first(out, out_start + i, count - i, point)
        squares = simd.fma(point, point, squares)
    return simd.total(squares)


@inline
def _quantize(buffer: Any, square: Any, out: Any, row: int, n_words: int) -> tuple[Any, Any]:
    """Round the point in `buffer` to pairs of int16. Returns its size and its squared norm."""
    size = np.float32(np.sqrt(square) + np.float32(2.0**-50))
    step = size * np.float32(1 / _INTEGER_NORM)
    inverse = np.float32(1) / step
    norm = simd.splat(np.int32(0))
    for t in range(0, n_words, WIDTH):
        low = simd.round_to_int(simd.load(buffer, t) * inverse)
        high = simd.round_to_int(simd.load(buffer, n_words + t) * inverse)
        word = simd.select(simd.lane_numbers() < n_words - t, (low & 0xFFFF) | (high << 16), 0)
        simd.store_first(out, row * n_words + t, n_words - t, word)
        norm = simd.pair_dot(word, word, norm)
    return size, np.float32(np.float64(step) * step * simd.total(norm))


def _pack_direct(screen: Direct, matrix: Dense, rows: Any, to: int, _buffer: Any) -> float:
    d, run, total = matrix.n_columns, screen.frame.offset.size, 0.0
    for tile in range(rows[0], rows[1], WIDTH):
        square, stop = 0.0, min(tile + WIDTH, rows[1]) * d
        for at in range(tile * d, stop, run):
            out = at + (to - rows[0]) * d
            square += _reframe(
                screen.frame, matrix.values, at, min(run, stop - at), screen.points, out
            )
        screen.sizes[(to + tile - rows[0]) // WIDTH] = np.sqrt(square)
        total += square
    return total


def _pack_integer(screen: Integer, matrix: Dense, rows: Any, to: int, buffer: Any) -> float:
    d, n_words, total = matrix.n_columns, screen.points.shape[1], 0.0
    for row in range(rows[0], rows[1]):
        out = to + row - rows[0]
        square = _reframe(screen.frame, matrix.values, row * d, d, buffer, 0)
        screen.sizes[out], screen.norms[out] = _quantize(
            buffer, square, screen.points, out, n_words
        )
        total += square
    return total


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
    start = slot * centers.exact.shape[1]
    return _reframe(frame, centers.exact, start, frame.n_columns, buffer, 0)


def _place_direct(screen: Direct, centers: Centers, slot: int, buffer: np.ndarray) -> None:
    centers.sizes[slot] = np.sqrt(_reframe_center(screen.frame, centers, slot, buffer))
    _lay_across(buffer, 0, centers.panels, slot)


def _place_integer(screen: Integer, centers: Centers, slot: int, buffer: np.ndarray) -> None:
    square = _reframe_center(screen.frame, centers, slot, buffer)
    n_words, words = centers.panels.shape[1], buffer.view(np.int32)
    centers.sizes[slot], centers.norms[slot] = _quantize(buffer, square, words, 3, n_words)
    _lay_across(words, 3 * n_words, centers.panels, slot)


def _place_scattered(screen: Scattered, centers: Centers, slot: int, buffer: np.ndarray) -> None:
    d = screen.frame.n_columns
    clipped = _reframe_center(screen.frame, centers, slot, buffer)
    norm = centers.exact[slot, d] = squared_norm(centers.exact, slot, d, screen.frame.scale)
    centers.norms[slot] = norm if norm < _CLIP**2 else clipped
    centers.sizes[slot] = np.sqrt(centers.norms[slot])
    _lay_across(buffer, 0, centers.panels, slot)


def _measure_direct(screen: Direct, rows: Any, centers: Centers, panel: int, _buffer: Any) -> Any:
    d = screen.points.shape[1]
    starts = simd.convert(rows, np.int64) * d
    total = simd.splat(simd.load(centers.norms, panel * WIDTH), STACK)
    for t in range(d):
        center = simd.load(centers.panels, (panel * d + t) * WIDTH)
        difference = center - simd.spread(screen.points, starts, t)
        total = simd.fma(difference, difference, total)
    return total


def _measure_integer(screen: Integer, rows: Any, centers: Centers, panel: int, _buffer: Any) -> Any:
    n_words = screen.points.shape[1]
    starts = simd.convert(rows, np.int64) * n_words
    dot = simd.splat(np.int32(0), STACK)
    for t in range(n_words):
        center = simd.load(centers.panels, (panel * n_words + t) * WIDTH)
        dot = simd.pair_dot(center, simd.spread(screen.points, starts, t), dot)
    factor = simd.load(centers.sizes, panel * WIDTH) * (-2 / _INTEGER_NORM**2)
    norms = simd.spread(screen.norms, rows, 0) + simd.load(centers.norms, panel * WIDTH)
    return simd.fma(
        simd.convert(dot, np.float32) * factor, simd.spread(screen.sizes, rows, 0), norms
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
    norms = simd.spread(screen.norms, rows, 0) + simd.load(centers.norms, panel * WIDTH)
    return simd.fma(simd.load(buffer, 0, STACK), -2, norms)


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
#: ``sizes_of(screen, row)``: bounds on the norms of the tile that starts at `row`.
sizes_of = by_kind({Direct: _tile_size, Integer: _row_sizes, Scattered: _row_sizes})
