"""Filling empty clusters as scikit-learn does, each with a row far from its own centre."""

import numpy as np

from fastclust._runtime.jit import inline, kernel
from fastclust.cluster.matrix import NO_WEIGHTS, squared_norm
from fastclust.cluster.screens import Centers
from fastclust.cluster.stages import aim
from fastclust.cluster.state import Rows, Update
from fastclust.cluster.sums import move_rows


@inline
def _aim_all(rows: Rows, centers: Centers, update: Update) -> None:
    """Retarget every cluster whose sum has changed."""
    for slot in range(centers.exact.shape[0]):
        if update.sums.changed[0, slot]:
            aim(rows, centers, update, slot)


aim_all = kernel(_aim_all)


def farthest_of(squares: np.ndarray, count: int, weights: np.ndarray = NO_WEIGHTS) -> np.ndarray:
    """The rows for `count` empty clusters, in the order that scikit-learn hands them out."""
    if weights.size:
        squares[weights == 0] = 0
    return squares.argpartition(-min(count, squares.size))[: -count - 1 : -1].copy()


@kernel
def fill_empty(
    rows: Rows, centers: Centers, update: Update, far: tuple[np.ndarray, ...], moves: np.ndarray
) -> bool:
    """Aim as if some rows lay in the empty clusters. `moves` is (3, clusters) int32 of scratch.

    `far` holds those rows, then every row's slot and its square to that centre. Returns False if
    all sit on their centres, to within rounding, so that the run should end.
    """
    (farthest, slots, squares), (k, width) = far, centers.exact.shape
    for slot in range(k):
        moves[1, centers.numbers[slot]] = slot
    n_empty, heaviest = 0, moves[1, 0]
    for number in range(k):
        slot = moves[1, n_empty] = moves[1, number]
        n_empty += update.masses[slot] <= 0
        heaviest = slot if update.masses[slot] > update.masses[heaviest] else heaviest
    count, unit = 0, rows.matrix.scale * 2.0**-51
    for i in range(farthest.size):
        row = farthest[i]
        if squares[row] > squared_norm(centers.exact, slots[row], rows.matrix.n_columns, unit):
            moves[0, count], moves[2, count] = row, slots[row]
            count += 1
    move_rows(rows.matrix, rows.weights, update.sums, 0, moves, count)
    _aim_all(rows, centers, update)
    for i in range(count):
        moves[1, i], moves[2, i] = moves[2, i], moves[1, i]
    move_rows(rows.matrix, rows.weights, update.sums, 0, moves, count)
    for i in range(0 if count else n_empty):
        update.shifts[moves[1, i]] = np.inf
        for column in range(width):
            update.targets[moves[1, i], column] = update.targets[heaviest, column]
    return count > 0
