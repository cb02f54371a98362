"""Stretching series of any length onto one grid."""

import functools
import math
import numbers
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fastclust._runtime.checks import check_choice, check_count
from fastclust._runtime.threads import run_ranges
from fastclust.features import weights
from fastclust.features.barycentric import BarycentricPolynomial
from fastclust.features.grid import read_linearly
from fastclust.features.product import Product, pack
from fastclust.features.rows import feature_array, finish_rows, series_per_task
from fastclust.ragged import Batch, Ragged, as_ragged

METHODS = ("rational", "exact", "least-squares", "linear")

# Weights are made and used a block at a time, and small blocks are kept: at most 64 MB of them.
_BLOCK_POINTS = 128
_BLOCK_WEIGHTS = 2**17
_CACHED_WEIGHTS = 2**13
_CACHED_BLOCKS = 1024
_EXACT_TOLERANCE = 1e-8


class _Reading(NamedTuple):
    """Where and how series are read."""

    span: int
    interval: float
    points: range
    method: str
    degree: int | None

    def ticks(self) -> np.ndarray:
        return np.arange(self.points.start, self.points.stop) * self.interval

    def positions(self, n_frames: int) -> np.ndarray:
        """The points in frames of a series. Dividing last puts them exactly on the frames."""
        return np.minimum(self.ticks() * (n_frames - 1) / self.span, n_frames - 1)


def stretch(
    batch: Batch,
    *,
    length: int = 60,
    interval: float = 5,
    method: str = "rational",
    degree: int | None = None,
    n_threads: int | None = None,
) -> np.ndarray:
    """Stretch each series over ``[0, length - 1]`` and read it at ``0, interval, 2 * interval, …``.

    Gives ``(n, channels * points)`` in the batch's type, with all of channel 0's points first.
    A series of one frame is a constant. The methods are:

    ``"rational"``
        Floater–Hormann: a blend of local cubics that passes through every sample.
    ``"exact"``
        The one polynomial through every sample, for up to 256 frames. From about 20 frames on,
        it swings wildly near the ends.
    ``"least-squares"``
        The nearest polynomial of `degree`, or of ``frames - 1`` if that is less. The default
        is 11, or ``2 √frames`` if that is less.
    ``"linear"``
        Straight lines between samples.
    """
    batch = as_ragged(batch)
    reading = _checked_reading(length, interval, method, degree)
    out = feature_array(batch, reading.points.stop)
    if method == "linear":
        read_linearly(batch, out, reading.ticks(), reading.span, 0, n_threads)
    elif method == "exact":
        _check_exact_lengths(batch)
        _apply_weights(batch, out, reading, n_threads)
        _recompute_cancelled(batch, out, reading)
    else:
        _apply_weights(batch, out, reading, n_threads)
    return finish_rows(out, batch)


def _checked_reading(length: int, interval: float, method: str, degree: int | None) -> _Reading:
    check_choice(method, "method", METHODS)
    span = check_count(length, "length") - 1
    if not isinstance(interval, numbers.Real) or not 0 < interval < math.inf:
        raise ValueError(f"interval must be a positive number, not {interval!r}")
    if degree is not None:
        degree = check_count(degree, "degree", least=0)
        if method != "least-squares":
            raise ValueError(f"degree applies to method='least-squares', not to {method!r}")
    steps = min(span / float(interval), 2.0**62)  # Far more than `feature_array` allows.
    n_points = math.floor(steps + 1e-9) + 1  # An interval of 0.1 reaches the end.
    return _Reading(max(span, 1), float(interval), range(n_points), method, degree)


def _apply_weights(
    batch: Ragged, out: np.ndarray, reading: _Reading, n_threads: int | None
) -> None:
    """Stretching is linear, so series of one length share one matrix of weights."""
    lengths = batch.lengths
    parts = [reading._replace(points=points) for points in _cut(len(reading.points), _BLOCK_POINTS)]
    small = lengths.max() <= np.iinfo(np.uint16).max
    order = np.argsort(lengths.astype(np.uint16) if small else lengths, kind="stable")  # Radix.

    def work(start: int, stop: int) -> None:
        product = Product(batch.values, batch.offsets, out)
        for n_frames, members in _by_length(order[start:stop], lengths):
            for part in parts:
                fits = n_frames * max(len(part.points), 16) <= _CACHED_WEIGHTS
                for frames, panels in (_cached_blocks if fits else _blocks)(n_frames, part):
                    product.add(members, panels, frames, part.points)

    run_ranges(work, len(batch), n_threads, grain=series_per_task(batch))


def _by_length(order: np.ndarray, lengths: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each length and its series, given series in order of length."""
    ordered, start = lengths[order], 0
    while start < len(order):
        stop = ordered.searchsorted(ordered[start], "right")
        yield int(ordered[start]), order[start:stop]
        start = stop


def _cut(total: int, size: int) -> list[range]:
    return [range(start, min(start + size, total)) for start in range(0, total, size)]


def _blocks(n_frames: int, reading: _Reading) -> Iterable[tuple[range, np.ndarray]]:
    positions = reading.positions(n_frames)
    ranges = _cut(n_frames, _BLOCK_WEIGHTS // max(len(positions), 16))
    if reading.method == "least-squares":
        blocks = weights.least_squares(n_frames, positions, ranges, reading.degree)
    else:
        method = weights.exact if reading.method == "exact" else weights.rational
        blocks = method(n_frames, positions, ranges)
    return zip(ranges, map(pack, blocks), strict=True)


@functools.lru_cache(_CACHED_BLOCKS)
def _cached_blocks(n_frames: int, reading: _Reading) -> Iterable[tuple[range, np.ndarray]]:
    return tuple(_blocks(n_frames, reading))


def _check_exact_lengths(batch: Ragged) -> None:
    longest = batch.lengths.argmax()
    if len(batch[longest]) > weights.MAX_EXACT_FRAMES:
        raise ValueError(
            f"series {longest} has {len(batch[longest])} frames, and method='exact' can compute "
            f"at most {weights.MAX_EXACT_FRAMES}; use method='rational'"
        )


def _recompute_cancelled(batch: Ragged, out: np.ndarray, reading: _Reading) -> None:
    """On smooth series the exact polynomial's huge terms cancel; redo those with more digits."""
    lengths = batch.lengths
    sizes = np.maximum.reduceat(np.abs(batch.values), batch.offsets[:-1])[..., None]
    for n_frames, members in _by_length(np.argsort(lengths), lengths):
        positions = reading.positions(n_frames)
        gain = np.concatenate(
            [
                np.abs(block).sum(axis=0)
                for part in _cut(len(positions), _BLOCK_POINTS)
                for block in weights.exact(n_frames, positions[part], [range(n_frames)])
            ]
        )
        error = np.finfo(float).eps * gain * sizes[members]
        doubtful = error > _EXACT_TOLERANCE * np.maximum(np.abs(out[members]), sizes[members])
        for member, channel in np.argwhere(doubtful.any(axis=2)):
            series, points = members[member], doubtful[member, channel]
            samples = batch[series][:, channel].astype(float)
            curve = BarycentricPolynomial(np.arange(float(n_frames)), samples)
            out[series, channel, points] = curve(positions[points])
