"""Leaving out the columns in which sparse rows and their starts, and so all centres, are zero."""

from typing import Any

import numpy as np

from fastclust._runtime.jit import frozen
from fastclust.cluster.matrix import Matrix, Sparse

_MOST_KEPT = 0.9


def narrow(matrix: Matrix, n_clusters: int, init: Any) -> tuple[Sparse, np.ndarray] | None:
    """A matrix of the other columns, and their numbers; or None if little would be saved."""
    if not isinstance(matrix, Sparse) or n_clusters * matrix.n_columns < matrix.values.size:
        return None
    used = np.zeros(matrix.n_columns, bool) if isinstance(init, str) else init.any(axis=(0, 1))
    used[matrix.columns] = True
    kept = np.flatnonzero(used)
    if not 0 < kept.size <= _MOST_KEPT * used.size:
        return None
    places = np.cumsum(used, dtype=matrix.columns.dtype) - 1
    return matrix._replace(columns=frozen(places[matrix.columns]), n_columns=kept.size), kept


def widen(centers: np.ndarray, kept: np.ndarray, n_columns: int) -> np.ndarray:
    wide = np.zeros((*centers.shape[:-1], n_columns), centers.dtype)
    for index in np.ndindex(centers.shape[:-1]):
        wide[index][kept] = centers[index]
    return wide
