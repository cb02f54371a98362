import tracemalloc

import numpy as np
import pytest
import python_speech_features

import fastclust as fc
from fastclust.audio.mfcc import cepstrum, mel_filterbank, power_spectrum
from fastclust.audio.projection import project
from tests.naive import speech as naive


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, n).astype(np.float32)


def outside(samples, rate, **options):
    return python_speech_features.mfcc(
        samples.astype(float), rate, winfunc=np.hamming, ceplifter=0, appendEnergy=False, **options
    )


@pytest.mark.parametrize(
    ("rate", "n_fft"), [(8000, 256), (16000, 512), (22050, 1024), (44100, 2048), (48000, 2048)]
)
def test_agrees_with_python_speech_features_with_an_fft_that_covers_the_window(rate, n_fft):
    samples = noise(rate // 3)
    result = fc.mfcc(samples, rate)
    np.testing.assert_allclose(result, outside(samples, rate, nfft=n_fft), atol=2e-3)
    np.testing.assert_array_equal(result, fc.mfcc(samples, rate))


def test_every_option_matches_its_counterpart():
    samples = noise(5000)
    ours = dict(n_coefficients=20, n_bands=40, low=100, high=6000, window=0.02, step=0.007)
    theirs = dict(numcep=20, nfilt=40, lowfreq=100, highfreq=6000, winlen=0.02, winstep=0.007)
    np.testing.assert_allclose(
        fc.mfcc(samples, 16000, pre_emphasis=0.5, n_fft=1024, **ours),
        outside(samples, 16000, preemph=0.5, nfft=1024, **theirs),
        atol=1e-3,
    )


@pytest.mark.parametrize("seed", range(30))
def test_power_spectrum_matches_its_twin(seed):
    rng = np.random.default_rng(seed)
    n_fft = 2 ** int(rng.integers(1, 9))
    width, hop = int(rng.integers(1, n_fft + 1)), int(rng.integers(1, 2 * n_fft))
    samples = noise(rng.integers(0, 40 * hop), seed)
    result = power_spectrum(samples, 1000, window=width / 1000, step=hop / 1000, n_fft=n_fft)
    expected = naive.power_spectrum(samples, width, hop, n_fft, 0.97)
    np.testing.assert_allclose(result, expected, atol=1e-5 * expected.max())


def test_the_stages_compose_to_mfcc():
    samples = noise(3000)
    staged = cepstrum(power_spectrum(samples, 8000) @ mel_filterbank(8000, 256).T)
    np.testing.assert_allclose(staged, fc.mfcc(samples, 8000), atol=1e-4)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_a_batch_gives_the_bits_of_its_signals_alone(n_threads):
    signals = [noise(n, n) for n in (0, 1, 199, 200, 201, 280, 281, 300_000, 4000, 300_001)]
    batch = fc.mfcc(signals, 8000, n_threads=n_threads)
    assert isinstance(batch, fc.Ragged)
    for signal, result in zip(signals, batch, strict=True):
        np.testing.assert_array_equal(result, fc.mfcc(signal, 8000))


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(8000), noise(5), [1, 2, 3]])
def test_short_or_silent_audio_stays_finite(samples):
    result = fc.mfcc(samples, 8000)
    assert result.shape[1] == 13 and len(result) and np.isfinite(result).all()


def test_memory_follows_the_samples():
    samples = np.tile(noise(16000), 120)
    fc.mfcc(samples[:1000], 16000)
    tracemalloc.start()
    fc.mfcc(samples, 16000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (np.zeros((100, 2)), {}, "must be 1-D"),
        ([noise(500), np.full(500, np.nan)], {}, "signal 1 has a NaN"),
        (np.full(500, np.inf), {}, "infinite"),
        (noise(500), {"rate": 0}, "rate"),
        (noise(500), {"n_fft": 128}, "n_fft"),
        (noise(500), {"n_fft": 300}, "power of two"),
        (noise(500), {"high": 5000}, "high"),
        (noise(500), {"window": 1e9}, "window"),
        (noise(500), {"n_coefficients": 27}, "n_coefficients"),
    ],
)
def test_bad_input_is_named(samples, options, message):
    with pytest.raises(ValueError, match=message):
        fc.mfcc(samples, **{"rate": 8000, **options})


@pytest.mark.parametrize("shape", [(0, 3, 2), (1, 1, 1), (7, 26, 13), (33, 70, 48), (9, 5, 17)])
def test_project_is_a_matrix_product(shape):
    rng = np.random.default_rng(0)
    frames, matrix = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])
    np.testing.assert_allclose(project(frames, matrix), frames @ matrix, atol=1e-4)


def test_signals_may_come_from_a_generator_or_a_column():
    signals = [np.random.default_rng(n).normal(size=n) for n in (900, 500)]
    expected = fc.mfcc(signals, 8000).values
    for batch in (iter(signals), np.array(signals, object)):
        assert np.array_equal(fc.mfcc(batch, np.array(8000), n_fft=256.0).values, expected)


def test_likely_slips_are_named():
    signal = np.ones(800)
    with pytest.raises(TypeError, match="after the samples"):
        fc.mfcc(8000, signal)
    with pytest.raises(TypeError, match="read_audio"):
        fc.mfcc("word.wav", 8000)
    with pytest.raises(ValueError, match="NaN"):
        fc.mfcc(np.ma.masked_where(np.arange(800) == 5, signal), 8000)
