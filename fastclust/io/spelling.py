"""Numbers as people write them: decimal commas, thousands marks, units of money, gaps."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from fastclust.io.text import shorten

COMMON_GAPS = ("", "NaN", "nan", "NA", "N/A", "null", "?")
_GAPS = re.compile(
    r"|[-+]?nan|n/?a|n\.a\.|null|none|<na>|\\n|[-?.–—]|#(n/a|div/0!|value!|ref!|num!|name\?|null!)",
    re.IGNORECASE,
)
_GROUP_MARKS = {".": ",'’ ", ",": ".'’ "}
_NUMBER = {
    point: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{marks}]\d\d\d)+)(?:[{point}]\d*)?|[{point}]\d+)"
        r"(?:e[-+]?\d+)?|[-+]?inf(?:inity)?",
        re.IGNORECASE | re.ASCII,
    )
    for point, marks in _GROUP_MARKS.items()
}
_TO_PLAIN = {point: str.maketrans(point, ".", marks) for point, marks in _GROUP_MARKS.items()}
_DIGIT = re.compile(r"\d")
_LETTERS = re.compile(r"[A-Za-z]")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_MONEY = re.compile(r"^(-?)[$€£¥₹] ?| ?[$€£¥₹]$")
_PLAIN_DECIMAL = re.compile(r"-?\d+([.,])(?:\d\d?|\d{4,})", re.ASCII)
_THREE_DECIMALS = re.compile(r"[1-9]\d{0,2}([.,])\d\d\d(?!\d)")


def is_gap(cell: str) -> bool:
    """Whether a cell says that its value is missing."""
    return bool(_GAPS.fullmatch(cell.strip()))


@lru_cache(maxsize=1 << 14)
def is_number(cell: str) -> bool:
    """Whether a cell is a number, under either decimal mark."""
    if _NUMBER["."].fullmatch(cell):
        return True
    has_digits = not _LETTERS.match(cell) and _DIGIT.search(cell)
    return bool(has_digits) and any(to_number(cell, point) is not None for point in ",.")


def is_word(cell: str) -> bool:
    return not is_number(cell) and not is_gap(cell)


def to_number(cell: str, point: str = ".") -> float | None:
    """The value of a cell, NaN for a gap, or None if it is neither."""
    if _NUMBER[point].fullmatch(cell):
        return float(cell.translate(_TO_PLAIN[point]))
    if is_gap(cell):
        return math.nan
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    divisor = 1
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + (negative[1] or negative[2])
    if text.endswith("%"):
        text, divisor = text[:-1].rstrip(), 100
    text = _MONEY.sub(r"\1", text)
    if not _NUMBER[point].fullmatch(text):
        return None
    return float(text.translate(_TO_PLAIN[point])) / divisor


def holds_numbers(cells: Iterable[str]) -> bool:
    """Whether a column is meant to be numeric, even if some of its cells are not."""
    filled = [cell for cell in cells if is_number(cell) or not is_gap(cell)]
    return 2 * sum(map(is_number, filled)) >= len(filled) and not _are_codes(filled)


def decimal_mark(cells: Iterable[str], usual: str | None = None) -> str | None:
    """The decimal mark that these cells prove, or None if they hold no such mark.

    ``1.234`` proves nothing. It is read with the ``usual`` mark if it has that mark, and is an
    error otherwise.
    """
    votes = {".": 0, ",": 0}
    doubtful = None
    for cell in cells:
        if "." not in cell and "," not in cell:
            continue
        plain = _PLAIN_DECIMAL.fullmatch(cell)
        readings = [plain[1]] if plain else [p for p in votes if to_number(cell, p) is not None]
        if len(readings) == 1:
            votes[readings[0]] += 1
            if votes[readings[0]] > 50:
                break
        elif (found := _THREE_DECIMALS.search(cell)) and readings and found[1] != usual:
            doubtful = cell
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if doubtful:
        raise ValueError(
            f"{shorten(doubtful)} could have decimals or thousands; "
            "name the decimal mark with --decimal . or --decimal ,"
        )
    return None


def _are_codes(cells: list[str]) -> bool:
    """Digits padded with zeros to one width, as in postcodes, are names and not amounts."""
    width = len(cells[0]) if cells else 0
    return (
        width >= 4
        and all(cell.isdigit() and len(cell) == width for cell in cells)
        and any(cell.startswith("0") for cell in cells)
    )
