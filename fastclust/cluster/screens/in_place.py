"""Float32 differences of the rows where they lie: best for a few centres, since nothing is packed.

Lanes run along a row, not across a panel, so no lane measures a centre that is not there. Values
are neither shifted nor scaled, which suits those of ordinary size near the origin.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena
from fastclust._runtime.jit import inline
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.matrix import Dense
from fastclust.cluster.screens.fetching import Later
from fastclust.cluster.screens.frame import (
    MOST,
    ROOM_FOR_TWO,
    ROUNDING,
    ROWS,
    STACK,
    Centers,
    Frame,
    clip,
    new_frame,
)

_AHEAD = 1024  # values, for prefetching
_TOGETHER = ROWS if ROOM_FOR_TWO else ROWS // 2
_LANES_TOGETHER = _TOGETHER * WIDTH
_EACH_ROW = tuple(range(ROWS))


class InPlace(NamedTuple):
    points: np.ndarray  # the matrix's own values
    frame: Frame


def new(
    _kind: type, matrix: Dense, offset: np.ndarray, _scale: float, _capacity: int, arena: Arena
) -> InPlace:
    """The offset serves only the survey of the columns."""
    errors = (1.01 * ROUNDING, 0.0, (matrix.n_columns // WIDTH + 16) * ROUNDING)
    return InPlace(matrix.values, new_frame(matrix, offset, 1.0, errors, arena))


def pack(_screen: InPlace, _matrix: Dense, _rows: Any, _buffer: Any) -> float:
    return 0.0


def place(screen: InPlace, centers: Centers, slot: int, _buffer: Any) -> None:
    """A panel holds its centres one after another."""
    d, squares = screen.points.shape[1], simd.splat(np.float32(0))
    for column in range(0, d, WIDTH):
        exact = simd.load_first(centers.exact, slot * centers.exact.shape[1] + column, d - column)
        center = clip(exact)
        simd.store(centers.panels, slot * centers.panels.shape[1] + column, center)
        squares = simd.fma(center, center, squares)
    centers.sizes[slot] = np.sqrt(simd.total(squares))


@inline
def _in_sequence(rows: Any) -> bool:
    """Whether a queue is so full that the next rows are worth fetching without a look at it."""
    return rows[ROWS - 1] - rows[0] == ROWS - 1


@inline
def _columns(screen: InPlace, rows: Any, column: int, count: int) -> Any:
    return simd.convert(simd.load_rows(screen.points, rows, column, count), np.float32)


@inline
def _add_squares(screen: InPlace, rows: Any, centers: Centers, place: Any, sums: Any) -> Any:
    """`place` is the slot, a column, and how many columns there are from it."""
    (slot, column, count), step = place, centers.panels.shape[1]
    x, at = _columns(screen, rows, column, count), slot * step + column
    return (
        simd.add_squared_gap(x, simd.load(centers.panels, at), sums[0]),
        simd.add_squared_gap(x, simd.load(centers.panels, at + step), sums[1]),
    )


@inline
def _sum_squares(screen: InPlace, rows: Any, centers: Centers, slot: int, fetch: Any) -> Any:
    """For `_TOGETHER` rows and two centres, vectors whose lanes sum to the squares.

    As many rows are fetched. `fetch` is where they start if in sequence, or else 0; and a `Later`.
    """
    d, last = screen.points.shape[1], centers.panels.shape[1] - WIDTH
    (ahead, queue, later), zero = fetch, simd.splat(np.float32(0), _LANES_TOGETHER)
    sums = _add_squares(screen, rows, centers, (slot, last, d - last), (zero, zero))
    if later:
        upcoming = simd.load_each(queue, later, _TOGETHER)
        simd.prefetch_rows(screen.points, upcoming, d - 1)
        for column in range(0, last, WIDTH):
            simd.prefetch_rows(screen.points, upcoming, column)
            sums = _add_squares(screen, rows, centers, (slot, column, WIDTH), sums)
        return sums
    for column in range(0, last, WIDTH):
        if ahead:
            simd.prefetch(screen.points, ahead + column * _TOGETHER, _LANES_TOGETHER)
        sums = _add_squares(screen, rows, centers, (slot, column, WIDTH), sums)
    if ahead:
        simd.prefetch(screen.points, ahead + last * _TOGETHER, _LANES_TOGETHER)
    return sums


@inline
def _sum_in_halves(screen: InPlace, rows: Any, centers: Centers, slot: int, fetch: Any) -> Any:
    ahead, queue, later = fetch
    early = _sum_squares(screen, rows[:_TOGETHER], centers, slot, fetch)
    ahead += _TOGETHER * screen.points.shape[1] if ahead else 0
    fetch = ahead, queue, later + _TOGETHER if later else 0
    late = _sum_squares(screen, rows[_TOGETHER:], centers, slot, fetch)
    return simd.chain(early[0], late[0]), simd.chain(early[1], late[1])


_sum_all = _sum_squares if ROOM_FOR_TWO else _sum_in_halves


@inline
def _sum_for_one(screen: InPlace, rows: Any, centers: Centers, slot: int) -> Any:
    """As `_sum_all`, for a last centre that has no partner."""
    first, last = slot * centers.panels.shape[1], centers.panels.shape[1] - WIDTH
    x, zero = _columns(screen, rows, last, screen.points.shape[1] - last), np.float32(0)
    sums = simd.add_squared_gap(simd.load(centers.panels, first + last), x, zero)
    for column in range(0, last, WIDTH):
        x = _columns(screen, rows, column, WIDTH)
        sums = simd.add_squared_gap(simd.load(centers.panels, first + column), x, sums)
    return sums


@inline
def measure_pair(
    screen: InPlace, rows: Any, centers: Centers, slot: int, later: Later
) -> tuple[Any, Any]:
    """The squares of `ROWS` rows to the centre in an even slot, and to the next, if any."""
    if 0 < slot == len(centers.exact) - 1:  # The first pair also fetches rows.
        squares = simd.total_of_each(_sum_for_one(screen, rows, centers, slot))
        return simd.minimum(squares, MOST), simd.splat(np.float32(np.inf), ROWS)
    straight = slot == 0 and _in_sequence(rows)
    ahead = (rows[ROWS - 1] + 1) * screen.points.shape[1] + _AHEAD if straight else 0
    fetch = ahead, later[0], 0 if slot or straight else later[1]
    left, right = _sum_all(screen, rows, centers, slot, fetch)
    for_left, for_right = simd.totals_of_each(left, right)
    padding = simd.load(centers.norms, slot + 1, 1)[0]  # zero, or infinite
    return simd.minimum(for_left, MOST), simd.minimum(for_right, MOST) + padding


def measure(
    screen: InPlace, rows: Any, centers: Centers, panel: int, buffer: Any, later: Later
) -> Any:
    squares, first = simd.splat(np.float32(np.inf), STACK), panel * WIDTH
    for lane in range(0, min(WIDTH, centers.exact.shape[0] - first), 2):
        left, right = measure_pair(screen, rows, centers, first + lane, later)
        simd.store(buffer, 0, left)
        simd.store(buffer, ROWS, right)
        for side in range(2):
            each = simd.spread_rows(buffer, _EACH_ROW, side * ROWS)
            squares = simd.select(simd.lane_numbers() == lane + side, each, squares)
    return squares


def sizes_of(_screen: InPlace, _row: int, largest_center: float) -> Any:
    """A row is no larger than a centre plus their distance, whose share is the `relative` error."""
    return simd.splat(np.float32(largest_center))
