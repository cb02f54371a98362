"""Weka's ``.arff``: a flat table, or a series per row with its channels in a relational attribute.

SciPy's reader names no line in its errors and takes neither text attributes nor non-ASCII labels.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastclust.io import archive, headings
from fastclust.io.names import as_labels
from fastclust.io.options import ReadOptions
from fastclust.io.records import SeriesSet
from fastclust.io.sheet import Sheet, from_frame
from fastclust.io.text import FilePath, naming, open_text, shorten

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]++)\s*(\{{|\w+)")
_CELL = re.compile(rf"\s*+({_QUOTED}|[^,]*+)\s*+,")
_NUMERIC = ("numeric", "real", "integer")


class _Attribute(NamedTuple):
    name: str
    kind: str  # "{" for a nominal one.


def read_arff(path: FilePath, options: ReadOptions) -> Sheet | SeriesSet:
    with open_text(path, options.encoding) as stream:
        lines = archive.content_lines(stream)
        attributes = _read_header(lines)
        rows = {}
        for number, line in lines:
            with naming(f"line {number}"):
                rows[number] = _split(line, len(attributes))
    if not rows:
        raise ValueError("there is no row after @data")
    if any(attribute.kind == "relational" for attribute in attributes):
        return _relational(rows, attributes, options)
    return _flat(rows, attributes, options)


def _read_header(lines: archive.Lines) -> list[_Attribute]:
    attributes, nested = [], False
    for number, tag, value in archive.declarations(lines):
        if tag == "attribute" and not nested:
            match = _ATTRIBUTE.match(value)
            kind = match[2].lower() if match else ""
            if not match or kind not in (*_NUMERIC, "{", "string", "date", "relational"):
                raise ValueError(f"line {number}: the attribute {shorten(value)} is not supported")
            attributes.append(_Attribute(_unquoted(match[1]), kind))
            nested = kind == "relational"
        elif tag == "end":
            nested = False
        elif tag not in ("relation", "attribute"):
            raise ValueError(f"line {number}: the tag {shorten('@' + tag)} is not supported")
    return attributes


def _split(line: str, n_attributes: int) -> list[str]:
    if line.startswith("{"):
        raise ValueError("sparse rows are not supported")
    quoted = "'" in line or '"' in line
    cells = list(map(_unquoted, _CELL.findall(line + ","))) if quoted else line.split(",")
    if len(cells) != n_attributes:
        raise ValueError(f"it has {len(cells)} values for {n_attributes} attributes")
    return cells


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], cell[1:-1])


def _flat(rows: dict[int, list[str]], attributes: list[_Attribute], options: ReadOptions) -> Sheet:
    numeric = [at for at, attribute in enumerate(attributes) if attribute.kind in _NUMERIC]
    values = np.empty((len(rows), len(numeric)))
    for at, (number, cells) in enumerate(rows.items()):
        with naming(f"line {number}"):
            values[at] = archive.parse_values([cells[column] for column in numeric])
    texts = {
        at: pd.Categorical([cells[at].strip() for cells in rows.values()])
        for at, attribute in enumerate(attributes)
        if attribute.kind not in _NUMERIC
    }
    frame = pd.concat([pd.DataFrame(values, columns=numeric), pd.DataFrame(texts)], axis=1)
    frame = frame.sort_index(axis=1).set_axis([name for name, _ in attributes], axis=1)
    sheet = from_frame(frame, options, row_numbers=list(rows))
    sheet.label_hint = sheet.names[-1] if attributes[-1].kind == "{" else None
    return sheet


def _relational(
    rows: dict[int, list[str]], attributes: list[_Attribute], options: ReadOptions
) -> SeriesSet:
    kinds = [attribute.kind for attribute in attributes]
    if kinds.count("relational") > 1:
        raise ValueError("more than one relational attribute is not supported")
    column = kinds.index("relational")
    series: list[np.ndarray] = []
    for number, cells in rows.items():
        with naming(f"line {number}"):
            channels = [archive.parse_values(part.split(",")) for part in cells[column].split("\n")]
            series.append(archive.stack_channels(channels, series[0].shape[1] if series else None))
    labelled = kinds[-1] != "relational" and not headings.names_id(attributes[-1].name)
    labels = as_labels([cells[-1] for cells in rows.values()]) if labelled else None
    return archive.series_on_lines(series, list(rows), labels, options.missing)
