"""Ids and labels, in one form whatever format they came from."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
lazy import pandas as pd

from fastclust.io.spelling import to_number
from fastclust.io.text import shorten

_WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})(\.0*)?", re.ASCII)
_WHOLE_IN_EXPONENT_FORM = re.compile(r"-?\d\.\d+e\+\d\d", re.ASCII | re.IGNORECASE)
_CONTROL_PADDING = "\0 \t\r\n\xa0"


def as_names(cells: Iterable[Any]) -> np.ndarray:
    """Integers if every cell is one, and otherwise text; a gap is the empty text."""
    column = cells if isinstance(cells, pd.Series) else pd.Series(cells)
    if column.dtype.kind == "i" and not column.hasnans:
        return column.to_numpy(np.int64)
    codes, distinct = pd.factorize(column)
    names = [spelled(cell) for cell in distinct.tolist()]
    if codes.min(initial=0) >= 0 and all(map(_WHOLE.fullmatch, names)):
        return np.array(list(map(int, names)), np.int64)[codes]
    return np.array([*names, ""], object)[codes]


def as_labels(cells: Iterable[Any]) -> np.ndarray:
    """Like `as_names`, but floats for regression targets: numbers that are mostly distinct."""
    names = as_names(cells)
    if names.dtype != object:
        return names
    distinct = set(names.tolist())
    if 2 * len(distinct) > len(names) and any("." in name for name in distinct):
        values = [to_number(name) for name in names]
        if None not in values:
            return np.array(values)
    return names


def spelled(cell: Any) -> str:
    """One spelling for equal cells: ``1``, ``1.0`` and ``" 1"`` are all ``"1"``."""
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    text = unicodedata.normalize("NFC", text.strip(_CONTROL_PADDING))
    if _WHOLE_IN_EXPONENT_FORM.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def near_duplicates(names: np.ndarray | None) -> list[str]:
    """A note on names that differ only in case, width or a final full stop."""
    if names is None or names.dtype != object:
        return []
    seen: dict[str, str] = {}
    for name in dict.fromkeys(names.tolist()):
        twin = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if twin != name:
            return [f"{shorten(twin)} and {shorten(name)} are spelled differently and kept apart."]
    return []
