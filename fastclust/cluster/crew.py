"""A team of threads with the memory it needs to seed and run restarts, one batch at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust._runtime.team import cancel, new_team
from fastclust._runtime.threads import run_together
from fastclust.cluster.distances import own_squares
from fastclust.cluster.lloyd import INERTIA_BLOCK, Batch, Best, Member, Rows, Update, lloyd
from fastclust.cluster.plan import Plan
from fastclust.cluster.relocation import fill_empty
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
        self.members = [
            Member(
                self.team,
                number,
                new_scratch(rows.screen, self.bounds, plan.block),
                np.zeros(16, np.int64),
            )
            for number in range(size)
        ]

    def cancel(self) -> None:
        cancel(self.team)

    def _together(self, work: Callable[[Member], Any], cycles: float) -> Any:
        if len(self.members) == 1 and cycles < _PATIENCE:
            return work(self.members[0])
        results = []
        run_together(
            lambda number: results.append(work(self.members[number])),
            len(self.members),
            self.cancel,
            watch=cycles >= _PATIENCE,
        )
        return results[0]

    def seed(self, method: str, seed: int, restarts: range) -> np.ndarray:
        """The (restarts, clusters) rows at which to start."""
        rows = self.rows
        chosen = np.zeros((len(restarts), self.centers.index.size), np.int64)
        if method == "random":
            urn = new_urn(rows.matrix.n_rows, rows.weights if rows.weights.size else None)
            seed_at_random(urn, seed, restarts.start, chosen)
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
        rows, state = self.rows, (self.centers, self.bounds, self.update, self.best)
        cycles = batch.inertia.size * (batch.max_iter + 1) * self.plan.cycles
        resume = (0, 0, False)
        while True:
            restart, iteration = self._together(
                lambda m, at=resume: lloyd(rows, state, m, batch, at), cycles
            )
            if iteration == 0:
                return
            exact, slots = self.centers.exact[:, : rows.matrix.n_columns], self.bounds.slots
            squares = own_squares(rows.matrix, exact, slots, len(self.members))
            resume = (
                restart,
                iteration,
                not fill_empty(rows, self.centers, self.update, slots, squares),
            )
