import numpy as np
import pytest

from fastclust.cluster import plan
from fastclust.cluster.screens import Direct, InPlace, Integer, Scattered


def planned(n, d, k, n_init, n_threads, kind=Integer):
    return plan.for_fit(plan.Shape(kind, n, d, n * d, 4), k, n_init, n_threads)


@pytest.mark.parametrize("kind", [Direct, InPlace, Integer])
def test_every_plan_keeps_to_its_threads_and_restarts(kind):
    rng = np.random.default_rng(0)
    for sizes in np.exp(rng.random((300, 5)) * np.log([5e6, 2000, 4096, 1e5, 1024])):
        n, d, k, n_init, n_threads = map(int, sizes)
        way = planned(n, d, min(k, n), n_init, n_threads, kind)
        assert 1 <= way.n_teams <= n_init
        assert 1 <= way.n_teams * way.team_size <= n_threads
        assert 1 <= way.batch <= n_init


def test_restarts_get_more_teams_as_they_grow_in_number():
    teams = [planned(400, 80, 40, n_init, 16).n_teams for n_init in (3, 10, 100, 10_000)]
    assert teams == sorted(teams)
    assert (teams[0], teams[-1]) == (1, 16)


def test_blocks_shrink_with_the_work_in_a_row_and_not_with_empty_columns():
    assert planned(10**6, 1000, 10**5, 1, 1).block < planned(10**6, 1000, 10, 1, 1).block / 4
    narrow, wide = (plan.Shape(Scattered, 10**5, d, 10**7, 4) for d in (1000, 10**6))
    assert wide.block(1000, 1) == narrow.block(1000, 1)


def test_sums_are_shared_where_clusters_are_many_or_memory_is_short():
    assert planned(50_000, 384, 512, 1, 16).deferred
    assert not planned(200_000, 1200, 10, 1, 64).deferred
    assert planned(2000, 100_000, 10, 1, 16).deferred


@pytest.mark.parametrize("kind", [Direct, InPlace, Integer])
def test_a_short_fit_with_no_use_for_two_threads_has_none_for_more(kind):
    rng = np.random.default_rng(0)
    for sizes in np.exp(rng.random((1000, 4)) * np.log([5000, 200, 100, 50])):
        n, d, k, n_init = map(int, sizes)
        shape = plan.Shape(kind, n, d, n * d, 4)
        two, many = (plan.for_fit(shape, min(k, n), n_init, count, True) for count in (2, 64))
        assert two.n_teams * two.team_size > 1 or many == two
