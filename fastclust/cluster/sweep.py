"""Giving each row of a block its nearest centre, exactly, with as few distances as possible.

Centres lie in groups of whole panels. Each row keeps an upper bound on its distance to its own
centre, and for each group a lower bound on its distance to the others there (Ding et al.'s
Yinyang; with one group, Hamerly's method). A sweep has four stages:

1. loosen the bounds by how far the centres drifted, and queue each row for the groups in reach;
2. screen each group's queue, keeping every row's two least squares;
3. pick each row's winner and renew its bounds;
4. settle in float64 the rows whose winner has a rival within the screen's margin.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.simd import WIDTH, aligned
from fastclust.cluster.margins import HUGE, at_least, at_most, margins_for
from fastclust.cluster.matrix import Matrix, distance, prefetch_row
from fastclust.cluster.screens import (
    ROWS,
    STACK,
    Centers,
    Screen,
    measure,
    new_buffer,
    prefetch_points,
    sizes_of,
)

_NO_KEY = 0x7F800000  # Infinity. A key is a square's bits, with a slot in the lowest of them.
_GROW, _SHRINK = 1 + 2.0**-22, 1 - 2.0**-22  # more than float32 rounding can undo


class Bounds(NamedTuple):
    slots: np.ndarray  # each row's centre
    upper: np.ndarray
    lower: np.ndarray  # (tiles, groups, WIDTH)
    drifts: np.ndarray  # how far each slot's centre moved since the last sweep
    group_bits: int  # a group has 2**group_bits slots


class Scratch(NamedTuple):
    """One thread's working space for a block."""

    queues: np.ndarray  # (3, groups, block): rows, their least keys, their second least
    groups: np.ndarray  # (2, groups): the length of each queue, and how much of it has been read
    masks: np.ndarray  # (tiles, groups + 1): the lanes in each queue; then the tile's first row
    reach: np.ndarray  # each group's largest drift; then the largest centre's size
    previous: np.ndarray  # the slots before the sweep, of the tiles in `masks`
    rivals: np.ndarray  # (2, block): the square up to which to settle, and the best exact one
    buffer: np.ndarray


def new_bounds(n_rows: int, centers: Centers, group_bits: int) -> Bounds:
    n_tiles, n_groups = -(-n_rows // WIDTH), -(-centers.sizes.size >> group_bits)
    return Bounds(
        np.empty(n_tiles * WIDTH, np.int32),
        np.empty(n_tiles * WIDTH, np.float32),
        aligned((n_tiles, n_groups, WIDTH), np.float32),
        np.zeros(centers.sizes.size, np.float32),
        group_bits,
    )


def new_scratch(screen: Screen, bounds: Bounds, block: int) -> Scratch:
    n_groups = bounds.lower.shape[1]
    return Scratch(
        np.empty((3, n_groups, block + WIDTH), np.int32),
        np.empty((2, n_groups + 16), np.int64),
        np.empty((block // WIDTH, n_groups + 1), np.int64),
        np.empty(n_groups + 1, np.float32),
        np.empty(block, np.int32),
        np.empty((2, block)),
        new_buffer(screen),
    )


@inline
def note_centers(centers: Centers, bounds: Bounds, scratch: Scratch) -> None:
    """Take in the centres' latest move, before sweeping any block."""
    reach, n_groups = scratch.reach, bounds.lower.shape[1]
    for group in range(n_groups + 1):
        reach[group] = 0
    for slot in range(0, centers.sizes.size, WIDTH):
        group = slot >> bounds.group_bits
        reach[group] = simd.greatest(simd.maximum(simd.load(bounds.drifts, slot), reach[group]))
        size = simd.maximum(simd.load(centers.sizes, slot), reach[n_groups])
        reach[n_groups] = simd.greatest(size)


@inline
def forget(bounds: Bounds, start: int, stop: int) -> None:
    """Make the next sweep measure these rows against every centre, and never the padding."""
    n_groups = bounds.lower.shape[1]
    for row in range(start, stop, WIDTH):
        zero = simd.splat(np.float32(0))
        simd.store(bounds.slots, row, simd.splat(np.int32(0)))
        simd.store(bounds.upper, row, simd.select(simd.lane_numbers() < stop - row, zero, -np.inf))
        for at in range(row * n_groups, (row + WIDTH) * n_groups, WIDTH):
            simd.store(bounds.lower, at, zero)


@inline
def _enqueue(bounds: Bounds, scratch: Scratch, tile: int, row: int, chosen: Any) -> None:
    """Queue a tile's chosen rows for their own group and every other in reach."""
    n_groups, capacity = scratch.queues.shape[1:]
    upper, own = simd.load(bounds.upper, row), simd.load(bounds.slots, row) >> bounds.group_bits
    for group in range(n_groups):
        lower = simd.load(bounds.lower, row * n_groups + group * WIDTH)
        needed = chosen & ((lower <= upper) | (own == group))
        end = group * capacity + scratch.groups[0, group]
        simd.store(scratch.queues, end, simd.compress(simd.lane_numbers() + row, needed))
        scratch.groups[0, group] += simd.count_bits(simd.bits(needed))
        scratch.masks[tile, group] = simd.bits(needed)
    scratch.masks[tile, n_groups] = row


@subroutine
def _loosen(bounds: Bounds, scratch: Scratch, start: int, stop: int) -> int:
    """Returns the number of tiles with a row to measure."""
    n_groups, n_tiles = bounds.lower.shape[1], 0
    for group in range(n_groups):
        scratch.groups[0, group] = 0
    for row in range(start, stop, WIDTH):
        drift = simd.lookup(bounds.drifts, simd.load(bounds.slots, row))
        upper = (simd.load(bounds.upper, row) + drift) * _GROW
        simd.store(bounds.upper, row, upper)
        nearest = simd.splat(np.float32(HUGE))
        for group in range(n_groups):
            at = row * n_groups + group * WIDTH
            lower = simd.fma(simd.load(bounds.lower, at), _SHRINK, -scratch.reach[group])
            simd.store(bounds.lower, at, lower)
            nearest = simd.minimum(nearest, lower)
        if simd.bits(nearest <= upper):
            _enqueue(bounds, scratch, n_tiles, row, nearest <= upper)
            n_tiles += 1
    return n_tiles


@inline
def _close_queue(scratch: Scratch, group: int, filler: int) -> tuple[int, int]:
    """Pad a queue with a real row, empty it, and return where its rows lie."""
    first = group * scratch.queues.shape[2]
    end = first + scratch.groups[0, group]
    simd.store(scratch.queues, end, simd.splat(np.int32(filler), ROWS))
    scratch.groups[0, group] = scratch.groups[1, group] = 0
    return first, end


@inline
def _slots_of(group: int, group_bits: int, centers: Centers) -> tuple[int, int]:
    return group << group_bits, min((group + 1) << group_bits, centers.exact.shape[0])


@inline
def _keys(
    screen: Screen, rows: Any, centers: Centers, slot: int, group_bits: int, buffer: Any
) -> Any:
    """The squares from rows to the panel at `slot`, each with its place in the group."""
    place = (1 << group_bits) - 1
    squares = simd.reinterpret(measure(screen, rows, centers, slot // WIDTH, buffer), np.int32)
    return (squares & ~place) | (simd.lane_numbers() + (slot & place))


@subroutine
def _screen(screen: Screen, centers: Centers, scratch: Scratch, group_bits: int, start: int) -> int:
    """Returns the number of distances measured."""
    queues, measured = scratch.queues, 0
    plane = queues.shape[1] * queues.shape[2]
    for group in range(queues.shape[1]):
        first, end = _close_queue(scratch, group, start)
        low, high = _slots_of(group, group_bits, centers)
        measured += (end - first) * (high - low)
        for at in range(first, end, ROWS):
            prefetch_points(screen, queues, at, end)
            rows = simd.load_each(queues, at, ROWS)
            least = _keys(screen, rows, centers, low, group_bits, scratch.buffer)
            if high - low <= WIDTH:
                winners, runners_up = simd.two_least(least, None)
            else:
                second = simd.splat(np.int32(_NO_KEY), STACK)
                for slot in range(low + WIDTH, high, WIDTH):
                    keys = _keys(screen, rows, centers, slot, group_bits, scratch.buffer)
                    second = simd.minimum(second, simd.maximum(least, keys))
                    least = simd.minimum(least, keys)
                winners, runners_up = simd.two_least(least, second)
            simd.store(queues, plane + at, winners)
            simd.store(queues, 2 * plane + at, simd.minimum(runners_up, _NO_KEY))
    return measured


@inline
def _square(key: Any) -> Any:
    return simd.reinterpret(key, np.float32)


@subroutine
def _decide(screen: Screen, bounds: Bounds, scratch: Scratch, n_tiles: int, start: int) -> bool:
    """Returns whether any row was queued again, to be settled."""
    queues, bits, unsettled = scratch.queues, bounds.group_bits, False
    n_groups, capacity = queues.shape[1:]
    for tile in range(n_tiles):
        row = scratch.masks[tile, n_groups]
        margins = margins_for(screen.frame, sizes_of(screen, row), scratch.reach[n_groups], bits)
        best = rival = neighbour = simd.splat(np.int32(_NO_KEY))
        best_group, measured = simd.splat(np.int32(0)), 0
        for group in range(n_groups):
            lanes = scratch.masks[tile, group]
            if not lanes:
                continue
            measured |= lanes
            fresh = simd.from_bits(lanes)
            at = (n_groups + group) * capacity + scratch.groups[1, group]
            scratch.groups[1, group] += simd.count_bits(lanes)
            key = simd.select(fresh, simd.expand(simd.load(queues, at), fresh), _NO_KEY)
            second = simd.expand(simd.load(queues, at + n_groups * capacity), fresh)
            neighbour = simd.select(key < best, second, neighbour)
            best_group = simd.select(key < best, group, best_group)
            rival = simd.minimum(rival, simd.maximum(best, key))
            best = simd.minimum(best, key)
            at = row * n_groups + group * WIDTH
            lower = simd.select(fresh, at_least(margins, _square(key)), simd.load(bounds.lower, at))
            simd.store(bounds.lower, at, lower)

        active = simd.from_bits(measured)
        upper, limit = at_most(margins, _square(best))
        doubtful = active & (_square(simd.minimum(rival, neighbour)) <= limit)
        # A group's bound leaves out the row's own centre, once that is certain.
        certain, beside = (
            simd.from_bits(measured & ~simd.bits(doubtful)),
            at_least(margins, _square(neighbour)),
        )
        for group in range(n_groups):
            at = row * n_groups + group * WIDTH
            lower = simd.select(
                certain & (best_group == group), beside, simd.load(bounds.lower, at)
            )
            simd.store(bounds.lower, at, lower)
        previous = simd.load(bounds.slots, row)
        slot = (best_group << bits) | (best & ((1 << bits) - 1))
        simd.store(scratch.previous, tile * WIDTH, previous)
        simd.store(bounds.slots, row, simd.select(active, slot, previous))
        simd.store(bounds.upper, row, simd.select(active, upper, simd.load(bounds.upper, row)))
        if simd.bits(doubtful):
            unsettled = True
            simd.store(scratch.rivals, row - start, simd.convert(limit, np.float64))
            simd.store(scratch.rivals, scratch.rivals.shape[1] + row - start, simd.splat(np.inf))
            _enqueue(bounds, scratch, tile, row, doubtful)
    return unsettled


@subroutine
def _settle(
    screen: Screen, matrix: Matrix, centers: Centers, bounds: Bounds, scratch: Scratch, block: Any
) -> None:
    start, _, shift = block
    for group in range(scratch.queues.shape[1]):
        first, end = _close_queue(scratch, group, start)
        low, high = _slots_of(group, bounds.group_bits, centers)
        for at in range(first, end, ROWS):
            rows = simd.load_each(scratch.queues, at, ROWS)
            limits = simd.convert(simd.spread_rows(scratch.rivals[0], rows, -start), np.float32)
            for i in range(ROWS):
                prefetch_row(matrix, rows[i] + shift)
            for panel in range(low // WIDTH, (high + WIDTH - 1) // WIDTH):
                squares = measure(screen, rows, centers, panel, scratch.buffer)
                real = simd.lane_numbers() < high - panel * WIDTH
                candidates = simd.bits_of_each((squares <= limits) & real)
                for i in range(min(ROWS, end - at)):
                    row, lanes = rows[i], candidates[i]
                    while lanes:
                        slot = panel * WIDTH + simd.lowest_bit(lanes)
                        lanes &= lanes - 1
                        exact = distance(matrix, row + shift, centers.exact, slot)
                        best = scratch.rivals[1, row - start]
                        earlier = centers.numbers[slot] < centers.numbers[bounds.slots[row]]
                        if exact < best or (exact == best and earlier):
                            scratch.rivals[1, row - start], bounds.slots[row] = exact, slot


@inline
def sweep(
    screen: Screen, matrix: Matrix, centers: Centers, bounds: Bounds, scratch: Scratch, block: Any
) -> tuple[int, int]:
    """Update the slots of a `block`: (start, stop, what to add to get the matrix's row).

    Returns how many tiles `scratch` lists as measured, and how many distances that took.
    """
    start, stop, _ = block
    n_tiles = _loosen(bounds, scratch, start, stop)
    measured = _screen(screen, centers, scratch, bounds.group_bits, start)
    if _decide(screen, bounds, scratch, n_tiles, start):
        _settle(screen, matrix, centers, bounds, scratch, block)
    return n_tiles, measured
