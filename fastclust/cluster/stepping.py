"""Choosing the steps of `TiledInteger`, from every centre and a sample of the rows."""

from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, copy_into, empty
from fastclust._runtime.jit import inline, subroutine
from fastclust.cluster.framing import try_frame
from fastclust.cluster.matrix import Dense
from fastclust.cluster.screens.frame import reframe, room_for
from fastclust.cluster.screens.integer import LEAST_SIZE, NORM, squared_size

_MOST_SAMPLED = 64
_DEVIATIONS = 4  # above the mean size, within which nearly every row should lie
_BEYOND_CENTERS = 1.06  # a far cluster's rows lie a little further than its centre
_LARGEST_SIZE, _LARGEST_SCALE = 2.0**40, 2.0**120


@subroutine
def _sizes(values: np.ndarray, count: int, frame: Any, arena: Arena) -> np.ndarray:
    """The sizes, in a `frame` of (offset, scale), of so many rows spread evenly."""
    (n, d), sizes = values.shape, empty((count,), np.float32, arena)
    offset, buffer = empty((d,), values.dtype, arena), empty((room_for(d),), np.float32, arena)
    copy_into(offset, frame[0])
    for i in range(count):
        span = (2 * i + 1) * n // (2 * count) * d, d
        parts = reframe(values, span, offset, frame[1], buffer, 0, 0)
        square = squared_size(simd.splat(simd.total(parts)), simd.splat(simd.greatest(parts)))
        sizes[i] = np.sqrt(square[0])
    return sizes


@inline
def _widest_span(n_columns: int) -> float:
    """How many times a usual row's size the steps may span. Coarse steps leave rows in doubt, and
    long rows sooner."""
    return 3 + 400 / n_columns


@inline
def try_steps(
    matrix: Dense, kind: type, centers: np.ndarray, target: float, arena: Arena
) -> tuple[bool, np.ndarray, tuple[float, float]]:
    """As `try_frame`, with the `steps` of a screen for its scale. Sizes must not differ much."""
    promising, offset, scale = try_frame(matrix, kind, centers, target, arena)
    (values, n, d, _), frame, largest = matrix, (offset[: matrix.n_columns], scale), LEAST_SIZE
    for size in _sizes(centers, len(centers) * promising, frame, arena):
        largest = max(largest, size)
    count, total, squares = min(n // 32 + 8, _MOST_SAMPLED), 0.0, 0.0
    sizes = _sizes(values, count, frame, arena)
    for size in sizes:
        total, squares = total + size, squares + np.float64(size) * size
    mean = total / count
    span = mean + _DEVIATIONS * np.sqrt(abs(squares / count - mean * mean))
    if not (promising and span < _LARGEST_SIZE and largest < _LARGEST_SIZE):
        return False, offset, (1.0, 1.0)
    span, small = max(1.01 * span, _BEYOND_CENTERS * largest), 0
    for size in sizes:
        small += size * _widest_span(d) < span
    unit = scale * NORM / span
    suited = 2 * small < count and 1 / _LARGEST_SCALE < unit < _LARGEST_SCALE
    return suited, offset, (np.float64(np.float32(unit)), NORM * largest / span)
