"""The options that settle how a file is read. Each is also a command-line option."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

Columns = str | int | Sequence[str | int]

MISSING_POLICIES = ("error", "drop", "interpolate")
SERIES_LAYOUTS = ("long", "wide", "blocks")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file; whatever is left at ``None`` is worked out from its content.

    A column is named by its heading, or by its position counted from 1.

    Attributes
    ----------
    columns : the columns to use as features or channels, in this order.
    id_column : the column, or columns, that identify a row or a series.
    label_column : the true labels.
    time_column : the column, or columns from coarse to fine, that order a long table's frames.
    missing : ``"error"``, ``"drop"`` (the row or frame) or ``"interpolate"`` (linearly).
    header : whether the table starts with column names.
    ignore_rows : rows to pass over, counted from 1 at the top of the file.
    separator : one character; a space stands for any run of blanks.
    decimal : ``"."`` or ``","``.
    date_format : a ``strptime`` format for the time column.
    sheet : the name of a workbook's sheet, or of the array in a ``.npz``.
    encoding : of a text file.
    """

    columns: Columns | None = None
    id_column: Columns | None = None
    label_column: Columns | None = None
    time_column: Columns | None = None
    missing: str = "error"
    header: bool | None = None
    ignore_rows: Collection[int] = ()
    separator: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | None = None
    encoding: str = "utf-8"

    @property
    def picks_cells(self) -> bool:
        """Whether any option refers to the columns or rows of a table."""
        picks = (self.columns, self.id_column, self.label_column, self.time_column)
        return bool(self.ignore_rows) or any(pick is not None for pick in picks)

    def __post_init__(self) -> None:
        if self.missing not in MISSING_POLICIES:
            raise ValueError(f"missing must be one of {MISSING_POLICIES}, not {self.missing!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise ValueError(f"separator must be one ASCII character, not {mark!r}")
        if self.header not in (None, True, False):
            raise ValueError(f"header must be True, False or None, not {self.header!r}")
