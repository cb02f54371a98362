"""A file as whichever it holds, a table or series."""

from dataclasses import dataclass, field, replace
from typing import Any

from fastclust.io import headings
from fastclust.io.arrays import Bundle
from fastclust.io.detection import likely_layout
from fastclust.io.options import ReadOptions
from fastclust.io.records import SeriesSet, Table
from fastclust.io.series import as_series
from fastclust.io.sheet import Sheet
from fastclust.io.sources import Source, open_source, source_name
from fastclust.io.table import as_table
from fastclust.io.text import naming


@dataclass(frozen=True)
class Precedent:
    """Which columns an earlier file was read by, so that later ones are read alike.

    ``roles`` maps an option such as ``"columns"`` or ``"time_column"`` to headings or positions.
    Positions say nothing about a table of another ``width``.
    """

    roles: dict[str, list[str]] = field(default_factory=dict)
    width: int | None = None

    def applied(self, sheet: Sheet) -> ReadOptions:
        """The sheet's options, with those left open filled in where it has the same columns."""
        present = set(map(headings.folded, sheet.names)) if sheet.named else set()
        if self.width in (None, len(sheet.names) - len(sheet.empty_columns)):
            present.update(map(str, range(1, len(sheet.names) + 1)))
        found: dict[str, Any] = {
            option: names
            for option, names in self.roles.items()
            if present.issuperset(map(headings.folded, names))
        }
        if not sheet.named and len(sheet.numeric) == len(self.roles.get("columns", ())):
            found.setdefault("columns", sheet.numeric)
        return _filled_in(sheet.options, found)

    def applied_to_array(self, width: int, options: ReadOptions) -> ReadOptions:
        """The same for a matrix, of which all columns are used unless some were left out before."""
        columns = self.roles.get("columns", [])
        positional = all(name.isdecimal() for names in self.roles.values() for name in names)
        narrowed = positional and len(columns) < width == self.width
        return _filled_in(options, self.roles) if narrowed else options


def _filled_in(options: ReadOptions, found: dict[str, Any]) -> ReadOptions:
    return replace(options, **{k: v for k, v in found.items() if getattr(options, k) is None})


def read_data(
    path: Source, *, layout: str | None = None, precedent: Precedent | None = None, **options: Any
) -> Table | SeriesSet:
    """`read_table` or `read_series`, as ``layout`` says or else as the content suggests.

    ``layout`` is ``"table"``, ``"series"`` or one of `read_series`'s.
    """
    settings = ReadOptions(**options)
    with naming(source_name(path)):
        opened = open_source(path, settings)
        if isinstance(opened, Sheet):
            opened.options = settings if precedent is None else precedent.applied(opened)
            layout = layout or likely_layout(opened)
        elif layout is None:
            layout = "table" if isinstance(opened, Bundle) and not opened.holds_series else "series"
        if layout == "table":
            if precedent is not None and isinstance(opened, Bundle):
                settings = precedent.applied_to_array(opened.data.shape[-1], settings)
            return as_table(opened, settings)
        return as_series(opened, None if layout == "series" else layout, settings)
