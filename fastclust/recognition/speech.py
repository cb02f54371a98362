"""Reading a list of recordings through a front end."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastclust._runtime.progress import progress_bar
from fastclust._runtime.threads import run_ranges
from fastclust.io.audio import read_audio
from fastclust.io.text import FilePath, format_suffix
from fastclust.ragged import Ragged, offsets_from_lengths
from fastclust.recognition.frontend import FrontEnd
from fastclust.recognition.normalise import Normalisation, normalise

MAX_SECONDS = 120.0
_FILES_PER_TASK = 32
_BYTES_WORTH_THREADS = 2**16  # in a WAV file; with fewer, threads mostly wait for the GIL
_DECODING_COST = 8  # of a byte in any other format
_HALF_NORMALISATION = Normalisation(mean_share=0.5, spread_power=0.5, level=True)


class Speech(NamedTuple):
    """What a list of recordings holds."""

    series: Ragged  # one for each recording that has speech, in order
    has_speech: np.ndarray  # for every recording; False for an unreadable one too
    errors: dict[int, OSError | ValueError]  # by position; each message names its file
    front_end: FrontEnd | None  # that the series are the energies of; None if they are features

    def take(self, indices: np.ndarray) -> Speech:
        """These recordings alone, without their errors."""
        has_speech = self.has_speech[indices]
        series = self.series[(np.cumsum(self.has_speech) - 1)[indices[has_speech]]]
        return Speech(series, has_speech, {}, self.front_end)


def recording_features(
    paths: Sequence[FilePath],
    front_end: FrontEnd | None = None,
    *,
    n_threads: int | None = None,
    progress: bool = False,
) -> Speech:
    """The trimmed, normalised cepstra of each recording: series ready to cluster."""
    front_end = front_end or FrontEnd()
    speech = read_speech(paths, front_end, n_threads=n_threads, progress=progress)
    series = normalise(front_end.cepstra(speech.series), _HALF_NORMALISATION)
    return speech._replace(series=series, front_end=None)


def read_speech(
    paths: Sequence[FilePath],
    front_end: FrontEnd,
    *,
    n_threads: int | None = None,
    progress: bool = False,
) -> Speech:
    """The trimmed mel-band energies of each recording. An unreadable one does not stop the rest."""
    trimmed = [np.empty((0, front_end.n_bands), np.float32)] * len(paths)
    errors: dict[int, OSError | ValueError] = {}

    def read(index: int) -> np.ndarray:
        try:
            samples, _ = read_audio(paths[index], rate=front_end.rate, max_seconds=MAX_SECONDS)
        except (OSError, ValueError) as error:
            errors[index] = error
            return np.zeros(0, np.float32)
        return _levelled(samples)

    def work(start: int, stop: int) -> None:
        signals = [read(index) for index in range(start, stop)]
        trimmed[start:stop] = front_end.trim(front_end.energies(signals))
        bar.update(stop - start)

    if len(paths) > _FILES_PER_TASK and _are_short(paths[:: len(paths) // 8]):
        n_threads = 1
    with progress_bar(len(paths), "reading", progress) as bar:
        run_ranges(work, len(paths), n_threads, grain=_FILES_PER_TASK)
    lengths = np.array([len(frames) for frames in trimmed], np.int64)
    values = np.concatenate(trimmed or [np.empty((0, front_end.n_bands), np.float32)])
    series = Ragged(values, offsets_from_lengths(lengths[lengths > 0]))
    return Speech(series, lengths > 0, dict(sorted(errors.items())), front_end)


def _are_short(paths: Sequence[FilePath]) -> bool:
    costs = [
        os.path.getsize(path) * (1 if format_suffix(path) == ".wav" else _DECODING_COST)
        for path in filter(os.path.isfile, paths)
    ]
    return sum(costs) < _BYTES_WORTH_THREADS * len(costs)


def _levelled(samples: np.ndarray) -> np.ndarray:
    """The samples without offset or gain, and without padding, which would hide the noise floor."""
    sound = samples != 0
    if not sound.any():
        return samples[:0]
    samples = samples[sound.argmax() : len(samples) - sound[::-1].argmax()]
    low, high = float(samples.min()), float(samples.max())
    if high - low < 1e-30:
        return np.zeros_like(samples)
    samples = samples * np.float32(1 / (high - low))
    return samples - samples.sum() / len(samples)
