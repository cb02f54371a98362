"""The stages of the Lloyd loop. In each, a team's members claim centres or blocks of rows."""

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline, is_kind, subroutine
from fastclust._runtime.simd import WIDTH
from fastclust._runtime.team import claims, size_of, stage_of, ticks
from fastclust.cluster.backlog import work_off
from fastclust.cluster.bounds import Bounds, forget, loosen, note_drifts
from fastclust.cluster.matrix import LANES, distance_in_parts, look_ahead, weight_of
from fastclust.cluster.moving import drift_of, move_center, round_center
from fastclust.cluster.screens import Centers, place
from fastclust.cluster.sketch import Sketch, sketch_panel
from fastclust.cluster.spread import explained_by
from fastclust.cluster.state import (
    ASSIGNMENT,
    INERTIA_BLOCK,
    MEASURED,
    POSSIBLE,
    UPDATE,
    Batch,
    Best,
    Member,
    Resume,
    Rows,
    State,
    Update,
)
from fastclust.cluster.sums import Sums, add_together, clear, move_rows
from fastclust.cluster.sweep import Scratch, sweep
from fastclust.cluster.thinning import thin_out
from fastclust.cluster.tightening import tighten
from fastclust.cluster.trails import extend

BEGIN, PLACE, ASSIGN, MOVE, RECORD, EXPLAIN, ADD, SUM_INERTIA, KEEP_LABELS = range(9)
_FOR_EACH_CENTER = BEGIN, MOVE, RECORD, EXPLAIN
_VALUES_IN_CLAIM = 8192
_CACHED_SUMS = 2**15
_FEW_CLUSTERS = 10


@subroutine
def _place_centers(
    rows: Rows, centers: Centers, bounds: Bounds, update: Update, member: Member, last: bool
) -> None:
    """Pack the centres that moved, and note their drift."""
    rounding = last and rows.single
    for panel in claims(member.team, member.number, centers.panels.shape[0]):
        moved = False
        for slot in range(panel * WIDTH, min((panel + 1) * WIDTH, centers.exact.shape[0])):
            bounds.drifts[slot] = 0
            if update.shifts[slot] > 0 or rounding:
                rounded_by = round_center(rows, centers.exact, slot) if rounding else 0.0
                bounds.drifts[slot] = drift_of(rows, update.shifts[slot], rounded_by)
                place(rows.screen, centers, slot, member.scratch.buffer)
                moved = True
        if moved:
            sketch_panel(rows.sketch, centers, update.sketched, panel, member.scratch.buffer)
        if update.trails.spans.size:
            farthest = panel, simd.greatest(simd.load(bounds.drifts, panel * WIDTH))
            extend(update.trails, rows.screen.frame, centers, farthest, member.scratch.buffer)


@inline
def _list_moves(
    bounds: Bounds, scratch: Scratch, n_tiles: int, stop: int, first: bool, moves: np.ndarray
) -> int:
    """Fill `moves` from the last sweep. After the `first`, rows come from nowhere."""
    count = 0
    for tile in range(n_tiles):
        row = scratch.queues.tiles[tile]
        joined = simd.load(bounds.slots, row)
        left = (
            simd.splat(np.int32(-1)) if first else simd.load(scratch.queues.previous, tile * WIDTH)
        )
        moved = simd.bits((joined != left) & (simd.lane_numbers() < stop - row))
        simd.store(moves, count, simd.chosen_lanes(moved) + row)
        simd.store(moves, moves.shape[1] + count, simd.compress(joined, moved))
        simd.store(moves, 2 * moves.shape[1] + count, simd.compress(left, moved))
        count += simd.count_bits(moved)
    return count


@inline
def _add_by_cluster(
    rows: Rows, slots: np.ndarray, sums: Sums, member: Member, start: int, stop: int
) -> int:
    """After a first sweep, add most of a block to the sums, and list the rest in `moves`."""
    moves, listed, n_left = member.moves, member.scratch.firsts, 0
    for slot in range(sums.limbs.shape[1]):
        count = 0
        for row in range(start, stop, WIDTH):
            own = simd.bits((simd.load(slots, row) == slot) & (simd.lane_numbers() < stop - row))
            simd.store(listed, count, simd.chosen_lanes(own) + row)
            count += simd.count_bits(own)
        for i in range(
            add_together(rows.matrix, sums, (member.number, slot), listed, count), count
        ):
            moves[0, n_left], moves[1, n_left], moves[2, n_left] = listed[i], slot, -1
            n_left += 1
    return n_left


@inline
def _assign_rows(
    rows: Rows,
    centers: Centers,
    bounds: Bounds,
    update: Update,
    member: Member,
    stage: tuple[bool, bool],
) -> None:
    """Sweep all blocks. `stage` says whether this is a run's first sweep, and if sums follow it."""
    (first, summing), (sums, _, backlog, _, sketched, trails) = stage, update
    scratch, n_rows, size = member.scratch, rows.matrix.n_rows, member.scratch.queues.previous.size
    few = centers.exact.shape[0] <= min(_FEW_CLUSTERS + rows.matrix.n_columns // 2, size // 8)
    by_cluster = first and few and rows.weights.size == backlog.lengths.size == 0
    note_drifts(bounds, trails, scratch.queues)
    for block in claims(member.team, member.number, (n_rows + size - 1) // size):
        start, stop, began = block * size, min((block + 1) * size, n_rows), ticks()
        if first:
            n_tiles = forget(bounds, scratch.queues, start, stop)
        else:
            n_tiles = loosen(bounds, scratch.queues, start, stop, trails.spans.size > 0)
        whole = rows.screen, centers, sketched
        n_left = thin_out(rows.sketch, whole, bounds, scratch, (start, n_tiles))
        tight = is_kind(rows.sketch, Sketch) or (bounds.tightened and not first)
        measured = 0
        if tight:
            n_left, measured = tighten(rows.screen, centers, bounds, scratch, n_left)
        measured += sweep(
            rows.screen, rows.matrix, centers, bounds, scratch, (start, n_left, 0), True, not tight
        )
        swept = ticks()
        if summing:
            moves = backlog.moves[block] if backlog.lengths.size else member.moves
            if by_cluster:
                count = _add_by_cluster(rows, bounds.slots, sums, member, start, stop)
            else:
                count = _list_moves(bounds, scratch, n_tiles, stop, first, moves)
            if backlog.lengths.size:
                backlog.lengths[block] = count
            else:
                move_rows(rows.matrix, rows.weights, sums, member.number, moves, count)
        member.tally[MEASURED] += measured
        member.tally[POSSIBLE] += (stop - start) * centers.exact.shape[0]
        member.tally[ASSIGNMENT] += swept - began
        member.tally[UPDATE] += ticks() - swept


@inline
def _begin(centers: Centers, update: Update, batch: Batch, restart: int, slot: int) -> None:
    k, d = batch.centers.shape[1:]
    index = centers.numbers[slot] = batch.orders[restart, slot] if batch.orders.size else slot
    for column in range(0, d, LANES):
        at = (restart * k + index) * d + column
        start = simd.convert(simd.load_first(batch.centers, at, d - column, LANES), np.float64)
        simd.store(centers.exact, slot * centers.exact.shape[1] + column, start)
    update.shifts[slot] = np.inf
    clear(update.sums, slot)


@inline
def _record(centers: Centers, batch: Batch, restart: int, slot: int) -> None:
    k, d = batch.centers.shape[1:]
    for column in range(0, d, LANES):
        center = simd.load(centers.exact, slot * centers.exact.shape[1] + column, LANES)
        at = (restart * k + centers.numbers[slot]) * d + column
        simd.store_first(
            batch.centers, at, d - column, simd.convert(center, batch.centers.dtype.type)
        )


@subroutine
def _sum_distances(
    rows: Rows, exact: np.ndarray, slots: np.ndarray, start: int, stop: int
) -> float:
    total, ahead = simd.splat(0.0, LANES), look_ahead(rows.matrix)
    for row in range(start, stop):
        parts = distance_in_parts(rows.matrix, row, exact, slots[row], row + ahead)
        total += parts * weight_of(rows.weights, row)
    return simd.total(total)


@subroutine
def _keep_labels(numbers: np.ndarray, slots: np.ndarray, best: Best, start: int, stop: int) -> None:
    as_they_are = True
    for slot in range(min(numbers.size, stop - start)):
        as_they_are &= best.used[slot] & (numbers[slot] == slot)
    if as_they_are and numbers.size < stop - start:
        for row in range(start, stop, WIDTH):
            simd.store_first(best.labels, row, stop - row, simd.load(slots, row))
        return
    for row in range(start, stop):
        index = best.labels[row] = numbers[slots[row]]
        if not best.used[index]:
            best.used[index] = True


def work(member: Member, rows: Rows, state: State, batch: Batch, _resume: Resume) -> None:
    """Do a member's part of the open stage: see `lloyd` for the numbers after its kind."""
    (centers, bounds, update, best), (kind, first, second) = state, stage_of(member.team)
    if kind == ASSIGN:
        _assign_rows(rows, centers, bounds, update, member, (first != 0, second != 0))
        return
    began, k, n_rows = ticks(), centers.exact.shape[0], rows.matrix.n_rows
    if kind == PLACE:
        _place_centers(rows, centers, bounds, update, member, first != 0)
    elif kind == ADD:
        grain = 1 + min(k // (8 * size_of(member.team)), _CACHED_SUMS // update.sums.grid.size)
        for part in claims(member.team, member.number, (k + grain - 1) // grain):
            slots = part * grain, (part + 1) * grain
            work_off(rows.matrix, rows.weights, update.sums, update.backlog, slots, member.moves)
    elif kind in _FOR_EACH_CENTER:
        values = rows.matrix.n_columns * len(update.sums.limbs)
        grain = min(WIDTH, 1 + _VALUES_IN_CLAIM // values, 1 + k // size_of(member.team))
        for part in claims(member.team, member.number, (k + grain - 1) // grain):
            for slot in range(part * grain, min((part + 1) * grain, k)):
                if kind == MOVE:
                    move_center(rows, centers.exact, update, member.number, slot)
                elif kind == EXPLAIN:  # The run is over, so its shifts are free to hold this.
                    update.shifts[slot] = explained_by(rows, centers.exact, update.sums, slot)
                elif kind == BEGIN:
                    _begin(centers, update, batch, first, slot)
                else:
                    _record(centers, batch, first, slot)
    else:
        for block in claims(member.team, member.number, best.partials.size - 1):
            start, stop = block * INERTIA_BLOCK, min((block + 1) * INERTIA_BLOCK, n_rows)
            if kind == SUM_INERTIA:
                best.partials[block] = _sum_distances(
                    rows, centers.exact, bounds.slots, start, stop
                )
            else:
                _keep_labels(centers.numbers, bounds.slots, best, start, stop)
    member.tally[UPDATE if kind < SUM_INERTIA else ASSIGNMENT] += ticks() - began
