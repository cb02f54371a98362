"""What is known of each row's distances, and the queues of rows that must be measured again.

Centres lie in groups of whole panels. Each row keeps an upper bound on its distance to its own
centre, and for each group a lower bound on its distance to the others there (Ding et al.'s
Yinyang; with one group, Hamerly's method). Rows are handled in tiles of `WIDTH`.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, aligned_empty, empty, zeros
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.margins import HUGE
from fastclust.cluster.screens import ACROSS, Centers

_GROW, _SHRINK = 1 + 2.0**-22, 1 - 2.0**-22  # more than float32 rounding can undo
_PADDING = 16  # keeps the counters of different threads apart


class Bounds(NamedTuple):
    slots: np.ndarray  # each row's centre
    upper: np.ndarray
    lower: np.ndarray  # (tiles, groups, WIDTH)
    drifts: np.ndarray  # how far each slot's centre moved since the last sweep
    group_bits: int  # a group has 2**group_bits slots


class Queues(NamedTuple):
    """For each group, the rows of one block to measure against it."""

    rows: np.ndarray  # (groups, block + ACROSS)
    lengths: np.ndarray
    tiles: np.ndarray  # the first row of each tile that has any queued
    lanes: np.ndarray  # (tiles, groups): which of a tile's rows are in each queue, as bits
    drifts: np.ndarray  # each group's largest
    previous: np.ndarray  # the slots of the tiles that `loosen` queued


@inline
def new_bounds(n_rows: int, centers: Centers, group_bits: int, arena: Arena) -> Bounds:
    n_tiles, n_groups = -(-n_rows // WIDTH), -(-centers.sizes.size >> group_bits)
    return Bounds(
        empty((n_tiles * WIDTH,), np.int32, arena),
        empty((n_tiles * WIDTH,), np.float32, arena),
        aligned_empty((n_tiles, n_groups, WIDTH), np.float32, arena),
        zeros(centers.sizes.shape, np.float32, arena),
        group_bits,
    )


@inline
def new_queues(bounds: Bounds, block: int, arena: Arena) -> Queues:
    n_groups = bounds.lower.shape[1]
    return Queues(
        empty((n_groups, block + ACROSS), np.int32, arena),
        zeros((n_groups + _PADDING,), np.int64, arena),
        empty((block // WIDTH,), np.int64, arena),
        empty((block // WIDTH, n_groups), np.int64, arena),
        empty((n_groups,), np.float32, arena),
        empty((block,), np.int32, arena),
    )


@inline
def lower_at(bounds: Bounds, row: int, group: int) -> int:
    """Where the tile that starts at `row` keeps its bounds for a group."""
    return row * bounds.lower.shape[1] + group * WIDTH


@inline
def note_drifts(bounds: Bounds, queues: Queues) -> None:
    """Take in the centres' latest move, before loosening any block."""
    for group in range(queues.drifts.size):
        queues.drifts[group] = 0
    for slot in range(0, bounds.drifts.size, WIDTH):
        group = slot >> bounds.group_bits
        drifts = simd.maximum(simd.load(bounds.drifts, slot), queues.drifts[group])
        queues.drifts[group] = simd.greatest(drifts)


@inline
def enqueue(bounds: Bounds, queues: Queues, tile: int, row: int, chosen: Any) -> None:
    """Queue a tile's chosen rows for their own group and every other in reach."""
    n_groups, capacity = queues.rows.shape
    upper, own = simd.load(bounds.upper, row), simd.load(bounds.slots, row) >> bounds.group_bits
    for group in range(n_groups):
        lower = simd.load(bounds.lower, lower_at(bounds, row, group))
        needed = chosen & ((lower <= upper) | (own == group))
        end = group * capacity + queues.lengths[group]
        simd.store(queues.rows, end, simd.compress(simd.lane_numbers() + row, needed))
        queues.lengths[group] += simd.count_bits(simd.bits(needed))
        queues.lanes[tile, group] = simd.bits(needed)


@inline
def swap_tiles(queues: Queues, one: int, other: int) -> None:
    """Exchange two queued tiles, whose `lanes` are no longer needed."""
    queues.tiles[one], queues.tiles[other] = queues.tiles[other], queues.tiles[one]
    slots = simd.load(queues.previous, one * WIDTH)
    simd.store(queues.previous, one * WIDTH, simd.load(queues.previous, other * WIDTH))
    simd.store(queues.previous, other * WIDTH, slots)


@inline
def take_queue(queues: Queues, group: int, filler: int) -> tuple[int, int]:
    """Pad a queue with a real row, empty it, and return where its rows lie."""
    first = group * queues.rows.shape[1]
    end = first + queues.lengths[group]
    simd.store(queues.rows, end, simd.splat(np.int32(filler), ACROSS))
    queues.lengths[group] = 0
    return first, end


@subroutine
def forget(bounds: Bounds, queues: Queues, start: int, stop: int) -> int:
    """Queue these rows, but never the padding, for every group. Returns their tiles' count."""
    (n_groups, capacity), zero = queues.rows.shape, simd.splat(np.float32(0))
    n_tiles, every = (stop - start + WIDTH - 1) // WIDTH, (1 << WIDTH) - 1
    for tile in range(n_tiles):
        row = queues.tiles[tile] = start + tile * WIDTH
        simd.store(bounds.slots, row, simd.splat(np.int32(0)))
        simd.store(bounds.upper, row, simd.select(simd.lane_numbers() < stop - row, zero, -np.inf))
    for group in range(n_groups):
        for tile in range(n_tiles):
            row, queues.lanes[tile, group] = start + tile * WIDTH, every
            simd.store(bounds.lower, lower_at(bounds, row, group), zero)
            simd.store(queues.rows, group * capacity + tile * WIDTH, simd.lane_numbers() + row)
        queues.lanes[n_tiles - 1, group] >>= (start - stop) % WIDTH
        queues.lengths[group] = stop - start
    return n_tiles


@subroutine
def loosen(bounds: Bounds, queues: Queues, start: int, stop: int) -> int:
    """Widen the bounds by the drifts, and queue the rows in doubt. Returns their tiles' count."""
    n_tiles = 0
    for row in range(start, stop, WIDTH):
        drift = simd.lookup(bounds.drifts, simd.load(bounds.slots, row))
        upper = (simd.load(bounds.upper, row) + drift) * _GROW
        simd.store(bounds.upper, row, upper)
        nearest = simd.splat(np.float32(HUGE))
        for group in range(bounds.lower.shape[1]):
            at = lower_at(bounds, row, group)
            lower = simd.fma(simd.load(bounds.lower, at), _SHRINK, -queues.drifts[group])
            simd.store(bounds.lower, at, lower)
            nearest = simd.minimum(nearest, lower)
        lanes = simd.bits(nearest <= upper)  # A branch on this could not be predicted.
        simd.store(queues.tiles, n_tiles, simd.splat(row, 1))
        simd.store(queues.lanes, n_tiles * bounds.lower.shape[1], simd.splat(lanes, 1))
        n_tiles += lanes != 0
    for tile in range(n_tiles):
        row = queues.tiles[tile]
        simd.store(queues.previous, tile * WIDTH, simd.load(bounds.slots, row))
        enqueue(bounds, queues, tile, row, simd.from_bits(queues.lanes[tile, 0]))
    return n_tiles
