"""Running many restarts over threads, and keeping the best."""

import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime.progress import progress_bar
from fastclust._runtime.threads import share_ranges
from fastclust.cluster import plan, rules
from fastclust.cluster.crew import Crew
from fastclust.cluster.lloyd import ASSIGNMENT, MEASURED, SWEEPS, UPDATE
from fastclust.cluster.problem import Problem

#: Every restart's centres are kept while they fit in this many bytes.
CENTERS_BUDGET = 2**28
_ROUND_BYTES = 2**25
_BATCH_BYTES = 2**20
_BATCH_CYCLES = 1e6


class Restarts(NamedTuple):
    """Every restart's outcome, in order. `centers` is None past `CENTERS_BUDGET`."""

    centers: np.ndarray | None
    inertia: np.ndarray
    n_iter: np.ndarray


class Profile(NamedTuple):
    """The restarts' wall time by phase, in seconds, and the share of distances that bounds saved."""

    seeding: float
    assignment: float
    update: float
    skipped: float


class KMeansResult(NamedTuple):
    """The best restart, and a record of them all."""

    centers: np.ndarray
    labels: np.ndarray
    inertia: float
    n_iter: int
    restarts: Restarts
    profile: Profile


class _Runner:
    """One crew's share of the restarts."""

    def __init__(self, problem: Problem, crew: Crew, init: str | np.ndarray, seed: int) -> None:
        self.problem, self.crew, self.init, self.seed = problem, crew, init, seed
        self.best: tuple[float, int, np.ndarray] | None = None
        self.seeding = self.running = 0.0

    def run(self, restarts: range, inertia: np.ndarray, n_iter: np.ndarray) -> np.ndarray:
        """Fill these restarts' entries in `inertia` and `n_iter`, and return their centres."""
        problem, part, began = (
            self.problem,
            slice(restarts.start, restarts.stop),
            time.perf_counter(),
        )
        if isinstance(self.init, str):
            starts = problem.take(self.crew.seed(self.init, self.seed, restarts))
        else:
            starts = self.init[part]
        seeded = time.perf_counter()
        batch = problem.new_batch(starts, self.crew.plan.group_bits, problem.max_iter, problem.tol)
        self.crew.run(batch)
        inertia[part], n_iter[part] = batch.inertia, batch.n_iter
        i = int(batch.inertia.argmin())
        if self.best is None or batch.inertia[i] < self.best[0]:
            self.best = (batch.inertia[i], restarts[i], starts[i].astype(problem.dtype))
        self.seeding += seeded - began
        self.running += time.perf_counter() - seeded
        return starts


def run_restarts(
    problem: Problem,
    n_clusters: int,
    *,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    seed: int = 0,
    progress: bool = False,
    on_batch: Callable[[int, np.ndarray, np.ndarray], object] | None = None,
) -> KMeansResult:
    """Run K-means from many starts. Restart i depends only on `seed` and i.

    ``on_batch(first_index, centers, inertia)`` sees every restart, in order.
    """
    k, d = rules.check_clusters(n_clusters, problem.n_rows), problem.n_columns
    init, count = _check_init(problem, k, init, n_init)
    strategy = plan.for_fit(problem.rows.matrix, k, count, problem.n_threads)
    runners = [
        _Runner(problem, Crew(problem.rows, problem.grid, k, strategy, once=count == 1), init, seed)
        for _ in range(strategy.n_teams)
    ]
    inertia, n_iter = np.empty(count), np.empty(count, np.int64)
    keep = count * k * d * problem.dtype.itemsize <= CENTERS_BUDGET
    round_size = count if keep else max(_ROUND_BYTES // (8 * k * d), len(runners))
    share = count / (4 * len(runners)) if len(runners) > 1 else count
    batch_size = max(
        1, int(min(_BATCH_CYCLES / strategy.cycles, _BATCH_BYTES / (8 * k * d), share))
    )

    def cancel() -> None:
        for runner in runners:
            runner.crew.cancel()

    with progress_bar(count, "restarts", progress) as bar:
        for first in range(0, count, round_size):
            restarts = range(first, min(first + round_size, count))
            centers = np.empty((len(restarts), k, d), problem.dtype)

            def work(
                member: int,
                start: int,
                stop: int,
                restarts: range = restarts,
                centers: Any = centers,
            ) -> None:
                centers[start:stop] = runners[member].run(restarts[start:stop], inertia, n_iter)
                bar.update(stop - start)

            share_ranges(work, len(restarts), len(runners), batch_size, cancel)
            if on_batch:
                on_batch(first, centers, problem.true_inertia(inertia[first : restarts.stop]))

    (_, index, best), crew = min(
        ((r.best, r.crew) for r in runners if r.best), key=lambda x: x[0][:2]
    )
    rules.warn_if_few(np.count_nonzero(crew.best.used), k)
    record = Restarts(centers if keep else None, problem.true_inertia(inertia), n_iter)
    profile = _profile(runners, problem.n_rows * k)
    return KMeansResult(
        best, crew.best.labels, float(record.inertia[index]), int(n_iter[index]), record, profile
    )


def _check_init(problem: Problem, k: int, init: Any, n_init: int | str) -> tuple[Any, int]:
    if isinstance(init, str):
        return init, rules.restart_count(init, n_init)
    starts = problem.check_starts(init)
    if starts.shape[1] != k:
        raise ValueError(f"init holds {starts.shape[1]} centres, but n_clusters is {k}")
    if n_init != "auto" and rules.check_count("n_init", n_init) != len(starts):
        message = f"n_init={n_init} is ignored: init holds the starts of {len(starts)} restart(s)"
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    return starts, len(starts)


def _profile(runners: list[_Runner], distances_per_sweep: int) -> Profile:
    tally = sum(member.tally for runner in runners for member in runner.crew.members).tolist()
    running = sum(runner.running for runner in runners) / len(runners)
    assignment = running * tally[ASSIGNMENT] / max(tally[ASSIGNMENT] + tally[UPDATE], 1)
    sweeps = tally[SWEEPS] / len(runners[0].crew.members)
    seeding = sum(runner.seeding for runner in runners) / len(runners)
    return Profile(
        seeding,
        assignment,
        running - assignment,
        1 - tally[MEASURED] / (sweeps * distances_per_sweep),
    )
