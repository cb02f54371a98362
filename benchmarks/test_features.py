"""Features beside NumPy and SciPy: ``pytest benchmarks/test_features.py``."""

from functools import partial

import numpy as np
import pytest
from scipy import interpolate

import fastclust as fc
from fastclust.experiments.data import load_study_data
from fastclust.experiments.intervals import stretch_with_scipy
from tests.naive.features import lagrange

pytestmark = pytest.mark.benchmark(max_time=0.1, min_rounds=3)


@pytest.fixture(scope="module")
def records(data_dir):
    return load_study_data(data_dir / "arabic-digits").train.series


def numpy_loop(records):
    """One small product per record, written in place, with each length's matrix made ahead."""
    matrices = {n: fc.stretch(np.eye(n)[:, :, None]) for n in set(records.lengths.tolist())}

    def loop(batch):
        out = np.empty((len(batch), batch.n_channels, 12))
        for series, row in zip(batch, out, strict=True):
            np.matmul(series.T, matrices[len(series)], out=row)
        return out.reshape(len(batch), -1)

    return loop


@pytest.mark.benchmark(group="stretch: 6,467 Arabic records", max_time=0.5)
@pytest.mark.parametrize("library", ["fastclust", "fastclust-one-thread", "numpy-loop", "scipy"])
def test_stretch(benchmark, records, library):
    stretch = {
        "fastclust": fc.stretch,
        "fastclust-one-thread": partial(fc.stretch, n_threads=1),
        "numpy-loop": numpy_loop(records),
        "scipy": stretch_with_scipy,
    }[library]
    wanted = fc.stretch(records)
    error = np.abs(benchmark(stretch, records) - wanted).max()
    benchmark.extra_info["largest difference"] = float(error)
    assert error < 1e-12


@pytest.mark.benchmark(group="average: 6,467 Arabic records", max_time=0.3)
@pytest.mark.parametrize("library", ["fastclust", "numpy"])
def test_average(benchmark, records, library):
    def by_numpy(batch):
        return np.add.reduceat(batch.values, batch.offsets[:-1]) / batch.lengths[:, None]

    wanted = fc.average(records)
    found = benchmark(fc.average if library == "fastclust" else by_numpy, records)
    np.testing.assert_allclose(found, wanted, atol=1e-12)


FITS = {
    **{
        form: lambda x, y, form=form: fc.fit_polynomial(y, x, method=form)
        for form in ("barycentric", "newton", "vandermonde")
    },
    "scipy-barycentric": partial(interpolate.BarycentricInterpolator, rng=0),
    "scipy-krogh": interpolate.KroghInterpolator,
}


@pytest.mark.filterwarnings("ignore:.*degrees higher than about thirty")
@pytest.mark.parametrize("form", FITS)
@pytest.mark.parametrize("degree", [5, 10, 20, 40, 60])
def test_fit_polynomial(benchmark, form, degree):
    """Fit noise on evenly spaced points, and read the curve at 200 places."""
    x, y = np.arange(degree + 1.0), np.random.default_rng(0).normal(size=degree + 1)
    points = np.linspace(0, degree, 200)
    try:
        found = FITS[form](x, y)(points)
    except ValueError as refusal:
        pytest.skip(str(refusal))
    benchmark.group = f"fit_polynomial: degree {degree:2}"
    truth = lagrange(x, y, points)
    error = (np.abs(found - truth) / np.maximum(np.abs(truth), np.abs(y).max())).max()
    benchmark.extra_info["error against mpmath"] = float(error)
    benchmark.name += f" error {error:.0e}"
    benchmark(lambda: FITS[form](x, y)(points))
    assert form.startswith("scipy") or error < 1e-6
