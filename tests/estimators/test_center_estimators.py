import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

import fastclust as fc

X = make_blobs(300, 5, centers=6, cluster_std=3.0, random_state=0)[0]
both = pytest.mark.parametrize("Estimator", [fc.KMeans, fc.HierarchicalKMeans])

EXCUSED = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "a random start depends on how the rows are written, as in scikit-learn's own class",
)


@estimator_checks.parametrize_with_checks(
    [fc.KMeans(2, n_init=2), fc.HierarchicalKMeans(2, n_init=2)],
    expected_failed_checks=lambda _: EXCUSED,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@both
@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_param_validation",
    ],
)
def test_checks_that_scikit_learn_keeps_for_its_own_classes(Estimator, check):
    getattr(estimator_checks, check)(Estimator.__name__, Estimator(2))


def test_every_parameter_has_scikit_learns_default():
    assert sklearn.cluster.KMeans().get_params().items() <= fc.KMeans().get_params().items()


def first_rows(rows, k, random_state):
    return rows[random_state.permutation(len(rows))[:k]]


@pytest.mark.parametrize("init", [X[:6], first_rows], ids=["array", "callable"])
@pytest.mark.parametrize("weights", [None, 2.5, list(np.linspace(0.1, 3, 300))])
def test_same_answers_as_scikit_learn(init, weights):
    ours, theirs = (
        Class(6, init=init, random_state=3).fit(X, sample_weight=weights)
        for Class in (fc.KMeans, sklearn.cluster.KMeans)
    )
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert (ours.n_iter_, ours.inertia_) == (theirs.n_iter_, pytest.approx(theirs.inertia_))
    np.testing.assert_array_equal(ours.predict(X + 1), theirs.predict(X + 1))
    np.testing.assert_allclose(ours.transform(X + 1), theirs.transform(X + 1))
    assert ours.score(X, sample_weight=weights) == pytest.approx(
        theirs.score(X, sample_weight=weights)
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("Estimator", "function"),
    [(fc.KMeans, fc.kmeans), (fc.HierarchicalKMeans, fc.hierarchical_kmeans)],
)
def test_same_answers_as_the_function(Estimator, function, metric):
    model = Estimator(6, metric=metric, random_state=1).fit(X)
    result = function(X, 6, metric=metric, random_state=1)
    np.testing.assert_array_equal(model.cluster_centers_, result.centers)
    np.testing.assert_array_equal(model.predict(X), result.labels)
    np.testing.assert_array_equal(model.transform(X).argmin(axis=1), result.labels)
    assert model.score(X) == pytest.approx(-result.inertia)


@both
@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        pd.DataFrame,
        sparse.coo_array,
        np.ndarray.tolist,
        lambda x: x.astype(">f8"),
    ],
)
def test_containers_agree(Estimator, convert):
    model = Estimator(6, random_state=0).fit(convert(X))
    assert model.inertia_ == pytest.approx(Estimator(6, random_state=0).fit(X).inertia_)
    np.testing.assert_array_equal(model.predict(convert(X)), model.labels_)


@both
def test_memory_mapped_rows_and_pickling(Estimator, tmp_path):
    np.save(tmp_path / "x.npy", X)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    model = pickle.loads(pickle.dumps(Estimator(6).fit(mapped)))
    np.testing.assert_array_equal(model.predict(mapped), model.labels_)


def test_plain_arrays_get_every_check():
    with pytest.raises(NotFittedError):
        fc.KMeans().predict(X)
    model = fc.KMeans(3).fit(pd.DataFrame(X, columns=list("abcde")))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X[:, :4]), "feature_names_in_")
    with pytest.raises(ValueError, match="X has 5 features, but KMeans is expecting 4"):
        model.predict(X)
    for value, word in [(np.nan, "NaN"), (np.inf, "infinity")]:
        for method in (model.predict, model.transform, model.score, fc.KMeans(1).fit):
            with pytest.raises(ValueError, match=word):
                method(np.array([[0, 1, value, 3]]))


def test_centres_set_by_hand_are_used():
    model = fc.KMeans(2).fit(X)
    model.cluster_centers_ = X[:3]
    assert model.predict(X[:3]).tolist() == [0, 1, 2]


@both
def test_too_few_distinct_points_warn_once(Estimator):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = Estimator(3).fit(np.repeat([[0.0], [1.0]], 5, axis=0))
    assert [(w.category, w.filename) for w in caught] == [(ConvergenceWarning, __file__)]
    assert model.inertia_ == 0


@both
def test_numpys_global_seed_repeats_a_fit(Estimator):
    def fit():
        np.random.seed(5)
        return Estimator(20).fit(X).cluster_centers_

    np.testing.assert_array_equal(fit(), fit())


@both
def test_fits_from_several_threads_agree(Estimator):
    with ThreadPoolExecutor(4) as pool:
        inertias = pool.map(lambda _: Estimator(9, random_state=0).fit(X).inertia_, range(4))
    assert len(set(inertias)) == 1


def test_grid_search_prefers_the_lower_inertia():
    search = GridSearchCV(fc.KMeans(random_state=0), {"n_clusters": [1, 6]}, cv=2).fit(X)
    assert search.best_params_ == {"n_clusters": 6}


def test_hierarchical_attributes():
    model = fc.HierarchicalKMeans(6, n_init=4, random_state=0).fit(X)
    assert model.restart_inertia_.shape == (4,)
    assert model.inertia_ <= min(model.consensus_inertia_, *model.restart_inertia_)
    assert not model.reduced_
    with pytest.raises(ValueError, match="'ward'"):
        fc.HierarchicalKMeans(linkage="median").fit(X)
