"""Sorting series into tiles, and the scratch space that a tile needs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastclust._runtime.arena import aligned
from fastclust._runtime.jit import frozen
from fastclust._runtime.simd import WIDTH
from fastclust.ragged import Ragged
from fastclust.warping.table import AnyTile, Lone, Tile

#: Cells times channels in one task: a few milliseconds in a tile.
WORK_PER_TASK = 2**25
#: With less work than this in all, waking a thread takes longer than it saves.
WORTH_THREADS = 2**20
_LANES_WORTH_A_TILE = 3


class Selection(NamedTuple):
    """Some series of a batch, as kernels take them."""

    values: np.ndarray
    offsets: np.ndarray
    members: np.ndarray


def selection(batch: Ragged, members: np.ndarray) -> Selection:
    """The series `members` of `batch`, without copying them."""
    return Selection(frozen(batch.values), frozen(batch.offsets), members)


def longest_first(lengths: np.ndarray) -> np.ndarray:
    """The order in which series of like length are neighbours, so that tiles have little slack."""
    return np.argsort(-lengths, kind="stable")


def runs(lengths: np.ndarray, work_per_frame: float) -> Iterator[tuple[int, int, int]]:
    """Cut series of falling `lengths` into tasks ``(start, stop, lanes)``.

    A series goes alone when it would leave most of its tile empty.
    """
    start = 0
    while start < len(lengths):
        longest = int(lengths[start])
        if lengths[start : start + WIDTH].sum() < _LANES_WORTH_A_TILE * longest:
            lanes, size = 1, 1
        else:
            lanes, size = WIDTH, WIDTH * int(1 + WORK_PER_TASK / (WIDTH * longest * work_per_frame))
        yield start, min(start + size, len(lengths)), lanes
        start += size


def new_tile(
    like: np.ndarray, longest: int, lanes: int, window: int, pitch: int = 0, rows: int = 0
) -> AnyTile:
    """Scratch for series with the channels and type of `like`, and `rows` rows of the table."""
    frames = aligned((longest, like.shape[1], lanes), like.dtype)
    table = aligned((rows * pitch + longest, lanes), like.dtype)
    kind = Lone if lanes == 1 else Tile
    return kind(frames, np.empty(lanes, like.dtype), table, window, pitch)
