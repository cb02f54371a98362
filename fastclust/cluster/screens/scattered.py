"""Float32 dot products over the stored values of sparse rows, which have no offset."""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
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
    place_floats,
    product_errors,
    summed_norms,
)
from fastclust.cluster.screens.integer import sizes_of as sizes_of


class Scattered(NamedTuple):
    points: np.ndarray  # the stored values, where the matrix has them
    columns: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray
    norms: np.ndarray
    frame: Frame
    exact_scale: float


def new(matrix: Sparse, offset: np.ndarray, scale: float, capacity: int) -> Scattered:
    longest = int(np.diff(matrix.starts).max())
    frame = new_frame(matrix, offset, scale, (1.01 * ROUNDING, *product_errors(longest + 8)))
    points, starts = np.empty(matrix.values.size, np.float32), np.empty(capacity + 1, np.int64)
    sizes, norms = np.zeros((2, capacity + WIDTH), np.float32)
    return Scattered(points, matrix.columns, starts, sizes, norms, frame, matrix.scale)


def pack(screen: Scattered, matrix: Sparse, rows: Any, to: int, _buffer: Any) -> float:
    for row in range(rows[0], rows[1]):
        square = 0.0
        for at in range(matrix.starts[row], matrix.starts[row + 1]):
            screen.points[at] = matrix.values[at] * screen.frame.scale
            square += np.float64(screen.points[at]) ** 2
        out = to + row - rows[0]
        screen.sizes[out], screen.norms[out] = np.sqrt(square), square
        screen.starts[out], screen.starts[out + 1] = matrix.starts[row], matrix.starts[row + 1]
    return 0.0  # Sparse values are checked at the door.


def place(screen: Scattered, centers: Centers, slot: int, buffer: np.ndarray) -> None:
    d, clipped = screen.frame.n_columns, place_floats(screen.frame, centers, slot, buffer)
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
