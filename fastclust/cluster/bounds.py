"""What is known of each row's distances, and the queues of rows that must be measured again.

Centres lie in groups of whole panels. Each row keeps an upper bound on its distance to its own
centre, and for each group a lower bound on its distance to the others there (Ding et al.'s
Yinyang; with one group, Hamerly's method). Rows are handled in tiles of `WIDTH`.

A bound's age is the sweeps since it was set, so every new one must go through `set_lower`.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, aligned_empty, empty, zeros
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.keys import NO_KEY
from fastclust.cluster.margins import HUGE
from fastclust.cluster.screens import ACROSS, Centers
from fastclust.cluster.trails import AGES, GROW, Trails, growth

_SHRINK = 1 - 2.0**-19  # more than float32 rounding, and an age, can undo
_AGE = AGES - 1
_PADDING = 16  # keeps the counters of different threads apart


class Bounds(NamedTuple):
    slots: np.ndarray  # each row's centre
    upper: np.ndarray
    lower: np.ndarray  # (tiles, groups, WIDTH); with trails, the lowest bits are each one's age
    drifts: np.ndarray  # how far each slot's centre moved since the last sweep
    group_bits: int  # a group has 2**group_bits slots
    tightened: bool  # as in `Plan`


class Queues(NamedTuple):
    """For each group, the rows of one block to measure against it."""

    rows: np.ndarray  # (groups, block + ACROSS)
    lengths: np.ndarray
    tiles: np.ndarray  # the first row of each tile that has any queued
    marks: np.ndarray  # each tile's rows in doubt, as bits, until they are queued
    visits: np.ndarray  # (tiles, groups + 1): a `_visit` for each queue with rows of it, then 0
    drifts: np.ndarray  # for each group and age, what a lower bound must give up
    previous: np.ndarray  # the slots of the tiles that `loosen` queued
    own_keys: np.ndarray  # for each tile's rows that are queued, but not for their own group


@inline
def new_bounds(
    n_rows: int, centers: Centers, group_bits: int, tightened: bool, arena: Arena
) -> Bounds:
    n_tiles, n_groups = -(-n_rows // WIDTH), -(-centers.sizes.size >> group_bits)
    return Bounds(
        empty((n_tiles * WIDTH,), np.int32, arena),
        empty((n_tiles * WIDTH,), np.float32, arena),
        aligned_empty((n_tiles, n_groups, WIDTH), np.float32, arena),
        zeros(centers.sizes.shape, np.float32, arena),
        group_bits,
        tightened,
    )


@inline
def new_queues(bounds: Bounds, block: int, arena: Arena) -> Queues:
    n_groups = bounds.lower.shape[1]
    return Queues(
        empty((n_groups, block + ACROSS), np.int32, arena),
        zeros((n_groups + _PADDING,), np.int64, arena),
        empty((block // WIDTH,), np.int64, arena),
        empty((block // WIDTH,), np.int64, arena),
        empty((block // WIDTH, n_groups + 1), np.int64, arena),
        zeros((n_groups + 1, AGES), np.float32, arena),
        empty((block,), np.int32, arena),
        empty((block,), np.int32, arena),
    )


@inline
def lower_at(bounds: Bounds, row: int, group: int) -> int:
    """Where the tile that starts at `row` keeps its bounds for a group."""
    return row * bounds.lower.shape[1] + group * WIDTH


@inline
def _visit(at: int, group: int, lanes: int) -> int:
    return at << 32 | group << 16 | lanes


@inline
def visited(visit: int) -> tuple[int, int, int]:
    """Where some rows of a tile lie in `Queues.rows`, in which group's queue, and their lanes."""
    return visit >> 32, visit >> 16 & 0xFFFF, visit & 0xFFFF


@inline
def set_lower(bounds: Bounds, row: int, group: int, chosen: Any, lower: Any) -> None:
    fresh = simd.reinterpret(simd.reinterpret(lower, np.int32) & ~_AGE, np.float32)
    simd.store_where(bounds.lower, lower_at(bounds, row, group), chosen, fresh)


@inline
def note_drifts(bounds: Bounds, trails: Trails, queues: Queues) -> None:
    """Take in the centres' latest move, before loosening any block."""
    n_panels, in_group = bounds.drifts.size // WIDTH, (1 << bounds.group_bits) // WIDTH
    for group in range(bounds.lower.shape[1]):
        panels = range(group * in_group, min((group + 1) * in_group, n_panels))
        if trails.spans.size:
            simd.store(queues.drifts, group * AGES, growth(trails, panels))
        else:
            drifts = simd.splat(np.float32(0))
            for panel in panels:
                drifts = simd.maximum(drifts, simd.load(bounds.drifts, panel * WIDTH))
            queues.drifts[group, 0] = simd.greatest(drifts)


@inline
def enqueue(bounds: Bounds, queues: Queues, place: tuple[int, int], chosen: int, keys: Any) -> bool:
    """Queue the chosen rows of a (tile, first row) for each group in reach. Returns whether any is.

    `keys` are to their own centres. A row that has none is queued for its own group too.
    """
    (tile, row), (n_groups, capacity) = place, queues.rows.shape
    upper, own = simd.load(bounds.upper, row), simd.load(bounds.slots, row) >> bounds.group_bits
    forced, visit = simd.bits(keys == NO_KEY), tile * (n_groups + 1)
    queued = at_home = 0
    for group in range(n_groups):
        lower = simd.load(bounds.lower, lower_at(bounds, row, group))
        home, own = simd.bits(own == 0), own - 1
        lanes = chosen & (simd.bits(lower <= upper) | (home & forced))
        queued, at_home = queued | lanes, at_home | (lanes & home)
        end = group * capacity + queues.lengths[group]
        simd.store(queues.rows, end, simd.chosen_lanes(lanes) + row)
        queues.lengths[group] += simd.count_bits(lanes)
        simd.store(queues.visits, visit, simd.splat(_visit(end, group, lanes), 1))
        visit += lanes != 0
    simd.store(queues.visits, visit, simd.splat(0, 1))
    keys = simd.select(simd.from_bits(queued & ~(at_home | forced)), keys, NO_KEY)
    simd.store(queues.own_keys, tile * WIDTH, keys)
    return queued != 0


@inline
def no_keys() -> Any:
    return simd.splat(np.int32(NO_KEY))


@inline
def swap_tiles(queues: Queues, one: int, other: int) -> None:
    """Exchange two queued tiles, whose `marks` and `visits` are no longer needed."""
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
        simd.store(queues.own_keys, tile * WIDTH, no_keys())
        queues.visits[tile, n_groups] = 0
        simd.store(bounds.upper, row, simd.select(simd.lane_numbers() < stop - row, zero, -np.inf))
    for group in range(n_groups):
        for tile in range(n_tiles):
            row, at = start + tile * WIDTH, group * capacity + tile * WIDTH
            queues.visits[tile, group] = _visit(at, group, every >> max(row + WIDTH - stop, 0))
            simd.store(bounds.lower, lower_at(bounds, row, group), zero)
            simd.store(queues.rows, at, simd.lane_numbers() + row)
        queues.lengths[group] = stop - start
    return n_tiles


@inline
def _aged(lower: Any, drifts: Any) -> Any:
    """After `AGES` sweeps a bound counts as new, which is always safe."""
    age = simd.reinterpret(lower, np.int32) & _AGE
    bits = simd.reinterpret(simd.fma(lower, _SHRINK, 0 - simd.pick(drifts, age)), np.int32)
    return simd.reinterpret(bits & ~_AGE | age + 1 & _AGE, np.float32)


@subroutine
def loosen(bounds: Bounds, queues: Queues, start: int, stop: int, ageing: bool) -> int:
    """Widen the bounds by the drifts, and queue the rows in doubt. Returns their tiles' count.

    Rows that are to be tightened are only given their `marks`.
    """
    n_tiles = 0
    for row in range(start, stop, WIDTH):
        drift = simd.lookup(bounds.drifts, bounds.slots, row)
        upper = (simd.load(bounds.upper, row) + drift) * GROW
        simd.store(bounds.upper, row, upper)
        nearest = simd.splat(np.float32(HUGE))
        for group in range(bounds.lower.shape[1]):
            at = lower_at(bounds, row, group)
            if ageing:
                lower = _aged(simd.load(bounds.lower, at), simd.load(queues.drifts, group * AGES))
            else:
                lower = simd.fma(simd.load(bounds.lower, at), _SHRINK, -queues.drifts[group, 0])
            simd.store(bounds.lower, at, lower)
            nearest = simd.minimum(nearest, lower)
        lanes = simd.bits(nearest <= upper)  # A branch on this could not be predicted.
        simd.store(queues.tiles, n_tiles, simd.splat(row, 1))
        simd.store(queues.marks, n_tiles, simd.splat(lanes, 1))
        n_tiles += lanes != 0
    for tile in range(n_tiles):
        row = queues.tiles[tile]
        simd.store(queues.previous, tile * WIDTH, simd.load(bounds.slots, row))
        if not bounds.tightened:
            enqueue(bounds, queues, (tile, row), queues.marks[tile], no_keys())
    return n_tiles
