"""Restarts and rows on a real cluster of separate processes, bound to loopback."""

import json
import os
import pickle
import signal
import sys
import threading
import time

import numpy as np
import pytest
from sklearn.base import clone

import fastclust as fc
from fastclust.cli.main import main
from fastclust.cluster.blocks.block import Block

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

rng = np.random.default_rng(0)
X = rng.normal(size=(6000, 5)) + 4 * rng.normal(size=(12, 5))[rng.integers(12, size=6000)]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        # Or a worker is retired if it is down 15 s after a death, as when a later test kills it.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def held(client):
    return client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


def transitions(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.transition_counter)


def assert_same(spread, local):
    assert isinstance(spread.labels, da.Array)
    np.testing.assert_array_equal(spread.labels.compute(scheduler="sync"), local.labels)
    np.testing.assert_allclose(spread.centers, local.centers, rtol=1e-13)
    assert (spread.n_iter, spread.inertia) == (
        local.n_iter,
        pytest.approx(local.inertia, rel=1e-12),
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "cosine", "sample_weight": np.arange(6000)},
        {"init": X[:240].reshape(30, 8, 5)},
    ],
)
def test_restarts_have_the_local_bits(client, options):
    remote, local = (
        fc.kmeans(X, 8, n_init=30, random_state=1, client=c, **options) for c in (client, None)
    )
    np.testing.assert_equal(remote[:5], local[:5])
    wait_until(lambda: held(client) == 0)


def test_consensus_and_estimators_take_a_client(client):
    remote, local = (fc.hierarchical_kmeans(X, 8, random_state=1, client=c) for c in (client, None))
    np.testing.assert_equal(remote[:5], local[:5])
    for kind in (fc.KMeans, fc.HierarchicalKMeans):
        remote, local = (kind(8, n_init=4, random_state=1, client=c).fit(X) for c in (client, None))
        np.testing.assert_array_equal(remote.cluster_centers_, local.cluster_centers_)


@pytest.mark.parametrize("on_cluster", [False, True])
@pytest.mark.parametrize("chunks", [(170, 2), ((3, 0, 5997), 5)])
def test_blocks_match_the_local_result(client, on_cluster, chunks):
    spread = fc.kmeans(
        da.from_array(X, chunks), 20, init=X[:20], client=client if on_cluster else None
    )
    assert_same(spread, fc.kmeans(X, 20, init=X[:20]))


@pytest.mark.parametrize(
    "options",
    [
        {"init": X[:9] + 100 * (np.arange(9) % 2)[:, None]},
        {"init": X[:9], "sample_weight": np.maximum(np.arange(6000) - 1500, 0)},
        {"init": X[:9], "sample_weight": np.where(np.arange(6000), 1e-200, 1e200)},
        {"init": X[:9], "metric": "cosine", "max_iter": 3},
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_blocks_handle_empty_clusters_weights_and_cosine(options, dtype):
    rows = X.astype(dtype)
    assert_same(
        fc.kmeans(da.from_array(rows, (1000, 5)), 9, **options), fc.kmeans(rows, 9, **options)
    )


def test_parallel_seeding_finds_every_cluster():
    truth = 50 * np.random.default_rng(1).normal(size=(15, 5))
    rows = da.from_array(truth.repeat([20] * 5 + [590] * 10, axis=0) + X / 10, (700, 5))
    rows = rows[rows[:, 0] < np.inf]  # Chunks of unknown size
    for fit in (fc.kmeans, fc.hierarchical_kmeans):
        result = fit(rows, 15, random_state=0)
        assert len(set(fc.assign(truth, result.centers))) == 15
        np.testing.assert_array_equal(fc.assign(rows, result.centers), result.labels)
    assert fc.kmeans(rows, 15, init="random", n_init=2).restarts.inertia.shape == (2,)


def test_a_block_answers_the_same_whatever_it_has_cached(monkeypatch):
    step = Block.step
    monkeypatch.setattr(
        Block, "step", lambda block, terms, _, *rest: step(block, terms, rng.integers(2), *rest)
    )
    assert_same(fc.kmeans(da.from_array(X, (2000, 5)), 9, init=X[:9]), fc.kmeans(X, 9, init=X[:9]))


def test_a_remote_nan_is_named(client):
    bad = X.copy()
    bad[4321, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 4321, column 2"):
        fc.kmeans(da.from_array(bad, (1000, 5)), 3, client=client)


def once_busy(client, action):
    """Act from another thread, as soon as the cluster has finished some of a new job's tasks."""
    wait_until(lambda: held(client) == 0)

    before = transitions(client)
    thread = threading.Thread(
        target=lambda: (wait_until(lambda: transitions(client) > before + 60), action())
    )
    thread.start()
    return thread


@pytest.fixture(scope="module")
def thousand_restarts():
    return fc.kmeans(X, 30, n_init=1000, random_state=0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize(("rows_spread", "victims"), [(True, 1), (False, 1), (False, 2)])
def test_killing_workers_changes_nothing(client, thousand_restarts, rows_spread, victims):
    client.wait_for_workers(2, timeout=60)
    pids = list(client.run(os.getpid).values())
    killer = once_busy(client, lambda: [os.kill(pid, signal.SIGKILL) for pid in pids[:victims]])
    if rows_spread:
        spread = fc.kmeans(da.from_array(X, (1500, 5)), 30, init=X[:30], client=client)
        assert not killer.is_alive()
        assert_same(spread, fc.kmeans(X, 30, init=X[:30]))
    else:
        remote = fc.kmeans(X, 30, n_init=1000, random_state=0, client=client)
        assert not killer.is_alive()
        np.testing.assert_equal(remote[:5], thousand_restarts[:5])


@pytest.mark.parametrize("rows", [X, da.from_array(X, (1500, 5))], ids=["restarts", "rows"])
def test_ctrl_c_frees_the_cluster(client, rows):
    once_busy(
        client,
        lambda: (
            signal.raise_signal(signal.SIGINT)
            if sys.platform == "win32"
            else os.kill(os.getpid(), signal.SIGINT)
        ),
    )
    with pytest.raises(KeyboardInterrupt) as kept:
        fc.kmeans(rows, 30, n_init=100_000, client=client)
    wait_until(lambda: held(client) == 0)
    assert kept.traceback


def test_a_missing_extra_or_a_wrong_client_is_explained(monkeypatch):
    with pytest.raises(TypeError, match=r"distributed\.Client"):
        fc.kmeans(X, 2, client="somewhere")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[dask\]"'):
        fc.kmeans(X, 2, client=object())


def test_features_and_mfcc_map_over_partitions(tmp_path):
    import dask.bag
    import soundfile

    paths = [tmp_path / f"{i}.wav" for i in range(7)]
    for i, path in enumerate(paths):
        soundfile.write(path, X[: 2000 + 300 * i, 0] / 30, 8000)
    with dask.config.set(scheduler="threads"):
        bag = dask.bag.from_sequence(paths, npartitions=4).filter(lambda path: path.stem > "1")
        rows = fc.map_features(fc.map_mfcc(bag), fc.stretch, interval=10)
    local = fc.stretch([fc.mfcc(*fc.read_audio(path)) for path in paths[2:]], interval=10)
    np.testing.assert_array_equal(rows.compute(), local)


def test_an_estimator_with_a_client_clones_pickles_and_fits_blocks(client):
    model = clone(fc.KMeans(8, init=X[:8], client=client)).fit(da.from_array(X, (3000, 5)))
    assert model.client is client
    stored = pickle.loads(pickle.dumps(model.set_params(init="random")))
    np.testing.assert_array_equal(stored.predict(X), fc.KMeans(8, init=X[:8]).fit_predict(X))


@pytest.mark.parametrize("command", ["cluster {} -k 5", "bench restarts {} --restarts 4 --no-peer"])
def test_commands_take_a_scheduler(client, command, tmp_path, capsys):
    np.save(tmp_path / "rows.npy", X)
    words, inertias = [word.format(tmp_path / "rows.npy") for word in command.split()], []
    for extra in ([], ["--scheduler", client.scheduler.address]):
        wait_until(lambda: held(client) == 0)  # Freeing earlier work also counts as transitions.
        before = transitions(client)
        assert main([*words, "--json", *extra]) == 0
        assert (transitions(client) > before) == bool(extra)
        found = json.loads(capsys.readouterr().out)
        inertias.append(found.get("inertia") or found["results"][0]["refined_inertia"])
    wait_until(lambda: held(client) == 0)
    assert inertias[0] == inertias[1]


def test_an_estimator_transforms_and_scores_blocks_where_they_lie():
    rows, kept = da.from_array(X, (1000, 2)), X[:, 0] > 0
    model = fc.KMeans(4, init=X[:4]).fit(rows[rows[:, 0] > 0])
    np.testing.assert_allclose(model.transform(rows).compute(), model.transform(X))
    assert model.score(rows, sample_weight=kept) == pytest.approx(-model.inertia_)
