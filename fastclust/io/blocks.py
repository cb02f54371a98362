"""Series as blocks of lines: a frame per line, and blank lines between series."""

from collections import Counter

import numpy as np

from fastclust.io.text import FilePath, naming, open_text, shorten
from fastclust.ragged import Ragged


def read_blocks(path: FilePath, *, encoding: str = "utf-8") -> Ragged:
    """Read blocks of whitespace-separated numbers, such as the Spoken Arabic Digit files."""
    with naming(path):
        with open_text(path, encoding) as stream:
            lines = stream.read().split("\n")
        filled = np.flatnonzero([bool(line) and not line.isspace() for line in lines])
        if not len(filled):
            raise ValueError("the file is empty")
        values = _frames(lines)
        if values is None or len(values) != len(filled):
            raise ValueError(_first_damage(lines, filled))
    return Ragged(values, block_offsets(filled))


def block_offsets(line_numbers: np.ndarray) -> np.ndarray:
    """Where each run of consecutive line numbers starts, and then their count."""
    starts = np.flatnonzero(np.diff(line_numbers) > 1) + 1
    return np.concatenate([[0], starts, [len(line_numbers)]])


def _frames(lines: list[str]) -> np.ndarray | None:
    try:
        values = np.loadtxt(lines, ndmin=2, comments=None)
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _first_damage(lines: list[str], filled: np.ndarray) -> str:
    width = Counter(len(lines[at].split()) for at in filled[:1000]).most_common(1)[0][0]
    while len(filled) > 1:
        half = len(filled) // 2
        values = _frames([lines[at] for at in filled[:half]])
        sound = values is not None and values.shape == (half, width)
        filled = filled[half:] if sound else filled[:half]
    place, cells = f"line {filled[0] + 1}", lines[filled[0]].split()
    for column, cell in enumerate(cells, 1):
        if _frames([cell]) is None:
            return f"{place}, column {column}: {shorten(cell)} is not a finite number"
    return f"{place} has {len(cells)} values, but the other lines have {width}"
