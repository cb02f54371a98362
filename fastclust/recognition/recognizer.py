"""`WordRecognizer`: learns words from recordings or feature series, and names them in new ones."""

import os
import warnings
from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from fastclust._runtime.blas import one_blas_thread
from fastclust._runtime.checks import check_choice, check_count
from fastclust._runtime.progress import progress_bar
from fastclust._runtime.threads import run_ranges
from fastclust.cluster.rules import RandomState, draw_seed
from fastclust.io.model_file import damaged
from fastclust.io.text import FilePath
from fastclust.ragged import Batch, Ragged, as_ragged
from fastclust.recognition.augment import augment
from fastclust.recognition.encoder import Encoder
from fastclust.recognition.examples import Matches, Training
from fastclust.recognition.frontend import FrontEnd
from fastclust.recognition.saved import METHODS, Trained, load_trained, save_trained
from fastclust.recognition.segmental import MAX_STATES
from fastclust.recognition.speech import Speech, read_speech
from fastclust.recognition.vocabulary import as_words, number_words

type Items = Iterable[FilePath] | Batch | Speech

MAX_CODEWORDS = 4096
_SERIES_PER_TASK = 32
_SAVED_OPTIONS = ("n_codewords", "n_states", "threshold")


class Prediction(NamedTuple):
    word: Any  # None if there is no speech, or the score is below the threshold
    score: float | None  # from 0 to 1; None if there is no speech
    runner_up: Any  # the next best word; the best, if that was rejected


class WordRecognizer:
    """Recognises isolated words, from speakers it has not heard.

    Items are paths of audio files, or a batch of ready feature series.

    Parameters
    ----------
    method : "segmental", "codebook" or "dtw"
        Left-to-right states with a codebook each; one codebook per word; or the nearest training
        series under dynamic time warping.
    random_state : int, NumPy generator or None
    n_codewords : int, optional
        In each codebook: 8 for "segmental" and 32 for "codebook" unless given.
    n_states : int, optional
        In each word, for "segmental": 16 unless given, or fewer for very short series.
    threshold : float, optional
        A best word that scores below this is rejected as unknown.
    """

    def __init__(
        self,
        method: str = "segmental",
        random_state: RandomState = None,
        *,
        n_codewords: int | None = None,
        n_states: int | None = None,
        threshold: float | None = None,
        n_threads: int | None = None,
        progress: bool = False,
    ) -> None:
        self.method = method
        self.random_state = random_state
        self.n_codewords = n_codewords
        self.n_states = n_states
        self.threshold = threshold
        self.n_threads = n_threads
        self.progress = progress
        self._trained: Trained | None = None
        self._check_options()

    @property
    def words(self) -> list[Any]:
        """The words that it has learned."""
        return list(self._fitted().words)

    @property
    def front_end(self) -> FrontEnd | None:
        """How it reads audio; None if it was trained on feature series."""
        return self._fitted().encoder.front_end

    def fit(self, items: Items, words: Iterable[Any]) -> Self:
        """Learn the words. Recordings without speech are left out, with a warning."""
        self._check_options()
        items = _listed(items)
        vocabulary, numbers = number_words(as_words(words, _count(items)))
        speech = self._hear(items, FrontEnd())
        _warn_of_silence(items, speech)
        numbers = numbers[speech.has_speech]
        if unheard := [vocabulary[i] for i in np.setdiff1d(np.arange(len(vocabulary)), numbers)]:
            raise ValueError(f"no recording of the word {unheard[0]!r} holds any speech")
        front_end, seed = speech.front_end, draw_seed(self.random_state)
        encoder = Encoder.for_audio(front_end) if front_end else Encoder.for_series(speech.series)
        groups = [speech.series[numbers == word] for word in range(len(vocabulary))]

        def altered(word: int, n_copies: int) -> tuple[Ragged, np.ndarray]:
            assert front_end is not None
            rng = np.random.default_rng([seed, word])
            cepstra, rows = augment(groups[word], n_copies, front_end, rng)
            return encoder.describe(cepstra), rows

        training = Training(
            [encoder.encode(group) for group in groups],
            altered if front_end else None,
            self.n_codewords,
            self.n_states,
            seed,
            self.n_threads,
        )
        with one_blas_thread():
            model = METHODS[self.method].train(training)
        self._trained = Trained(self.method, vocabulary, encoder, model)
        return self

    def recognize(self, items: Items) -> list[Prediction]:
        """The word, its score and the runner-up for each item."""
        self._check_options()
        words, items = self._fitted().words, _listed(items)
        if not _count(items):
            return []
        speech = self._hear(items, self.front_end)
        costs, scores = self._match(speech)
        predictions = [Prediction(None, None, None)] * len(speech.has_speech)
        ranks = np.argsort(costs, axis=1, kind="stable")[:, :2]
        for index, (best, second), score in zip(
            np.flatnonzero(speech.has_speech), ranks, scores.tolist(), strict=True
        ):
            if score < (self.threshold or 0):
                predictions[index] = Prediction(None, score, words[best])
            else:
                predictions[index] = Prediction(words[best], score, words[second])
        return predictions

    def predict(self, items: Items) -> list[Any]:
        """The word for each item; None where there is no speech or the threshold rejects it."""
        return [prediction.word for prediction in self.recognize(items)]

    def score(self, items: Items, words: Iterable[Any]) -> float:
        """The share of the items whose word is predicted correctly."""
        items = _listed(items)
        truth = as_words(words, _count(items))
        return float(np.mean([a == b for a, b in zip(self.predict(items), truth, strict=True)]))

    def save(self, path: FilePath) -> None:
        """Write the model and its front-end settings, whole or not at all."""
        save_trained(path, self._fitted(), {name: getattr(self, name) for name in _SAVED_OPTIONS})

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read what `save` wrote. A damaged or newer file is a ``ValueError``."""
        trained, options = load_trained(path)
        try:
            recognizer = cls(trained.method, **{name: options[name] for name in _SAVED_OPTIONS})
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(path, error) from error
        recognizer._trained = trained
        return recognizer

    def __repr__(self) -> str:
        state = f"{len(self.words)} words" if self._trained else "not trained"
        return f"<WordRecognizer: {self.method}, {state}>"

    def _fitted(self) -> Trained:
        if self._trained is None:
            raise ValueError("this WordRecognizer is not trained: call fit or load first")
        return self._trained

    def _check_options(self) -> None:
        check_choice(self.method, "method", METHODS)
        for name, most, methods in (
            ("n_codewords", MAX_CODEWORDS, ("segmental", "codebook")),
            ("n_states", MAX_STATES, ("segmental",)),
        ):
            if (value := getattr(self, name)) is None:
                continue
            if self.method not in methods:
                raise ValueError(f"{name} does not apply to the {self.method} method")
            check_count(value, name, most=most)
        threshold = 0 if self.threshold is None else self.threshold
        if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
            raise ValueError(f"threshold must be from 0 to 1, not {threshold!r}")

    def _hear(self, items: list[FilePath] | Ragged | Speech, front_end: FrontEnd | None) -> Speech:
        if isinstance(items, Speech):
            return items
        if isinstance(items, Ragged):
            return Speech(items, np.ones(len(items), bool), {}, None)
        if front_end is None:
            raise ValueError("this model was trained on feature series, so it cannot read audio")
        speech = read_speech(items, front_end, n_threads=self.n_threads, progress=self.progress)
        for error in speech.errors.values():
            raise error
        return speech

    def _match(self, speech: Speech) -> Matches:
        _, words, encoder, model = self._fitted()
        series = speech.series
        if speech.front_end != encoder.front_end:
            raise ValueError("this model takes the paths of audio files, not feature series")
        if not encoder.front_end and series.n_channels != len(encoder.origin):
            raise ValueError(
                f"the series have {series.n_channels} channels, "
                f"but the model was trained on {len(encoder.origin)}"
            )
        costs, scores = np.empty((len(series), len(words))), np.empty(len(series))

        def work(start: int, stop: int) -> None:
            costs[start:stop], scores[start:stop] = model.match(encoder.encode(series[start:stop]))
            bar.update(stop - start)

        with progress_bar(len(series), "recognising", self.progress) as bar:
            run_ranges(work, len(series), self.n_threads, grain=_SERIES_PER_TASK)
        return Matches(costs, scores)


def _listed(items: Any) -> list[FilePath] | Ragged | Speech:
    """The items as paths or as a checked batch."""
    if isinstance(items, str | bytes | os.PathLike):
        raise TypeError(f"expected a list of items; for one recording, pass [{str(items)!r}]")
    if isinstance(items, Speech):
        return items
    if isinstance(items, Ragged) or getattr(items, "ndim", 1) != 1:
        return as_ragged(items) if len(items) else []
    items = list(items)
    are_paths = [isinstance(item, str | os.PathLike) for item in items]
    if all(are_paths):
        return items
    if any(are_paths):
        raise TypeError(f"item {are_paths.index(False)} is not a path, though others are")
    return as_ragged(items)


def _count(items: list[FilePath] | Ragged | Speech) -> int:
    return len(items.has_speech if isinstance(items, Speech) else items)


def _warn_of_silence(items: list[FilePath] | Ragged | Speech, speech: Speech) -> None:
    silent = np.flatnonzero(~speech.has_speech)
    if len(silent) and isinstance(items, list):
        names = ", ".join(str(items[i]) for i in silent[:5]) + ", ..." * (len(silent) > 5)
        warnings.warn(f"left out {len(silent)} recording(s) with no speech: {names}", stacklevel=3)
