"""A seeded sample of labelled, time-warped series, for use offline."""

from dataclasses import dataclass

import numpy as np

from fastclust._runtime.checks import check_count
from fastclust.ragged import Ragged, offsets_from_lengths

_HARMONICS = 5
_MAX_WARP = 0.45
_LEVEL_SPREAD = 0.25
_OFFSET_SPREAD = 0.5
_SHAPE_SPREAD = 0.8
_NOISE = 0.4


@dataclass(frozen=True)
class GeneratedSeries:
    """Series, and the class that each was drawn from."""

    series: Ragged
    labels: np.ndarray


def make_warped_series(
    n_series: int = 2000,
    *,
    n_classes: int = 10,
    n_channels: int = 13,
    lengths: tuple[int, int] = (20, 60),
    random_state: int | np.random.Generator | None = 0,
) -> GeneratedSeries:
    """Draw series that behave like spoken words: one smooth curve per class, at a varying pace.

    Each series has its own length within `lengths`, time warp, offset, change of shape and noise.
    Series ``i`` is of class ``i % n_classes``.
    """
    n_series, n_classes = check_count(n_series, "n_series"), check_count(n_classes, "n_classes")
    shortest = check_count(lengths[0], "the shortest length")
    longest = check_count(lengths[1], "the longest length", least=shortest)
    shape = (_HARMONICS + 1, check_count(n_channels, "n_channels"))
    rng = np.random.default_rng(random_state)

    labels = np.arange(n_series) % n_classes
    amplitudes = 1 / np.arange(1, _HARMONICS + 1)
    class_spread = np.append(_LEVEL_SPREAD, 0.6 * amplitudes)[:, None]
    own_spread = np.append(_OFFSET_SPREAD, _SHAPE_SPREAD * amplitudes)[:, None]
    cosines = rng.normal(0, class_spread, (n_classes, *shape))[labels]
    cosines += rng.normal(0, own_spread, cosines.shape)

    frames = rng.integers(shortest, longest + 1, n_series)
    offsets = offsets_from_lengths(frames)
    owner = np.repeat(np.arange(n_series), frames)
    time = np.pi * (np.arange(offsets[-1]) - offsets[owner]) / np.maximum(frames - 1, 1)[owner]
    time += rng.uniform(-_MAX_WARP, _MAX_WARP, n_series)[owner] * np.sin(time)

    values = rng.normal(0, _NOISE, (len(time), n_channels))
    for harmonic in range(_HARMONICS + 1):
        values += np.cos(harmonic * time)[:, None] * cosines[owner, harmonic]
    return GeneratedSeries(Ragged(values, offsets), labels)
