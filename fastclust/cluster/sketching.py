"""Deciding whether a job pays for a `sketch`, and along how many directions. No result changes."""

from typing import Any, NamedTuple

import numpy as np

from fastclust.cluster.matrix import Dense, Matrix
from fastclust.cluster.screens import Integer
from fastclust.cluster.sketch import MOST_DIRECTIONS, Sketch, new_sketch
from fastclust.cluster.state import Rows
from fastclust.cluster.subspace import Subspace

#: A job with fewer in one sweep of each restart is not worth asking about.
LEAST_PRODUCTS = 2e7
_COUNTS = np.arange(15, MOST_DIRECTIONS + 1, 8)  # of directions; the rest fills their last word
_USUAL_REST = 0.2  # beyond as many directions as the rows' effective rank
_WORTHWHILE = 0.8
_MOST_COLUMNS, _MOST_SAMPLED_VALUES = 2**14, 2**22  # Ctrl-C waits while directions are found.
_WORTH_PROBING = 600_000  # distances for each thread, so that a look in vain costs little
#: The usual work, as so many sweeps in which nothing is skipped.
_SWEEPS_IN_RUN, _SWEEPS_IN_SEEDING = 4, 6


def sweeps_in_run(init: Any, max_iter: int) -> int:
    greedy = isinstance(init, str) and init == "k-means++"
    return min(max_iter + 1, _SWEEPS_IN_RUN) + _SWEEPS_IN_SEEDING * greedy


class Job(NamedTuple):
    """What a sketch would serve. Costs are shares of its time without one, fitted to timings."""

    n_rows: int
    n_columns: int
    n_clusters: int
    n_runs: int
    n_sweeps: int  # in each
    n_threads: int
    overhead: int = 0  # what else a sketch costs each row, in distances

    @property
    def distances(self) -> int:
        return self.n_rows * self.n_clusters * self.n_runs * self.n_sweeps

    def n_sampled(self, count: int) -> int:
        """The rows from which to find so many directions, in a 25th of the time if that will do."""
        affordable = self.distances // (150 * self.n_threads * count)
        useful = min(affordable, 32 * count, _MOST_SAMPLED_VALUES // self.n_columns)
        return min(max(useful, 6 * count), self.n_rows)

    def finding(self, count: int) -> float:
        """One thread finds the directions while the others wait."""
        return 6 * self.n_sampled(count) * count * self.n_threads / self.distances

    def using(self, count: Any, rest: Any) -> Any:
        """`rest` is the share of a row's squared size that the directions miss."""
        for_each_row = (
            self.overhead + 1 + 1000 / self.n_columns + count / (self.n_runs * self.n_sweeps)
        )
        return (count + 24) / self.n_columns + 1.25 * rest + for_each_row / self.n_clusters

    def could_pay(self, rank: float) -> bool:
        """Well parted clusters have a rank near their number, and too short a run to gain."""
        if rank > min(MOST_DIRECTIONS, self.n_rows / 16, self.n_clusters * self.n_runs / 2):
            return False
        count = max(int(rank), _COUNTS.item(0))
        return bool(self.using(count, _USUAL_REST) + self.finding(count) < _WORTHWHILE)


def find_directions(matrix: Dense, job: Job) -> np.ndarray | None:
    """The directions to sketch along, if any should pay. The cheaper tests come first."""
    if job.distances < _WORTH_PROBING * job.n_threads or job.n_columns > _MOST_COLUMNS:
        return None
    if not job.could_pay(_COUNTS.item(0)):
        return None
    subspace = Subspace(matrix)
    if not (subspace.suits_integers and job.could_pay(rank := subspace.effective_rank())):
        return None
    counts = _COUNTS[(2 * rank + 16 >= _COUNTS) & (job.using(_COUNTS, 0) < _WORTHWHILE)]
    directions, rests = subspace.directions(counts.item(-1), job.n_sampled(counts.item(-1)))
    costs = job.using(counts, rests[counts - 1])
    best = counts[np.argmin(costs + rests[counts - 1] / 2)]  # Too few cost more than too many.
    return directions[:best] if costs.min() < _WORTHWHILE else None


class Sketcher:
    """One matrix's sketch, made for the first job that pays for it, and kept for later ones."""

    def __init__(self) -> None:
        self._directions: np.ndarray | None = None
        self._sketch: Sketch | None = None
        self._weighed = Job(0, 0, 0, 0, 0, 0)

    def directions_for(self, matrix: Matrix, job: Job) -> np.ndarray | None:
        """After a refusal, it looks again only for a far larger job."""
        larger = job.distances > 2 * self._weighed.distances
        if self._directions is None and larger and isinstance(matrix, Dense):
            self._weighed, self._directions = job, find_directions(matrix, job)
        return self._directions if 2 * job.n_clusters >= self._weighed.n_clusters else None

    def rows_for(self, rows: Rows, job: Job) -> Rows:
        """The rows, with a sketch if that pays."""
        matrix, screen = rows.matrix, rows.screen
        if not (isinstance(screen, Integer) and isinstance(matrix, Dense)):
            return rows
        if (directions := self.directions_for(matrix, job)) is None:
            return rows
        self._sketch = self._sketch or new_sketch(screen, matrix, directions, job.n_threads)
        return rows._replace(sketch=self._sketch)
