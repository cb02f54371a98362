"""Measuring rows in doubt against their own centre first.

That takes the slack out of their upper bounds, so fewer groups are in reach. It also spares them
their own group, unless another of its centres may be as near.
"""

from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import by_kind, inline, subroutine
from fastclust.cluster.bounds import Bounds, enqueue, swap_tiles
from fastclust.cluster.keys import keys_of
from fastclust.cluster.margins import at_most, margins_for
from fastclust.cluster.screens import (
    Centers,
    Direct,
    InPlace,
    Integer,
    Scattered,
    largest_size,
    sizes_of,
)
from fastclust.cluster.screens.own import multiply_own, own_squares
from fastclust.cluster.sweep import Scratch


@inline
def _list_doubts(bounds: Bounds, scratch: Scratch, n_tiles: int) -> int:
    """List the rows in `firsts`, and their slots in `seconds`. Returns their count."""
    queues, count = scratch.queues, 0
    for tile in range(n_tiles):
        row, lanes = queues.tiles[tile], queues.marks[tile]
        simd.store(scratch.firsts, count, simd.chosen_lanes(lanes) + row)
        simd.store(scratch.seconds, count, simd.compress(simd.load(bounds.slots, row), lanes))
        count += simd.count_bits(lanes)
    simd.store(scratch.firsts, count, simd.splat(np.int32(0)))
    simd.store(scratch.seconds, count, simd.splat(np.int32(0)))
    return count


@subroutine
def _tighten(
    screen: Integer, centers: Centers, bounds: Bounds, scratch: Scratch, n_tiles: int
) -> tuple[int, int]:
    queues, bits, largest = scratch.queues, bounds.group_bits, largest_size(centers)
    listed = scratch.firsts, scratch.seconds, _list_doubts(bounds, scratch, n_tiles)
    multiply_own(screen, centers, listed, scratch.buffer.view(np.int32))
    at = n_left = 0
    for tile in range(n_tiles):
        row, lanes = queues.tiles[tile], queues.marks[tile]
        dots, at = simd.expand(simd.load(scratch.firsts, at), lanes), at + simd.count_bits(lanes)
        squares = own_squares(screen, row, centers, bounds.slots, dots)
        margins = margins_for(screen, sizes_of(screen, row, largest), largest, 0)
        upper = simd.minimum(at_most(margins, squares), simd.load(bounds.upper, row))
        simd.store_where(bounds.upper, row, simd.from_bits(lanes), upper)
        swap_tiles(queues, tile, n_left)
        keys = keys_of(squares, simd.load(bounds.slots, row), bits)
        n_left += enqueue(bounds, queues, (n_left, row), lanes, keys)
    return n_left, at


def _never(
    _screen: Any, _centers: Any, _bounds: Any, _scratch: Any, n_tiles: int
) -> tuple[int, int]:
    return n_tiles, 0


#: ``tighten(screen, centers, bounds, scratch, n_tiles)`` queues the rows in the tiles' `marks`,
#: if they are still in doubt. Their tiles go to the front. Returns how many those are, and
#: the number of distances measured.
tighten = by_kind({Integer: _tighten} | dict.fromkeys((Direct, InPlace, Scattered), _never))
