"""What each polynomial method of `stretch` is: the weight of every frame in every point.

A method takes a number of frames, the positions to read (in frames), and consecutive ranges of
frames. It yields one block of weights ``(frames, points)`` per range, so that a long series never
needs its whole matrix at once.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
lazy from scipy.linalg import eigh_tridiagonal

from fastclust._runtime.jit import kernel

MAX_EXACT_FRAMES = 256
MAX_DEGREE = 128
_BLEND_DEGREE = 3
_DEFAULT_DEGREE = 11
_MAX_AMPLIFICATION = 1e10

Blocks = Iterator[np.ndarray]


def rational(n_frames: int, positions: np.ndarray, ranges: Sequence[range]) -> Blocks:
    """Floater and Hormann's blend of local cubics, in barycentric form.

    On even spacing, frame i has the weight ``(-1)^i Σ_k C(d, i - k)``, summed over the local
    polynomials k that pass through it.
    """
    d = min(_BLEND_DEGREE, n_frames - 1)
    weights = np.convolve(np.ones(n_frames - d), [math.comb(d, k) for k in range(d + 1)])
    weights[1::2] *= -1
    first = _terms(weights, positions, ranges[0])
    later = (_terms(weights, positions, frames).sum(axis=0) for frames in ranges[1:])
    total = sum(later, first.sum(axis=0))
    yield first / total
    for frames in ranges[1:]:
        yield _terms(weights, positions, frames) / total


def exact(n_frames: int, positions: np.ndarray, ranges: Sequence[range]) -> Blocks:
    """Lagrange's basis, ``l(x) w_i / (x - i)`` with ``w_i = ±C(n - 1, i) / (n - 1)!``.

    Dividing by the sum of the terms, as `rational` does, would lose every digit: it cancels.
    """
    d = n_frames - 1
    weights = np.array([(-1.0) ** (d - i) * math.comb(d, i) for i in range(n_frames)])
    others = np.arange(d)[:, None]
    others = others + (others >= np.rint(positions))  # `_terms` holds the nearest frame's factor.
    nodal = ((positions - others) / np.arange(1, n_frames)[:, None]).prod(axis=0)
    for frames in ranges:
        yield _terms(weights, positions, frames) * nodal


def least_squares(
    n_frames: int, positions: np.ndarray, ranges: Sequence[range], degree: int | None
) -> Blocks:
    """Projection on the polynomials that are orthonormal over the frames: ``Σ_k q_k(i) q_k(x)``."""
    if degree is None:
        degree = min(_DEFAULT_DEGREE, math.isqrt(4 * n_frames))
    degree = min(degree, n_frames - 1)
    if degree > MAX_DEGREE:
        raise ValueError(f"degree must be at most {MAX_DEGREE}, not {degree}")
    at_points = _gram_polynomials(n_frames, degree, positions)
    if np.abs(at_points).max() > _MAX_AMPLIFICATION:
        raise ValueError(
            f"degree {degree} is too high for a series of {n_frames} frames: the fit swings "
            "beyond what float64 can resolve; lower it, or use method='rational'"
        )
    for frames in ranges:
        at_frames = _gram_polynomials(n_frames, degree, np.arange(frames.start, frames.stop, 1.0))
        yield np.einsum("kf,kp->fp", at_frames, at_points)


def _terms(weights: np.ndarray, positions: np.ndarray, frames: range) -> np.ndarray:
    """``w_i / (x - i)``, times the distance from x to its nearest frame to keep it finite."""
    terms = np.empty((len(frames), len(positions)))
    _fill_terms(weights, frames.start, positions, positions - np.rint(positions), terms)
    return terms


@kernel
def _fill_terms(
    weights: np.ndarray, first: int, positions: np.ndarray, nearest: np.ndarray, terms: np.ndarray
) -> None:
    for row in range(len(terms)):
        frame = first + row
        for point in range(len(positions)):
            gap = positions[point] - frame
            terms[row, point] = weights[frame] * (nearest[point] / gap if gap else 1.0)


def _gram_polynomials(n_frames: int, degree: int, x: np.ndarray) -> np.ndarray:
    """``q_k(x)`` up to `degree`, from ``b_{k+1} q_{k+1} = (x - middle) q_k - b_k q_{k-1}``."""
    q = np.empty((degree + 1, len(x)))
    q[0] = n_frames**-0.5
    b = _recurrence(n_frames, degree)
    centred = x - (n_frames - 1) / 2
    for k in range(degree):
        q[k + 1] = (centred * q[k] - (b[k - 1] * q[k - 1] if k else 0)) / b[k]
    if degree**2 > 12 * n_frames:
        # On the outer frames the recurrence amplifies rounding by exp(k² / 2n). The values there
        # are also the eigenvectors of its matrix (Golub and Welsch), which are found stably.
        _, vectors = eigh_tridiagonal(np.zeros(n_frames), _recurrence(n_frames, n_frames - 1))
        on_frame = x == np.rint(x)
        q[:, on_frame] = (vectors[: degree + 1] * np.sign(vectors[0]))[:, x[on_frame].astype(int)]
    return q


def _recurrence(n_frames: int, degree: int) -> np.ndarray:
    k = np.arange(1.0, degree + 1)
    return k / 2 * np.sqrt((n_frames**2 - k**2) / (4 * k**2 - 1))
