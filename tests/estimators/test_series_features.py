import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import fastclust as fc
from fastclust.estimators.series import METHODS

rng = np.random.default_rng(0)
CLASSES = np.arange(60) % 2
RAMPS = [
    np.linspace([-1, 0], [1, 1], n)[:: 1 - 2 * falling] + 0.05 * rng.normal(size=(n, 2))
    for falling, n in zip(CLASSES, rng.integers(8, 20, 60), strict=True)
]


@pytest.mark.parametrize("method", METHODS)
def test_the_fitted_grid_serves_later_batches(method):
    model = clone(fc.SeriesFeatures(method))
    features = model.fit_transform(RAMPS)
    assert features.shape == (60, 2 * model.points_) == (60, len(model.get_feature_names_out()))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).transform(RAMPS[:1]), features[:1])


@pytest.mark.parametrize("method", ["resample", "rational", "exact", "least-squares", "linear"])
def test_the_grid_covers_both_ends(method):
    features = fc.SeriesFeatures(method, points=3).fit_transform([np.array([1.0, 2.0])])
    np.testing.assert_allclose(features, [[1, 1.5, 2]])


def test_summaries_are_the_functions():
    for method, function in [("average", fc.average), ("segments", fc.count_segments)]:
        np.testing.assert_array_equal(
            fc.SeriesFeatures(method).fit_transform(RAMPS), function(RAMPS)
        )


def test_a_short_event_in_a_long_series_is_kept():
    spikes = np.eye(5000)[::97, :, None]
    assert fc.SeriesFeatures().fit_transform(spikes).any(axis=1).all()


@pytest.mark.parametrize(
    "batch", [RAMPS, fc.as_ragged(RAMPS), pd.Series(RAMPS)], ids=["list", "ragged", "pandas"]
)
def test_pipeline_and_grid_search(batch):
    pipeline = make_pipeline(fc.SeriesFeatures(), fc.KMeans(2, random_state=0))
    assert adjusted_rand_score(CLASSES, pipeline.fit_predict(batch)) == 1
    grid = {"seriesfeatures__method": ["average", "resample"]}
    search = GridSearchCV(pipeline, grid, scoring="adjusted_rand_score", error_score="raise", cv=3)
    assert search.fit(batch, CLASSES).best_params_ == {"seriesfeatures__method": "resample"}


def test_pandas_output():
    model = fc.SeriesFeatures(points=2).set_output(transform="pandas")
    for table in (model.fit_transform(RAMPS), model.transform(fc.as_ragged(RAMPS))):
        assert list(table)[1:3] == ["channel0_point1", "channel1_point0"]
    assert model.get_feature_names_out(["x", "y"])[-1] == "y_point1"


def test_bad_input_is_named():
    with pytest.raises(NotFittedError):
        fc.SeriesFeatures().transform(RAMPS)
    with pytest.raises(ValueError, match="method must be one of 'resample'"):
        fc.SeriesFeatures("spline").fit(RAMPS)
    with pytest.raises(ValueError, match="points must be"):
        fc.SeriesFeatures(points=0).fit(RAMPS)
    with pytest.raises(ValueError, match="one series or many"):
        fc.SeriesFeatures().fit(np.ones((4, 5)))
    with pytest.raises(ValueError, match=r"have 1 channels, but .* fitted on 2"):
        fc.SeriesFeatures().fit(RAMPS).transform([np.ones(4)])
