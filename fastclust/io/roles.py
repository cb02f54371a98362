"""Which columns are features, and which hold ids, labels or times."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fastclust.io import headings
from fastclust.io.options import Columns
from fastclust.io.sheet import Sheet
from fastclust.io.spelling import to_number
from fastclust.io.text import listed, shorten
from fastclust.io.times import holds_dates, looks_like_times

_SAMPLE_ROWS = 5000
_MIN_COUNTED_ROWS = 8
_MAX_CLASSES = 100
_WITH_UNIT = re.compile(r"-?\d+([.,]\d+ ?| )[^\d\s]{1,4}")
# The years 2000 to 2039, as a spreadsheet's days and as Unix seconds.
_NUMBERED_DATES = ((36_526, 51_135), (946_684_800, 2_208_988_799))
_CALENDARS = {headings.TIME_WORDS.index(word) for word in ("date", "datetime", "timestamp")}
_TIME_IF_RISING = {headings.TIME_WORDS.index(word) for word in ("time", "t", "step", "frame")}


@dataclass
class Roles:
    features: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)  # The likeliest first.
    label: str | None = None
    times: list[str] = field(default_factory=list)  # From coarse to fine.
    left_out: dict[str, str] = field(default_factory=dict)  # Every other column, and why.
    guessed: set[str] = field(default_factory=set)  # Judged by their cells, not by their headings.

    @property
    def row_indexes(self) -> list[str]:
        return [name for name in self.ids if self.left_out.get(name) == "row index"]

    def notes(self) -> list[str]:
        reasons = [f"{name} ({why})" for name, why in self.left_out.items()]
        return [f"Columns used: {listed(self.features)}."] + (
            [f"Columns left out: {listed(reasons, width=60)}."] if reasons else []
        )


def assign_roles(sheet: Sheet, layout: str) -> Roles:
    """Sort the columns of a ``"table"``, or of series in the ``"long"`` or ``"wide"`` layout.

    The options come first, then the headings, then what the cells look like.
    """
    picker = _Picker(sheet)
    picker.follow_options()
    picker.follow_headings(long=layout == "long")
    unsettled = set(picker.free)
    picker.follow_content(layout)
    picker.roles.guessed = unsettled.difference(picker.free)
    roles = picker.finish()
    if layout != "long" and sheet.options.id_column is None and len(roles.ids) > 1:
        roles.ids.sort(key=lambda name: not picker.sample[name].is_unique)
    if layout == "wide" and sheet.named and sheet.options.columns is None:
        roles.features = headings.in_step_order(roles.features)
    return roles


def repeats(column: pd.Series) -> bool:
    """Whether values come twice or more on average, as classes and a long table's ids do."""
    return 2 * column.nunique() <= column.count()


class _Picker:
    """Takes columns out of ``free`` as it finds their roles; the numeric rest are features."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.roles = Roles()
        self.free = dict.fromkeys(sheet.names)
        self.numeric = set(sheet.numeric)
        self.sample = sheet.cells.iloc[:: max(1, len(sheet.cells) // _SAMPLE_ROWS)]

    def follow_options(self) -> None:
        options, find = self.sheet.options, self.sheet.find
        if options.columns is not None:
            self.roles.features = list(dict.fromkeys(map(find, _as_list(options.columns))))
        for name in self.roles.features:
            del self.free[name]
        for column in _as_list(options.id_column):
            self.take(find(column), "id")
        for column in _as_list(options.label_column):
            self.take(find(column), "label")
        for column in _as_list(options.time_column):
            self.take(find(column), "time")
        if self.sheet.label_hint in self.free and self.roles.label is None:
            self.take(str(self.sheet.label_hint), "label")
        for name in [name for name in self.free if name in self.sheet.empty_columns]:
            del self.free[name]
            if self.sheet.named and not name.startswith("Unnamed: "):
                self.roles.left_out[name] = "empty"

    def follow_headings(self, *, long: bool) -> None:
        if not self.sheet.named:
            return
        self.take_all("label", headings.names_label)
        self.take_all("label", lambda name: headings.may_name_label(name) and self.is_whole(name))
        self.take_all("id", headings.names_id)
        self.take_all("id", lambda name: headings.may_name_id(name) and self.is_whole(name))
        self.take_all("time", lambda name: self.is_time(name, long=long))
        self.take_all("aside" if self.roles.times else "time", self.is_date, "date")
        self.take_all("id", self.is_row_index, "row index")
        if self.sheet.options.time_column is None:
            self.order_clocks()

    def follow_content(self, layout: str) -> None:
        if layout == "long" and not self.sheet.named:
            self.follow_long_order()
        self.follow_texts(layout)
        self.follow_amounts(layout)

    def follow_long_order(self) -> None:
        """Without headings, a long table runs id, time, channels and perhaps a label."""
        roles, cells, free = self.roles, self.sheet.cells, list(self.free)
        if not roles.ids and not roles.times and len(free) >= 3:
            pair = cells[free[:2]]
            if all(repeats(pair[name]) for name in pair) and not pair.duplicated().any():
                self.take(free[0], "id")
                self.take(free[1], "time")
        if roles.ids and roles.label is None and len(self.free) > 1:
            last = list(self.free)[-1]
            if self.is_whole(last) and cells.groupby(roles.ids)[last].nunique().max() == 1:
                self.take(last, "label", "looks like labels")

    def follow_texts(self, layout: str) -> None:
        roles = self.roles
        texts = [name for name in self.free if name not in self.numeric]
        for name in texts:
            if not roles.times and looks_like_times(self.sample[name]):
                self.take(name, "time")
            elif self.has_units(name):
                self.take(name, "aside", "numbers with units, which must be removed")
        texts = [name for name in texts if name in self.free]
        if texts and layout == "long" and not self.has_series_id():
            self.take(max(texts, key=lambda name: self.sheet.cells[name].nunique()), "id")
        classes = [name for name in texts if name in self.free and self.has_classes(name)]
        if len(classes) == 1 and roles.label is None:
            self.take(classes[0], "label")
        for name in texts[:1]:
            if name in self.free and layout != "long" and self.names_each_row(name):
                self.take(name, "id")

    def follow_amounts(self, layout: str) -> None:
        roles, named = self.roles, self.sheet.named
        amounts = [name for name in self.free if name in self.numeric]
        if len(amounts) > 1 and self.counts_rows(amounts[0], amounts[1]):
            self.take(amounts.pop(0), "id", "row index")
        if roles.label is None and len(amounts) > 2:
            if named:
                folded = {headings.folded(name): name for name in amounts}
                suspects = [folded["y"]] if "y" in folded and "x" not in folded else []
            else:
                suspects = [amounts[0]] if layout == "wide" else [amounts[-1], amounts[0]]
            for name in suspects:
                if roles.label is None and self.numbers_classes(name, amounts, layout):
                    self.take(name, "label", "looks like labels")

    def finish(self) -> Roles:
        roles = self.roles
        chosen = self.sheet.options.columns is not None
        for name in self.free:
            if name in self.numeric and not chosen:
                roles.features.append(name)
            else:
                roles.left_out[name] = "not chosen" if name in self.numeric else "not numbers"
        roles.left_out = {n: roles.left_out[n] for n in self.sheet.names if n in roles.left_out}
        if not roles.features:
            reasons = [f"{shorten(name)} ({why})" for name, why in roles.left_out.items()]
            raise ValueError(
                f"no column of numbers is left to use, among {listed(reasons, width=60)}; "
                "choose some with --columns, or name the --separator"
            )
        return roles

    def take(self, name: str, role: str, reason: str | None = None) -> None:
        self.free.pop(name, None)
        if name not in self.roles.features:
            self.roles.left_out[name] = reason or role
        if role == "id":
            self.roles.ids.append(name)
        elif role == "time":
            self.roles.times.append(name)
        elif role == "label" and self.roles.label is None:
            self.roles.label = name

    def take_all(self, role: str, test: Callable[[str], bool], reason: str | None = None) -> None:
        for name in list(filter(test, self.free)):
            self.take(name, role, reason)

    def has_series_id(self) -> bool:
        return any(not self.sheet.cells[name].is_unique for name in self.roles.ids)

    def names_each_row(self, name: str) -> bool:
        return not self.sample[name].hasnans and not repeats(self.sample[name])

    def has_units(self, name: str) -> bool:
        cells = [str(cell).strip() for cell in self.sample[name].dropna().iloc[:20]]
        return bool(cells) and all(map(_WITH_UNIT.fullmatch, cells))

    def has_classes(self, name: str) -> bool:
        return self.sample[name].nunique() > 1 and repeats(self.sample[name])

    def amounts(self, name: str) -> np.ndarray:
        """The finite numbers in a sample of a column."""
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
        return len(values) > 0 and not np.any(values % 1)

    def is_row_index(self, name: str) -> bool:
        if not headings.names_row_index(name):
            return False
        return name == self.sheet.names[0] or self.is_whole(name)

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

    def order_clocks(self) -> None:
        """Coarse to fine, without a month or weekday that only repeats a part of the date."""
        times = sorted(self.roles.times, key=lambda name: headings.time_rank(name) or 0)
        dated = [
            at
            for at, name in enumerate(times)
            if headings.time_rank(name) in _CALENDARS or holds_dates(self.sample[name])
        ]
        self.roles.times = times[min(dated, default=0) :]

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


def _as_list(columns: Columns | None) -> list[str | int]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, str | int) else list(columns)
