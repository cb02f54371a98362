import os

import numpy as np
import pytest
import scipy.io.wavfile
import soundfile

import fastclust as fc

TONE = (0.5 * np.sin(np.arange(4000) / 5)).astype(np.float32)


@pytest.mark.parametrize(
    ("container", "subtype", "tolerance"),
    [
        ("WAV", "PCM_U8", 1e-2),
        ("WAV", "PCM_16", 1e-4),
        ("WAV", "PCM_24", 1e-6),
        ("WAV", "PCM_32", 1e-6),
        ("WAV", "DOUBLE", 0),
        ("WAV", "ULAW", 2e-2),
        ("WAVEX", "FLOAT", 0),
        ("FLAC", "PCM_16", 1e-4),
        ("OGG", "VORBIS", 0.1),
        ("MP3", "MPEG_LAYER_III", 0.1),
    ],
)
def test_encodings_give_the_same_mono_samples(tmp_path, container, subtype, tolerance):
    path = tmp_path / "sound"
    soundfile.write(path, np.column_stack([TONE, TONE]), 16000, subtype, format=container)
    samples, rate = fc.read_audio(path)
    assert (rate, samples.dtype) == (16000, np.float32)
    np.testing.assert_allclose(samples[200:-200], TONE[200:-200], atol=tolerance)


def test_channels_are_averaged_across_blocks_and_resampled(tmp_path):
    long = np.tile(TONE, 150)
    soundfile.write(tmp_path / "a.wav", np.column_stack([long, 0 * long]), 16000, "FLOAT")
    np.testing.assert_array_equal(fc.read_audio(tmp_path / "a.wav")[0], long / 2)
    samples, rate = fc.read_audio(tmp_path / "a.wav", rate=8000)
    assert (len(samples), rate) == (len(long) // 2, 8000)


def test_128_is_silence_in_8_bits(tmp_path):
    scipy.io.wavfile.write(tmp_path / "a.wav", 8000, np.full(10, 128, np.uint8))
    assert not fc.read_audio(tmp_path / "a.wav")[0].any()


def test_integers_over_32_bits_are_refused(tmp_path):
    scipy.io.wavfile.write(tmp_path / "a.wav", 8000, np.arange(10, dtype=np.int64))
    with pytest.raises(ValueError, match=r"a\.wav.*64-bit integer"):
        fc.read_audio(tmp_path / "a.wav")


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "FLAC"])
def test_a_file_cut_at_any_byte_gives_its_audio_or_an_error(tmp_path, container):
    path = tmp_path / "cut"
    soundfile.write(path, TONE[:60], 8000, "PCM_24", format=container)
    content, whole, longest = path.read_bytes(), fc.read_audio(path)[0], 0
    for size in range(len(content)):
        path.write_bytes(content[:size])
        try:
            samples, _ = fc.read_audio(path)
        except ValueError as error:
            assert str(path) in str(error)
        else:
            np.testing.assert_array_equal(samples, whole[: len(samples)])
            longest = max(longest, len(samples))
    assert longest == 59 or container == "FLAC"


def test_an_ogg_file_cut_before_any_audio_is_not_mistaken_for_silence(tmp_path):
    path = tmp_path / "cut.ogg"
    soundfile.write(path, TONE, 8000)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match="cut off"):
        fc.read_audio(path)


def test_what_is_not_usable_audio_is_named(tmp_path):
    soundfile.write(tmp_path / "nan.wav", [0, np.nan], 8000, "FLOAT")
    soundfile.write(tmp_path / "long.wav", TONE, 1)
    soundfile.write(tmp_path / "huge.wav", TONE * 3e38, 16000, "FLOAT")
    (tmp_path / "text.wav").write_text("not audio")
    (tmp_path / "empty.wav").touch()
    (tmp_path / "sound.raw").touch()
    (tmp_path / "folder").mkdir()
    causes = {"nan.wav": "sample 1", "long.wav": "limit", "text.wav": "not audio"}
    causes |= {"empty.wav": "is empty", "sound.raw": "rate", "folder": "a folder"}
    causes["huge.wav"] = "too large"
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        causes["pipe"] = "pipe"
    for name, cause in causes.items():
        with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
            fc.read_audio(tmp_path / name, rate=8000, max_seconds=60)
    with pytest.raises(FileNotFoundError, match="absent"):
        fc.read_audio(tmp_path / "absent.wav")


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_agrees_with_scipy_on_its_own_test_files(data_dir):
    paths = [p for p in data_dir.glob("wav-formats/*/*.wav") if "ulaw" not in p.name]
    assert paths
    for path in paths:
        rate, expected = scipy.io.wavfile.read(path)
        if expected.dtype == np.int64:
            with pytest.raises(ValueError, match="integer samples are not supported"):
                fc.read_audio(path)
            continue
        if expected.dtype.kind != "f":
            full_scale = 2.0 ** (8 * expected.itemsize - 1)
            expected = expected / full_scale - (expected.dtype.kind == "u")
        samples, found_rate = fc.read_audio(path)
        assert found_rate == rate
        np.testing.assert_allclose(samples, expected.reshape(len(expected), -1).mean(1), atol=1e-6)


def test_a_long_mp3_has_no_glitch_between_blocks(tmp_path):
    path = tmp_path / "long.mp3"
    soundfile.write(path, 0.3 * np.sin(np.arange(1_200_000) / 9), 44100)
    np.testing.assert_allclose(fc.read_audio(path)[0], soundfile.read(path)[0], atol=1e-6)


@pytest.mark.parametrize("container", ["WAV", "FLAC", "AIFF"])
def test_every_16_bit_value_is_scaled_as_libsndfile_does(tmp_path, container):
    path = tmp_path / f"ramp.{container.lower()}"
    soundfile.write(path, np.arange(-(2**15), 2**15, dtype=np.int16), 8000, "PCM_16")
    expected = soundfile.read(path, dtype="float32")[0]
    np.testing.assert_array_equal(fc.read_audio(path)[0], expected, strict=True)
