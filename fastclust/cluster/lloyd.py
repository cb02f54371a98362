"""The Lloyd loop: move the centres, assign the rows, aim at the means."""

import numpy as np

from fastclust._runtime.jit import inline
from fastclust._runtime.launch import leading
from fastclust._runtime.mailbox import run_stage
from fastclust.cluster.rules import finished
from fastclust.cluster.stages import (
    AIM,
    ASSIGN,
    BEGIN,
    KEEP_LABELS,
    MOVE,
    RECORD,
    SUM_INERTIA,
    work,
)
from fastclust.cluster.state import ITERATION, RESTART, Batch, Best, Member, Resume, Rows, State


@inline
def _finish(mailbox: np.ndarray, best: Best) -> float:
    """The inertia. If it is the best yet, the labels are kept."""
    run_stage(mailbox, (SUM_INERTIA, 0, 0))
    inertia, n_blocks = 0.0, best.partials.size - 1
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

    If a cluster falls empty, the member's `tally` gets the restart and iteration, for the caller
    to fill it and resume. Otherwise the iteration is 0.
    """
    (_, _, update, best), (restart, iteration, stop) = state, resume
    resumed, member.tally[ITERATION] = iteration > 0, 0
    while restart < batch.inertia.size:
        if iteration == 0:
            run_stage(mailbox, (BEGIN, restart, 0))
        shift, lightest = 0.0, np.inf
        for slot in range(update.shifts.size):
            shift, lightest = shift + update.shifts[slot], min(lightest, update.masses[slot])
        if iteration > 0 and (lightest <= 0 or batch.pause) and not resumed:
            member.tally[RESTART], member.tally[ITERATION] = restart, iteration
            return
        last = stop or finished(iteration, batch.max_iter, shift, batch.threshold)
        resumed = stop = False

        if not run_stage(mailbox, (MOVE, int(last), 0)):
            return
        if shift > 0 or rows.single:
            run_stage(mailbox, (ASSIGN, int(iteration == 0), int(last)))
        if last:
            batch.inertia[restart], batch.n_iter[restart] = _finish(mailbox, best), iteration
            run_stage(mailbox, (RECORD, restart, 0))
            restart, iteration = restart + 1, 0
        elif run_stage(mailbox, (AIM, 0, 0)):
            iteration += 1
