import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from fastclust.features.normalize import Normalizer

X = np.random.default_rng(0).normal(size=(20, 15, 3)).cumsum(axis=1) * [1, 10, 0]


def curves(batch):
    batch = fc.as_ragged(batch)
    return Normalizer.fit(batch).transform(batch)


def test_matches_the_formula():
    normalizer = Normalizer.fit(fc.as_ragged(X))
    scaled = (X - normalizer.origin) / normalizer.unit
    spread = np.sqrt(scaled.var(axis=1).mean(axis=1) + 1e-3)
    values = (scaled - scaled.mean(axis=1, keepdims=True) / 2) / np.sqrt(spread)[:, None, None]
    assert_allclose(curves(X)[:, :, :3], values, atol=1e-6)
    assert_allclose(curves(X)[:, 1:-1, 3:], 2.5 * np.gradient(values, axis=1)[:, 1:-1], atol=1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_scale_and_offset_do_not_matter(scale, offset):
    assert_allclose(curves(X * scale + offset), curves(X), atol=1e-5)


def test_one_wild_series_leaves_the_others_their_size():
    wild = curves(np.concatenate([X, X[:1] * 1e300]))
    assert np.isfinite(np.square(wild).sum())
    assert wild[:-1].std() == pytest.approx(curves(X).std(), rel=0.3)


def test_constant_series_are_zero():
    assert_array_equal(curves([np.full(n, 0.1) for n in (1, 3, 7)]), np.zeros((3, 7, 2)))
