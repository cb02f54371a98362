"""NumPy's ``.npy`` and ``.npz`` files. Pickled objects are never loaded."""

import math
import re
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO

import numpy as np

from fastclust.io.names import as_labels, as_names
from fastclust.io.options import ReadOptions
from fastclust.io.records import SeriesSet, padded_set
from fastclust.io.text import FilePath, gist, listed, shorten

MAX_NPZ_BYTES = 16 << 30
_MAX_DEFLATE_RATIO = 1040
_DATA_KEYS = ("series", "x", "data", "values", "features")
_LABEL_KEYS = ("labels", "y", "label", "target", "classes")
_ID_KEYS = ("ids", "id", "names")
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OverflowError),
    *(RuntimeError, SyntaxError, TypeError, ValueError, OSError),
)


def load_npy(path: FilePath) -> np.ndarray:
    """The array, mapped read-only and not copied."""
    with open(path, "rb") as file, _damage(".npy"):
        size = file.seek(0, 2)
        file.seek(0)
        _check_header(file, size)
        return np.load(path, mmap_mode="r")


def load_npz(path: FilePath) -> dict[str, np.ndarray]:
    with open(path, "rb") as file, _damage(".npz"), zipfile.ZipFile(file) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        claimed = sum(member.file_size for member in members)
        if claimed > min(MAX_NPZ_BYTES, _MAX_DEFLATE_RATIO * file.seek(0, 2)):
            raise ValueError(f"it claims {claimed:,} bytes; the limit is {MAX_NPZ_BYTES >> 30} GiB")
        arrays = {}
        for member in members:
            with archive.open(member) as stream:
                _check_header(stream, member.file_size)
                stream.seek(0)
                arrays[member.filename.removesuffix(".npy")] = np.lib.format.read_array(stream)
        return arrays


class Bundle:
    """The arrays of a ``.npz``, sorted by their names into data, labels, ids and lengths."""

    def __init__(self, arrays: Mapping[str, np.ndarray], wanted: str | None = None) -> None:
        rest = dict(arrays)
        if wanted is not None and wanted not in rest:
            raise ValueError(f"there is no array {shorten(wanted)}; it has {listed(list(rest))}")
        chosen = None if wanted is None else rest.pop(wanted)
        self.labels, self.ids = _pop(rest, _LABEL_KEYS), _pop(rest, _ID_KEYS)
        self.offsets, self.lengths = _pop(rest, ("offsets",)), _pop(rest, ("lengths",))
        chosen = _pop(rest, _DATA_KEYS) if chosen is None else chosen
        self.parts = rest if chosen is None else {"data": chosen}
        if not self.parts:
            raise ValueError("it holds no array of data")
        for name, array in self.parts.items():
            check_numbers(array, f"the array {shorten(name)}" if len(arrays) > 1 else "the array")

    @property
    def data(self) -> np.ndarray:
        if len(self.parts) > 1:
            raise ValueError(f"it holds {listed(list(self.parts))}; choose one array with --sheet")
        return next(iter(self.parts.values()))

    @property
    def holds_series(self) -> bool:
        cut = self.offsets is not None or self.lengths is not None
        return cut or len(self.parts) > 1 or self.data.ndim > 2

    def beside(self, count: int) -> dict[str, np.ndarray]:
        """The ids and labels that are present, checked against the number of rows or series."""
        found = {}
        for name, array in (("id", self.ids), ("label", self.labels)):
            if array is not None:
                if array.shape not in ((count,), (count, 1)) or array.dtype.kind not in "biufSU":
                    raise ValueError(f"{count} {name}s are needed, not {array.dtype} {array.shape}")
                found[name] = array.ravel().astype(array.dtype.newbyteorder("="))
        return found


def check_numbers(array: np.ndarray, what: str = "the array") -> None:
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{what} holds {array.dtype}, not real numbers")
    if not array.size or not 1 <= array.ndim <= 3:
        raise ValueError(f"{what} has shape {array.shape}; 1 to 3 non-empty axes are needed")


def series_from_arrays(bundle: Bundle, options: ReadOptions) -> SeriesSet:
    """Series from a padded array, from frames with offsets or lengths, or from an array each."""
    ids = None
    if len(bundle.parts) > 1:
        values, lengths = _joined(bundle.parts)
        ids = as_names(list(bundle.parts))
    else:
        values, lengths = _cut(bundle)
    beside = bundle.beside(len(lengths))
    return padded_set(
        values if values.dtype.kind == "f" else values.astype(np.float64),
        lengths,
        options.missing,
        lambda series, frame, channel: f"series {series}, frame {frame}, channel {channel}",
        as_labels(beside["label"]) if "label" in beside else None,
        as_names(beside["id"]) if "id" in beside else ids,
    )


def _joined(parts: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    arrays = list(parts.values())
    are_splits = any(re.search("train|test", name, re.IGNORECASE) for name in parts)
    if are_splits or any(a.ndim > 2 or a.shape[1:] != arrays[0].shape[1:] for a in arrays):
        raise ValueError(
            f"the arrays {listed(list(parts))} do not look like one series each; "
            "choose one with --sheet"
        )
    values = np.concatenate(arrays)
    return values.reshape(len(values), -1), np.array([len(array) for array in arrays])


def _cut(bundle: Bundle) -> tuple[np.ndarray, np.ndarray]:
    data = bundle.data
    given = bundle.lengths if bundle.offsets is None else bundle.offsets
    if given is None:
        data = np.atleast_2d(data)
        return data.reshape(data.shape[0] * data.shape[1], -1), np.full(len(data), data.shape[1])
    if given.ndim != 1 or given.dtype.kind not in "iu":
        raise ValueError("offsets and lengths must be lists of integers")
    given = given.astype(np.int64)
    lengths = given if bundle.offsets is None else np.diff(given)
    if bundle.offsets is not None and given[:1].any():
        raise ValueError("its offsets must start at 0")
    if not len(lengths) or lengths.min() < 1 or lengths.max() > data.size:
        raise ValueError("its offsets or lengths give a series no frames, or more than there are")
    if data.ndim < 3 and lengths.sum() == len(data):
        return data.reshape(len(data), -1), lengths
    if data.ndim == 1 or len(lengths) != len(data) or lengths.max() > data.shape[1]:
        raise ValueError(f"its offsets or lengths do not fit data of shape {data.shape}")
    frames = data[np.arange(data.shape[1]) < lengths[:, None]]
    return frames.reshape(len(frames), -1), lengths


def _pop(arrays: dict[str, np.ndarray], keys: tuple[str, ...]) -> np.ndarray | None:
    names = {name.lower(): name for name in arrays}
    return next((arrays.pop(names[key]) for key in keys if key in names), None)


def _check_header(stream: IO[bytes], size: int) -> None:
    npy = np.lib.format
    read = (
        npy.read_array_header_1_0 if npy.read_magic(stream)[0] == 1 else npy.read_array_header_2_0
    )
    shape, _, dtype = read(stream)
    if dtype.hasobject:
        raise ValueError("it holds pickled objects, which are unsafe to load; pad with NaN instead")
    if math.prod(shape) * max(dtype.itemsize, 1) > size - stream.tell():
        raise ValueError(f"its header claims the shape {shape}, but it has only {size:,} bytes")


@contextmanager
def _damage(kind: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(f"cannot be read as {kind}: {gist(error)}") from None
