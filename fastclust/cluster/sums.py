"""Each cluster's weighted sum of rows, in which adding never rounds.

A value is cut into limbs, each a whole number of its own unit, which are summed as integers.
Sums therefore do not depend on the order of rows or on who added them, and taking a row out undoes
putting it in. So only rows that change cluster are visited, and the centres have the same bits for
any number of threads.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import HEAP, Arena, aligned_empty, empty, zeros
from fastclust._runtime.jit import by_kind, inline, shared, subroutine
from fastclust._runtime.simd import NATIVE
from fastclust.cluster.matrix import (
    LANES,
    Dense,
    Matrix,
    Sparse,
    add_carefully,
    look_ahead,
    padded_width,
    row_ahead,
    weight_of,
)
from fastclust.cluster.packing import Survey

_TOGETHER = 8 if NATIVE == 16 else 4  # rows

Move = tuple[int, int, int]  # a part, the slot that a row joins, and the one it leaves


class Sums(NamedTuple):
    """Part 0 holds the totals; each other thread gathers an iteration's changes in its own part.

    With a `Backlog` there is only part 0. Collecting only reads the others, since writing to lines
    in other cores' caches is slow. So a part's changes count only if their round is later than the
    total's, and its own thread clears them.
    """

    limbs: np.ndarray  # (parts, clusters, limbs, padded columns) int64
    changed: np.ndarray  # whether each total has, since its centre last moved
    rounds: np.ndarray  # (parts, at least clusters)
    counts: np.ndarray  # likewise: weighted rows that came, less those that went; never collected
    grid: np.ndarray  # (limbs, padded columns): added to a value, it ends in that value's limb


@inline
def grid_for(
    survey: Survey, n_rows: int, single: bool, lightest: float, arena: Arena = HEAP
) -> np.ndarray:
    """A grid fine enough for each column's smallest value, for weights from `lightest` to 1."""
    precision = (24 if single else 53) + (16 - math.frexp(lightest)[1] if lightest < 1 else 0)
    bits = min(63 - math.frexp(float(n_rows))[1], 50)  # so that every row's limb can be summed
    n_limbs = (precision + _widest_span(survey.peaks, survey.smallest) + bits - 1) // bits
    grid = empty((n_limbs, padded_width(survey.peaks.size)), np.float64, arena)
    _fill_grid(survey.peaks, bits, grid)
    return grid


@inline
def _exponents(values: np.ndarray, column: int) -> Any:
    """A vector of magnitudes' biased exponents. Past the last column lies a weight of 1."""
    count = values.size - column
    loaded = simd.load_first(values, column, count, LANES)
    return (
        simd.reinterpret(simd.select(simd.lane_numbers(LANES) < count, loaded, 1), np.int64) >> 52
    )


@shared
def _widest_span(peaks: np.ndarray, smallest: np.ndarray) -> int:
    span = simd.splat(0, LANES)
    for column in range(0, peaks.size, LANES):
        span = simd.maximum(span, _exponents(peaks, column) - _exponents(smallest, column))
    return simd.greatest(span)


@shared
def _fill_grid(peaks: np.ndarray, bits: int, grid: np.ndarray) -> None:
    """Each entry is 1.5 times the power of two whose last bit is the limb's unit."""
    for limb in range(grid.shape[0]):
        for column in range(0, grid.shape[1], LANES):
            exponent = simd.maximum(_exponents(peaks, column) + (53 - bits * (limb + 1)), 1)
            rounder = simd.reinterpret((exponent << 52) | (1 << 51), np.float64)
            simd.store(grid, limb * grid.shape[1] + column, rounder)


@inline
def new_sums(grid: np.ndarray, n_clusters: int, n_parts: int, arena: Arena = HEAP) -> Sums:
    return Sums(
        aligned_empty((n_parts, n_clusters, grid.shape[0], grid.shape[1]), np.int64, arena),
        zeros((n_clusters,), np.bool_, arena),
        zeros((n_parts, n_clusters + 16), np.int64, arena),
        zeros((n_parts, n_clusters + 16), np.int64, arena),
        grid,
    )


@inline
def _start_of(sums: Sums, part: int, slot: int) -> int:
    return (part * sums.limbs.shape[1] + slot) * sums.grid.size


@inline
def _cut(values: Any, rounder: Any) -> tuple[Any, Any]:
    """A limb of each value, and what is left of it."""
    raised = values + rounder
    limb = simd.reinterpret(raised, np.int64) - simd.reinterpret(rounder, np.int64)
    return limb, values - (raised - rounder)


@inline
def _deposit(sums: Sums, values: Any, column: int, to: int, source: int) -> None:
    """Cut some rows' values into limbs, add them at `to`, and take them from `source`, if any."""
    limbs, at = sums.limbs, column
    while True:
        each, values = _cut(values, simd.load(sums.grid, at, LANES))
        limb = simd.fold(each)
        simd.store(limbs, to + at, simd.load(limbs, to + at, LANES) + limb)
        if source >= 0:
            simd.store(limbs, source + at, simd.load(limbs, source + at, LANES) - limb)
        at += sums.grid.shape[1]
        if at >= sums.grid.size or not simd.any_set(values != 0):
            return


def _move_dense(
    matrix: Dense, rows: Any, later: Any, weight: float, sums: Sums, move: Move
) -> None:
    part, joined, left = move
    d, whole = matrix.n_columns, matrix.n_columns & -LANES
    to, source = _start_of(sums, part, joined), _start_of(sums, part, left) if left >= 0 else -1
    for column in range(0, whole, LANES):
        simd.prefetch_rows(matrix.values, later, column)
        x = simd.convert(simd.load_rows(matrix.values, rows, column, LANES, LANES), np.float64)
        _deposit(sums, x * weight, column, to, source)
    x = simd.convert(simd.load_rows(matrix.values, rows, whole, d - whole, LANES), np.float64)
    simd.prefetch_rows(matrix.values, later, d - 1)
    mass = simd.select(simd.lane_numbers(LANES) == d - whole, simd.splat(weight, LANES), 0)
    _deposit(sums, simd.fma(x, weight, mass), whole, to, source)


def _move_sparse(
    matrix: Sparse, rows: Any, _later: Any, weight: float, sums: Sums, move: Move
) -> None:
    (part, joined, left), limbs = move, sums.limbs
    to, source = _start_of(sums, part, joined), _start_of(sums, part, left) if left >= 0 else -1
    for row in rows:
        stop = matrix.starts[row + 1]
        for stored in range(matrix.starts[row], stop + 1):
            at, rest = matrix.n_columns, simd.splat(weight, 1)
            if stored < stop:
                at = simd.load_each(matrix.columns, stored, 1)[0]
                rest *= matrix.values[np.uint64(stored)]
            while at < sums.grid.size:
                limb, rest = _cut(rest, simd.load(sums.grid, at, 1))
                simd.store(limbs, to + at, simd.load(limbs, to + at, 1) + limb)
                if source >= 0:
                    simd.store(limbs, source + at, simd.load(limbs, source + at, 1) - limb)
                at += sums.grid.shape[1]


#: ``move_some(matrix, rows, later, weight, sums, move)``, which fetches the `later` rows.
move_some = by_kind({Dense: _move_dense, Sparse: _move_sparse})


@inline
def _zero(sums: Sums, part: int, slot: int) -> None:
    for at in range(_start_of(sums, part, slot), _start_of(sums, part, slot + 1), LANES):
        simd.store(sums.limbs, at, simd.splat(np.int64(0), LANES))


@inline
def _expect(sums: Sums, part: int, slot: int, n_rows: int) -> None:
    """Make ready for so many more rows, or fewer."""
    if part == 0:
        sums.changed[slot] = True
    elif sums.rounds[part, slot] <= sums.rounds[0, slot]:
        sums.rounds[part, slot] = sums.rounds[0, slot] + 1
        _zero(sums, part, slot)
    sums.counts[part, slot] += n_rows


@subroutine
def move_rows(
    matrix: Matrix, weights: np.ndarray, sums: Sums, part: int, moves: np.ndarray, count: int
) -> None:
    """`moves` lists rows, the slots that they join, and those that they leave. One may be -1."""
    ahead = look_ahead(matrix)
    for i in range(count):
        later = (row_ahead(matrix, moves[0], i, count, ahead),)
        row, joined, left = moves[0, i], moves[1, i], moves[2, i]
        weight = weight_of(weights, row)
        n_rows = int(weight > 0)
        if joined < 0:  # Limbs round alike on both sides of zero, so this undoes its joining.
            joined, left, weight, n_rows = left, joined, -weight, -n_rows
        _expect(sums, part, joined, n_rows)
        if left >= 0:
            _expect(sums, part, left, -n_rows)
        move_some(matrix, (np.int64(row),), later, weight, sums, (part, joined, left))


@subroutine
def add_together(matrix: Matrix, sums: Sums, place: tuple[int, int], rows: Any, count: int) -> int:
    """Add unweighted rows to one (part, slot), several at a time. Returns how many it took."""
    whole, ahead = count - count % _TOGETHER, max(look_ahead(matrix), _TOGETHER)
    if whole:
        _expect(sums, place[0], place[1], whole)
    for first in range(0, whole, _TOGETHER):
        now = simd.load_each(rows, first, _TOGETHER)
        later = simd.load_each(rows, min(first + ahead, count - _TOGETHER), _TOGETHER)
        move_some(matrix, now, later, 1.0, sums, (place[0], place[1], -1))
    return whole


@inline
def clear(sums: Sums, slot: int) -> None:
    """Empty a cluster."""
    for part in range(len(sums.counts)):
        sums.counts[part, slot] = 0
    sums.rounds[0, slot] += 1
    _zero(sums, 0, slot)


@inline
def rows_in(sums: Sums, slot: int) -> Any:
    """How many rows with weight lie in each of `LANES` clusters, from `slot` on."""
    total = simd.splat(0, LANES)
    for part in range(len(sums.counts)):
        total += simd.load(sums.counts, part * sums.counts.shape[1] + slot, LANES)
    return total


@shared
def count_empty(sums: Sums) -> int:
    n_empty = k = sums.limbs.shape[1]
    for slot in range(0, k, LANES):
        n_empty -= simd.count_bits(simd.bits(rows_in(sums, slot) > 0))
    return n_empty


@subroutine
def collect(sums: Sums, slot: int) -> None:
    """Move every part's changes to a cluster into its total, and mark that as changed."""
    total, latest, found = _start_of(sums, 0, slot), sums.rounds[0, slot], False
    for part in range(1, sums.limbs.shape[0]):
        if sums.rounds[part, slot] > latest:
            source, found = _start_of(sums, part, slot), True
            for at in range(0, sums.grid.size, LANES):
                change = simd.load(sums.limbs, source + at, LANES)
                simd.store(
                    sums.limbs, total + at, simd.load(sums.limbs, total + at, LANES) + change
                )
    if found:
        sums.rounds[0, slot], sums.changed[slot] = latest + 1, True


def uncollected_totals(sums: Sums) -> np.ndarray:
    """The limbs that collecting every cluster would leave in part 0."""
    rounds = sums.rounds[:, : sums.changed.size, None, None]
    return sums.limbs[0] + sums.limbs[1:].sum(axis=0, where=rounds[1:] > rounds[0])


@inline
def _as_floats(limb: Any) -> tuple[Any, Any]:
    """Integers, rounded, and what that left out. AVX2 converts only those of 32 bits."""
    large = simd.convert(simd.convert(limb >> 32, np.int32), np.float64) * 2.0**32
    small = simd.convert(simd.convert((limb & 0xFFFFFFFF) - 2**31, np.int32), np.float64) + 2.0**31
    near = large + small
    return near, (large - near) + small


@inline
def _limb_of(sums: Sums, slot: int, at: int) -> tuple[Any, Any]:
    rounder = simd.load(sums.grid, at, LANES)
    unit = simd.reinterpret(simd.reinterpret(rounder, np.int64) + 1, np.float64) - rounder
    near, rest = _as_floats(simd.load(sums.limbs, _start_of(sums, 0, slot) + at, LANES))
    return near * unit, rest * unit


@inline
def total_of(sums: Sums, slot: int, column: int) -> tuple[Any, Any]:
    """A vector of a cluster's totals, rounded, and what the rounding left out."""
    high, low = _limb_of(sums, slot, column)
    for limb in range(1, len(sums.grid)):
        near, rest = _limb_of(sums, slot, limb * sums.grid.shape[1] + column)
        high, low = add_carefully(high, low, near)
        low += rest
    return high, low


@inline
def mass_of(sums: Sums, slot: int, n_columns: int) -> float:
    """The summed weight of a cluster."""
    high, low = total_of(sums, slot, n_columns & -LANES)
    return (high + low)[n_columns % LANES]


@inline
def mean_of(sums: Sums, slot: int, column: int, mass: float) -> Any:
    """A vector of totals over their mass, corrected so that the mean of equal rows is exact."""
    high, low = total_of(sums, slot, column)
    mean = (high + low) * (1 / mass)
    remainder = simd.exact_fma(mean, -mass, high) + low
    return simd.exact_fma(remainder, 1 / mass, mean)
