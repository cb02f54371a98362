"""Filling empty clusters as scikit-learn does: each takes one of the rows farthest from a centre."""

import numpy as np

from fastclust._runtime.jit import kernel
from fastclust.cluster.lloyd import Rows, Update, aim
from fastclust.cluster.matrix import weight_of
from fastclust.cluster.screens import Centers
from fastclust.cluster.sums import add_row


@kernel
def _lend(rows: Rows, centers: Centers, update: Update, loans: np.ndarray) -> None:
    """Aim as if each loan's row lay in the empty slot and not its own; then take the loans back."""
    for sign in (1.0, -1.0):
        for i in range(loans.shape[0]):
            for side in range(1, 3):
                weight = weight_of(rows.weights, loans[i, 0]) * (sign if side == 1 else -sign)
                add_row(rows.matrix, loans[i, 0], weight, update.sums, np.int64(0), loans[i, side])
        if sign > 0:
            for slot in range(centers.index.size):
                if update.sums.changed[0, slot]:
                    aim(rows, centers, update, slot)


def fill_empty(
    rows: Rows, centers: Centers, update: Update, slots: np.ndarray, squares: np.ndarray
) -> bool:
    """Retarget the empty clusters, given each row's slot and its squared distance from it.

    Returns False if every row already sits on a centre, so that the run should end.
    """
    empty = np.flatnonzero(update.masses <= 0)
    empty = empty[np.argsort(centers.index[empty])]
    if rows.weights.size:
        squares[rows.weights == 0] = 0
    # scikit-learn hands the rows out in the order that this very call leaves them.
    farthest = np.argpartition(squares, -empty.size)[: -empty.size - 1 : -1]
    d = rows.matrix.n_columns
    rounding = np.square(centers.exact[slots[farthest], :d] * (rows.matrix.scale * 2.0**-51))
    farthest = farthest[squares[farthest] > rounding.sum(axis=1)]
    if not farthest.size:
        update.targets[empty] = update.targets[update.masses.argmax()]
        update.shifts[empty] = np.inf
        return False
    _lend(
        rows, centers, update, np.stack([farthest, empty[: farthest.size], slots[farthest]], axis=1)
    )
    return True
