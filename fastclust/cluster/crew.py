"""A team of threads with the memory it needs to seed and run restarts, one batch at a time."""

import sys
import time

import numpy as np

from fastclust._runtime.arena import HEAP
from fastclust._runtime.launch import run_team
from fastclust._runtime.team import Seat, cancel, new_team
from fastclust.cluster.distances import own_squares
from fastclust.cluster.grouping import group_orders
from fastclust.cluster.lloyd import lloyd
from fastclust.cluster.moving import LEAST_SHIFT
from fastclust.cluster.plan import Plan
from fastclust.cluster.relocation import farthest_of, fill_empty
from fastclust.cluster.sampling import new_urn
from fastclust.cluster.seeding import new_trials, seed_at_random, seed_greedily
from fastclust.cluster.spans import Tally
from fastclust.cluster.state import (
    ASSIGNMENT,
    ITERATION,
    MEASURED,
    POSSIBLE,
    RESTART,
    TALLY_SIZE,
    UPDATE,
    Batch,
    Resume,
    Rows,
    new_member,
    new_state,
)
from fastclust.cluster.sums import count_empty


class Crew:
    """`best` holds the labels of the best restart that this crew has run."""

    def __init__(
        self, rows: Rows, grid: np.ndarray, n_clusters: int, plan: Plan, *, many: bool = False
    ) -> None:
        """Unless it is to run `many` restarts, its labels take the place of its bounds' slots."""
        self.rows, self.plan, self.team = rows, plan, new_team(plan.team_size)
        labels = np.empty(rows.matrix.n_rows * many, np.int32)
        state = new_state(rows, grid, n_clusters, plan, labels, HEAP)
        self.centers, self.bounds, self.update, self.best = state
        self._tallies = np.zeros((plan.team_size, TALLY_SIZE), np.int64)
        self.members = [
            new_member(Seat(self.team, number), rows, self.bounds, plan.block, tally, HEAP)
            for number, tally in enumerate(self._tallies)
        ]
        self._seeding = self._running = 0.0

    @property
    def n_found(self) -> int:
        """The clusters that hold rows in the best restart."""
        return int(np.count_nonzero(self.best.used))

    def cancel(self) -> None:
        cancel(self.team)

    def seed(self, method: str, seed: int, restarts: range) -> np.ndarray:
        """The (restarts, clusters) rows at which to start."""
        rows, key, began = self.rows, (seed, restarts.start), time.perf_counter()
        chosen = np.zeros((len(restarts), self.centers.numbers.size), np.int64)
        urn = new_urn(rows.matrix.n_rows, rows.weights)
        if method == "random":
            cycles = 8 * chosen.size * urn.totals.size + len(chosen) * urn.odds.size
            run_team(seed_at_random, [(Seat(self.team, 0), urn, key, chosen)], cycles)
        else:
            trials = new_trials(rows, urn, chosen.shape[1], HEAP)
            calls = [
                (Seat(self.team, member.number), rows, trials, member.scratch.buffer, key, chosen)
                for member in self.members
            ]
            run_team(seed_greedily, calls, 10 * len(restarts) * self.plan.worst)
        self._seeding += time.perf_counter() - began
        return chosen

    def run(self, starts: np.ndarray, max_iter: int, threshold: float) -> Batch:
        """Run from each of `starts`, which the results overwrite, filling clusters that empty."""
        rows, slots = self.rows, self.bounds.slots
        batch = self._new_batch(starts, max_iter, threshold)
        restart, iteration = self._lloyd(batch, Resume())
        while iteration > 0:
            exact = self.centers.exact[:, : rows.matrix.n_columns]
            squares = own_squares(rows.matrix, exact, slots, len(self.members))
            far = farthest_of(squares, count_empty(self.update.sums), rows.weights)
            moves = np.empty((3, len(exact)), np.int32)
            filled = fill_empty(rows, self.centers, self.update, (far, slots, squares), moves)
            restart, iteration = self._lloyd(batch, Resume(restart, iteration, stop=not filled))
        return batch

    def step(self, centers: np.ndarray, *, first: bool, last: bool) -> float:
        """One turn of the loop from `centers`, for rows that are only part of a problem.

        Returns the inertia after the `last` turn. Until then, `update` holds the sums.
        """
        if first:
            endless = self._new_batch(centers[None].copy(), sys.maxsize, -np.inf)
            self._stepped = endless._replace(pause=True)
        else:
            moved, exact = centers[self.centers.numbers], self.centers.exact[:, : centers.shape[1]]
            with np.errstate(over="ignore"):
                squares = np.square((moved - exact) * self.rows.matrix.scale).sum(axis=1)
            exact[:], self.update.shifts[:] = moved, np.maximum(squares, LEAST_SHIFT)
        self._lloyd(self._stepped, Resume(iteration=0 if first else 1, stop=last))
        return float(self._stepped.inertia[0]) if last else 0.0

    def label(self, centers: np.ndarray) -> np.ndarray:
        """Each row's nearest centre, under a plan that is not `ordered`."""
        self._lloyd(self._new_batch(centers[None], 0, 0.0)._replace(pause=True), Resume())
        return self.bounds.slots[: self.rows.matrix.n_rows]

    def _new_batch(self, starts: np.ndarray, max_iter: int, threshold: float) -> Batch:
        orders = group_orders(starts, self.plan, self.rows.screen.frame.scale, HEAP)
        inertia, n_iter = np.empty(len(starts)), np.empty(len(starts), np.int64)
        return Batch(starts, orders, inertia, n_iter, max_iter, threshold, False)

    def _lloyd(self, batch: Batch, resume: Resume) -> tuple[int, int]:
        state, began = (self.centers, self.bounds, self.update, self.best), time.perf_counter()
        cycles = self.plan.worst * (1 if batch.pause else batch.inertia.size * (batch.max_iter + 1))
        calls = [(member, self.rows, state, batch, resume) for member in self.members]
        run_team(lloyd, calls, cycles)
        self._running += time.perf_counter() - began
        tally = self.members[0].tally
        return tally.item(RESTART), tally.item(ITERATION)

    def take_tally(self) -> Tally:
        """What was counted since this was last asked. Ticks share the time among the phases."""
        counts = self._tallies.sum(axis=0).tolist()
        assignment = (
            self._running * counts[ASSIGNMENT] / max(counts[ASSIGNMENT] + counts[UPDATE], 1)
        )
        tally = Tally(
            self._seeding,
            assignment,
            self._running - assignment,
            counts[MEASURED],
            counts[POSSIBLE],
        )
        self._seeding = self._running = 0.0
        self._tallies.fill(0)
        return tally
