"""`Direct` and `Integer` for rows that are all measured, in order, as when they are labelled.

Rows are packed in tiles of `WIDTH`, a column after another, so that each row has a lane. Then no
sum or minimum has to cross the lanes, and no lane measures a centre that is not there. A screen
holds one block, so rows are always packed to its start.
"""

from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import Dense
from fastclust.cluster.screens import direct, integer
from fastclust.cluster.screens.frame import (
    ACROSS,
    MOST,
    Centers,
    Columns,
    Frame,
    across,
    clip,
    clip_stored,
    first_word,
    in_lanes,
    new_frame,
)

_FIRST_ROW = (0,) * WIDTH
_FOUR_COLUMNS = 4 * WIDTH
_AHEAD = 1024  # values, for prefetching


class TiledDirect(direct.Direct):
    """`points` is (tiles, columns, WIDTH), and each row has its own size."""


class TiledInteger(integer.Integer):
    """`points` is (tiles, words, WIDTH)."""


@inline
def _whole(n_rows: int) -> int:
    return -(-n_rows // ACROSS) * ACROSS


def new_direct(
    _kind: type, matrix: Dense, offset: np.ndarray, scale: float, capacity: int, arena: Arena
) -> TiledDirect:
    d, n = matrix.n_columns, _whole(capacity)
    return TiledDirect(
        empty((n // WIDTH, (d + 3) & -4, WIDTH), np.float32, arena),
        empty((n,), np.float32, arena),
        new_frame(matrix, offset, scale, direct.errors(d), arena),
    )


def new_integer(
    _kind: type, matrix: Dense, offset: np.ndarray, scale: float, capacity: int, arena: Arena
) -> TiledInteger:
    d, n = matrix.n_columns, _whole(capacity)
    return TiledInteger(
        empty((n // WIDTH, (d + 1) // 2, WIDTH), np.int32, arena),
        empty((n,), np.float32, arena),
        empty((n,), np.float32, arena),
        new_frame(matrix, offset, scale, integer.errors(d), arena),
        matrix.values,
    )


@inline
def _quad_frame(matrix: Dense, frame: Frame, t: int) -> tuple[Any, Any]:
    """The offset and the scale of four columns from `t` on. Both are 0 past the last."""
    count, scale = matrix.n_columns - t, simd.splat(frame.scale)
    scale = simd.select(simd.lane_numbers() & 3 < count, scale, 0)
    origin = simd.interleave(simd.load_rows(frame.row_offset, _FIRST_ROW, t, count, 4))
    return origin, simd.convert(scale, matrix.values.dtype.type)


@inline
def _lay_quad(matrix: Dense, place: Any, quad_frame: Any, out: Any, to: int, parts: Any) -> Any:
    """Write four columns of a tile, and add their squares to `parts`.

    `place` is the rows, the first column, and how many may be read.
    """
    (rows, t, count), (origin, scale) = place, quad_frame
    simd.prefetch(
        matrix.values, (rows[0] + WIDTH) * matrix.n_columns + _AHEAD + t * WIDTH, _FOUR_COLUMNS
    )
    x = simd.interleave(simd.load_rows(matrix.values, rows, t, count, 4))
    columns = simd.transpose(simd.convert((x - origin) * scale, np.float32))
    simd.store(out, to + t * WIDTH, columns)
    return simd.fma(columns, columns, parts)


@subroutine
def _lay_last_tile(matrix: Dense, frame: Frame, span: Any, out: Any, to: int) -> Any:
    rows, parts = simd.counting(span[0], span[1]), simd.splat(np.float32(0), _FOUR_COLUMNS)
    for t in range(0, matrix.n_columns, 4):
        place = rows, t, matrix.n_columns - t
        parts = _lay_quad(matrix, place, _quad_frame(matrix, frame, t), out, to, parts)
    return simd.fold(parts)


@inline
def _lay_tile(matrix: Dense, frames: Any, span: Any, out: Any, to: int) -> Any:
    """Write a tile in the frame, with zeros up to a multiple of four columns.

    `frames` is from `_frames_of`, and `span` is the tile's first row and the last that is wanted.
    Returns each row's squared size.
    """
    (frame, last_frame), (first, last), d = frames, span, matrix.n_columns
    if d == 1:
        simd.prefetch(matrix.values, first + WIDTH + _AHEAD)
        x = simd.load_first(matrix.values, first, last + 1 - first)
        column = clip((x - frame.row_offset[0]) * frame.scale)
        simd.store(out, to, column)
        return column * column
    if first + WIDTH < matrix.n_rows:  # Reading on into the next row is quicker than stopping.
        rows, parts = simd.counting(first, None), simd.splat(np.float32(0), _FOUR_COLUMNS)
        scale, end = simd.convert(simd.splat(frame.scale), matrix.values.dtype.type), (d - 1) & -4
        for t in range(0, end, 4):
            origin = simd.interleave(simd.load_rows(frame.row_offset, _FIRST_ROW, t, 4, 4))
            parts = _lay_quad(matrix, (rows, t, 4), (origin, scale), out, to, parts)
        squares = simd.fold(_lay_quad(matrix, (rows, end, 4), last_frame, out, to, parts))
    else:
        squares = _lay_last_tile(matrix, frame, span, out, to)
    return clip_stored(out, to, d * WIDTH) if simd.any_set(squares > MOST) else squares


@inline
def _frames_of(matrix: Dense, frame: Frame) -> Any:
    return frame, _quad_frame(matrix, frame, (matrix.n_columns - 1) & -4)


def from_row(screen: TiledInteger, matrix: Dense, row: int) -> TiledInteger:
    points, sizes, norms, frame, _ = screen
    return TiledInteger(points, sizes, norms, frame, matrix.values[row + sizes.size :])


def line_up(screen: TiledDirect | TiledInteger, queued: Any, _buffer: Any) -> Columns:
    points, row = screen.points, simd.load_each(queued[0], queued[1], 1)[0]
    return points, row * points.shape[1], (row + WIDTH) * points.shape[1], WIDTH


def pack_direct(screen: TiledDirect, matrix: Dense, rows: Any, _buffer: Any) -> float:
    points, total = screen.points, simd.splat(np.float32(0))
    frames = _frames_of(matrix, screen.frame)
    for row in range(0, _whole(rows[1] - rows[0]), WIDTH):
        span = rows[0] + row, rows[1] - 1
        squares = _lay_tile(matrix, frames, span, points, row * points.shape[1])
        simd.store(screen.sizes, row, squares)
    for row in range(0, _whole(rows[1] - rows[0]), WIDTH):  # Apart, the roots overlap.
        squares = simd.load(screen.sizes, row)
        simd.store(screen.sizes, row, simd.sqrt(squares))
        total += squares
    return simd.total(total)


def pack_integer(screen: TiledInteger, matrix: Dense, rows: Any, buffer: Any) -> float:
    n_words, total = screen.points.shape[1], simd.splat(np.float32(0))
    room, frames = (matrix.n_columns + 3) * WIDTH, _frames_of(matrix, screen.frame)
    for row in range(0, _whole(rows[1] - rows[0]), ACROSS):
        for half in range(2):  # Taking two tiles together hides the latency of each.
            span = rows[0] + row + half * WIDTH, rows[1] - 1
            squares = _lay_tile(matrix, frames, span, buffer, half * room)
            simd.store(screen.sizes, row + half * WIDTH, integer.size_of(squares))
            total += squares
        for half in range(2):
            at, first = row + half * WIDTH, half * room
            sizes, rounded = simd.load(screen.sizes, at), simd.splat(np.int32(0))
            inverses = integer.inverse_step(sizes)
            for t in range(0, n_words * WIDTH, WIDTH):
                word = integer.round_pair(buffer, first + t, n_words * WIDTH, inverses)
                simd.store(screen.points, at * n_words + t, word)
                rounded = simd.pair_dot(word, word, rounded)
            simd.store(screen.norms, at, integer.norm_of(rounded, sizes))
    return simd.total(total)


@inline
def _add_dots(x: Any, centers: Centers, at: int, dots: Any) -> Any:
    return simd.pair_dot(x, simd.reinterpret(in_lanes(centers.panels, at), np.int32), dots)


@inline
def _add_pair(x: Any, centers: Centers, at: int, dots: Any) -> tuple[Any, Any]:
    return _add_dots(x, centers, at, dots[0]), _add_dots(x, centers, at + 1, dots[1])


@inline
def _word(screen: TiledInteger, rows: Any, centers: Centers, slot: int, t: int) -> tuple[Any, int]:
    """Word `t` of some rows, and where a centre's lies. `rows` is the first, and their `Columns`.

    One call for every four centres fetches the next block evenly, behind the arithmetic.
    """
    n_words, step = screen.points.shape[1], int(2 * ACROSS / ((len(centers.exact) + 3) >> 2)) + 1
    ahead = rows[0] * screen.frame.n_columns + ((slot >> 2) * n_words + t) * step
    simd.prefetch(screen.upcoming, ahead)
    return across(rows[1], t), first_word(centers, slot) + t * WIDTH


@inline
def _add_word(
    screen: TiledInteger, rows: Any, centers: Centers, slot: int, t: int, dots: Any
) -> Any:
    """Add word `t` to the `dots` of two pairs of centres."""
    x, at = _word(screen, rows, centers, slot, t)
    return _add_pair(x, centers, at, dots[0]), _add_pair(x, centers, at + 2, dots[1])


@inline
def _square(factors: Any, norms: Any, centers: Centers, slot: int, dots: Any) -> Any:
    products = simd.convert(dots, np.float32) * in_lanes(centers.sizes, slot)
    return simd.fma(products, factors, norms + in_lanes(centers.norms, slot))


@inline
def _pair_squares(screen: TiledInteger, row: int, centers: Centers, slot: int, dots: Any) -> Any:
    factors = simd.load(screen.sizes, row, ACROSS) * integer.PRODUCT
    norms = simd.load(screen.norms, row, ACROSS)
    left = _square(factors, norms, centers, slot, dots[0])
    return left, _square(factors, norms, centers, slot + 1, dots[1])


@inline
def _squares_across(screen: TiledInteger, row: int, centers: Centers, slot: int, dots: Any) -> Any:
    left = _pair_squares(screen, row, centers, slot, dots[0])
    return left, _pair_squares(screen, row, centers, slot + 2, dots[1])


@inline
def _no_dots() -> tuple[Any, Any]:
    return simd.splat(np.int32(0), ACROSS), simd.splat(np.int32(0), ACROSS)


def measure_integer(
    screen: TiledInteger, row: int, columns: Columns, centers: Centers, slot: int
) -> Any:
    dots = _no_dots(), _no_dots()
    for t in range(screen.points.shape[1]):
        dots = _add_word(screen, (row, columns), centers, slot, t, dots)
    return _squares_across(screen, row, centers, slot, dots)


def pair_integer(
    screen: TiledInteger, row: int, columns: Columns, centers: Centers, slot: int
) -> Any:
    dots = _no_dots()
    for t in range(screen.points.shape[1]):
        x, at = _word(screen, (row, columns), centers, slot, t)
        dots = _add_pair(x, centers, at, dots)
    return _pair_squares(screen, row, centers, slot, dots)


@inline
def measure_eight(
    screen: TiledInteger, row: int, columns: Columns, centers: Centers, slot: int
) -> Any:
    """`measure_integer` twice. Long rows leave the nearest cache, and this reads them once."""
    stride = centers.panels.shape[1]
    left = right = _no_dots(), _no_dots()
    for t in range(screen.points.shape[1]):
        simd.prefetch(centers.panels, (slot // WIDTH * stride + t + 8) * WIDTH)
        left = _add_word(screen, (row, columns), centers, slot, t, left)
        right = _add_word(screen, (row, columns), centers, slot + 4, t, right)
    return _squares_across(screen, row, centers, slot, left), _squares_across(
        screen, row, centers, slot + 4, right
    )
