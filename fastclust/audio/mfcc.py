"""Mel-frequency cepstral coefficients, and each stage on the way to them."""

import functools
import operator
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust._runtime.jit import frozen
from fastclust._runtime.threads import run_ranges
from fastclust.audio.projection import project
from fastclust.audio.spectrum import (
    Bands,
    band_energies,
    count_frames,
    plan_framing,
    single_bins,
    sparse_bands,
)
from fastclust.ragged import Ragged, offsets_from_lengths

MAX_BANDS = 512
_ENERGY_FLOOR = np.float32(np.finfo(np.float64).eps)
_SAMPLES_PER_TASK = 1 << 18


def mfcc(
    samples: ArrayLike | Iterable[ArrayLike],
    rate: float,
    *,
    n_coefficients: int = 13,
    n_bands: int = 26,
    low: float = 0.0,
    high: float | None = None,
    window: float = 0.025,
    step: float = 0.01,
    pre_emphasis: float = 0.97,
    n_fft: int | None = None,
    n_threads: int | None = None,
) -> Any:
    """The MFCCs of a mono signal as float32 (frames, n_coefficients); of a list, a `Ragged`.

    This is ``cepstrum(power_spectrum(...) @ mel_filterbank(...).T)`` in one pass. It agrees with
    ``python_speech_features.mfcc(winfunc=np.hamming, ceplifter=0, appendEnergy=False)`` at an
    equal ``nfft``. ``window`` and ``step`` are in seconds, and ``low`` and ``high`` in Hz.
    """
    rate = _as_rate(rate)
    framing = plan_framing(rate, window, step, pre_emphasis, n_fft)
    bands = mel_bands(rate, framing.n_fft, n_bands, low, high)
    cosines = cosine_basis(n_bands, n_coefficients)
    if not _is_batch(samples):
        energies = band_energies([_as_signal(samples, "the signal")], framing, bands)
        return _log_project(_checked(energies), cosines)

    signals = [_as_signal(item, f"signal {i}") for i, item in enumerate(samples)]  # type: ignore[arg-type]
    offsets = offsets_from_lengths([count_frames(len(signal), framing) for signal in signals])
    values = np.empty((offsets[-1], n_coefficients), np.float32)

    def work(start: int, stop: int) -> None:
        energies = band_energies(signals[start:stop], framing, bands)
        _checked(energies, offsets[start:] - offsets[start], start)
        values[offsets[start] : offsets[stop]] = _log_project(energies, cosines)

    grain = _SAMPLES_PER_TASK * len(signals) // max(1, int(offsets[-1]) * framing.hop)
    run_ranges(work, len(signals), n_threads, grain=grain)
    return Ragged(values, offsets)


def power_spectrum(
    samples: ArrayLike,
    rate: float,
    *,
    window: float = 0.025,
    step: float = 0.01,
    pre_emphasis: float = 0.97,
    n_fft: int | None = None,
) -> np.ndarray:
    """``|FFT|² / n_fft`` of each pre-emphasised Hamming frame: (frames, n_fft / 2 + 1).

    The first frame starts at the first sample and the last is padded with zeros, so there is
    always one. ``n_fft`` defaults to the least power of two that covers the window.
    """
    framing = plan_framing(_as_rate(rate), window, step, pre_emphasis, n_fft)
    bins = single_bins(framing.n_fft // 2 + 1)
    return _checked(band_energies([_as_signal(samples, "the signal")], framing, bins))


def mel_edges(n_bands: int, low: float, high: float) -> np.ndarray:
    """``n_bands + 2`` frequencies in Hz, evenly spaced in HTK's ``2595 log10(1 + f / 700)``."""
    first, last = 2595 * np.log10(1 + np.array([low, high]) / 700)
    mels = np.linspace(first, last, n_bands + 2)
    return 700 * (10 ** (mels / 2595) - 1)


def mel_filterbank(
    rate: float, n_fft: int, *, n_bands: int = 26, low: float = 0.0, high: float | None = None
) -> np.ndarray:
    """Triangles of height 1, with corners at whole FFT bins: (n_bands, n_fft / 2 + 1)."""
    high = rate / 2 if high is None else high
    if not 0 <= low < high <= rate / 2:
        raise ValueError(f"need 0 <= low < high <= {rate / 2:g} Hz, not low={low}, high={high}")
    if not 1 <= operator.index(n_bands) <= MAX_BANDS:
        raise ValueError(f"n_bands must be from 1 to {MAX_BANDS}, not {n_bands}")
    corners = np.floor((n_fft + 1) * mel_edges(n_bands, low, high) / rate)[:, None]
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    bins = np.arange(n_fft // 2 + 1)
    rising = (bins - left) / np.maximum(peak - left, 1)
    falling = (right - bins) / np.maximum(right - peak, 1)
    return np.maximum(np.where(bins < peak, rising, falling), 0)


@functools.lru_cache(maxsize=32)
def mel_bands(rate: float, n_fft: int, n_bands: int, low: float, high: float | None) -> Bands:
    """`mel_filterbank` in the form that `band_energies` takes."""
    return sparse_bands(mel_filterbank(rate, n_fft, n_bands=n_bands, low=low, high=high))


def cepstrum(energies: ArrayLike, *, n_coefficients: int = 13) -> np.ndarray:
    """The orthonormal DCT-II of the natural log of band energies (frames, bands), from c0 on."""
    frames = np.asarray(energies, np.float32)
    if frames.ndim != 2 or not np.isfinite(frames).all():
        raise ValueError("energies must be a finite array (frames, bands)")
    return _log_project(frames, cosine_basis(frames.shape[1], n_coefficients))


@functools.lru_cache(maxsize=32)
def cosine_basis(n_bands: int, n_coefficients: int) -> np.ndarray:
    """The first columns of the orthonormal DCT-II: (n_bands, n_coefficients)."""
    if not 1 <= operator.index(n_coefficients) <= n_bands:
        raise ValueError(f"n_coefficients must be from 1 to {n_bands}, not {n_coefficients}")
    return frozen(cosines_at(np.arange(n_bands), n_bands)[:, :n_coefficients])


def cosines_at(positions: np.ndarray, n_bands: int) -> np.ndarray:
    """Every DCT-II basis function, read at band numbers that need not be whole.

    Float32 positions get cosines of that precision, which are ten times as quick.
    """
    orders = np.arange(n_bands, dtype=np.int16)
    scale = np.sqrt(np.where(orders, 2, 1) / n_bands)
    return scale * np.cos(np.pi / n_bands * np.outer(positions + 0.5, orders))


def _log_project(energies: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    return project(np.log(np.maximum(energies, _ENERGY_FLOOR)), cosines)


def _is_batch(samples: Any) -> bool:
    if isinstance(samples, list | tuple):
        return not samples or np.ndim(samples[0]) > 0
    if getattr(samples, "dtype", None) == np.dtype(object):  # A column of signals, or of numbers.
        return _is_batch(list(islice(samples, 1)))
    return isinstance(samples, Ragged | Iterator)


def _as_rate(rate: Any) -> float:
    given = np.asarray(rate)
    if given.ndim or given.dtype.kind not in "iuf":
        raise TypeError("rate must be a number of Hz, given after the samples")
    return given.item()


def _as_signal(samples: Any, name: str) -> np.ndarray:
    if isinstance(samples, str | os.PathLike):
        raise TypeError(f"{name} is a path; for one file, call mfcc(*read_audio(path))")
    signal = np.asarray(samples)
    if signal.dtype.kind not in "iuf":
        raise TypeError(f"{name} must hold real numbers, not {signal.dtype.name}")
    if signal.ndim == 2 and signal.shape[1] == 1:
        signal = signal[:, 0]
    if signal.ndim != 1:
        raise ValueError(
            f"{name} has shape {signal.shape}, but must be 1-D: "
            "average its channels, or pass a list of signals"
        )
    signal = signal.astype(np.float32, copy=False)
    return np.where(samples.mask.ravel(), np.nan, signal) if np.ma.is_masked(samples) else signal


def _checked(energies: np.ndarray, offsets: np.ndarray | None = None, first: int = 0) -> np.ndarray:
    """Bad samples spoil their frame's energies, which are far fewer to look through."""
    if np.isfinite(energies.max()):
        return energies
    name, frame = "the signal", np.isfinite(energies).all(axis=1).argmin()
    if offsets is not None:
        index = np.searchsorted(offsets, frame, side="right") - 1
        name, frame = f"signal {first + index}", frame - offsets[index]
    raise ValueError(f"{name} has a NaN, infinite or enormous sample in frame {frame}")
