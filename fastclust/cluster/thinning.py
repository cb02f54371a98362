"""A sweep by `sketch`es, which leaves queued only what they cannot decide.

1. Screen the queues by sketches, which bound every centre from below and the winner from above.
2. Leave the rows with a rival in reach for `tightening`, which about halves the doubt.
"""

from types import NoneType
from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import by_kind, subroutine
from fastclust.cluster.bounds import Bounds, no_keys, swap_tiles
from fastclust.cluster.keys import NO_KEY, square_of
from fastclust.cluster.margins import at_least, at_most, margins_for
from fastclust.cluster.screens import Centers, Integer, largest_size, sizes_of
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
def _bound(sketch: Sketch, whole: Whole, bounds: Bounds, scratch: Scratch, n_tiles: int) -> int:
    """Renew the bounds and the slots, and mark the rows in doubt for `tighten`.

    Their tiles go to the front of the queued ones. Returns their count.
    """
    (screen, centers, sketched), bits = whole, bounds.group_bits
    largest, count = largest_size(centers), 0
    for tile in range(n_tiles):
        row = scratch.queues.tiles[tile]
        margins = margins_for(sketch.screen, sizes_of(screen, row, largest), largest, bits)
        known = tile, no_keys(), simd.splat(np.int32(0))
        best, group, neighbour, outsider = merge_groups(bounds, scratch, known, margins, True)
        measured = best != NO_KEY
        simd.store_where(bounds.slots, row, measured, slot_of(best, group, bits))
        unseen = simd.load(sketch.rests, row) * simd.lookup(sketched.rests, bounds.slots, row)
        upper = at_most(margins, simd.fma(unseen, 4, square_of(best)))
        # The nearest centre is within the earlier bound too, which is 0 if there was none.
        earlier = simd.load(bounds.upper, row)
        upper = simd.select(earlier > 0, simd.minimum(upper, earlier), upper)
        beside = at_least(margins, square_of(neighbour))
        bound_own_group(bounds, row, simd.select(measured, group, -1), beside)
        simd.store_where(bounds.upper, row, measured, upper)

        rival = simd.minimum(beside, at_least(margins, square_of(outsider)))
        lanes = simd.bits(measured & (rival <= upper))
        swap_tiles(scratch.queues, tile, count)
        scratch.queues.marks[count] = lanes
        count += lanes != 0
    return count


def _thin_out(sketch: Sketch, whole: Whole, bounds: Bounds, scratch: Scratch, block: Any) -> int:
    screen_queues(sketch.screen, whole[2].centers, scratch, bounds.group_bits, block[0], True)
    return _bound(sketch, whole, bounds, scratch, block[1])


#: ``thin_out(sketch, whole, bounds, scratch, (start, tiles queued))``, if the rows have a sketch.
#: Returns how many of those tiles are left to tighten.
thin_out = by_kind({Sketch: _thin_out, NoneType: lambda _s, _whole, _b, _w, block: block[1]})
