"""Where the speech in a recording starts and stops."""

from typing import NamedTuple

import numpy as np

from fastclust.ragged import Batch, Ragged, as_ragged

SILENCE_DB = -140.0
_FLOOR_WIDTH_DB = 3.0
_CLICK_FRAMES = 7  # A sound that fills less than half of this many frames is a click.


class Endpointing(NamedTuple):
    """Settings for frames 10 ms apart. Levels are in dB and times in frames."""

    below_peak: float = 35.0  # Frames further below the peak are never speech...
    above_floor: float = 8.0  # ...nor are those this close to the noise floor,
    always_speech: float = 15.0  # unless they are this close to the peak.
    background: int = 25  # With this many frames at the floor, it is noise however loud it is.
    steady: float = 5.0  # Sound that rises less above its floor is background.
    gap: int = 35
    margin: int = 13
    shortest: int = 5


class Endpoints(NamedTuple):
    """The speech in recording ``i`` is its frames ``starts[i]:stops[i]``, which may be none."""

    starts: np.ndarray
    stops: np.ndarray


def find_endpoints(energy: Batch, settings: Endpointing | None = None) -> Endpoints:
    """The strongest stretch of sound in each series of frame energies.

    Frames count as sound against both the recording's peak and its noise floor; in a clip that
    is already trimmed the floor is speech, and the peak rules. Pauses are bridged.
    """
    settings = settings or Endpointing()
    energy = as_ragged(energy)
    if energy.n_channels != 1:
        raise ValueError(f"expected one energy per frame, not {energy.n_channels}")
    lengths, firsts = energy.lengths, energy.offsets[:-1]
    owner = np.repeat(np.arange(len(energy)), lengths)
    level = _declicked_level(energy, owner)
    peak, floor = np.maximum.reduceat(level, firsts), _noise_floor(level, owner, energy.offsets)
    near_floor = np.add.reduceat(level < floor[owner] + _FLOOR_WIDTH_DB, firsts, dtype=np.int64)
    highest = peak - settings.always_speech
    highest = np.where(
        near_floor < settings.background, highest, np.maximum(highest, (3 * floor + peak) / 4)
    )
    threshold = np.clip(floor + settings.above_floor, peak - settings.below_peak, highest)
    threshold[peak - floor < settings.steady] = np.inf
    first, last = _strongest_runs(level - threshold[owner], owner, settings.gap)
    long_enough = last - first + 1 >= settings.shortest
    first, last = first[long_enough], last[long_enough]
    found = owner[first]
    starts, stops = np.zeros((2, len(energy)), np.int64)
    starts[found] = np.maximum(first - firsts[found] - settings.margin, 0)
    stops[found] = np.minimum(last + 1 - firsts[found] + settings.margin, lengths[found])
    return Endpoints(starts, stops)


def _declicked_level(energy: Ragged, owner: np.ndarray) -> np.ndarray:
    """The running median of the energy, in dB."""
    first, last = energy.offsets[owner, None], energy.offsets[owner + 1, None] - 1
    around = np.arange(len(owner))[:, None] + np.arange(_CLICK_FRAMES) - _CLICK_FRAMES // 2
    inside = np.clip(around, first, last)
    # At a recording's ends the window slides inwards, so that a click there is outvoted too.
    around = np.clip(around + _CLICK_FRAMES * np.sign(inside - around), first, last)
    median = np.sort(energy.values[:, 0][around], axis=1)[:, _CLICK_FRAMES // 2]
    return 10 * np.log10(np.maximum(median, 10 ** (SILENCE_DB / 10)), dtype=np.float64)


def _noise_floor(level: np.ndarray, owner: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The level that a tenth of each recording's frames lie below."""
    ordered = level[np.lexsort((level, owner))]
    return ordered[offsets[:-1] + np.diff(offsets) // 10]


def _strongest_runs(
    excess: np.ndarray, owner: np.ndarray, gap: int
) -> tuple[np.ndarray, np.ndarray]:
    """The first and last frame of each recording's run with the most summed `excess` above 0."""
    loud = np.flatnonzero(excess > 0)
    if not len(loud):
        return loud, loud
    breaks = np.flatnonzero((np.diff(loud) > gap) | (np.diff(owner[loud]) > 0)) + 1
    begins, ends = np.append(0, breaks), np.append(breaks, len(loud))
    owners = owner[loud[begins]]
    order = np.lexsort((-np.add.reduceat(excess[loud], begins), owners))
    best = order[np.diff(owners[order], prepend=-1) > 0]
    return loud[begins[best]], loud[ends[best] - 1]
