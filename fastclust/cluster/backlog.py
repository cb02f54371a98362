"""Moves that wait for the end of a sweep, so that one thread can then add all of a cluster's.

Large sums are then kept once, not once for each thread, and a cluster's stay in one core's cache.
"""

from typing import NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import Matrix
from fastclust.cluster.sums import Sums, move_rows


class Backlog(NamedTuple):
    """Empty where each thread has sums of its own."""

    moves: np.ndarray  # (blocks, 3, block + WIDTH): each block's, as `move_rows` takes them
    lengths: np.ndarray


@inline
def new_backlog(n_rows: int, block: int, arena: Arena) -> Backlog:
    n_blocks = -(-n_rows // block)
    moves = empty((n_blocks, 3, block + WIDTH), np.int32, arena)
    return Backlog(moves, empty((n_blocks,), np.int64, arena))


@subroutine
def work_off(
    matrix: Matrix,
    weights: np.ndarray,
    sums: Sums,
    backlog: Backlog,
    slots: tuple[int, int],
    picked: np.ndarray,
) -> None:
    """Add the rows that joined a range of `slots`, and take out those that left it.

    `picked` is scratch, shaped like one block's moves.
    """
    (low, high), width, count = slots, picked.shape[1], 0
    for block in range(backlog.lengths.size):
        length, first = backlog.lengths[block], block * picked.size
        for at in range(0, length, WIDTH):
            real = simd.lane_numbers() < length - at
            joined = simd.load(backlog.moves, first + width + at)
            left = simd.load(backlog.moves, first + 2 * width + at)
            arrives = real & (joined >= low) & (joined < high)
            departs = real & (left >= low) & (left < high)
            chosen = simd.bits(arrives | departs)
            if chosen:
                joined, left = simd.select(arrives, joined, -1), simd.select(departs, left, -1)
                rows = simd.load(backlog.moves, first + at)
                simd.store(picked, count, simd.compress(rows, chosen))
                simd.store(picked, width + count, simd.compress(joined, chosen))
                simd.store(picked, 2 * width + count, simd.compress(left, chosen))
                count += simd.count_bits(chosen)
                if count + WIDTH > width:
                    move_rows(matrix, weights, sums, 0, picked, count)
                    count = 0
    move_rows(matrix, weights, sums, 0, picked, count)
