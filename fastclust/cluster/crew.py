"""A team of threads with the memory it needs to seed and run restarts, one batch at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust._runtime.team import cancel, new_team
from fastclust._runtime.threads import run_together
from fastclust.cluster.distances import own_squares
from fastclust.cluster.grouping import group_orders
from fastclust.cluster.lloyd import INERTIA_BLOCK, Batch, Best, Member, Rows, Update, lloyd
from fastclust.cluster.plan import Plan
from fastclust.cluster.relocation import farthest_of, fill_empty
from fastclust.cluster.sampling import new_urn
from fastclust.cluster.screens import new_centers
from fastclust.cluster.seeding import new_trials, seed_at_random, seed_greedily
from fastclust.cluster.sums import new_sums
from fastclust.cluster.sweep import new_bounds, new_scratch

#: A kernel that may run for more cycles than this is watched from another thread, for Ctrl-C.
_PATIENCE = 5e8


class Crew:
    """`best` holds the labels of the best restart that this crew has run."""

    def __init__(
        self, rows: Rows, grid: np.ndarray, n_clusters: int, plan: Plan, *, once: bool
    ) -> None:
        n_rows, size = rows.matrix.n_rows, plan.team_size
        self.rows, self.plan, self.team = rows, plan, new_team(size)
        self.centers = new_centers(rows.screen, n_clusters)
        self.bounds = new_bounds(n_rows, self.centers, plan.group_bits)
        targets = np.zeros(self.centers.exact.shape)
        self.update = Update(
            new_sums(grid, n_clusters, size), targets, np.empty(n_clusters), np.empty(n_clusters)
        )
        labels = self.bounds.slots[:n_rows] if once else np.empty(n_rows, np.int32)
        self.best = Best(
            labels, np.empty(n_clusters, np.bool_), np.empty(-(-n_rows // INERTIA_BLOCK) + 1)
        )
        self.best.partials[-1] = np.inf
        self._tallies = np.zeros((size, 16), np.int64)
        self.members = [
            Member(
                self.team,
                number,
                new_scratch(rows.screen, self.bounds, plan.block),
                self._tallies[number],
            )
            for number in range(size)
        ]

    def cancel(self) -> None:
        cancel(self.team)

    def _together(
        self, work: Callable[[Member], Any], cycles: float, *, alone: bool = False
    ) -> Any:
        size = 1 if alone else len(self.members)
        if size == 1 and cycles < _PATIENCE:
            return work(self.members[0])
        results = []
        run_together(
            lambda number: results.append(work(self.members[number])),
            size,
            self.cancel,
            watch=cycles >= _PATIENCE,
        )
        return results[0]

    def seed(self, method: str, seed: int, restarts: range) -> np.ndarray:
        """The (restarts, clusters) rows at which to start."""
        rows = self.rows
        chosen = np.zeros((len(restarts), self.centers.numbers.size), np.int64)
        if method == "random":
            urn = new_urn(rows.matrix.n_rows, rows.weights if rows.weights.size else None)
            self._together(
                lambda m: seed_at_random(urn, m.team, seed, restarts.start, chosen),
                chosen.size * urn.totals.size,
                alone=True,
            )
            return chosen
        trials = new_trials(rows, chosen.shape[1])
        self._together(
            lambda m: seed_greedily(
                rows, trials, (m.team, m.number, m.scratch.buffer), seed, restarts.start, chosen
            ),
            50 * len(restarts) * self.plan.cycles,
        )
        return chosen

    def run(self, batch: Batch) -> None:
        """Run a batch, stepping in whenever a cluster falls empty."""
        rows, slots = self.rows, self.bounds.slots
        restart, iteration = self._lloyd(batch, (0, 0, False))
        while iteration > 0:
            exact = self.centers.exact[:, : rows.matrix.n_columns]
            squares = own_squares(rows.matrix, exact, slots, len(self.members))
            if rows.weights.size:
                squares[rows.weights == 0] = 0
            far = farthest_of(squares, int(np.count_nonzero(self.update.masses <= 0)))
            filled = fill_empty(rows, self.centers, self.update, far, slots[far], squares[far])
            restart, iteration = self._lloyd(batch, (restart, iteration, not filled))

    def step(self, centers: np.ndarray, *, first: bool, last: bool) -> float:
        """One turn of the loop from `centers`, for rows that are only part of a problem.

        Returns the inertia after the `last` turn. Until then, `update` holds the sums.
        """
        if first:
            self._stepped = new_batch(self, centers[None].copy(), 0 if last else 2, -1.0)
        else:
            self.update.targets[:, : centers.shape[1]] = centers[self.centers.numbers]
            self.update.shifts[:] = np.inf
        self._lloyd(self._stepped._replace(pause=True), (0, int(not first), last))
        return float(self._stepped.inertia[0]) if last else 0.0

    def _lloyd(self, batch: Batch, resume: tuple[int, int, bool]) -> tuple[int, int]:
        state = (self.centers, self.bounds, self.update, self.best)
        sweeps = 1 if batch.pause else batch.inertia.size * (batch.max_iter + 1)
        return self._together(
            lambda member: lloyd(self.rows, state, member, batch, resume), sweeps * self.plan.cycles
        )

    def take_tally(self) -> np.ndarray:
        """What the members have counted since this was last asked."""
        counts = np.add.reduce(self._tallies)
        self._tallies.fill(0)
        return counts


def new_batch(crew: Crew, starts: np.ndarray, max_iter: int, threshold: float) -> Batch:
    """A batch that will overwrite `starts` with its results."""
    orders = group_orders(starts, crew.plan.group_bits, crew.rows.screen.frame.scale)
    inertia, n_iter = np.empty(len(starts)), np.empty(len(starts), np.int64)
    return Batch(starts, orders, inertia, n_iter, max_iter, threshold, False)
