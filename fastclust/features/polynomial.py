"""The one polynomial through given points, in three forms."""

import decimal
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fastclust._runtime.checks import check_choice
from fastclust._runtime.jit import inline, kernel
from fastclust.features.barycentric import (
    BarycentricPolynomial,
    Polynomial,
    decimal_context,
    decimals,
    finite_array,
)

MAX_POINTS = 5000
_TOLERANCE = 1e-7
_MAX_DECIMAL_POINTS = 300
# Between each pair of nodes; not halves or quarters, where arithmetic can be exact by luck.
_PROBES = np.array([0.0, 0.146, 0.382, 0.618, 0.854])


def fit_polynomial(
    y: ArrayLike, x: ArrayLike | None = None, *, method: str = "barycentric"
) -> Polynomial:
    """The polynomial of least degree through the points ``(x, y)``, callable on arrays.

    `x` defaults to ``0, 1, …``. `method` is ``"barycentric"``, ``"newton"`` or ``"vandermonde"``;
    the last has ``coefficients``, lowest power first. Where float64 coefficients cannot represent
    the curve, the last two raise `ValueError` rather than give wrong values.
    """
    check_choice(method, "method", _FORMS)
    values = finite_array(y, "y")
    if values.ndim != 1 or not 1 <= len(values) <= MAX_POINTS:
        raise ValueError(f"y must be 1-D, with 1 to {MAX_POINTS} values, not {values.shape}")
    nodes = np.arange(float(len(values))) if x is None else finite_array(x, "x")
    if nodes.shape != values.shape:
        raise ValueError(f"x has shape {nodes.shape}, but y has {values.shape}")
    order = np.argsort(nodes)
    nodes, values = nodes[order], values[order]
    if (repeated := nodes[1:][nodes[1:] == nodes[:-1]]).size:
        raise ValueError(f"x must not repeat, but {repeated[0]:g} does")
    return _FORMS[method](nodes, values)


class _NestedPolynomial(Polynomial):
    """``c_0 + (t - z_0) (c_1 + (t - z_1) (c_2 + …))``, checked against the barycentric form.

    The check covers the span of the nodes when fitting, and points outside it when they are used.
    """

    _form: str

    def __init__(self, x: np.ndarray, y: np.ndarray, order: np.ndarray, expand: bool) -> None:
        self.degree = len(x) - 1
        self._truth = BarycentricPolynomial(x, y)
        nodes = x[order]
        self._centres = np.zeros_like(x) if expand else nodes
        self._nested = y[order]
        _compiled_solve(nodes, self._nested, expand)
        probes = np.append(x[:-1, None] + np.diff(x)[:, None] * _PROBES, x[-1])
        if not self._agrees(probes) and len(x) <= _MAX_DECIMAL_POINTS:
            # Rounding in the solve may be all that is wrong: try the nearest float64 coefficients.
            with decimal.localcontext(decimal_context(40 + len(x))):
                precise = decimals(y[order])
                _solve(decimals(nodes), precise, expand)
            self._nested = precise.astype(np.float64)
        self._check(probes, f"through these {len(x)} points")

    def _evaluate(self, points: np.ndarray) -> np.ndarray:
        outside = points[(points < self._truth.x[0]) | (points > self._truth.x[-1])]
        if outside.size:
            self._check(outside, "this far outside its points")
        return self._horner(points)

    def _horner(self, points: np.ndarray) -> np.ndarray:
        values = np.empty_like(points)
        _horner(self._nested, self._centres, points, values)
        return values

    def _agrees(self, points: np.ndarray) -> bool:
        values = self._horner(points)
        if not np.isfinite(values).all():
            return False
        truth = self._truth(points)
        allowed = _TOLERANCE * np.maximum(np.abs(truth), self._truth.scale)
        return bool((np.abs(values - truth) <= allowed).all())

    def _check(self, points: np.ndarray, where: str) -> None:
        if not self._agrees(points):
            raise ValueError(
                f"float64 {self._form} coefficients cannot represent the polynomial {where}; "
                "use method='barycentric'"
            )


class NewtonPolynomial(_NestedPolynomial):
    """Divided differences, with the nodes in Leja's order to keep rounding small."""

    _form = "Newton"

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        super().__init__(x, y, _leja_order(x), expand=False)


class VandermondePolynomial(_NestedPolynomial):
    """Powers of x, from Björck and Pereyra's solution of the Vandermonde system."""

    _form = "monomial"

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        super().__init__(x, y, np.argsort(np.abs(x), kind="stable"), expand=True)

    @property
    def coefficients(self) -> np.ndarray:
        """The coefficient of each power, lowest first."""
        return self._nested.copy()


_FORMS: dict[str, Callable[[np.ndarray, np.ndarray], Polynomial]] = {
    "barycentric": BarycentricPolynomial,
    "newton": NewtonPolynomial,
    "vandermonde": VandermondePolynomial,
}


def _leja_order(x: np.ndarray) -> np.ndarray:
    """Each node in turn has the largest product of distances to those before it."""
    order, log_products = np.empty(len(x), np.int64), np.zeros(len(x))
    with np.errstate(divide="ignore"):
        for step in range(len(x)):
            order[step] = log_products.argmax()
            log_products += np.log(np.abs(x - x[order[step]]))
    return order


@inline
def _solve(x: np.ndarray, c: np.ndarray, expand: bool) -> None:
    """Turn values into divided differences and, if `expand`, those into monomial coefficients."""
    n = len(x)
    for k in range(1, n):
        for j in range(n - 1, k - 1, -1):
            c[j] = (c[j] - c[j - 1]) / (x[j] - x[j - k])
    if expand:
        for k in range(n - 2, -1, -1):
            for j in range(k, n - 1):
                c[j] -= x[k] * c[j + 1]


@kernel
def _compiled_solve(x: np.ndarray, c: np.ndarray, expand: bool) -> None:
    _solve(x, c, expand)


@kernel
def _horner(c: np.ndarray, centres: np.ndarray, points: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(points)):
        values[i] = c[-1]
    for k in range(len(c) - 2, -1, -1):
        for i in range(len(points)):
            values[i] = c[k] + (points[i] - centres[k]) * values[i]
