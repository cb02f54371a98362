"""Numbers, dates and clock times as positions along a series."""

import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from fastclust.io.spelling import is_number, to_number
from fastclust.io.text import shorten

_DATE = re.compile(r"\d{4}[-/]\d\d?([-/T ]|$)|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/., ]+\d\d")
_CLOCK = re.compile(r"\d+:\d\d(:\d\d(\.\d+)?)?")
_YEAR_FIRST = re.compile(r"\d{4}\D")


def looks_like_times(column: pd.Series) -> bool:
    if column.dtype.kind in "mM":
        return True
    cells = [str(cell).strip() for cell in column.dropna()[:20]]
    return bool(cells) and all(_DATE.match(cell) or _CLOCK.fullmatch(cell) for cell in cells)


def as_times(
    column: pd.Series, place: Callable[[int], str], date_format: str | None = None
) -> np.ndarray:
    """Numbers that order and space the cells. ``place`` names a cell by its position."""
    if column.hasnans:
        raise ValueError(f"{place(int(column.isna().argmax()))}: the time is missing")
    if column.dtype.kind in "iuf" and date_format is None:
        return column.to_numpy()
    if column.dtype.kind in "mM":
        return column.astype("int64").to_numpy()
    codes, distinct = pd.factorize(column)
    texts = pd.Series([str(cell).strip() for cell in distinct], dtype=object)
    readings = _readings(texts, date_format)
    best = min(readings, key=lambda reading: reading.isna().sum())
    if best.hasnans:
        bad = int(best.isna().argmax())
        raise ValueError(
            f"{place(int(np.argmax(codes == bad)))}: {shorten(texts[bad])} is not a time like the "
            "others; correct it, or give --date-format"
        )
    for other in readings:
        if not other.hasnans and not other.rank().equals(best.rank()):
            raise ValueError(
                f"{place(0)}: in dates like {shorten(texts[0])} the day or the month could come "
                "first; say which with --date-format, such as %d/%m/%Y or %m/%d/%Y"
            )
    return (best if best.dtype.kind == "f" else best.astype("int64")).to_numpy()[codes]


def _readings(texts: pd.Series, date_format: str | None) -> list[pd.Series]:
    """The ways to read a column, each with gaps where it fails."""
    first = texts[0]
    if date_format is not None:
        return [_dates(texts, date_format)]
    if is_number(first):
        if first.isdecimal() and all(text.isdecimal() and len(text) < 19 for text in texts):
            return [texts.map(int).astype("int64")]
        point = "," if any("," in text and "." not in text for text in texts) else "."
        return [texts.map(lambda text: to_number(text, point)).astype(float)]
    if _CLOCK.fullmatch(first):
        padded = texts.map(lambda text: text + ":00" if text.count(":") == 1 else text)
        return [pd.to_timedelta(padded, errors="coerce")]
    if not (iso := _dates(texts, "ISO8601")).hasnans:
        return [iso]
    if _YEAR_FIRST.match(first):
        orders = [False]
    else:
        orders = [True] if re.match(r"\d+\.", first) else [True, False]
    with warnings.catch_warnings(action="ignore"):
        formats = [guess_datetime_format(first, dayfirst=order) for order in orders]
        readings = [_dates(texts, pattern) for pattern in formats if pattern]
        if all(reading.hasnans for reading in readings) and _DATE.match(first):
            readings = [_dates(texts, "mixed", dayfirst=order) for order in orders]
    return readings or [iso]


def _dates(texts: pd.Series, pattern: str, *, dayfirst: bool = False) -> pd.Series:
    return pd.to_datetime(texts, format=pattern, dayfirst=dayfirst, utc=True, errors="coerce")
