"""Rows' nearest fixed centres: by `labelling`, or where it pays, by `guessing` or by a sketch."""

from collections.abc import Callable

import numpy as np

from fastclust._runtime.threads import thread_count
from fastclust.cluster import plan
from fastclust.cluster.checks import BadRow, check_finite
from fastclust.cluster.crew import Crew
from fastclust.cluster.guessing import label_by_guesses, leading_columns, reaches_of
from fastclust.cluster.labelling import label_rows
from fastclust.cluster.matrix import NO_WEIGHTS, Dense, Matrix
from fastclust.cluster.packing import pack_rows
from fastclust.cluster.screens import Integer
from fastclust.cluster.sketch import new_sketch
from fastclust.cluster.sketching import LEAST_PRODUCTS, Job, find_directions
from fastclust.cluster.state import Rows

#: What is packed at a time, unless that is too few rows for each centre to repay its placing.
_PART_VALUES, _ROWS_PER_CENTER = 2**23, 3
_FIT_OVERHEAD = 24  # distances for each row: a fit also surveys the rows
_NO_GRID = np.empty((0, 0))

_Labeller = Callable[[Dense], np.ndarray]


def nearest_centers(matrix: Matrix, centers: np.ndarray, n_threads: int | None) -> np.ndarray:
    """Each row's label. The matrix's scale must suit the centres."""
    if isinstance(matrix, Dense) and matrix.values.size * len(centers) > LEAST_PRODUCTS:
        try:
            if shortcut := _shortcut(matrix, centers, thread_count(n_threads)):
                return _in_parts(shortcut, matrix, len(centers))
        except BadRow:  # It was counted within a sample or a part.
            check_finite(matrix)
            raise
    return label_rows(matrix, centers, n_threads).nearest


def _shortcut(matrix: Dense, centers: np.ndarray, n_threads: int) -> _Labeller | None:
    if count := leading_columns(matrix, centers, n_threads):
        reaches = reaches_of(centers, matrix.scale, n_threads)
        return lambda part: label_by_guesses(part, centers, reaches, count, n_threads)
    job = Job(matrix.n_rows, matrix.n_columns, len(centers), 1, 1, n_threads, _FIT_OVERHEAD)
    if (directions := find_directions(matrix, job)) is not None:
        return lambda part: _label_by_sketches(part, centers, directions, n_threads)
    return None


def _in_parts(label: _Labeller, matrix: Dense, n_clusters: int) -> np.ndarray:
    n, labels = matrix.n_rows, np.empty(matrix.n_rows, np.int32)
    n_parts = -(-n // max(_PART_VALUES // matrix.n_columns, _ROWS_PER_CENTER * n_clusters))
    for number in range(n_parts):
        first, stop = n * number // n_parts, n * (number + 1) // n_parts
        labels[first:stop] = label(
            matrix._replace(values=matrix.values[first:stop], n_rows=stop - first)
        )
    return labels


def _label_by_sketches(
    part: Dense, centers: np.ndarray, directions: np.ndarray, n_threads: int
) -> np.ndarray:
    """As a fit's last sweep."""
    screen = pack_rows(part, n_threads)[1]
    if not isinstance(screen, Integer):
        return label_rows(part, centers, n_threads).nearest
    sketch = new_sketch(screen, part, directions, n_threads)
    rows = Rows(part, screen, NO_WEIGHTS, False, False, 0.0, sketch)
    strategy = plan.for_fit(plan.Shape.of(part, Integer), len(centers), 1, n_threads)
    strategy = strategy._replace(deferred=False, ordered=False, trailed=False)
    crew = Crew(rows, _NO_GRID, len(centers), strategy)
    return crew.label(np.array(centers, np.result_type(centers, part.values), order="C"))
