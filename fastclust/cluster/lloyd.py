"""The Lloyd loop: move the centres, assign the rows, aim at the means."""

from typing import Any

import numpy as np

from fastclust._runtime.jit import inline
from fastclust._runtime.launch import leading
from fastclust._runtime.team import close_stage, open_stage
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
def _share(job: Any, kind: int, first: int, second: int) -> bool:
    """Run a stage with the team. False if it was cancelled."""
    open_stage(job[0].team, (kind, first, second))
    work(*job)
    return close_stage(job[0].team)


@inline
def _finish(job: Any, best: Best) -> float:
    """The inertia. If it is the best yet, the labels are kept."""
    _share(job, SUM_INERTIA, 0, 0)
    inertia, n_blocks = 0.0, best.partials.size - 1
    for block in range(n_blocks):
        inertia += best.partials[block]
    if inertia < best.partials[n_blocks] or best.partials[n_blocks] == np.inf:
        best.partials[n_blocks] = inertia
        for index in range(best.used.size):
            best.used[index] = False
        _share(job, KEEP_LABELS, 0, 0)
    return inertia


@leading(work)
def lloyd(member: Member, rows: Rows, state: State, batch: Batch, resume: Resume) -> None:
    """Run a batch from `resume`.

    If a cluster falls empty, the member's `tally` gets the restart and iteration, for the caller
    to fill it and resume. Otherwise the iteration is 0.
    """
    job, (_, _, update, best) = (member, rows, state, batch, resume), state
    restart, iteration, stop = resume
    resumed, member.tally[ITERATION] = iteration > 0, 0
    while restart < batch.inertia.size:
        if iteration == 0:
            _share(job, BEGIN, restart, 0)
        shift, lightest = 0.0, np.inf
        for slot in range(update.shifts.size):
            shift, lightest = shift + update.shifts[slot], min(lightest, update.masses[slot])
        if iteration > 0 and (lightest <= 0 or batch.pause) and not resumed:
            member.tally[RESTART], member.tally[ITERATION] = restart, iteration
            return
        last = stop or finished(iteration, batch.max_iter, shift, batch.threshold)
        resumed = stop = False

        if not _share(job, MOVE, int(last), 0):
            return
        if shift > 0 or rows.single:
            _share(job, ASSIGN, int(iteration == 0), int(last))
        if last:
            batch.inertia[restart], batch.n_iter[restart] = _finish(job, best), iteration
            _share(job, RECORD, restart, 0)
            restart, iteration = restart + 1, 0
        elif _share(job, AIM, 0, 0):
            iteration += 1
