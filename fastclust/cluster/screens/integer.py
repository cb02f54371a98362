"""Int16 dot products: twice the rate of float32, in half the memory.

Each point is scaled to the same norm before it is rounded, so no dot product overflows an int32.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty, zeros
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import Dense
from fastclust.cluster.screens.frame import (
    ACROSS,
    ROOM_FOR_TWO,
    ROWS,
    STACK,
    Centers,
    Columns,
    Frame,
    across,
    in_lanes,
    lay_across,
    new_frame,
    product_errors,
    reframe,
    room_for,
    summed_norms,
)

_NORM = 32700
_PRODUCT = -2 / _NORM**2
_ERRORS = product_errors(5)
_LEAST_SIZE = 2.0**-50  # so that a row of zeros has a step
_SHORT_WORDS = 16  # in a row, for which summing four lanes costs more than it saves


class Integer(NamedTuple):
    points: np.ndarray  # (rows + 1, words) int32: column t in the low half, t + words in the high
    sizes: np.ndarray  # each row's norm, which is _NORM of its steps
    norms: np.ndarray  # the squared norm of each rounded row
    frame: Frame
    upcoming: np.ndarray  # when labelling, the rows of the next block


@inline
def rounding(n_columns: int) -> float:
    """Half a step in every column, and float32's part, as a share of a point's size."""
    return (0.505 * n_columns**0.5 + 0.02) / _NORM


@inline
def errors(n_columns: int) -> tuple[float, ...]:
    return rounding(n_columns), *_ERRORS


@inline
def size_of(squares: Any) -> Any:
    return simd.sqrt(squares) + _LEAST_SIZE


@inline
def inverse_step(sizes: Any) -> Any:
    return np.float32(_NORM) / sizes


@inline
def round_pair(buffer: np.ndarray, at: int, apart: int, inverse: Any) -> Any:
    """Words of the values at one place in the buffer, and of those that lie so far `apart`."""
    low = simd.round_product(simd.load(buffer, at), inverse)
    return (low & 0xFFFF) | (simd.round_product(simd.load(buffer, at + apart), inverse) << 16)


@inline
def norm_of(rounded: Any, sizes: Any) -> Any:
    """The squared norms of points, given them in squared steps."""
    steps = simd.convert(sizes, np.float64) * (1 / _NORM)
    return simd.convert(simd.convert(rounded, np.float64) * steps * steps, np.float32)


def new(
    _kind: type, matrix: Dense, offset: np.ndarray, scale: float, capacity: int, arena: Arena
) -> Integer:
    d = matrix.n_columns
    frame = new_frame(matrix, offset, scale, errors(d), arena)
    sizes = zeros((capacity + WIDTH,), np.float32, arena)
    norms = zeros((capacity + WIDTH,), np.float32, arena)
    points = empty((capacity + 1, (d + 1) // 2), np.int32, arena)
    return Integer(points, sizes, norms, frame, matrix.values)


@inline
def _round_off(buffer: Any, start: int, inverse: Any, out: Any, span: Any, n_words: int) -> Any:
    """Round a point to pairs of int16, at the start of a `span` whose rest is free to overwrite.

    The lanes of the result sum to their squares.
    """
    (to, end), squares = span, simd.splat(np.int32(0))
    last = (n_words - 1) & -WIDTH
    for t in range(0, last, WIDTH):
        word = round_pair(buffer, start + t, n_words, inverse)
        simd.store(out, to + t, word)
        squares = simd.pair_dot(word, word, squares)
    word = round_pair(buffer, start + last, n_words, inverse)
    word = simd.select(simd.lane_numbers() < n_words - last, word, 0)
    simd.store_first(out, to + last, end - to - last, word)
    return simd.pair_dot(word, word, squares)


@subroutine
def _quantize(
    values: Any, rows: Any, frame: Any, out: Any, to: int, buffer: Any
) -> tuple[Any, Any]:
    """Pack `rows` (first value, count up to `ROWS`) into `out` from word `to`.

    Returns their sizes and squared norms. Taking rows together hides the latency of each.
    """
    (first, count), (offset, scale), words = rows, frame, buffer.view(np.int32)
    d, n_words, room = offset.size, (offset.size + 1) // 2, room_for(offset.size)
    for i in range(count):
        squares = reframe(
            values, (first + i * d, d), offset, scale, buffer, STACK + i * room, WIDTH
        )
        simd.store(buffer, i * WIDTH, squares)
    totals = simd.total_of_each(simd.load(buffer, 0, STACK))
    sizes = size_of(simd.select(simd.lane_numbers(ROWS) < count, totals, 0))
    inverses = inverse_step(sizes)
    for i in range(count):
        span = to + i * n_words, to + count * n_words
        rounded = _round_off(buffer, STACK + i * room, inverses[i], out, span, n_words)
        simd.store(words, i * WIDTH, rounded)
    return sizes, norm_of(simd.total_of_each(simd.load(words, 0, STACK)), sizes)


def pack(screen: Integer, matrix: Dense, rows: Any, buffer: Any) -> float:
    points, total = screen.points, simd.splat(np.float32(0), ROWS)
    frame = (screen.frame.row_offset, screen.frame.scale)
    for row in range(rows[0], rows[1], ROWS):
        batch = row * matrix.n_columns, min(ROWS, rows[1] - row)
        sizes, norms = _quantize(matrix.values, batch, frame, points, row * points.shape[1], buffer)
        simd.store(screen.sizes, row, sizes)
        simd.store(screen.norms, row, norms)
        total += sizes * sizes
    return simd.total(total)


@inline
def _lanes_each(screen: Integer, centers: Centers, panel: int) -> int:
    """A panel with few centres gives each two or four lanes, for as many words at a time."""
    count = centers.exact.shape[0] - panel * WIDTH
    if ROOM_FOR_TWO or screen.points.ndim != 2 or count > WIDTH // 2:
        return 1
    return 4 if count <= WIDTH // 4 and screen.points.shape[1] > _SHORT_WORDS else 2


def place(screen: Integer, centers: Centers, slot: int, buffer: np.ndarray) -> None:
    frame, words = (screen.frame.offset, screen.frame.scale), buffer.view(np.int32)
    batch, last = (slot * centers.exact.shape[1], 1), buffer.size - room_for(screen.frame.n_columns)
    sizes, norms = _quantize(centers.exact, batch, frame, words, last, buffer)
    centers.sizes[slot], centers.norms[slot] = sizes[0], norms[0]
    run, n_words = _lanes_each(screen, centers, slot // WIDTH), centers.panels.shape[1]
    if run == 1:
        lay_across(buffer, last, centers.panels, slot)
        return
    at = slot // WIDTH * n_words * WIDTH + slot % WIDTH * run
    for t in range(0, n_words, run):
        simd.store_first(centers.panels, at, run, simd.load_first(buffer, last + t, n_words - t, 4))
        at += WIDTH


@inline
def _words(centers: Centers, at: int) -> Any:
    return simd.reinterpret(simd.load(centers.panels, at), np.int32)


@inline
def _squares(screen: Integer, rows: Any, centers: Centers, panel: int, dots: Any) -> Any:
    factor = simd.load(centers.sizes, panel * WIDTH) * _PRODUCT
    norms = summed_norms(screen, rows, centers, panel)
    return simd.fma(
        simd.convert(dots, np.float32) * factor, simd.spread_rows(screen.sizes, rows, 0), norms
    )


def measure(screen: Integer, rows: Any, centers: Centers, panel: int, _buffer: Any) -> Any:
    n_words = screen.points.shape[1]
    dots, run = simd.splat(np.int32(0), STACK), _lanes_each(screen, centers, panel)
    if run == 4:
        for t in range((n_words + 3) // 4):
            center = _words(centers, (panel * n_words + t) * WIDTH)
            dots = simd.pair_dot(center, simd.spread_runs(screen.points, rows, 4 * t, 4), dots)
        dots = simd.add_pairs(simd.add_pairs(dots))
    elif run == 2:
        for t in range((n_words + 1) // 2):
            center = _words(centers, (panel * n_words + t) * WIDTH)
            dots = simd.pair_dot(center, simd.spread_runs(screen.points, rows, 2 * t, 2), dots)
        dots = simd.add_pairs(dots)
    else:
        for t in range(n_words):
            center = _words(centers, (panel * n_words + t) * WIDTH)
            dots = simd.pair_dot(center, simd.spread_rows(screen.points, rows, t), dots)
    return _squares(screen, rows, centers, panel, dots)


def measure_two(screen: Integer, rows: Any, centers: Centers, panel: int, _buffer: Any) -> Any:
    """Where the registers hold two panels' sums, loading each word once lifts a limit on speed."""
    n_words = screen.points.shape[1]
    left = right = simd.splat(np.int32(0), STACK)
    for t in range(n_words):
        words, at = simd.spread_rows(screen.points, rows, t), (panel * n_words + t) * WIDTH
        left = simd.pair_dot(_words(centers, at), words, left)
        right = simd.pair_dot(_words(centers, at + n_words * WIDTH), words, right)
    return _squares(screen, rows, centers, panel, left), _squares(
        screen, rows, centers, panel + 1, right
    )


@inline
def _add_dots(x: Any, centers: Centers, at: int, dots: Any) -> Any:
    return simd.pair_dot(x, simd.reinterpret(in_lanes(centers.panels, at), np.int32), dots)


@inline
def _squares_across(factors: Any, norms: Any, centers: Centers, slot: int, dots: Any) -> Any:
    products = simd.convert(dots, np.float32) * in_lanes(centers.sizes, slot)
    return simd.fma(products, factors, norms + in_lanes(centers.norms, slot))


@inline
def _fetches(screen: Integer, row: int, centers: Centers, slot: int) -> tuple[int, int]:
    """Where to fetch from in the next block, and the step for each word.

    Spread evenly over the products, the reading is hidden behind them.
    """
    n_words, n_calls = centers.panels.shape[1], (centers.exact.shape[0] + 3) >> 2
    step = int(2 * ACROSS / n_calls) + 1
    return row * screen.frame.n_columns + (slot >> 2) * n_words * step, step


def measure_across(
    screen: Integer, row: int, columns: Columns, centers: Centers, slot: int
) -> tuple[Any, ...]:
    n_words = centers.panels.shape[1]
    at = (slot // WIDTH * n_words) * WIDTH + slot % WIDTH
    a = b = c = d = simd.splat(np.int32(0), ACROSS)
    ahead, step = _fetches(screen, row, centers, slot)
    for t in range(n_words):
        simd.prefetch(screen.upcoming, ahead + t * step)
        x, here = across(columns, t), at + t * WIDTH
        a, b = _add_dots(x, centers, here, a), _add_dots(x, centers, here + 1, b)
        c, d = _add_dots(x, centers, here + 2, c), _add_dots(x, centers, here + 3, d)
    factors = simd.load(screen.sizes, row, ACROSS) * _PRODUCT
    norms = simd.load(screen.norms, row, ACROSS)
    return (
        _squares_across(factors, norms, centers, slot, a),
        _squares_across(factors, norms, centers, slot + 1, b),
        _squares_across(factors, norms, centers, slot + 2, c),
        _squares_across(factors, norms, centers, slot + 3, d),
    )


def sizes_of(screen: Any, row: int, _largest_center: float) -> Any:
    return simd.load(screen.sizes, row)
