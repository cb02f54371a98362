import numpy as np
import pytest

from fastclust.features.grid import choose_points, resample
from tests.naive import features as naive


@pytest.mark.parametrize("points", [2, 7, 50])
def test_resample_matches_its_twin(points):
    rng = np.random.default_rng(points)
    batch = [rng.normal(size=(n, 3)) for n in (1, 2, 7, 8, 49, 333)]
    wanted = naive.stretch(batch, naive.triangle, length=points, interval=1)
    np.testing.assert_allclose(resample(batch, points), wanted, atol=1e-12)


def test_both_ends_are_covered():
    assert resample([[1, 2]], 3).tolist() == [[1, 1.5, 2]]
    assert resample([[1, 2, 6]], 1).tolist() == [[3]]


def test_no_frame_of_a_long_series_is_lost():
    spikes = np.eye(500)[:, :, None]
    assert resample(spikes, 12).max(axis=1).min() > 0.01


def test_a_constant_stays_exactly_constant():
    assert set(resample([np.full(n, 0.1) for n in (1, 5, 999)], 16).flat) == {0.1}


@pytest.mark.parametrize(
    ("frames", "channels", "points"), [(1, 1, 2), (30, 2, 30), (5000, 1, 256), (90, 100, 16)]
)
def test_the_grid_follows_the_data_within_a_budget(frames, channels, points):
    assert choose_points(np.zeros((3, frames, channels))) == points
