import json
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from fastclust.cluster.rules import FewClustersWarning
from fastclust.experiments.data import load_study_data
from fastclust.series import METHODS, SeriesModel
from fastclust.warping import partition
from tests.series.pens import pen_trajectories
from tests.series.scoring import ARCHIVE_SETS, archive_set, lead_over_ward

SHAPES = [lambda t: np.sin(6.3 * t), lambda t: 1 - 2 * t, lambda t: np.cos(12 * t)]


def sample(sizes, shapes=SHAPES, seed=0):
    rng = np.random.default_rng(seed)
    classes = np.repeat(np.arange(len(sizes)), sizes)
    times = [np.linspace(0, 1, n) for n in rng.integers(20, 40, len(classes))]
    noise = [rng.normal(0, 0.05, len(t)) for t in times]
    return [shapes[c](t) + e for c, t, e in zip(classes, times, noise, strict=True)], classes


def assert_same_groups(classes, labels):
    assert fc.purity(classes, labels) == fc.purity(labels, classes) == 1


@pytest.mark.parametrize("method", METHODS)
def test_every_method_clusters_predicts_and_is_stored(method):
    (batch, classes), (new, new_classes) = sample([20, 20, 20]), sample([3, 3, 3], seed=1)
    result = fc.cluster_series(batch, 3, method=method, random_state=0)
    assert_same_groups(classes, result.labels)
    assert result.features.shape[0] == len(result.noise) == 60
    assert 0 <= result.inertia < np.inf

    settings, arrays = result.model.to_stored()
    model = SeriesModel.from_stored(json.loads(json.dumps(settings)), arrays)
    assert_array_equal(model.predict(batch), result.labels)
    assert_array_equal(model.predict(new), result.labels[20 * new_classes])
    assert_array_equal(model.predict(new[-1:]), result.labels[-1:])

    t = np.linspace(0, 1, result.centers.shape[1])
    for kind, shape in enumerate(SHAPES):
        assert_allclose(result.centers[result.labels[20 * kind], :, 0], shape(t), atol=0.25)


@pytest.mark.parametrize("sizes", [[2, 2], [3, 3, 3], [400, 20, 5]])
def test_tiny_and_unbalanced_groups(sizes):
    batch, classes = sample(sizes)
    assert_same_groups(classes, fc.cluster_series(batch, len(sizes), random_state=0).labels)


@pytest.mark.parametrize(
    "shape", [lambda c, t: 3 * c + 0 * t, lambda c, t: (1 + c) * np.sin(9 * t)]
)
def test_level_and_amplitude_still_tell_groups_apart(shape):
    batch, classes = sample([20] * 3, [lambda t, c=c: shape(c, t) for c in range(3)])
    assert_same_groups(classes, fc.cluster_series(batch, 3, random_state=0).labels)


def test_with_more_islands_than_clusters_the_nearest_are_joined():
    batch, classes = sample([30] * 3, [lambda t, c=c: c + np.sin(6 * t) for c in (0, 3, 30)])
    assert_same_groups(classes == 2, fc.cluster_series(batch, 2, random_state=0).labels)


def test_a_short_event_in_long_series():
    batch = np.random.default_rng(0).normal(0, 0.1, (30, 2000, 1))
    batch[:15, 1003:1008] += 5
    assert_same_groups(np.arange(30) < 15, fc.cluster_series(batch, 2, random_state=0).labels)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n", "k"), [(1, 1), (2, 2), (7, 1), (7, 7)])
def test_extreme_cluster_counts(method, n, k):
    labels = fc.cluster_series(sample([n])[0], k, method=method, random_state=0).labels
    assert len(labels) == n
    assert method.endswith("hdbscan") or set(labels) == set(range(k))


@pytest.mark.parametrize("method", [m for m in METHODS if not m.endswith("hdbscan")])
@pytest.mark.parametrize("distinct", [1, 2])
def test_too_few_distinct_series(method, distinct):
    batch = [np.full(4, float(i % distinct)) for i in range(10)]
    with pytest.warns(FewClustersWarning):
        result = fc.cluster_series(batch, 3, method=method, random_state=0)
    assert_same_groups(np.arange(10) % distinct, result.labels)
    assert result.inertia == pytest.approx(0, abs=1e-12)


def test_threads_and_scale_do_not_change_the_labels():
    batch = fc.datasets.make_warped_series(200, n_channels=2).series
    expected = fc.cluster_series(batch, 10, random_state=0, n_threads=1).labels
    assert_array_equal(fc.cluster_series(batch, 10, random_state=0, n_threads=7).labels, expected)
    for scale in (1e-100, 1e100):
        scaled = [x * scale for x in batch]
        assert_array_equal(fc.cluster_series(scaled, 10, random_state=0).labels, expected)


def test_memory_is_linear_beyond_the_landmarks(monkeypatch):
    monkeypatch.setattr(partition, "_FEWEST_LANDMARKS", 200)
    batch, classes = sample([4000] * 3)
    fc.cluster_series(batch[::100], 3)
    tracemalloc.start()
    result = fc.cluster_series(batch, 3, random_state=0, n_threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same_groups(classes, result.labels)
    assert peak < 40e6  # All pairs would take 1,152 MB.


def test_hdbscan_marks_noise_and_still_labels_it():
    batch, _ = sample([20, 20])
    result = fc.cluster_series([*batch, 50 * batch[0][::-1]], 2, method="dtw-hdbscan")
    assert result.noise.tolist() == [False] * 40 + [True]
    assert set(result.labels) == {0, 1}


def test_bad_input():
    batch, _ = sample([3, 3])
    with pytest.raises(ValueError, match="more than the 6 series"):
        fc.cluster_series(batch, 7)
    with pytest.raises(ValueError, match="method must be one of"):
        fc.cluster_series(batch, 2, method="best")
    with pytest.raises(ValueError, match="2 channels, but the model has 1"):
        fc.cluster_series(batch, 2).predict([np.ones((5, 2))])
    with pytest.raises(ValueError, match=r"GB.*'dtw-spectral'"):
        fc.cluster_series(np.ones((10**6, 1, 1)), 2, method="ward")


@pytest.mark.parametrize("method", ["dtw-spectral", "dtw-kmeans", "ward"])
def test_a_stored_model_whose_parts_do_not_fit_is_refused(method):
    settings, arrays = fc.cluster_series(sample([5, 5])[0], 2, method=method).model.to_stored()
    for name, array in arrays.items():
        for spoiled in (array[:-1], array[None], array * np.nan):
            with pytest.raises(ValueError, match="series model"):
                SeriesModel.from_stored(settings, arrays | {name: spoiled})


def test_matches_ward_over_dtw_on_pen_trajectories():
    assert lead_over_ward(*pen_trajectories(700)) > -0.05


def test_beats_ward_over_dtw_on_the_archive_sets(data_dir):
    leads = [lead_over_ward(*archive_set(data_dir, name, ["TRAIN"])) for name in ARCHIVE_SETS]
    assert min(leads) > -0.05
    assert np.mean(leads) > 0.1


def test_arabic_digits(data_dir, monkeypatch):
    measure, measured = partition.squared_dtw, {}

    def measure_once(rows, columns, *options):
        key = *(hash(each.values.tobytes()) for each in (rows, columns) if each), options
        if key not in measured:
            measured[key] = measure(rows, columns, *options)
        return measured[key].copy()

    monkeypatch.setattr(partition, "squared_dtw", measure_once)
    train = load_study_data(data_dir / "arabic-digits").train
    for k, bits in (10, 2.7), (30, 3.1):
        labels = fc.cluster_series(train.series, k, random_state=0).labels
        assert fc.information_gain(train.labels, labels) >= bits
