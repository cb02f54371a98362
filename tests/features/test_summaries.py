import numpy as np
import pytest

import fastclust as fc
from tests.naive import features as naive


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("channels", [1, 13, 37])
def test_summaries_match_their_twins(dtype, channels):
    rng = np.random.default_rng(channels)
    batch = [rng.integers(0, 4, (n, channels)).astype(dtype) for n in rng.integers(1, 40, 50)]
    means = fc.average(batch)
    assert means.dtype == dtype
    np.testing.assert_allclose(means, [s.mean(axis=0, dtype=float) for s in batch], rtol=1e-7)
    counts = [[naive.count_segments(channel) for channel in s.T] for s in batch]
    assert fc.count_segments(batch).tolist() == counts


def test_equal_neighbours_neither_start_nor_end_a_run():
    assert fc.count_segments([[1, 2, 2, 3, 1], [4, 4, 4], [7]]).tolist() == [[2], [0], [0]]


def test_a_long_float32_average_does_not_drift():
    assert fc.average([np.full(10**6, 0.1, np.float32)]) == np.float32(0.1)


def test_values_at_the_ends_of_the_range():
    assert fc.average([[1e308, 1e308]]) == 1e308
    assert fc.count_segments([[1e-320, 2e-320, -1e308, 1e308]]) == 3
