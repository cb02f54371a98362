"""Frames times a small matrix.

BLAS would start its own threads inside ours, and round a row differently according to the rows
around it; here a recording gives the same bits alone and in a batch.
"""

import numpy as np

from fastclust._runtime.jit import frozen, kernel
from fastclust._runtime.simd import WIDTH, fma, load, splat, spread, store, store_first

_ROWS = 8
_LANES = _ROWS * WIDTH


def project(frames: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """``frames @ matrix`` in float32."""
    n_inputs, n_outputs = matrix.shape
    if frames.shape[1] != n_inputs:
        raise ValueError(f"expected frames of {n_inputs} values, not {frames.shape[1]}")
    padded = np.zeros((n_inputs, n_outputs + -n_outputs % WIDTH), np.float32)
    padded[:, :n_outputs] = matrix
    projected = np.empty((len(frames), n_outputs), np.float32)
    frames = frozen(np.ascontiguousarray(frames, np.float32))
    _project(frames, padded, np.empty(_ROWS, np.int64), np.empty(_LANES, np.float32), projected)
    return projected


@kernel
def _project(
    frames: np.ndarray,
    matrix: np.ndarray,
    starts: np.ndarray,
    block: np.ndarray,
    projected: np.ndarray,
) -> None:
    n_inputs, n_outputs = frames.shape[1], projected.shape[1]
    for first in range(0, len(frames), _ROWS):
        n_rows = min(_ROWS, len(frames) - first)
        for row in range(_ROWS):
            starts[row] = (first + min(row, n_rows - 1)) * n_inputs
        rows = load(starts, 0, _ROWS)
        for column in range(0, n_outputs, WIDTH):
            totals = splat(np.float32(0), _LANES)
            for i in range(n_inputs):
                weights = load(matrix, i * matrix.shape[1] + column)
                totals = fma(spread(frames, rows, i), weights, totals)
            store(block, 0, totals)
            for row in range(n_rows):
                place = (first + row) * n_outputs + column
                store_first(projected, place, n_outputs - column, load(block, row * WIDTH))
