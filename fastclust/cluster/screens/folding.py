"""The panels of `Integer`, in which a centre may have a run of lanes, for as many words at a time.

A fold is that run, and the vectors that the panel's centres then fill. Folding leaves fewer lanes
idle beside a few centres. With 16 lanes it pays for a full panel too, if rows are long: loads limit
the speed, and each load of a row then serves several vectors.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import inline
from fastclust._runtime.simd import WIDTH
from fastclust.cluster.screens.fetching import Later, fetch_line
from fastclust.cluster.screens.frame import ROOM_FOR_TWO, STACK, Centers, lay_across

_SHORT_WORDS = 16  # in a row, for which summing the runs costs more than it saves
_MOST_LINED_UP = 18  # words


@inline
def lines_up(points: np.ndarray, centers: Centers) -> bool:
    """Whether a sweep goes by `lined_up`, for which nothing is folded."""
    short = 4 <= points.shape[-1] <= _MOST_LINED_UP
    return not ROOM_FOR_TWO and short and len(centers.exact) > WIDTH


@inline
def all_folded(points: np.ndarray) -> bool:
    return WIDTH == 16 and points.shape[1] > _SHORT_WORDS


@inline
def _fold_of(points: np.ndarray, centers: Centers, panel: int) -> tuple[int, int]:
    count = len(centers.exact) - panel * WIDTH
    if all_folded(points):
        return (4, 2 if count <= 8 else 3) if count <= 12 else (2, 2)
    if ROOM_FOR_TWO or lines_up(points, centers) or count > WIDTH // 2:
        return 1, 1
    return 4 if count <= WIDTH // 4 and points.shape[1] > _SHORT_WORDS else 2, 1


@inline
def is_folded(points: np.ndarray, centers: Centers, panel: int) -> bool:
    return _fold_of(points, centers, panel)[0] > 1


@inline
def room_for_words(n_words: int) -> int:
    """The vectors in a panel, however it is folded."""
    return (n_words + 1) & -2 if WIDTH == 16 else n_words


@inline
def lay_out(points: np.ndarray, centers: Centers, slot: int, buffer: Any, start: int) -> None:
    """Copy a centre's words from the buffer to its panel."""
    (run, parts), n_words = _fold_of(points, centers, slot // WIDTH), points.shape[1]
    if run == 1:
        lay_across(buffer, start, centers, slot)
        return
    at = slot // WIDTH * centers.panels.shape[1] * WIDTH + slot % WIDTH * run
    for t in range(0, n_words, run):
        words = simd.load_first(buffer, start + t, n_words - t, 4)
        simd.store_first(centers.panels, at, run, words)
        at += parts * WIDTH


def _dots_in(run: int, parts: int) -> Callable[..., Any]:
    lanes, all_lanes = parts * WIDTH, parts * STACK

    @inline
    def dots_in_fold(points: np.ndarray, rows: Any, panels: Any, panel: int, later: Later) -> Any:
        dots, first = simd.splat(np.int32(0), all_lanes), panel * panels.shape[1] * WIDTH
        done = 0
        while done < points.shape[1]:
            start, done = done, fetch_line(points, later, done, points.shape[1])
            for t in range(start // run, (done + run - 1) // run):
                words = simd.reinterpret(simd.load(panels, first + t * lanes, lanes), np.int32)
                theirs = simd.spread_runs(points, rows, run * t, run, parts)
                dots = simd.pair_dot(words, theirs, dots)
        return simd.total_of_runs(dots, run, parts)

    return dots_in_fold


unfolded_dots = _dots_in(1, 1)
_in_twos, _in_fours = _dots_in(2, WIDTH // 8), _dots_in(4, WIDTH // 8)
_more_in_fours = _dots_in(4, 3) if WIDTH == 16 else _in_fours


@inline
def dots_with(points: np.ndarray, rows: Any, centers: Centers, panel: int, later: Later) -> Any:
    """`WIDTH` dot products for each of `ROWS` rows. Lanes with no centre hold anything."""
    run, parts = _fold_of(points, centers, panel)
    if parts == 3:
        return _more_in_fours(points, rows, centers.panels, panel, later)
    if run == 4:
        return _in_fours(points, rows, centers.panels, panel, later)
    if run == 2:
        return _in_twos(points, rows, centers.panels, panel, later)
    return unfolded_dots(points, rows, centers.panels, panel, later)
