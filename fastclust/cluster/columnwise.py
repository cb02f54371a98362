"""Distances to a table of points that changes one point at a time.

Linkage and single-row transfers both move a centre and then ask again, so neither can use the
packed rows of the Lloyd loop. They keep their points as the columns of a float64 table instead,
which lets the compiler run across the points.
"""

import numpy as np

from fastclust._runtime.jit import inline, subroutine


def as_columns(points: np.ndarray) -> np.ndarray:
    """A new float64 table ``(d, n)`` with one of the points ``(n, d)`` in each column."""
    return np.array(points.T, dtype=np.float64, order="C")


@subroutine
def squared_distances(point: np.ndarray, table: np.ndarray, first: int, out: np.ndarray) -> None:
    """Fill ``out[first:]`` with the squared distances from `point` to the columns from `first`."""
    totals = out[first:]
    for j in range(len(totals)):
        totals[j] = 0.0
    for axis in range(len(point)):
        values, own = table[axis, first:], point[axis]
        for j in range(len(totals)):
            gap = values[j] - own
            totals[j] += gap * gap


@inline
def move_towards(table: np.ndarray, column: int, point: np.ndarray, share: float) -> None:
    """Move a column by `share` of the way to `point`: how a mean takes in or gives up weight."""
    for axis in range(len(point)):
        table[axis, column] += share * (point[axis] - table[axis, column])
