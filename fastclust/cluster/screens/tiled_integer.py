"""Tiles of int16, with one step for all rows and one for all centres.

With the step known beforehand, a row is rounded as it is read. A centre's *score*,
``(|c|**2 - center_size**2) / 2 - x.c``, is a whole number of the two steps' product, so centres are
ranked without leaving the integers. The frame's unit is the rows' step. A row beyond `NORM` or
`PEAK` is rare, and is given a size that nobody trusts, so that it is settled exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.simd import SLOW_PRODUCTS, WIDTH
from fastclust.cluster.matrix import Dense
from fastclust.cluster.screens import integer
from fastclust.cluster.screens.folding import unfolded_dots
from fastclust.cluster.screens.frame import (
    ACROSS,
    TRUSTED,
    Centers,
    Columns,
    Frame,
    first_word,
    lay_across,
    new_frame,
    product_errors,
    reframe,
    summed_norms,
)
from fastclust.cluster.screens.integer import NORM, PEAK
from fastclust.cluster.screens.tiled import frames_of, tile_layer, whole
from fastclust.cluster.screens.words import (
    Ahead,
    dots_of_eight,
    dots_of_four,
    dots_of_two,
    word_in_lanes,
)

#: A slot may take so many of a score's bits, which errs by as much as two roundings.
MOST_SLOT_BITS = 10
_ERRORS = product_errors(5)
#: Above every centre's score, and so that of the slots that pad a panel.
NO_SCORE = 2**31 - 1
#: A sum of squares that starts here turns negative when the row reaches `NORM`.
_START = 2**31 - NORM**2
_PEAK_SQUARED, _NORM_SQUARED = PEAK**2, NORM**2


class TiledInteger(NamedTuple):
    """A centre's words are negated, and followed by the first term of its score."""

    points: np.ndarray  # (tiles + 1, words, WIDTH) int32, with neighbouring columns in a word
    sizes: np.ndarray  # NORM, or TRUSTED
    norms: np.ndarray  # the squared norm of each rounded row
    crosses: np.ndarray  # as in `Integer`
    frame: Frame
    center_size: float  # that of the largest, which is NORM of the centres' steps
    upcoming: np.ndarray  # the rows of the next block


def new(
    _kind: type, matrix: Dense, offset: np.ndarray, steps: Any, capacity: int, arena: Arena
) -> TiledInteger:
    """`steps` is the frame's scale and the `center_size`, which may not pass `NORM`."""
    d, n = matrix.n_columns, whole(capacity)
    return TiledInteger(
        empty((n // WIDTH + 1, (d + 1) // 2, WIDTH), np.int32, arena),
        empty((n,), np.float32, arena),
        empty((n,), np.float32, arena),
        empty((n,), np.int32, arena),
        new_frame(matrix, offset, steps[0], (integer.rounding(d), *_ERRORS), arena),
        steps[1],
        matrix.values,
    )


def from_row(screen: TiledInteger, matrix: Dense, row: int) -> TiledInteger:
    points, sizes, norms, crosses, frame, center_size, _ = screen
    upcoming = matrix.values[row + sizes.size :]
    return TiledInteger(points, sizes, norms, crosses, frame, center_size, upcoming)


@tile_layer
@inline
def _lay_words(quad: Any, t: int, out: Any, to: int, sums: Any) -> Any:
    """`sums` is the squares; every bit that they have had, since they may wrap round; the greatest
    that a word added; and the products of even and odd words."""
    even, odd = simd.pair_columns(simd.round_product(quad[0], quad[1]))
    simd.store(out, to + t // 2 * WIDTH, simd.chain(even, odd))
    (squares, seen, peak, crosses), zero = sums, simd.splat(np.int32(0))
    left, right = simd.pair_dot(even, even, zero), simd.pair_dot(odd, odd, zero)
    early, peak = squares + left, simd.maximum(peak, simd.maximum(left, right))
    crosses = simd.pair_dot(even, odd, crosses) if SLOW_PRODUCTS else crosses
    return early + right, seen | early | early + right, peak, crosses


@subroutine
def _true_squares(matrix: Dense, frame: Frame, first: int, lanes: int, buffer: Any) -> Any:
    """The lanes of the result sum to the squared sizes of a tile's rows in `lanes`."""
    d, squares = matrix.n_columns, simd.splat(np.float32(0))
    while lanes:
        row, lanes = min(first + simd.lowest_bit(lanes), matrix.n_rows - 1), lanes & (lanes - 1)
        squares += reframe(matrix.values, (row * d, d), frame.row_offset, frame.scale, buffer, 0, 0)
    return squares


def pack(screen: TiledInteger, matrix: Dense, rows: Any, buffer: Any) -> float:
    """Only the rows out of range count towards the result."""
    points, total = screen.points, simd.splat(np.float32(0))
    frames, zero = frames_of(matrix, screen.frame), simd.splat(np.int32(0))
    for row in range(0, whole(rows[1] - rows[0]), WIDTH):
        span, to = (rows[0] + row, rows[1] - 1), row * points.shape[1]
        sums = zero + _START, zero, zero, zero
        squares, seen, peak, crosses = _lay_words(matrix, frames, span, points, to, sums)
        beyond = (seen < 0) | (peak > _PEAK_SQUARED)
        simd.store(screen.sizes, row, simd.select(beyond, TRUSTED, simd.splat(np.float32(NORM))))
        simd.store(screen.norms, row, simd.convert(squares - _START, np.float32))
        if SLOW_PRODUCTS:
            simd.store(screen.crosses, row, 0 - crosses)
        if simd.bits(beyond):
            total += _true_squares(matrix, screen.frame, span[0], simd.bits(beyond), buffer)
    return simd.total(total)


def place(screen: TiledInteger, centers: Centers, slot: int, buffer: np.ndarray) -> None:
    frame, n_words, size = screen.frame, screen.points.shape[1], np.float32(screen.center_size)
    span = slot * centers.exact.shape[1], frame.n_columns
    reframe(centers.exact, span, frame.offset, frame.scale, buffer, 0, WIDTH)
    halves, words, inverse = buffer.view(np.int16), buffer.view(np.int32), np.float32(-NORM) / size
    for t in range(0, 2 * n_words, WIDTH):
        rounded = simd.round_product(simd.load(buffer, t), inverse)
        simd.store(halves, t, simd.convert(rounded, np.int16))
    sums = simd.splat(np.int32(0)), simd.splat(np.int32(0))
    for t in range(0, n_words, WIDTH):
        word = simd.select(simd.lane_numbers() < n_words - t, simd.load(words, t), 0)
        sums = integer.add_word(word, sums)
    square, step = simd.total(sums[0]), np.float64(size) / NORM
    words[n_words] = int((square - _NORM_SQUARED) * step / 2) - simd.total(sums[1]) // 2
    lay_across(buffer, 0, centers, slot)
    centers.sizes[slot], centers.norms[slot] = size, square * step * step
    if slot == len(centers.exact) - 1:
        for padding in range(slot + 1, centers.sizes.size):
            centers.panels.view(np.int32)[padding // WIDTH, n_words, padding % WIDTH] = NO_SCORE


def measure(
    screen: TiledInteger, rows: Any, centers: Centers, panel: int, _buffer: Any, _later: Any
) -> Any:
    dots = unfolded_dots(screen.points, rows, centers.panels, panel, (screen.points, 0))
    norms = summed_norms(screen, rows, centers, panel)
    return simd.fma(simd.convert(dots, np.float32), 2 * screen.center_size / NORM, norms)


@inline
def squares_of(screen: TiledInteger, row: int, scores: Any) -> Any:
    """From the scores of `ACROSS` rows."""
    unit, norms = 2 * screen.center_size / NORM, simd.load(screen.norms, row, ACROSS)
    norms += screen.center_size * screen.center_size
    return simd.maximum(simd.fma(simd.convert(scores, np.float32), unit, norms), 0)


@inline
def _start_pair(screen: TiledInteger, row: int, centers: Centers, slot: int) -> tuple[Any, Any]:
    at = first_word(centers, slot) + (centers.panels.shape[1] - 1) * WIDTH
    left, right = word_in_lanes(centers, at), word_in_lanes(centers, at + 1)
    if SLOW_PRODUCTS:
        own = simd.load(screen.crosses, row, ACROSS)
        return left + own, right + own
    return left, right


@inline
def _start_four(screen: TiledInteger, row: int, centers: Centers, slot: int) -> tuple[Any, Any]:
    return _start_pair(screen, row, centers, slot), _start_pair(screen, row, centers, slot + 2)


@inline
def _rows(screen: TiledInteger, row: int, columns: Columns, centers: Centers, slot: int) -> Any:
    """Every four centres fetch their share of the next block."""
    n_words, step = screen.points.shape[1], int(2 * ACROSS / ((len(centers.exact) + 3) >> 2)) + 1
    start = row * screen.frame.n_columns + (slot >> 2) * n_words * step
    return columns, n_words, Ahead(screen.upcoming, start, step)


def score_four(
    screen: TiledInteger, row: int, columns: Columns, centers: Centers, slot: int
) -> Any:
    rows = _rows(screen, row, columns, centers, slot)
    return dots_of_four(rows, centers, slot, _start_four(screen, row, centers, slot))


def score_pair(
    screen: TiledInteger, row: int, columns: Columns, centers: Centers, slot: int
) -> Any:
    rows = _rows(screen, row, columns, centers, slot)
    return dots_of_two(rows, centers, slot, _start_pair(screen, row, centers, slot))


@inline
def score_eight(
    screen: TiledInteger, row: int, columns: Columns, centers: Centers, slot: int
) -> Any:
    rows = (
        _rows(screen, row, columns, centers, slot),
        _rows(screen, row, columns, centers, slot + 4),
    )
    scores = _start_four(screen, row, centers, slot), _start_four(screen, row, centers, slot + 4)
    return dots_of_eight(rows, centers, slot, scores)
