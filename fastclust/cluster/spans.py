"""The outcome of consecutive restarts, wherever they ran."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Tally(NamedTuple):
    """Seconds that crews spent in each phase, and the distances they measured and might have."""

    seeding: float
    assignment: float
    update: float
    measured: float
    possible: float

    def lasting(self, seconds: float) -> Tally:
        """The same, with the phases' times scaled to add up to `seconds` of wall time."""
        share = seconds / (sum(self[:3]) or 1)
        return Tally(self.seeding * share, self.assignment * share, self.update * share, *self[3:])

    @classmethod
    def total(cls, tallies: Sequence[Tally]) -> Tally:
        return tallies[0] if len(tallies) == 1 else cls(*map(sum, zip(*tallies, strict=True)))


class Span(NamedTuple):
    centers: np.ndarray
    inertia: np.ndarray  # in the problem's scale
    n_iter: np.ndarray
    labels: np.ndarray | None  # of the first best restart, if they are at hand
    n_found: int  # its clusters that hold rows
    tally: Tally


def join_spans(spans: Sequence[Span]) -> Span:
    """Spans in order as one. Of equally good restarts, the first is the best."""
    if len(spans) == 1:
        return spans[0]
    centers, inertia, n_iter, _, _, tallies = zip(*spans, strict=True)
    best = min(spans, key=lambda span: span.inertia.min())
    return Span(
        np.concatenate(centers),
        np.concatenate(inertia),
        np.concatenate(n_iter),
        best.labels,
        best.n_found,
        Tally.total(tallies),
    )
