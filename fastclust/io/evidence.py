"""What a column's heading and cells suggest that it holds."""

import re

import numpy as np
import pandas as pd

from fastclust.io import headings
from fastclust.io.sheet import Sheet
from fastclust.io.spelling import to_number
from fastclust.io.times import holds_dates

_SAMPLE_ROWS = 5000
_MIN_COUNTED_ROWS = 8
_MAX_CLASSES = 100
_WITH_UNIT = re.compile(r"-?\d+([.,]\d+ ?| )[^\d\s]{1,4}")
# The years 2000 to 2039, as a spreadsheet's days and as Unix seconds.
_NUMBERED_DATES = ((36_526, 51_135), (946_684_800, 2_208_988_799))
_CALENDARS = {headings.TIME_WORDS.index(word) for word in ("date", "datetime", "timestamp")}
_TIME_IF_RISING = {headings.TIME_WORDS.index(word) for word in ("time", "t", "step", "frame")}


def repeats(column: pd.Series) -> bool:
    """Whether values come twice or more on average, as classes and a long table's ids do."""
    return 2 * column.nunique() <= column.count()


class Evidence:
    """Tests of a sheet's columns, most of them on an even sample of its rows."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.numeric = set(sheet.numeric)
        self._amounts: dict[str, np.ndarray] = {}
        step = len(sheet.cells) // _SAMPLE_ROWS
        self.sample = sheet.cells.iloc[::step] if step > 1 else sheet.cells

    def amounts(self, name: str) -> np.ndarray:
        """The finite numbers in a sample of a column."""
        if name not in self._amounts:
            self._amounts[name] = self._read_amounts(name)
        return self._amounts[name]

    def _read_amounts(self, name: str) -> np.ndarray:
        column, point = self.sample[name], self.sheet.decimal or "."
        if name in self.sheet.typed:
            values = column.to_numpy(float, na_value=np.nan)
        else:
            values = np.array([to_number(str(cell), point) for cell in column.tolist()], float)
        return values[np.isfinite(values)]

    def is_whole(self, name: str) -> bool:
        """Whether a column holds text or whole numbers, and so could hold names."""
        if name not in self.numeric:
            return True
        values = self.amounts(name)
        return len(values) > 0 and bool((values == np.rint(values)).all())

    def has_classes(self, name: str) -> bool:
        return self.sample[name].nunique() > 1 and repeats(self.sample[name])

    def names_each_row(self, name: str) -> bool:
        return not self.sample[name].hasnans and not repeats(self.sample[name])

    def has_units(self, name: str) -> bool:
        cells = [str(cell).strip() for cell in self.sample[name].dropna().iloc[:20]]
        return bool(cells) and all(map(_WITH_UNIT.fullmatch, cells))

    def is_row_index(self, name: str) -> bool:
        if not headings.names_row_index(name):
            return False
        return name == self.sheet.names[0] or self.is_whole(name)

    def is_code(self, name: str) -> bool:
        return name in self.numeric and headings.names_code(name) and self.is_whole(name)

    def is_serial(self, name: str) -> bool:
        if not headings.may_name_serial(name) or len(self.sample) < _MIN_COUNTED_ROWS:
            return False
        return self.is_whole(name) and self.sample[name].is_unique

    def is_time(self, name: str, *, long: bool) -> bool:
        rank = headings.time_rank(name)
        if rank is None or self.sheet.options.time_column is not None:
            return False
        if name not in self.numeric or rank in _CALENDARS:
            return True
        if long:  # Beside another clock, "T" or "seconds" is more likely a measurement.
            others = [other for other in self.sheet.names if other != name]
            alone = all(headings.time_rank(other) is None for other in others)
            return alone or "time" in headings.folded(name) or (name != "T" and self.is_whole(name))
        steps = np.diff(self.amounts(name))
        return rank in _TIME_IF_RISING and len(steps) > 2 and bool((steps > 0).all())

    def is_date(self, name: str) -> bool:
        if headings.names_date(name):
            return True
        if name not in self.numeric or not headings.may_name_date(name):
            return False
        values = self.amounts(name)
        return len(values) > 0 and any(
            first <= values.min() and values.max() <= last for first, last in _NUMBERED_DATES
        )

    def counts_rows(self, name: str, beside: str) -> bool:
        """Whether a column numbers the rows. Beside fractions, less evidence is enough."""
        if not self.is_whole(name):
            return False
        apart = not self.is_whole(beside)
        values = self.sheet.matrix([name])[:, 0]
        if len(values) < (_MIN_COUNTED_ROWS // 2 if apart else _MIN_COUNTED_ROWS):
            return False
        if apart and not self.sheet.named and len(values) >= _MIN_COUNTED_ROWS:
            if (values[1:] > values[:-1]).all():  # Some rows were filtered out.
                return True
            values = np.sort(values)
        counts = bool((values[1:] == values[:-1] + 1).all())
        return counts and (values[0] in (0, 1) or len(values) >= 20)

    def numbers_classes(self, name: str, amounts: list[str], layout: str) -> bool:
        """Whether a column holds a few small integers, unlike the columns beside it."""
        values = np.unique(self.amounts(name))
        if not self.is_whole(name) or len(values) > _MAX_CLASSES:
            return False
        others = [other for other in amounts[:: max(1, len(amounts) // 16)] if other != name]
        if layout == "wide" and (
            self.sheet.separator == "\t" or not any(map(self.is_whole, others))
        ):
            return len(values) > 0 and bool(values[0] >= -1 and values[-1] <= _MAX_CLASSES)
        numbered = len(values) > 1 and -1 <= values[0] <= 1 and values[-1] <= len(values) + 1
        return (
            bool(numbered)
            and self.has_classes(name)
            and all(
                not self.is_whole(other) or len(np.unique(self.amounts(other))) > 3 * len(values)
                for other in others
            )
        )

    def is_calendar(self, name: str) -> bool:
        return headings.time_rank(name) in _CALENDARS or holds_dates(self.sample[name])
