"""Copies of training recordings as other speakers, rooms and microphones might have made them.

Everything is done to mel-band energies, which is far cheaper than altering the sound, and leaves
each new frame tied to an original one, so that the copies need no alignment of their own.
"""

import functools
from itertools import pairwise

import numpy as np

from fastclust._runtime.jit import frozen, kernel
from fastclust.audio.mfcc import cosines_at
from fastclust.audio.projection import project
from fastclust.ragged import Ragged, offsets_from_lengths
from fastclust.recognition.frontend import FrontEnd

_CROP_SHARE = 0.15  # of the frames, at most, lost at an end
_PAD_FRAMES = 8  # of fading sound, at most, gained at an end
_ECHO_CHANCE = 0.5
_NOISE_CHANCE = 0.7
_NOISE_DB = (10, 35)  # below the loudest frame
_TILT_DB = 5.0  # standard deviation of the microphone's slope
_DYNAMICS = 0.2  # standard deviation of the exponent on each frame's loudness
_WARP = 0.1  # most that the log of every frequency shifts
_FORMANT_WARP = 0.05  # standard deviation of the shift's variation with frequency
_CONTRAST = 0.1  # standard deviation of the log of the depth of spectral peaks
_N_VOICES = 48


def augment(
    energies: Ragged, n_copies: int, front_end: FrontEnd, rng: np.random.Generator
) -> tuple[Ragged, np.ndarray]:
    """The cepstra of altered copies of every recording, and the row each frame came from."""
    originals = rng.permutation(np.tile(np.arange(len(energies)), n_copies))
    rows, fade, offsets = _move_ends(energies.offsets[originals], energies.lengths[originals], rng)
    values = energies.values.take(rows, axis=0)
    values *= fade[:, None]
    _add_echo(values, offsets, rng)
    _add_noise(values, offsets, front_end, rng)
    _change_microphone(values, offsets, rng)
    cepstra = _change_voice(front_end.log_energies(values), offsets, front_end, rng)
    return Ragged(cepstra, offsets), rows


def _move_ends(
    firsts: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Move the endpoints: each new frame's row and gain, and the offsets."""
    shape = (2, len(lengths))
    most = np.where(rng.random(shape) < 0.5, _CROP_SHARE * lengths, -_PAD_FRAMES)
    head, tail = (most * rng.random(shape)).astype(np.int64)
    new_lengths = lengths - head - tail
    offsets = offsets_from_lengths(new_lengths)
    copy = np.repeat(np.arange(len(lengths)), new_lengths)
    time = np.arange(offsets[-1]) + (head - offsets[:-1])[copy]
    inside = np.clip(time, 0, lengths[copy] - 1)
    fades = np.float32(0.3) ** np.arange(7, dtype=np.float32)
    return firsts[copy] + inside, fades.take(np.abs(time - inside), mode="clip"), offsets


def _add_echo(values: np.ndarray, offsets: np.ndarray, rng: np.random.Generator) -> None:
    n = len(offsets) - 1
    gains = rng.uniform(0, 0.6, n) * (rng.random(n) < _ECHO_CHANCE)
    rooms = np.column_stack([gains, rng.uniform(0.5, 0.85, n)]).astype(np.float32)
    _echo(values, offsets, rooms, np.empty(values.shape[1], np.float32))


@kernel
def _echo(values: np.ndarray, offsets: np.ndarray, rooms: np.ndarray, tail: np.ndarray) -> None:
    """Add to each frame an exponentially decaying mean of those before it."""
    for i in range(len(rooms)):
        gain, decay = rooms[i, 0], rooms[i, 1]
        if gain == 0:
            continue
        for band in range(len(tail)):
            tail[band] = 0
        for t in range(offsets[i], offsets[i + 1]):
            frame = values[t]
            for band in range(len(tail)):
                direct = frame[band]
                frame[band] = direct + gain * tail[band]
                tail[band] = direct + decay * (tail[band] - direct)


def _add_noise(
    values: np.ndarray, offsets: np.ndarray, front_end: FrontEnd, rng: np.random.Generator
) -> None:
    """Add noise that is anywhere from white to brown."""
    n, white = len(offsets) - 1, _white_noise(front_end)
    colours = front_end.filter_gain(rng.choice([0, 0.5, 0.8, 0.9, 0.97], (n, 1))) ** -2
    colours /= (colours * white.mean(axis=0)).sum(axis=1, keepdims=True)
    level = 10 ** (-rng.uniform(*_NOISE_DB, n) / 10) * (rng.random(n) < _NOISE_CHANCE)
    level *= np.maximum.reduceat(_loudness(values), offsets[:-1])
    noise = white.take((np.arange(len(values)) + rng.integers(len(white))) % len(white), axis=0)
    noise *= _per_frame(colours * level[:, None], offsets)
    values += noise


@functools.lru_cache(maxsize=4)
def _white_noise(front_end: FrontEnd) -> np.ndarray:
    samples = np.random.default_rng(0).standard_normal(10 * front_end.rate, np.float32)
    return frozen(front_end.energies([samples]).values[:-1])


def _change_microphone(values: np.ndarray, offsets: np.ndarray, rng: np.random.Generator) -> None:
    """Apply a smooth random response, compress or expand the loudness, and restore a peak of 1."""
    n, n_bands = len(offsets) - 1, values.shape[1]
    orders = np.arange(1, 7)
    ripples = np.cos(np.pi / n_bands * np.outer(orders, np.arange(n_bands) + 0.5))
    decibels = project(rng.normal(0, _TILT_DB / orders, (n, len(orders))), ripples)
    values *= _per_frame(10 ** (decibels / 10), offsets)
    exponents = np.clip(rng.normal(0, _DYNAMICS, n), -0.6, 0.6)
    values *= (_loudness(values) ** _per_frame(exponents, offsets))[:, None]
    peaks = np.maximum.reduceat(values.ravel(), offsets[:-1] * n_bands)
    values /= _per_frame(np.maximum(peaks, 1e-30), offsets)[:, None]


def _change_voice(
    log_energies: np.ndarray, offsets: np.ndarray, front_end: FrontEnd, rng: np.random.Generator
) -> np.ndarray:
    """Cepstra under warped frequency axes, as other vocal tracts would give.

    The cosine series through the bands can be read between them, so a warp is one matrix.
    """
    n_bands, centres = front_end.n_bands, front_end.centres
    bands = np.arange(n_bands)
    cosines = cosines_at(bands, n_bands)
    bends = np.cos(np.pi * np.outer([1, 2], np.linspace(0, 1, n_bands)))
    cepstra = np.empty((len(log_energies), front_end.n_coefficients), np.float32)
    bounds = np.unique(offsets[np.linspace(0, len(offsets) - 1, _N_VOICES + 1).astype(np.int64)])
    voices = [
        (
            rng.uniform(-_WARP, _WARP) + rng.normal(0, _FORMANT_WARP, 2) @ bends,
            rng.normal(0, _CONTRAST),
        )
        for _ in bounds[1:]
    ]
    shifts, contrasts = map(np.array, zip(*voices, strict=True))
    places = np.interp(centres * np.exp(shifts), centres, bands).astype(np.float32)
    warps = cosines @ cosines_at(places.ravel(), n_bands).reshape(-1, n_bands, n_bands).mT
    matrices = warps @ cosines[:, : cepstra.shape[1]] * np.exp(contrasts)[:, None, None]
    for (start, stop), matrix in zip(pairwise(bounds), matrices, strict=True):
        cepstra[start:stop] = project(log_energies[start:stop], matrix)
    return cepstra


def _loudness(values: np.ndarray) -> np.ndarray:
    return project(values, np.ones((values.shape[1], 1)))[:, 0] + np.float32(1e-12)


def _per_frame(per_recording: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.repeat(per_recording.astype(np.float32), np.diff(offsets), axis=0)
