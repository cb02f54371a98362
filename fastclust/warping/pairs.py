"""Squared DTW distances between all pairs, over threads. Input is trusted."""

import numpy as np

from fastclust._runtime.jit import kernel
from fastclust._runtime.threads import run_ranges
from fastclust.ragged import Ragged
from fastclust.warping.table import UNBOUNDED, AnyTile, fill_rows, pack, squared_distance
from fastclust.warping.tiles import (
    WORK_PER_TASK,
    WORTH_THREADS,
    Selection,
    longest_first,
    new_tile,
    runs,
    selection,
)

_MAX_TASKS = 2**18
_PAIRS_AT_ONCE = 2**22


def squared_dtw(
    batch: Ragged,
    other: Ragged | None = None,
    window: int = UNBOUNDED,
    n_threads: int | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """``(len(batch), len(other))`` squared distances, worked out in the type both batches share."""
    symmetric = other is None
    other = batch if other is None else other
    out = np.empty((len(batch), len(other))) if out is None else out
    # The distance is symmetric to the bit, so the larger batch can always fill the lanes.
    if len(batch) < len(other):
        _fill_matrix(batch, other, out.reshape(-1), (len(other), 1), False, window, n_threads)
    else:
        _fill_matrix(other, batch, out.reshape(-1), (1, len(other)), symmetric, window, n_threads)
    return out


def _fill_matrix(
    queries: Ragged,
    tiled: Ragged,
    out: np.ndarray,
    strides: tuple[int, int],
    symmetric: bool,
    window: int,
    n_threads: int | None,
) -> None:
    order, query_order = longest_first(tiled.lengths), longest_first(queries.lengths)
    lengths = tiled.lengths[order]
    budget = max(WORK_PER_TASK, queries.values.size * len(tiled.values) // _MAX_TASKS)
    tasks = []
    for start, stop, lanes in runs(lengths, queries.values.size):
        # Within one batch, a series meets only itself and those after it.
        asked = query_order[start:] if symmetric else query_order
        work = int(lengths[start:stop].sum()) * queries.values.size
        # A run of several tiles is within twice the budget, so it keeps its queries in one task,
        # which `_compare` needs in order to skip those before each tile.
        step = max(1, len(queries) * 2 * budget // work)
        tasks += [
            (asked[first : first + step], order[start:stop], int(lengths[start]), lanes)
            for first in range(0, len(asked), step)
        ]

    def run(task: int, _stop: int) -> None:
        asked, members, longest, lanes = tasks[task]
        tile = new_tile(tiled.values, longest, lanes, window)
        _compare(
            tile, selection(queries, asked), selection(tiled, members), out, strides, symmetric
        )

    small = queries.values.size * len(tiled.values) < WORTH_THREADS
    run_ranges(run, len(tasks), 1 if small else n_threads)


@kernel
def _compare(
    tile: AnyTile,
    queries: Selection,
    tiled: Selection,
    out: np.ndarray,
    strides: tuple[int, int],
    symmetric: bool,
) -> None:
    lanes = len(tile.lengths)
    for start in range(0, len(tiled.members), lanes):
        members = tiled.members[start : start + lanes]
        pack(tile, tiled.values, tiled.offsets, members)
        for asked in queries.members[start if symmetric else 0 :]:
            query = queries.values[queries.offsets[asked] : queries.offsets[asked + 1]]
            fill_rows(tile, query, 0, len(query))
            for lane in range(len(members)):
                distance = squared_distance(tile, len(query), lane)
                out[asked * strides[0] + members[lane] * strides[1]] = distance
                if symmetric:
                    out[asked * strides[1] + members[lane] * strides[0]] = distance


def nearest_series(
    batch: Ragged, references: Ragged, window: int, n_threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each series' nearest reference, the lowest on a tie, and the squared distance to it."""
    nearest, least = np.empty(len(batch), np.intp), np.empty(len(batch))
    step = max(1, _PAIRS_AT_ONCE // len(references))
    for start in range(0, len(batch), step):
        rows = slice(start, start + step)
        block = batch if step >= len(batch) else batch[rows]
        squares = squared_dtw(block, references, window, n_threads)
        nearest[rows], least[rows] = squares.argmin(axis=1), squares.min(axis=1)
    return nearest, least
