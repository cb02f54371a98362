"""`Direct` for rows that are all measured, in order, as when they are labelled.

Rows are packed in tiles of `WIDTH`, a column after another, so that each row has a lane. Then no
sum or minimum has to cross the lanes, and no lane measures a centre that is not there. A screen
holds one block, so rows are always packed to its start.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import Dense
from fastclust.cluster.screens import direct
from fastclust.cluster.screens.frame import (
    ACROSS,
    MOST,
    Columns,
    Frame,
    clip,
    clip_stored,
    new_frame,
)

_FIRST_ROW = (0,) * WIDTH
_FOUR_COLUMNS = 4 * WIDTH
_AHEAD = 1024  # values, for prefetching


class TiledDirect(direct.Direct):
    """`points` is (tiles, columns, WIDTH), and each row has its own size."""


@inline
def whole(n_rows: int) -> int:
    return -(-n_rows // ACROSS) * ACROSS


def new(
    _kind: type, matrix: Dense, offset: np.ndarray, scale: float, capacity: int, arena: Arena
) -> TiledDirect:
    d, n = matrix.n_columns, whole(capacity)
    return TiledDirect(
        empty((n // WIDTH, (d + 3) & -4, WIDTH), np.float32, arena),
        empty((n,), np.float32, arena),
        new_frame(matrix, offset, scale, direct.errors(d), arena),
    )


@inline
def _quad_frame(matrix: Dense, frame: Frame, t: int) -> tuple[Any, Any]:
    """The offset and the scale of four columns from `t` on. Both are 0 past the last."""
    count, scale = matrix.n_columns - t, simd.splat(frame.scale)
    scale = simd.select(simd.lane_numbers() & 3 < count, scale, 0)
    origin = simd.interleave(simd.load_rows(frame.row_offset, _FIRST_ROW, t, count, 4))
    return origin, simd.convert(scale, matrix.values.dtype.type)


@inline
def frames_of(matrix: Dense, frame: Frame) -> Any:
    return frame, _quad_frame(matrix, frame, (matrix.n_columns - 1) & -4)


@inline
def _quad(matrix: Dense, rows: Any, t: int, count: int, quad_frame: Any) -> tuple[Any, Any]:
    """Four columns from `t` on, of which `count` may be read, less the offset; and the scale."""
    simd.prefetch(
        matrix.values, (rows[0] + WIDTH) * matrix.n_columns + _AHEAD + t * WIDTH, _FOUR_COLUMNS
    )
    x = simd.interleave(simd.load_rows(matrix.values, rows, t, count, 4))
    return x - quad_frame[0], quad_frame[1]


def tile_layer(lay_quad: Callable[..., Any]) -> Callable[..., Any]:
    """A function that writes a tile by ``sums = lay_quad(quad, t, out, to, sums)``.

    Its `frames` is from `frames_of`, and `span` is the tile's first row and the last one wanted.
    """

    @subroutine
    def lay_last(matrix: Dense, frame: Frame, span: Any, out: Any, to: int, sums: Any) -> Any:
        rows = simd.counting(span[0], span[1])
        for t in range(0, matrix.n_columns, 4):
            quad = _quad(matrix, rows, t, matrix.n_columns - t, _quad_frame(matrix, frame, t))
            sums = lay_quad(quad, t, out, to, sums)
        return sums

    @inline
    def lay(matrix: Dense, frames: Any, span: Any, out: Any, to: int, sums: Any) -> Any:
        frame, last_frame = frames
        if span[0] + WIDTH >= matrix.n_rows:  # Others read on into the next row, which is quicker.
            return lay_last(matrix, frame, span, out, to, sums)
        rows, end = simd.counting(span[0], None), (matrix.n_columns - 1) & -4
        scale = simd.convert(simd.splat(frame.scale), matrix.values.dtype.type)
        for t in range(0, end, 4):
            origin = simd.interleave(simd.load_rows(frame.row_offset, _FIRST_ROW, t, 4, 4))
            sums = lay_quad(_quad(matrix, rows, t, 4, (origin, scale)), t, out, to, sums)
        return lay_quad(_quad(matrix, rows, end, 4, last_frame), end, out, to, sums)

    return lay


@tile_layer
@inline
def _lay_floats(quad: Any, t: int, out: Any, to: int, squares: Any) -> Any:
    columns = simd.transpose(simd.convert(quad[0] * quad[1], np.float32))
    simd.store(out, to + t * WIDTH, columns)
    return simd.fma(columns, columns, squares)


@inline
def _lay_tile(matrix: Dense, frames: Any, span: Any, out: Any, to: int) -> Any:
    """Write a tile in the frame, with zeros up to a multiple of four columns.

    Returns each row's squared size.
    """
    frame, (first, last), d = frames[0], span, matrix.n_columns
    if d == 1:
        simd.prefetch(matrix.values, first + WIDTH + _AHEAD)
        x = simd.load_first(matrix.values, first, last + 1 - first)
        column = clip((x - frame.row_offset[0]) * frame.scale)
        simd.store(out, to, column)
        return column * column
    zeros = simd.splat(np.float32(0), _FOUR_COLUMNS)
    squares = simd.fold(_lay_floats(matrix, frames, span, out, to, zeros))
    return clip_stored(out, to, d * WIDTH) if simd.any_set(squares > MOST) else squares


def line_up(screen: Any, queued: Any, _buffer: Any) -> Columns:
    points, row = screen.points, simd.load_each(queued[0], queued[1], 1)[0]
    return points, row * points.shape[1], (row + WIDTH) * points.shape[1], WIDTH


def pack(screen: TiledDirect, matrix: Dense, rows: Any, _buffer: Any) -> float:
    points, total = screen.points, simd.splat(np.float32(0))
    frames = frames_of(matrix, screen.frame)
    for row in range(0, whole(rows[1] - rows[0]), WIDTH):
        span = rows[0] + row, rows[1] - 1
        squares = _lay_tile(matrix, frames, span, points, row * points.shape[1])
        simd.store(screen.sizes, row, squares)
    for row in range(0, whole(rows[1] - rows[0]), WIDTH):  # Apart, the roots overlap.
        squares = simd.load(screen.sizes, row)
        simd.store(screen.sizes, row, simd.sqrt(squares))
        total += squares
    return simd.total(total)
