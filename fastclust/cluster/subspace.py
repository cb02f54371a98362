"""Estimating from a sample, by a step of block power iteration, the subspace that rows lie near."""

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import HEAP
from fastclust._runtime.jit import inline, kernel
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.framing import try_frame
from fastclust.cluster.matrix import Dense
from fastclust.cluster.screens import ROWS, STACK, TYPICAL, Integer
from fastclust.cluster.screens.frame import reframe

_PROBES = 48  # rows


@kernel
def _take_units(matrix: Dense, offset: np.ndarray, shift: float, out: np.ndarray) -> None:
    """Fill `out` with evenly spaced rows, less the offset, as unit vectors."""
    (count, width), d = out.shape, matrix.n_columns
    for i in range(count):
        row = int((i + shift) * matrix.n_rows / count)
        squares = reframe(
            matrix.values, (row * d, d), offset, matrix.scale, out, i * width, width - d
        )
        _rescale(out, i, simd.total(squares))


@inline
def _rescale(vectors: np.ndarray, one: int, square: float) -> None:
    """Make a unit vector of one with this squared length, or zero if that is too small."""
    inverse = 1 / np.sqrt(square) if square > 1e-30 else 0.0
    for at in range(one * vectors.shape[1], (one + 1) * vectors.shape[1], WIDTH):
        simd.store(vectors, at, simd.load(vectors, at) * inverse)


@kernel
def _multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """``left @ right``, in whole batches and vectors. BLAS would start threads of its own."""
    width = right.shape[1]
    for column in range(0, width, WIDTH):
        for first in range(0, len(left), ROWS):
            rows, sums = simd.counting(first, None, ROWS), simd.splat(np.float32(0), STACK)
            for t in range(len(right)):
                part = simd.load(right, t * width + column)
                sums = simd.fma(simd.spread_rows(left, rows, t), part, sums)
            simd.store_rows(out, rows, column, sums)


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    out = np.empty((len(left), right.shape[1]), np.float32)
    _multiply(np.ascontiguousarray(left), np.ascontiguousarray(right), out)
    return out


@inline
def _dot(vectors: np.ndarray, one: int, other: int) -> float:
    width, total = vectors.shape[1], simd.splat(np.float32(0))
    for at in range(0, width, WIDTH):
        left, right = simd.load(vectors, one * width + at), simd.load(vectors, other * width + at)
        total = simd.fma(left, right, total)
    return simd.total(total)


@kernel
def _orthonormalise(vectors: np.ndarray) -> None:
    """By Gram and Schmidt's method. A vector that adds nothing to the earlier ones becomes zero."""
    width = vectors.shape[1]
    for one in range(len(vectors)):
        before = _dot(vectors, one, one)
        for other in range(one):
            overlap = _dot(vectors, one, other)
            for at in range(0, width, WIDTH):
                earlier = simd.load(vectors, other * width + at)
                own = simd.load(vectors, one * width + at)
                simd.store(vectors, one * width + at, simd.fma(earlier, -overlap, own))
        square = _dot(vectors, one, one)
        _rescale(vectors, one, square if square > 1e-7 * before else 0.0)


class Subspace:
    """Rows count as unit vectors, so that no outlier leads. They need not be finite."""

    def __init__(self, matrix: Dense) -> None:
        self.suits_integers, offset, scale = try_frame(
            matrix, Integer, matrix.values, TYPICAL, HEAP
        )
        self._matrix, self._offset = (
            matrix._replace(scale=scale),
            offset.astype(matrix.values.dtype),
        )
        self._probes = self._sample(_PROBES, 0.7)

    def _sample(self, count: int, shift: float) -> np.ndarray:
        out = np.empty((count, _whole(self._matrix.n_columns)), np.float32)
        _take_units(self._matrix, self._offset, shift, out)
        return out

    def effective_rank(self) -> float:
        """In how many dimensions random vectors would be as nearly parallel as the rows are."""
        squares = np.square(_product(self._probes, self._probes.T))
        mean = float(squares.sum() - squares.trace()) / (_PROBES * (_PROBES - 1))
        return 1 / mean if mean > 0 else np.inf

    def directions(self, count: int, n_sampled: int) -> tuple[np.ndarray, np.ndarray]:
        """Orthonormal directions, roughly the strongest first, and the share of a row's squared
        size that is left after each."""
        rows, guesses = self._sample(_whole(n_sampled), 0.1), self._sample(_whole(count), 0.4)
        directions = _product(_product(rows, guesses.T).T, rows)
        _orthonormalise(directions)
        held = np.square(_product(directions, self._probes.T)).mean(axis=1)
        return directions[:count, : self._matrix.n_columns], 1 - held.cumsum()[:count]


def _whole(count: int) -> int:
    return -(-count // WIDTH) * WIDTH
