"""Summing a cluster's sparse rows afresh whenever its centre moves.

Where the centres outweigh the rows, this is quicker than keeping every cluster's sums, and saves
their memory. The `Sums` then have no limbs, and only count rows and note changes.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena
from fastclust._runtime.jit import by_kind
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import Dense, Sparse, weight_of
from fastclust.cluster.plan import Plan
from fastclust.cluster.sums import Sums, clear, move_some, new_sums


class Recount(NamedTuple):
    sheets: Sums  # a cluster for each member, or none if all sums are kept
    slots: np.ndarray  # each row's


def _new(
    _matrix: Sparse, grid: np.ndarray, slots: np.ndarray, plan: Plan, arena: Arena
) -> tuple[Recount, np.ndarray]:
    sheets = new_sums(grid, plan.team_size * plan.recounted, 1, arena)
    return Recount(sheets, slots), grid[:0] if plan.recounted else grid


#: ``new_recount(matrix, grid, slots, plan, arena)``, and the grid for the sums that are kept.
new_recount = by_kind({Dense: lambda _m, grid, _s, _p, _a: (None, grid), Sparse: _new})


def _sum_afresh(
    matrix: Sparse, weights: np.ndarray, sums: Sums, recount: Recount, member: int, slot: int
) -> tuple[Sums, Any]:
    if sums.grid.size:
        return sums, slot
    clear(recount.sheets, member)
    for first in range(0, matrix.n_rows, WIDTH):
        real = simd.lane_numbers() < matrix.n_rows - first
        lanes = simd.bits((simd.load(recount.slots, first) == slot) & real)
        while lanes:
            row, lanes = first + simd.lowest_bit(lanes), lanes & (lanes - 1)
            move_some(matrix, (row,), (), weight_of(weights, row), recount.sheets, (0, member, -1))
    return recount.sheets, member


#: ``summed(matrix, weights, sums, recount, member, slot)``: the `Sums`, and the slot in them, that
#: hold a cluster's total once it has been collected.
summed = by_kind({Dense: lambda _m, _w, sums, _r, _n, slot: (sums, slot), Sparse: _sum_afresh})
