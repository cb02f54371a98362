"""Metrics learned from how frames scatter within states."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty, new_arena, zeros
from fastclust._runtime.jit import frozen, inline, kernel
from fastclust._runtime.launch import drive
from fastclust._runtime.simd import WIDTH

_SAMPLES = 16  # frames whose mean is near enough to the true one to subtract
_ROWS_PER_SUM = 128
_TOGETHER = 8  # rows of the scatter
_STACK = _TOGETHER * WIDTH
_DIAGONAL_SHARE = 0.6
_WEAK_DIRECTION = 0.02


class Moments(NamedTuple):
    """Of a set of frames."""

    size: int
    mean: np.ndarray
    scatter: np.ndarray  # the summed outer products of the deviations from the mean


def moments(frames: np.ndarray) -> Moments:
    """The moments of float32 frames, summed block by block in float64."""
    frames = frozen(np.ascontiguousarray(frames))
    mean, scatter = np.empty(frames.shape[1]), np.empty((frames.shape[1],) * 2)
    drive(_moments, frames, mean, scatter)
    return Moments(len(frames), mean, scatter)


@kernel
def _moments(memory: np.ndarray, frames: np.ndarray, mean: np.ndarray, scatter: np.ndarray) -> None:
    (n, d), arena = frames.shape, new_arena(memory, True)
    width = (d // WIDTH + 1) * WIDTH
    origin, sums = zeros((d,), np.float32, arena), zeros((width, width), np.float64, arena)
    for row in range(_SAMPLES):
        for j in range(d):
            origin[j] += frames[row * n // _SAMPLES, j] / _SAMPLES
    _sum_products(frames, origin, sums, arena)
    for i in range(d):
        shift = sums[d, i] / n
        mean[i] = origin[i] + shift
        for j in range(i + 1):
            scatter[i, j] = scatter[j, i] = sums[i, j] - shift * sums[d, j]


@inline
def _sum_products(frames: np.ndarray, origin: np.ndarray, sums: np.ndarray, arena: Arena) -> None:
    """Add to the lower triangle of `sums` the outer product of each ``[frame - origin, 1]``."""
    (n, d), width = frames.shape, sums.shape[1]
    block = zeros((min(n, _ROWS_PER_SUM), width), np.float32, arena)
    spare = empty((_STACK,), np.float32, arena)
    for start in range(0, n, len(block)):
        count = min(len(block), n - start)
        for row in range(count):
            for j in range(0, d, WIDTH):
                frame = simd.load_first(frames, (start + row) * d + j, d - j)
                simd.store(block, row * width + j, frame - simd.load_first(origin, j, d - j))
            block[row, d] = 1
        for i in range(0, d + 1, _TOGETHER):
            for j in range(0, i + _TOGETHER, WIDTH):
                totals = simd.splat(np.float32(0), _STACK)
                for at in range(0, count * width, width):
                    factors = simd.spread(block, simd.lane_numbers(_TOGETHER), at + i)
                    totals = simd.fma(factors, simd.load(block, at + j), totals)
                simd.store(spare, 0, totals)
                for row in range(_TOGETHER):
                    at = (i + row) * width + j
                    part = simd.convert(simd.load(spare, row * WIDTH), np.float64)
                    simd.store(sums, at, simd.load(sums, at) + part)


def discriminant(
    means: np.ndarray, sizes: np.ndarray, within: np.ndarray, n_directions: int
) -> np.ndarray:
    """Linear discriminant analysis: a matrix (channels, directions) that whitens ``within``.

    ``within`` is the pooled scatter about the states' ``means``. It is drawn towards its
    diagonal, since its thin directions are those that another speaker is least bound to respect.
    Directions come in order of how well they tell states apart, and the weakest are scaled down.
    """
    weights = sizes / sizes.sum()
    deviations = means - weights @ means
    between = (deviations.T * weights) @ deviations
    within = within / sizes.sum()
    total = np.diag(within + between)
    variances = np.diag(within) + 1e-3 * total + 1e-6 * (total.mean() or 1.0)
    within = (1 - _DIAGONAL_SHARE) * within + _DIAGONAL_SHARE * np.diag(variances)
    whitener = inverse_root(within)
    ratios, directions = np.linalg.eigh(whitener @ between @ whitener.T)
    ratios = np.maximum(ratios[::-1][:n_directions], 1e-6)
    scales = np.sqrt(ratios / (ratios + _WEAK_DIRECTION))
    return whitener.T @ directions[:, ::-1][:, :n_directions] * scales / np.sqrt(np.mean(scales**2))


def state_metrics(
    states: Sequence[Moments], projection: np.ndarray, own_shares: np.ndarray
) -> np.ndarray:
    """A lower-triangular whitener for each state's projected frames: (states, d, d).

    Each blends its share of the state's own covariance with a sphere of the usual size.
    """
    own = projection.T @ np.stack([state.scatter / state.size for state in states]) @ projection
    d = projection.shape[1]
    sphere = np.eye(d) * max(np.trace(own.mean(axis=0)) / d, 1e-2)
    shares = own_shares[:, None, None]
    return inverse_root(shares * own + (1 - shares) * sphere)


def inverse_root(covariance: np.ndarray) -> np.ndarray:
    """The lower-triangular ``A`` for which ``|A x|²`` is the Mahalanobis distance."""
    roots = np.linalg.cholesky(covariance)
    inverses = np.zeros(roots.shape)
    _invert(*(array.reshape(-1, *roots.shape[-2:]) for array in (roots, inverses)))
    return inverses


@kernel
def _invert(roots: np.ndarray, inverses: np.ndarray) -> None:
    """Forward substitution. NumPy's inverse cannot be told that a matrix is triangular."""
    for at in range(len(roots)):
        root, inverse, d = roots[at], inverses[at], roots.shape[1]
        for i in range(d):
            for j in range(0, i + 1, WIDTH):
                row = simd.select(simd.lane_numbers() == i - j, simd.splat(1.0), 0)
                for k in range(j, i):
                    row -= simd.load_first(inverse, k * d + j, d - j) * root[i, k]
                simd.store_first(inverse, i * d + j, i + 1 - j, row / root[i, i])
