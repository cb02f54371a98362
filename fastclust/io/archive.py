"""What the two text formats of the UEA and UCR archives, ``.ts`` and ``.arff``, share."""

from collections.abc import Iterator, Sequence
from typing import TextIO

import numpy as np

from fastclust.io.records import SeriesSet, padded_set
from fastclust.io.text import shorten

Lines = Iterator[tuple[int, str]]


def content_lines(stream: TextIO) -> Lines:
    """Each line with its number, but for blank lines and comments."""
    for number, line in enumerate(stream, 1):
        if (line := line.strip()) and line[0] not in "#%":
            yield number, line


def declarations(lines: Lines) -> Iterator[tuple[int, str, str]]:
    """The line number, lower-case tag and value of each ``@tag value`` before ``@data``."""
    for number, line in lines:
        tag, *value = line.split(maxsplit=1)
        if tag.lower() == "@data":
            return
        if not tag.startswith("@"):
            raise ValueError(f"line {number}: {shorten(line)} comes before @data and is no @tag")
        yield number, tag[1:].lower(), "".join(value)
    raise ValueError("there is no @data line")


def parse_values(cells: Sequence[str]) -> np.ndarray:
    """Numbers, with NaN for ``?``."""
    try:
        return np.array(cells, np.float64)
    except ValueError:
        return np.array([_value(cell, at) for at, cell in enumerate(cells, 1)])


def stack_channels(channels: list[np.ndarray], expected: int | None) -> np.ndarray:
    """One series (frames, channels), which must have the ``expected`` number of channels."""
    if expected is not None and len(channels) != expected:
        raise ValueError(f"the series has {len(channels)} channels, not {expected}")
    lengths = sorted({len(channel) for channel in channels})
    if len(lengths) > 1:
        raise ValueError(
            f"channels of different lengths ({lengths[0]} and {lengths[-1]}) are not supported"
        )
    return np.column_stack(channels)


def series_on_lines(
    series: list[np.ndarray], numbers: list[int], labels: np.ndarray | None, missing: str
) -> SeriesSet:
    if not series:
        raise ValueError("there is no series after @data")

    def place(index: int, frame: int, channel: int) -> str:
        return f"line {numbers[index]} (series {index}), channel {channel + 1}, value {frame + 1}"

    lengths = np.array([len(frames) for frames in series])
    return padded_set(np.concatenate(series), lengths, missing, place, labels)


def _value(cell: str, position: int) -> float:
    try:
        return np.nan if cell.strip() == "?" else float(cell)
    except ValueError:
        raise ValueError(f"value {position}, {shorten(cell)}, is not a number") from None
