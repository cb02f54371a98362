"""Every entry point beside what a user would otherwise call: ``python benchmarks/width.py``.

Each is timed warm on a tiny, a usual and a ten-times-usual generated input. A ratio is our time
over the peer's, and the worst comes first. Growth is our time from usual to ten-times, beside the
peer's: 10 is linear in the input, and 100 is what all pairs cost. Commands run in this process.
"""

import argparse
import io
import json
import tempfile
import time
import timeit
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial

import numpy as np
import pandas as pd
import python_speech_features
import soundfile
from dtaidistance import dtw_ndim
from scipy import interpolate
from scipy.cluster import hierarchy, vq
from sklearn import cluster, metrics, mixture

import fastclust as fc
from fastclust._runtime.threads import thread_count
from fastclust.cli.main import main as fastclust
from fastclust.experiments.intervals import stretch_with_scipy
from fastclust.experiments.timing import timed_with_compile

SIZES = ("tiny", "usual", "ten-times")
BUDGET_SECONDS = 0.15
K, RATE = 6, 8000
CASES = {}


def case(name, peer, tiny, usual):
    """Register ``make(n) -> (our call, the peer's or None)``, which runs in an empty folder."""
    return lambda make: CASES.setdefault(name, (make, peer, (tiny, usual, 10 * usual))) and make


def points(n):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, 11)) + rng.normal(size=(2 * K, 11))[rng.integers(2 * K, size=n)]


def series(n):
    made = fc.datasets.make_warped_series(n, n_classes=K, n_channels=3, lengths=(30, 90))
    return list(made.series)


def sound(n, word=0):
    """`n` samples of a gliding buzz that swells and fades."""
    rng, t = np.random.default_rng(n), np.linspace(0, 1, n)
    phase = np.cumsum(0.2 + 0.1 * word + 0.2 * t * (-1) ** word)
    buzz = np.sin(np.pi * t) ** 4 * (np.sin(phase) + np.sin(3 * phase)) / 3
    return (buzz + rng.normal(0, 0.002, n)).astype(np.float32)


def recordings(n):
    """Paths in the current folder and their words: four words, from three speakers."""
    paths, words = [f"w{i % 4}_s{i % 3}_{i}.wav" for i in range(n)], np.arange(n) % 4
    for i, path in enumerate(paths):
        soundfile.write(path, sound(5000 + i, i % 4), RATE)
    return paths, words


def table_file(n):
    pd.DataFrame(points(n).round(4)).add_prefix("x").to_csv("table.csv", index=False)
    return "table.csv"


def series_file(n):
    batch = fc.as_ragged(series(n))
    frame = pd.DataFrame(batch.values.round(4)).add_prefix("x")
    frame.insert(0, "id", np.repeat(np.arange(n), batch.lengths))
    frame.assign(label=frame["id"] % K).to_csv("series.csv", index=False)
    return "series.csv"


def command(line):
    def run():
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
            assert fastclust([*line.split(), "--json"]) == 0, errors.getvalue()

    return run


def peer_kmeans(X, n_init=1):
    return cluster.KMeans(K, n_init=n_init, random_state=0).fit(X)


def peer_series(path):
    frame = pd.read_csv(path)
    return np.split(frame.filter(like="x").to_numpy(), np.flatnonzero(np.diff(frame["id"])) + 1)


def peer_segments(batch):
    signs = [[s[s != 0] for s in np.sign(np.diff(x.T))] for x in batch]
    return [[np.count_nonzero(np.diff(s)) + 1 for s in channels] for channels in signs]


def peer_resample(batch):
    grid = np.linspace(0, 1, 85)
    return [[np.interp(grid * (len(x) - 1), np.arange(len(x)), c) for c in x.T] for x in batch]


def peer_pairs(batch, **options):
    return dtw_ndim.distance_matrix(batch, use_c=True, parallel=True, use_pruning=False, **options)


def peer_ward(batch):
    return hierarchy.fcluster(hierarchy.ward(peer_pairs(batch, compact=True)), K, "maxclust")


def peer_dtw_kmeans(batch, **options):
    from tslearn import clustering, utils

    model = clustering.TimeSeriesKMeans(K, metric="dtw", n_jobs=thread_count(), **options)
    return model.fit(utils.to_time_series_dataset(batch))


def peer_mfcc(samples, rate):
    return python_speech_features.mfcc(samples, rate, nfft=256, winfunc=np.hamming)


def peer_train(paths, words):
    """The textbook recogniser: a Gaussian mixture over each word's MFCCs."""
    features = [peer_mfcc(*soundfile.read(path)) for path in paths]
    frames = (np.concatenate([features[i] for i in np.flatnonzero(words == w)]) for w in range(4))
    return [mixture.GaussianMixture(8, covariance_type="diag").fit(x) for x in frames]


def peer_recognize(models, paths):
    features = (peer_mfcc(*soundfile.read(path)) for path in paths)
    return [np.argmax([model.score(x) for model in models]) for x in features]


def peer_evaluate(paths, words):
    paths, speakers = np.array(paths), np.arange(len(paths)) % 3
    for unheard in (speakers == speaker for speaker in range(3)):
        peer_recognize(peer_train(paths[~unheard], words[~unheard]), paths[unheard])


def pair(name, peer, tiny, usual, make, ours, theirs):
    """Register two functions of one input."""
    case(name, peer, tiny, usual)(lambda n: (partial(ours, x := make(n)), partial(theirs, x)))


def labels(n):
    return np.random.default_rng(0).integers(K, size=(2, n))


def wav_file(n):
    soundfile.write("sound.wav", sound(n), RATE)
    return "sound.wav"


def chebyshev(n):
    x = np.cos(np.linspace(0, np.pi, n))
    return x, np.exp(x), np.linspace(-1, 1, 200)


# fmt: off
pair("as_ragged", "NumPy", 8, 2000, series, fc.as_ragged,
     lambda b: (np.asarray_chkfinite(np.concatenate(b)), np.cumsum([len(x) for x in b])))
pair("average", "NumPy", 8, 2000, series, fc.average, lambda b: np.array([x.mean(0) for x in b]))
pair("count_segments", "NumPy", 8, 2000, series, fc.count_segments, peer_segments)
pair("stretch", "SciPy", 8, 2000, lambda n: fc.as_ragged(series(n)), fc.stretch, stretch_with_scipy)
pair("SeriesFeatures", "NumPy", 8, 2000, series, fc.SeriesFeatures(points=85).fit_transform,
     peer_resample)
pair("fit_polynomial", "SciPy", 5, 40, chebyshev, lambda p: fc.fit_polynomial(p[1], p[0])(p[2]),
     lambda p: interpolate.BarycentricInterpolator(p[0], p[1], rng=0)(p[2]))
pair("dtw", "dtaidistance", 10, 300, lambda n: np.split(points(2 * n), 2), lambda p: fc.dtw(*p),
     lambda p: dtw_ndim.distance_fast(*p, use_pruning=False))
pair("dtw_matrix", "dtaidistance", 4, 50, series, fc.dtw_matrix, peer_pairs)
pair("dtw_kmeans", "tslearn", 8, 30, series,
     partial(fc.dtw_kmeans, n_clusters=K, max_iter=2, tol=0, random_state=0),
     partial(peer_dtw_kmeans, max_iter=2, tol=0, random_state=0))
pair("cluster_series", "dtaidistance, Ward", 12, 60, series,
     partial(fc.cluster_series, n_clusters=K, random_state=0), peer_ward)
pair("kmeans", "scikit-learn", 50, 20_000, points,
     partial(fc.kmeans, n_clusters=K, random_state=0), peer_kmeans)
pair("KMeans", "scikit-learn", 50, 20_000, points, fc.KMeans(K, random_state=0).fit, peer_kmeans)
pair("hierarchical_kmeans", "scikit-learn", 50, 5000, points,
     partial(fc.hierarchical_kmeans, n_clusters=K, n_init=20, random_state=0),
     partial(peer_kmeans, n_init=20))
pair("HierarchicalKMeans", "scikit-learn", 50, 5000, points,
     fc.HierarchicalKMeans(K, n_init=20, random_state=0).fit, partial(peer_kmeans, n_init=20))
pair("assign", "SciPy", 50, 20_000, points, lambda X: fc.assign(X, X[:30]),
     lambda X: vq.vq(X, X[:30]))
pair("information_gain", "scikit-learn", 50, 20_000, labels, lambda p: fc.information_gain(*p),
     lambda p: metrics.mutual_info_score(*p))
pair("purity", "scikit-learn", 50, 20_000, labels, lambda p: fc.purity(*p),
     lambda p: metrics.cluster.contingency_matrix(*p).max(axis=0).mean())
pair("mfcc", "python_speech_features", 400, 80_000, sound, partial(fc.mfcc, rate=RATE),
     partial(peer_mfcc, rate=RATE))
pair("read_audio", "soundfile", 400, 400_000, wav_file, fc.read_audio,
     partial(soundfile.read, dtype="float32"))
pair("read_table", "pandas", 20, 20_000, table_file, fc.read_table, pd.read_csv)
pair("read_series", "pandas", 8, 500, series_file, fc.read_series, peer_series)
pair("WordRecognizer.fit", "MFCCs, mixtures", 12, 100, recordings,
     lambda r: fc.WordRecognizer(random_state=0).fit(*r), lambda r: peer_train(*r))
pair("fastclust cluster", "pandas, scikit-learn", 50, 5000, table_file,
     lambda path: command(f"cluster {path} -k {K}")(),
     lambda path: peer_kmeans(pd.read_csv(path), 10))
pair("fastclust cluster, series", "pandas, dtaidistance", 12, 60, series_file,
     lambda path: command(f"cluster {path} -k {K}")(), lambda path: peer_ward(peer_series(path)))
pair("fastclust train", "MFCCs, mixtures", 12, 100, recordings,
     lambda _: command("train . --model words.npz")(), lambda r: peer_train(*r))
pair("fastclust evaluate", "MFCCs, mixtures", 12, 48, recordings,
     lambda _: command("evaluate .")(), lambda r: peer_evaluate(*r))
# fmt: on


@case("WordRecognizer.predict", "MFCCs, mixtures", 1, 100)
def predict_words(n):
    paths, words = recordings(max(n, 24))
    ours, theirs = fc.WordRecognizer().fit(paths[:24], words[:24]), peer_train(paths, words[:24])
    return partial(ours.predict, paths[:n]), partial(peer_recognize, theirs, paths[:n])


@case("fastclust recognize", "MFCCs, mixtures", 1, 100)
def recognize(n):
    ours, theirs = predict_words(n)
    ours.func.__self__.save("words.npz")
    return command(f"recognize --model words.npz {' '.join(*ours.args)}"), theirs


@case("fastclust predict", "pandas, scikit-learn", 50, 20_000)
def predict(n):
    command(f"cluster {table_file(50)} -k {K} --model clusters.npz")()
    model, path = peer_kmeans(pd.read_csv("table.csv")), table_file(n)

    def theirs():
        frame = pd.read_csv(path)
        return json.dumps({"ids": frame.index.tolist(), "labels": model.predict(frame).tolist()})

    return command(f"predict --model clusters.npz {path}"), theirs


@case("map_features", "Dask, NumPy", 8, 1000)
def map_features(n):
    import dask.bag

    bag = dask.bag.from_sequence(series(n), npartitions=4)
    return (
        lambda: fc.map_features(bag, fc.average).compute(),
        partial(bag.map(np.mean, axis=0).compute, scheduler="threads"),
    )


@case("map_mfcc", "Dask, python_speech_features", 4, 50)
def map_mfcc(n):
    import dask.bag

    bag = dask.bag.from_sequence(recordings(n)[0], npartitions=4)
    bags = fc.map_mfcc(bag), bag.map(soundfile.read).starmap(peer_mfcc)
    return [partial(each.compute, scheduler="threads") for each in bags]


# These have no peer, and are timed for their growth. `bench peers` and `warm-up` take no size.
for words, options in {
    "study": f"-k {K} --runs 3",
    "bench intervals": f"-k {K} --runs 3 --intervals 5 --no-peer",
    "bench restarts": f"-k {K} --restarts 20 --no-peer",
}.items():
    case(f"fastclust {words}", "", 30, 200)(
        lambda n, line=f"{words} {{}} {options}": (command(line.format(series_file(n))), None)
    )


def seconds(call, clock):
    """The best time within the budget, measured again if any code had to be compiled or loaded."""
    timer = timeit.Timer(call, timer=clock)

    def repeat():
        deadline, times = clock() + BUDGET_SECONDS, [timer.timeit(1)]
        while clock() < deadline:
            times.append(timer.timeit(1))
        return min(times)

    best, _, compiling = timed_with_compile(repeat)
    return repeat() if compiling else best


def measure(name, clock):
    make, peer, sizes = CASES[name]
    times = []
    for n in sizes:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            calls = make(n)
            for call in filter(None, calls if n == sizes[0] else ()):
                call()
            times.append([call and seconds(call, clock) for call in calls])
    ours, theirs = zip(*times, strict=True)
    return {
        "name": name,
        "peer": peer or None,
        "sizes": sizes,
        "seconds": ours,
        "peer_seconds": theirs,
        "ratios": [b and a / b for a, b in times],
        "growth": ours[2] / ours[1],
        "peer_growth": theirs[2] and theirs[2] / theirs[1],
    }


def show(results):
    print(f"{'':26}{'usual, ms':>10}", *(f"{s:>9}" for s in (*SIZES, "growth", "peer's")), " peer")
    for row in results:
        figures = (*row["ratios"], row["growth"], row["peer_growth"])
        cells = (f"{figure:9.2f}" if figure else " " * 9 for figure in figures)
        print(f"{row['name']:26}{1000 * row['seconds'][1]:10.2f}", *cells, "", row["peer"] or "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="TEXT", help="names that contain one of these")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    args = parser.parse_args()
    if not (names := [name for name in CASES if any(text in name for text in args.only or [""])]):
        parser.error(f"--only matches none of: {'; '.join(CASES)}")
    warnings.simplefilter("ignore")
    results = [measure(n, time.process_time if args.cpu else time.perf_counter) for n in names]
    results.sort(key=lambda row: -max(ratio or 0 for ratio in row["ratios"]))
    print(json.dumps({"results": results})) if args.json else show(results)


if __name__ == "__main__":
    main()
