"""Float32 differences: free of cancellation, and best for few columns or very tight clusters."""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import Dense
from fastclust.cluster.screens.frame import (
    ROUNDING,
    STACK,
    Centers,
    Frame,
    new_frame,
    place_floats,
    reframe,
)


class Direct(NamedTuple):
    points: np.ndarray  # (rows, columns) float32
    sizes: np.ndarray  # for each tile of WIDTH rows, at least the norm of any
    frame: Frame


def new(
    _kind: type, matrix: Dense, offset: np.ndarray, scale: float, capacity: int, arena: Arena
) -> Direct:
    d = matrix.n_columns
    frame = new_frame(matrix, offset, scale, (1.01 * ROUNDING, 0.0, (d + 8) * ROUNDING), arena)
    sizes = empty((capacity // WIDTH + 1,), np.float32, arena)
    return Direct(empty((capacity, d), np.float32, arena), sizes, frame)


def pack(screen: Direct, matrix: Dense, rows: Any, to: int, _buffer: Any) -> float:
    d, offset, scale = matrix.n_columns, screen.frame.row_offset, screen.frame.scale
    total = 0.0
    for tile in range(rows[0], rows[1], WIDTH):
        squares, stop = simd.splat(np.float32(0)), min(tile + WIDTH, rows[1]) * d
        for at in range(tile * d, stop, offset.size):
            span, out = (at, min(offset.size, stop - at)), at + (to - rows[0]) * d
            squares += reframe(matrix.values, span, offset, scale, screen.points, out, 0)
        square = simd.total(squares)
        screen.sizes[(to + tile - rows[0]) // WIDTH] = np.sqrt(square)
        total += square
    return total


def place(screen: Direct, centers: Centers, slot: int, buffer: np.ndarray) -> None:
    centers.sizes[slot] = np.sqrt(place_floats(screen.frame, centers, slot, buffer))


def measure(screen: Direct, rows: Any, centers: Centers, panel: int, _buffer: Any) -> Any:
    d = screen.points.shape[1]
    total = simd.splat(simd.load(centers.norms, panel * WIDTH), STACK)  # zero, but for padding
    for t in range(d):
        center = simd.load(centers.panels, (panel * d + t) * WIDTH)
        difference = center - simd.spread_rows(screen.points, rows, t)
        total = simd.fma(difference, difference, total)
    return total


def sizes_of(screen: Direct, row: int, _largest_center: float) -> Any:
    return simd.splat(screen.sizes[row // WIDTH])
