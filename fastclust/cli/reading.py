"""The options that say how to read a data file, for every command that takes one."""

import argparse
import dataclasses
import re
from typing import Any

from fastclust.io.options import MISSING_POLICIES, SERIES_LAYOUTS, ReadOptions

_MAX_IGNORED_ROWS = 1_000_000
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def add_reading_arguments(parser: argparse.ArgumentParser, *, tables: bool = True) -> None:
    """Add the options; without ``tables``, the data is always read as series."""
    add = parser.add_argument_group(
        "reading the file",
        "Worked out from the file unless given. Name a column by heading or position (from 1).",
    ).add_argument
    add(
        "--layout",
        choices=("table", "series", *SERIES_LAYOUTS) if tables else SERIES_LAYOUTS,
        help="long: a frame per row, with an id; wide: a series per row; "
        "blocks: a frame per row, with empty rows between series",
    )
    add("--columns", type=_names, metavar="A,B", help="the features or channels to use")
    add("--id-column", type=_names, metavar="A", help="what identifies a row or a series")
    add("--label-column", metavar="A", help="true labels, to score the clusters against")
    add("--time-column", type=_names, metavar="A", help="what orders the rows of a long table")
    add(
        "--missing",
        choices=MISSING_POLICIES,
        help="stop at a missing value (default), drop its row or frame, or interpolate",
    )
    add("--header", action=argparse.BooleanOptionalAction, help="whether columns have names")
    add("--ignore-rows", type=_rows, metavar="1-3,9", help="counted from the top of the file")
    add("--separator", type=_separator, metavar="CHAR", help="a character, tab or space")
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    add("--date-format", metavar="FORMAT", help="of the time column, such as %%d/%%m/%%Y")
    add("--sheet", metavar="NAME", help="a workbook's sheet, or an array in a .npz")
    add("--encoding", metavar="NAME", help="of a text file (default: utf-8)")


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options given, as keywords for `read_series` or `read_data`."""
    names = ["layout", *(field.name for field in dataclasses.fields(ReadOptions))]
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _separator(text: str) -> str:
    return _SEPARATOR_NAMES.get(text.lower(), text)


def _rows(text: str) -> frozenset[int]:
    rows: set[int] = set()
    for part in text.split(","):
        span = re.fullmatch(r"\s*(\d{1,12})(?:(?:-|\.\.)(\d{1,12}))?\s*", part)
        numbers = range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0)
        if not numbers or len(rows) + len(numbers) > _MAX_IGNORED_ROWS:
            raise argparse.ArgumentTypeError(
                f"must list up to {_MAX_IGNORED_ROWS:,} rows, such as 2 or 1-3,9, not {text!r}"
            )
        rows.update(numbers)
    return frozenset(rows)
