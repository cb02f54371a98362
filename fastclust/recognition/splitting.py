"""Sorting frames by the state that each is aligned to."""

import numpy as np

from fastclust._runtime import simd
from fastclust._runtime.jit import frozen, kernel
from fastclust._runtime.simd import WIDTH
from fastclust.ragged import offsets_from_lengths


def split_by_state(sources: list[tuple[np.ndarray, np.ndarray]], n_states: int) -> list[np.ndarray]:
    """The frames of each state, from C-ordered float32 frames with their states.

    A state that has none borrows those of the nearest that has.
    """
    sizes = np.sum([np.bincount(states, minlength=n_states) for _, states in sources], axis=0)
    offsets = offsets_from_lengths(sizes)
    out, cursors = np.empty((offsets[-1], sources[0][0].shape[1]), np.float32), offsets.copy()
    for frames, states in sources:
        _deal(frozen(frames), states, cursors, out)
    used = np.flatnonzero(sizes)
    lenders = used[np.abs(used - np.arange(n_states)[:, None]).argmin(axis=1)]
    return [out[offsets[state] : offsets[state + 1]] for state in lenders]


@kernel
def _deal(frames: np.ndarray, states: np.ndarray, cursors: np.ndarray, out: np.ndarray) -> None:
    d = frames.shape[1]
    for row in range(states.size):
        to = cursors[states[row]]
        cursors[states[row]] += 1
        for column in range(0, d, WIDTH):
            part = simd.load_first(frames, row * d + column, d - column)
            simd.store_first(out, to * d + column, d - column, part)
