"""MFCCs, training and recognition, beside soundfile, soxr and python_speech_features."""

import numpy as np
import pytest
import python_speech_features
import soundfile
import soxr

import fastclust as fc
from fastclust.io.corpus import list_corpus

RATE = 8000
N_TRAINING = 2000


def peer_mfcc(samples):
    """With the same window and FFT size as ours; its default FFT is twice as long."""
    return python_speech_features.mfcc(
        samples, RATE, nfft=256, winfunc=np.hamming, ceplifter=0, appendEnergy=False
    )


def peer_features(path):
    samples, rate = soundfile.read(path, dtype="float32")
    return peer_mfcc(samples if rate == RATE else soxr.resample(samples, rate, RATE))


MFCC = {
    "fastclust batch": lambda signals: fc.mfcc(signals, RATE),
    "fastclust batch, one thread": lambda signals: fc.mfcc(signals, RATE, n_threads=1),
    "fastclust one by one": lambda signals: [fc.mfcc(signal, RATE) for signal in signals],
    "python_speech_features": lambda signals: [peer_mfcc(signal) for signal in signals],
}


@pytest.fixture(scope="module")
def signals(data_dir):
    return [fc.read_audio(r.path)[0] for r in list_corpus(data_dir / "words-english")]


@pytest.fixture(scope="module", params=["english", "azerbaijani"])
def corpus(request, data_dir):
    """The name, and the paths and words of the first speakers' recordings and of the last's."""
    recordings = list_corpus(data_dir / f"words-{request.param}")
    paths, words, _ = zip(*sorted(recordings, key=lambda r: r.speaker), strict=True)
    return request.param, (paths[:N_TRAINING], words[:N_TRAINING]), (paths[-500:], words[-500:])


@pytest.mark.parametrize("name", MFCC)
def test_mfcc(benchmark, signals, name):
    benchmark.group = "MFCC of 3,000 English recordings"
    result = benchmark.pedantic(MFCC[name], (signals,), rounds=3, warmup_rounds=1)
    difference = max(np.abs(result[i] - peer_mfcc(signals[i])).max() for i in range(0, 3000, 30))
    benchmark.extra_info["largest_difference"] = float(difference)
    assert difference < 0.01


def test_training(benchmark, corpus):
    name, training, unheard = corpus
    benchmark.group = f"2,000 {name} recordings, from files"
    recognizer = fc.WordRecognizer(random_state=0)
    benchmark.pedantic(recognizer.fit, training, rounds=3, warmup_rounds=1)
    benchmark.extra_info["accuracy"] = recognizer.score(*unheard)


def test_peers_only_reading_and_computing_mfccs(benchmark, corpus):
    name, (paths, _), _ = corpus
    benchmark.group = f"2,000 {name} recordings, from files"
    benchmark.pedantic(lambda: [peer_features(path) for path in paths], rounds=3)


@pytest.mark.parametrize("batch_size", [1, 500])
def test_recognition(benchmark, corpus, batch_size, tmp_path):
    name, training, (paths, _) = corpus
    benchmark.group = f"recognising 500 {name} recordings, from files"
    fc.WordRecognizer(random_state=0).fit(*training).save(tmp_path / "model.npz")
    recognizer = fc.WordRecognizer.load(tmp_path / "model.npz")
    batches = [paths[i : i + batch_size] for i in range(0, len(paths), batch_size)]
    benchmark.pedantic(lambda: [recognizer.predict(b) for b in batches], rounds=3, warmup_rounds=1)
    if benchmark.stats:
        seconds = sum(soundfile.info(path).duration for path in paths)
        benchmark.extra_info["times_real_time"] = seconds / benchmark.stats["min"]
