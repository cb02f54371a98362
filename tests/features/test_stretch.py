import tracemalloc

import numpy as np
import pytest
from scipy.interpolate import FloaterHormannInterpolator

import fastclust as fc
from fastclust.features.stretch import METHODS
from tests.naive import features as naive


def rational(samples, positions):
    d = min(3, len(samples) - 1)
    return FloaterHormannInterpolator(np.arange(len(samples)), samples, d=d)(positions)


def linear(samples, positions):
    return np.interp(positions, np.arange(len(samples)), samples)


def exact(samples, positions):
    return naive.lagrange(range(len(samples)), samples, positions)


def random_batch(lengths, channels, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(n, channels)) for n in lengths]


@pytest.mark.parametrize("curve", [rational, linear])
@pytest.mark.parametrize(
    ("channels", "length", "interval"), [(13, 60, 5), (1, 300, 1), (4, 17, 1), (5, 33, 40)]
)
def test_matches_scipy_and_numpy(curve, channels, length, interval):
    batch = random_batch([5, 1, 2, 3, 4, 60, 5, 93, 7], channels)
    found = fc.stretch(batch, length=length, interval=interval, method=curve.__name__)
    np.testing.assert_allclose(found, naive.stretch(batch, curve, length, interval), atol=1e-11)


def test_a_series_longer_than_one_block_of_weights():
    batch = random_batch([2500, 9, 1100], 2)
    found = fc.stretch(batch, length=140, interval=1)
    np.testing.assert_allclose(found, naive.stretch(batch, rational, 140, 1), atol=1e-10)


@pytest.mark.parametrize("n", [1, 2, 9, 40, 59, 93, 256])
def test_exact_matches_mpmath_on_rough_and_smooth_series(n):
    frames = np.arange(n)
    series = np.c_[random_batch([n], 1)[0], np.sin(frames / 9), frames, np.full(n, 0.1)]
    found = fc.stretch([series], interval=3, method="exact")
    np.testing.assert_allclose(found, naive.stretch([series], exact, 60, 3), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(("n", "degree"), [(30, 0), (20, 11), (200, 7), (5, 11), (30, 27)])
def test_least_squares_matches_mpmath(n, degree):
    batch = random_batch([n], 1)
    wanted = naive.stretch(batch, lambda y, t: naive.least_squares(y, min(degree, n - 1), t), 60, 1)
    found = fc.stretch(batch, interval=1, method="least-squares", degree=degree)
    np.testing.assert_allclose(found, wanted, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("method", METHODS)
def test_the_shortest_series(method):
    found = fc.stretch([[1, 2], [7]], length=3, interval=1, method=method)
    np.testing.assert_allclose(found, [[1, 1.5, 2], [7, 7, 7]], rtol=1e-15)
    np.testing.assert_allclose(fc.stretch([[3, 5]], length=1, method=method), [[3]])


def test_a_fractional_interval_reaches_the_end():
    np.testing.assert_allclose(fc.stretch([[0, 3]], length=4, interval=0.1)[0], np.arange(31) / 10)


@pytest.mark.parametrize("method", ["rational", "least-squares", "linear"])
def test_a_million_frames_in_bounded_memory(method):
    batch = fc.as_ragged([np.linspace(0, 59, 10**6)])
    fc.stretch([[1, 2]], method=method)
    tracemalloc.start()
    found = fc.stretch(batch, interval=1, method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(found[0], np.arange(60), atol=1e-8)
    assert peak < 30e6


def test_float32_read_only_input_and_thread_counts():
    batch = fc.datasets.make_warped_series(3000).series
    narrow = fc.Ragged(batch.values.astype(np.float32), batch.offsets)
    narrow.values.flags.writeable = False
    assert fc.stretch(narrow).dtype == np.float32
    np.testing.assert_allclose(fc.stretch(narrow), fc.stretch(batch), atol=1e-5)
    assert np.array_equal(fc.stretch(batch, n_threads=1), fc.stretch(batch, n_threads=7))


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [
        (5, {"method": "cubic"}, "'rational', 'exact', 'least-squares', 'linear'"),
        (5, {"interval": 0}, "interval"),
        (5, {"interval": np.nan}, "interval"),
        (5, {"length": 0}, "length"),
        (5, {"length": 10**15}, "limit"),
        (5, {"degree": 3}, "least-squares"),
        (5, {"method": "least-squares", "degree": -1}, "degree"),
        (90, {"method": "least-squares", "degree": 88, "interval": 1}, "too high"),
        (999, {"method": "least-squares", "degree": 500}, "at most"),
        (257, {"method": "exact"}, "series 0 has 257 frames"),
    ],
)
def test_bad_options(n, options, message):
    with pytest.raises(ValueError, match=message):
        fc.stretch(random_batch([n], 1), **options)


def test_overflow_is_an_error_that_names_the_series():
    batch = [s.astype(np.float32) for s in random_batch([9, 250], 1)]
    with pytest.raises(ValueError, match="series 1 overflow float32"):
        fc.stretch(batch, method="exact", interval=1)
