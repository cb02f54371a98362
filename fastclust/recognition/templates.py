"""Nearest neighbour under dynamic time warping: every training series is a template."""

from typing import NamedTuple, Self

import numpy as np

from fastclust.ragged import Ragged, offsets_from_lengths
from fastclust.recognition.examples import Matches, Training, by_margin
from fastclust.recognition.normalise import N_BLOCKS, with_deltas
from fastclust.warping.dtw import dtw_matrix


class Templates(NamedTuple):
    """A word costs the DTW distance to its nearest template, per root of their summed length."""

    frames: np.ndarray  # (frames, features) of all the templates, word by word
    lengths: np.ndarray  # (templates,)
    counts: np.ndarray  # (words,) templates of each

    @classmethod
    def train(cls, training: Training) -> Self:
        return cls(
            np.concatenate([with_deltas(series, 1).values for series in training.words]),
            np.concatenate([series.lengths for series in training.words]),
            np.array([len(series) for series in training.words]),
        )

    def match(self, features: Ragged) -> Matches:
        templates = Ragged(self.frames, offsets_from_lengths(self.lengths))
        distances = dtw_matrix(with_deltas(features, 1), templates, n_threads=1)
        distances /= np.sqrt(features.lengths[:, None] + self.lengths)
        firsts = offsets_from_lengths(self.counts)[:-1]
        return by_margin(np.minimum.reduceat(distances, firsts, axis=1))

    def fits(self, n_words: int, n_features: int) -> bool:
        """Whether arrays from a file make a model of this size."""
        return (
            self.lengths.dtype.kind == self.counts.dtype.kind == "i"
            and self.frames.shape == (sum(self.lengths.tolist()), 2 * n_features // N_BLOCKS)
            and self.lengths.shape == (sum(self.counts.tolist()),)
            and self.counts.shape == (n_words,)
            and min(self.lengths.min(), self.counts.min()) > 0
        )
