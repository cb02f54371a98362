import csv
import json

import numpy as np
import pytest

import fastclust as fc
from fastclust.cli.main import main
from fastclust.experiments.restarts import bench_restarts, count_optima

X = np.random.default_rng(0).normal(size=(300, 4))


def test_records_describe_the_runs():
    one, many = bench_restarts(X, [600, 1, 600], k=5, peer_budget=0.05, seed=3, n_threads=2)
    result = fc.hierarchical_kmeans(X, 5, n_init=600, random_state=3)
    assert (one.restarts, one.distinct_optima, one.inertia_std) == (1, 1, 0)
    assert (many.best_inertia, many.consensus_inertia, many.refined_inertia) == (
        result.restarts.inertia.min(),
        result.consensus_inertia,
        result.inertia,
    )
    assert many.best_inertia < many.median_inertia < many.worst_inertia
    assert (one.pool_reduced, many.pool_reduced) == (False, True)
    assert many.restarts_seconds + many.linkage_seconds + many.refinement_seconds <= many.seconds
    assert many.peak_memory_mb > result.restarts.centers.nbytes / 1e6
    assert 0 <= many.skipped_share < 1
    assert one.peer_inertia > 0 and not one.peer_extrapolated
    assert many.peer_inertia is None and many.peer_extrapolated


def test_optima_that_differ_by_rounding_are_one():
    assert count_optima(np.array([2.0, 1.0, 1.0 + 1e-14, 0.0, 0.0])) == 3


def test_json_csv_and_plot_on_the_sample(tmp_path, capsys):
    files = ["--csv", str(tmp_path / "r.csv"), "--plot", str(tmp_path / "r.png")]
    assert main(["bench", "restarts", "--restarts", "1", "3", "--json", *files]) == 0
    document = json.loads(capsys.readouterr().out)
    assert document["data"]["generated"]
    assert [row["restarts"] for row in document["results"]] == [1, 3]
    with open(tmp_path / "r.csv") as file:
        assert [row["restarts"] for row in csv.DictReader(file)] == ["1", "3"]
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def table(tmp_path):
    np.savetxt(tmp_path / "points.csv", X[:20], delimiter=",", header="a,b,c,d", comments="")
    return str(tmp_path / "points.csv")


@pytest.mark.parametrize("k", ["3", "20"])
def test_tables_for_a_users_file(table, k, capsys):
    assert main(["bench", "restarts", table, "--restarts", "2", "-k", k, "--no-peer"]) == 0
    text = capsys.readouterr().out
    assert f"points.csv: 20×4, k={k}" in text
    assert "0.000%" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--linkage", "median"], "'ward', 'average'"), (["-k", "21"], "k=21")],
)
def test_bad_options_are_named(table, options, message, capsys):
    assert main(["bench", "restarts", table, *options]) != 0
    assert message in capsys.readouterr().err


def test_a_count_below_one_is_refused():
    with pytest.raises(ValueError, match="at least 1"):
        bench_restarts(X, [10, 0])
