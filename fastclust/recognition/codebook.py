"""The method of Majeed, Husain, Samad and Hussain: one hierarchically seeded codebook per word."""

from typing import NamedTuple, Self

import numpy as np

from fastclust.cluster.api import assign
from fastclust.cluster.hierarchical import hierarchical_kmeans
from fastclust.ragged import Ragged
from fastclust.recognition.examples import Matches, Training, by_margin, fit_codebook
from fastclust.recognition.normalise import N_BLOCKS, with_deltas

N_CODEWORDS = 32
_PAPER_ITERATIONS = 30
_RESTARTS = 10
_BLOCK_WEIGHTS = np.array([1, 5, 12], np.float32)


class Codebooks(NamedTuple):
    """A word costs the mean distance from the frames to their nearest codewords."""

    codebooks: np.ndarray  # (words, codewords, features)

    @classmethod
    def train(cls, training: Training) -> Self:
        def cluster(rows: np.ndarray, size: int) -> np.ndarray:
            return hierarchical_kmeans(
                rows,
                size,
                n_init=_RESTARTS,
                refine=False,
                max_iter=_PAPER_ITERATIONS,
                random_state=training.seed,
                n_threads=training.n_threads,
            ).centers

        size = training.n_codewords or N_CODEWORDS
        frames = (_balanced(series) for series in training.words)
        return cls(np.stack([fit_codebook(rows, size, cluster) for rows in frames]))

    def match(self, features: Ragged) -> Matches:
        frames = _balanced(features)
        costs = np.empty((len(features), len(self.codebooks)))
        for word, codebook in enumerate(self.codebooks):
            nearest = codebook[assign(frames, codebook, n_threads=1)]
            distances = np.linalg.norm(frames - nearest, axis=1).astype(np.float64)
            costs[:, word] = np.add.reduceat(distances, features.offsets[:-1]) / features.lengths
        return by_margin(costs)

    def fits(self, n_words: int, n_features: int) -> bool:
        """Whether arrays from a file make a model of this size."""
        words, _, width = self.codebooks.shape
        return words == n_words and width * N_BLOCKS == n_features * len(_BLOCK_WEIGHTS)


def _balanced(features: Ragged) -> np.ndarray:
    """The values and two deltas, which are scaled up since a codebook sees no other order."""
    weights = np.repeat(_BLOCK_WEIGHTS, features.n_channels // N_BLOCKS)
    return with_deltas(features, 2).values * weights
