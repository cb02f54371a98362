"""Choosing how rows are screened, and the scale in which they are measured exactly."""

import functools
import math
from typing import Any

import numpy as np
from numba import boolean

from fastclust._runtime import simd
from fastclust._runtime.arena import HEAP, Arena, empty, zeros
from fastclust._runtime.jit import by_kind, inline, is_kind, kernel, shared
from fastclust._runtime.linking import linked
from fastclust._runtime.simd import WIDTH
from fastclust.cluster import plan
from fastclust.cluster.matrix import LANES, Dense, Sparse
from fastclust.cluster.screens import TYPICAL, Direct, InPlace, integer

_SAMPLE = 512  # rows at most
_SAMPLED_VALUES = 2**13  # beyond the first 48 rows
_PROBES = 8
_COARSE = 3e-3  # a rounding error this large, beside the distance to a neighbour
_PARTED, _PARTED_SAMPLE = 0.5, 32  # the distance to a neighbour beside a row's size; rows
_SHORT_ROW = 64
_ORDINARY = 2.0**24  # values up to this many times larger or smaller than 1 need no scale
_NEAR = 2.0**10  # and those within this many times their reach of the origin need no offset
_LARGEST_SINGLE = 2.0**126
_SMALL = 2.0**-200
_EXACT_PEAK = 2.0**440  # leaves room to square and sum above, and far more below


@inline
def scale_for(peak: float, target: float) -> float:
    """The power of two that brings `peak` just under `target`."""
    return math.ldexp(1.0, min(math.frexp(target)[1] - 1 - math.frexp(peak)[1], 1000))


@inline
def exact_scale(peak: float) -> float:
    """The scale in which to measure values up to `peak`."""
    return scale_for(peak, _EXACT_PEAK)


def scale_for_centers(peak: float) -> float:
    """A scale for measuring unseen dense rows against centres whose largest value is `peak`."""
    if peak > _EXACT_PEAK:
        return exact_scale(peak)
    return scale_for(peak, _SMALL) if 0 < peak < _SMALL else 1.0


@inline
def _load(values: np.ndarray, row: int, column: int) -> Any:
    d = values.shape[1]
    return simd.convert(simd.load_first(values, row * d + column, d - column, LANES), np.float64)


@shared
def _sample(values: np.ndarray, stride: int, offset: np.ndarray, single: bool) -> Any:
    """Set the offset. Returns how far values reach from it, each column's two extremes aside, and
    the largest magnitude."""
    n, d = values.shape
    count = (n + stride - 1) // stride
    ordinary = extreme = simd.splat(0.0, LANES)
    for column in range(0, d, LANES):
        total = simd.splat(0.0, LANES)
        least = second = simd.convert(total + np.inf, values.dtype.type)
        most = next_most = 0 - least
        for row in range(0, n, stride):
            x = simd.load_first(values, row * d + column, d - column, LANES)
            total += simd.convert(x, np.float64)
            second, least = simd.minimum(second, simd.maximum(x, least)), simd.minimum(x, least)
            next_most, most = simd.maximum(next_most, simd.minimum(x, most)), simd.maximum(x, most)
        lowest, low = simd.convert(least, np.float64), simd.convert(second, np.float64)
        highest, high = simd.convert(most, np.float64), simd.convert(next_most, np.float64)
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
    reach, peak = simd.greatest(ordinary), simd.greatest(extreme)
    return reach if reach > 0 else peak, peak


@inline
def _is_near(values: np.ndarray, probe: int, row: int, scale: float, limit: float) -> bool:
    """Whether two rows differ, by a square under the `limit`. Most pass it in a few columns."""
    square = 0.0
    for column in range(0, values.shape[1], LANES):
        gap = (_load(values, probe, column) - _load(values, row, column)) * scale
        square += simd.total(gap * gap)
        if not square < limit:
            return False
    return square > 0


@functools.partial(linked, returns=boolean)
@kernel
def _too_tight(
    values: np.ndarray, stride: int, offset: np.ndarray, scale: float, error: float
) -> bool:
    """Whether most of a few rows have a sampled neighbour within `error` times their own size."""
    (n, d), votes = values.shape, 0
    for probe in range(0, n, stride * (n // stride // _PROBES + 1)):
        sizes, near = simd.splat(0.0, LANES), False
        for column in range(0, d, LANES):
            origin = simd.load_first(offset, column, d - column, LANES)
            centred = (_load(values, probe, column) - origin) * scale
            sizes += centred * centred
        limit = simd.total(sizes) * error * error
        for row in range(0, n, stride):
            near = near or _is_near(values, probe, row, scale, limit)
        votes += 1 if near else -1
    return votes > 0


def _try_dense(
    matrix: Dense, kind: type, points: np.ndarray, target: float, arena: Arena
) -> tuple[bool, np.ndarray, float]:
    """`InPlace` needs ordinary sizes, and `Integer` clusters loose enough to tell rows apart."""
    n, d, single = len(points), matrix.n_columns, matrix.values.itemsize == 4
    offset = empty((d * WIDTH if d <= _SHORT_ROW else d,), np.float64, arena)
    stride = n // min(_SAMPLE, matrix.n_rows // 16 + 16, _SAMPLED_VALUES // d + 48) + 1
    reach, peak = _sample(points, stride, offset, single)
    scale = scale_for(reach, target)
    if is_kind(kind, InPlace):
        return 1 / _ORDINARY < reach < _ORDINARY and peak < _NEAR * reach, offset, scale
    if single:  # The offset and the scale are exact in the rows' type.
        scale = min(max(scale, 1 / _LARGEST_SINGLE), _LARGEST_SINGLE)
    if is_kind(kind, Direct):
        return True, offset, scale
    n_compared, error = min(_SAMPLE, matrix.n_rows // 128), integer.rounding(d) / _COARSE
    if n_compared >= _PROBES and _too_tight(points, n // n_compared + 1, offset, scale, error):
        return False, offset, scale
    return True, offset[:d], scale


def _try_sparse(
    matrix: Sparse, _kind: type, _points: Any, _target: float, arena: Arena
) -> tuple[bool, np.ndarray, float]:
    """The rows' own scale must be that of `exact_scale`."""
    scale = max(matrix.scale * (TYPICAL / _EXACT_PEAK), 2.0**-1000)
    return True, zeros((matrix.n_columns,), np.float64, arena), scale


#: ``try_frame(matrix, kind, points, target, arena)``: whether a kind of screen suits a sample of
#: `points` (rows or centres), then an offset and a scale that bring them to the size `target`.
#: None of these changes a label. `Direct` suits any dense rows.
try_frame = by_kind({Dense: _try_dense, Sparse: _try_sparse})


def best_in_place(matrix: Dense, n_clusters: int | None) -> bool:
    """Whether `plan.parting_matters`, and a sample lies in well parted clusters."""
    values, n, d, _ = matrix
    if not plan.parting_matters(n, d, values.itemsize, n_clusters):
        return False
    suited, offset, scale = try_frame(matrix, InPlace, values, TYPICAL, HEAP)
    return suited and _too_tight(values, n // _PARTED_SAMPLE + 1, offset, scale, _PARTED)
