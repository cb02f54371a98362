"""Segmental K-means: each word is a row of states, and each state has a metric and a codebook."""

from typing import NamedTuple, Self

import numpy as np

from fastclust.audio.projection import project
from fastclust.cluster.api import kmeans
from fastclust.ragged import Ragged, offsets_from_lengths
from fastclust.recognition.alignment import align
from fastclust.recognition.examples import Matches, Training, fit_codebook
from fastclust.recognition.splitting import split_by_state
from fastclust.recognition.states import pack_frames, poor_fit, state_costs
from fastclust.recognition.whitening import Moments, discriminant, moments, state_metrics

MAX_STATES = 256
N_STATES = 16
N_CODEWORDS = 8
_N_DIRECTIONS = 48
_ALIGNMENT_ROUNDS = 2
_LLOYD_ITERATIONS = 5
_COPIES_PER_WORD = 1200
_COPIES_PER_RECORDING = (2, 16)
_OWN_SHARE = 0.55  # of a state's metric that its own frames decide, given plenty of them
_FRAMES_FOR_HALF_SHARE = 10
_UNEVENNESS_COST = 2.0
_BACKGROUND_COST = 3.0
_STATES_FOR_BACKGROUND = 8
_SCORE_SCALE = 20.0
_POOR_FIT = 1.5
_COSTS_AT_ONCE = 1 << 18


class Segmental(NamedTuple):
    """The trained arrays, all float32."""

    projection: np.ndarray  # (features, d)
    metrics: np.ndarray  # (words, states, d, d)
    codebooks: np.ndarray  # (words, states, codewords, d), in the states' metrics

    @classmethod
    def train(cls, training: Training) -> Self:
        """Align the recordings, add altered copies, and learn the metrics and codebooks."""
        lengths = np.concatenate([series.lengths for series in training.words])
        n_states = training.n_states or int(np.clip(np.median(lengths) // 2, 1, N_STATES))
        alignments = _align_words(training, n_states)

        def collect(word: int) -> list[tuple[np.ndarray, Moments]]:
            groups = _frames_by_state(training, word, alignments[word], n_states)
            return [(frames, moments(frames)) for frames in groups]

        collected = training.for_each_word(collect)
        states = [state for word in collected for _, state in word]
        projection = discriminant(
            np.stack([state.mean for state in states]),
            np.array([state.size for state in states]),
            np.sum([state.scatter for state in states], axis=0),
            _N_DIRECTIONS,
        )
        evidence = np.concatenate([np.bincount(a, minlength=n_states) for a in alignments])
        shares = _OWN_SHARE * evidence / (evidence + _FRAMES_FOR_HALF_SHARE)
        metrics = state_metrics(states, projection, shares)
        metrics = metrics.reshape(len(collected), n_states, *metrics.shape[1:])

        def quantise(word: int) -> list[np.ndarray]:
            return [
                _codebook(project(frames, projection @ metric.T), training)
                for (frames, _), metric in zip(collected[word], metrics[word], strict=True)
            ]

        codebooks = np.array(training.for_each_word(quantise))
        return cls(*(np.ascontiguousarray(a, np.float32) for a in (projection, metrics, codebooks)))

    def match(self, features: Ragged) -> Matches:
        """Each word costs its best alignment.

        The score compares the winner with the cheapest state of any word, frame by frame and in
        any order. It is 1 if nothing could have fitted better. A frame far from every state
        counts against the winner too, or a wholly foreign sound would score well.
        """
        (n_words, n_states), n_frames = self.metrics.shape[:2], len(features.values)
        tiles = pack_frames(project(features.values, self.projection))
        costs = np.empty((len(features), n_words))
        cheapest = np.full(n_frames, poor_fit(self.metrics, _POOR_FIT))
        background = self._background(tiles, n_frames)
        step = max(1, _COSTS_AT_ONCE // (n_frames * n_states))
        for words in (slice(first, first + step) for first in range(0, n_words, step)):
            frame_costs = state_costs(tiles, n_frames, self.metrics[words], self.codebooks[words])
            for end in (frame_costs[:, :, 0], frame_costs[:, :, -1]):
                np.minimum(end, background, out=end)
            costs[:, words] = _word_costs(frame_costs, features.lengths).T
            np.minimum(cheapest, frame_costs.min(axis=0).min(axis=1), out=cheapest)
        excess = costs.min(axis=1) - np.add.reduceat(cheapest, features.offsets[:-1])
        return Matches(costs, np.exp(-np.maximum(excess, 0) / features.lengths / _SCORE_SCALE))

    def _background(self, tiles: np.ndarray, n_frames: int) -> np.ndarray:
        """What each frame costs as the silence or noise around a word.

        The first and last states of all words have heard such frames. Sharing them keeps a loose
        endpoint from favouring the word that happened to be recorded in similar noise.
        """
        n_states = self.metrics.shape[1]
        if n_states < _STATES_FOR_BACKGROUND:
            return np.full(n_frames, np.inf, np.float32)
        ends = (array.take([0, -1], axis=1) for array in (self.metrics, self.codebooks))
        return state_costs(tiles, n_frames, *ends).min(axis=0).min(axis=1) + _BACKGROUND_COST

    def fits(self, n_words: int, n_features: int) -> bool:
        """Whether arrays from a file make a model of this size."""
        _, n_states, _, d = self.codebooks.shape
        return (
            self.projection.shape == (n_features, d)
            and self.metrics.shape == (n_words, n_states, d, d)
            and len(self.codebooks) == n_words
            and n_states <= MAX_STATES
            and bool((np.diagonal(self.metrics, axis1=2, axis2=3) > 0).all())
        )


def _align_words(training: Training, n_states: int) -> list[np.ndarray]:
    """The state of every frame: equal segments at first, then realigned to the states' means."""
    words = training.words
    alignments = [_equal_segments(series, n_states) for series in words]
    totals = training.for_each_word(lambda word: moments(words[word].values))
    about_zero = sum(total.scatter + total.size * np.outer(*[total.mean] * 2) for total in totals)

    def state_means(word: int) -> np.ndarray:
        groups = split_by_state([(words[word].values, alignments[word])], n_states)
        return np.stack([np.einsum("ij->j", frames) / len(frames) for frames in groups])

    def realign(word: int) -> np.ndarray:
        # |x - m|² less |x|², which is the same in every state.
        centres = means[word] @ whitener
        costs = project(words[word].values, -2 * whitener @ centres.T)
        costs += (centres**2).sum(axis=1).astype(np.float32)
        return align(costs, words[word].offsets).states

    for _ in range(_ALIGNMENT_ROUNDS):
        means = np.array(training.for_each_word(state_means), np.float64)
        flat = means.reshape(-1, means.shape[2])
        sizes = np.concatenate([np.bincount(a, minlength=n_states) for a in alignments])
        whitener = discriminant(flat, sizes, about_zero - (flat.T * sizes) @ flat, _N_DIRECTIONS)
        alignments = training.for_each_word(realign)
    return alignments


def _equal_segments(series: Ragged, n_states: int) -> np.ndarray:
    lengths = series.lengths
    times = np.arange(len(series.values)) - np.repeat(series.offsets[:-1], lengths)
    return (2 * times + 1) * n_states // np.repeat(2 * lengths, lengths)


def _frames_by_state(
    training: Training, word: int, states: np.ndarray, n_states: int
) -> list[np.ndarray]:
    """The frames of a word's recordings and of their altered copies."""
    series = training.words[word]
    sources = [(series.values, states)]
    if training.augment is not None:
        n_copies = int(np.clip(_COPIES_PER_WORD // len(series), *_COPIES_PER_RECORDING))
        copies, rows = training.augment(word, n_copies)
        sources.append((copies.values, states[rows]))
    return split_by_state(sources, n_states)


def _codebook(frames: np.ndarray, training: Training) -> np.ndarray:
    def cluster(rows: np.ndarray, size: int) -> np.ndarray:
        return kmeans(
            rows, size, max_iter=_LLOYD_ITERATIONS, random_state=training.seed, n_threads=1
        ).centers

    return fit_codebook(frames, training.n_codewords or N_CODEWORDS, cluster)


def _word_costs(frame_costs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The cost (words, series) of each best alignment, from costs (words, frames, states)."""
    n_words, _, n_states = frame_costs.shape
    offsets = offsets_from_lengths(np.tile(lengths, n_words))
    costs, durations = align(frame_costs.reshape(-1, n_states), offsets)
    return (costs + _UNEVENNESS_COST * _unevenness(durations)).reshape(n_words, -1)


def _unevenness(durations: np.ndarray) -> np.ndarray:
    """How far the time spent in each state is from equal shares: frames times KL divergence."""
    shares = np.maximum(durations, 1) / durations.mean(axis=1, keepdims=True)
    return (durations * np.log(shares)).sum(axis=1)
