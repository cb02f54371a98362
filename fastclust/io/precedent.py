"""Reading new data by the columns that an earlier file was read by."""

from dataclasses import dataclass, field, replace
from typing import Any

from fastclust.io import headings
from fastclust.io.options import ReadOptions
lazy from fastclust.io.sheet import Sheet


@dataclass(frozen=True)
class Precedent:
    """Which columns an earlier file was read by, so that later ones are read alike.

    ``roles`` maps an option such as ``"columns"`` or ``"time_column"`` to headings or positions.
    Positions say nothing about a table of another ``width``.
    """

    roles: dict[str, list[str]] = field(default_factory=dict)
    width: int | None = None

    def applied(self, sheet: Sheet) -> ReadOptions:
        """The sheet's options, with those left open filled in where it has the same columns."""
        present = set(map(headings.folded, sheet.names)) if sheet.named else set()
        if self.width in (None, len(sheet.names) - len(sheet.empty_columns)):
            present.update(map(str, range(1, len(sheet.names) + 1)))
        found: dict[str, Any] = {
            option: names
            for option, names in self.roles.items()
            if present.issuperset(map(headings.folded, names))
        }
        if not sheet.named and len(sheet.numeric) == len(self.roles.get("columns", ())):
            found.setdefault("columns", sheet.numeric)
        return _filled_in(sheet.options, found)

    def applied_to_array(self, width: int, options: ReadOptions) -> ReadOptions:
        """The same for a matrix, of which all columns are used unless some were left out before."""
        columns = self.roles.get("columns", [])
        positional = all(name.isdecimal() for names in self.roles.values() for name in names)
        narrowed = positional and len(columns) < width == self.width
        return _filled_in(options, self.roles) if narrowed else options


def _filled_in(options: ReadOptions, found: dict[str, Any]) -> ReadOptions:
    return replace(options, **{k: v for k, v in found.items() if getattr(options, k) is None})
