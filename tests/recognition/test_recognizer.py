from pathlib import Path

import numpy as np
import pytest

import fastclust as fc
from fastclust.io.model_file import read_model, write_model
from fastclust.recognition.saved import KIND
from tests.recognition.voices import WORDS, record, save, say

METHODS = ["segmental", "codebook", "dtw"]
# Saved by release 0.1.0, from record(folder, range(3)) with n_states=4. Never regenerate it:
# it shows that later releases still read their users' models.
FIRST_RELEASE = Path(__file__).with_name("words-0.1.0.npz")


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return record(tmp_path_factory.mktemp("training"), range(3))


@pytest.fixture(scope="module")
def unheard(tmp_path_factory):
    return record(tmp_path_factory.mktemp("unheard"), range(3, 6))


@pytest.fixture(scope="module")
def model(training):
    return fc.WordRecognizer(random_state=0).fit(*training)


def ramps(seed, n=6, frames=(8, 30)):
    """Rising and falling series in noise, and their labels."""
    rng = np.random.default_rng(seed)
    slopes = [1, -1] * n
    lines = [slope * np.linspace(-1, 1, rng.integers(*frames)) for slope in slopes]
    return [line[:, None] + rng.normal(0, 0.1, (len(line), 2)) for line in lines], slopes


@pytest.mark.parametrize("method", METHODS)
def test_three_recordings_a_word_suffice_and_survive_saving(method, training, unheard, tmp_path):
    recognizer = fc.WordRecognizer(method, random_state=0).fit(*training)
    predictions = recognizer.recognize(unheard[0])
    assert [p.word for p in predictions] == unheard[1]
    assert all(0 < p.score <= 1 and p.runner_up in set(WORDS) - {p.word} for p in predictions)
    recognizer.save(tmp_path / "model")
    assert fc.WordRecognizer.load(tmp_path / "model").recognize(unheard[0]) == predictions


def test_a_model_from_the_first_release_still_works(unheard):
    assert fc.WordRecognizer.load(FIRST_RELEASE).predict(unheard[0]) == unheard[1]


def test_threads_and_batching_change_nothing(model, training, unheard):
    other = fc.WordRecognizer(random_state=0, n_threads=3).fit(*training)
    assert [other.recognize([path])[0] for path in unheard[0]] == model.recognize(unheard[0])


@pytest.mark.parametrize(
    ("name", "rate", "options"),
    [
        ("a.wav", 8000, {"subtype": "PCM_U8"}),
        ("a.wav", 44100, {"subtype": "PCM_24"}),
        ("a.wav", 48000, {"subtype": "FLOAT", "format": "WAVEX"}),
        ("a.flac", 22050, {}),
        ("a.ogg", 16000, {}),
        ("a.mp3", 32000, {}),
    ],
)
def test_any_encoding_gives_the_same_word(model, tmp_path, name, rate, options):
    for word in WORDS:
        stereo = say(word, 4, rate=rate)[:, None] * [1, 0.5]
        assert model.predict([save(tmp_path / name, stereo, rate, **options)]) == [word]


def click(samples):
    samples[500:504] = 1
    return samples


@pytest.mark.parametrize(
    "spoken",
    [
        lambda word: say(word, 4, silence=0),
        lambda word: say(word, 4, silence=5),
        lambda word: say(word, 4, noise=0.03),
        lambda word: np.pad(say(word, 4, silence=1.5, noise=0.02), 16000),
        lambda word: say(word, 4) * 1e-6,
        lambda word: say(word, 4) / 10 + 0.5,
        lambda word: click(say(word, 4, silence=0.6) / 10),
    ],
    ids=["trimmed", "silences", "noise", "padded noise", "quiet", "offset", "click"],
)
def test_rough_recordings_are_recognised(model, tmp_path, spoken):
    paths = [save(tmp_path / f"{word}.wav", spoken(word), subtype="FLOAT") for word in WORDS]
    assert model.predict(paths) == WORDS


NOISE = np.random.default_rng(0).normal(0, 0.05, 16000)
NO_SPEECH = {
    "empty": np.zeros(0),
    "zeros": np.zeros(16000),
    "offset": np.full(16000, 0.2),
    "under a frame": NOISE[:100],
    "noise": NOISE,
    "short noise": NOISE[:3000],
    "padded noise": np.pad(NOISE, 4000),
    "dither": np.sign(NOISE) / 2**15,
    "rumble": np.convolve(NOISE, np.ones(40) / 40),
    "hum": 0.3 * np.sin(2 * np.pi * 50 * np.arange(16000) / 16000) + NOISE / 100,
    "click": click(np.zeros(16000)),
    "click in noise": click(NOISE / 50),
}


@pytest.mark.parametrize("name", NO_SPEECH)
def test_no_speech_is_not_a_word(model, unheard, tmp_path, name):
    first, second = model.recognize([save(tmp_path / "a.wav", NO_SPEECH[name]), unheard[0][0]])
    assert first == (None, None, None) and second.word == unheard[1][0]


def test_a_threshold_rejects_an_unknown_word(training, unheard, tmp_path):
    recognizer = fc.WordRecognizer(random_state=0, threshold=0.5).fit(*training)
    recognizer.save(tmp_path / "model")
    paths = [*unheard[0], save(tmp_path / "a.wav", say("unknown", 4))]
    assert fc.WordRecognizer.load(tmp_path / "model").predict(paths) == [*unheard[1], None]


def test_silent_training_recordings_are_left_out_and_named(training, unheard, tmp_path):
    paths, words = training
    paths = [save(tmp_path / "silent.wav", np.zeros(800)), *paths]
    with pytest.warns(UserWarning, match=r"silent\.wav"):
        assert fc.WordRecognizer(random_state=0).fit(paths, ["ia", *words]).score(*unheard) == 1
    with pytest.warns(UserWarning), pytest.raises(ValueError, match="word 'hush'"):
        fc.WordRecognizer().fit(paths, ["hush", *words])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-100, 0), (1e100, 0), (1, 1e9)])
def test_feature_series_in_any_units(method, unit, origin):
    (known, labels), (new, truth) = ramps(0), ramps(1)
    recognizer = fc.WordRecognizer(method, 0).fit([s * unit + origin for s in known], labels)
    assert recognizer.predict([s * unit + origin for s in new]) == truth


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("frames", [1, 2, 40])
def test_constant_and_tiny_series(method, frames):
    batch = np.ones((6, frames, 2)) * np.repeat([0, 1], 3)[:, None, None]
    recognizer = fc.WordRecognizer(method, 0).fit(batch, list("aaabbb"))
    assert recognizer.predict(batch) == list("aaabbb")
    assert recognizer.predict([np.zeros((1, 2))]) == ["a"]


@pytest.mark.parametrize("pair", [(1, 0), ("1", 1), (True, False), (0.5, 2.0)])
def test_labels_keep_their_type(pair, tmp_path):
    series, _ = ramps(0)
    labels = np.array(pair * 6, object if pair == ("1", 1) else None)
    fc.WordRecognizer(random_state=0).fit(series, labels).save(tmp_path / "model")
    predicted = fc.WordRecognizer.load(tmp_path / "model").predict(series[:2])
    assert [(type(p), p) for p in predicted] == [(type(p), p) for p in pair]


def test_misuse_is_explained(model, training):
    series, labels = ramps(0)
    on_series = fc.WordRecognizer().fit(series, labels)
    for call, message in [
        (lambda: fc.WordRecognizer("hmm"), "method must be one of"),
        (lambda: fc.WordRecognizer(n_states=0), "n_states"),
        (lambda: fc.WordRecognizer("dtw", n_codewords=2), "does not apply"),
        (lambda: fc.WordRecognizer(threshold=2), "threshold"),
        (lambda: fc.WordRecognizer().predict(series), "not trained"),
        (lambda: fc.WordRecognizer().fit(series, labels[1:]), "12 items but 11 words"),
        (lambda: fc.WordRecognizer().fit(series, [1] * 12), "two different words"),
        (lambda: fc.WordRecognizer().fit(series, [None, *labels[1:]]), "item 0 is missing"),
        (lambda: model.predict(series), "paths of audio files"),
        (lambda: model.predict("a.wav"), r"pass \['a.wav'\]"),
        (lambda: model.predict(["absent.wav"]), "absent.wav"),
        (lambda: on_series.predict(training[0]), "cannot read audio"),
        (lambda: on_series.predict([np.ones((5, 3))]), "3 channels"),
        (lambda: on_series.predict(series[0]), "2-D array"),
    ]:
        with pytest.raises((ValueError, TypeError, OSError), match=message):
            call()
    assert model.predict([]) == []


@pytest.mark.parametrize("method", METHODS)
def test_a_model_whose_parts_do_not_fit_is_refused(method, training, tmp_path):
    path = tmp_path / "model"
    fc.WordRecognizer(method, 0).fit(*training).save(path)
    settings, arrays = read_model(path, KIND)
    variants = [({**settings, key: None}, arrays) for key in settings if key != "front_end"]
    variants += [({**settings, "front_end": {**settings["front_end"], "n_bands": 10**9}}, arrays)]
    for name, array in arrays.items():
        for spoiled in (array[1:], array[..., 1:], array[None], array * np.nan):
            variants.append((settings, {**arrays, name: spoiled}))
    for variant in variants:
        write_model(path, KIND, *variant)
        with pytest.raises(ValueError, match="damaged"):
            fc.WordRecognizer.load(path)
