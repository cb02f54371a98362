"""A file as whichever it holds, a table or series."""

from dataclasses import replace
from typing import Any

from fastclust.io import headings
from fastclust.io.arrays import Bundle
from fastclust.io.options import ReadOptions
from fastclust.io.records import SeriesSet, Table
from fastclust.io.series import as_series
from fastclust.io.sheet import Sheet
from fastclust.io.sources import Source, likely_layout, open_source, source_name
from fastclust.io.table import as_table
from fastclust.io.text import naming


def read_data(
    path: Source, *, layout: str | None = None, expected: list[str] | None = None, **options: Any
) -> Table | SeriesSet:
    """`read_table` or `read_series`, as ``layout`` says or else as the content suggests.

    ``layout`` is ``"table"``, ``"series"`` or one of `read_series`'s. ``expected`` are the
    columns that a saved model was fitted to; they are used if the file has them.
    """
    settings = ReadOptions(**options)
    with naming(source_name(path)):
        opened = open_source(path, settings)
        if isinstance(opened, Sheet):
            if expected and settings.columns is None and _has_columns(opened, expected):
                opened.options = replace(settings, columns=expected)
            layout = layout or likely_layout(opened)
        elif layout is None:
            layout = "table" if isinstance(opened, Bundle) and not opened.holds_series else "series"
        if layout == "table":
            return as_table(opened, settings)
        return as_series(opened, None if layout == "series" else layout, settings)


def _has_columns(sheet: Sheet, expected: list[str]) -> bool:
    return set(map(headings.folded, expected)) <= set(map(headings.folded, sheet.names))
