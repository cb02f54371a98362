"""What a team reads and writes while it runs the Lloyd loop."""

from typing import NamedTuple

import numpy as np

from fastclust._runtime.arena import Arena, empty
from fastclust._runtime.jit import inline, is_kind
from fastclust._runtime.simd import WIDTH
from fastclust._runtime.team import Seat
from fastclust.cluster.backlog import Backlog, new_backlog
from fastclust.cluster.bounds import Bounds, new_bounds
from fastclust.cluster.matrix import Matrix
from fastclust.cluster.plan import Plan
from fastclust.cluster.recount import Recount, new_recount
from fastclust.cluster.screens import Centers, Integer, Screen, new_centers
from fastclust.cluster.sketch import Sketch, SketchedCenters, new_sketched
from fastclust.cluster.sums import Sums, new_sums
from fastclust.cluster.sweep import Scratch, new_scratch
from fastclust.cluster.trails import Trails, new_trails

#: Inertia is summed over blocks of this many rows, then over the blocks.
INERTIA_BLOCK = 1024
#: A member's `tally`: ticks in three phases, distances measured and possible, and where it stopped.
SEEDING, ASSIGNMENT, UPDATE, MEASURED, POSSIBLE, RESTART, ITERATION = range(7)
TALLY_SIZE = 16  # which keeps members' tallies in different cache lines


class Rows(NamedTuple):
    """What every restart reads."""

    matrix: Matrix
    screen: Screen
    weights: np.ndarray
    spherical: bool  # centres have unit length
    single: bool  # final centres are float32
    spread: float = 0.0  # as in `Survey`; 0 if it is not known
    sketch: Sketch | None = None


class Update(NamedTuple):
    """What moves the centres."""

    sums: Sums
    shifts: np.ndarray  # the square of each centre's last move; 0 only if it stayed where it was
    backlog: Backlog
    recount: Recount | None
    sketched: SketchedCenters | None
    trails: Trails


class Member(NamedTuple):
    """One thread's place in its team."""

    team: np.ndarray
    number: int
    scratch: Scratch
    moves: np.ndarray  # for `move_rows`
    tally: np.ndarray


class Batch(NamedTuple):
    """Restarts for a team to run in turn."""

    centers: np.ndarray  # (restarts, clusters, columns): the starts, replaced by the results
    orders: np.ndarray  # (restarts, clusters): the centre to put in each slot, if not its own
    inertia: np.ndarray
    n_iter: np.ndarray
    max_iter: int
    threshold: float
    #: Return before every update, for the caller to add other blocks' sums. With a `max_iter` of 0,
    #: return as soon as the rows have their slots.
    pause: bool


class Resume(NamedTuple):
    """Where in a batch to go on. Past iteration 0, the centres have already moved."""

    restart: int = 0
    iteration: int = 0
    stop: bool = False  # make this turn the restart's last


class Best(NamedTuple):
    """The best restart that a team has run."""

    labels: np.ndarray  # may be Bounds.slots itself, if there is to be only one restart
    used: np.ndarray  # whether each cluster has a row
    partials: np.ndarray  # scratch for each block's inertia; the last is the best restart's total


@inline
def has_spread(rows: Rows) -> bool:
    """Whether the inertia may come from the sums, which must then follow a run's last sweep too."""
    return rows.spread > 0 and rows.weights.size == 0


State = tuple[Centers, Bounds, Update, Best]


@inline
def new_state(
    rows: Rows, grid: np.ndarray, k: int, plan: Plan, labels: np.ndarray, arena: Arena
) -> State:
    """Given no room for `labels`, as suits one restart, they take the place of the slots."""
    n_rows, centers = rows.matrix.n_rows, new_centers(rows.screen, k, arena)
    tightened = (
        plan.tightened and is_kind(rows.screen, Integer) and not is_kind(rows.sketch, Sketch)
    )
    bounds = new_bounds(n_rows, centers, plan.group_bits, tightened, arena)
    recount, grid = new_recount(rows.matrix, grid, bounds.slots, plan, arena)
    sums = new_sums(grid, k, 1 if plan.deferred else plan.team_size, arena)
    backlog = new_backlog(n_rows * plan.deferred, plan.block, arena)
    sketched = new_sketched(rows.sketch, k, arena)
    trails = new_trails(k * plan.trailed, rows.matrix.n_columns, arena)
    update = Update(sums, empty((k,), np.float64, arena), backlog, recount, sketched, trails)
    partials = empty((-(-n_rows // INERTIA_BLOCK) + 1,), np.float64, arena)
    if arena.fresh:
        partials[-1] = np.inf
    kept = labels if labels.size else bounds.slots[:n_rows]
    return centers, bounds, update, Best(kept, empty((k,), np.bool_, arena), partials)


@inline
def new_member(
    seat: Seat, rows: Rows, bounds: Bounds, block: int, tally: np.ndarray, arena: Arena
) -> Member:
    scratch = new_scratch(rows.screen, bounds, block, arena)
    moves = empty((3, block + WIDTH), np.int32, arena)
    return Member(seat.team, seat.number, scratch, moves, tally)
