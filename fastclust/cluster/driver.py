"""The kernel that runs a modest fit from its rows to its result.

It lays out what a `Problem` and its `Crew` would, and launches the same kernels. It leaves to them
anything unusual in the rows, and so every error.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import boolean, int64

from fastclust._runtime.arena import Arena, copy_into, empty, mark, new_arena, release, zeros
from fastclust._runtime.jit import for_each_kind, inline
from fastclust._runtime.linking import linked
from fastclust._runtime.mailbox import mailbox_for
from fastclust._runtime.team import Seat, size_of, ticks
from fastclust.cluster import plan
from fastclust.cluster.distances import to_own
from fastclust.cluster.framing import try_frame
from fastclust.cluster.grouping import group_orders
from fastclust.cluster.lloyd import lloyd
from fastclust.cluster.matrix import Dense
from fastclust.cluster.packing import conclude, new_chunks, pack_and_survey, suits
from fastclust.cluster.problem import inertia_exponent
from fastclust.cluster.relocation import fill_empty, sole_farthest
from fastclust.cluster.rules import threshold_for
from fastclust.cluster.sampling import new_urn
from fastclust.cluster.screens import TYPICAL, Direct, InPlace, Integer, new_buffer, new_screen
from fastclust.cluster.seeding import new_trials, seed_at_random, seed_greedily
from fastclust.cluster.state import (
    ASSIGNMENT,
    ITERATION,
    MEASURED,
    POSSIBLE,
    RESTART,
    SEEDING,
    TALLY_SIZE,
    UPDATE,
    Batch,
    Best,
    Resume,
    Rows,
    new_member,
    new_state,
)
from fastclust.cluster.sums import count_empty, grid_for

GIVEN, RANDOM, GREEDY = range(3)
UNUSUAL, UNSUITED = -1, -2
_NO_REPORT = (0.0, 0, 0), (0, 0, 0, 0, 0)

_pack, _lloyd, _to_own = linked(pack_and_survey), linked(lloyd), linked(to_own)
_seed_at_random, _seed_greedily = linked(seed_at_random), linked(seed_greedily)
_fill_empty, _sole_farthest = linked(fill_empty, boolean), linked(sole_farthest, int64)


@inline
def _pack_all(team: np.ndarray, screen: Any, matrix: Dense, work: Any, arena: Arena) -> None:
    (grain, chunks), marked = work, mark(arena)
    for number in range(min(size_of(team), len(chunks)) - 1, -1, -1):
        own = Seat(team, number), screen, matrix, grain, chunks, new_buffer(screen, arena)
        _pack(mailbox_for(team, number, arena), own)
    release(arena, marked)


@inline
def _seed(
    team: np.ndarray, rows: Rows, method: int, key: Any, out: np.ndarray, arena: Arena
) -> None:
    (count, k, _), marked = out.shape, mark(arena)
    urn = new_urn(rows.matrix.n_rows, rows.weights, arena)
    chosen = zeros((count, k), np.int64, arena)
    if method == RANDOM:
        _seed_at_random(mailbox_for(team, 0, arena), (Seat(team, 0), urn, key, chosen))
    else:
        trials = new_trials(rows, urn, k, arena)
        for number in range(size_of(team) - 1, -1, -1):
            own = Seat(team, number), rows, trials, new_buffer(rows.screen, arena)
            _seed_greedily(mailbox_for(team, number, arena), (*own, key, chosen))
    for restart in range(count):
        for index in range(k):
            copy_into(out[restart, index], rows.matrix.values[chosen[restart, index]])
    release(arena, marked)


@inline
def _report(kept: Best, batch: Batch, tallies: np.ndarray, exponent: int, first: int) -> Any:
    """Give the inertias their true scale, and return two tuples.

    One is the best restart's scaled inertia, its number, and its clusters that hold rows. The other
    is a `Tally`, in ticks.
    """
    best, n_found, used = 0, 0, kept.used
    for restart in range(batch.inertia.size):
        best = restart if batch.inertia[restart] < batch.inertia[best] else best
    least = batch.inertia[best]
    for restart in range(batch.inertia.size):
        batch.inertia[restart] = math.ldexp(batch.inertia[restart], exponent)
    for index in range(used.size):
        n_found += used[index]
    totals = tallies[0]
    for number in range(1, len(tallies)):
        totals[MEASURED] += tallies[number, MEASURED]
        totals[POSSIBLE] += tallies[number, POSSIBLE]
    phases = totals[SEEDING], totals[ASSIGNMENT], totals[UPDATE]
    return (least, first + best, n_found), (*phases, totals[MEASURED], totals[POSSIBLE])


def _driver(kind: Any) -> Callable[..., Any]:
    def fit(
        team: np.ndarray,
        memory: np.ndarray,
        values: np.ndarray,
        weighing: Any,
        settings: Any,
        plan_fields: Any,
        out: Any,
        farthest: np.ndarray,
    ) -> Any:
        """Returns a status, then the `_report` if that is 0.

        The status is `UNSUITED` if another screen should be tried, `UNUSUAL`, or how many clusters
        are empty. For empty ones, call it again with the `farthest` by `squares`.
        """
        (weights, weight_exponent, lightest), strategy = weighing, plan.Plan(*plan_fields)
        method, key, max_iter, tol, spherical = settings
        centers, inertia, n_iter, labels, squares = out
        arena, spare = new_arena(memory, farthest.size == 0), Arena(memory, True)
        n, k, single = len(values), centers.shape[1], values.itemsize == 4

        matrix = Dense(values, n, values.shape[1], 1.0)
        promising, offset, scale = try_frame(matrix, kind, values, TYPICAL, arena)
        if not promising:
            return UNSUITED, _NO_REPORT
        matrix = Dense(values, n, values.shape[1], scale)
        screen = new_screen(kind, matrix, offset, scale, n, arena)
        grain, chunks = new_chunks(screen, matrix, arena)
        tallies = zeros((size_of(team), TALLY_SIZE), np.int64, arena)
        if arena.fresh:
            _pack_all(team, screen, matrix, (grain, chunks), arena)
        matrix, survey, peak = conclude(screen, matrix, chunks, arena)
        if not suits(screen, scale, survey, peak):
            return UNUSUAL, _NO_REPORT
        rows = Rows(matrix, screen, weights, spherical, single, survey.spread, None)

        if method != GIVEN and arena.fresh:
            began = ticks()
            _seed(team, rows, method, key, centers, arena)
            tallies[0, SEEDING] = ticks() - began
        grid = grid_for(survey, n, single, lightest, arena)
        state = new_state(rows, grid, k, strategy, labels, arena)
        orders = group_orders(centers, strategy, screen.frame.scale, arena)
        threshold = threshold_for(tol, survey.variance, matrix.scale, spherical)
        batch = Batch(centers, orders, inertia, n_iter, max_iter, threshold, False)

        (placed, bounds, update, best), stop = state, False
        exact, slots, found = placed.exact, bounds.slots, empty((1,), np.int64, arena)
        moves, marked = empty((3, k), np.int32, arena), mark(arena)
        while True:
            if farthest.size:
                stop = not _fill_empty(rows, placed, update, (farthest, slots, squares), moves)
            resume = Resume(tallies[0, RESTART], tallies[0, ITERATION], stop)
            for number in range(size_of(team) - 1, -1, -1):
                seat = Seat(team, number)
                member = new_member(seat, rows, bounds, strategy.block, tallies[number], spare)
                _lloyd(mailbox_for(team, number, spare), (member, rows, state, batch, resume))
            if tallies[0, ITERATION] == 0:
                exponent = inertia_exponent(matrix.scale, weight_exponent, spherical)
                return 0, _report(best, batch, tallies, exponent, key[1])

            n_empty, farthest = count_empty(update.sums), found
            alone = n_empty == 1 and weights.size == 0
            found[0] = _sole_farthest(rows, exact, bounds, squares) if alone else -1
            if found[0] < 0:
                for number in range(size_of(team) - 1, -1, -1):
                    own_squares = Seat(team, number), matrix, exact, slots, strategy.block, squares
                    _to_own(mailbox_for(team, number, spare), own_squares)
                return n_empty, _NO_REPORT
            release(arena, marked)

    return fit


DRIVERS = for_each_kind((Direct, InPlace, Integer), _driver)
