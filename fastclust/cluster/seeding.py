"""Choosing starts: at random, or by greedy k-means++ (Arthur and Vassilvitskii).

Each step of k-means++ draws a few candidates, screens them together as one panel, and keeps the
one that lowers the inertia most. The odds of the rows that it takes are then set exactly.
"""

from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, empty, zeros
from fastclust._runtime.jit import by_kind, inline, subroutine
from fastclust._runtime.launch import leading, one_stage
from fastclust._runtime.mailbox import run_stage
from fastclust._runtime.simd import WIDTH
from fastclust._runtime.team import Seat, claims, must_stop, stage_of
from fastclust.cluster.margins import HUGE, margins_for, well_apart
from fastclust.cluster.matrix import copy_row, distance_in_parts, look_ahead, row_ahead
from fastclust.cluster.rules import trial_count
from fastclust.cluster.sampling import BLOCK, Urn, draw, recount, total_odds
from fastclust.cluster.screens import (
    ROWS,
    STACK,
    Centers,
    largest_size,
    measure,
    new_centers,
    place,
    prefetch_points,
    words_of,
)
from fastclust.cluster.screens.fetching import later_rows
from fastclust.cluster.sketch import Sketch, SketchedCenters, copy_sketch, new_sketched
from fastclust.cluster.state import Rows

_WEIGH, _TAKE = range(2)


class Trials(NamedTuple):
    """A team's state during k-means++. The urn's odds are each row's least squared distance."""

    urn: Urn
    candidates: Centers  # `numbers` holds their rows
    sketched: SketchedCenters | None  # the candidates
    owners: np.ndarray  # the step at which each row got its nearest centre
    chosen: np.ndarray  # the row of each step so far
    safe: np.ndarray  # for each step, the odds up to which no candidate can take its rows
    queues: np.ndarray  # (chunks, 2, chunk + WIDTH): rows in reach, and which candidates take them
    lengths: np.ndarray
    gains: np.ndarray  # (chunks, WIDTH)


@inline
def new_trials(rows: Rows, urn: Urn, n_clusters: int, arena: Arena) -> Trials:
    chunk = BLOCK * min(min(max(64 // words_of(rows.screen), 1), 8), urn.totals.size)
    n_chunks = -(-rows.matrix.n_rows // chunk)
    return Trials(
        urn,
        new_centers(rows.screen, trial_count(n_clusters), arena),
        new_sketched(rows.sketch, trial_count(n_clusters), arena),
        zeros(urn.odds.shape, np.int32, arena),
        zeros((n_clusters + ROWS,), np.int64, arena),
        zeros(((n_clusters // WIDTH + 1) * WIDTH,), np.float32, arena),
        empty((n_chunks, 2, chunk + WIDTH), np.int32, arena),
        empty((n_chunks,), np.int64, arena),
        empty((n_chunks, WIDTH), np.float32, arena),
    )


@subroutine
def _refill(urn: Urn) -> None:
    """Give every row with weight the same, largest odds."""
    for row in range(0, urn.odds.size, WIDTH):
        real = simd.lane_numbers() < urn.n_rows - row
        if urn.weights.size:
            real = simd.load(urn.weights, row) > 0
        simd.store(urn.odds, row, simd.select(real, simd.splat(np.float32(HUGE)), 0))
    for block in range(urn.totals.size):
        recount(urn, block)


@one_stage
def seed_at_random(seat: Seat, urn: Urn, key: tuple[int, int], chosen: np.ndarray) -> None:
    """Fill each row of `chosen` with different rows, drawn by weight, on one thread.

    `key` is the seed and the first restart.
    """
    seed, first_restart = key
    for i in range(chosen.shape[0]):
        _refill(urn)
        for step in range(chosen.shape[1]):
            if must_stop(seat.team, seat.number):
                return
            row = draw(urn, total_odds(urn), seed, first_restart + i, step)
            row = chosen[i, step] = row if row >= 0 else chosen[i, 0]
            urn.odds[row] = 0
            recount(urn, row // BLOCK)


@subroutine
def _propose(rows: Rows, trials: Trials, key: tuple[int, int, int], buffer: Any) -> None:
    """Draw a step's candidates. By the triangle inequality, none can take a row that is nearer to
    its centre than half that centre's distance to them."""
    seed, restart, step = key
    candidates, total = trials.candidates, total_odds(trials.urn)
    for trial in range(candidates.numbers.size):
        number = step * candidates.numbers.size + (trial if step else 0)
        row = draw(trials.urn, total, seed, restart, number)
        row = candidates.numbers[trial] = row if row >= 0 else trials.chosen[0]
        copy_row(rows.matrix, row, candidates.exact, trial)
        place(rows.screen, candidates, trial, buffer)
        copy_sketch(rows.sketch, row, trials.sketched, trial)
    trials.safe[0] = 0
    for first in range(0, step, ROWS):
        centers = simd.load_each(trials.chosen, first, ROWS)
        squares = measure(rows.screen, centers, candidates, 0, buffer, (trials.queues, 0))
        simd.store(trials.safe, first, simd.maximum(simd.two_least(squares, None)[0], 0) / 4)


def _drop_by_sketch(sketch: Sketch, points: Any, trials: Any, span: Any, buffer: np.ndarray) -> int:
    (first, end, filler), queues, largest = span, trials.queues, largest_size(trials.candidates)
    simd.store(queues, end, simd.splat(np.int32(filler)))
    count, n_words = first, points.shape[1]
    for at in range(first, end, WIDTH):
        for part in range(0, WIDTH, ROWS):
            batch = simd.load_each(queues, at + part, ROWS)
            later = later_rows(queues, at + part, end)
            squares = measure(sketch.screen, batch, trials.sketched.centers, 0, buffer, later)
            simd.store(buffer, part, simd.two_least(squares, None)[0])
        rows, sizes = simd.load(queues, at), simd.lookup(sketch.screen.sizes, queues, at)
        margins = margins_for(sketch.screen, sizes, largest, 0)
        beyond = well_apart(margins, simd.lookup(trials.urn.odds, queues, at), simd.load(buffer, 0))
        kept = simd.bits(simd.lane_numbers() < end - at) & ~simd.bits(beyond)
        simd.store(queues, count, simd.compress(rows, kept))
        for i in range(count, min(count + simd.count_bits(kept), first + 4 * ROWS)):
            simd.prefetch(points, simd.load_each(queues, i, 1)[0] * n_words, n_words + 12)
        count += simd.count_bits(kept)
    return count


#: ``_drop_beyond_reach(sketch, points, trials, (first, end, a real row), buffer)``: keep in a queue
#: the rows that a candidate might take, start fetching their `points`, and return its new end.
_drop_beyond_reach = by_kind(
    {Sketch: _drop_by_sketch, NoneType: lambda _s, _p, _t, span, _b: span[1]}
)


@subroutine
def _weigh(rows: Rows, trials: Trials, chunk: int, step: int, buffer: np.ndarray) -> None:
    """Find which of a chunk's rows each candidate would take, and what that would gain."""
    urn, queues, capacity = trials.urn, trials.queues, trials.queues.shape[2]
    start = chunk * (capacity - WIDTH)
    first = end = chunk * 2 * capacity
    for row in range(start, min(start + capacity - WIDTH, rows.matrix.n_rows), WIDTH):
        safe = simd.lookup(trials.safe, trials.owners, row)
        in_reach = simd.bits(simd.load(urn.odds, row) > safe)
        simd.store(queues, end, simd.chosen_lanes(in_reach) + row)
        end += simd.count_bits(in_reach)
    if step:
        end = _drop_beyond_reach(
            rows.sketch, rows.screen.points, trials, (first, end, start), buffer
        )
    trials.lengths[chunk] = end - first
    # A repeated row would count twice, so the filler's own lanes are left out below.
    simd.store(queues, end, simd.splat(np.int32(start), ROWS))
    gains = simd.splat(np.float32(0))
    for at in range(first, end, ROWS):
        if step == 0:  # The only candidate takes them all.
            simd.store(queues, at + capacity, simd.splat(np.int32(-1), ROWS))
            continue
        prefetch_points(rows.screen, queues, at, end)
        batch = simd.load_each(queues, at, ROWS)
        squares = measure(
            rows.screen, batch, trials.candidates, 0, buffer, later_rows(queues, at, end)
        )
        saved = simd.maximum(simd.spread_rows(urn.odds, batch, 0) - squares, 0)
        simd.store(queues, at + capacity, simd.bits_of_each(saved > 0))
        if rows.weights.size:
            saved *= simd.spread_rows(urn.weights, batch, 0)
        if end - at < ROWS:
            saved = simd.select(simd.lane_numbers(STACK) < (end - at) * WIDTH, saved, 0)
        # Row by row, so that the rounding is the same if rows that gain nothing are left out.
        gains = simd.fold(simd.chain(gains, saved))
    simd.store(trials.gains, chunk * WIDTH, gains)


@inline
def _winner(trials: Trials) -> int:
    gains = simd.splat(0.0)
    for chunk in range(trials.lengths.size):
        gains += simd.convert(simd.load(trials.gains, chunk * WIDTH), np.float64)
    return simd.lowest_bit(simd.bits(gains == simd.greatest(gains)))


@subroutine
def _take(rows: Rows, trials: Trials, chunk: int, winner: int, step: int) -> None:
    """Give a chunk's rows to the winning candidate, where it is truly nearer."""
    urn, queues, capacity = trials.urn, trials.queues, trials.queues.shape[2]
    unit, length = rows.screen.frame.scale / rows.matrix.scale, trials.lengths[chunk]
    first, count, changed = chunk * 2 * capacity, 0, 0
    for at in range(first, first + length, WIDTH):
        nearer = (simd.load(queues, at + capacity) >> winner) & 1 != 0
        taken = simd.bits(nearer & (simd.lane_numbers() < first + length - at))
        simd.store(queues, first + count, simd.compress(simd.load(queues, at), taken))
        count += simd.count_bits(taken)
    ahead = look_ahead(rows.matrix)
    for i in range(count):
        then = row_ahead(rows.matrix, queues[chunk, 0], i, count, ahead)
        row = queues[chunk, 0, i]
        parts = distance_in_parts(rows.matrix, row, trials.candidates.exact, winner, then)
        square = simd.total(parts) * (unit * unit)
        if square < urn.odds[row] or step == 0:
            urn.odds[row], trials.owners[row] = min(square, HUGE), step
            changed |= 1 << (row // BLOCK % 32)
    size = (capacity - WIDTH) // BLOCK
    for block in range(chunk * size, (chunk + 1) * size):
        if changed >> (block % 32) & 1:
            recount(urn, block)


def _work(seat: Seat, rows: Rows, trials: Trials, buffer: Any, _key: Any, _chosen: Any) -> None:
    kind, step, winner = stage_of(seat.team)
    for chunk in claims(seat.team, seat.number, trials.lengths.size):
        if kind == _WEIGH:
            _weigh(rows, trials, chunk, step, buffer)
        else:
            _take(rows, trials, chunk, winner, step)


@leading(_work)
def seed_greedily(
    mailbox: np.ndarray,
    _seat: Seat,
    rows: Rows,
    trials: Trials,
    buffer: Any,
    key: tuple[int, int],
    chosen: np.ndarray,
) -> None:
    """Fill each row of `chosen` by k-means++. `key` is the seed and the first restart."""
    (seed, first_restart), urn = key, trials.urn
    for i in range(chosen.shape[0]):
        _refill(urn)
        for row in range(0, urn.odds.size, WIDTH):
            simd.store(trials.owners, row, simd.splat(np.int32(0)))
        for step in range(chosen.shape[1]):
            _propose(rows, trials, (seed, first_restart + i, step), buffer)
            if not run_stage(mailbox, (_WEIGH, step, 0)):
                return
            winner = _winner(trials)
            if step + 1 < chosen.shape[1]:
                run_stage(mailbox, (_TAKE, step, winner))
            row = chosen[i, step] = trials.chosen[step] = trials.candidates.numbers[winner]
            urn.odds[row] = 0
            recount(urn, row // BLOCK)
