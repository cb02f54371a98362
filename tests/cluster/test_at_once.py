"""A short fit in one compiled call gives the bits of the same fit in steps."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastclust as fc
from fastclust._runtime import launch
from fastclust._runtime.arena import new_memory
from fastclust.cluster import at_once, restarts
from fastclust.cluster.at_once import fit_at_once
from fastclust.cluster.problem import Problem


def draw(seed):
    rng = np.random.default_rng(seed)
    n, d = int(rng.integers(30, 1500)), int(rng.choice([1, 3, 11, 12, 24, 70]))
    k, count = int(rng.choice([1, 2, 3, 7, 25])), int(rng.choice([1, 1, 3, 11]))
    X = (
        rng.normal(size=(n, d))
        + rng.choice([0, 3, 500]) * rng.normal(size=(4, d))[np.arange(n) % 4]
    )
    X = (X * rng.choice([1, 1e-9, 1e9])).astype([np.float32, np.float64][rng.integers(2)])
    starts = X[rng.integers(n, size=(count, k))]
    starts[rng.random((count, k)) < 0.2] *= 50  # These fall empty.
    weights = rng.exponential(size=n) * (rng.random(n) < 0.9) * 1e5
    options = {
        "sample_weight": weights if seed % 4 == 0 else None,
        "metric": "cosine" if seed % 5 == 0 else "euclidean",
        "max_iter": int(rng.choice([1, 4, 40])),
        "n_threads": int(rng.integers(1, 4)),
    }
    return X, k, ["k-means++", "random", starts][seed % 3], count, options


def outcome(result):
    return (*result[:5], result.n_found)


@pytest.mark.parametrize("first", range(0, 240, 40))
def test_both_paths_give_the_same_bits(first, monkeypatch):
    monkeypatch.setattr(restarts, "fit_at_once", lambda *_: None)
    n_taken = 0
    for seed in range(first, first + 40):
        X, k, init, count, options = draw(seed)
        problem = Problem(X, k, **options)
        expected = restarts.run_restarts(problem, k, init=init, n_init=count, seed=seed)
        init, _ = restarts._check_init(problem, k, init, count)
        if result := fit_at_once(Problem(X, k, **options), k, init, count, seed):
            np.testing.assert_equal(outcome(result), outcome(expected), err_msg=str(seed))
            n_taken += 1
    assert n_taken >= 30


@pytest.mark.parametrize("init", ["k-means++", "random", "given"])
@pytest.mark.parametrize("size", [1, 1e-200, 1e200])
def test_teams_that_share_the_restarts_keep_the_first_best(size, init):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(900, 6)) + 9 * np.eye(6)[np.arange(900) % 6]) * size
    init = X[rng.integers(900, size=(47, 6))] if init == "given" else init
    assert at_once._ways((*X.shape, 8, False), 6, 47, 30, 5)[0].n_teams > 2
    one, five = (
        fit_at_once(Problem(X, 6, max_iter=30, n_threads=n), 6, init, 47, 0) for n in (1, 5)
    )
    np.testing.assert_equal(outcome(five), outcome(one))
    assert five.profile.skipped == pytest.approx(one.profile.skipped)


def test_a_long_job_is_declined_before_anything_is_allocated():
    assert fit_at_once(Problem(np.eye(1000), 1000), 1000, "random", 10**8, 0) is None


@pytest.mark.parametrize("odd", [np.nan, np.inf, 1e200])
def test_unusual_rows_are_left_with_their_start_untouched(odd):
    X = np.random.default_rng(0).normal(size=(5000, 5))
    X[1, 2] = odd
    start = X[None, 2:5].copy()
    assert fit_at_once(Problem(X, 3), 3, start, 1, 0) is None
    np.testing.assert_array_equal(start[0], X[2:5])


@pytest.mark.filterwarnings("ignore:Number of distinct")
@pytest.mark.parametrize("seed", range(12))
def test_the_size_and_contents_of_the_arena_change_nothing(seed, monkeypatch):
    X, k, init, count, options = draw(seed)

    def fit():
        result = fc.kmeans(X, k, init=init, n_init=count, random_state=0, **options)
        return *outcome(result), fc.assign(X, result.centers)

    expected = fit()
    for n_bytes in (0, 5000, 2**22):
        memory = new_memory(n_bytes)
        memory[:] = np.random.default_rng(seed).integers(-(2**63), 2**63, memory.size)
        monkeypatch.setattr(launch, "_memories", [memory])
        np.testing.assert_equal(fit(), expected)


def test_fits_on_several_threads_share_no_memory():
    def fit(seed):
        X, k, _, _, options = draw(seed % 20)
        return outcome(fc.kmeans(X, k, random_state=0, **options))

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(fit, range(200))), [*map(fit, range(20))] * 10)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [3, 40])
def test_an_empty_cluster_takes_the_farthest_of_rows_beyond_their_bounds(d, dtype):
    X = np.random.default_rng(0).normal(size=(500, d)).astype(dtype)
    X[101, 0], X[403, 1] = 1e30, 2e30
    result = fc.kmeans(X, 2, init=X[[0, 0]], max_iter=1)
    np.testing.assert_array_equal(result.centers[1], X[403])


def test_the_cores_are_counted_only_for_a_fit_that_could_use_them(monkeypatch):
    asked = []
    monkeypatch.setattr("fastclust.cluster.problem.thread_count", lambda n: asked.append(n) or 2)
    X = np.random.default_rng(0).normal(size=(4000, 20))
    fc.kmeans(X[:100], 3, random_state=0)
    assert asked == []
    fc.kmeans(X, 30, random_state=0)
    assert asked == [None]
