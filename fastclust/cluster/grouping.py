"""Ordering centres so that each group holds neighbours, which lets a bound rule out far groups.

The centres are halved, again and again, across the direction in which they spread most.
"""

from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty
from fastclust._runtime.jit import inline, kernel
from fastclust._runtime.linking import linked
from fastclust.cluster.matrix import LANES, padded_width
from fastclust.cluster.plan import Plan

_POWER_STEPS = 3


@inline
def _from_mean(start: np.ndarray, scale: float, center: int, column: int, mean: Any) -> Any:
    d = start.shape[1]
    value = simd.load_first(start, center * d + column, d - column, LANES)
    return simd.convert(value, np.float64) * scale - simd.load(mean, column, LANES)


@inline
def _project(start: Any, scale: float, members: Any, positions: Any, work: Any) -> None:
    """Place the centres in `members` along their main axis, found by power iteration."""
    mean, axis, pull, zero = work[0], work[1], work[2], simd.splat(0.0, LANES)
    columns = range(0, start.shape[1], LANES)
    for column in columns:
        total = zero
        simd.store(mean, column, zero)
        for i in range(members.size):
            total += _from_mean(start, scale, members[i], column, mean)
        simd.store(mean, column, total / members.size)
        simd.store(pull, column, _from_mean(start, scale, members[0], column, mean))
    for _ in range(_POWER_STEPS):
        for column in columns:
            simd.store(axis, column, simd.load(pull, column, LANES))
            simd.store(pull, column, zero)
        for i in range(members.size):
            dot = zero
            for column in columns:
                offset = _from_mean(start, scale, members[i], column, mean)
                dot += offset * simd.load(axis, column, LANES)
            positions[i] = simd.total(dot)
            for column in columns:
                step = _from_mean(start, scale, members[i], column, mean) * positions[i]
                simd.store(pull, column, simd.load(pull, column, LANES) + step)


@inline
def _sort_by(positions: np.ndarray, members: np.ndarray) -> None:
    """Shell's sort: numba's own needs to allocate."""
    gap = members.size
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for i in range(gap, members.size):
            position, member, at = positions[i], members[i], i
            while at >= gap and positions[at - gap] > position:
                positions[at], members[at] = positions[at - gap], members[at - gap]
                at -= gap
            positions[at], members[at] = position, member


@linked
@kernel
def _halve(
    starts: Any, scale: float, orders: Any, group_bits: int, positions: Any, work: Any
) -> None:
    k = orders.shape[1]
    for i in range(orders.shape[0]):
        for slot in range(k):
            orders[i, slot] = slot
        for bits in range(32, group_bits, -1):
            for low in range(0, k - (1 << (bits - 1)), 1 << bits):
                members = orders[i][low : low + (1 << bits)]
                _project(starts[i], scale, members, positions, work)
                _sort_by(positions, members)


@inline
def group_orders(starts: np.ndarray, plan: Plan, scale: float, arena: Arena) -> np.ndarray:
    """For each (clusters, columns) start, the centre to put in each slot; empty for their own."""
    n_starts, k, d = starts.shape
    orders = empty((n_starts * (plan.ordered and k > 1 << plan.group_bits), k), np.int64, arena)
    positions = empty((k,), np.float64, arena)
    work = empty((3, padded_width(d)), np.float64, arena)
    if orders.size and arena.fresh:
        _halve(starts, scale, orders, plan.group_bits, positions, work)
    return orders
