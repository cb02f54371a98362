from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from fastclust import as_ragged, read_table
from fastclust.choose_k import agreement, choose_k, sampled_silhouette
from fastclust.clustering import Clustering, Fitter
from fastclust.io.model_file import read_model, write_model
from fastclust.io.records import SeriesSet
from fastclust.scaling import Scaling

# Saved by version 0.1.0 from the data below, with k=3 and standardize=True. Never regenerate them.
SAVED = Path(__file__).parent / "saved"
KINDS = np.arange(24) % 3


def table():
    wobble = np.linspace(-1, 1, 24)
    return read_table(pd.DataFrame({"a": 1000 * KINDS + 50 * wobble, "b": KINDS % 2 - wobble / 20}))


def series():
    phases = [np.linspace(0, 2 * np.pi, 12 + number % 5) for number in range(24)]
    waves = [(1 + n / 100) * np.sin((KINDS[n] + 1) * phase) for n, phase in enumerate(phases)]
    return SeriesSet(as_ragged(waves), None, np.arange(24))


@pytest.mark.parametrize("make", [table, series])
def test_models_saved_by_the_first_release_still_predict(make):
    labels = Clustering.load(SAVED / f"clustering-{make.__name__}-0.1.0.npz").predict(make())
    assert sorted(labels[:3]) == [0, 1, 2]
    assert labels.tolist() == labels[:3].tolist() * 8


@pytest.mark.parametrize("make", [table, series])
def test_a_saved_model_gives_the_fitted_labels(tmp_path, make):
    fit = Fitter(make(), standardize=True, random_state=0).fit(3)
    fit.clustering.save(tmp_path / "model.npz")
    loaded = Clustering.load(tmp_path / "model.npz")
    assert loaded.inputs == fit.clustering.inputs
    np.testing.assert_array_equal(loaded.predict(make()), fit.labels)


def test_centres_are_given_in_the_units_of_the_data():
    fit = Fitter(table(), standardize=True, random_state=0).fit(3)
    means = [table().values[fit.labels == cluster].mean(axis=0) for cluster in range(3)]
    np.testing.assert_allclose(fit.clustering.centers, means, atol=1e-9)


@pytest.mark.parametrize(
    "change",
    [
        {"centers": np.ones(3)},
        {"centers": np.full((3, 2), np.nan)},
        {"deviation": np.zeros(2)},
        {"mean": np.zeros(5)},
        {"kind": "series"},
        {"columns": ["a"]},
        {"precedent": None},
    ],
)
def test_a_model_whose_parts_do_not_fit_is_refused(tmp_path, change):
    settings, arrays = read_model(SAVED / "clustering-table-0.1.0.npz", "clustering")
    (arrays if change.keys() <= arrays.keys() else settings).update(change)
    write_model(tmp_path / "model.npz", "clustering", settings, arrays)
    with pytest.raises(ValueError, match="damaged"):
        Clustering.load(tmp_path / "model.npz")


@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_scaling_at_any_magnitude(size):
    values = np.random.default_rng(0).normal(1e6, 3, size=(200, 3))
    values[:, 2] = 0.1
    scaled = Scaling.fit(values * size).apply(values * size)
    expected = (values[:, :2] - values[:, :2].mean(axis=0)) / values[:, :2].std(axis=0)
    np.testing.assert_allclose(scaled, np.column_stack([expected, np.zeros(200)]), atol=1e-8)


def test_silhouette_follows_its_definition_far_from_the_origin():
    points = np.random.default_rng(0).normal(size=(24, 2)) + KINDS[:, None]
    distances = cdist(points, points)
    scores = []
    for row, own in zip(distances, KINDS, strict=True):
        inside = row[own == KINDS].sum() / 7
        outside = min(row[other == KINDS].mean() for other in range(3) if other != own)
        scores.append((outside - inside) / max(inside, outside))
    assert sampled_silhouette(points + 1e9, KINDS) == pytest.approx(np.mean(scores), abs=1e-6)


@pytest.mark.parametrize("make", [table, series])
def test_the_true_k_is_chosen(make):
    fit, candidates = choose_k(Fitter(make(), standardize=True, random_state=0), [1, 2, 3, 4])
    assert len(fit.clustering.centers) == 3
    assert np.isnan(candidates[0].silhouette)
    assert candidates[0].inertia > candidates[1].inertia > candidates[2].inertia


def test_items_without_a_label_are_not_scored():
    scores = agreement(np.array(["a", "", "b", ""], object), np.array([0, 0, 1, 1]))
    assert (scores.information_gain, scores.purity, scores.labelled) == (1, 1, 2)


@pytest.mark.parametrize("k", [2, 7, 150])
def test_the_silhouette_is_scikit_learns(k):
    from sklearn.metrics import silhouette_score

    rng = np.random.default_rng(k)
    labels = 3 * rng.integers(k, size=400)
    rows = rng.normal(size=(400, 5)) + labels[:, None] / 4
    assert sampled_silhouette(rows + 1e6, labels) == pytest.approx(silhouette_score(rows, labels))
