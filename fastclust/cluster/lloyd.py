"""The Lloyd loop: move the centres, sweep the rows, average; run by a team of any size."""

from typing import NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.mailbox import postable
from fastclust._runtime.simd import WIDTH
from fastclust._runtime.team import claims, meet, share_of, ticks
from fastclust.cluster.bounds import Bounds, forget, loosen, note_drifts
from fastclust.cluster.margins import HUGE
from fastclust.cluster.matrix import LANES, Matrix, distance_in_parts, squared_norm, weight_of
from fastclust.cluster.rules import finished
from fastclust.cluster.screens import Centers, Screen, place
from fastclust.cluster.sums import Sums, clear, collect, mass_of, move_rows, write_mean
from fastclust.cluster.sweep import Scratch, sweep

#: Inertia is summed over blocks of this many rows, then over the blocks.
INERTIA_BLOCK = 1024
#: A member's `tally`: ticks in two phases, distances measured and possible, and where it stopped.
ASSIGNMENT, UPDATE, MEASURED, POSSIBLE, RESTART, ITERATION = range(6)
_AIMED_VALUES = 8192  # in one claim


class Rows(NamedTuple):
    """What every restart reads."""

    matrix: Matrix
    screen: Screen
    weights: np.ndarray
    spherical: bool  # centres have unit length
    single: bool  # final centres are float32


class Update(NamedTuple):
    """Where the centres go next."""

    sums: Sums
    targets: np.ndarray  # like Centers.exact
    shifts: np.ndarray  # each centre's squared distance from its target
    masses: np.ndarray


class Member(NamedTuple):
    """One thread's place in its team."""

    team: np.ndarray
    number: int
    scratch: Scratch
    moves: np.ndarray  # for `move_rows`
    tally: np.ndarray


class Batch(NamedTuple):
    """Restarts for a team to run in turn."""

    centers: np.ndarray  # (restarts, clusters, columns): the starts, replaced by the results
    orders: np.ndarray  # (restarts, clusters): the centre to put in each slot
    inertia: np.ndarray
    n_iter: np.ndarray
    max_iter: int
    threshold: float
    pause: bool  # return after every update, for the caller to add other blocks' sums


class Resume(NamedTuple):
    """Where in a batch to go on. Past iteration 0, the targets are already set."""

    restart: int = 0
    iteration: int = 0
    stop: bool = False  # make this turn the restart's last


class Best(NamedTuple):
    """The best restart that a team has run."""

    labels: np.ndarray  # may be Bounds.slots itself, if there is to be only one restart
    used: np.ndarray  # whether each cluster has a row
    partials: np.ndarray  # scratch for each block's inertia; the last is the best restart's total


@subroutine
def move_centers(
    rows: Rows, centers: Centers, bounds: Bounds, update: Update, member: Member, last: bool
) -> None:
    """Move the centres to their targets, and note their drift."""
    width, rounding = centers.exact.shape[1], last and rows.single
    for panel in claims(member.team, member.number, centers.panels.shape[0]):
        for slot in range(panel * WIDTH, min((panel + 1) * WIDTH, centers.exact.shape[0])):
            drift = 0.0
            if update.shifts[slot] > 0 or rounding:
                squares = simd.splat(0.0, LANES)
                for column in range(0, rows.matrix.n_columns, LANES):
                    at, count = slot * width + column, rows.matrix.n_columns - column
                    target = simd.load_first(update.targets, at, count, LANES)
                    if rounding:
                        target = simd.convert(simd.convert(target, np.float32), np.float64)
                    step = target - simd.load_first(centers.exact, at, count, LANES)
                    step *= rows.screen.frame.scale
                    squares = simd.fma(step, step, squares)
                    simd.store(centers.exact, at, target)
                place(rows.screen, centers, slot, member.scratch.buffer)
                drift = min(np.sqrt(simd.total(squares)) * (1 + 2.0**-20), HUGE)
            bounds.drifts[slot] = drift


@inline
def _list_moves(bounds: Bounds, member: Member, n_tiles: int, stop: int, first: bool) -> int:
    """Fill the member's `moves` from its last sweep. After the `first`, rows come from nowhere."""
    scratch, moves, count = member.scratch, member.moves, 0
    for tile in range(n_tiles):
        row = scratch.queues.tiles[tile]
        joined = simd.load(bounds.slots, row)
        left = simd.splat(np.int32(-1)) if first else simd.load(scratch.previous, tile * WIDTH)
        moved = (joined != left) & (simd.lane_numbers() < stop - row)
        simd.store(moves, count, simd.compress(simd.lane_numbers() + row, moved))
        simd.store(moves, moves.shape[1] + count, simd.compress(joined, moved))
        simd.store(moves, 2 * moves.shape[1] + count, simd.compress(left, moved))
        count += simd.count_bits(simd.bits(moved))
    return count


@inline
def assign_rows(
    rows: Rows,
    centers: Centers,
    bounds: Bounds,
    sums: Sums,
    member: Member,
    stage: tuple[bool, bool],
) -> None:
    """Sweep all blocks. `stage` says whether this is a run's first sweep, and its last."""
    first, last = stage
    scratch, n_rows, size = member.scratch, rows.matrix.n_rows, member.scratch.previous.size
    note_drifts(bounds, scratch.queues)
    for block in claims(member.team, member.number, (n_rows + size - 1) // size):
        start, stop, began = block * size, min((block + 1) * size, n_rows), ticks()
        if first:
            n_tiles = forget(bounds, scratch.queues, start, stop)
        else:
            n_tiles = loosen(bounds, scratch.queues, start, stop)
        measured = sweep(rows.screen, rows.matrix, centers, bounds, scratch, (start, n_tiles, 0))
        swept = ticks()
        if not last:
            count = _list_moves(bounds, member, n_tiles, stop, first)
            move_rows(rows.matrix, rows.weights, sums, member.number, member.moves, count)
        member.tally[MEASURED] += measured
        member.tally[POSSIBLE] += (stop - start) * centers.exact.shape[0]
        member.tally[ASSIGNMENT] += swept - began
        member.tally[UPDATE] += ticks() - swept


@subroutine
def aim(rows: Rows, centers: Centers, update: Update, slot: int) -> None:
    """Set a centre's target to its cluster's mean. One with no mean stays where it is."""
    d, targets, shift = rows.matrix.n_columns, update.targets, 0.0
    if collect(update.sums, slot):
        mass = update.masses[slot] = mass_of(update.sums, slot, d)
        if mass > 0:
            write_mean(update.sums, slot, mass, targets)
        length = np.sqrt(squared_norm(targets, slot, d, 1.0)) if rows.spherical else 1.0
        squares = simd.splat(0.0, LANES)
        for column in range(0, d, LANES):
            at = slot * targets.shape[1] + column
            center = simd.load_first(centers.exact, at, d - column, LANES)
            target = center
            if mass > 0 and length > 0:
                target = simd.load_first(targets, at, d - column, LANES) * (1 / length)
            simd.store(targets, at, target)
            step = (target - center) * rows.matrix.scale
            squares += step * step
        shift = simd.total(squares)
    update.shifts[slot] = shift


@inline
def _begin(centers: Centers, update: Update, batch: Batch, restart: int, member: Member) -> None:
    k, d = batch.centers.shape[1:]
    for slot in range(*share_of(member.team, member.number, k)):
        index = centers.numbers[slot] = batch.orders[restart, slot]
        for column in range(0, d, LANES):
            at = (restart * k + index) * d + column
            start = simd.convert(simd.load_first(batch.centers, at, d - column, LANES), np.float64)
            simd.store(update.targets, slot * update.targets.shape[1] + column, start)
        update.shifts[slot], update.masses[slot] = np.inf, 0
        clear(update.sums, slot)


@subroutine
def sum_distances(rows: Rows, exact: np.ndarray, slots: np.ndarray, start: int, stop: int) -> float:
    total = simd.splat(0.0, LANES)
    for row in range(start, stop):
        parts = distance_in_parts(rows.matrix, row, exact, slots[row])
        total += parts * weight_of(rows.weights, row)
    return simd.total(total)


@subroutine
def _finish(rows: Rows, centers: Centers, slots: np.ndarray, best: Best, member: Member) -> float:
    """The inertia. If it is the best yet, the labels are kept."""
    team, n_rows, n_blocks = member.team, rows.matrix.n_rows, best.partials.size - 1
    for block in claims(team, member.number, n_blocks):
        start = block * INERTIA_BLOCK
        best.partials[block] = sum_distances(
            rows, centers.exact, slots, start, min(start + INERTIA_BLOCK, n_rows)
        )
    record = best.partials[n_blocks]
    meet(team)
    inertia = 0.0
    for block in range(n_blocks):
        inertia += best.partials[block]
    if inertia < record or record == np.inf:
        if member.number == 0:
            best.partials[n_blocks] = inertia
            for index in range(best.used.size):
                best.used[index] = False
        meet(team)
        for block in claims(team, member.number, n_blocks):
            for row in range(block * INERTIA_BLOCK, min((block + 1) * INERTIA_BLOCK, n_rows)):
                index = best.labels[row] = centers.numbers[slots[row]]
                if not best.used[index]:
                    best.used[index] = True
    meet(team)
    return inertia


@inline
def _record(centers: Centers, batch: Batch, restart: int, member: Member) -> None:
    k, d = batch.centers.shape[1:]
    for slot in range(*share_of(member.team, member.number, k)):
        for column in range(0, d, LANES):
            center = simd.load(centers.exact, slot * centers.exact.shape[1] + column, LANES)
            at = (restart * k + centers.numbers[slot]) * d + column
            simd.store_first(
                batch.centers, at, d - column, simd.convert(center, batch.centers.dtype.type)
            )


@postable
def lloyd(
    rows: Rows,
    state: tuple[Centers, Bounds, Update, Best],
    member: Member,
    batch: Batch,
    resume: Resume,
) -> None:
    """Run a batch from `resume`.

    If a cluster falls empty, the member's `tally` gets the restart and iteration, for the caller
    to fill it and resume. Otherwise the iteration is 0.
    """
    centers, bounds, update, best = state
    team, k = member.team, centers.exact.shape[0]
    restart, iteration, stop = resume
    resumed, member.tally[ITERATION] = iteration > 0, 0
    while restart < batch.inertia.size:
        if iteration == 0:
            _begin(centers, update, batch, restart, member)
        if not meet(team):
            break
        shift, lightest = 0.0, np.inf
        for slot in range(k):
            shift, lightest = shift + update.shifts[slot], min(lightest, update.masses[slot])
        if iteration > 0 and (lightest <= 0 or batch.pause) and not resumed:
            member.tally[RESTART], member.tally[ITERATION] = restart, iteration
            return
        last = stop or finished(iteration, batch.max_iter, shift, batch.threshold)
        resumed = stop = False

        began = ticks()
        move_centers(rows, centers, bounds, update, member, last)
        member.tally[UPDATE] += ticks() - began
        meet(team)
        if shift > 0 or rows.single:
            assign_rows(rows, centers, bounds, update.sums, member, (iteration == 0, last))
        if not meet(team):
            break

        began = ticks()
        if last:
            inertia = _finish(rows, centers, bounds.slots, best, member)
            if member.number == 0:
                batch.inertia[restart], batch.n_iter[restart] = inertia, iteration
            _record(centers, batch, restart, member)
            restart, iteration = restart + 1, 0
        else:
            grain = min(WIDTH, 1 + _AIMED_VALUES // rows.matrix.n_columns)
            for part in claims(team, member.number, (k + grain - 1) // grain):
                for slot in range(part * grain, min((part + 1) * grain, k)):
                    aim(rows, centers, update, slot)
            iteration += 1
        member.tally[ASSIGNMENT if last else UPDATE] += ticks() - began
