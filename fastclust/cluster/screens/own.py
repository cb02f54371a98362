"""`Integer` for rows that each have a centre of their own, so that lanes run along the row."""

from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.screens.fetching import LINE
from fastclust.cluster.screens.frame import ROWS, STACK, Centers
from fastclust.cluster.screens.integer import PRODUCT, Integer

_TOGETHER = 4  # rows
_AHEAD = 512  # words, for prefetching


@inline
def _products(screen: Integer, centers: Centers, listed: Any, at: int, ahead: int) -> Any:
    """For `_TOGETHER` rows, vectors whose lanes sum to their dot products."""
    points, n_words = screen.points, screen.points.shape[1]
    rows, slots = simd.load_each(listed[0], at, _TOGETHER), simd.load_each(listed[1], at, _TOGETHER)
    later = simd.load_each(listed[0], min(at + ahead, listed[2]), _TOGETHER)
    last = (n_words - 1) & -WIDTH
    simd.prefetch_rows(points, later, n_words - 1)
    words = simd.load_rows(centers.points, slots, last, WIDTH)
    words &= simd.select(simd.lane_numbers() < n_words - last, simd.splat(np.int32(-1)), 0)
    dots = simd.pair_dot(simd.load_rows(points, rows, last, WIDTH), words, simd.splat(np.int32(0)))
    for t in range(0, last, WIDTH):
        if t % LINE == 0:
            simd.prefetch_rows(points, later, t)
        words = simd.load_rows(centers.points, slots, t, WIDTH)
        dots = simd.pair_dot(simd.load_rows(points, rows, t, WIDTH), words, dots)
    return dots


@inline
def multiply_own(screen: Integer, centers: Centers, listed: Any, buffer: np.ndarray) -> None:
    """`listed` is rows, their slots and their count. Each row is replaced by its dot product.

    Both lists must run on for `ROWS`.
    """
    ahead = max(_AHEAD // screen.points.shape[1], _TOGETHER)
    for first in range(0, listed[2], ROWS):
        for i in range(0, ROWS, _TOGETHER):
            simd.store(buffer, i * WIDTH, _products(screen, centers, listed, first + i, ahead))
        simd.store(listed[0], first, simd.total_of_each(simd.load(buffer, 0, STACK)))


@inline
def own_squares(screen: Integer, row: int, centers: Centers, slots: np.ndarray, dots: Any) -> Any:
    """From the dot products of the tile that starts at `row`. `slots` has every row's."""
    factors = simd.lookup(centers.sizes, slots, row) * PRODUCT
    norms = simd.load(screen.norms, row) + simd.lookup(centers.norms, slots, row)
    return simd.fma(simd.convert(dots, np.float32) * factors, simd.load(screen.sizes, row), norms)
