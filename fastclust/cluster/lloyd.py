"""The Lloyd loop: place the centres, assign the rows, move the centres to the means."""

import numpy as np

from fastclust._runtime.jit import inline
from fastclust._runtime.launch import leading
from fastclust._runtime.mailbox import run_stage
from fastclust._runtime.team import cancelled
from fastclust.cluster.rules import after_filling, finished
from fastclust.cluster.spread import inertia_left
from fastclust.cluster.stages import (
    ADD,
    ASSIGN,
    BEGIN,
    EXPLAIN,
    KEEP_LABELS,
    MOVE,
    PLACE,
    RECORD,
    SUM_INERTIA,
    work,
)
from fastclust.cluster.state import (
    ITERATION,
    RESTART,
    Batch,
    Member,
    Resume,
    Rows,
    State,
    has_spread,
)
from fastclust.cluster.sums import count_empty


@inline
def _finish(mailbox: np.ndarray, rows: Rows, state: State) -> float:
    """The inertia. If it is the best yet, the labels are kept."""
    (_, _, update, best), inertia = state, -1.0
    n_blocks = best.partials.size - 1
    if has_spread(rows):
        run_stage(mailbox, (EXPLAIN, 0, 0))
        inertia = inertia_left(rows.spread, update.shifts)
    if inertia < 0:
        run_stage(mailbox, (SUM_INERTIA, 0, 0))
        inertia = 0.0
        for block in range(n_blocks):
            inertia += best.partials[block]
    if inertia < best.partials[n_blocks] or best.partials[n_blocks] == np.inf:
        best.partials[n_blocks] = inertia
        for index in range(best.used.size):
            best.used[index] = False
        run_stage(mailbox, (KEEP_LABELS, 0, 0))
    return inertia


@leading(work)
def lloyd(
    mailbox: np.ndarray, member: Member, rows: Rows, state: State, batch: Batch, resume: Resume
) -> None:
    """Run a batch from `resume`.

    If a cluster falls empty, the member's `tally` gets the restart and the next iteration, for the
    caller to move the centres and resume. Otherwise the iteration is 0.
    """
    update, (restart, iteration, stop) = state[2], resume
    member.tally[ITERATION] = 0
    while restart < batch.inertia.size:
        if iteration == 0:
            run_stage(mailbox, (BEGIN, restart, 0))
        shift = 0.0
        for slot in range(update.shifts.size):
            shift += update.shifts[slot]
        threshold = batch.threshold
        if restart == resume.restart and iteration - 1 == resume.iteration > 0:
            threshold = after_filling(threshold, rows.matrix.n_columns)
        last, stop = stop or finished(iteration, batch.max_iter, shift, threshold), False

        if shift > 0 or rows.single:
            if not run_stage(mailbox, (PLACE, int(last), 0)):
                return
            summing = not last or has_spread(rows)
            run_stage(mailbox, (ASSIGN, int(iteration == 0), int(summing)))
            if summing and update.backlog.lengths.size:
                run_stage(mailbox, (ADD, 0, 0))
        if cancelled(member.team):
            return
        if last and not (batch.pause and batch.max_iter == 0):
            batch.inertia[restart], batch.n_iter[restart] = _finish(mailbox, rows, state), iteration
            run_stage(mailbox, (RECORD, restart, 0))
            restart, iteration = restart + 1, 0
        elif batch.pause or count_empty(update.sums):
            member.tally[RESTART], member.tally[ITERATION] = restart, iteration + 1
            return
        else:
            run_stage(mailbox, (MOVE, 0, 0))
            iteration += 1
