"""From trimmed energies, or a user's own series, to the features that word models see."""

from typing import NamedTuple, Self

import numpy as np

from fastclust.ragged import Ragged
from fastclust.recognition.frontend import FrontEnd
from fastclust.recognition.normalise import N_BLOCKS, Normalisation, add_context, normalise

MAX_CHANNELS = 128
_FAR = 1e6  # standard deviations; beyond this float32 distances would overflow


class Encoder(NamedTuple):
    front_end: FrontEnd | None  # None for ready feature series
    normalisation: Normalisation
    origin: np.ndarray  # (channels,) subtracted first...
    unit: np.ndarray  # ...and divided by, so that a user's choice of units does not matter

    @classmethod
    def for_audio(cls, front_end: FrontEnd) -> Self:
        n = front_end.n_coefficients
        return cls(front_end, Normalisation(level=True), np.zeros(n), np.ones(n))

    @classmethod
    def for_series(cls, series: Ragged) -> Self:
        if series.n_channels > MAX_CHANNELS:
            raise ValueError(
                f"the series have {series.n_channels} channels, over the limit of {MAX_CHANNELS}; "
                "a series is (frames, channels), time first"
            )
        size = np.abs(series.values).max(axis=0).astype(np.float64)
        size[size == 0] = 1
        scaled = series.values / size
        spread = scaled.std(axis=0)
        unit = size * np.where(spread > 0, spread, 1)
        return cls(None, Normalisation(), size * scaled.mean(axis=0), unit)

    @property
    def n_features(self) -> int:
        return N_BLOCKS * len(self.origin)

    def encode(self, series: Ragged) -> Ragged:
        """The features of trimmed energies if there is a front end, else of ready series."""
        if self.front_end:
            return self.describe(self.front_end.cepstra(series))
        standard = np.clip(series.values / self.unit - self.origin / self.unit, -_FAR, _FAR)
        return self.describe(Ragged(standard.astype(np.float32), series.offsets))

    def describe(self, cepstra: Ragged) -> Ragged:
        return add_context(normalise(cepstra, self.normalisation), self.normalisation.reach)
