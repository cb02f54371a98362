"""The default configuration on real speech, from speakers that training never heard."""

import json

import pytest

import fastclust as fc
from fastclust.cli.main import main


@pytest.mark.parametrize(("corpus", "least"), [("english", 0.92), ("azerbaijani", 0.99)])
def test_recorded_digits(data_dir, capsys, corpus, least):
    assert main(["evaluate", str(data_dir / f"words-{corpus}"), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["by_speaker"] and result["accuracy"] >= least


def test_arabic_digits_from_their_mfccs(data_dir):
    train, test = (
        fc.datasets.load_arabic_digits(split, directory=data_dir / "arabic-digits")
        for split in ("train", "test")
    )
    recognizer = fc.WordRecognizer(random_state=0).fit(train.series, train.labels)
    assert recognizer.score(test.series, test.labels) >= 0.995
