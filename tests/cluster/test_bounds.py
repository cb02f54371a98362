"""The bounds after every sweep, while the centres go wherever the test takes them."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fastclust.cluster.crew import Crew
from fastclust.cluster.plan import Plan
from fastclust.cluster.problem import Problem
from fastclust.cluster.screens import Direct, Integer
from fastclust.cluster.state import MEASURED
from tests.cluster.drawn import assert_bounds_hold

K = 70

#: Where the centres are at a turn, in steps from their starts.
PATHS = {
    "straight": lambda turn, _rng: np.full(K, turn),
    "back and forth": lambda turn, _rng: np.full(K, turn % 2),
    "out and home": lambda turn, _rng: np.full(K, min(turn, 22 - turn)),
    "in turns": lambda turn, _rng: (turn + np.arange(K)) // 11 * 5,
    "at random": lambda _turn, rng: rng.normal(size=K) * 3,
    "a leap": lambda turn, _rng: turn + 1e9 * (turn == 5) * (np.arange(K) == 20),
    "out of the frame": lambda turn, _rng: turn + 1e30 * (turn % 7 == 5) * (np.arange(K) == 20),
}


def crew_for(X, *, tightened, trailed):
    rows, _, grid, _ = Problem(X).packed
    assert type(rows.screen) is (Direct if X.shape[1] < 12 else Integer)
    return Crew(rows, grid, K, Plan(1, 2, 4, 64, 1, 1e7, tightened=tightened, trailed=trailed))


@pytest.mark.parametrize(
    ("d", "tightened", "trailed"),
    [(5, False, True), (13, True, True), (50, True, True), (50, True, False), (50, False, True)],
)
@pytest.mark.parametrize("path", PATHS)
def test_bounds_hold_wherever_the_centres_go(path, d, tightened, trailed):
    """Near a line, the triangle inequality leaves no room for a mistake."""
    rng = np.random.default_rng(d)
    direction = rng.normal(size=d)
    X = rng.uniform(-50, 50, (701, 1)) * direction + rng.normal(size=(701, d))
    X[1:200:2] = X[:200:2] + 1e-5 * rng.normal(size=(100, d))  # Rounding is all that parts these.
    start, steps = X[:K][np.argsort(X[:K] @ direction)], rng.normal(size=(K, 1)) * direction / 5
    start[-3:], steps[-3:] = start[5:50:20], steps[5:50:20]  # Twins on even turns
    crew = crew_for(X, tightened=tightened, trailed=trailed)
    for turn in range(22):
        centers = start + PATHS[path](turn, rng)[:, None] * steps + 1e-7 * rng.normal(size=(K, d))
        centers[-3:] += turn % 2 * direction / 4
        crew.step(centers, first=turn == 0, last=False)
        assert_bounds_hold(crew, cdist(X, centers))


def test_tightening_and_trails_each_spare_distances():
    rng = np.random.default_rng(0)
    X, steps = rng.normal(size=(1000, 20)), rng.normal(size=(K, 20)) / 50

    def measured(**options):
        crew = crew_for(X, **options)
        for turn in range(16):
            crew.step(X[:K] / 2 + turn % 2 * steps, first=turn == 0, last=False)
        return sum(member.tally[MEASURED] for member in crew.members)

    plain = measured(tightened=False, trailed=False)
    assert measured(tightened=True, trailed=False) < 0.9 * plain
    assert measured(tightened=False, trailed=True) < 0.9 * plain
