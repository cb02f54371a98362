"""DTW beside dtaidistance and tslearn: ``pytest benchmarks/test_warping.py``."""

from functools import partial

import numpy as np
import pytest

import fastclust as fc
from fastclust._runtime.threads import thread_count
from fastclust.experiments.data import load_study_data
from tests.series.pens import pen_trajectories
from tests.series.scoring import ARCHIVE_SETS, archive_set, ward_over_dtw

pytestmark = pytest.mark.benchmark(max_time=0.3, min_rounds=3)
ITERATIONS = 3


@pytest.fixture(scope="module")
def arabic(data_dir):
    return load_study_data(data_dir / "arabic-digits").train


def walks(n, frames, channels):
    rng = np.random.default_rng(0)
    lengths = rng.integers(frames * 4 // 5, frames + 1, n)
    return [rng.normal(size=(length, channels)).cumsum(axis=0) for length in lengths]


def dtaidistance_for(batch):
    """The module for these series, and the series as it takes them."""
    if batch[0].shape[1] == 1:
        return pytest.importorskip("dtaidistance.dtw"), [x.ravel() for x in batch]
    return pytest.importorskip("dtaidistance.dtw_ndim"), batch


def time_all_pairs(benchmark, library, batch):
    expected = fc.dtw_matrix(batch)
    if library == "fastclust":
        found = benchmark(fc.dtw_matrix, batch)
    else:
        peer, batch = dtaidistance_for(batch)
        options = {"use_c": True, "parallel": True, "use_pruning": False}
        found = benchmark.pedantic(peer.distance_matrix, (batch,), options, rounds=2)
    error = np.max(np.abs(found - expected) / np.maximum(expected, 1e-300))
    benchmark.extra_info["largest relative difference"] = float(error)
    assert error < 1e-5


@pytest.mark.benchmark(group="dtw_matrix: 809 Arabic records")
@pytest.mark.parametrize("library", ["fastclust", "dtaidistance"])
def test_all_pairs_of_records(benchmark, arabic, library):
    time_all_pairs(benchmark, library, list(arabic.series[::8]))


@pytest.mark.parametrize("library", ["fastclust", "dtaidistance"])
@pytest.mark.parametrize("channels", [1, 3])
def test_all_pairs_of_long_series(benchmark, library, channels):
    benchmark.group = f"dtw_matrix: 32 walks of up to 1,000 frames x {channels}"
    time_all_pairs(benchmark, library, walks(32, 1000, channels))


@pytest.mark.parametrize("library", ["fastclust", "dtaidistance"])
@pytest.mark.parametrize(("frames", "channels"), [(40, 13), (2000, 1)])
def test_one_pair(benchmark, library, frames, channels):
    benchmark.group = f"dtw: one pair of up to {frames:,} frames x {channels}"
    pair = walks(2, frames, channels)
    expected, distance = fc.dtw(*pair), fc.dtw
    if library == "dtaidistance":
        peer, pair = dtaidistance_for(pair)
        distance = partial(peer.distance_fast, use_pruning=False)
    assert benchmark(distance, *pair) == pytest.approx(expected)


@pytest.mark.benchmark(group=f"DTW K-means: 324 Arabic records, k=10, {ITERATIONS} iterations")
@pytest.mark.parametrize("library", ["fastclust", "tslearn"])
def test_dtw_kmeans(benchmark, arabic, library):
    batch, classes = list(arabic.series[::20]), arabic.labels[::20]
    options = {"max_iter": ITERATIONS, "tol": 0, "random_state": 0}

    def ours(batch):
        return fc.dtw_kmeans(batch, 10, **options).labels

    def theirs(batch):
        clustering, utils = (pytest.importorskip(f"tslearn.{m}") for m in ("clustering", "utils"))
        model = clustering.TimeSeriesKMeans(10, metric="dtw", n_jobs=thread_count(), **options)
        return model.fit_predict(utils.to_time_series_dataset(batch))

    fit = ours if library == "fastclust" else theirs
    fit(batch[::8])  # Both compile on first use.
    labels = benchmark.pedantic(fit, (batch,), rounds=5 if fit is ours else 1)
    benchmark.extra_info["information gain"] = fc.information_gain(classes, labels)


@pytest.mark.parametrize("method", ["cluster_series", "ward-over-dtw"])
@pytest.mark.parametrize("name", ["Arabic", "pens", *ARCHIVE_SETS])
def test_cluster_series(benchmark, data_dir, arabic, name, method):
    benchmark.group = f"clustering series: {name}"
    if name in ARCHIVE_SETS:
        batch, classes = archive_set(data_dir, name)
    else:
        batch, classes = (
            pen_trajectories(1400) if name == "pens" else (arabic.series, arabic.labels)
        )

    def ours(batch, k):
        return fc.cluster_series(batch, k, random_state=0).labels

    fit = ours if method == "cluster_series" else ward_over_dtw
    fit(batch[:40], 2)
    labels = benchmark.pedantic(fit, (batch, len(set(classes))))
    benchmark.extra_info["information gain"] = fc.information_gain(classes, labels)
