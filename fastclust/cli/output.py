"""Tables, JSON, CSV and figures: everything that a command prints or saves."""

import csv
import dataclasses
import io
import json
import math
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

lazy import matplotlib
lazy from matplotlib.figure import Figure

from fastclust._runtime.files import atomic_write

_SLICE = 1 << 14
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_NUMERIC_CELL = re.compile(r"[+-]?\d|-?$")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def note(message: str) -> None:
    """Print a line on standard error, which stays free for people under ``--json``."""
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that a terminal only shows it."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns: numbers to the right, text to the left, `None` as a dash."""
    body = [["-" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    columns = []
    for index, title in enumerate(printable(str(name)) for name in header):
        cells = [row[index] for row in body]
        align = str.rjust if all(map(_NUMERIC_CELL.match, cells)) else str.ljust
        width = max(map(len, [title, *cells]))
        columns.append([align(cell, width) for cell in [title, "-" * width, *cells]])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def format_seconds(seconds: float) -> str:
    """A duration to three figures, in the unit that suits it."""
    if seconds >= 99.95:
        return f"{seconds:.0f} s"
    if seconds >= 0.9995:
        return f"{seconds:.3g} s"
    if seconds >= 0.9995e-3:
        return f"{seconds * 1e3:.3g} ms"
    return f"{seconds * 1e6:.3g} µs"


def print_json(document: Any, **arrays: Any) -> None:
    """Print one strict JSON object. Takes NumPy values and records; NaN and ±inf become null.

    `arrays` of integers or text follow the document's own keys, and are printed a slice at a time.
    """
    print(json.dumps(to_plain(document), allow_nan=False).removesuffix("}"), end="")
    for key, array in arrays.items():
        print(f', "{key}": [', end="")
        for number, items in enumerate(_slices(array)):
            print(", " * (number > 0) + json.dumps(items)[1:-1], end="")
        print("]", end="")
    print("}")


def plain_items(array: Any) -> Iterator[Any]:
    """The items of an array or a range as Python values, without holding them all."""
    return chain.from_iterable(_slices(array))


def _slices(array: Any) -> Iterator[list[Any]]:
    for start in range(0, len(array), _SLICE):
        part = array[start : start + _SLICE]
        yield list(part) if isinstance(part, range) else part.tolist()


def to_plain(value: Any) -> Any:
    """`value` as the dicts, lists and scalars that JSON can hold."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if dataclasses.is_dataclass(value):
        return {f.name: to_plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if hasattr(value, "_asdict"):
        return to_plain(value._asdict())
    if hasattr(value, "tolist"):
        return to_plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [to_plain(item) for item in value]
    return str(value)


def spreadsheet_safe(cell: Any) -> Any:
    """`cell`, behind an apostrophe if it is text that a spreadsheet would run as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula and not _NUMBER.fullmatch(cell.strip()) else cell


def write_csv(
    path: str | os.PathLike[str],
    header: Sequence[str],
    rows: Iterable[Iterable[Any]],
    *,
    delimiter: str = ",",
) -> None:
    """Write a UTF-8 CSV file, whole or not at all, in which text stays text."""
    with (
        atomic_write(path) as file,
        io.TextIOWrapper(file, "utf-8", errors="backslashreplace", newline="") as text,
    ):
        writer = csv.writer(text, delimiter=delimiter)
        writer.writerow(map(spreadsheet_safe, header))
        writer.writerows(map(spreadsheet_safe, row) for row in rows)


def write_records(path: str | os.PathLike[str], records: Iterable[Any]) -> None:
    """Write flat records (dicts, named tuples or dataclasses) as CSV, one column per field."""
    rows = [to_plain(record) for record in records]
    header = list(dict.fromkeys(field for row in rows for field in row))
    write_csv(path, header, ([row.get(field) for field in header] for row in rows))


@contextmanager
def figure_file(path: str | os.PathLike[str], size: tuple[float, float]) -> Iterator[Figure]:
    """Give an empty figure of `size` inches, and save it to `path` when the block finishes.

    It needs no display. Draw users' text with ``parse_math=False``, so that ``$`` stays a dollar.
    """
    style: Any = {"axes.spines.top": False, "axes.spines.right": False}
    with matplotlib.rc_context(style):
        figure = Figure(figsize=size, layout="constrained")
        yield figure
        save_figure(figure, path)


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Save `figure`, whole or not at all, in the format that the ending of `path` names."""
    with atomic_write(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower() or "png", dpi=100)
