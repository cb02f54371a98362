import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fastclust.cli.main import main
from fastclust.experiments import limits, peers
from fastclust.experiments.libraries import LIBRARIES
from fastclust.experiments.workloads import TABLE, Workload, make_rows, random_workloads

# More than 256 rows per cluster, beyond which faiss and SuperKMeans would sample by default.
SMALL = Workload("small", "noise", 3000, 8, 4, restarts=2, iterations=5)


def test_inertia_is_right_far_from_the_origin():
    X = np.random.default_rng(0).normal(size=(500, 3)) + 1e9
    distances = cdist(X, X[:7], "sqeuclidean")
    assert peers.inertia_of(X, X[:7]) == pytest.approx(distances.min(axis=1).sum())
    assert peers.inertia_of(X, X[:7], np.zeros(500, int)) == pytest.approx(distances[:, 0].sum())


def test_every_installed_peer_does_the_same_work():
    ours, *others = peers.bench_peers([SMALL], lambda work: make_rows(work, 0), budget=0)
    assert [row.library for row in others] == peers.installed_peers()
    for row in others:
        assert row.error is None
        assert row.n_iter == ours.n_iter == 5
        assert row.inertia == pytest.approx(ours.inertia, rel=1e-4 if row.exact else 0.05)
        assert row.ratio == row.seconds / ours.seconds


@pytest.mark.parametrize(("task", "sweeps"), [("fit", 12), ("predict", 1)])
def test_the_limit_counts_every_sweep_of_every_restart(task, sweeps, monkeypatch):
    monkeypatch.setattr(limits, "multiply_add_rate", lambda _: 1.0)
    work = replace(SMALL, task=task, restarts=2 if task == "fit" else 1)
    (ours,) = peers.bench_peers([work], lambda work: make_rows(work, 0), peers=[], budget=0)
    assert ours.share_of_limit * ours.seconds == pytest.approx(3000 * 8 * 4 * sweeps)


def test_one_slow_reading_does_not_lower_the_limit(monkeypatch):
    readings = iter([2.0, 1.0, 2.0])
    monkeypatch.setattr(limits, "_best_rates", {})
    monkeypatch.setattr(limits, "warm_best_of", lambda *_: (None, next(readings)))
    first, second, third = (limits.multiply_add_rate(2) for _ in range(3))
    assert 2 * first == second == third


def test_the_probes_of_the_limit_do_all_their_work():
    words = np.arange(4096, dtype=np.int32)
    assert limits._read(words, 3) == 3 * words.sum()
    values = np.arange(1000, dtype=np.float32) < limits._BUSY_LANES
    assert limits._multiply_add(2 - values.astype(np.float32), 3) == 22 * limits._BUSY_LANES


def test_the_default_fit_and_predict_are_the_estimators_own():
    X = make_rows(replace(SMALL, data="clustered"), 0)
    for task in ("default", "predict"):
        job = peers.make_job(replace(SMALL, task=task), X, 0, 1)
        ours, theirs = (LIBRARIES[name].prepare(job)() for name in ("fastclust", "scikit-learn"))
        inertias = [peers.inertia_of(X, it.centers, it.labels) for it in (ours, theirs)]
        assert inertias[0] == pytest.approx(inertias[1], rel=1e-5)


def test_a_peer_that_fails_is_reported_and_the_rest_go_on(monkeypatch):
    def measure(library, job, *_):
        if library == "scikit-learn":
            raise ChildProcessError("ended with status -11")
        return peers.Measurement(LIBRARIES[library].prepare(job)(), 1.0, 1.0, 0.0, None, None)

    monkeypatch.setattr(peers, "measure", measure)
    names = ["scikit-learn", "scikit-learn-elkan"]
    rows = peers.bench_peers([SMALL], lambda work: make_rows(work, 0), peers=names)
    assert [row.error for row in rows] == [None, "ended with status -11", None]


@pytest.mark.parametrize("workload", TABLE, ids=lambda work: work.name)
def test_generated_rows_have_the_stated_shape(workload):
    workload = replace(workload, n=2100)
    rows = make_rows(workload, 0)
    assert (rows.shape, rows.dtype) == ((2100, workload.d), workload.dtype)


def test_random_shapes_follow_the_seed_and_span_the_range():
    shapes = list(random_workloads(300, seed=1))
    assert shapes[:5] == list(random_workloads(5, seed=1)) != list(random_workloads(5, seed=2))
    assert all(work.k < work.n for work in shapes)
    for side, reached in {"n": 1e6, "d": 800, "k": 1000}.items():
        assert max(getattr(work, side) for work in shapes) > reached


def test_the_command_on_a_users_table(tmp_path, capsys):
    rows = np.random.default_rng(0).normal(size=(200, 2))
    np.savetxt(tmp_path / "own.csv", rows, delimiter=",", header="x,y", comments="")
    words = ["-k", "3", "--only", "fit", "--peers", "scikit-learn", "--json"]
    plot = tmp_path / "plot.png"
    assert main(["bench", "peers", str(tmp_path / "own.csv"), *words, "--plot", str(plot)]) == 0
    report = json.loads(capsys.readouterr().out)
    ours, theirs = report["results"]
    assert (ours["n"], ours["d"], ours["k"]) == (200, 2, 3)
    assert ours["inertia"] == pytest.approx(theirs["inertia"])
    assert "scikit-learn" in report["machine"]["versions"]
    assert plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--only", "x"], "'wide'"), (["--peers", "x"], "'scikit-learn'"), (["-k", "3"], "own DATA")],
)
def test_bad_choices_say_what_is_allowed(capsys, words, message):
    assert main(["bench", "peers", *words]) == 1
    assert message in capsys.readouterr().err
