"""A file as whichever it holds, a table or series."""

from typing import Any

from fastclust.io.arrays import Bundle
from fastclust.io.options import ReadOptions
from fastclust.io.precedent import Precedent
from fastclust.io.records import SeriesSet, Table
from fastclust.io.sources import Source, open_source, source_name
from fastclust.io.table import as_table
from fastclust.io.text import naming
lazy from fastclust.io.detection import likely_layout
lazy from fastclust.io.series import as_series


def read_data(
    path: Source, *, layout: str | None = None, precedent: Precedent | None = None, **options: Any
) -> Table | SeriesSet:
    """`read_table` or `read_series`, as ``layout`` says or else as the content suggests.

    ``layout`` is ``"table"``, ``"series"`` or one of `read_series`'s.
    """
    settings = ReadOptions(**options)
    with naming(source_name(path)):
        opened = open_source(path, settings)
        if isinstance(opened, Bundle):
            layout = layout or ("series" if opened.holds_series else "table")
            if precedent is not None and layout == "table":
                settings = precedent.applied_to_array(opened.data.shape[-1], settings)
        elif not isinstance(opened, SeriesSet):
            opened.options = settings if precedent is None else precedent.applied(opened)
            layout = layout or likely_layout(opened)
        if layout == "table":
            return as_table(opened, settings)
        return as_series(opened, None if layout == "series" else layout, settings)
