"""Opens a file with the reader that its extension names."""

import os
import re
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fastclust.io.arff import read_arff
from fastclust.io.arrays import Bundle, load_npy, load_npz
from fastclust.io.delimited import read_delimited
from fastclust.io.options import ReadOptions
from fastclust.io.parquet import PARQUET_SUFFIXES, read_parquet
from fastclust.io.records import SeriesSet
from fastclust.io.sheet import Sheet, from_frame
from fastclust.io.text import FilePath, format_suffix, is_gzipped
from fastclust.io.ts import read_ts
from fastclust.io.workbook import WORKBOOK_SUFFIXES, read_workbook

Source: TypeAlias = FilePath | pd.DataFrame
Opened: TypeAlias = Sheet | Bundle | SeriesSet

_ARCHIVE_NAME = re.compile(r"_(TRAIN|TEST)(?i:(\.tsv|\.txt)?(\.gz)?)$")
_MAX_CLASS = 1000


def source_name(source: Source) -> str:
    return "DataFrame" if isinstance(source, pd.DataFrame) else str(source)


def open_source(source: Any, options: ReadOptions) -> Opened:
    """A file's content, in the most settled form that its format allows."""
    if isinstance(source, pd.DataFrame):
        return from_frame(source, options)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a path or a pandas DataFrame, not {type(source).__name__}")
    if os.path.exists(source) and not os.path.isfile(source):
        raise ValueError("this is a folder or a stream; name a file")
    suffix = format_suffix(source)
    if suffix in (".npy", ".npz", *PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES) and is_gzipped(source):
        raise ValueError("only text files are read through gzip; gunzip it first")
    if suffix == ".npy":
        array = load_npy(source)
        if array.dtype.names and array.ndim == 1:
            return from_frame(pd.DataFrame(array.astype(array.dtype.newbyteorder("="))), options)
        return Bundle({"data": array})
    if suffix == ".npz":
        return Bundle(load_npz(source), options.sheet)
    if suffix in PARQUET_SUFFIXES:
        return read_parquet(source, options)
    if suffix in WORKBOOK_SUFFIXES:
        return read_workbook(source, options)
    if suffix == ".ts":
        return read_ts(source, options)
    if suffix == ".arff":
        return read_arff(source, options)
    sheet = read_delimited(source, options)
    if not sheet.named and _ARCHIVE_NAME.search(str(source)) and _starts_with_classes(sheet):
        sheet.label_hint = sheet.names[0]
    return sheet


def _starts_with_classes(sheet: Sheet) -> bool:
    """The UCR archive puts each series' class before its values."""
    if len(sheet.names) < 3 or sheet.names[0] not in sheet.numeric:
        return len(sheet.names) >= 3
    values = sheet.matrix(sheet.names[:1])
    return bool((values == np.round(values)).all() and np.abs(values).max() <= _MAX_CLASS)
