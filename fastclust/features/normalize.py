"""Series as curves of one length and comparable size, with their slopes.

Level and amplitude tell some classes apart (a speaker's vowel) and only obscure others (a word
said by many speakers). So each is removed by half: half of the mean, and the root of the spread.
Channels in different units are brought halfway together in the same way.
"""

from dataclasses import dataclass

import numpy as np

from fastclust._runtime.jit import kernel
from fastclust._runtime.simd import WIDTH, maximum, sqrt
from fastclust.features.grid import resample
from fastclust.features.rows import channels_at, fill_rows, put_channels, series_per_task, zeros_for
from fastclust.ragged import Ragged

_VALUES_PER_CURVE = 416
_FEWEST_POINTS, _MOST_POINTS = 24, 96
_VARIANCE_FLOOR = 1e-3  # of a typical series, so that flat ones are not blown up
_SLOPE_WEIGHT = 1.25
_LARGEST = 1e15  # Its square, summed along a path, still fits float32.


@dataclass(frozen=True)
class Normalizer:
    """What a training batch fixes: the grid, and each channel's origin and unit."""

    points: int
    origin: np.ndarray
    unit: np.ndarray

    @classmethod
    def fit(cls, batch: Ragged, n_threads: int | None = None) -> Normalizer:
        """Measure `batch` by quantiles, so that a few wild series do not set the scale."""
        frames = int(np.quantile(batch.lengths, 0.9, method="higher"))
        points = min(
            frames, _MOST_POINTS, max(_VALUES_PER_CURVE // batch.n_channels, _FEWEST_POINTS)
        )
        means, deviations = _moments(batch, n_threads)
        origin = np.median(means, axis=0)
        reach = np.hypot(deviations, means - origin)
        spread = np.quantile(reach, 0.9, axis=0)
        spread = np.where(spread > 0, spread, reach.max(axis=0))
        if not spread.any():
            return cls(points, origin, np.ones(batch.n_channels))
        relative = np.where(spread > 0, spread / spread.max(), 1)
        return cls(points, origin, spread.max() * np.sqrt(relative * relative.mean()))

    def transform(self, batch: Ragged, n_threads: int | None = None) -> np.ndarray:
        """float32 curves ``(n, points, 2 * channels)``: the values, then their slopes."""
        curves = np.empty((len(batch), self.points, 2 * batch.n_channels), np.float32)
        step = min(8 * series_per_task(batch), 1 + 2**22 // curves[0].size)
        after = np.minimum(np.arange(self.points) + 1, self.points - 1)
        before = np.maximum(np.arange(self.points) - 1, 0)
        for start in range(0, len(batch), step):
            values = self._values(batch[start : start + step], n_threads)
            slopes = _SLOPE_WEIGHT * (values[:, after] - values[:, before])
            np.concatenate([values, slopes], axis=2, out=curves[start : start + step])
        return curves

    def on_grid(self, batch: Ragged, n_threads: int | None = None) -> np.ndarray:
        """The series in their own units, as ``(n, points, channels)``."""
        rows = resample(batch, self.points, n_threads=n_threads)
        return rows.reshape(len(batch), -1, self.points).transpose(0, 2, 1)

    def _values(self, batch: Ragged, n_threads: int | None) -> np.ndarray:
        means, deviations = _moments(batch, n_threads)
        shifted = self.on_grid(batch, n_threads) - (self.origin / 2 + means / 2)[:, None]
        with np.errstate(over="ignore"):
            variances = np.square(deviations / self.unit).mean(axis=1) + _VARIANCE_FLOOR
            values = shifted / (self.unit * variances[:, None, None] ** 0.25)
        return np.clip(values, -_LARGEST, _LARGEST, out=values)


def _moments(batch: Ragged, n_threads: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of each series and channel."""
    out = np.empty((len(batch), 2, batch.n_channels))
    fill_rows(_fill_moments, batch, out, n_threads=n_threads)
    if not (finite := np.isfinite(out).all(axis=(1, 2))).all():
        raise ValueError(f"the range of series {finite.argmin()} overflows float64")
    return out[:, 0], out[:, 1]


@kernel
def _fill_moments(values: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for series in range(len(out)):
        frames = values[offsets[series] : offsets[series + 1]]
        for first in range(0, out.shape[2], WIDTH):
            # Differences from one sample, over the largest of them, are safe at any offset or size.
            total = squares = zeros_for(frames)
            base, peak = channels_at(frames, 0, first), total + 1e-300
            for frame in range(len(frames)):
                gap = channels_at(frames, frame, first) - base
                total, peak = total + gap, maximum(peak, maximum(gap, 0.0 - gap))
            mean, inverse = total / len(frames), 1.0 / peak
            for frame in range(len(frames)):
                deviation = (channels_at(frames, frame, first) - base - mean) * inverse
                squares = squares + deviation * deviation
            put_channels(out[series, 0], first, base + mean)
            put_channels(out[series, 1], first, peak * sqrt(squares / len(frames)))
