"""Short stand-ins for long rows that lie near a subspace, which rule out most centres cheaply.

A point's sketch is its position along some directions, and then its *rest*: its distance from
their span. If the directions lengthen no vector, then by Cauchy and Schwarz two points are at least
as far apart as their sketches, and at most as far as with one rest negated. So the directions
decide only how much is saved, and never a label.

Sketches are taken of an `Integer` screen's rounded points, by its exact products.
"""

from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import HEAP, Arena, zeros
from fastclust._runtime.jit import by_kind, kernel, subroutine
from fastclust._runtime.launch import one_stage, run_team
from fastclust._runtime.simd import SLOW_PRODUCTS, WIDTH
from fastclust._runtime.team import Seat, claims, new_seats
from fastclust.cluster.matrix import Dense
from fastclust.cluster.screens import (
    ROWS,
    STACK,
    Centers,
    Integer,
    new_buffer,
    new_centers,
    new_screen,
    pack,
    place,
)
from fastclust.cluster.screens.folding import dots_with, lay_out
from fastclust.cluster.screens.integer import NORM, PEAK, STRETCH, dots_of, place_packed

#: The most directions, up to which `_REST_ERROR` holds.
MOST_DIRECTIONS = 127
#: Directions are this much too short, so a rest is over 3% of its point's size. Its square is off
#: by under 4e-6 of the squared size, and so the rest itself by under this share of the size.
_SHORTFALL, _REST_ERROR = 2.0**-11, 1e-4
_CHUNK = 64  # rows
_MOST_STEPS = 32700  # in a direction's length


class Sketch(NamedTuple):
    screen: Integer
    rests: np.ndarray  # at least each row's, once rounded
    directions: Centers
    factor: float  # turns a product with a direction into a position, as a share of the size


class SketchedCenters(NamedTuple):
    centers: Centers
    rests: np.ndarray


@subroutine
def _project(sketch: Sketch, full: Integer, span: Any, out: np.ndarray, rests: np.ndarray) -> None:
    """Sketch `ROWS` of the `full` points. `span` is the first, the last that exists, and what to
    add for their rows in `out`.

    A last panel may run on into the next row there, so it goes first.
    """
    sizes, norms, (first, last, shift) = full.sizes, full.norms, span
    rows, count = simd.counting(first, last, ROWS), len(sketch.directions.exact)
    targets = simd.counting(first + shift, last + shift, ROWS)
    factors = simd.spread_rows(sizes, rows, 0) * sketch.factor
    squares = simd.splat(np.float32(0), STACK)
    for panel in range(len(sketch.directions.panels) - 1, -1, -1):
        dots = simd.convert(
            dots_of(full, rows, sketch.directions, panel, (full.points, 0)), np.float32
        )
        positions = simd.select(simd.lane_numbers() < count - panel * WIDTH, dots * factors, 0)
        squares = simd.fma(positions, positions, squares)
        simd.store_rows(out, targets, panel * WIDTH, simd.convert(positions, out.dtype.type))
    own = simd.sqrt(simd.maximum(simd.load(norms, first, ROWS) - simd.total_of_each(squares), 0))
    simd.store(rests, first, simd.fma(simd.load(sizes, first, ROWS), STRETCH / NORM, own))
    for i in range(min(ROWS, last + 1 - first)):
        out[first + shift + i, count] = own[i]


@one_stage
def _sketch_rows(
    seat: Seat, full: Integer, sketch: Sketch, chunk: Dense, buffer: np.ndarray
) -> None:
    n_rows, (points, sizes, norms, crosses, frame) = full.sizes.size - WIDTH, sketch.screen
    for number in claims(seat.team, seat.number, -(-n_rows // _CHUNK)):
        start, count = number * _CHUNK, min(_CHUNK, n_rows - number * _CHUNK)
        for row in range(start, start + count, ROWS):
            _project(sketch, full, (row, n_rows - 1, -start), chunk.values, sketch.rests)
        part = Integer(
            points[start:], sizes[start:], norms[start:], crosses[start * SLOW_PRODUCTS :], frame
        )
        pack(part, chunk, (0, count), buffer)


def rounded_directions(directions: np.ndarray) -> np.ndarray:
    """Whole numbers, of one length for all, which is as great as `PEAK` allows."""
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    units = directions / np.where(lengths, lengths, 1)
    return np.rint(units * (PEAK / max(np.abs(units).max(), PEAK / _MOST_STEPS)))


def _as_words(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Directions as `Integer` holds rows, followed by some rows of zeros; and their crosses."""
    count, d = directions.shape
    halves = np.zeros((count + ROWS + 1, d + d % 2), np.int16)
    halves[:count, :d] = rounded_directions(directions)
    words = np.stack(np.hsplit(halves, 2), axis=2)
    products = np.einsum("iwh,iwh->i", words[:count, :-1:2], words[:count, 1::2], dtype=np.int32)
    return words.view(np.int32)[:, :, 0], -products


@kernel
def _lay_directions(points: np.ndarray, panels: Centers) -> float:
    """Copy directions to panels. Returns the largest sum of one's products with all, which no
    eigenvalue of those products exceeds (Gershgorin)."""
    count, largest = len(panels.exact), 0.0
    for slot in range(count):
        lay_out(points, panels, slot, points.view(np.float32), slot * points.shape[1])
    for panel in range(len(panels.panels)):
        sums = simd.splat(0.0)
        for first in range(0, count, ROWS):
            rows = simd.counting(first, None, ROWS)
            dots = dots_with(points, rows, panels, panel, (points, 0))
            sums += simd.fold(simd.absolute(simd.convert(dots, np.float64)))
        real = simd.lane_numbers() < count - panel * WIDTH
        largest = max(largest, simd.greatest(simd.select(real, sums, 0)))
    return largest


def new_sketch(full: Integer, matrix: Dense, directions: np.ndarray, n_threads: int) -> Sketch:
    """Sketch every packed row. The float32 `directions` should be orthonormal, or else zero."""
    (count, d), n = directions.shape, matrix.n_rows
    panels = new_centers(full, count)
    words, panels.crosses[:count] = _as_words(directions)
    largest = max(_lay_directions(words, panels), 1)
    factor = (1 - _SHORTFALL) / largest**0.5 / NORM

    points = matrix._replace(n_columns=count + 1)  # They are already in the frame.
    screen = new_screen(Integer, points, np.zeros(count + 1), 1.0, n, HEAP)
    # It is a share of either size, the row's or its sketch's.
    rounding = STRETCH * (full.frame.rounding + screen.frame.rounding) + _REST_ERROR
    screen = screen._replace(frame=screen.frame._replace(rounding=rounding))
    sketch, calls = Sketch(screen, np.zeros(n + WIDTH, np.float32), panels, factor), []
    for seat in new_seats(min(n_threads, n // _CHUNK)):
        values = np.empty((_CHUNK + 1, count + 1), matrix.values.dtype)
        calls.append((seat, full, sketch, Dense(values, _CHUNK, count + 1, 1.0), new_buffer(full)))
    run_team(_sketch_rows, calls, n * d * count)
    return sketch


def _new_centers(sketch: Sketch, n_clusters: int, arena: Arena) -> SketchedCenters:
    centers = new_centers(sketch.screen, n_clusters, arena)
    return SketchedCenters(centers, zeros(centers.sizes.shape, np.float32, arena))


#: ``new_sketched(sketch, n_clusters, arena)``: room for the centres' sketches, if rows have any.
new_sketched = by_kind({Sketch: _new_centers, NoneType: lambda _sketch, _k, _arena: None})


def _copy_sketch(sketch: Sketch, row: int, sketched: SketchedCenters, slot: int) -> None:
    place_packed(sketch.screen, row, sketched.centers, slot)


#: ``copy_sketch(sketch, row, sketched, slot)``, for a centre that is a row. Its rest is not set.
copy_sketch = by_kind({Sketch: _copy_sketch, NoneType: lambda _sketch, _row, _d, _slot: None})


def _sketch_panel(
    sketch: Sketch, full: Centers, sketched: Any, panel: int, buffer: np.ndarray
) -> None:
    (centers, rests), low = sketched, panel * WIDTH
    packed = Integer(full.points, full.sizes, full.norms, full.crosses, sketch.screen.frame)
    high = min(low + WIDTH, len(full.exact))
    for slot in range(low, high, ROWS):
        _project(sketch, packed, (slot, high - 1, 0), centers.exact, rests)
    for slot in range(low, high):
        place(sketch.screen, centers, slot, buffer)


#: ``sketch_panel(sketch, centers, sketched, panel, buffer)``, once its centres have moved.
sketch_panel = by_kind({Sketch: _sketch_panel, NoneType: lambda _k, _c, _d, _p, _buffer: None})
