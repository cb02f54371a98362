"""Opens a file with the reader that its extension names.

Plain arrays are opened without pandas, whose memory a streamed clustering cannot spare.
"""

import os
from typing import Any

lazy import pandas as pd

from fastclust.io.arrays import Bundle, load_npy, load_npz
from fastclust.io.options import ReadOptions
from fastclust.io.text import FilePath, format_suffix, is_gzipped
lazy from fastclust.io.arff import read_arff
lazy from fastclust.io.delimited import read_delimited
lazy from fastclust.io.parquet import read_parquet
lazy from fastclust.io.records import SeriesSet
lazy from fastclust.io.sheet import Sheet, from_frame
lazy from fastclust.io.ts import read_ts
lazy from fastclust.io.workbook import read_workbook

type Source = FilePath | pd.DataFrame
type Opened = Sheet | Bundle | SeriesSet

_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_FOREIGN = (".zip", ".bz2", ".xz", ".json", ".jsonl", ".pkl", ".h5", ".hdf5", ".feather")


def source_name(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "DataFrame"


def open_source(source: Source, options: ReadOptions) -> Opened:
    """A file's content, in the most settled form that its format allows."""
    if not isinstance(source, str | os.PathLike):
        return _open_frame(source, options)
    if os.path.exists(source) and not os.path.isfile(source):
        raise ValueError("this is a folder or a stream; name a file")
    suffix = format_suffix(source)
    if suffix in (".npy", ".npz", *_PARQUET, *_WORKBOOKS) and is_gzipped(source):
        raise ValueError("only text files are read through gzip; gunzip it first")
    if suffix in _FOREIGN:
        raise ValueError(f"{suffix} files are not read; unpack it, or save it as CSV or .npy")
    if suffix == ".npz":
        return Bundle(load_npz(source), options.sheet)
    if suffix != ".npy":
        return _open_with_pandas(source, suffix, options)
    array = load_npy(source)
    if not array.dtype.names or array.ndim != 1:
        return Bundle({"data": array})
    return _open_frame(pd.DataFrame(array.astype(array.dtype.newbyteorder("="))), options)


def _open_frame(frame: Any, options: ReadOptions) -> Sheet:
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"expected a path or a pandas DataFrame, not {type(frame).__name__}")
    return from_frame(frame, options)


def _open_with_pandas(path: FilePath, suffix: str, options: ReadOptions) -> Sheet | SeriesSet:
    if suffix in _PARQUET:
        return read_parquet(path, options)
    if suffix in _WORKBOOKS:
        return read_workbook(path, options)
    return {".ts": read_ts, ".arff": read_arff}.get(suffix, read_delimited)(path, options)
