"""Int16 dot products: twice the rate of float32, in half the memory.

Each point is scaled to the same size before it is rounded, so no dot product overflows an int32.
Where multiplying is slow, neighbouring words are crossed, as in `simd.crossed_dot`.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty, zeros
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.simd import SLOW_PRODUCTS, WIDTH
from fastclust.cluster.matrix import Dense
from fastclust.cluster.screens import folding
from fastclust.cluster.screens.fetching import Later, fetch_line
from fastclust.cluster.screens.frame import (
    ROWS,
    STACK,
    Centers,
    Frame,
    new_frame,
    product_errors,
    reframe,
    room_for,
    summed_norms,
)

NORM = 46000
#: The most steps in one column, which leaves room to add two where products are crossed.
PEAK = 16380 if SLOW_PRODUCTS else 32760
#: A point's size is its norm, or up to so many times that if few columns hold most of it.
STRETCH = NORM / PEAK
_PEAK_WEIGHT = STRETCH**2
PRODUCT = -2 / NORM**2
_ERRORS = product_errors(5)
LEAST_SIZE = 2.0**-50  # so that a row of zeros has a step


class Integer(NamedTuple):
    points: np.ndarray  # (rows, words) int32: column t in the low half, t + words in the high
    sizes: np.ndarray  # NORM of each row's steps
    norms: np.ndarray  # the squared norm of each rounded row
    crosses: np.ndarray  # minus each row's even words times its odd ones, if `SLOW_PRODUCTS`
    frame: Frame


@inline
def rounding(n_columns: int) -> float:
    """Half a step in every column, and float32's part, as a share of a point's size."""
    return (0.505 * n_columns**0.5 + 0.02) / NORM


@inline
def squared_size(total: Any, greatest: Any) -> Any:
    """From the sum of a point's squares, and at least the greatest of them."""
    return simd.maximum(greatest * _PEAK_WEIGHT, total)


@inline
def add_word(word: Any, sums: Any) -> tuple[Any, Any]:
    """Add some neighbouring words to a point's squares, and to twice its even words times odd."""
    crosses = simd.pair_dot(word, simd.swap_neighbours(word), sums[1]) if SLOW_PRODUCTS else sums[1]
    return simd.pair_dot(word, word, sums[0]), crosses


@inline
def _round_pair(buffer: np.ndarray, at: int, apart: int, inverse: Any) -> Any:
    """Words of the values at one place in the buffer, and of those that lie so far `apart`."""
    low = simd.round_product(simd.load(buffer, at), inverse)
    return (low & 0xFFFF) | (simd.round_product(simd.load(buffer, at + apart), inverse) << 16)


@inline
def _norm_of(rounded: Any, sizes: Any) -> Any:
    """The squared norms of points, given them in squared steps."""
    steps = simd.convert(sizes, np.float64) * (1 / NORM)
    return simd.convert(simd.convert(rounded, np.float64) * steps * steps, np.float32)


@inline
def new_points(count: int, n_columns: int, arena: Arena) -> np.ndarray:
    """Room for so many points, and for a vector that starts in the last."""
    n_words = (n_columns + 1) // 2
    return empty((count + WIDTH // n_words + 1, n_words), np.int32, arena)


def new(
    _kind: type, matrix: Dense, offset: np.ndarray, scale: float, capacity: int, arena: Arena
) -> Integer:
    d = matrix.n_columns
    frame = new_frame(matrix, offset, scale, (rounding(d), *_ERRORS), arena)
    sizes = zeros((capacity + WIDTH,), np.float32, arena)
    norms = zeros((capacity + WIDTH,), np.float32, arena)
    points = new_points(capacity, d, arena)
    crosses = zeros((capacity * SLOW_PRODUCTS + WIDTH,), np.int32, arena)
    return Integer(points, sizes, norms, crosses, frame)


@inline
def _round_off(buffer: Any, start: int, inverse: Any, out: Any, span: Any, n_words: int) -> Any:
    """Round a point to pairs of int16, at the start of a `span` whose rest is free to overwrite.

    Returns the sums of `add_word`.
    """
    (to, end), sums = span, (simd.splat(np.int32(0)), simd.splat(np.int32(0)))
    last = (n_words - 1) & -WIDTH
    for t in range(0, last, WIDTH):
        word = _round_pair(buffer, start + t, n_words, inverse)
        simd.store(out, to + t, word)
        sums = add_word(word, sums)
    word = _round_pair(buffer, start + last, n_words, inverse)
    word = simd.select(simd.lane_numbers() < n_words - last, word, 0)
    simd.store_first(out, to + last, end - to - last, word)
    return add_word(word, sums)


@subroutine
def _quantize(
    values: Any, rows: Any, frame: Any, out: Any, to: int, buffer: Any
) -> tuple[Any, Any, Any]:
    """Pack `rows` (first value, count up to `ROWS`) into `out` from word `to`.

    Returns their sizes, squared norms and crosses. Taking rows together hides each one's latency.
    """
    (first, count), (offset, scale), words = rows, frame, buffer.view(np.int32)
    d, n_words, room = offset.size, (offset.size + 1) // 2, room_for(offset.size)
    for i in range(count):
        squares = reframe(
            values, (first + i * d, d), offset, scale, buffer, STACK + i * room, WIDTH
        )
        simd.store(buffer, i * WIDTH, squares)
    parts = simd.load(buffer, 0, STACK)
    totals = squared_size(simd.total_of_each(parts), simd.greatest_of_each(parts))
    sizes = simd.sqrt(simd.select(simd.lane_numbers(ROWS) < count, totals, 0)) + LEAST_SIZE
    inverses = np.float32(NORM) / sizes
    for i in range(count):
        span = to + i * n_words, to + count * n_words
        sums = _round_off(buffer, STACK + i * room, inverses[i], out, span, n_words)
        simd.store(words, i * WIDTH, sums[0])
        if SLOW_PRODUCTS:  # Over rows that are already rounded
            simd.store(words, STACK + i * WIDTH, sums[1])
    norms = _norm_of(simd.total_of_each(simd.load(words, 0, STACK)), sizes)
    return sizes, norms, 0 - (simd.total_of_each(simd.load(words, STACK, STACK)) >> 1)


@inline
def pack(screen: Integer, matrix: Dense, rows: Any, buffer: Any) -> float:
    points, total = screen.points, simd.splat(np.float32(0), ROWS)
    frame = (screen.frame.row_offset, screen.frame.scale)
    for row in range(rows[0], rows[1], ROWS):
        batch = row * matrix.n_columns, min(ROWS, rows[1] - row)
        to = row * points.shape[1]
        sizes, norms, crosses = _quantize(matrix.values, batch, frame, points, to, buffer)
        simd.store(screen.sizes, row, sizes)
        simd.store(screen.norms, row, norms)
        if SLOW_PRODUCTS:
            simd.store(screen.crosses, row, crosses)
        total += sizes * sizes
    return simd.total(total)


def pack_block(screen: Integer, matrix: Dense, rows: Any, buffer: Any) -> float:
    (first, stop), (values, _, d, scale) = rows, matrix
    return pack(screen, Dense(values[first:], stop - first, d, scale), (0, stop - first), buffer)


def place(screen: Integer, centers: Centers, slot: int, buffer: np.ndarray) -> None:
    frame, batch = (screen.frame.offset, screen.frame.scale), (slot * centers.exact.shape[1], 1)
    to = slot * centers.points.shape[1]
    sizes, norms, crosses = _quantize(centers.exact, batch, frame, centers.points, to, buffer)
    centers.sizes[slot], centers.norms[slot] = sizes[0], norms[0]
    if SLOW_PRODUCTS:
        centers.crosses[slot] = crosses[0]
    folding.lay_out(screen.points, centers, slot, centers.points.view(np.float32), to)


@inline
def place_packed(screen: Integer, row: int, centers: Centers, slot: int) -> None:
    """Copy a packed row to a slot, whose exact value is not set."""
    centers.sizes[slot], centers.norms[slot] = screen.sizes[row], screen.norms[row]
    if SLOW_PRODUCTS:
        centers.crosses[slot] = screen.crosses[row]
    words = screen.points.view(np.float32)
    folding.lay_out(screen.points, centers, slot, words, row * screen.points.shape[1])


@inline
def _words(centers: Centers, at: int) -> Any:
    return simd.reinterpret(simd.load(centers.panels, at), np.int32)


@inline
def _squares(screen: Integer, rows: Any, centers: Centers, panel: int, dots: Any) -> Any:
    factor = simd.load(centers.sizes, panel * WIDTH) * PRODUCT
    norms = summed_norms(screen, rows, centers, panel)
    return simd.fma(
        simd.convert(dots, np.float32) * factor, simd.spread_rows(screen.sizes, rows, 0), norms
    )


@inline
def _crossed_dots(screen: Integer, rows: Any, centers: Centers, panel: int, later: Later) -> Any:
    points, n_words, first = screen.points, screen.points.shape[1], panel * centers.panels.shape[1]
    dots = simd.spread_rows(screen.crosses, rows, 0) + simd.load(centers.crosses, panel * WIDTH)
    done, paired = 0, n_words & -2
    while done < paired:
        start, done = done, fetch_line(points, later, done, paired)
        for t in range(start, done, 2):
            at = (first + t) * WIDTH
            x, y = simd.spread_rows(points, rows, t), simd.spread_rows(points, rows, t + 1)
            dots = simd.crossed_dot(x, y, _words(centers, at), _words(centers, at + WIDTH), dots)
    if n_words & 1:
        last = simd.spread_rows(points, rows, paired)
        dots = simd.pair_dot(_words(centers, (first + paired) * WIDTH), last, dots)
    return dots


@inline
def dots_of(screen: Integer, rows: Any, centers: Centers, panel: int, later: Later) -> Any:
    if SLOW_PRODUCTS and not folding.is_folded(screen.points, centers, panel):
        return _crossed_dots(screen, rows, centers, panel, later)
    return folding.dots_with(screen.points, rows, centers, panel, later)


def measure(
    screen: Integer, rows: Any, centers: Centers, panel: int, _buffer: Any, later: Later
) -> Any:
    return _squares(screen, rows, centers, panel, dots_of(screen, rows, centers, panel, later))


def measure_two(
    screen: Integer, rows: Any, centers: Centers, panel: int, _buffer: Any, later: Later
) -> Any:
    """Where the registers hold two unfolded panels' sums, each word need be loaded only once."""
    stride, n_words, done = centers.panels.shape[1], screen.points.shape[1], 0
    left = right = simd.splat(np.int32(0), STACK)
    while done < n_words:
        start, done = done, fetch_line(screen.points, later, done, n_words)
        for t in range(start, done):
            words, at = simd.spread_rows(screen.points, rows, t), (panel * stride + t) * WIDTH
            left = simd.pair_dot(_words(centers, at), words, left)
            right = simd.pair_dot(_words(centers, at + stride * WIDTH), words, right)
    return _squares(screen, rows, centers, panel, left), _squares(
        screen, rows, centers, panel + 1, right
    )


def sizes_of(screen: Any, row: int, _largest_center: float) -> Any:
    return simd.load(screen.sizes, row)
