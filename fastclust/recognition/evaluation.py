"""Accuracy on recordings that training never heard, by speaker where the speakers are known."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastclust._runtime.progress import progress_bar
from fastclust.recognition.recognizer import WordRecognizer
from fastclust.recognition.speech import Speech

MAX_LEAVE_ONE_OUT = 10
N_FOLDS = 5
_HOLDOUT_PLACES = (2, 5, 8)  # of every ten


class Split(NamedTuple):
    folds: list[np.ndarray]  # the recordings tested in each; all the others train
    by_speaker: bool
    description: str


class Tally(NamedTuple):
    name: str
    recordings: int
    accuracy: float


def plan_split(
    words: Sequence[str], speakers: Sequence[str | None], n_folds: int | None = None
) -> Split:
    """Choose what to test on.

    Up to ten speakers are left out one at a time. Of more, sorted by name, three in every ten
    are held out once, as in the paper's 70/30 experiment; ``n_folds`` cross-validates instead.
    Without speakers, each word's recordings are dealt into folds.
    """
    if n_folds is not None and n_folds < 2:
        raise ValueError(f"cross-validation needs at least 2 folds, not {n_folds}")
    if obstacle := _obstacle(words, speakers):
        return _split_recordings(words, n_folds or N_FOLDS, obstacle)
    names, places = np.unique(np.array(speakers, object), return_inverse=True)
    n = len(names)
    if n_folds is None and n > MAX_LEAVE_ONE_OUT:
        tested = np.flatnonzero(np.isin(places % 10, _HOLDOUT_PLACES))
        held = len(set(places[tested]))
        return Split([tested], True, f"trained on {n - held} speakers, tested on {held} others")
    n_folds = min(n_folds or n, n)
    folds = [np.flatnonzero(places % n_folds == fold) for fold in range(n_folds)]
    how = "one at a time" if n_folds == n else f"in {n_folds} groups"
    return Split(folds, True, f"{n} speakers left out {how}")


def predict_held_out(
    recognizer: WordRecognizer,
    speech: Speech,
    words: Sequence[str],
    split: Split,
    *,
    progress: bool = False,
) -> dict[int, Any]:
    """Each tested recording's word, by position, from a model trained without it."""
    predictions: dict[int, Any] = {}
    with progress_bar(len(split.folds), "evaluating", progress) as bar:
        for tested in split.folds:
            trained = np.setdiff1d(np.flatnonzero(speech.has_speech), tested)
            if len({words[i] for i in trained}) < 2:
                raise ValueError("too few recordings with speech to set some aside for testing")
            recognizer.fit(speech.take(trained), [words[i] for i in trained])
            answers = recognizer.predict(speech.take(tested))
            predictions.update(zip(tested.tolist(), answers, strict=True))
            bar.update()
    return dict(sorted(predictions.items()))


def tally(groups: Sequence[str], correct: Sequence[bool]) -> list[Tally]:
    """The accuracy within each group, in order of name."""
    sizes = Counter(groups)
    hits = Counter(group for group, hit in zip(groups, correct, strict=True) if hit)
    return [Tally(name, sizes[name], hits[name] / sizes[name]) for name in sorted(sizes)]


def confusion(
    truth: Sequence[str], predicted: Sequence[str | None]
) -> tuple[list[str], np.ndarray]:
    """The words, and counts (spoken, predicted) with a last column for "no word"."""
    words = sorted({*truth, *(word for word in predicted if word is not None)})
    places = {word: place for place, word in enumerate([*words, None])}
    counts = np.zeros((len(words), len(words) + 1), np.int64)
    np.add.at(counts, ([places[w] for w in truth], [places[w] for w in predicted]), 1)
    return words, counts


def _obstacle(words: Sequence[str], speakers: Sequence[str | None]) -> str | None:
    """Why the recordings cannot be split by speaker, if they cannot."""
    if unknown := sum(speaker is None for speaker in speakers):
        return f"the speaker of {unknown} of the {len(speakers)} recordings is unknown"
    if len(set(speakers)) < 2:
        return "there is only one speaker"
    if len(set(zip(words, speakers, strict=True))) == len(set(words)):
        return "no word has more than one speaker"
    return None


def _split_recordings(words: Sequence[str], n_folds: int, obstacle: str) -> Split:
    if max(Counter(words).values()) < 2:
        raise ValueError("evaluation needs at least two recordings of a word")
    order = np.argsort(np.array(words, object), kind="stable")
    folds = [np.sort(order[fold::n_folds]) for fold in range(min(n_folds, len(words)))]
    return Split(folds, False, f"recordings left out in {len(folds)} groups, because {obstacle}")
