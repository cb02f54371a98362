"""Opens a file by its extension, and tells a table from each layout of series."""

import os
import re
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fastclust.io import headings
from fastclust.io.arff import read_arff
from fastclust.io.arrays import Bundle, load_npy, load_npz
from fastclust.io.blocks import block_offsets
from fastclust.io.delimited import read_delimited
from fastclust.io.layouts import series_keys
from fastclust.io.options import ReadOptions
from fastclust.io.parquet import PARQUET_SUFFIXES, read_parquet
from fastclust.io.records import SeriesSet
from fastclust.io.roles import assign_roles, repeats
from fastclust.io.sheet import Sheet, from_frame
from fastclust.io.text import FilePath, format_suffix, is_gzipped, shorten
from fastclust.io.ts import read_ts
from fastclust.io.workbook import WORKBOOK_SUFFIXES, read_workbook

Source: TypeAlias = FilePath | pd.DataFrame
Opened: TypeAlias = Sheet | Bundle | SeriesSet

_ARCHIVE_NAME = re.compile(r"_(TRAIN|TEST)(\.(tsv|txt))?(\.gz)?$", re.IGNORECASE)
_STEP_PREFIXES = {"t", "time", "step", "frame", "att", "day", "week", "month", "hour"}
_MIN_STEPS = 8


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


def series_layout(sheet: Sheet) -> str:
    """The layout of a sheet that is known to hold series."""
    options = sheet.options
    if options.time_column is not None:
        return "long"
    if _count_blocks(sheet) > 1 and sheet.label_hint is None and options.id_column is None:
        return "blocks"
    roles = assign_roles(sheet, "long")
    prefix = _step_prefix(sheet, roles.features) if len(roles.features) >= 3 else None
    keys = series_keys(sheet, roles)
    shared = bool(keys) and sheet.cells.duplicated(keys).any()
    if roles.times and (shared or prefix is None):
        return "long"
    if not shared or prefix in _STEP_PREFIXES or _has_ragged_ends(sheet, roles.features):
        return "wide"
    if not roles.guessed.issuperset(keys) or (sheet.named and prefix is None):
        return "long"
    if len(roles.features) >= _MIN_STEPS or sheet.cells[roles.features[-1]].hasnans:
        return "wide"
    raise ValueError(
        f"column {shorten(keys[0])} could hold each row's label or the id of its series; "
        "say which with --layout wide or --layout long"
    )


def likely_layout(sheet: Sheet) -> str:
    """``"table"``, unless the sheet shows that it holds series in some layout."""
    if sheet.options.time_column is not None and sheet.options.id_column is not None:
        return "long"
    if not sheet.named and sheet.label_hint is not None:
        return "wide"
    if sheet.separator in (" ", "\t") and 3 <= _count_blocks(sheet) <= len(sheet.cells) / 2:
        return "blocks"
    if (sheet.named or sheet.names[0] not in sheet.numeric) and _is_long(sheet):
        return "long"
    roles = assign_roles(sheet, "table")
    features = roles.features
    like_ucr = not sheet.named and sheet.separator == "\t" and roles.label == sheet.names[0]
    if like_ucr and len(features) >= 2 * _MIN_STEPS:
        return "wide"
    prefix = _step_prefix(sheet, features)
    if prefix is None or len(features) < 3:
        return "table"
    in_time = prefix in _STEP_PREFIXES and len(features) >= _MIN_STEPS
    return "wide" if in_time or _has_ragged_ends(sheet, features) else "table"


def _is_long(sheet: Sheet) -> bool:
    try:
        roles = assign_roles(sheet, "long")
    except ValueError:  # What a long table would call its time is this table's only feature.
        return False
    keys = series_keys(sheet, roles)
    if not keys or not all(repeats(sheet.cells[key]) for key in keys):
        return False
    if not roles.guessed.intersection(keys) and any(map(headings.names_id, keys)):
        return True
    # A text column may be a mere category; then each of its values must follow the same clock.
    return (
        bool(roles.times)
        and repeats(sheet.cells[roles.times[-1]])
        and not sheet.cells.duplicated([*keys, *roles.times]).any()
    )


def _count_blocks(sheet: Sheet) -> int:
    if sheet.named or len(sheet.numeric) < len(sheet.names) - len(sheet.empty_columns):
        return 1
    rows = np.union1d(sheet.cells.index, np.fromiter(sheet.options.ignore_rows, np.int64))
    return len(block_offsets(rows)) - 1


def _step_prefix(sheet: Sheet, features: list[str]) -> str | None:
    return headings.step_prefix(features) if sheet.named else ""


def _has_ragged_ends(sheet: Sheet, features: list[str]) -> bool:
    """Whether rows stop at several places, which a few missing values would not explain."""
    features = headings.in_step_order(features)
    if 4 * sheet.cells[features[-1]].isna().sum() < len(sheet.cells):
        return False
    present = sheet.cells[features].notna().to_numpy()
    lengths = present.shape[1] - present[:, ::-1].argmax(axis=1)
    return len(np.unique(lengths)) >= 3 and present.sum() >= 0.98 * lengths.sum()


def _starts_with_classes(sheet: Sheet) -> bool:
    """The UCR archive puts each series' class before its values."""
    first = sheet.names[0]
    if len(sheet.names) < 3 or first not in sheet.numeric:
        return len(sheet.names) >= 3
    values = sheet.matrix([first])
    return bool((values == np.round(values)).all())
