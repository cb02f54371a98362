"""Ordering centres so that each group holds neighbours, which lets a bound rule out far groups."""

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline, kernel
from fastclust.cluster.matrix import LANES

_POWER_STEPS = 2


def group_orders(starts: np.ndarray, group_bits: int, scale: float) -> np.ndarray:
    """For each (clusters, columns) start, the centre to put in each slot.

    The centres are halved, again and again, across the direction in which they spread most.
    """
    n_starts, k, d = starts.shape
    orders = np.arange(k)[None].repeat(n_starts, axis=0)
    for bits in range((k - 1).bit_length(), group_bits, -1):
        positions = np.empty(orders.shape)
        _project(starts, orders, 1 << bits, scale, positions, np.empty((3, d + LANES)))
        runs = np.broadcast_to(np.arange(k) >> bits, orders.shape)
        orders = np.take_along_axis(orders, np.lexsort((positions, runs)), axis=1)
    return orders


@inline
def _offset(starts: np.ndarray, center: int, column: int, mean: np.ndarray, scale: float) -> object:
    d = starts.shape[2]
    value = simd.load_first(starts, center * d + column, d - column, LANES) * scale
    return value - simd.load(mean, column, LANES)


@kernel
def _project(
    starts: np.ndarray,
    orders: np.ndarray,
    run: int,
    scale: float,
    positions: np.ndarray,
    work: np.ndarray,
) -> None:
    """Place each centre along the main axis of its `run` of slots, found by power iteration."""
    n_starts, k, d = starts.shape
    mean, axis, pull = work[0], work[1], work[2]
    for start in range(n_starts):
        for low in range(0, k, run):
            high = min(low + run, k)
            for column in range(0, d, LANES):
                total = simd.splat(0.0, LANES)
                simd.store(mean, column, total)
                for slot in range(low, high):
                    total += _offset(starts, start * k + orders[start, slot], column, mean, scale)
                simd.store(mean, column, total / (high - low))
                simd.store(
                    pull,
                    column,
                    _offset(starts, start * k + orders[start, low], column, mean, scale),
                )
            for _ in range(_POWER_STEPS + 1):
                for column in range(0, d, LANES):
                    simd.store(axis, column, simd.load(pull, column, LANES) * 2.0**-72)
                    simd.store(pull, column, simd.splat(0.0, LANES))
                for slot in range(low, high):
                    center, dot = start * k + orders[start, slot], simd.splat(0.0, LANES)
                    for column in range(0, d, LANES):
                        dot += _offset(starts, center, column, mean, scale) * simd.load(
                            axis, column, LANES
                        )
                    position = positions[start, slot] = simd.total(dot)
                    for column in range(0, d, LANES):
                        step = _offset(starts, center, column, mean, scale) * position
                        simd.store(pull, column, simd.load(pull, column, LANES) + step)
