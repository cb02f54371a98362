"""Filling empty clusters as scikit-learn does, each with a row far from its own centre."""

import numpy as np

from fastclust._runtime.jit import inline, kernel
from fastclust.cluster.matrix import squared_norm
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


def farthest_of(squares: np.ndarray, count: int) -> np.ndarray:
    """The rows for `count` empty clusters, in the order that scikit-learn hands them out."""
    return squares.argpartition(-min(count, squares.size))[: -count - 1 : -1]


def fill_empty(
    rows: Rows,
    centers: Centers,
    update: Update,
    farthest: np.ndarray,
    slots: np.ndarray,
    squares: np.ndarray,
) -> bool:
    """Aim as if the `farthest` rows, now in `slots` at `squares`, lay in the empty clusters.

    Returns False if every row already sits on a centre, so that the run should end.
    """
    by_number = centers.numbers.argsort()
    empty = by_number[update.masses[by_number] <= 0]
    moves = np.array([farthest, empty[: farthest.size], slots], np.int32)
    if _lend(rows, centers, update, moves, squares):
        return True
    update.targets[empty] = update.targets[update.masses.argmax()]
    update.shifts[empty] = np.inf
    return False


@kernel
def _lend(
    rows: Rows, centers: Centers, update: Update, moves: np.ndarray, squares: np.ndarray
) -> int:
    """Make the moves, aim, and undo them. Rows within rounding of their centre stay."""
    count, unit = 0, rows.matrix.scale * 2.0**-51
    for i in range(squares.size):
        if squares[i] > squared_norm(centers.exact, moves[2, i], rows.matrix.n_columns, unit):
            moves[0, count], moves[2, count] = moves[0, i], moves[2, i]
            count += 1
    move_rows(rows.matrix, rows.weights, update.sums, 0, moves, count)
    _aim_all(rows, centers, update)
    for i in range(count):
        moves[1, i], moves[2, i] = moves[2, i], moves[1, i]
    move_rows(rows.matrix, rows.weights, update.sums, 0, moves, count)
    return count
