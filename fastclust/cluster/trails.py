"""How far centres are from where they were, which is less than the sum of their moves.

A lower bound that is some sweeps old need only give up that much (Newling and Fleuret's norm of
the sum). Vectors here have a lane for each age, from one move ago to `AGES`.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.arena import Arena, aligned, zeros
from fastclust._runtime.jit import inline, subroutine
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.screens.frame import ROUNDING, TRUSTED, Centers, Frame, reframe

AGES = 8
TRAIL_BYTES = 4 * (AGES + 1)  # for each value of a centre
_ALL_AGES = AGES * WIDTH
GROW = 1 + 2.0**-22  # more than float32 rounding can undo
_UNDERFLOW = 2.0**-55


class Trails(NamedTuple):
    """Both are empty if trails are not kept."""

    places: np.ndarray  # (clusters, vectors, AGES + 1, WIDTH): in the frame, the latest first
    spans: np.ndarray  # (panels, 2, AGES): each one's longest way, before the last move and after


@inline
def new_trails(n_clusters: int, n_columns: int, arena: Arena) -> Trails:
    return Trails(
        aligned((n_clusters, -(-n_columns // WIDTH), AGES + 1, WIDTH), np.float32, arena),
        zeros((-(-n_clusters // WIDTH), 2, AGES), np.float32, arena),
    )


@inline
def _step(trails: Trails, frame: Frame, centers: Centers, slot: int, buffer: np.ndarray) -> Any:
    """Add a centre's place to its trail. Returns upper bounds on its distances from the others."""
    d, n_vectors = frame.n_columns, trails.places.shape[1]
    span = slot * centers.exact.shape[1], d
    parts = reframe(centers.exact, span, frame.offset, frame.scale, buffer, 0, WIDTH)
    size = np.sqrt(simd.total(parts))
    squares = simd.splat(np.float32(0), _ALL_AGES)
    for vector in range(n_vectors):
        at = (slot * n_vectors + vector) * (_ALL_AGES + WIDTH)
        place = simd.load(buffer, vector * WIDTH)
        earlier = simd.load(trails.places, at, _ALL_AGES)
        squares = simd.add_squared_gap(earlier, place, squares)
        simd.store(trails.places, at, place)
        simd.store(trails.places, at + WIDTH, earlier)
    distances = simd.sqrt(simd.total_of_each(squares))
    error = 3 * ROUNDING * size + _UNDERFLOW
    distances = simd.fma(distances, 1 + (n_vectors + 16) * ROUNDING, error)
    return simd.select(distances + size < TRUSTED, distances, np.inf)


@subroutine
def extend(trails: Trails, frame: Frame, centers: Centers, moved: Any, buffer: np.ndarray) -> None:
    """Call once before each sweep, for each panel. `moved` is its number and its largest drift."""
    (panel, drift), farthest = moved, simd.splat(np.float32(0), AGES)
    for slot in range(panel * WIDTH, min((panel + 1) * WIDTH, len(centers.exact))):
        farthest = simd.maximum(farthest, _step(trails, frame, centers, slot, buffer))
    at = 2 * AGES * panel
    one_older = simd.load(trails.spans, at + AGES - 1, AGES)
    before = simd.select(simd.lane_numbers(AGES) > 0, one_older, 0)
    now = simd.maximum(simd.minimum(farthest, (before + drift) * GROW), before)
    simd.store(trails.spans, at, before)
    simd.store(trails.spans, at + AGES, now)


@inline
def growth(trails: Trails, panels: range) -> Any:
    """How much the last move added to the longest span in some panels."""
    before = now = simd.splat(np.float32(0), AGES)
    for panel in panels:
        before = simd.maximum(before, simd.load(trails.spans, 2 * AGES * panel, AGES))
        now = simd.maximum(now, simd.load(trails.spans, (2 * panel + 1) * AGES, AGES))
    return (now - before) * GROW
