import json

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import mutual_info_score

import fastclust as fc
from fastclust.cli.main import main
from fastclust.experiments.data import load_study_data
from fastclust.experiments.runs import random_start_rows
from fastclust.experiments.study import StudySettings, run_study


def write_ts(path, lengths, labels="ab"):
    """Rising series of the first label and falling ones of the second, in turn."""
    rng = np.random.default_rng(len(lengths))
    lines = [f"@problemName slopes\n@classLabel true {' '.join(labels)}\n@data"]
    for i, n in enumerate(lengths):
        samples = np.linspace(-9, 9, n) * (-1) ** i + rng.normal(size=n)
        lines.append(f"{','.join(map(str, samples))}:{labels[i % len(labels)]}")
    path.write_text("\n".join(lines))
    return str(path)


def study(capsys, *words):
    assert main(["study", *map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_arabic_digits_give_the_known_gains(data_dir, capsys):
    report = study(capsys, data_dir / "arabic-digits")
    assert (report["data"]["records"], report["data"]["test_records"]) == (6467, 2169)
    gains = [row["information_gain"] for row in report["results"]]
    known = [1.01, 1.34, 1.56, 0.34, 0.40, 0.42, 2.17, 2.59, 2.73, 0.05, 0.08, 0.10]
    assert gains == pytest.approx(known, abs=0.1)


def test_gain_and_accuracy_match_scikit_learn_from_the_same_starts():
    data = load_study_data()
    rows = {row.features: row for row in run_study(data, StudySettings([10], runs=3)).results}
    X, unseen = fc.stretch(data.train.series), fc.stretch(data.test.series)
    gains, hits = [], []
    for start in random_start_rows(len(X), 10, 3, seed=0):
        model = KMeans(10, init=X[start]).fit(X)
        gains.append(mutual_info_score(data.train.labels, model.labels_) / np.log(2))
        names = [np.bincount(data.train.labels[model.labels_ == c]).argmax() for c in range(10)]
        hits.append(np.mean(np.array(names)[model.predict(unseen)] == data.test.labels))
    row = rows["polynomial"]
    assert (row.information_gain, row.accuracy) == pytest.approx((np.mean(gains), np.mean(hits)))
    assert (
        row.information_gain > rows["average"].information_gain > rows["segments"].information_gain
    )


def test_the_default_run_says_that_it_is_generated(tmp_path, capsys):
    plot, table = tmp_path / "figure.png", tmp_path / "rows.csv"
    assert main(["study", "--runs", "2", "--plot", str(plot), "--csv", str(table)]) == 0
    assert "Generated" in capsys.readouterr().out
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert len(table.read_text().splitlines()) == 13


def test_the_seed_decides_the_result(capsys):
    def gains(seed):
        rows = study(capsys, "-k", 20, "--runs", 2, "--seed", seed)["results"]
        return [row["information_gain"] for row in rows]

    assert gains(1) == gains(1) != gains(2)


def test_other_data_keeps_every_record_and_finds_its_test_file(tmp_path, capsys):
    train = write_ts(tmp_path / "Slopes_TRAIN.ts", [5, 8, 30, 70, 300, 9])
    write_ts(tmp_path / "Slopes_TEST.ts", [6, 7, 8, 9])
    report = study(capsys, train, "-k", 2)
    assert (report["data"]["records"], report["data"]["test_records"]) == (6, 4)
    assert "300 frames" in report["skipped"]["exact-polynomial"]
    polynomial = report["results"][-1]
    assert (polynomial["information_gain"], polynomial["accuracy"]) == (1, 1)
    assert study(capsys, train, "-k", 2, "--max-length", 30)["data"]["dropped"] == 2


def test_a_test_label_of_text_does_not_hide_the_numbered_classes(tmp_path):
    train = write_ts(tmp_path / "train.ts", [5] * 4, "12")
    data = load_study_data(train, test=write_ts(tmp_path / "test.ts", [5] * 3, "12x"))
    assert data.test.labels.tolist() == [*data.train.labels[:2], "x"]


@pytest.mark.parametrize(
    ("words", "message"),
    [([], "k=10 is more than the 4 records"), (["--min-length", "50"], "no series has 50 or more")],
)
def test_impossible_settings(tmp_path, capsys, words, message):
    assert main(["study", write_ts(tmp_path / "few.ts", [5] * 4), *words]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]


def test_unlabelled_series_are_sent_to_cluster(tmp_path, capsys):
    np.save(tmp_path / "bare.npy", np.ones((40, 5, 2)))
    assert main(["study", str(tmp_path / "bare.npy")]) == 1
    assert "fastclust cluster" in capsys.readouterr().err
