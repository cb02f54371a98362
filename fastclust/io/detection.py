"""Whether a sheet is a table or holds series, and in which layout."""

import numpy as np

from fastclust.io import headings
from fastclust.io.blocks import block_offsets
from fastclust.io.evidence import repeats
from fastclust.io.layouts import series_keys
from fastclust.io.roles import Roles, assign_roles
from fastclust.io.sheet import Sheet
from fastclust.io.text import shorten

_STEP_PREFIXES = {"t", "time", "step", "frame", "att", "day", "week", "month", "hour"}
_MIN_STEPS = 8
_TOP_ROWS = 200


def series_layout(sheet: Sheet) -> str:
    """The layout of a sheet that is known to hold series."""
    if sheet.options.time_column is not None:
        return "long"
    roles = assign_roles(sheet, "long")
    prefix = _step_prefix(sheet, roles.features) if len(roles.features) >= 3 else None
    keys = series_keys(sheet, roles)
    shared = bool(keys) and _share_keys(sheet, keys)
    if not keys and prefix not in _STEP_PREFIXES and _is_in_blocks(sheet, roles):
        return "blocks"
    if roles.times and (shared or prefix is None):
        return "long"
    if not shared or prefix in _STEP_PREFIXES or _has_ragged_ends(sheet, roles.features):
        return "wide"
    if not roles.guessed.issuperset(keys) or (sheet.named and prefix is None):
        return "long"
    if len(roles.features) >= _MIN_STEPS or sheet.cells[roles.features[-1]].hasnans:
        return "wide"
    raise ValueError(
        f"column {shorten(keys[0])} could hold each row's label or the id of its series; "
        "say which with --layout wide or --layout long"
    )


def likely_layout(sheet: Sheet) -> str:
    """``"table"``, unless the sheet shows that it holds series in some layout."""
    if sheet.options.time_column is not None and sheet.options.id_column is not None:
        return "long"
    if not sheet.named and sheet.label_hint is not None:
        return "wide"
    if (sheet.named or sheet.names[0] not in sheet.numeric) and _is_long(sheet):
        return "long"
    roles = assign_roles(sheet, "table")
    features = roles.features
    if _is_like_ucr(sheet, roles) and len(features) >= 2 * _MIN_STEPS:
        return "wide"
    prefix = _step_prefix(sheet, features) if len(features) >= 3 else None
    if prefix in _STEP_PREFIXES and len(features) >= _MIN_STEPS:
        return "wide"
    if prefix is not None and _has_ragged_ends(sheet, features):
        return "wide"
    bare = not sheet.named and sheet.separator in (" ", "\t") and _is_all_numbers(sheet)
    return "blocks" if bare and 3 <= _count_blocks(sheet) <= len(sheet.cells) / 2 else "table"


def _is_long(sheet: Sheet) -> bool:
    try:
        roles = assign_roles(sheet, "long")
    except ValueError:  # What a long table would call its time is this table's only feature.
        return False
    cells, keys = sheet.cells, series_keys(sheet, roles)
    if not keys or not all(repeats(cells[key]) for key in keys):
        return False
    if any(map(headings.names_series, keys)):
        return bool(roles.times) or _is_grouped(sheet, keys)
    if any(cells[name].is_unique for name in roles.ids if name not in roles.row_indexes):
        return False  # Each row has a name of its own, and the repeated id is only an attribute.
    if not roles.times or cells.duplicated([*keys, *roles.times]).any():
        return False
    # A mere category is told from an id by the clock that all series share.
    return roles.guessed.isdisjoint(keys) or repeats(cells[roles.times[-1]])


def _share_keys(sheet: Sheet, keys: list[str]) -> bool:
    """Whether any two rows do, which the top of the sheet mostly shows."""
    return any(rows.duplicated(keys).any() for rows in (sheet.cells[:_TOP_ROWS], sheet.cells))


def _is_grouped(sheet: Sheet, keys: list[str]) -> bool:
    """Without times, a series is a run of rows."""
    groups = sheet.cells.groupby(keys, sort=False, dropna=False, observed=True).ngroup()
    if groups.is_monotonic_increasing:
        return True
    raise ValueError(
        f"column {shorten(keys[0])} repeats and no column gives times; use --layout table to "
        "cluster the rows, or --layout long (and --time-column) to cluster series"
    )


def _is_in_blocks(sheet: Sheet, roles: Roles) -> bool:
    """Whether empty rows part series, and are not strays in a wide table."""
    n_blocks = _count_blocks(sheet)
    if not 1 < n_blocks < len(sheet.cells) or not _is_all_numbers(sheet) or sheet.label_hint:
        return False
    if _has_ragged_ends(sheet, roles.features):
        return False
    if n_blocks > 2 or sheet.separator == " " or len(sheet.numeric) == 1:
        return not (_is_like_ucr(sheet, roles) and len(roles.features) >= 2 * _MIN_STEPS)
    if len(roles.features) >= _MIN_STEPS:
        return False
    raise ValueError(
        "one empty row could part two series or be a stray; "
        "say which with --layout blocks or --layout wide"
    )


def _is_like_ucr(sheet: Sheet, roles: Roles) -> bool:
    return not sheet.named and sheet.separator == "\t" and roles.label == sheet.names[0]


def _is_all_numbers(sheet: Sheet) -> bool:
    return len(sheet.numeric) == len(sheet.names) - len(sheet.empty_columns)


def _count_blocks(sheet: Sheet) -> int:
    rows = sheet.cells.index.to_numpy()
    ignored = [row for row in sheet.options.ignore_rows if rows[0] < row < rows[-1]]
    return len(block_offsets(np.union1d(rows, ignored) if ignored else rows)) - 1


def _step_prefix(sheet: Sheet, features: list[str]) -> str | None:
    return headings.step_prefix(features) if sheet.named else ""


def _has_ragged_ends(sheet: Sheet, features: list[str]) -> bool:
    """Whether rows stop at several places, which a few missing values would not explain."""
    features = headings.in_step_order(features)
    whole = features[-1] in sheet.typed and not sheet.cells[features[-1]].hasnans
    if whole or 4 * sheet.blanks(features[-1:]).sum() < len(sheet.cells):
        return False
    present = ~sheet.blanks(features)
    lengths = present.shape[1] - present[:, ::-1].argmax(axis=1)
    return len(np.unique(lengths)) >= 3 and present.sum() >= 0.98 * lengths.sum()
