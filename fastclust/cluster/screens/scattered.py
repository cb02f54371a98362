"""Float32 dot products over the stored values of sparse rows, which have no offset."""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty, zeros
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import Sparse, summarise_center
from fastclust.cluster.screens.frame import (
    CLIP,
    ROUNDING,
    ROWS,
    STACK,
    Centers,
    Frame,
    new_frame,
    product_errors,
    reframe,
    summed_norms,
)
from fastclust.cluster.screens.integer import sizes_of as sizes_of


class Scattered(NamedTuple):
    points: np.ndarray  # the stored values, in the matrix's order
    columns: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray
    norms: np.ndarray
    frame: Frame
    exact_scale: float


def new(
    _kind: type, matrix: Sparse, offset: np.ndarray, scale: float, capacity: int, arena: Arena
) -> Scattered:
    errors = (1.01 * ROUNDING, *product_errors(matrix.longest + 8))
    return Scattered(
        empty((min(matrix.values.size, capacity * matrix.longest),), np.float32, arena),
        matrix.columns,
        empty((capacity + 1,), np.int64, arena),
        zeros((capacity + WIDTH,), np.float32, arena),
        zeros((capacity + WIDTH,), np.float32, arena),
        new_frame(matrix, offset, scale, errors, arena),
        matrix.scale,
    )


def pack(screen: Scattered, matrix: Sparse, rows: Any, to: int, _buffer: Any) -> float:
    first = matrix.starts[rows[0] - to]
    for row in range(rows[0], rows[1]):
        start, stop, square = matrix.starts[row] - first, matrix.starts[row + 1] - first, 0.0
        for at in range(start, stop):
            screen.points[at] = matrix.values[first + at] * screen.frame.scale
            square += np.float64(screen.points[at]) ** 2
        out = to + row - rows[0]
        screen.sizes[out], screen.norms[out] = np.sqrt(square), square
        screen.starts[out], screen.starts[out + 1] = start, stop
    return 0.0  # Sparse values are checked at the door.


def from_row(screen: Scattered, matrix: Sparse, row: int) -> Scattered:
    points, columns, starts, sizes, norms, frame, scale = screen
    return Scattered(points, columns[matrix.starts[row] :], starts, sizes, norms, frame, scale)


def place(screen: Scattered, centers: Centers, slot: int, buffer: np.ndarray) -> None:
    """Each value lies on a cache line of its own, so zeros that stay zeros are not written."""
    frame, d = screen.frame, screen.frame.n_columns
    span = slot * centers.exact.shape[1], d
    clipped = simd.total(reframe(centers.exact, span, frame.offset, frame.scale, buffer, 0))
    for first in range(0, d, WIDTH):
        filled = simd.bits(simd.load_first(buffer, first, d - first) != 0)
        lanes = filled | centers.filled[slot, first // WIDTH]
        centers.filled[slot, first // WIDTH] = filled
        while lanes:
            column, lanes = first + simd.lowest_bit(lanes), lanes & (lanes - 1)
            centers.panels[slot // WIDTH, column, slot % WIDTH] = buffer[column]
    summarise_center(centers.exact, slot, d, screen.exact_scale)
    norm = centers.exact[slot, d] * (screen.frame.scale / screen.exact_scale) ** 2
    centers.norms[slot] = norm if norm < CLIP**2 else clipped
    centers.sizes[slot] = np.sqrt(centers.norms[slot])


def measure(screen: Scattered, rows: Any, centers: Centers, panel: int, buffer: Any) -> Any:
    first = panel * screen.frame.n_columns
    for i in range(ROWS):
        dot = simd.splat(np.float32(0))
        for at in range(screen.starts[rows[i]], screen.starts[rows[i] + 1]):
            center = simd.load(centers.panels, (first + screen.columns[at]) * WIDTH)
            dot = simd.fma(center, screen.points[at], dot)
        simd.store(buffer, i * WIDTH, dot)
    return simd.fma(simd.load(buffer, 0, STACK), -2, summed_norms(screen, rows, centers, panel))
