"""The batch of variable-length series, and its one converter."""

import math
import operator
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

_REAL_KINDS = "biuf"
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


class Ragged:
    """Series of different lengths, stored end to end.

    Series ``i`` is ``values[offsets[i]:offsets[i + 1]]``. Every series has at least one frame
    and only finite values. Indexing by integer gives one series, as a view; indexing by slice,
    mask or index array gives a ``Ragged``.

    Parameters
    ----------
    values : array (total frames, channels)
        float32 is kept, other real types become float64. A 1-D array is one channel.
    offsets : integer array (series + 1,)
        Rises from 0 to the total number of frames.
    """

    __slots__ = ("offsets", "values")

    def __init__(self, values: ArrayLike, offsets: ArrayLike) -> None:
        frames = _as_frames(values, "values")
        dtype = np.float32 if frames.dtype.type is np.float32 else np.float64
        self.values: np.ndarray = np.ascontiguousarray(frames, dtype)
        if not self.values.flags.aligned:
            self.values = self.values.copy()
        self.offsets: np.ndarray = _checked_offsets(offsets, len(frames))
        self._check_finite()

    @classmethod
    def unchecked(cls, values: np.ndarray, offsets: np.ndarray) -> Ragged:
        """A batch of arrays that are already as the constructor would leave them."""
        batch = object.__new__(cls)
        batch.values, batch.offsets = values, offsets
        return batch

    @property
    def lengths(self) -> np.ndarray:
        """The number of frames in each series."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def n_channels(self) -> int:
        """The number of values in a frame."""
        return self.values.shape[1]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.values[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    @overload
    def __getitem__(self, key: int | np.integer) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: slice | np.ndarray | list | tuple) -> Ragged: ...
    def __getitem__(self, key: Any) -> np.ndarray | Ragged:
        if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:
            key = key[0]  # scikit-learn selects rows as X[rows, ...]
        if not isinstance(key, int | tuple) and (
            isinstance(key, slice | list) or np.ndim(key) == 1
        ):
            return self._take(self.offsets[:-1][key], self.offsets[1:][key])
        if isinstance(key, bool) or not isinstance(key, int | np.integer | np.ndarray):
            raise TypeError(
                f"series are chosen by integer, slice, mask or index array, not {key!r}"
            )
        index = operator.index(key)
        if not -len(self) <= index < len(self):
            raise IndexError(f"series {index} is out of range for a batch of {len(self)}")
        index %= len(self)
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def __repr__(self) -> str:
        span = f" of {self.lengths.min()} to {self.lengths.max()} frames" if len(self) else ""
        return (
            f"<Ragged: {len(self)} series{span}, {self.n_channels} channels, {self.values.dtype}>"
        )

    def __reduce__(self) -> tuple[type, tuple[np.ndarray, np.ndarray]]:
        return Ragged, (self.values, self.offsets)

    def _take(self, starts: np.ndarray, stops: np.ndarray) -> Ragged:
        lengths = stops - starts
        offsets = offsets_from_lengths(lengths)
        if len(starts) and np.array_equal(starts[1:], stops[:-1]):
            values = self.values[starts[0] : stops[-1]]
        else:
            rows = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
            values = self.values.take(rows, axis=0)
        return Ragged.unchecked(values, offsets)

    def _check_finite(self) -> None:
        if math.isfinite(np.einsum("i->", self.values.reshape(-1))):  # The quickest pass.
            return
        finite = np.isfinite(self.values)
        if not finite.all():
            row, channel = np.unravel_index(finite.argmin(), finite.shape)
            series = np.searchsorted(self.offsets, row, side="right") - 1
            what = "NaN" if np.isnan(self.values[row, channel]) else "an infinite value"
            raise ValueError(
                f"series {series} has {what} at frame {row - self.offsets[series]}, "
                f"channel {channel}"
            )


type Batch = Ragged | np.ndarray | Iterable[ArrayLike]


def as_ragged(batch: Batch) -> Ragged:
    """Check a batch of series and give it as a `Ragged`.

    `batch` is a `Ragged`, a list of arrays ``(frames, channels)`` or ``(frames,)``, or a 3-D
    array ``(series, frames, channels)``. The values are float32 if every series is, and
    float64 otherwise. Errors name the series at fault, counting from 0.
    """
    if hasattr(type(batch), "get_group"):
        raise TypeError("pass a groupby as a list: [rows[channels] for _, rows in groups]")
    if isinstance(batch, str | bytes | Mapping) or not isinstance(batch, Iterable):
        raise TypeError(
            "a batch of series is a list of arrays, a 3-D array or a Ragged, "
            f"not {type(batch).__name__}"
        )
    ndim = getattr(batch, "ndim", None)
    if isinstance(batch, Ragged):
        ragged = batch
    elif ndim is None or (ndim == 1 and getattr(batch, "dtype", None) == np.dtype(object)):
        ragged = _from_list(batch)
    else:
        ragged = _from_array(np.asanyarray(batch))
    if not len(ragged):
        raise ValueError("the batch is empty: it holds no series")
    return ragged


def offsets_from_lengths(lengths: ArrayLike) -> np.ndarray:
    """The offsets of a `Ragged` whose series have these lengths."""
    lengths = np.asarray(lengths, np.int64)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:])
    return offsets


def _from_array(array: np.ndarray) -> Ragged:
    if array.ndim == 2:
        raise ValueError(
            f"a 2-D array {array.shape} could be one series or many: pass [x] for one series "
            "(frames, channels), or x[:, :, None] for one single-channel series per row"
        )
    if array.ndim != 3:
        remedy = ": pass [x] for one series" if array.ndim == 1 else ""
        raise ValueError(
            f"a batch array is 3-D (series, frames, channels), not {array.shape}{remedy}"
        )
    n, frames, channels = array.shape
    return Ragged(array.reshape(n * frames, channels), np.arange(n + 1) * frames)


def _from_list(batch: Iterable[ArrayLike]) -> Ragged:
    items = list(batch)
    if (plain := _from_plain_arrays(items)) is not None:
        return plain
    _check_column_order(items)
    series = [_as_frames(item, index) for index, item in enumerate(items)]
    if not series:
        return Ragged(np.empty(0), [0])
    channels = series[0].shape[1]
    for index, frames in enumerate(series):
        if not len(frames):
            raise ValueError(f"series {index} is empty")
        if frames.shape[1] != channels:
            raise ValueError(
                f"series {index} has {frames.shape[1]} channels, but series 0 has {channels}; "
                "a series is (frames, channels), time first"
            )
    dtype = np.float32 if all(s.dtype.type is np.float32 for s in series) else np.float64
    return Ragged(np.concatenate(series, dtype=dtype), offsets_from_lengths(list(map(len, series))))


def _from_plain_arrays(items: list[Any]) -> Ragged | None:
    """The usual list, without a look at each series; None if one may need converting or naming."""
    if set(map(type, items)) != {np.ndarray}:
        return None
    try:
        values = np.ascontiguousarray(np.concatenate(items, casting="no"))
    except TypeError, ValueError:
        return None
    if values.ndim > 2 or not values.size:
        return None
    lengths = np.fromiter(map(len, items), np.int64, len(items))
    if values.dtype not in _FLOATS or np.count_nonzero(lengths) < len(items):
        return None
    batch = Ragged.unchecked(values.reshape(len(values), -1), offsets_from_lengths(lengths))
    batch._check_finite()
    return batch


def _check_column_order(items: list[Any]) -> None:
    """Channels are matched by position, which would mix up data frames whose columns are moved."""
    named = [(i, item.columns) for i, item in enumerate(items) if hasattr(item, "columns")]
    first = list(named[0][1]) if named else []
    for index, columns in named[1:]:
        if (names := list(columns)) != first and set(names) == set(first):
            raise ValueError(
                f"series {index} has the columns of series {named[0][0]} in another order: "
                f"{names}, not {first}"
            )


def _as_frames(item: Any, place: int | str) -> np.ndarray:
    """`item` as a real array (frames, channels); `place` is its name or its index in a batch."""
    if type(item) is np.ndarray and item.ndim == 2 and item.dtype.kind == "f" and item.size:
        return item
    name = f"series {place}" if isinstance(place, int) else place
    try:
        array = np.asanyarray(item)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} is not a rectangular array of numbers") from error
    if array.dtype.kind not in _REAL_KINDS:
        raise TypeError(f"{name} must hold real numbers, not {array.dtype.name}")
    if array.ndim not in (1, 2):
        remedy = ": pass [x] for a batch of one series" if array.ndim == 0 else ""
        raise ValueError(f"{name} has shape {array.shape}, not (frames, channels){remedy}")
    if array.shape[1:] == (0,):
        raise ValueError(f"{name} is empty: it has no channels")
    if isinstance(array, np.ma.MaskedArray):
        array = np.where(array.mask, np.nan, array.data)
    return np.asarray(array[:, None] if array.ndim == 1 else array)


def _checked_offsets(offsets: ArrayLike, n_frames: int) -> np.ndarray:
    given = np.asarray(offsets)
    if given.ndim != 1 or not given.size or given.dtype.kind not in "iu":
        raise ValueError("offsets must be a 1-D array of integers, one longer than the batch")
    checked = given.astype(np.int64)
    rising = checked[1:] > checked[:-1]
    if checked[0] == 0 and checked[-1] == n_frames and rising.all():
        return checked
    if checked[0] != 0 or checked[-1] != n_frames or (checked[1:] < checked[:-1]).any():
        raise ValueError(f"offsets must rise from 0 to the number of frames, {n_frames}")
    raise ValueError(f"series {rising.argmin()} is empty")
