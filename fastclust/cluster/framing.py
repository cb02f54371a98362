"""Choosing the frame in which rows are screened, and the scale in which they are measured."""

import math

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import kernel
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import LANES, Sparse
from fastclust.cluster.screens import TYPICAL, Direct

_SHORT_ROW = 64
_LARGEST_SINGLE = 2.0**126
_SMALL = 2.0**-200
_EXACT_PEAK = 2.0**440  # leaves room to square and sum above, and far more below


def scale_for(peak: float, target: float = TYPICAL) -> float:
    """The power of two that brings `peak` just under `target`."""
    return math.ldexp(1.0, min(math.frexp(target)[1] - 1 - math.frexp(peak)[1], 1000))


def exact_scale(peak: float) -> float:
    """The scale in which to measure values up to `peak`."""
    return scale_for(peak, _EXACT_PEAK)


def scale_for_centers(peak: float) -> float:
    """A scale for measuring unseen dense rows against centres whose largest value is `peak`."""
    if peak > _EXACT_PEAK:
        return exact_scale(peak)
    return scale_for(peak, _SMALL) if 0 < peak < _SMALL else 1.0


@kernel
def _sample(values: np.ndarray, stride: int, offset: np.ndarray, single: bool) -> float:
    """Set the offset, and return how far ordinary values reach from it."""
    n, d = values.shape
    count = (n + stride - 1) // stride
    ordinary = extreme = simd.splat(0.0, LANES)
    for column in range(0, d, LANES):
        total = simd.splat(0.0, LANES)
        lowest = low = total + np.inf
        highest = high = total - np.inf
        for row in range(0, n, stride):
            x = simd.convert(
                simd.load_first(values, row * d + column, d - column, LANES), np.float64
            )
            total += x
            low, lowest = simd.minimum(low, simd.maximum(x, lowest)), simd.minimum(x, lowest)
            high, highest = simd.maximum(high, simd.minimum(x, highest)), simd.maximum(x, highest)
        if count < 4:
            low, high = lowest, highest
        mean = total / count
        mean = simd.select((mean < low) | (mean > high), low / 2 + high / 2, mean)
        if single:
            mean = simd.maximum(simd.minimum(mean, _LARGEST_SINGLE), -_LARGEST_SINGLE)
            mean = simd.convert(simd.convert(mean, np.float32), np.float64)
        ordinary = simd.maximum(ordinary, simd.maximum(high - mean, mean - low))
        extreme = simd.maximum(extreme, simd.maximum(highest, 0 - lowest))
        for at in range(column, offset.size, d):
            simd.store_first(offset, at, d - column, mean)
    return simd.greatest(ordinary) if simd.greatest(ordinary) > 0 else simd.greatest(extreme)


def choose_frame(
    values: np.ndarray, kind: type, n_sampled: int, dtype: np.dtype, target: float = TYPICAL
) -> tuple[np.ndarray, float]:
    """An offset and a scale that suit a sample of rows, each column's two extremes aside.

    They affect speed alone. Both are exact in `dtype`, that of the rows to be packed.
    """
    (n, d), single = values.shape, dtype.itemsize == 4
    offset = np.empty(d * WIDTH if kind is Direct and d <= _SHORT_ROW else d)
    scale = scale_for(_sample(values, n // n_sampled + 1, offset, single), target)
    return offset, min(max(scale, 1 / _LARGEST_SINGLE), _LARGEST_SINGLE) if single else scale


def sparse_frame(matrix: Sparse) -> tuple[np.ndarray, float]:
    """The same for sparse rows, whose scale is that of `exact_scale`."""
    return np.zeros(matrix.n_columns), max(matrix.scale * (TYPICAL / _EXACT_PEAK), 2.0**-1000)
