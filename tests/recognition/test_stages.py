import numpy as np
import pytest
import python_speech_features

import fastclust as fc
from fastclust.recognition import augment
from fastclust.recognition.alignment import SKIP_COST, align
from fastclust.recognition.evaluation import confusion, plan_split
from fastclust.recognition.frontend import FrontEnd
from fastclust.recognition.normalise import Normalisation, add_context, normalise
from fastclust.recognition.speech import recording_features
from fastclust.recognition.splitting import split_by_state
from fastclust.recognition.states import pack_frames, state_costs
from fastclust.recognition.whitening import discriminant, inverse_root, moments
from tests.naive import speech as naive
from tests.recognition.voices import save, say


def random_series(rng, lengths, channels):
    return fc.as_ragged([rng.uniform(0, 60, (n, channels)).astype(np.float32) for n in lengths])


@pytest.mark.parametrize("n_states", range(1, 6))
def test_alignment_finds_the_cheapest_path(n_states):
    costs = random_series(np.random.default_rng(n_states), [*range(1, 8)] * 3, n_states)
    alignment = align(costs.values, costs.offsets)
    totals, paths = zip(*(naive.best_path(c, SKIP_COST) for c in costs), strict=True)
    np.testing.assert_allclose(alignment.costs, totals, rtol=1e-6)
    np.testing.assert_array_equal(alignment.states, np.concatenate(paths))


@pytest.mark.parametrize(("n", "d", "k"), [(1, 1, 1), (64, 5, 3), (131, 48, 4)])
def test_state_costs_match_their_twin(n, d, k):
    rng = np.random.default_rng(n)
    frames, codebooks = rng.normal(size=(n, d)), rng.normal(size=(3, k, d)).astype(np.float32)
    metrics = np.tril(rng.uniform(0.1, 1, (3, d, d))).astype(np.float32)
    np.testing.assert_allclose(
        state_costs(pack_frames(frames), n, metrics[None], codebooks[None])[0],
        naive.state_costs(frames, metrics, codebooks),
        rtol=1e-4,
    )


@pytest.mark.parametrize("level", [False, True])
def test_normalisation_matches_its_twin(level):
    series, rule = (
        random_series(np.random.default_rng(0), [1, 2, 30], 3),
        Normalisation(level=level),
    )
    for frames, result in zip(series, normalise(series, rule), strict=True):
        np.testing.assert_allclose(result, naive.normalise(frames, rule), atol=1e-3)


def test_context_holds_the_usual_deltas():
    series = random_series(np.random.default_rng(0), [1, 2, 30], 3)
    for frames, result in zip(series, add_context(series, 4), strict=True):
        delta = python_speech_features.delta(frames, 2)
        padded = np.pad(frames, ((4, 4), (0, 0)), "edge")
        blocks = [delta, python_speech_features.delta(delta, 2), padded[8:] - frames]
        expected = np.hstack([frames, *blocks, padded[:-8] - frames])
        np.testing.assert_allclose(result, expected, atol=1e-4)


def test_echo_matches_its_twin():
    series = random_series(np.random.default_rng(0), [1, 20, 9], 4)
    rooms = np.array([[0.3, 0.6], [0.5, 0.8], [0, 0.5]], np.float32)
    expected = np.concatenate([naive.echo(s, *room) for s, room in zip(series, rooms, strict=True)])
    augment._echo(series.values, series.offsets, rooms, np.empty(4, np.float32))
    np.testing.assert_allclose(series.values, expected, rtol=1e-5)


@pytest.mark.parametrize("d", [1, 16, 37])
def test_inverse_root_against_numpy(d):
    rows = np.random.default_rng(d).normal(size=(3, 50, d))
    expected = np.tril(np.linalg.inv(np.linalg.cholesky(rows.mT @ rows)))
    np.testing.assert_allclose(inverse_root(rows.mT @ rows), expected, atol=1e-12)
    np.testing.assert_allclose(inverse_root(rows[0].T @ rows[0]), expected[0], atol=1e-12)


def test_frames_are_split_in_order_and_an_empty_state_borrows():
    rng = np.random.default_rng(0)
    frames, states = rng.random((60, 19), np.float32), rng.choice([1, 2, 5], 60)
    groups = split_by_state([(frames[:9], states[:9]), (frames[9:], states[9:])], 6)
    np.testing.assert_equal(groups, [frames[states == state] for state in (1, 1, 2, 2, 5, 5)])


@pytest.mark.parametrize("d", [4, 16, 70])
def test_moments_are_accurate_far_from_the_origin(d):
    frames = np.random.default_rng(0).normal(1e4, 1, (1500, d)).astype(np.float32)
    size, mean, scatter = moments(frames)
    np.testing.assert_allclose(mean, frames.mean(axis=0, dtype=float), atol=1e-4)
    np.testing.assert_allclose(scatter / (size - 1), np.cov(frames.T.astype(float)), atol=1e-4)


def test_the_first_direction_is_the_one_that_separates_states():
    means = np.array([[0.0, -1], [0.0, 1]])
    first = discriminant(means, np.array([50, 50]), np.diag([1e4, 1.0]), 1)[:, 0]
    assert abs(first[0]) < 1e-9 < abs(first[1])


def test_altered_copies_stay_tied_to_their_own_recording():
    front_end = FrontEnd()
    energies = front_end.energies([say(word, rate=8000) for word in ("ai", "uou")])
    copies, rows = augment.augment(energies, 5, front_end, np.random.default_rng(0))
    owners = []
    for own in np.split(rows, copies.offsets[1:-1]):
        assert (np.diff(own) >= 0).all()
        owners.append(tuple(np.unique(own >= energies.offsets[1])))
    assert sorted(owners) == [(False,)] * 5 + [(True,)] * 5
    assert len({copy.tobytes() for copy in copies}) == 10


def test_recording_features_are_trimmed_and_say_what_was_left_out(tmp_path):
    word = save(tmp_path / "word.wav", say("ai", silence=3))
    silent = save(tmp_path / "silent.wav", np.zeros(8000))
    speech = recording_features([silent, tmp_path / "absent.wav", word])
    assert speech.has_speech.tolist() == [False, False, True]
    assert list(speech.errors) == [1]
    assert 35 <= speech.series.lengths[0] <= 90


@pytest.mark.parametrize(
    ("n_speakers", "n_folds", "expected"),
    [(3, None, [[0], [1], [2]]), (13, None, [[2, 5, 8, 12]]), (5, 2, [[0, 2, 4], [1, 3]])],
)
def test_splits_keep_speakers_apart(n_speakers, n_folds, expected):
    speakers = [f"{s:02}" for s in range(n_speakers)] * 2
    split = plan_split(["a"] * n_speakers + ["b"] * n_speakers, speakers, n_folds)
    assert split.by_speaker
    assert [f.tolist() for f in split.folds] == [e + [i + n_speakers for i in e] for e in expected]


@pytest.mark.parametrize(
    ("speakers", "cause"),
    [([None] * 6, "unknown"), ("xxxxxx", "only one speaker"), ("xxxyyy", "no word has more")],
)
def test_a_split_says_why_it_is_not_by_speaker(speakers, cause):
    split = plan_split(list("aaabbb"), speakers)
    assert not split.by_speaker and cause in split.description
    assert sorted(np.concatenate(split.folds)) == list(range(6))


def test_confusion_has_a_column_for_no_word():
    words, counts = confusion(["b", "a", "a"], ["b", "b", None])
    assert (words, counts.tolist()) == (["a", "b"], [[0, 1, 1], [0, 1, 0]])
