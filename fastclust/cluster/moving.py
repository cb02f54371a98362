"""Moving a centre to its cluster's mean, in place, and bounding how far it went."""

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline, kernel, subroutine
from fastclust.cluster.margins import HUGE
from fastclust.cluster.matrix import LANES
from fastclust.cluster.recount import summed
from fastclust.cluster.state import Rows, Update
from fastclust.cluster.sums import collect, mass_of, mean_of

#: The least shift of a centre that moved. It exceeds all that squares can lose by underflow.
LEAST_SHIFT = 2.0**-1000


@subroutine
def move_center(rows: Rows, exact: np.ndarray, update: Update, member: int, slot: int) -> None:
    """Also note its shift. A centre with no mean stays where it is."""
    (sums, shifts, _, recount, _, _), d = update, rows.matrix.n_columns
    collect(sums, slot)
    changed, sums.changed[slot], shifts[slot] = sums.changed[slot], False, 0
    if not changed:
        return
    totals, own = summed(rows.matrix, rows.weights, sums, recount, member, slot)
    mass = mass_of(totals, own, d)
    if mass <= 0:
        return
    squares = longest = norm = simd.splat(0.0, LANES)
    for column in range(0, d * rows.spherical, LANES):
        mean = mean_of(totals, own, column, mass)
        norm += simd.select(simd.lane_numbers(LANES) < d - column, mean * mean, 0)
    length = np.sqrt(simd.total(norm)) if rows.spherical else 1.0
    for column in range(0, d * (length > 0), LANES):
        at = slot * exact.shape[1] + column
        target = mean_of(totals, own, column, mass) * (1 / length)
        center = simd.load(exact, at, LANES)
        simd.store_first(exact, at, d - column, target)
        step = simd.select(simd.lane_numbers(LANES) < d - column, target - center, 0)
        longest = simd.maximum(longest, simd.absolute(step))
        step *= rows.matrix.scale
        squares += step * step
    if simd.any_set(longest > 0):
        shifts[slot] = max(simd.total(squares), LEAST_SHIFT)


@kernel
def move_centers(rows: Rows, exact: np.ndarray, update: Update) -> None:
    for slot in range(len(exact)):
        move_center(rows, exact, update, 0, slot)


@inline
def round_center(rows: Rows, exact: np.ndarray, slot: int) -> float:
    """Round a centre to float32. Returns the shift."""
    d, squares = rows.matrix.n_columns, simd.splat(0.0, LANES)
    for column in range(0, d, LANES):
        at = slot * exact.shape[1] + column
        center = simd.load_first(exact, at, d - column, LANES)
        rounded = simd.convert(simd.convert(center, np.float32), np.float64)
        simd.store(exact, at, rounded)
        step = (rounded - center) * rows.matrix.scale
        squares += step * step
    return simd.total(squares)


@inline
def drift_of(rows: Rows, shift: float, rounding: float) -> float:
    """An upper bound, in the screen's frame, on the length of two moves with these shifts."""
    length = np.sqrt(shift + LEAST_SHIFT) + np.sqrt(rounding)
    return min(length * (rows.screen.frame.scale / rows.matrix.scale) * (1 + 2.0**-20), HUGE)
