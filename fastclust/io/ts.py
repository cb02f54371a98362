"""The ``.ts`` format of aeon and sktime: a series per line, with colons between channels."""

import re
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from fastclust.io import archive
from fastclust.io.names import as_names, spelled
from fastclust.io.options import ReadOptions
from fastclust.io.records import SeriesSet
from fastclust.io.text import FilePath, naming, open_text, shorten
from fastclust.io.times import as_times

MAX_DECLARED_SIZE = 1_000_000_000
_FLAGS = ("timestamps", "missing", "univariate", "equallength", "classlabel", "targetlabel")
_SIZES = {"dimensions": "channels", "dimension": "channels", "serieslength": "length"}
_BETWEEN_CHANNELS = re.compile(r"(?<=\))\s*:")
_BETWEEN_PAIRS = re.compile(r"\)\s*,\s*\(")


@dataclass
class _Declared:
    stamped: bool = False
    classes: set[str] | None = None  # Empty where labels are announced but not listed.
    targets: bool = False
    channels: int | None = None
    length: int | None = None


def read_ts(path: FilePath, options: ReadOptions) -> SeriesSet:
    series, numbers, labels, stamps = [], [], [], []
    with open_text(path, options.encoding) as stream:
        lines = archive.content_lines(stream)
        declared = _read_header(lines)
        for number, line in lines:
            with naming(f"line {number}"):
                frames, label, times = _read_case(line, declared)
            declared.channels = frames.shape[1]
            series.append(frames)
            numbers.append(number)
            labels.append(label)
            stamps.append(times)
    if declared.stamped and series:
        series = _in_time_order(series, stamps, numbers, options)
    known = None
    if declared.targets:
        known = np.array(labels, np.float64)
    elif declared.classes is not None:
        known = as_names(labels)
    return archive.series_on_lines(series, numbers, known, options.missing)


def _read_header(lines: archive.Lines) -> _Declared:
    declared, flags = _Declared(), {}
    for number, tag, value in archive.declarations(lines):
        first, *rest = value.split() or [""]
        if tag in _FLAGS:
            if first.lower() not in ("true", "false"):
                raise ValueError(f"line {number}: @{tag} is true or false, not {shorten(first)}")
            flags[tag] = first.lower() == "true"
            if tag == "classlabel" and flags[tag]:
                declared.classes = set(map(spelled, rest))
        elif tag in _SIZES:
            if not (first.isdecimal() and len(first) < 20 and int(first) <= MAX_DECLARED_SIZE):
                raise ValueError(
                    f"line {number}: @{tag} is a whole number up to {MAX_DECLARED_SIZE:,}, "
                    f"not {shorten(first)}"
                )
            setattr(declared, _SIZES[tag], int(first) or None)
        elif tag != "problemname":
            raise ValueError(f"line {number}: the tag {shorten('@' + tag)} is not supported")
    declared.stamped = flags.get("timestamps", False)
    declared.targets = flags.get("targetlabel", False)
    if flags.get("univariate"):
        declared.channels = declared.channels or 1
    if not flags.get("equallength", True):
        declared.length = None
    return declared


def _read_case(line: str, declared: _Declared) -> tuple[np.ndarray, str | float, list[str]]:
    """A line's frames, its label, and its timestamps if it has any."""
    fields = _BETWEEN_CHANNELS.split(line) if declared.stamped else line.split(":")
    label: str | float = ""
    if declared.targets or declared.classes is not None:
        if len(fields) < 2 or not fields[-1].strip():
            raise ValueError("the label that should follow the last colon is missing")
        label = _label(fields.pop(), declared)
    stamps: list[str] = []
    if declared.stamped:
        stamps, cells = _split_pairs(fields)
    elif line.startswith("("):
        raise ValueError("it has timestamps, but the header lacks @timeStamps true")
    else:
        cells = [field.split(",") for field in fields]
    frames = archive.stack_channels(list(map(archive.parse_values, cells)), declared.channels)
    if declared.length not in (None, len(frames)):
        raise ValueError(
            f"the series has {len(frames)} values, not @seriesLength {declared.length}"
        )
    return frames, label, stamps


def _label(text: str, declared: _Declared) -> str | float:
    if declared.targets:
        with naming("the target"):
            return archive.parse_values([text])[0]
    label = spelled(text)
    if declared.classes and not declared.classes.issuperset(label.split()):
        raise ValueError(f"the label {shorten(label)} is not among those of @classLabel")
    return label


def _split_pairs(fields: list[str]) -> tuple[list[str], list[list[str]]]:
    """The shared timestamps and each channel's values, from ``(time,value),(time,value)``."""
    stamps, cells = [], []
    for field in map(str.strip, fields):
        pairs = [pair.rpartition(",") for pair in _BETWEEN_PAIRS.split(field[1:-1])]
        if field[:1] + field[-1:] != "()" or not all(comma for _, comma, _ in pairs):
            raise ValueError(f"{shorten(field)} is not a list of (time,value) pairs")
        stamps.append([stamp.strip() for stamp, _, _ in pairs])
        cells.append([value for _, _, value in pairs])
    if any(other != stamps[0] for other in stamps):
        raise ValueError("channels with different timestamps are not supported")
    return stamps[0], cells


def _in_time_order(
    series: list[np.ndarray], stamps: list[list[str]], numbers: list[int], options: ReadOptions
) -> list[np.ndarray]:
    lengths = [len(frames) for frames in series]
    lines = np.repeat(numbers, lengths)
    column = pd.Series(list(chain.from_iterable(stamps)), dtype=object)
    times = as_times(column, lambda at: f"line {lines[at]}", options.date_format)
    each = np.split(times, np.cumsum(lengths)[:-1])
    return [
        frames[np.argsort(own, kind="stable")] for frames, own in zip(series, each, strict=True)
    ]
