"""Numbers, dates and clock times as positions along a series."""

import re
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from fastclust.io.spelling import is_number, to_number
from fastclust.io.text import shorten

_DATE = re.compile(r"\d{4}[-/]\d\d?([-/T ]|$)|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/., ]+\d\d")
_CLOCK = re.compile(r"\d+:\d\d(:\d\d(\.\d+)?)?")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)")


def looks_like_times(column: pd.Series) -> bool:
    return column.dtype.kind == "m" or holds_dates(column) or _all_top(column, _CLOCK.fullmatch)


def holds_dates(column: pd.Series) -> bool:
    return column.dtype.kind == "M" or _all_top(column, _DATE.match)


def _all_top(column: pd.Series, test: Callable[[str], object]) -> bool:
    cells = [str(cell).strip() for cell in column.dropna().iloc[:20]]
    return bool(cells) and all(map(test, cells))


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
    if not _DAY_AND_MONTH.match(first):
        return [_dates(texts)]
    orders = [True] if re.match(r"\d+\.", first) else [True, False]
    return [_dates(texts.map(partial(_year_first, day_first=order))) for order in orders]


def _year_first(text: str, day_first: bool) -> str:
    """``31/01/24 10:00`` as ``2024-01-31 10:00``; empty if there is no such month."""
    match = _DAY_AND_MONTH.match(text)
    if match is None:
        return text
    day, month, year = map(int, match.group(1, 2, 3) if day_first else match.group(2, 1, 3))
    if len(match[3]) == 2:
        year += 2000 if year < 69 else 1900  # As strptime's %y.
    return f"{year:04}-{month:02}-{day:02}{text[match.end() :]}" if month <= 12 else ""


def _dates(texts: pd.Series, pattern: str | None = None) -> pd.Series:
    """Instants in UTC, by the ``pattern`` or else by the quickest parser that takes them all."""
    with warnings.catch_warnings(action="ignore"):
        guesses = ["ISO8601", guess_datetime_format(texts[0]), "mixed"]
        for attempt in [pattern] if pattern else filter(None, guesses):
            dates = pd.to_datetime(texts, format=attempt, utc=True, errors="coerce")
            if dates.notna().equals(texts != ""):
                break
    return dates
