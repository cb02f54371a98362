"""What the three kinds of word model are trained from, and what they answer."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastclust._runtime.threads import run_ranges
from fastclust.ragged import Ragged

_FRAMES_WORTH_A_THREAD = 300  # in a word; with fewer, threads mostly wait for the GIL


class Training(NamedTuple):
    """Feature series grouped by word, and the options that bear on training."""

    words: list[Ragged]
    # Gives the features of altered copies of a word's series, and the row each frame came from.
    augment: Callable[[int, int], tuple[Ragged, np.ndarray]] | None
    n_codewords: int | None
    n_states: int | None
    seed: int
    n_threads: int | None

    def for_each_word[T](self, work: Callable[[int], T]) -> list[T]:
        """``work(word)`` for every word's number, on threads."""
        results: dict[int, T] = {}
        small = max(len(series.values) for series in self.words) < _FRAMES_WORTH_A_THREAD
        n_threads = 1 if small else self.n_threads
        run_ranges(lambda w, _: results.update({w: work(w)}), len(self.words), n_threads)
        return [results[word] for word in range(len(self.words))]


class Matches(NamedTuple):
    costs: np.ndarray  # (series, words); the lowest wins
    scores: np.ndarray  # (series,) from 0 to 1: how far to trust the winner


def by_margin(costs: np.ndarray) -> Matches:
    """Score each winner by ``1 - its cost / the runner-up's``."""
    best, second = np.partition(costs, 1, axis=1)[:, :2].T
    return Matches(costs, (second - best) / np.maximum(second, np.finfo(np.float64).tiny))


def fit_codebook(frames: np.ndarray, size: int, cluster: Callable[..., np.ndarray]) -> np.ndarray:
    """``cluster(frames, size)``; or, if there are too few distinct frames, those repeated."""
    probe = frames[:: max(1, len(frames) // (2 * size))]
    if len({frame.tobytes() for frame in probe}) <= size:
        distinct = np.unique(frames, axis=0)
        if len(distinct) <= size:
            return np.resize(distinct, (size, frames.shape[1]))
    return cluster(frames, size).astype(np.float32, copy=False)
