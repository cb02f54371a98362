"""Metrics learned from how frames scatter within states."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import aligned
from fastclust._runtime.jit import frozen, kernel
from fastclust._runtime.simd import WIDTH

_ROWS_PER_SUM = 512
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
    origin = frames[:: max(1, len(frames) // 16)].mean(axis=0)
    n, d = frames.shape
    width = (d // WIDTH + 1) * WIDTH
    sums = np.zeros((width, width))
    room = aligned((min(n, _ROWS_PER_SUM), width), np.float32), np.empty(_STACK, np.float32)
    _sum_products(frozen(np.ascontiguousarray(frames)), origin, room, sums)
    total, lower = sums[d, :d], sums[:d, :d]
    scatter = np.where(np.tri(d, dtype=bool), lower, lower.T) - np.outer(total, total / n)
    return Moments(n, origin + total / n, scatter)


@kernel
def _sum_products(frames: np.ndarray, origin: np.ndarray, room: Any, sums: np.ndarray) -> None:
    """Add to the lower triangle of `sums` the outer product of each ``[frame - origin, 1]``."""
    (n, d), (block, spare), width = frames.shape, room, sums.shape[1]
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
    return np.tril(np.linalg.inv(np.linalg.cholesky(covariance)))
