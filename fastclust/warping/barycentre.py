"""DTW barycentre averaging (Petitjean, Ketterlin and Gançarski, 2011). Input is trusted.

One step aligns each series with its centre, and moves each frame of the centre to the mean of
the frames matched with it. No step raises the summed squared distance.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fastclust._runtime.jit import frozen, kernel
from fastclust._runtime.threads import run_ranges
from fastclust.ragged import Ragged
from fastclust.warping.checks import check_memory
from fastclust.warping.table import AnyTile, fill_rows, pack, path_pitch, trace
from fastclust.warping.tiles import Selection, new_tile, runs, selection

_MOST_TILE_CELLS = 2**23


class _Task(NamedTuple):
    """Some series of one cluster, and the shape of the tile that aligns them with its centre."""

    cluster: int
    series: Selection
    longest: int
    lanes: int
    pitch: int


def move_barycentres(
    batch: Ragged,
    centers: Sequence[np.ndarray],
    labels: np.ndarray,
    window: int,
    n_steps: int,
    n_threads: int | None,
) -> list[np.ndarray]:
    """Each centre after `n_steps` over its own series; all arrays share one type."""
    tasks, moved = list(_plan(batch, centers, labels, window)), list(centers)
    parts = {}

    def run(number: int, _stop: int) -> None:
        parts[number] = _pull(moved[tasks[number].cluster], tasks[number], window)

    for _ in range(n_steps):
        run_ranges(run, len(tasks), n_threads)
        settled = set()
        # Summed in a fixed order, whatever the threads did.
        for cluster, numbers in groupby(range(len(tasks)), lambda number: tasks[number].cluster):
            total, center = reduce(np.add, map(parts.pop, numbers)), moved[cluster]
            moved[cluster] = (center + total[:, :-1] / total[:, -1:]).astype(center.dtype)
            if (moved[cluster] == center).all():  # Every later step would be this one again.
                settled.add(cluster)
        tasks[:] = [task for task in tasks if task.cluster not in settled]
    return moved


def _plan(
    batch: Ragged, centers: Sequence[np.ndarray], labels: np.ndarray, window: int
) -> Iterator[_Task]:
    """The tasks of each cluster in turn. An empty cluster has none."""
    lengths = batch.lengths
    groups = np.split(np.lexsort((-lengths, labels)), np.bincount(labels).cumsum()[:-1])
    for cluster, group in enumerate(groups):
        n, falling = len(centers[cluster]), lengths[group]
        for start, stop, lanes in runs(falling, centers[cluster].size):
            longest = int(falling[start])
            pitch = path_pitch(n, int(falling[stop - 1]), longest, window)
            if n * pitch * lanes > _MOST_TILE_CELLS:
                lanes = 1
                what = f"averaging series of {n:,} and {longest:,} frames"
                check_memory(8 * n * pitch, what, "give a narrower window, or use cluster_series")
            yield _Task(cluster, selection(batch, group[start:stop]), longest, lanes, pitch)


def _pull(center: np.ndarray, task: _Task, window: int) -> np.ndarray:
    """For each frame of `center`: the summed differences of its matches, then their number."""
    n, channels = center.shape
    tile = new_tile(task.series.values, task.longest, task.lanes, window, task.pitch, rows=n)
    total, path = np.zeros((n, channels + 1)), np.empty((n + task.longest, 2), np.intp)
    _add_matches(tile, frozen(center), task.series, path, total)
    return total


@kernel
def _add_matches(
    tile: AnyTile, center: np.ndarray, series: Selection, path: np.ndarray, total: np.ndarray
) -> None:
    lanes, (n, channels) = len(tile.lengths), center.shape
    for start in range(0, len(series.members), lanes):
        members = series.members[start : start + lanes]
        pack(tile, series.values, series.offsets, members)
        fill_rows(tile, center, 0, n)
        for lane in range(len(members)):
            first = series.offsets[members[lane]]
            for step in range(trace(tile, n, lane, path), len(path)):
                i, frame = path[step, 0], first + path[step, 1]
                for channel in range(channels):
                    total[i, channel] += series.values[frame, channel] - center[i, channel]
                total[i, channels] += 1
