"""A sweep by `sketch`es, which leaves queued only what they cannot decide.

1. Screen the queues by sketches, which bound every centre from below and the winner from above.
2. Where a rival is in reach, measure the winner whole, which about halves the doubt.
3. Queue the rows that still have a rival, for the groups in reach.
"""

from types import NoneType
from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import by_kind, subroutine
from fastclust.cluster.bounds import Bounds, enqueue, swap_tiles
from fastclust.cluster.keys import NO_KEY, square_of
from fastclust.cluster.margins import at_least, at_most, margins_for
from fastclust.cluster.screens import Centers, Integer, largest_size, sizes_of
from fastclust.cluster.screens.integer import measure_own
from fastclust.cluster.sketch import Sketch, SketchedCenters
from fastclust.cluster.sweep import (
    Scratch,
    bound_own_group,
    merge_groups,
    screen_queues,
    slot_of,
)

#: The rows' screen, the centres, and their sketches.
Whole = tuple[Integer, Centers, SketchedCenters]


@subroutine
def _bound(sketch: Sketch, whole: Whole, bounds: Bounds, scratch: Scratch, block: Any) -> int:
    """Renew the bounds and the slots, and put each row's nearest rival in `scratch.limits`.

    The tiles with a row in doubt go to the front of the queued ones. Returns their count.
    """
    (screen, centers, sketched), (start, n_tiles), bits = whole, block, bounds.group_bits
    largest, n_words, count = largest_size(centers), screen.points.shape[1], 0
    for tile in range(n_tiles):
        row = scratch.queues.tiles[tile]
        margins = margins_for(sketch.screen, sizes_of(screen, row, largest), largest, bits)
        best, group, neighbour, outsider = merge_groups(bounds, scratch, tile, margins, True)
        measured, slots = best != NO_KEY, slot_of(best, group, bits)
        unseen = simd.load(sketch.rests, row) * simd.lookup(sketched.rests, slots)
        upper = at_most(margins, simd.fma(unseen, 4, square_of(best)))
        # The nearest centre is within the earlier bound too, which is 0 if there was none.
        earlier = simd.load(bounds.upper, row)
        upper = simd.select(earlier > 0, simd.minimum(upper, earlier), upper)
        beside = at_least(margins, square_of(neighbour))
        bound_own_group(bounds, row, simd.select(measured, group, -1), beside)
        simd.store_where(bounds.slots, row, measured, slots)
        simd.store_where(bounds.upper, row, measured, upper)

        rival = simd.minimum(beside, at_least(margins, square_of(outsider)))
        simd.store(scratch.limits, row - start, simd.select(measured, rival, np.inf))
        lanes = simd.bits(measured & (rival <= upper))
        swap_tiles(scratch.queues, tile, count)
        count += lanes != 0
        while lanes:
            simd.prefetch(screen.points, (row + simd.lowest_bit(lanes)) * n_words, n_words + 12)
            lanes &= lanes - 1
    return count


@subroutine
def _requeue(whole: Whole, bounds: Bounds, scratch: Scratch, block: Any) -> None:
    (screen, centers, sketched), (start, n_tiles) = whole, block
    largest = largest_size(centers)
    for tile in range(n_tiles):
        row = scratch.queues.tiles[tile]
        rival, upper = simd.load(scratch.limits, row - start), simd.load(bounds.upper, row)
        doubts = row, simd.load(bounds.slots, row), simd.bits(rival <= upper)
        squares = measure_own(screen, doubts, centers, sketched.points, scratch.buffer)
        margins = margins_for(screen, sizes_of(screen, row, largest), largest, 0)
        upper = simd.select(rival <= upper, simd.minimum(at_most(margins, squares), upper), upper)
        simd.store(bounds.upper, row, upper)
        enqueue(bounds, scratch.queues, tile, row, rival <= upper)


def _thin_out(sketch: Sketch, whole: Whole, bounds: Bounds, scratch: Scratch, block: Any) -> int:
    screen_queues(sketch.screen, whole[2].centers, scratch, bounds.group_bits, block[0])
    n_tiles = _bound(sketch, whole, bounds, scratch, block)
    _requeue(whole, bounds, scratch, (block[0], n_tiles))
    return n_tiles


#: ``thin_out(sketch, whole, bounds, scratch, (start, tiles queued))``, if the rows have a sketch.
#: Returns how many of those tiles are left to sweep.
thin_out = by_kind({Sketch: _thin_out, NoneType: lambda _s, _whole, _b, _w, block: block[1]})
