"""Memory-mapped files that are clustered a block at a time."""

import numpy as np
import pytest

import fastclust as fc
from fastclust.cluster import at_once, plan
from fastclust.cluster.blocks import mapped_file, source


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "STREAM_BYTES", 1000)
    monkeypatch.setattr(mapped_file, "_BLOCK_BYTES", 2**15)
    X = np.random.default_rng(0).normal(size=(5000, 6))
    np.save(tmp_path / "rows.npy", X)
    return X, tmp_path / "rows.npy"


@pytest.mark.parametrize("shared_sums", [False, True])
def test_a_streamed_file_gives_the_result_in_memory(rows, shared_sums, monkeypatch, request):
    X, path = rows
    if shared_sums:
        monkeypatch.setattr(plan, "for_fit", lambda *_: plan.Plan(1, 2, 4, 64, 1, 1e9, True))
        request.addfinalizer(at_once._ways.cache_clear)
    mapped = np.asarray(np.load(path, mmap_mode="r"))[:, 1:]
    assert source.is_streamed(mapped)
    streamed, whole = (fc.kmeans(values, 7, init=X[:7, 1:]) for values in (mapped, X[:, 1:]))
    np.testing.assert_equal(streamed[:2], whole[:2])
    np.testing.assert_array_equal(fc.assign(mapped, whole.centers), whole.labels)
    assert (streamed.n_iter, streamed.inertia) == (whole.n_iter, pytest.approx(whole.inertia))


def test_streaming_counts_the_iteration_after_an_empty_cluster_alike(rows):
    X = np.random.default_rng(0).normal(size=(300, 80))
    np.save(rows[1], X)
    options = {"init": np.stack([X[0] + 100, X[1]]), "tol": 0}
    streamed, whole = (fc.kmeans(v, 2, **options) for v in (np.load(rows[1], mmap_mode="r"), X))
    assert streamed.n_iter == whole.n_iter == 3


@pytest.mark.parametrize("mode", ["c", "r+"])
def test_unsaved_changes_survive(rows, mode):
    mapped = np.load(rows[1], mmap_mode=mode)
    mapped[10] = 1000
    assert fc.kmeans(mapped, 2, random_state=0).centers.max() == mapped[10, 0] == 1000
