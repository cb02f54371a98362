"""Which columns are features, and which hold ids, labels or times."""

from collections.abc import Callable
from dataclasses import dataclass, field

from fastclust.io import headings
from fastclust.io.evidence import Evidence, repeats
from fastclust.io.options import Columns
from fastclust.io.sheet import Sheet
from fastclust.io.text import listed, shorten
from fastclust.io.times import looks_like_times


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
        roles.ids.sort(key=lambda name: not picker.looks.sample[name].is_unique)
    if layout == "wide" and sheet.named and sheet.options.columns is None:
        roles.features = headings.in_step_order(roles.features)
    return roles


class _Picker:
    """Takes columns out of ``free`` as it finds their roles; the numeric rest are features."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.roles = Roles()
        self.free = dict.fromkeys(sheet.names)
        self.looks = Evidence(sheet)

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
        self.take_all(
            "label", lambda name: headings.may_name_label(name) and self.looks.is_whole(name)
        )
        self.take_all("id", headings.names_id)
        self.take_all("id", lambda name: headings.may_name_id(name) and self.looks.is_whole(name))
        self.take_all("time", lambda name: self.looks.is_time(name, long=long))
        self.take_all("aside" if self.roles.times else "time", self.looks.is_date, "date")
        self.take_all("id", self.looks.is_row_index, "row index")
        if not long:
            self.take_all("aside", self.looks.is_code, "code")
            self.take_all("id", self.looks.is_serial)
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
            if self.looks.is_whole(last) and cells.groupby(roles.ids)[last].nunique().max() == 1:
                self.take(last, "label", "looks like labels")

    def follow_texts(self, layout: str) -> None:
        roles = self.roles
        texts = [name for name in self.free if name not in self.looks.numeric]
        for name in texts:
            if not roles.times and looks_like_times(self.looks.sample[name]):
                self.take(name, "time")
            elif self.looks.has_units(name):
                self.take(name, "aside", "numbers with units, which must be removed")
        texts = [name for name in texts if name in self.free]
        if texts and layout == "long" and not self.has_series_id():
            self.take(max(texts, key=lambda name: self.sheet.cells[name].nunique()), "id")
        classes = [name for name in texts if name in self.free and self.looks.has_classes(name)]
        if len(classes) == 1 and roles.label is None:
            self.take(classes[0], "label")
        for name in texts[:1]:
            if name in self.free and layout != "long" and self.looks.names_each_row(name):
                self.take(name, "id")

    def follow_amounts(self, layout: str) -> None:
        roles, named = self.roles, self.sheet.named
        amounts = [name for name in self.free if name in self.looks.numeric]
        if len(amounts) > 1 and self.looks.counts_rows(amounts[0], amounts[1]):
            self.take(amounts.pop(0), "id", "row index")
        if roles.label is None and len(amounts) > 2:
            if named:
                folded = {headings.folded(name): name for name in amounts}
                suspects = [folded["y"]] if "y" in folded and "x" not in folded else []
            else:
                suspects = [amounts[0]] if layout == "wide" else [amounts[-1], amounts[0]]
            for name in suspects:
                if roles.label is None and self.looks.numbers_classes(name, amounts, layout):
                    self.take(name, "label", "looks like labels")

    def finish(self) -> Roles:
        roles = self.roles
        chosen = self.sheet.options.columns is not None
        for name in self.free:
            if name in self.looks.numeric and not chosen:
                roles.features.append(name)
            else:
                roles.left_out[name] = "not chosen" if name in self.looks.numeric else "not numbers"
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

    def order_clocks(self) -> None:
        """Coarse to fine, without a month or weekday that only repeats a part of the date."""
        times = sorted(self.roles.times, key=lambda name: headings.time_rank(name) or 0)
        dated = [at for at, name in enumerate(times) if self.looks.is_calendar(name)]
        self.roles.times = times[min(dated, default=0) :]


def _as_list(columns: Columns | None) -> list[str | int]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, str | int) else list(columns)
