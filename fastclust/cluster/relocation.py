"""Filling empty clusters as scikit-learn does, each with a row far from its own centre."""

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline, kernel
from fastclust.cluster.bounds import Bounds
from fastclust.cluster.matrix import NO_WEIGHTS, distance_in_parts, squared_norm
from fastclust.cluster.moving import move_center
from fastclust.cluster.recount import summed
from fastclust.cluster.screens import TRUSTED, Centers
from fastclust.cluster.state import Rows, Update
from fastclust.cluster.sums import collect, mass_of, move_rows, rows_in

_SAFELY_UNDER = 1 - 2.0**-20


def farthest_of(squares: np.ndarray, count: int, weights: np.ndarray = NO_WEIGHTS) -> np.ndarray:
    """The rows for `count` empty clusters, in the order that scikit-learn hands them out."""
    if weights.size:
        squares[weights == 0] = 0
    return squares.argpartition(-min(count, squares.size))[: -count - 1 : -1].copy()


@kernel
def sole_farthest(rows: Rows, exact: np.ndarray, bounds: Bounds, squares: np.ndarray) -> int:
    """The row farthest from its own centre, or -1 if several tie.

    Only rows whose upper bounds make them rivals are measured. The winner gets its square.
    """
    unit = rows.screen.frame.scale / rows.matrix.scale * _SAFELY_UNDER
    farthest, most, reach = -1, -1.0, 0.0
    for row in range(squares.size):
        if bounds.upper[row] >= reach:
            parts = distance_in_parts(rows.matrix, row, exact, bounds.slots[row], row)
            square = simd.total(parts)
            if square >= most:
                farthest, most, squares[row] = row if square > most else -1, square, square
                reach = min(np.sqrt(square) * unit, TRUSTED)  # A larger bound may be capped.
    return farthest


@inline
def _list_empty(rows: Rows, centers: Centers, update: Update, out: np.ndarray) -> tuple[int, int]:
    """List the empty clusters' slots by number. Returns their count, and the heaviest's slot."""
    for slot in range(centers.numbers.size):
        out[centers.numbers[slot]] = slot
    sums, n_empty, heaviest, most = update.sums, 0, 0, -1.0
    for number in range(centers.numbers.size):
        slot = out[number]
        collect(sums, slot)
        totals, own = summed(rows.matrix, rows.weights, sums, update.recount, 0, slot)
        mass = mass_of(totals, own, rows.matrix.n_columns)
        if mass > most:
            heaviest, most = slot, mass
        if rows_in(sums, slot)[0] == 0:
            out[n_empty] = slot
            n_empty += 1
    return n_empty, heaviest


@kernel
def fill_empty(
    rows: Rows, centers: Centers, update: Update, far: tuple[np.ndarray, ...], moves: np.ndarray
) -> bool:
    """Move the centres as if some rows lay in the empty clusters.

    `far` holds those rows, then every row's slot and its square to that centre. `moves` is
    (3, clusters) int32 of scratch. Returns False if none is off its centre by more than rounding,
    so that the run should end.
    """
    (farthest, slots, squares), (k, width) = far, centers.exact.shape
    sums, d = update.sums, rows.matrix.n_columns
    n_empty, heaviest = _list_empty(rows, centers, update, moves[1])
    # How far the mean of equal rows may lie from them: `grid_for` keeps 40 bits of such products.
    rounding = 2.0**-38 if rows.single and rows.weights.size else 2.0**-51
    count, unit = 0, rows.matrix.scale * rounding
    for i in range(farthest.size):
        row = farthest[i]
        if squares[row] > squared_norm(centers.exact, slots[row], d, unit):
            moves[0, count], moves[2, count] = row, slots[row]
            slots[row] = moves[1, count]  # for a recount
            count += 1
    move_rows(rows.matrix, rows.weights, sums, 0, moves, count)
    for slot in range(k):
        move_center(rows, centers.exact, update, 0, slot)
    for i in range(count):
        moves[1, i], moves[2, i] = moves[2, i], moves[1, i]
        slots[moves[0, i]] = moves[1, i]
    move_rows(rows.matrix, rows.weights, sums, 0, moves, count)
    for i in range(0 if count else n_empty):
        update.shifts[moves[1, i]] = np.inf
        for column in range(width):
            centers.exact[moves[1, i], column] = centers.exact[heaviest, column]
    return count > 0
