"""Seeded, weighted draws of rows. A draw depends only on its seed, restart and number."""

from typing import NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import HEAP, Arena, copy_into, empty, zeros
from fastclust._runtime.jit import inline, kernel, subroutine
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import NO_WEIGHTS

BLOCK = 256


class Urn(NamedTuple):
    """Rows to draw with odds ``odds * weights``; both are float32, padded to whole blocks."""

    odds: np.ndarray
    weights: np.ndarray  # empty if all are 1
    totals: np.ndarray  # of each block
    n_rows: int


@inline
def new_urn(n_rows: int, weights: np.ndarray = NO_WEIGHTS, arena: Arena = HEAP) -> Urn:
    """An urn whose `odds` are yet to be set. No weight may exceed 1."""
    n_blocks = -(-n_rows // BLOCK)
    odds = zeros((n_blocks * BLOCK,), np.float32, arena)
    padded = zeros((odds.size if weights.size else 0,), np.float32, arena)
    copy_into(padded, weights)
    return Urn(odds, padded, empty((n_blocks,), np.float64, arena), n_rows)


@inline
def _mix(state: np.uint64, number: int) -> np.uint64:
    """SplitMix64's output for `number` steps past `state`."""
    z = state + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def recount(urn: Urn, block: int) -> None:
    """Bring a block's total up to date with its odds."""
    total = simd.splat(0.0)
    for row in range(block * BLOCK, (block + 1) * BLOCK, WIDTH):
        masses = simd.load(urn.odds, row)
        if urn.weights.size:
            masses *= simd.load(urn.weights, row)
        total += simd.convert(masses, np.float64)
    urn.totals[block] = simd.total(total)


@inline
def total_odds(urn: Urn) -> float:
    total = 0.0
    for block in range(urn.totals.size):
        total += urn.totals[block]
    return total


@subroutine
def draw(urn: Urn, total: float, seed: int, restart: int, number: int) -> int:
    """A row with positive odds, or -1 if there is none. `total` is from `total_odds`."""
    random = _mix(_mix(_mix(np.uint64(0), seed), restart), number)
    remaining = total * (random >> np.uint64(11)) * 2.0**-53
    chosen = -1
    for block in range(urn.totals.size):
        if urn.totals[block] > 0:
            chosen = block
            if remaining < urn.totals[block]:
                break
            remaining -= urn.totals[block]
    if chosen < 0:
        return -1
    for row in range(chosen * BLOCK, (chosen + 1) * BLOCK):
        mass = urn.odds[row] * urn.weights[row] if urn.weights.size else urn.odds[row]
        if mass > 0:
            chosen = row
            if remaining < mass:
                break
            remaining -= mass
    return chosen


@kernel
def draw_rows(urn: Urn, seed: int, restart: int, first_number: int, rows: np.ndarray) -> None:
    """Fill `rows` with independent draws, for callers in Python that have set the odds."""
    for block in range(urn.totals.size):
        recount(urn, block)
    total = total_odds(urn)
    for i in range(rows.size):
        rows[i] = draw(urn, total, seed, restart, first_number + i)
