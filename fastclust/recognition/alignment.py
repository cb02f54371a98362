"""The cheapest way through a word's states, from left to right (Viterbi)."""

from typing import NamedTuple

import numpy as np

from fastclust._runtime.jit import frozen, inline, kernel

SKIP_COST = 30.0


class Alignment(NamedTuple):
    costs: np.ndarray  # (series,) the frames' summed costs, plus SKIP_COST for each unused state
    durations: np.ndarray  # (series, states) frames spent in each state

    @property
    def states(self) -> np.ndarray:
        """The state of every frame."""
        n_series, n_states = self.durations.shape
        return np.repeat(np.tile(np.arange(n_states), n_series), self.durations.ravel())


def align(frame_costs: np.ndarray, offsets: np.ndarray) -> Alignment:
    """Align each series, given the float32 cost (frames, states) of each frame in each state."""
    n_series, n_states = len(offsets) - 1, frame_costs.shape[1]
    result = Alignment(np.empty(n_series), np.zeros((n_series, n_states), np.int64))
    came_from = np.empty((np.diff(offsets).max(), n_states), np.int16)
    _align(frozen(frame_costs), frozen(offsets), np.empty(n_states), came_from, result)
    return result


@kernel
def _align(
    frame_costs: np.ndarray,
    offsets: np.ndarray,
    best: np.ndarray,
    came_from: np.ndarray,
    result: Alignment,
) -> None:
    n_states = len(best)
    for i in range(len(offsets) - 1):
        costs = frame_costs[offsets[i] : offsets[i + 1]]
        for state in range(n_states):
            best[state] = state * SKIP_COST + costs[0, state]
        for t in range(1, len(costs)):
            _advance(best, costs[t], came_from[t])
        last = 0
        for state in range(n_states):
            best[state] += (n_states - 1 - state) * SKIP_COST
            if best[state] < best[last]:
                last = state
        result.costs[i] = best[last]
        for t in range(len(costs) - 1, 0, -1):
            result.durations[i, last] += 1
            last = came_from[t, last]
        result.durations[i, last] += 1


@inline
def _advance(best: np.ndarray, costs: np.ndarray, came_from: np.ndarray) -> None:
    """One frame on: each state is kept, or entered from the cheapest earlier one."""
    entry, source = np.inf, 0
    for state in range(len(best)):
        stay = best[state]
        came_from[state] = source if entry < stay else state
        best[state] = min(entry, stay) + costs[state]
        source = source if entry + SKIP_COST < stay else state
        entry = min(entry + SKIP_COST, stay)
