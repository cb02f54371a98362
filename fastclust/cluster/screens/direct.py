"""Float32 differences: free of cancellation, and best for few columns or very tight clusters."""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty
from fastclust._runtime.jit import inline
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import Dense
from fastclust.cluster.screens.frame import (
    ACROSS,
    ROUNDING,
    STACK,
    Centers,
    Columns,
    Frame,
    across,
    first_word,
    in_lanes,
    new_frame,
    place_floats,
    reframe,
)

_SIZED_TOGETHER = 16  # columns: tiles of shorter rows share one bound on their size


class Direct(NamedTuple):
    points: np.ndarray  # (rows + 3, columns) float32, so that any four words can be read
    sizes: np.ndarray  # for each tile of WIDTH rows, at least the norm of any
    frame: Frame


@inline
def errors(n_columns: int) -> tuple[float, ...]:
    return 1.01 * ROUNDING, 0.0, (n_columns + 8) * ROUNDING


def new(
    _kind: type, matrix: Dense, offset: np.ndarray, scale: float, capacity: int, arena: Arena
) -> Direct:
    d = matrix.n_columns
    frame = new_frame(matrix, offset, scale, errors(d), arena)
    sizes = empty((capacity // WIDTH + 1,), np.float32, arena)
    return Direct(empty((capacity + 3, d), np.float32, arena), sizes, frame)


def pack(screen: Direct, matrix: Dense, rows: Any, _buffer: Any) -> float:
    d, offset, scale = matrix.n_columns, screen.frame.row_offset, screen.frame.scale
    total, step = 0.0, WIDTH * min(max(_SIZED_TOGETHER // d, 1), 8)
    for first in range(rows[0], rows[1], step):
        squares, last = simd.splat(np.float32(0)), min(first + step, rows[1])
        for at in range(first * d, last * d, offset.size):
            span = at, min(offset.size, last * d - at)
            squares += reframe(matrix.values, span, offset, scale, screen.points, at, 0)
        square, n_tiles = simd.total(squares), (last - first + WIDTH - 1) // WIDTH
        simd.store_first(screen.sizes, first // WIDTH, n_tiles, simd.splat(np.sqrt(square)))
        total += square
    return total


def place(screen: Direct, centers: Centers, slot: int, buffer: np.ndarray) -> None:
    centers.sizes[slot] = np.sqrt(place_floats(screen.frame, centers, slot, buffer))


def measure(
    screen: Direct, rows: Any, centers: Centers, panel: int, _buffer: Any, _later: Any
) -> Any:
    d = centers.panels.shape[1]
    total = simd.splat(simd.load(centers.norms, panel * WIDTH), STACK)  # zero, but for padding
    for t in range(d):
        center = simd.load(centers.panels, (panel * d + t) * WIDTH)
        total = simd.add_squared_gap(center, simd.spread_rows(screen.points, rows, t), total)
    return total


@inline
def lay_columns(points: np.ndarray, queued: Any, buffer: np.ndarray, to: int) -> None:
    """Write the next `ACROSS` rows of a (queue, at) a word after another, and up to three more."""
    rows = simd.load_each(queued[0], queued[1], ACROSS)
    for t in range(0, points.shape[1], 4):
        four = simd.reinterpret(simd.load_rows(points, rows, t, 4, 4), np.float32)
        simd.store(buffer, to + t * ACROSS, simd.transpose(simd.interleave(four)))


def line_up(screen: Direct, queued: Any, buffer: np.ndarray) -> Columns:
    lay_columns(screen.points, queued, buffer, 0)
    return buffer, 0, WIDTH, ACROSS


@inline
def _start_pair(centers: Centers, slot: int) -> tuple[Any, Any]:
    return in_lanes(centers.norms, slot), in_lanes(centers.norms, slot + 1)


@inline
def _add_pair(x: Any, centers: Centers, at: int, sums: Any) -> tuple[Any, Any]:
    left = simd.add_squared_gap(x, in_lanes(centers.panels, at), sums[0])
    return left, simd.add_squared_gap(x, in_lanes(centers.panels, at + 1), sums[1])


def measure_across(
    _screen: Direct, _row: int, columns: Columns, centers: Centers, slot: int
) -> Any:
    at = first_word(centers, slot)
    left, right = _start_pair(centers, slot), _start_pair(centers, slot + 2)
    for t in range(centers.panels.shape[1]):
        x, here = across(columns, t), at + t * WIDTH
        left, right = _add_pair(x, centers, here, left), _add_pair(x, centers, here + 2, right)
    return left, right


def pair_across(_screen: Direct, _row: int, columns: Columns, centers: Centers, slot: int) -> Any:
    at, sums = first_word(centers, slot), _start_pair(centers, slot)
    for t in range(centers.panels.shape[1]):
        sums = _add_pair(across(columns, t), centers, at + t * WIDTH, sums)
    return sums


def sizes_of(screen: Direct, row: int, _largest_center: float) -> Any:
    return simd.splat(screen.sizes[row // WIDTH])
