"""Call the library and every command as users do, on files written into the current folder.

check_install.py runs this in fresh environments. It needs only a plain install.
"""

import contextlib
import io
import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

import fastclust as fc
from fastclust.cli.main import main

VOICES = Path(__file__).resolve().parents[1] / "tests/recognition/voices.py"
COMMANDS = """
study --runs 2 --plot study.png --csv study.csv
study series.csv --runs 2 -k 4 --all
cluster table.csv -k 4 --standardize --out out.csv --model table.npz --report table.html
cluster table.csv
predict --model table.npz table.csv
cluster series.csv -k 4 --model series.npz --report series.html
predict --model series.npz series.csv
cluster series.csv -k 4 --method dtw-kmeans
cluster words -k 3 --model audio.npz
predict --model audio.npz words
train words --model words.npz
recognize --model words.npz words/ai_s0_0.wav
train words --model words.npz --method codebook
recognize --model words.npz words/ai_s0_0.wav
train words --model words.npz --method dtw
recognize --model words.npz words/ai_s0_0.wav
evaluate words --folds 2 --plot words.png
bench intervals series.csv --intervals 5 10 --runs 2 -k 4 --plot intervals.png
bench restarts table.csv --restarts 2 20 -k 4 --plot restarts.png
bench peers table.csv -k 4 --restarts 2 --peers scikit-learn --plot peers.png
"""
rng = np.random.default_rng(0)


def blobs(n_rows: int, n_columns: int, spread: float = 0.2) -> np.ndarray:
    centers = rng.normal(size=(4, n_columns))
    return centers[np.arange(n_rows) % 4] + rng.normal(0, spread, (n_rows, n_columns))


def curves(n_channels: int) -> list[np.ndarray]:
    times = (np.linspace(0, 3 + 3 * (i % 4), rng.integers(20, 60)) for i in range(120))
    return [np.sin(t)[:, None] + rng.normal(0, 0.1, (len(t), n_channels)) for t in times]


def use_tables(X: np.ndarray) -> None:
    for rows in (X, np.asfortranarray(X), pd.DataFrame(X), csr_matrix(X[:200])):
        result = fc.kmeans(rows, 4, n_init=3, random_state=0)
        assert np.array_equal(fc.assign(rows, result.centers), result.labels)
    fc.kmeans(X, 70, init="random", n_init=1, sample_weight=rng.random(len(X)), n_threads=2)
    fc.kmeans(X, 4, metric="cosine")
    for model in (fc.KMeans(4), fc.HierarchicalKMeans(4)):
        model.fit_transform(X)
        model.score(X)
        assert np.array_equal(model.predict(X), model.labels_)
    assert fc.information_gain(np.arange(len(X)) % 4, model.labels_) > 1


def use_series(batch: list[np.ndarray]) -> None:
    fc.average(batch)
    fc.count_segments(batch)
    fc.stretch(batch)
    fc.stretch(batch, method="least-squares", degree=5)
    fc.SeriesFeatures().fit_transform(batch)
    fc.dtw(batch[0], batch[1], window=5)
    fc.dtw_matrix(batch[:5], batch, window=5)
    fc.cluster_series(batch, 4).predict(batch[:1])
    fc.WordRecognizer().fit(batch[:40], np.arange(40) % 4).predict(batch[:2])


def write_files() -> None:
    pd.DataFrame(blobs(300, 4), columns=list("abcd")).to_csv("table.csv", index=False)
    frames = [
        (f"s{i}", f"kind {i % 4}", time, *frame)
        for i, series in enumerate(curves(2))
        for time, frame in enumerate(series)
    ]
    pd.DataFrame(frames, columns=["id", "label", "time", "x", "y"]).to_csv(
        "series.csv", index=False
    )
    runpy.run_path(str(VOICES))["record"](Path("words"), range(4), takes=2)


def use_command(line: str) -> None:
    print(f"fastclust {line}", flush=True)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main([*line.split(), "--json"]) == 0
    assert json.loads(output.getvalue())


if __name__ == "__main__":
    for dtype in (np.float64, np.float32):
        for shape in ((500, 2), (500, 8), (500, 30), (1500, 200), (1500, 200, 1e-4)):
            use_tables(blobs(*shape).astype(dtype))
        for n_channels in (1, 13):
            use_series([series.astype(dtype) for series in curves(n_channels)])
    write_files()
    for line in COMMANDS.strip().splitlines():
        use_command(line)
