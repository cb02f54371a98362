import numpy as np
import pytest

from fastclust.datasets import make_warped_series


def test_the_seed_alone_decides_the_sample():
    first, again, other = (make_warped_series(30, random_state=s).series.values for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first[:20], other[:20])


def test_the_shape_is_as_asked():
    sample = make_warped_series(60, n_classes=3, n_channels=2, lengths=(1, 4))
    assert np.bincount(sample.labels).tolist() == [20, 20, 20]
    assert (sample.series.n_channels, set(sample.series.lengths)) == (2, {1, 2, 3, 4})


def test_a_backwards_length_range_is_refused():
    with pytest.raises(ValueError, match="longest length"):
        make_warped_series(lengths=(9, 3))
