"""A file as a batch of series."""

from typing import Any

from fastclust.io.arrays import Bundle, series_from_arrays
from fastclust.io.detection import series_layout
from fastclust.io.layouts import from_blocks, from_long, from_wide
from fastclust.io.options import SERIES_LAYOUTS, ReadOptions
from fastclust.io.records import SeriesSet
from fastclust.io.sheet import Sheet
from fastclust.io.sources import Opened, Source, open_source, source_name
from fastclust.io.text import naming

_BUILDERS = {"long": from_long, "wide": from_wide, "blocks": from_blocks}


def read_series(path: Source, *, layout: str | None = None, **options: Any) -> SeriesSet:
    """Read series, with their ``labels`` (or None) and ``ids``.

    Reads ``.ts``, ``.arff``, UCR ``.tsv``, ``.npy``, ``.npz``, and any table or DataFrame that
    `read_table` can. A table's ``layout`` is worked out unless it is given: ``"long"`` (id,
    optional time, channels, optional label), ``"wide"`` (a series per row) or ``"blocks"``
    (a frame per row, and empty rows between series).

    ``options`` are the fields of `fastclust.io.options.ReadOptions`, such as ``id_column``,
    ``time_column`` and ``missing``. Bad or ambiguous content is a ``ValueError`` that names
    its place.
    """
    if layout not in (None, *SERIES_LAYOUTS):
        raise ValueError(f"layout must be one of {SERIES_LAYOUTS}, not {layout!r}")
    settings = ReadOptions(**options)
    with naming(source_name(path)):
        return as_series(open_source(path, settings), layout, settings)


def as_series(opened: Opened, layout: str | None, options: ReadOptions) -> SeriesSet:
    if isinstance(opened, Sheet):
        return _BUILDERS[layout or series_layout(opened)](opened)
    if options.picks_cells:
        raise ValueError("its series are not in a table, so no row or column can be chosen")
    return series_from_arrays(opened, options) if isinstance(opened, Bundle) else opened
