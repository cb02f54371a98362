"""Float32 dot products over the stored values of sparse rows, which have no offset."""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty, zeros
from fastclust._runtime.jit import inline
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

_FEW_LANES = WIDTH // 4  # With more, finding them takes longer than writing them all.
_AHEAD = 32  # stored values, for prefetching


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


def pack(screen: Scattered, matrix: Sparse, rows: Any, _buffer: Any) -> float:
    first = matrix.starts[rows[0]]
    for row in range(rows[0], rows[1]):
        start, stop = matrix.starts[row] - first, matrix.starts[row + 1] - first
        squares = simd.splat(0.0)
        for at in range(start, stop, WIDTH):
            x = simd.convert(simd.load_first(matrix.values, first + at, stop - at), np.float64)
            points = simd.convert(x * screen.frame.scale, np.float32)
            simd.store_first(screen.points, at, stop - at, points)
            x = simd.convert(points, np.float64)
            squares += x * x
        square = simd.total(squares)
        out = row - rows[0]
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
    clipped = simd.total(reframe(centers.exact, span, frame.offset, frame.scale, buffer, 0, WIDTH))
    for first in range(0, d, WIDTH):
        filled = simd.bits(simd.load_first(buffer, first, d - first) != 0)
        lanes = filled | centers.filled[slot, first // WIDTH]
        centers.filled[slot, first // WIDTH] = filled
        at = (slot // WIDTH * d + first) * WIDTH + slot % WIDTH
        if simd.count_bits(lanes) > _FEW_LANES and first + WIDTH <= d:
            for lane in range(WIDTH):
                simd.store(centers.panels, at + lane * WIDTH, simd.load(buffer, first + lane, 1))
            continue
        while lanes:
            lane, lanes = simd.lowest_bit(lanes), lanes & (lanes - 1)
            simd.store(centers.panels, at + lane * WIDTH, simd.load(buffer, first + lane, 1))
    summarise_center(centers.exact, slot, d, screen.exact_scale)
    norm = centers.exact[slot, d] * (screen.frame.scale / screen.exact_scale) ** 2
    centers.norms[slot] = norm if norm < CLIP * CLIP else clipped
    centers.sizes[slot] = np.sqrt(centers.norms[slot])


@inline
def _dots(screen: Scattered, rows: Any, centers: Centers, panel: int, both: bool, out: Any) -> None:
    """A stack of the rows' dot products with a panel and then, if `both`, one with the next."""
    columns, span = screen.columns, screen.frame.n_columns * WIDTH
    for i in range(ROWS):
        left = right = simd.splat(np.float32(0))
        for at in range(screen.starts[rows[i]], screen.starts[rows[i] + 1]):
            here = panel * span + simd.load_each(columns, at, 1)[0] * WIDTH
            ahead = simd.load_each(columns, min(at + _AHEAD, columns.size - 1), 1)[0]
            later, value = panel * span + ahead * WIDTH, screen.points[np.uint64(at)]
            simd.prefetch(centers.panels, later)
            left = simd.fma(simd.load(centers.panels, here), value, left)
            if both:
                simd.prefetch(centers.panels, later + span)
                right = simd.fma(simd.load(centers.panels, here + span), value, right)
        simd.store(out, i * WIDTH, left)
        if both:
            simd.store(out, STACK + i * WIDTH, right)


@inline
def _squares(screen: Scattered, rows: Any, centers: Centers, panel: int, dots: Any) -> Any:
    return simd.fma(dots, -2, summed_norms(screen, rows, centers, panel))


def measure(
    screen: Scattered, rows: Any, centers: Centers, panel: int, buffer: Any, _later: Any
) -> Any:
    _dots(screen, rows, centers, panel, False, buffer)
    return _squares(screen, rows, centers, panel, simd.load(buffer, 0, STACK))


def measure_two(
    screen: Scattered, rows: Any, centers: Centers, panel: int, buffer: Any, _later: Any
) -> Any:
    _dots(screen, rows, centers, panel, True, buffer)
    left, right = simd.load(buffer, 0, STACK), simd.load(buffer, STACK, STACK)
    return _squares(screen, rows, centers, panel, left), _squares(
        screen, rows, centers, panel + 1, right
    )
