"""Short-time power spectra, summed into bands.

One kernel frames, transforms and sums, with a frame in each lane of a vector. No array of frames
or spectra is ever held, and a frame's result does not depend on the frames around it.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastclust._runtime.jit import frozen, inline, kernel
from fastclust._runtime.simd import WIDTH, fma, load, splat, store
from fastclust.ragged import offsets_from_lengths

MAX_FFT = 1 << 16


class Framing(NamedTuple):
    """How a signal is cut up and transformed."""

    window: np.ndarray  # (n_fft,) Hamming weights, then zeros
    width: int  # samples in a frame
    hop: int  # samples from one frame to the next
    pre_emphasis: np.float32
    rows: np.ndarray  # (n_fft,) where each sample goes for the FFT: pairs in bit-reversed order
    twiddles: np.ndarray  # (n_fft / 2 + 1, 2) exp(-2πik / n_fft), real and imaginary

    @property
    def n_fft(self) -> int:
        return len(self.window)


class Bands(NamedTuple):
    """A sparse matrix (bands, bins): band ``b`` owns entries ``starts[b]:starts[b + 1]``."""

    starts: np.ndarray
    bins: np.ndarray
    weights: np.ndarray


@functools.lru_cache(maxsize=32)
def plan_framing(
    rate: float, window: float, step: float, pre_emphasis: float, n_fft: int | None
) -> Framing:
    """Frames of ``window`` seconds every ``step`` seconds, each rounded to whole samples."""
    if not 0 < rate < math.inf:
        raise ValueError(f"rate must be a positive number of Hz, not {rate}")
    for name, seconds in (("window", window), ("step", step)):
        if not 0.5 <= seconds * rate <= MAX_FFT:
            raise ValueError(
                f"{name} must span 1 to {MAX_FFT:,} samples, not {seconds} seconds at {rate} Hz"
            )
    if not 0 <= pre_emphasis <= 1:
        raise ValueError(f"pre_emphasis must be from 0 to 1, not {pre_emphasis}")
    width, hop = int(window * rate + 0.5), int(step * rate + 0.5)
    if n_fft is None:
        n_fft = max(2, 1 << (width - 1).bit_length())
    if not max(2, width) <= n_fft <= MAX_FFT or math.log2(n_fft) % 1:
        raise ValueError(
            f"n_fft must be a power of two from {width}, the window, to {MAX_FFT:,}, not {n_fft}"
        )
    n_fft = int(n_fft)
    pairs = np.zeros(1, np.int64)
    while 2 * len(pairs) < n_fft:
        pairs = np.concatenate([2 * pairs, 2 * pairs + 1])
    twiddles = np.exp(-2j * np.pi * np.arange(n_fft // 2 + 1) / n_fft).astype(np.complex64)
    return Framing(
        np.pad(np.hamming(width), (0, n_fft - width)).astype(np.float32),
        width,
        hop,
        np.float32(pre_emphasis),
        (2 * pairs[:, None] + [0, 1]).ravel(),
        twiddles.view(np.float32).reshape(-1, 2),
    )


def sparse_bands(filterbank: np.ndarray) -> Bands:
    """The bands of a dense matrix (bands, bins)."""
    band, bins = np.nonzero(filterbank)
    starts = np.searchsorted(band, np.arange(len(filterbank) + 1))
    return Bands(starts, bins.copy(), filterbank[band, bins].astype(np.float32))


def single_bins(n_bins: int) -> Bands:
    """One band for each bin, which leaves the spectrum as it is."""
    return Bands(np.arange(n_bins + 1), np.arange(n_bins), np.ones(n_bins, np.float32))


def count_frames(n_samples: int, framing: Framing) -> int:
    """The frames that cover a signal; the last is padded with zeros."""
    return 1 + max(0, -((framing.width - n_samples) // framing.hop))


def band_energies(signals: Sequence[np.ndarray], framing: Framing, bands: Bands) -> np.ndarray:
    """The energy (frames, bands) of 1-D float32 signals, one after another."""
    lengths = [len(signal) for signal in signals]
    samples = np.concatenate(signals) if len(signals) > 1 else np.ascontiguousarray(signals[0])
    offsets = offsets_from_lengths(lengths) if len(signals) > 1 else np.array([0, lengths[0]])
    n_frames = sum(count_frames(length, framing) for length in lengths)
    energies = np.empty((n_frames, len(bands.starts) - 1), np.float32)
    tile = np.zeros((framing.n_fft, WIDTH), np.float32)
    power = np.empty((framing.n_fft // 2 + 1, WIDTH), np.float32)
    _band_energies(frozen(samples), offsets, framing, bands, tile, power, energies)
    return energies


@kernel
def _band_energies(
    samples: np.ndarray,
    offsets: np.ndarray,
    framing: Framing,
    bands: Bands,
    tile: np.ndarray,
    power: np.ndarray,
    energies: np.ndarray,
) -> None:
    signal = start = 0
    for first in range(0, len(energies), WIDTH):
        n_lanes = min(WIDTH, len(energies) - first)
        for lane in range(n_lanes):
            own = samples[offsets[signal] : offsets[signal + 1]]
            _cut_frame(own, start, framing, tile, lane)
            if start + framing.width >= len(own):
                signal, start = signal + 1, 0
            else:
                start += framing.hop
        _transform(tile, framing.twiddles)
        _power(tile, framing.twiddles, power)
        for band in range(energies.shape[1]):
            energy = splat(np.float32(0))
            for entry in range(bands.starts[band], bands.starts[band + 1]):
                energy = fma(load(power, bands.bins[entry] * WIDTH), bands.weights[entry], energy)
            for lane in range(n_lanes):
                energies[first + lane, band] = energy[lane]


@inline
def _cut_frame(
    signal: np.ndarray, start: int, framing: Framing, tile: np.ndarray, lane: int
) -> None:
    """Put one pre-emphasised, windowed frame into a lane."""
    frame = signal[start : start + framing.width]
    previous = signal[start - 1] if 0 < start <= len(signal) else np.float32(0)
    for i in range(len(frame)):
        emphasised = frame[i] - framing.pre_emphasis * previous
        tile[np.uint64(framing.rows[i]), lane] = emphasised * framing.window[i]
        previous = frame[i]
    for i in range(len(frame), len(tile)):
        tile[np.uint64(framing.rows[i]), lane] = 0


@inline
def _transform(tile: np.ndarray, twiddles: np.ndarray) -> None:
    """Radix-2 FFT in place, reading even rows as real parts and odd rows as imaginary."""
    n = len(tile) // 2
    half = 1
    while half < n:
        for j in range(half):
            cos, sin = twiddles[j * (n // half), 0], twiddles[j * (n // half), 1]
            for i in range(j, n, 2 * half):
                a, b = 2 * i * WIDTH, 2 * (i + half) * WIDTH
                a_re, a_im = load(tile, a), load(tile, a + WIDTH)
                b_re, b_im = load(tile, b), load(tile, b + WIDTH)
                t_re, t_im = b_re * cos - b_im * sin, b_re * sin + b_im * cos
                store(tile, a, a_re + t_re)
                store(tile, a + WIDTH, a_im + t_im)
                store(tile, b, a_re - t_re)
                store(tile, b + WIDTH, a_im - t_im)
        half *= 2


@inline
def _power(tile: np.ndarray, twiddles: np.ndarray, power: np.ndarray) -> None:
    """``|X[k]|² / n_fft`` of the real frames, from the half-length transform ``Z``.

    ``2 X[k] = (Z[k] + Z*[n - k]) - i exp(-2πik / n_fft) (Z[k] - Z*[n - k])``
    """
    n = len(tile) // 2
    for k in range(n + 1):
        a, b = 2 * (k & (n - 1)) * WIDTH, 2 * (-k & (n - 1)) * WIDTH
        a_re, a_im = load(tile, a), load(tile, a + WIDTH)
        b_re, b_im = load(tile, b), load(tile, b + WIDTH)
        odd_re, odd_im = a_im + b_im, b_re - a_re
        re = a_re + b_re + odd_re * twiddles[k, 0] - odd_im * twiddles[k, 1]
        im = a_im - b_im + odd_re * twiddles[k, 1] + odd_im * twiddles[k, 0]
        store(power, k * WIDTH, (re * re + im * im) * np.float32(0.125 / n))
