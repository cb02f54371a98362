"""Filling empty clusters as scikit-learn does, each with a row far from its own centre."""

import numpy as np

from fastclust._runtime.jit import kernel
from fastclust.cluster.lloyd import Rows, Update, aim
from fastclust.cluster.screens import Centers
from fastclust.cluster.sums import move_rows


@kernel
def aim_all(rows: Rows, centers: Centers, update: Update) -> None:
    """Retarget every cluster whose sum has changed."""
    for slot in range(centers.exact.shape[0]):
        if update.sums.changed[0, slot]:
            aim(rows, centers, update, slot)


@kernel
def _transfer(rows: Rows, update: Update, moves: np.ndarray) -> None:
    move_rows(rows.matrix, rows.weights, update.sums, 0, moves, moves.shape[2])


def farthest_of(squares: np.ndarray, count: int) -> np.ndarray:
    """The rows for `count` empty clusters, in the order that scikit-learn hands them out."""
    return np.argpartition(squares, -min(count, squares.size))[: -count - 1 : -1]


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
    empty = np.flatnonzero(update.masses <= 0)
    empty = empty[np.argsort(centers.numbers[empty])]
    rounding = centers.exact[slots, : rows.matrix.n_columns] * (rows.matrix.scale * 2.0**-51)
    apart = squares > np.square(rounding).sum(axis=1)
    if not apart.any():
        update.targets[empty] = update.targets[update.masses.argmax()]
        update.shifts[empty] = np.inf
        return False
    moves = np.stack([farthest[apart], empty[: apart.sum()], slots[apart]])[:, None]
    _transfer(rows, update, moves)
    aim_all(rows, centers, update)
    _transfer(rows, update, moves[[0, 2, 1]])
    return True
