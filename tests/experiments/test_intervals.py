import csv
import json

import numpy as np
import pytest

import fastclust as fc
from fastclust.cli.main import main
from fastclust.experiments.intervals import stretch_with_scipy


def test_scipy_makes_the_same_features():
    series = fc.datasets.make_warped_series(40, lengths=(1, 9)).series
    wanted = fc.stretch(series, interval=7)
    np.testing.assert_allclose(stretch_with_scipy(series, interval=7), wanted, atol=1e-12)


def test_the_peer_reaches_the_same_gain_and_every_form_is_written(tmp_path, capsys):
    files = ["--csv", str(tmp_path / "rows.csv"), "--plot", str(tmp_path / "plot.svg")]
    words = ["bench", "--json", "intervals", "--intervals", "30", "5", "--runs", "3", *files]
    assert main(words) == 0
    report = json.loads(capsys.readouterr().out)
    fine, coarse = report["results"]
    assert report["data"]["generated"]
    assert (fine["n_features"], coarse["n_features"]) == (156, 26)
    assert fine["information_gain"] == pytest.approx(fine["peer_information_gain"])
    assert fine["information_gain"] > coarse["information_gain"]
    with open(tmp_path / "rows.csv", newline="") as file:
        assert [row["interval"] for row in csv.DictReader(file)] == ["5", "30"]
    assert "<svg" in (tmp_path / "plot.svg").read_text()


def test_unlabelled_series_are_only_timed(tmp_path, capsys):
    np.save(tmp_path / "bare.npy", np.random.default_rng(0).normal(size=(40, 5, 2)))
    words = ["--intervals", "5", "--no-peer", "--plot", str(tmp_path / "plot.png")]
    assert main(["bench", "intervals", str(tmp_path / "bare.npy"), *words]) == 0
    printed = capsys.readouterr().out
    assert "no labels" in printed
    assert "±" not in printed
