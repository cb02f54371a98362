"""A short fit in one compiled call, since setting it up in Python would take longer than the fit.

The driver lays out what a `Problem` and its `Crew` would, and launches the same kernels. It leaves
to them anything unusual in the rows, and so every error.
"""

import functools
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import boolean

from fastclust._runtime.arena import Arena, copy_into, empty, mark, new_arena, release, zeros
from fastclust._runtime.jit import for_each_kind, inline
from fastclust._runtime.launch import PATIENCE, drive, run_driver
from fastclust._runtime.linking import linked
from fastclust._runtime.mailbox import mailbox_for
from fastclust._runtime.team import Seat, size_of, ticks
from fastclust.cluster import plan
from fastclust.cluster.distances import to_own
from fastclust.cluster.framing import try_frame
from fastclust.cluster.grouping import group_orders
from fastclust.cluster.lloyd import lloyd
from fastclust.cluster.matrix import Dense
from fastclust.cluster.packing import conclude, new_chunks, pack_and_survey, packer_count, suits
from fastclust.cluster.problem import Problem, inertia_exponent
from fastclust.cluster.relocation import farthest_of, fill_empty, sole_farthest
from fastclust.cluster.results import KMeansResult, Profile, Restarts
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

_MOST_VALUES = 2**20
_MOST_CENTER_VALUES = 2**17
_GIVEN, _RANDOM, _GREEDY = range(3)
_METHODS = {"random": _RANDOM, "k-means++": _GREEDY}
_NO_ROWS = np.empty(0, np.int64)
_UNUSUAL, _UNSUITED = -1, -2

_pack, _lloyd, _to_own = linked(pack_and_survey), linked(lloyd), linked(to_own)
_seed_at_random, _seed_greedily = linked(seed_at_random), linked(seed_greedily)
_fill_empty = linked(fill_empty, boolean)


@inline
def _pack_all(team: np.ndarray, screen: Any, matrix: Dense, work: Any, arena: Arena) -> None:
    (grain, chunks), marked = work, mark(arena)
    for number in range(packer_count(chunks, size_of(team)) - 1, -1, -1):
        own = Seat(team, number), screen, matrix, grain, chunks, new_buffer(screen, arena)
        _pack(mailbox_for(team, number, arena), own)
    release(arena, marked)


@inline
def _seed(
    team: np.ndarray, rows: Rows, method: int, seed: int, out: np.ndarray, arena: Arena
) -> None:
    (count, k, _), marked = out.shape, mark(arena)
    urn = new_urn(rows.matrix.n_rows, rows.weights, arena)
    chosen = zeros((count, k), np.int64, arena)
    if method == _RANDOM:
        _seed_at_random(mailbox_for(team, 0, arena), (Seat(team, 0), urn, (seed, 0), chosen))
    else:
        trials = new_trials(rows, urn, k, arena)
        for number in range(size_of(team) - 1, -1, -1):
            own = Seat(team, number), rows, trials, new_buffer(rows.screen, arena)
            _seed_greedily(mailbox_for(team, number, arena), (*own, (seed, 0), chosen))
    for restart in range(count):
        for index in range(k):
            copy_into(out[restart, index], rows.matrix.values[chosen[restart, index]])
    release(arena, marked)


@inline
def _outcome(kept: Best, batch: Batch, tallies: np.ndarray, exponent: int) -> Any:
    """Give the inertias their true scale. Returns what the driver does."""
    best, n_found, used = 0, 0, kept.used
    for restart in range(batch.inertia.size):
        best = restart if batch.inertia[restart] < batch.inertia[best] else best
    for restart in range(batch.inertia.size):
        batch.inertia[restart] = math.ldexp(batch.inertia[restart], exponent)
    for index in range(used.size):
        n_found += used[index]
    totals = tallies[0]
    for number in range(1, len(tallies)):
        totals[MEASURED] += tallies[number, MEASURED]
        totals[POSSIBLE] += tallies[number, POSSIBLE]
    skipped = 1 - totals[MEASURED] / totals[POSSIBLE]
    return 0, best, n_found, totals[SEEDING], totals[ASSIGNMENT], totals[UPDATE], skipped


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
        """Returns `_UNSUITED` if another screen should be tried, `_UNUSUAL`, or how many clusters
        are empty. For empty ones, call it again with the `farthest` by `squares`. After a 0 come
        the best restart, its clusters that hold rows, the ticks of three phases, and the share of
        distances skipped.
        """
        (weights, weight_exponent, lightest), strategy = weighing, plan.Plan(*plan_fields)
        method, seed, max_iter, tol, spherical = settings
        centers, labels, inertia, n_iter, squares = out
        arena, spare = new_arena(memory, farthest.size == 0), Arena(memory, True)
        n, k, single = len(values), centers.shape[1], values.itemsize == 4

        matrix = Dense(values, n, values.shape[1], 1.0)
        promising, offset, scale = try_frame(matrix, kind, values, TYPICAL, arena)
        if not promising:
            return _UNSUITED, 0, 0, 0, 0, 0, 0.0
        matrix = Dense(values, n, values.shape[1], scale)
        screen = new_screen(kind, matrix, offset, scale, n, arena)
        grain, chunks = new_chunks(screen, matrix, arena)
        tallies = zeros((size_of(team), TALLY_SIZE), np.int64, arena)
        if arena.fresh:
            _pack_all(team, screen, matrix, (grain, chunks), arena)
        matrix, survey, peak = conclude(screen, matrix, chunks, arena)
        if not suits(screen, scale, survey, peak):
            return _UNUSUAL, 0, 0, 0, 0, 0, 0.0
        rows = Rows(matrix, screen, weights, spherical, single, survey.spread)

        if method != _GIVEN and arena.fresh:
            began = ticks()
            _seed(team, rows, method, seed, centers, arena)
            tallies[0, SEEDING] = ticks() - began
        grid = grid_for(survey, n, single, lightest, arena)
        state = new_state(rows, grid, k, strategy, labels, arena)
        orders = group_orders(centers, strategy, screen.frame.scale, arena)
        batch = Batch(centers, orders, inertia, n_iter, max_iter, tol * survey.variance, False)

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
                return _outcome(best, batch, tallies, exponent)

            for number in range(size_of(team) - 1, -1, -1):
                own_squares = Seat(team, number), matrix, exact, slots, strategy.block, squares
                _to_own(mailbox_for(team, number, spare), own_squares)
            n_empty, found[0], farthest = count_empty(update.sums), sole_farthest(squares), found
            if n_empty > 1 or found[0] < 0 or weights.size:
                return n_empty, 0, 0, 0, 0, 0, 0.0
            release(arena, marked)

    return fit


_DRIVERS = for_each_kind((Direct, InPlace, Integer), _driver)


@functools.lru_cache(256)
def _ways(
    shape: tuple[int, int], itemsize: int, k: int, count: int, max_iter: int, n_threads: int
) -> list[tuple[Any, int, Any]]:
    """A driver, a team's size and a plan for each kind of screen, while they suit a short job."""
    (n, d), ways = shape, []
    if n * d <= _MOST_VALUES and count * k * d <= _MOST_CENTER_VALUES:
        for kind in plan.screens_for_fit(n, d, itemsize, k):
            way = plan.for_fit(plan.Shape(kind, n, d, n * d, itemsize), k, count, n_threads)
            if way.n_teams > 1 or way.worst * count * (max_iter + 1) > PATIENCE:
                break
            ways.append((_DRIVERS[kind], way.team_size, tuple(way)))
    return ways


def fit_at_once(problem: Problem, k: int, init: Any, count: int, seed: int) -> KMeansResult | None:
    """What `run_restarts` gives, or None if this is no short, ordinary job for one team."""
    values = problem.matrix.values
    if values.ndim == 2:
        ways = _ways(values.shape, values.itemsize, k, count, problem.max_iter, problem.n_threads)
        for way in ways:
            if (result := drive(_attempt, problem, way, count, k, init, seed)) != _UNSUITED:
                return None if result == _UNUSUAL else result
    return None


def _attempt(
    memory: np.ndarray, problem: Problem, way: Any, count: int, k: int, init: Any, seed: int
) -> Any:
    began, (driver, size, strategy) = time.perf_counter(), way
    values, n, d = problem.matrix.values, problem.n_rows, problem.n_columns
    if isinstance(init, str):
        method, centers = _METHODS[init], np.empty((count, k, d), values.dtype)
    else:  # A result overwrites its start, which a later attempt would need unless it is the last.
        method, centers = _GIVEN, init if count == 1 else init.copy()
    weighing = problem.scaled_weights, problem.weight_exponent, problem.lightest
    settings = method, seed, problem.max_iter, problem.tol, problem.metric == "cosine"
    labels, squares = np.empty(n, np.int32), np.empty(n)
    inertia, n_iter = np.empty(count), np.empty(count, np.int64)
    out, farthest = (centers, labels, inertia, n_iter, squares), _NO_ROWS
    while True:
        n_empty, best, n_found, seeding, assignment, update, skipped = run_driver(
            memory, driver, size, 0, (values, weighing, settings, strategy, out, farthest)
        )
        if n_empty <= 0:
            break
        farthest = farthest_of(squares, n_empty, problem.scaled_weights)
    if n_empty:
        return n_empty
    tick = (time.perf_counter() - began) / (seeding + assignment + update or 1)
    return KMeansResult(
        centers[best].copy(),
        labels,
        inertia.item(best),
        n_iter.item(best),
        Restarts(centers, inertia, n_iter),
        Profile(seeding * tick, assignment * tick, update * tick, skipped),
        n_found,
    )
