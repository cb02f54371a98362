"""DTW barycentre averaging (Petitjean, Ketterlin and Gançarski, 2011). Input is trusted.

One step aligns each series with its centre, and moves each frame of the centre to the mean of
the frames matched with it. No step raises the summed squared distance.
"""

from collections.abc import Sequence

import numpy as np

from fastclust._runtime.jit import frozen, kernel
from fastclust._runtime.threads import run_ranges
from fastclust.ragged import Ragged
from fastclust.warping.checks import check_memory
from fastclust.warping.table import AnyTile, fill_rows, pack, path_pitch, trace
from fastclust.warping.tiles import Selection, longest_first, new_tile, runs, selection

_MOST_TILE_CELLS = 2**23


def barycentre_step(
    batch: Ragged,
    centers: Sequence[np.ndarray],
    labels: np.ndarray,
    window: int,
    n_threads: int | None,
) -> list[np.ndarray]:
    """Each centre after one step over its own series; all arrays share one type."""
    lengths = batch.lengths
    order = longest_first(lengths)
    order = order[np.argsort(labels[order], kind="stable")]
    groups = np.split(order, np.bincount(labels, minlength=len(centers)).cumsum()[:-1])
    tasks = [
        (cluster, members[start:stop], lanes)
        for cluster, members in enumerate(groups)
        for start, stop, lanes in runs(lengths[members], centers[cluster].size)
    ]
    parts = {}

    def run(task: int, _stop: int) -> None:
        cluster, members, lanes = tasks[task]
        parts[task] = _pull(centers[cluster], selection(batch, members), lanes, window)

    run_ranges(run, len(tasks), n_threads)
    totals = [np.zeros((len(center), batch.n_channels + 1)) for center in centers]
    for task, (cluster, _, _) in enumerate(tasks):  # In a fixed order, whatever the threads did.
        totals[cluster] += parts[task]
    return [
        (center + total[:, :-1] / np.maximum(total[:, -1:], 1)).astype(center.dtype)
        for center, total in zip(centers, totals, strict=True)
    ]


def _pull(center: np.ndarray, series: Selection, lanes: int, window: int) -> np.ndarray:
    """For each frame of `center`: the summed differences of its matches, then their number."""
    n, ends = len(center), series.members[[0, -1]]
    longest, shortest = (series.offsets[ends + 1] - series.offsets[ends]).tolist()
    pitch = path_pitch(n, shortest, longest, window)
    if n * pitch * lanes > _MOST_TILE_CELLS:
        lanes = 1
        what = f"averaging series of {n:,} and {longest:,} frames"
        check_memory(8 * n * pitch, what, "give a narrower window, or use cluster_series")
    tile = new_tile(series.values, longest, lanes, window, pitch, rows=n)
    total = np.zeros((n, center.shape[1] + 1))
    _add_matches(tile, frozen(center), series, np.empty((n + longest, 2), np.intp), total)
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
