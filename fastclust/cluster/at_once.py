"""A fit in one compiled call for each team, unless it is so large that Python's share is small.

Teams take equal shares of the restarts, and each packs the rows for itself. So only a short fit
has several.
"""

import functools
import time
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime.launch import MOST_KEPT_BYTES, PATIENCE, drive, run_driver
from fastclust._runtime.threads import run_together
from fastclust.cluster import plan
from fastclust.cluster.driver import DRIVERS, GIVEN, GREEDY, RANDOM, UNSUITED, UNUSUAL
from fastclust.cluster.framing import best_in_place
from fastclust.cluster.matrix import Dense
from fastclust.cluster.problem import Problem
from fastclust.cluster.relocation import farthest_of
from fastclust.cluster.results import KMeansResult, Profile, Restarts
from fastclust.cluster.sketching import LEAST_PRODUCTS

_MOST_SHARED_VALUES = 2**20
_MOST_CENTER_VALUES = 2**19
_METHODS = {"random": RANDOM, "k-means++": GREEDY}
_NO_ROWS = np.empty(0, np.int64)


class _Way(NamedTuple):
    driver: Any
    n_teams: int
    team_size: int
    plan: tuple[Any, ...]  # the fields of a `Plan`, which are quicker to pass to a kernel
    cycles: float  # at worst
    n_bytes: int


@functools.lru_cache(256)
def _ways(
    rows: tuple[int, int, int, bool], k: int, count: int, max_iter: int, n_threads: int | None
) -> list[_Way] | None:
    """A way for each kind of screen, while they suit such a job.

    `rows` is their shape, a value's bytes, and `best_in_place`. Without `n_threads`, the result is
    None if a second thread would be of use.
    """
    if n_threads is None:
        with_two = _ways(rows, k, count, max_iter, 2) or []
        return with_two if all(way.n_teams * way.team_size == 1 for way in with_two) else None
    (n, d, itemsize, parted), ways = rows, []
    kinds = plan.screens_for_fit(n, d, itemsize, k, parted)
    for kind in kinds * (count * k * d <= _MOST_CENTER_VALUES):
        job = plan.Shape(kind, n, d, n * d, itemsize)
        way = plan.for_fit(job, k, count, n_threads, True)
        cycles = way.worst * -(-count // way.n_teams) * (max_iter + 1)
        n_bytes = plan.bytes_for(job, k, count, way)
        modest = n_bytes < MOST_KEPT_BYTES and way.worst <= PATIENCE
        short = cycles <= PATIENCE and n * d <= _MOST_SHARED_VALUES
        if not (modest and (way.n_teams == 1 or short)):
            break
        ways.append(_Way(DRIVERS[kind], way.n_teams, way.team_size, tuple(way), cycles, n_bytes))
    return ways


def fit_at_once(problem: Problem, k: int, init: Any, count: int, seed: int) -> KMeansResult | None:
    """What `run_restarts` gives, or None if this is no modest, ordinary job."""
    matrix, began = problem.matrix, time.perf_counter()
    if not isinstance(matrix, Dense):
        return None
    values, n, d, _ = matrix
    job = (n, d, values.itemsize, best_in_place(matrix, k)), k, count, problem.max_iter
    if not (ways := _ways(*job, problem.threads_asked) or _ways(*job, problem.n_threads)):
        return None
    if values.size * k * count > LEAST_PRODUCTS and problem.worth_sketching(k, init, count):
        return None
    centers = np.empty((count, k, problem.n_columns), values.dtype)
    out = centers, np.empty(count), np.empty(count, np.int64)
    for way in ways:
        if way.n_teams == 1:
            status, outcome = drive(
                _attempt, problem, way, init, (seed, 0), out, n_bytes=way.n_bytes
            )
        else:
            status, outcome = _share(problem, way, init, seed, out)
        if status == UNUSUAL:
            break
        if status != UNSUITED:
            (_, best, n_found), (seeding, assignment, update, measured, possible), labels = outcome
            tick = (time.perf_counter() - began) / (seeding + assignment + update or 1)
            return KMeansResult(
                centers[best].copy(),
                labels,
                out[1].item(best),
                out[2].item(best),
                Restarts(*out),
                Profile(seeding * tick, assignment * tick, update * tick, 1 - measured / possible),
                n_found,
            )
    return None


def _share(problem: Problem, way: _Way, init: Any, seed: int, out: Any) -> tuple[int, Any]:
    """An `_attempt` by several teams. They see the same rows, so their statuses agree."""
    n_teams, count = way.n_teams, len(out[0])
    attempts: list[Any] = [None] * n_teams

    def work(number: int) -> None:
        part = slice(count * number // n_teams, count * (number + 1) // n_teams)
        starts, own = init if isinstance(init, str) else init[part], [each[part] for each in out]
        attempts[number] = drive(_attempt, problem, way, starts, (seed, part.start), own)

    run_together(work, n_teams)
    statuses, outcomes = zip(*attempts, strict=True)
    best, _, labels = min(outcomes, key=lambda outcome: outcome[0])
    tally = map(sum, zip(*(outcome[1] for outcome in outcomes), strict=True))
    return statuses[0], (best, tally, labels)


def _attempt(
    memory: np.ndarray, problem: Problem, way: _Way, init: Any, key: tuple[int, int], out: Any
) -> tuple[int, Any]:
    """Run restarts into `out`. `key` is the seed, and the number of the first.

    Returns the driver's status, and its report followed by the best restart's labels.
    """
    values, n = problem.matrix.values, problem.n_rows
    if isinstance(init, str):
        method = _METHODS[init]
    else:
        method, out[0][...] = GIVEN, init
    weighing = problem.scaled_weights, problem.weight_exponent, problem.lightest
    settings = method, key, problem.max_iter, problem.tol, problem.metric == "cosine"
    labels, squares, farthest = np.empty(n, np.int32), np.empty(n), _NO_ROWS
    while True:
        arguments = values, weighing, settings, way.plan, (*out, labels, squares), farthest
        status, report = run_driver(memory, way.driver, way.team_size, way.cycles, arguments)
        if status <= 0:
            return status, (*report, labels)
        farthest = farthest_of(squares, status, problem.scaled_weights)
