import decimal

import numpy as np
import pytest

import fastclust as fc
from tests.naive.features import lagrange

FORMS = ["barycentric", "newton", "vandermonde"]


def assert_right(curve, x, y, points, tolerance):
    wanted = lagrange(x, y, points)
    allowed = tolerance * np.maximum(np.abs(wanted), np.abs(y).max())
    assert (np.abs(curve(points) - wanted) <= allowed).all()


@pytest.mark.parametrize("method", FORMS)
@pytest.mark.parametrize("n", [1, 2, 5, 9])
def test_low_degrees_on_unordered_points(method, n):
    rng = np.random.default_rng(n)
    x, y = rng.permutation(n) - n / 2 + rng.random(n) / 2, rng.normal(size=n)
    curve = fc.fit_polynomial(y, x, method=method)
    assert_right(curve, x, y, np.append(x, np.linspace(-n, n, 30)), 1e-10)


@pytest.mark.parametrize(("method", "tolerance"), [("barycentric", 1e-9), ("newton", 1e-6)])
@pytest.mark.parametrize("n", [25, 40, 60, 93])
@pytest.mark.parametrize("shape", ["rough", "smooth", "line"])
def test_high_degrees_even_where_the_terms_cancel(method, tolerance, n, shape):
    x = np.arange(n)
    y = {"rough": np.random.default_rng(n).normal(size=n), "smooth": np.sin(x / 5), "line": x}[
        shape
    ]
    curve = fc.fit_polynomial(y, method=method)
    assert_right(curve, x, y, np.linspace(0, n - 1, 41), tolerance)


@pytest.mark.parametrize("method", FORMS[1:])
def test_coefficient_forms_are_right_or_refuse(method):
    rng, refusals = np.random.default_rng(0), []
    for n in [*range(2, 30), 120]:
        x, y = np.arange(n) + rng.choice([0, -n / 2, 2000]), np.sin(np.arange(n) * rng.random())
        try:
            curve = fc.fit_polynomial(y, x, method=method)
            assert_right(curve, x, y, rng.uniform(x[0] - 1, x[-1] + 1, 20), 1e-6)
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) < 20
    assert all("method='barycentric'" in message for message in refusals)


def test_monomials_cannot_hold_a_rough_record():
    with pytest.raises(ValueError, match="barycentric"):
        fc.fit_polynomial(np.random.default_rng(0).normal(size=40), method="vandermonde")


def test_coefficients_come_lowest_power_first():
    curve = fc.fit_polynomial([1 - 2 * x + 3 * x**3 for x in range(4)], method="vandermonde")
    assert curve.coefficients.tolist() == [1, -2, 0, 3]


def test_thousands_of_chebyshev_points():
    x, points = np.cos(np.linspace(0, np.pi, 3000)), np.linspace(-1, 1, 50)
    curve = fc.fit_polynomial(1 / (1 + 25 * x**2), x)
    np.testing.assert_allclose(curve(points), 1 / (1 + 25 * points**2), rtol=1e-11)


@pytest.mark.parametrize("scale", [1e-300, 1e-100, 1e100, 1e300])
def test_the_scale_of_x_does_not_matter(scale):
    curve = fc.fit_polynomial(np.arange(6) ** 2, np.arange(6) * scale)
    assert curve(2.5 * scale) == pytest.approx(6.25)


def test_points_a_hair_from_a_node_and_the_callers_decimal_context():
    with decimal.localcontext(prec=2, traps=[decimal.FloatOperation, decimal.Inexact]):
        assert fc.fit_polynomial([3, 1, 4])(5e-324) == 3


@pytest.mark.parametrize("method", FORMS)
def test_the_result_has_the_shape_of_the_argument(method):
    curve = fc.fit_polynomial([0, 1, 4], method=method)
    assert curve(3) == pytest.approx(9)
    assert curve([]).shape == (0,)
    np.testing.assert_allclose(curve([[1, 2], [3, 4]]), [[1, 4], [9, 16]])
    with pytest.raises(ValueError, match="float64"):
        curve(1e200)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": []}, "1 to 5000"),
        ({"y": np.ones(5001)}, "1 to 5000"),
        ({"y": np.ones(2000)}, "beyond the range"),
        ({"y": [1, np.nan]}, "position 1"),
        ({"y": [1, 2], "x": [1]}, "shape"),
        ({"y": [1, 2, 3], "x": [4, 0, 4]}, "4 does"),
        ({"y": [1], "method": "lu"}, "'barycentric', 'newton', 'vandermonde'"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        fc.fit_polynomial(**arguments)
