"""`Integer` with a queued row in each lane, which for short rows spills fewer registers."""

from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline
from fastclust._runtime.simd import SLOW_PRODUCTS, WIDTH
from fastclust.cluster.screens import direct
from fastclust.cluster.screens.frame import ACROSS, Centers, Columns, in_lanes
from fastclust.cluster.screens.integer import PRODUCT, Integer
from fastclust.cluster.screens.words import dots_of_four, dots_of_two

#: Where the rows' own numbers lie in the buffer, before their words.
_FACTORS, _NORMS, _CROSSES, _WORDS = range(0, 4 * ACROSS, ACROSS)


def line_up(screen: Integer, queued: Any, buffer: np.ndarray) -> Columns:
    for lane in range(ACROSS):
        row = simd.load_each(queued[0], queued[1] + lane, 1)[0]
        simd.store(buffer, _FACTORS + lane, simd.load(screen.sizes, row, 1))
        simd.store(buffer, _NORMS + lane, simd.load(screen.norms, row, 1))
        if SLOW_PRODUCTS:
            crosses = simd.reinterpret(simd.load(screen.crosses, row, 1), np.float32)
            simd.store(buffer, _CROSSES + lane, crosses)
    direct.lay_columns(screen.points, queued, buffer, _WORDS)
    simd.store(buffer, _FACTORS, simd.load(buffer, _FACTORS, ACROSS) * PRODUCT)
    return buffer, _WORDS, _WORDS + WIDTH, ACROSS


@inline
def _start_pair(buffer: np.ndarray, centers: Centers, slot: int) -> tuple[Any, Any]:
    if SLOW_PRODUCTS:
        own = simd.reinterpret(simd.load(buffer, _CROSSES, ACROSS), np.int32)
        return own + in_lanes(centers.crosses, slot), own + in_lanes(centers.crosses, slot + 1)
    return simd.splat(np.int32(0), ACROSS), simd.splat(np.int32(0), ACROSS)


@inline
def _squares(buffer: np.ndarray, centers: Centers, slot: int, dots: Any) -> Any:
    products = simd.convert(dots, np.float32) * in_lanes(centers.sizes, slot)
    norms = simd.load(buffer, _NORMS, ACROSS) + in_lanes(centers.norms, slot)
    return simd.fma(products, simd.load(buffer, _FACTORS, ACROSS), norms)


@inline
def _pair_squares(buffer: np.ndarray, centers: Centers, slot: int, dots: Any) -> tuple[Any, Any]:
    return _squares(buffer, centers, slot, dots[0]), _squares(buffer, centers, slot + 1, dots[1])


def measure_across(
    screen: Integer, _row: int, columns: Columns, centers: Centers, slot: int
) -> Any:
    buffer, rows = columns[0], (columns, screen.points.shape[1], None)
    starts = _start_pair(buffer, centers, slot), _start_pair(buffer, centers, slot + 2)
    left, right = dots_of_four(rows, centers, slot, starts)
    return _pair_squares(buffer, centers, slot, left), _pair_squares(
        buffer, centers, slot + 2, right
    )


def pair_across(screen: Integer, _row: int, columns: Columns, centers: Centers, slot: int) -> Any:
    buffer, rows = columns[0], (columns, screen.points.shape[1], None)
    dots = dots_of_two(rows, centers, slot, _start_pair(buffer, centers, slot))
    return _pair_squares(buffer, centers, slot, dots)
