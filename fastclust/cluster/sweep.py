"""Giving each row of a block its nearest centre, exactly, with as few distances as possible.

1. The caller loosens, tightens or forgets the bounds, and so queues rows for the groups in reach.
2. Screen each group's queue, keeping every row's two least `keys`.
3. Decide each row's winner, and renew its bounds.
4. Settle in float64 the rows whose winner has a rival within the screen's margin.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty
from fastclust._runtime.jit import by_kind, inline, is_kind, subroutine
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.bounds import (
    Bounds,
    Queues,
    enqueue,
    lower_at,
    new_queues,
    no_keys,
    set_lower,
    take_queue,
    visited,
)
from fastclust.cluster.keys import NO_KEY, note_two_nearest, square_of
from fastclust.cluster.margins import (
    Margins,
    at_least,
    at_most,
    margins_for,
    rival_limit,
    well_apart,
)
from fastclust.cluster.matrix import Matrix, distance, prefetch_row
from fastclust.cluster.screens import (
    ROWS,
    Centers,
    Direct,
    InPlace,
    Integer,
    Scattered,
    Screen,
    TiledDirect,
    TiledInteger,
    largest_size,
    measure,
    new_buffer,
    prefetch_points,
    rows_at_once,
    sizes_of,
)
from fastclust.cluster.screens.fetching import CACHED_WORDS

_FETCHED_VALUES = 768  # at once, of rows to settle. Longer rows are fetched one by one.


class Scratch(NamedTuple):
    """One thread's working space for a block."""

    queues: Queues
    firsts: np.ndarray  # the least key of each queued row
    seconds: np.ndarray
    limits: np.ndarray  # for each row to settle, the square up to which centres rival its winner
    nearest: np.ndarray  # and its least exact square so far
    buffer: np.ndarray


@inline
def new_scratch(screen: Screen, bounds: Bounds, block: int, arena: Arena) -> Scratch:
    queues = new_queues(bounds, block, arena)
    return Scratch(
        queues,
        empty((queues.rows.size,), np.int32, arena),
        empty((queues.rows.size,), np.int32, arena),
        empty((block,), np.float32, arena),
        empty((block,), np.float64, arena),
        new_buffer(screen, arena),
    )


@inline
def _slots_of(group: int, group_bits: int, centers: Centers) -> tuple[int, int]:
    return group << group_bits, min((group + 1) << group_bits, centers.exact.shape[0])


@subroutine
def screen_queues(
    screen: Screen, centers: Centers, scratch: Scratch, group_bits: int, start: int, cold: bool
) -> int:
    """Returns the number of distances measured."""
    queues, measured, block = scratch.queues, 0, scratch.limits.size
    step = rows_at_once(screen, centers)
    fetched = 0 if cold and screen.points.size > CACHED_WORDS else block
    for group in range(queues.rows.shape[0]):
        first, end = take_queue(queues, group, start)
        low, high = _slots_of(group, group_bits, centers)
        for at in range(first, end, step):
            if fetched < block:  # After that, most of the block is in the cache.
                for part in range(at, at + step, ROWS):
                    prefetch_points(screen, queues.rows, part, end)
            queued = queues.rows, at, end if cold and fetched < block else 0
            note_two_nearest(screen, queued, centers, (low, high, group_bits), scratch)
        measured, fetched = measured + (end - first) * (high - low), fetched + end - first
    return measured


@inline
def merge_groups(
    bounds: Bounds, scratch: Scratch, known: Any, margins: Margins, bounding: bool
) -> Any:
    """Bound a tile's groups by their least keys. `known` is the tile, and a key and its group.

    Returns each row's best key and its group, the second in that group, and the best in any other.
    A row that was not measured has no key.
    """
    (tile, best, best_group), neighbour, outsider = known, no_keys(), no_keys()
    row, visits = scratch.queues.tiles[tile], scratch.queues.visits
    index = tile * visits.shape[1]
    while True:
        at, group, lanes = visited(simd.load_each(visits, index, 1)[0])
        if not lanes:
            break
        fresh, index = simd.from_bits(lanes), index + 1
        key = simd.select(fresh, simd.expand(simd.load(scratch.firsts, at), lanes), NO_KEY)
        second = simd.expand(simd.load(scratch.seconds, at), lanes)
        neighbour = simd.select(key < best, second, neighbour)
        best_group = simd.select(key < best, group, best_group)
        outsider = simd.minimum(outsider, simd.maximum(best, key))
        best = simd.minimum(best, key)
        if bounding:
            set_lower(bounds, row, group, fresh, at_least(margins, square_of(key)))
    return best, best_group, neighbour, outsider


@inline
def slot_of(key: Any, group: Any, group_bits: int) -> Any:
    return (group << group_bits) | (key & ((1 << group_bits) - 1))


@inline
def bound_own_group(bounds: Bounds, row: int, own: Any, lower: Any) -> None:
    """A group's bound leaves out the row's own centre, once that is certain."""
    for group in range(bounds.lower.shape[1]):
        set_lower(bounds, row, group, own == group, lower)


@inline
def _bound_former(bounds: Bounds, row: int, former: Any, lower: Any) -> None:
    """Bring a centre back under the bound of its group, which was not measured."""
    for group in range(bounds.lower.shape[1]):
        held = simd.load(bounds.lower, lower_at(bounds, row, group))
        set_lower(bounds, row, group, former == group, simd.minimum(held, lower))


def _label_clear(
    screen: Screen, bounds: Bounds, scratch: Scratch, n_tiles: int, largest: float
) -> int:
    """Label tiles that were all measured, against a single group, and leave queued only those with
    a row in doubt. Returns their count."""
    queues, bits, count = scratch.queues, bounds.group_bits, 0
    for tile in range(n_tiles):
        row, visit = tile * WIDTH, simd.load_each(queues.visits, 2 * tile, 1)[0]
        best, second = simd.load(scratch.firsts, row), simd.load(scratch.seconds, row)
        margins = margins_for(screen, sizes_of(screen, row, largest), largest, bits)
        simd.store(bounds.slots, row, best & ((1 << bits) - 1))
        if simd.bits(well_apart(margins, square_of(best), square_of(second))) != visited(visit)[2]:
            queues.tiles[count], queues.visits[count, 0] = row, visit
            count += 1
    return count


#: The kinds that fits use most are spared compiling it.
_decide_plainly = by_kind(
    dict.fromkeys((InPlace, Scattered, TiledDirect, TiledInteger), _label_clear)
    | dict.fromkeys((Direct, Integer), lambda _screen, _bounds, _scratch, count, _largest: count)
)


@subroutine
def _decide(screen: Screen, bounds: Bounds, scratch: Scratch, tiles: Any, largest: float) -> bool:
    """`tiles` is their count, the block's first row, and whether to renew the lower bounds.

    Returns whether any row is to settle.
    """
    (n_tiles, start, bounding), bits, unsettled = tiles, bounds.group_bits, False
    n_groups = bounds.lower.shape[1]
    for tile in range(n_tiles):
        row = scratch.queues.tiles[tile]
        margins = margins_for(screen, sizes_of(screen, row, largest), largest, bits)
        own_key, own = no_keys(), simd.load(bounds.slots, row) >> bits
        if is_kind(screen, Integer):
            own_key = simd.load(scratch.queues.own_keys, tile * WIDTH)
        best, best_group, neighbour, outsider = merge_groups(
            bounds, scratch, (tile, own_key, own), margins, bounding and n_groups > 1
        )
        measured, upper = best != NO_KEY, at_most(margins, square_of(best))
        runner_up = square_of(simd.minimum(neighbour, outsider))
        beside = rival = at_least(margins, runner_up)
        if bounding and n_groups > 1:
            beside = at_least(margins, square_of(neighbour))
        doubtful = measured & (rival <= upper)
        if simd.bits(doubtful):  # The closer look takes as long again.
            limit = rival_limit(margins, square_of(best))
            simd.store(scratch.limits, row - start, limit)
            doubtful &= runner_up <= limit
            beside = simd.select(doubtful, at_least(margins, square_of(best)), beside)

        away = simd.select(own_key != NO_KEY, own, -1)
        if bounding:
            renewed = simd.select(measured & (best_group != away), best_group, -1)
            bound_own_group(bounds, row, renewed, beside)
        unsure = (own_key != NO_KEY) & (doubtful | (best_group != own))
        if simd.bits(unsure):
            lower = at_least(margins, square_of(own_key))
            _bound_former(bounds, row, simd.select(unsure, own, -1), lower)
        simd.store_where(bounds.slots, row, measured, slot_of(best, best_group, bits))
        simd.store_where(bounds.upper, row, measured, upper)
        if simd.bits(doubtful):
            unsettled = True
            simd.store(scratch.nearest, row - start, simd.splat(np.inf))
            enqueue(bounds, scratch.queues, (tile, row), simd.bits(doubtful), no_keys())
    return unsettled


@subroutine
def _settle(
    screen: Screen, matrix: Matrix, centers: Centers, bounds: Bounds, scratch: Scratch, block: Any
) -> None:
    start, _, shift = block
    n_fetched = min(1 + _FETCHED_VALUES * matrix.n_rows // (matrix.values.size + 1), ROWS)
    for group in range(bounds.lower.shape[1]):
        first, end = take_queue(scratch.queues, group, start)
        low, high = _slots_of(group, bounds.group_bits, centers)
        for at in range(first, end, ROWS):
            rows = simd.load_each(scratch.queues.rows, at, ROWS)
            limits = simd.spread_rows(scratch.limits, rows, -start)
            for i in range(n_fetched):
                prefetch_row(matrix, rows[i] + shift)
            for panel in range(low // WIDTH, (high + WIDTH - 1) // WIDTH):
                squares = measure(
                    screen, rows, centers, panel, scratch.buffer, (scratch.queues.rows, 0)
                )
                real = simd.lane_numbers() < high - panel * WIDTH
                rivals = simd.bits_of_each((squares <= limits) & real)
                for i in range(min(ROWS, end - at)):
                    row, lanes = rows[i], rivals[i]
                    then = simd.load_each(scratch.queues.rows, at + i + 1, 1)[0] + shift
                    while lanes:
                        slot, lanes = panel * WIDTH + simd.lowest_bit(lanes), lanes & (lanes - 1)
                        exact = distance(matrix, row + shift, centers.exact, slot, then)
                        nearest = scratch.nearest[row - start]
                        earlier = centers.numbers[slot] < centers.numbers[bounds.slots[row]]
                        if exact < nearest or (exact == nearest and earlier):
                            scratch.nearest[row - start], bounds.slots[row] = exact, slot


@inline
def sweep(
    screen: Screen,
    matrix: Matrix,
    centers: Centers,
    bounds: Bounds,
    scratch: Scratch,
    block: Any,
    bounding: bool,
    cold: bool,
) -> int:
    """Update the slots of a `block`: (start, tiles queued, what to add to get the matrix's row).

    Without `bounding`, which needs one group and forgotten bounds, they may stay as they are.
    The rows are `cold` if they need fetching. Returns how many distances were measured.
    """
    start, n_tiles, _ = block
    measured = screen_queues(screen, centers, scratch, bounds.group_bits, start, cold)
    largest = largest_size(centers)
    if not bounding:
        n_tiles = _decide_plainly(screen, bounds, scratch, n_tiles, largest)
    if _decide(screen, bounds, scratch, (n_tiles, start, bounding), largest):
        _settle(screen, matrix, centers, bounds, scratch, block)
    return measured
