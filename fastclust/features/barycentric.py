"""The polynomial through given points, in the barycentric form, with its error under control.

``p(t) = l(t) Σ w_j y_j / (t - x_j)``, where ``l(t) = Π (t - x_j)`` and ``w_j = 1 / Π (x_j - x_k)``
over ``k ≠ j``. Rounding changes each term by a few units in the last place per node (Higham, 2004),
so the sum of the terms' sizes bounds the error. Where they cancel too far for float64, the same
formula is worked in decimal arithmetic with as many digits as it needs.
"""

import decimal
import functools
import math
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

from fastclust._runtime.jit import inline, kernel

TOLERANCE = 1e-9
_MAX_LOST_DIGITS = 650
_SAFE_RANGE = 2.0**100


class Polynomial:
    """A polynomial, callable on a number or an array of any shape."""

    degree: int

    def __call__(self, x: ArrayLike) -> np.ndarray:
        points = finite_array(x, "x")
        values = self._evaluate(points.flatten())
        if not np.isfinite(values).all():
            where = points.flat[np.isfinite(values).argmin()]
            raise ValueError(f"the polynomial's value at {where:g} is beyond the range of float64")
        return values.reshape(points.shape)[()]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of degree {self.degree}>"

    def _evaluate(self, points: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class BarycentricPolynomial(Polynomial):
    """Right to within 1e-9 of the value, or of the largest ``|y|`` if that is more."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self.x, self.y, self.degree = x, y, len(x) - 1
        self.scale = float(np.abs(y).max())
        mantissas, exponents = np.empty(len(x)), np.empty(len(x), np.int64)
        _node_products(x, mantissas, exponents)
        self._exponent = -int(exponents.min())
        weights = np.ldexp(1 / mantissas, -exponents - self._exponent)
        if not np.abs(weights).min() >= np.finfo(float).tiny:
            raise ValueError(
                f"the polynomial through these {len(x)} points swings beyond the range of float64; "
                "use stretch(method='rational'), or points that crowd towards the ends"
            )
        self._weighted = weights * (y / (self.scale or 1))

    def _evaluate(self, points: np.ndarray) -> np.ndarray:
        values, sizes = np.empty_like(points), np.empty_like(points)
        _sum_terms(self.x, self._weighted, self._exponent, points, values, sizes)
        with np.errstate(over="ignore", invalid="ignore"):
            error = 3 * len(self.x) * np.finfo(float).eps * sizes
            doubtful = ~(error < TOLERANCE * np.maximum(np.abs(values), 1))
            values *= self.scale
        if doubtful.any():
            values[doubtful] = self._evaluate_in_decimal(points[doubtful], sizes[doubtful].max())
        nodes = np.minimum(np.searchsorted(self.x, points), self.degree)
        return np.where(self.x[nodes] == points, self.y[nodes], values)

    def _evaluate_in_decimal(self, points: np.ndarray, size: float) -> list[float]:
        lost = math.log10(max(size, 1)) if math.isfinite(size) else _MAX_LOST_DIGITS
        digits = 20 * math.ceil(lost / 20 + 1)
        with decimal.localcontext(decimal_context(digits)):
            nodes = decimals(self.x)
            weighted = _decimal_weights(self.x.tobytes(), digits) * decimals(self.y)
            gaps = (point - nodes for point in decimals(points))
            return [float(g.prod() * (weighted / g).sum()) if g.all() else 0.0 for g in gaps]


def finite_array(values: ArrayLike, name: str) -> np.ndarray:
    """`values` as a new float64 array, all finite."""
    if np.iscomplexobj(values):
        raise TypeError(f"{name} must hold real numbers")
    array = np.array(values, dtype=np.float64)
    if np.ma.is_masked(values):
        array[np.ma.asarray(values).mask] = np.nan
    if not np.isfinite(array).all():
        raise ValueError(f"{name} is NaN or infinite at position {np.isfinite(array).argmin()}")
    return array


def decimals(values: np.ndarray) -> np.ndarray:
    """The same numbers, exactly, as `Decimal` objects."""
    return np.array([Decimal.from_float(value) for value in values.tolist()], dtype=object)


def decimal_context(digits: int) -> decimal.Context:
    """Arithmetic to `digits` digits that cannot overflow, whatever the caller's own context."""
    return decimal.Context(
        digits, decimal.ROUND_HALF_EVEN, decimal.MIN_EMIN, decimal.MAX_EMAX, traps=[]
    )


@functools.lru_cache(64)
def _decimal_weights(node_bytes: bytes, digits: int) -> np.ndarray:
    with decimal.localcontext(decimal_context(digits)):
        nodes = decimals(np.frombuffer(node_bytes))
        products = (np.delete(node - nodes, j).prod() for j, node in enumerate(nodes))
        return np.array([Decimal(1) / product for product in products])


@inline
def _product_of_gaps(t: float, nodes: np.ndarray) -> tuple[float, int]:
    """``Π (t - node)`` over the nodes other than `t`, as a mantissa and a power of two."""
    product, exponent = 1.0, 0
    for node in nodes:
        gap = t - node if t != node else 1.0
        if 1 / _SAFE_RANGE < abs(product * gap) < _SAFE_RANGE:
            product *= gap
        else:
            (product, carry), (gap, power) = math.frexp(product), math.frexp(gap)
            product, exponent = product * gap, exponent + carry + power
    product, carry = math.frexp(product)
    return product, exponent + carry


@kernel
def _node_products(nodes: np.ndarray, mantissas: np.ndarray, exponents: np.ndarray) -> None:
    for j in range(len(nodes)):
        mantissas[j], exponents[j] = _product_of_gaps(nodes[j], nodes)


@kernel
def _sum_terms(
    nodes: np.ndarray,
    weighted: np.ndarray,
    weight_exponent: int,
    points: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Fill in the sum of the terms, and of their sizes. Both are 0 on a node."""
    for i, t in enumerate(points):
        total = size = 0.0
        on_node = False
        for j in range(len(nodes)):
            term = weighted[j] / (t - nodes[j])
            total += term
            size += abs(term)
            on_node |= t == nodes[j]
        product, exponent = _product_of_gaps(t, nodes)
        values[i] = 0.0 if on_node else math.ldexp(product * total, exponent + weight_exponent)
        sizes[i] = 0.0 if on_node else math.ldexp(abs(product) * size, exponent + weight_exponent)
