"""Run the installed scikit-learn's own ``test_k_means.py`` with our class in place of its own.

The file is loaded afresh under another name while ``sklearn.cluster.KMeans`` is ours, so the
class that its tests and their parameters capture is ours. New upstream tests run by default.
"""

import importlib.util
from unittest import mock

import pytest
import sklearn.cluster

import fastclust as fc

NOT_THE_CLASS = "tests a scikit-learn function, not the KMeans class"
PRIVATE = "calls a private part of scikit-learn"
MINIBATCH = "tests MiniBatchKMeans, which fastclust does not replace"

#: The starts of the names of the tests that are left out, and why.
EXCLUDED = {
    "test_minibatch_": MINIBATCH,
    "test_k_means_function": NOT_THE_CLASS,
    "test_kmeans_plusplus_": NOT_THE_CLASS,
    "test_relocate_empty_clusters": PRIVATE,
    "test_euclidean_distance": PRIVATE,
    "test_inertia": PRIVATE,
    "test_kmeans_tol_scaled_by_mean_feature_variance": PRIVATE,
    "test_kmeans_blas_limited_in_openmp_loop": PRIVATE,
    "test_is_same_clustering": PRIVATE,
    "test_sample_weight_init": PRIVATE,
    "test_sample_weight_zero": PRIVATE,
}


def load_upstream():
    spec = importlib.util.find_spec("sklearn.cluster.tests.test_k_means")
    module = importlib.util.module_from_spec(spec)
    with mock.patch.object(sklearn.cluster, "KMeans", fc.KMeans):
        spec.loader.exec_module(module)
    return module


def without_minibatch(mark):
    """`mark`, less any parameters that would run the test on MiniBatchKMeans."""
    if mark.name != "parametrize":
        return mark
    names, cases = mark.args
    kept = [
        case
        for case in cases
        if (case[0] if isinstance(case, tuple) else case) is not sklearn.cluster.MiniBatchKMeans
    ]
    return pytest.mark.parametrize(names, kept, **mark.kwargs).mark


upstream = load_upstream()
for name, test in vars(upstream).items():
    if name.startswith("test_") and not name.startswith(tuple(EXCLUDED)):
        test.pytestmark = [without_minibatch(mark) for mark in getattr(test, "pytestmark", [])]
        globals()[name] = test


@pytest.fixture
def global_random_seed():
    """scikit-learn's default for its fixture of this name."""
    return 42


@pytest.fixture(params=["float32", "float64"])
def global_dtype(request):
    return request.param


def test_the_class_under_test_is_ours():
    assert upstream.KMeans is fc.KMeans
    assert "test_kmeans_results" in globals()
