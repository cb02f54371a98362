import json

import numpy as np
import pytest

import fastclust as fc
from fastclust.cli.main import main
from fastclust.experiments.crossed import DEFAULT, run_crossed
from fastclust.experiments.data import Split, StudyData
from fastclust.experiments.study import StudySettings
from fastclust.warping import checks

SAMPLE = fc.datasets.make_warped_series(90, n_classes=3, n_channels=13, lengths=(10, 20))
TRAIN, TEST = (Split(SAMPLE.series[s], SAMPLE.labels[s]) for s in (slice(60), slice(60, None)))


def test_every_cell_is_scored_and_the_default_is_cluster_series():
    study = run_crossed(StudyData("sample", TRAIN, TEST), StudySettings(ks=[3], seed=4))
    rows = {(row.features, row.clustering): row for row in study.results}
    assert len(rows) == 7 * 4
    assert all(0 <= row.information_gain <= study.ceiling + 1e-9 for row in study.results)
    labels = fc.cluster_series(TRAIN.series, 3, random_state=4).labels
    assert rows[DEFAULT].information_gain == fc.information_gain(TRAIN.labels, labels)
    assert min(rows[DEFAULT].accuracy, rows["dtw-curves", "ward"].accuracy) > 0.8


def test_what_does_not_fit_in_memory_is_left_out_with_the_reason(monkeypatch):
    monkeypatch.setattr(checks, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(checks, "_total_memory", lambda: 10**5)
    study = run_crossed(StudyData("sample", TRAIN), StudySettings(ks=[3]))
    assert {row.clustering for row in study.results} >= {"kmeans"}
    assert "memory" in study.skipped["dtw with ward"]
    assert study.results[0].accuracy is None


@pytest.mark.parametrize("as_json", [False, True])
def test_command(tmp_path, capsys, as_json):
    data, plot, table = (tmp_path / name for name in ("sample.ts", "all.png", "all.csv"))
    lines = [
        ":".join([*(",".join(map(str, channel)) for channel in x.T), str(label)])
        for x, label in zip(TRAIN.series, TRAIN.labels, strict=True)
    ]
    data.write_text("\n".join(["@classLabel true 0 1 2", "@data", *lines]))
    arguments = ["study", data, "--all", "-k", 3, 4, "--plot", plot, "--csv", table]
    assert main([*map(str, arguments), *["--json"] * as_json]) == 0
    printed = capsys.readouterr().out
    if as_json:
        gains = [row["information_gain"] for row in json.loads(printed)["results"]]
        assert len(gains) == 56
        assert np.isfinite(gains).all()
    else:
        assert printed.count("spectral *") == 2
    assert len(table.read_text().splitlines()) == 57
    assert plot.read_bytes().startswith(b"\x89PNG")
