"""From signals to features: mel-band energies, trimmed to the speech, and their cepstra."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastclust.audio.endpoints import Endpointing, find_endpoints
from fastclust.audio.mfcc import cosine_basis, mel_bands, mel_edges
from fastclust.audio.projection import project
from fastclust.audio.spectrum import Framing, band_energies, count_frames, plan_framing
from fastclust.io.audio import MAX_RATE
from fastclust.ragged import Ragged, offsets_from_lengths

_PEAK_RATIO = 100.0
_CHANGE_RATIO = 6.0
_HUM_HZ = 250.0


@dataclass(frozen=True)
class FrontEnd:
    """How recordings become features. A model file holds these, so defaults are free to change."""

    rate: int = 8000
    window: float = 0.025
    step: float = 0.01
    pre_emphasis: float = 0.97
    n_bands: int = 26
    low: float = 50.0
    high: float = 4000.0
    n_coefficients: int = 14
    floor: float = 1e-6  # of the recording's strongest band, added before the log
    endpointing: Endpointing = dataclasses.field(default_factory=Endpointing)

    def __post_init__(self) -> None:
        if not (1000 <= self.rate <= MAX_RATE and self.step >= 1e-3 and 0 < self.floor < 1):
            raise ValueError("the front end's rate, step or floor is out of range")
        mel_bands(self.rate, self.framing.n_fft, self.n_bands, self.low, self.high)
        cosine_basis(self.n_bands, self.n_coefficients)

    @property
    def framing(self) -> Framing:
        return plan_framing(self.rate, self.window, self.step, self.pre_emphasis, None)

    @property
    def centres(self) -> np.ndarray:
        """The middle of each band in Hz."""
        return mel_edges(self.n_bands, self.low, self.high)[1:-1]

    def filter_gain(self, coefficient: float | np.ndarray) -> np.ndarray:
        """The amplitude gain in each band of ``x[t] - coefficient * x[t - 1]``."""
        return np.abs(1 - coefficient * np.exp(2j * np.pi * self.centres / self.rate))

    def energies(self, signals: Sequence[np.ndarray]) -> Ragged:
        """The mel-band energies of signals at `rate`."""
        framing = self.framing
        bands = mel_bands(self.rate, framing.n_fft, self.n_bands, self.low, self.high)
        lengths = [count_frames(len(signal), framing) for signal in signals]
        return Ragged(band_energies(signals, framing, bands), offsets_from_lengths(lengths))

    def trim(self, energies: Ragged) -> list[np.ndarray]:
        """The frames of each recording that hold speech, scaled to a peak of 1."""
        # Undo half of the pre-emphasis, so that neither hiss nor rumble rules the level.
        loudness = project(energies.values, 1 / self.filter_gain(self.pre_emphasis)[:, None])
        starts, stops = find_endpoints(Ragged(loudness, energies.offsets), self.endpointing)
        trimmed = [
            frames[start:stop] if stop or not self._is_all_speech(frames) else frames
            for frames, start, stop in zip(energies, starts, stops, strict=True)
        ]
        return [frames / frames.max() if len(frames) else frames for frames in trimmed]

    def log_energies(self, energies: np.ndarray) -> np.ndarray:
        return np.log(energies + np.float32(self.floor))

    def cepstra(self, energies: Ragged) -> Ragged:
        """The cepstra of trimmed energies."""
        cosines = cosine_basis(self.n_bands, self.n_coefficients)
        return Ragged(project(self.log_energies(energies.values), cosines), energies.offsets)

    def _is_all_speech(self, frames: np.ndarray) -> bool:
        """Whether a clip of even loudness is a tightly trimmed word, rather than noise or hum.

        It is if its spectrum has a strong peak above the mains' range, or changes as it goes.
        """
        if len(frames) < 2 * self.endpointing.shortest:
            return False
        typical = np.median(frames, axis=0)
        if typical.max() > _PEAK_RATIO * np.median(typical):
            return bool(self.centres[typical.argmax()] > _HUM_HZ)
        neighbours = frames[:, 2:] + frames[:, 1:-1] + frames[:, :-2]
        thirds = np.array([np.median(part, axis=0) for part in np.array_split(neighbours, 3)])
        return bool((thirds.max(axis=0) > _CHANGE_RATIO * thirds.min(axis=0)).any())
