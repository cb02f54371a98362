import json
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from fastclust.cli.main import main
from tests.recognition.voices import WORDS, record, save, say


@pytest.fixture
def corpus(tmp_path):
    record(tmp_path / "corpus", range(3), takes=2)
    (tmp_path / "corpus" / ".DS_Store").touch()
    return tmp_path / "corpus"


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in arguments else out, err

    return run


def test_bad_recordings_are_named_and_cost_nothing_else(corpus, tmp_path, run):
    model, broken = tmp_path / "model.npz", corpus / "ai_s9_0.wav"
    broken.write_text("not audio")
    silent = save(corpus / "ia_s9_0.wav", np.zeros(8000))
    status, result, err = run("train", corpus, "--model", model, "--json")
    assert (status, result["words"], result["recordings"]) == (1, WORDS, 18)
    assert (result["unreadable"], result["no_speech"]) == ([str(broken)], [str(silent)])
    assert broken.name in err and silent.name in err

    paths = [broken, tmp_path / "absent.wav", silent, save(tmp_path / "new.flac", say("uou", 7))]
    status, result, err = run("recognize", "--model", model, *paths, "--json")
    rows = result["predictions"]
    assert status == 1 and "absent.wav" in err
    assert [row["path"] for row in rows] == list(map(str, paths))
    assert [row["word"] for row in rows] == [None, None, None, "uou"]
    assert [bool(row["error"]) for row in rows] == [True, True, False, False]

    status, result, _ = run("evaluate", corpus, "--json")
    assert (status, result["recordings"], result["accuracy"]) == (1, 19, 18 / 19)


def test_text_output(corpus, tmp_path, run):
    model = tmp_path / "model.npz"
    status, out, _ = run("train", corpus, "--model", model)
    assert status == 0 and "3 words from 18 recordings by 3 speakers" in out
    save(tmp_path / "new" / "silent.wav", np.zeros(800))
    save(tmp_path / "new" / "strange.wav", say("unknown"))
    status, out, _ = run("recognize", "--model", model, tmp_path / "new", "--threshold", 0.5)
    assert status == 0 and "(no speech)" in out and "(unknown word)" in out


def test_evaluate_reports_words_speakers_and_confusions(corpus, tmp_path, run):
    status, result, _ = run("evaluate", corpus, "--json", "--plot", tmp_path / "plot.png")
    assert (status, result["accuracy"], result["by_speaker"]) == (0, 1, True)
    assert [row["name"] for row in result["per_word"]] == WORDS
    assert [row["name"] for row in result["per_speaker"]] == ["s0", "s1", "s2"]
    assert result["confusion"]["counts"] == (6 * np.eye(3, 4)).tolist()
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_evaluate_never_trains_on_the_tested_speaker(tmp_path, run):
    for speaker, words in enumerate([WORDS, np.roll(WORDS, 1)]):
        for label, word in zip(WORDS, words, strict=True):
            save(tmp_path / f"{label}_s{speaker}_0.wav", say(word, speaker))
    assert run("evaluate", tmp_path, "--json")[1]["accuracy"] == 0


def test_the_papers_table(corpus, run):
    status, out, _ = run("evaluate", corpus, "--method", "codebook", "--codewords", 2, 3)
    assert status == 0 and out.split()[:4] == ["word", "recordings", "K=2", "K=3"]


def test_evaluate_says_when_it_cannot_split_by_speaker(tmp_path, run):
    for word in WORDS:
        for take in range(3):
            save(tmp_path / word / f"{take}.wav", say(word, take))
    status, result, err = run("evaluate", tmp_path, "--json")
    assert (status, result["by_speaker"], result["recordings"]) == (0, False, 9)
    assert "cannot split by speaker" in err


def test_a_model_never_replaces_a_recording_nor_is_read_from_one(corpus, run):
    recording = corpus / "ai_s0_0.wav"
    content = recording.read_bytes()
    status, _, err = run("train", corpus, "--model", recording)
    assert status == 1 and "overwrite" in err and recording.read_bytes() == content
    status, _, err = run("recognize", "--model", recording, recording)
    assert status == 1 and "not a fastclust model" in err


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_the_malay_stand_in_is_varied_and_labelled_synthetic(tmp_path, monkeypatch, capsys):
    script = Path(__file__).parents[2] / "scripts" / "make_malay_corpus.py"
    monkeypatch.setattr(sys, "argv", ["script", str(tmp_path), "--speakers", "2", "--takes", "2"])
    assert runpy.run_path(str(script))["main"]() == 0
    assert capsys.readouterr().out.count("Synthetic speech") == 2
    paths = list(tmp_path.glob("*/*.wav"))
    assert len({path.read_bytes() for path in paths}) == 40
    assert soundfile.info(paths[0]).samplerate == 48000
