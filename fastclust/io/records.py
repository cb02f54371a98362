"""What the readers give back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
lazy import pandas as pd

from fastclust.io.gaps import mend_series, unpadded
from fastclust.io.names import as_labels, as_names
from fastclust.ragged import Ragged


@dataclass(frozen=True, eq=False)
class SeriesSet:
    """A batch of series with their labels and ids.

    Labels and ids are integers where the file holds only whole numbers, and text otherwise.
    Regression targets are float labels. Without ids in the file, series count from 0.
    """

    series: Ragged
    labels: np.ndarray | None
    ids: np.ndarray
    channels: list[str] | None = None  # Their names, where the file has them.
    notes: list[str] = field(default_factory=list)  # What was used, left out or repaired.

    @property
    def row_ids(self) -> np.ndarray:
        return self.ids


@dataclass(frozen=True, eq=False)
class Table:
    """The numeric columns of a table, with its other columns beside them."""

    values: np.ndarray  # (rows, columns)
    columns: list[str]
    beside: Mapping[str, Any]  # The remaining columns, by name.
    positions: range | np.ndarray  # Of each row among the file's data rows, counted from 0.
    id_column: str | None = None
    label_column: str | None = None
    named: bool = True  # False where the file has no headings, and `columns` holds positions.
    notes: list[str] = field(default_factory=list)  # What was used, left out or repaired.

    @cached_property
    def other(self) -> pd.DataFrame:
        """The remaining columns, indexed by position among the file's data rows."""
        return pd.DataFrame(dict(self.beside), index=self.positions)

    @cached_property
    def ids(self) -> np.ndarray:
        """The id column, or else each row's position counted from 0."""
        if self.id_column is None:
            return self.other.index.to_numpy()
        return as_names(self.beside[self.id_column])

    @property
    def row_ids(self) -> range | np.ndarray:
        """The same, taking no memory where they only count the rows."""
        return self.positions if self.id_column is None else self.ids

    @cached_property
    def labels(self) -> np.ndarray | None:
        """The label column, if there is one; floats are regression targets."""
        return None if self.label_column is None else as_labels(self.beside[self.label_column])


def padded_set(
    values: np.ndarray,
    lengths: np.ndarray,
    missing: str,
    place: Callable[[int, int, int], str],
    labels: np.ndarray | None = None,
    ids: np.ndarray | None = None,
) -> SeriesSet:
    """Series from frames end to end, whose ends may be padded with NaN.

    ``place`` names a value by its series, frame and channel.
    """
    stops = np.cumsum(lengths)

    def place_row(row: int, channel: int) -> str:
        series = int(np.searchsorted(stops, row, side="right"))
        return place(series, row - stops[series] + lengths[series], channel)

    values, kept_lengths, place_kept = unpadded(values, lengths, place_row)
    series, notes = mend_series(values, kept_lengths, missing, place_kept)
    return SeriesSet(series, labels, np.arange(len(series)) if ids is None else ids, notes=notes)
