"""Frames times a small matrix.

BLAS would start its own threads inside ours, and round a row differently according to the rows
around it; here a recording gives the same bits alone and in a batch.
"""

import numpy as np

from fastclust._runtime.jit import frozen, kernel
from fastclust._runtime.simd import WIDTH, fma, load, splat, store, store_first


def project(frames: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """``frames @ matrix`` in float32."""
    n_inputs, n_outputs = matrix.shape
    if frames.shape[1] != n_inputs:
        raise ValueError(f"expected frames of {n_inputs} values, not {frames.shape[1]}")
    padded = np.zeros((n_inputs, n_outputs + -n_outputs % WIDTH), np.float32)
    padded[:, :n_outputs] = matrix
    projected = np.empty((len(frames), n_outputs), np.float32)
    _project(frozen(np.ascontiguousarray(frames, np.float32)), padded, projected)
    return projected


@kernel
def _project(frames: np.ndarray, matrix: np.ndarray, projected: np.ndarray) -> None:
    n_outputs = projected.shape[1]
    for row in range(len(frames)):
        for column in range(0, n_outputs, WIDTH):
            total = splat(np.float32(0))
            for i in range(len(matrix)):
                total = fma(load(matrix, i * matrix.shape[1] + column), frames[row, i], total)
            place = row * n_outputs + column
            if place + WIDTH <= projected.size:
                store(projected, place, total)  # Lanes that spill over are rewritten next.
            else:
                store_first(projected, place, n_outputs - column, total)
