"""Labelling rows by fixed centres, in one pass that packs a block at a time."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import new_arena, zeros
from fastclust._runtime.jit import for_each_kind, frozen, is_kind, subroutine
from fastclust._runtime.launch import drive, leading, run_driver
from fastclust._runtime.linking import linked
from fastclust._runtime.mailbox import mailbox_for, run_stage
from fastclust._runtime.simd import WIDTH
from fastclust._runtime.team import Seat, claims, size_of, stage_of
from fastclust._runtime.threads import thread_count
from fastclust.cluster import plan
from fastclust.cluster.bounds import Bounds, forget, lower_at, new_bounds
from fastclust.cluster.checks import check_finite
from fastclust.cluster.distances import exact_squares
from fastclust.cluster.framing import try_frame
from fastclust.cluster.margins import HUGE
from fastclust.cluster.matrix import Dense, Matrix, Sparse, copy_row
from fastclust.cluster.screens import (
    TRUSTED,
    Centers,
    InPlace,
    Integer,
    Scattered,
    Screen,
    TiledDirect,
    TiledInteger,
    from_row,
    new_centers,
    new_screen,
    pack_block,
    place,
)
from fastclust.cluster.stepping import try_steps
from fastclust.cluster.sweep import new_scratch, sweep

_TOO_FEW_TO_SCREEN = 8
_TOO_SMALL_TO_SCREEN = 20_000
_CENTERS_SIZE = 2.0**10  # in the frame, which leaves room for rows far beyond them
_UNWANTED = np.empty(0, np.float32)


class Labels(NamedTuple):
    nearest: np.ndarray
    second: np.ndarray  # if wanted, a close lower bound on the distance to the runner-up


_PLACE, _LABEL = range(2)


@subroutine
def _place_all(
    seat: Seat, screen: Screen, values: np.ndarray, centers: Centers, buffer: Any
) -> None:
    given = Dense(values, values.shape[0], values.shape[1], 1.0)
    for panel in claims(seat.team, seat.number, centers.panels.shape[0]):
        for slot in range(panel * WIDTH, min((panel + 1) * WIDTH, given.n_rows)):
            centers.numbers[slot] = slot
            copy_row(given, slot, centers.exact, slot)
            place(screen, centers, slot, buffer)


@subroutine
def _copy_out(bounds: Bounds, block: tuple[int, int], labels: Labels) -> float:
    """Give the `labels` a block's (first row, count). Returns its largest upper bound."""
    (first, count), farthest = block, simd.splat(np.float32(0))
    for row in range(0, count, WIDTH):
        simd.store_first(labels.nearest, first + row, count - row, simd.load(bounds.slots, row))
        farthest = simd.maximum(farthest, simd.load(bounds.upper, row))
    for row in range(0, count * (labels.second.size > 0), WIDTH):
        second = simd.splat(np.float32(HUGE))
        for group in range(bounds.lower.shape[1]):
            second = simd.minimum(second, simd.load(bounds.lower, lower_at(bounds, row, group)))
        simd.store_first(labels.second, first + row, count - row, second)
    return simd.greatest(farthest)


def _work(
    seat: Seat, matrix: Matrix, values: np.ndarray, centers: Centers, own: Any, out: Any
) -> None:
    """Pack and label a block at a time. `out` is the `Labels`, and a flag for rows out of range."""
    (screen, bounds, scratch), (labels, suspect) = own, out
    if stage_of(seat.team)[0] == _PLACE:
        _place_all(seat, screen, values, centers, scratch.buffer)
        return
    size, total = scratch.queues.previous.size, 0.0
    bounding = labels.second.size > 0 or bounds.lower.shape[1] > 1
    farthest = 0.0  # A row that is not packed shows only here.
    for block in claims(seat.team, seat.number, (matrix.n_rows + size - 1) // size):
        first, count = block * size, min(size, matrix.n_rows - block * size)
        total += pack_block(screen, matrix, (first, first + count), scratch.buffer)
        n_tiles = forget(bounds, scratch.queues, 0, count)
        packed = from_row(screen, matrix, first)
        sweep(packed, matrix, centers, bounds, scratch, (0, n_tiles, first), bounding, False)
        farthest = max(farthest, _copy_out(bounds, (first, count), labels))
    if not np.sqrt(total) < TRUSTED or (is_kind(screen, InPlace) and not farthest < TRUSTED):
        suspect[0] = True


@linked
@leading(_work)
def _label(
    mailbox: np.ndarray, _seat: Any, _matrix: Any, _values: Any, _centers: Any, _own: Any, _out: Any
) -> None:
    run_stage(mailbox, (_PLACE, 0, 0))
    run_stage(mailbox, (_LABEL, 0, 0))


def _driver(kind: Any) -> Callable[..., tuple[float, bool]]:
    matrix_type = Sparse if kind is Scattered else Dense
    attempt: Any = try_steps if kind is TiledInteger else try_frame

    def label(
        team: np.ndarray, memory: np.ndarray, fields: Any, values: np.ndarray, sizes: Any, out: Any
    ) -> tuple[float, bool]:
        """Returns the screen's scale, or 0 if it does not suit; and whether a row may be bad."""
        arena, matrix, (block, group_bits) = new_arena(memory, True), matrix_type(*fields), sizes
        promising, offset, scale = attempt(matrix, kind, values, _CENTERS_SIZE, arena)
        if not promising:
            return 0.0, False
        screen = new_screen(kind, matrix, offset, scale, block, arena)
        centers, suspect = new_centers(screen, len(values), arena), zeros((1,), np.bool_, arena)
        for number in range(size_of(team) - 1, -1, -1):
            bounds = new_bounds(block, centers, group_bits, False, arena)
            own = screen, bounds, new_scratch(screen, bounds, block, arena)
            arguments = Seat(team, number), matrix, values, centers, own, (Labels(*out), suspect)
            _label(mailbox_for(team, number, arena), arguments)
            if number:
                screen = new_screen(kind, matrix, offset, scale, block, arena)
        return screen.frame.scale, suspect[0]

    return label


_DRIVERS = for_each_kind((InPlace, Integer, Scattered, TiledDirect, TiledInteger), _driver)


@functools.lru_cache(256)
def _ways(
    sparse: bool, second: bool, k: int, n_threads: int, *shape: int
) -> list[tuple[Any, plan.Plan]]:
    kinds = (Scattered,) if sparse else plan.screens_for_labelling(shape[1], shape[3], k, second)
    return [
        (_DRIVERS[kind], plan.for_labelling(plan.Shape(kind, *shape), k, n_threads))
        for kind in kinds
    ]


def label_rows(
    matrix: Matrix, values: np.ndarray, n_threads: int | None, *, second: bool = False
) -> Labels:
    """Each row's nearest of the centres in `values`. The matrix's scale must suit them."""
    n, (k, d), stored = matrix.n_rows, values.shape, matrix.values
    if not second and (n < _TOO_FEW_TO_SCREEN or n * k * (d // 8 + 4) < _TOO_SMALL_TO_SCREEN):
        return Labels(exact_squares(matrix, values).argmin(axis=1).astype(np.int32), _UNWANTED)

    dtype = values.dtype if values.dtype == stored.dtype else np.float64
    values = frozen(np.ascontiguousarray(values, dtype))
    out = np.empty(n, np.int32), np.empty(n, np.float32) if second else _UNWANTED
    sparse, n_threads = isinstance(matrix, Sparse), thread_count(n_threads)
    for driver, way in _ways(sparse, second, k, n_threads, n, d, stored.size, stored.itemsize):
        arguments = tuple(matrix), values, (way.block, way.group_bits), out
        unit, suspect = drive(run_driver, driver, way.team_size, way.worst, arguments)
        if unit:
            break
    if suspect:
        check_finite(matrix)
    return Labels(out[0], np.divide(out[1], unit, dtype=float) if second else _UNWANTED)
