"""Labelling rows by fixed centres, in one pass that packs a block at a time."""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import frozen, kernel
from fastclust._runtime.launch import one_stage, run_team
from fastclust._runtime.simd import WIDTH
from fastclust._runtime.team import Seat, claims, new_seats
from fastclust.cluster import plan
from fastclust.cluster.bounds import Bounds, forget, lower_at, new_bounds
from fastclust.cluster.checks import check_finite
from fastclust.cluster.distances import exact_squares
from fastclust.cluster.framing import choose_frame, sparse_frame
from fastclust.cluster.margins import HUGE
from fastclust.cluster.matrix import Matrix, Sparse
from fastclust.cluster.screens import (
    TRUSTED,
    Centers,
    Screen,
    from_row,
    new_centers,
    new_screen,
    pack,
    place,
)
from fastclust.cluster.sweep import Scratch, new_scratch, sweep

_TOO_FEW_TO_SCREEN = 8
_TOO_SMALL_TO_SCREEN = 20_000
_CENTERS_SIZE = 2.0**10  # in the frame, which leaves room for rows far beyond them


class Labels(NamedTuple):
    nearest: np.ndarray
    second: np.ndarray  # if wanted, a close lower bound on the distance to the runner-up


@kernel
def _place_all(screen: Screen, centers: Centers, buffer: np.ndarray) -> None:
    for slot in range(centers.numbers.size):
        place(screen, centers, slot, buffer)


@one_stage
def _label(
    seat: Seat, matrix: Matrix, centers: Centers, state: tuple[Screen, Bounds, Scratch], out: Any
) -> None:
    """Pack and label a block at a time. `out` is the `Labels`, and a flag for rows out of range."""
    (screen, bounds, scratch), (labels, suspect) = state, out
    size, n_groups, total = scratch.previous.size, bounds.lower.shape[1], 0.0
    farthest = simd.splat(np.float32(0))  # A row that is not packed shows only here.
    for block in claims(seat.team, seat.number, (matrix.n_rows + size - 1) // size):
        first, count = block * size, min(size, matrix.n_rows - block * size)
        total += pack(screen, matrix, (first, first + count), 0, scratch.buffer)
        n_tiles = forget(bounds, scratch.queues, 0, count)
        sweep(from_row(screen, first), matrix, centers, bounds, scratch, (0, n_tiles, first))
        for row in range(0, count, WIDTH):
            simd.store_first(labels.nearest, first + row, count - row, simd.load(bounds.slots, row))
            farthest = simd.maximum(farthest, simd.load(bounds.upper, row))
            if labels.second.size:
                second = simd.splat(np.float32(HUGE))
                for group in range(n_groups):
                    second = simd.minimum(
                        second, simd.load(bounds.lower, lower_at(bounds, row, group))
                    )
                simd.store_first(labels.second, first + row, count - row, second)
    if not (np.sqrt(total) < TRUSTED and simd.greatest(farthest) < TRUSTED):
        suspect[0] = True


def label_rows(
    matrix: Matrix, values: np.ndarray, n_threads: int, *, second: bool = False
) -> Labels:
    """Each row's nearest of the centres in `values`. The matrix's scale must suit them."""
    n, (k, d) = matrix.n_rows, values.shape
    if not second and (n < _TOO_FEW_TO_SCREEN or n * k * (d // 8 + 4) < _TOO_SMALL_TO_SCREEN):
        return Labels(exact_squares(matrix, values).argmin(axis=1).astype(np.int32), np.empty(0))

    if isinstance(matrix, Sparse):
        kind, offset, scale = sparse_frame(matrix)
    else:
        points, best = frozen(np.ascontiguousarray(values)), plan.screens_for_labelling(d, k)
        kind, offset, scale = choose_frame(matrix, points, best, _CENTERS_SIZE)
    strategy = plan.for_labelling(plan.Shape.of(matrix, kind), k, n_threads)
    block, seats, states = strategy.block, new_seats(strategy.team_size), []
    screens = [new_screen(kind, matrix, offset, scale, block) for _ in seats]
    centers = new_centers(screens[0], k)
    centers.exact[:, :d] = values
    for screen in screens:
        bounds = new_bounds(block, centers, strategy.group_bits)
        states.append((screen, bounds, new_scratch(screen, bounds, block)))
    _place_all(screens[0], centers, states[0][2].buffer)

    out = Labels(np.empty(n, np.int32), np.empty(n * second, np.float32))
    suspect = np.zeros(1, bool)
    calls = [
        (seat, matrix, centers, state, (out, suspect))
        for seat, state in zip(seats, states, strict=True)
    ]
    run_team(_label, calls, strategy.worst)
    if suspect[0]:
        check_finite(matrix)
    unit = screens[0].frame.scale
    return out._replace(second=np.divide(out.second, unit, dtype=float)) if second else out
