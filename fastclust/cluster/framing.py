"""Choosing the frame in which rows are screened, and the scale in which they are measured."""

import math
from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline, kernel
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import LANES, padded_width
from fastclust.cluster.screens import TYPICAL, Direct

_FEW = 16
_SHORT_ROW = 64
_LARGEST_SINGLE = 2.0**126
_MODERATE = 2.0**200


def scale_for(peak: float, target: float = TYPICAL) -> float:
    """The power of two that brings `peak` just under `target`."""
    return math.ldexp(1.0, min(math.frexp(target)[1] - 1 - math.frexp(peak)[1], 1000))


def scale_for_centers(peak: float) -> float:
    """A scale for measuring unseen dense rows against centres whose largest value is `peak`."""
    if 1 / _MODERATE < peak < _MODERATE or peak == 0:
        return 1.0
    return scale_for(peak, _MODERATE if peak > 1 else 1 / _MODERATE)


@inline
def magnitude(vector: Any) -> Any:
    return simd.maximum(vector, 0 - vector)


@kernel
def _sample(
    values: np.ndarray, stride: int, offset: np.ndarray, smallest: np.ndarray, single: bool
) -> float:
    """Returns how far the sampled values reach from the offset, or failing that from zero."""
    n, d = values.shape
    count, spread, size = (n + stride - 1) // stride, simd.splat(0.0, LANES), simd.splat(0.0, LANES)
    for column in range(0, d, LANES):
        total = simd.splat(0.0, LANES)
        lowest = low = least = total + np.inf
        highest = high = total - np.inf
        for i in range(count):
            x = simd.convert(
                simd.load_first(values, i * stride * d + column, d - column, LANES), np.float64
            )
            total += x
            low, lowest = simd.minimum(low, simd.maximum(x, lowest)), simd.minimum(x, lowest)
            high, highest = simd.maximum(high, simd.minimum(x, highest)), simd.maximum(x, highest)
            if i < _FEW:
                least = simd.select(x != 0, simd.minimum(least, magnitude(x)), least)
        mean = total / count
        if count > 2:
            mean = simd.minimum(simd.maximum(mean, low), high)
        if single:
            mean = simd.maximum(simd.minimum(mean, _LARGEST_SINGLE), -_LARGEST_SINGLE)
            mean = simd.convert(simd.convert(mean, np.float32), np.float64)
        spread = simd.maximum(spread, simd.maximum(highest - mean, mean - lowest))
        size = simd.maximum(size, magnitude(mean))
        simd.store(smallest, column, least)
        for at in range(column, offset.size, d):
            simd.store_first(offset, at, d - column, mean)
    return simd.greatest(spread) if simd.greatest(spread) > 0 else simd.greatest(size)


def choose_frame(
    values: np.ndarray, kind: type, n_sampled: int, dtype: np.dtype, target: float = TYPICAL
) -> tuple[np.ndarray, float, np.ndarray]:
    """An offset and a scale that suit a sample of rows, and each column's least magnitude but zero
    among a few of them.

    The offset is the mean, unless an outlier drags that from the rest. It affects speed alone. Both
    are exact in `dtype`, that of the rows to be packed.
    """
    n, d = values.shape
    offset = np.empty(d * WIDTH if kind is Direct and d <= _SHORT_ROW else d)
    smallest = np.empty(padded_width(d))
    single = dtype.itemsize == 4
    scale = scale_for(_sample(values, n // n_sampled + 1, offset, smallest, single), target)
    if single:
        scale = min(max(scale, 1 / _LARGEST_SINGLE), _LARGEST_SINGLE)
    return offset, scale, smallest[:d]
