"""Measure the accuracy figures of docs/speech.md, all on speakers that training never heard.

    python scripts/speech_accuracy.py DATA

DATA holds the folders words-english, words-azerbaijani and arabic-digits.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import fastclust as fc
from fastclust.cli.output import print_table
from fastclust.io.corpus import list_corpus
from fastclust.recognition.evaluation import plan_split
from fastclust.recognition.frontend import FrontEnd
from fastclust.recognition.speech import Speech, read_speech

METHODS: dict[str, dict[str, Any]] = {
    "segmental": {},
    "dtw": {"method": "dtw"},
    "codebook": {"method": "codebook"},
    "K=2": {"method": "codebook", "n_codewords": 2},
    "K=3": {"method": "codebook", "n_codewords": 3},
}
THRESHOLDS = (0.5, 0.6, 0.7, 0.8)


class Corpus(NamedTuple):
    speech: Speech
    digits: np.ndarray
    speakers: np.ndarray
    folds: list[np.ndarray]


def recorded(folder: Path) -> Corpus:
    paths, words, speakers = zip(*list_corpus(folder), strict=True)
    speech, folds = read_speech(paths, FrontEnd()), plan_split(words, speakers).folds
    return Corpus(speech, np.array(words, int), np.array(speakers), folds)


def arabic(folder: Path) -> Corpus:
    train, test = (fc.datasets.load_arabic_digits(s, directory=folder) for s in ("train", "test"))
    series = fc.as_ragged([*train.series, *test.series])
    return Corpus(
        Speech(series, np.ones(len(series), bool), {}, None),
        np.append(train.labels, test.labels),
        np.append(train.speakers, test.speakers),
        [np.arange(len(train.series), len(series))],
    )


def trial(corpus: Corpus, allowed: Any = True, **options: Any) -> np.ndarray:
    """Rows of true digit, correctness and score, training only on the `allowed` recordings."""
    speech, digits, rows = corpus.speech, corpus.digits, []
    for tested in corpus.folds:
        trained = np.setdiff1d(np.flatnonzero(speech.has_speech & allowed), tested)
        model = fc.WordRecognizer(random_state=0, **options)
        answers = model.fit(speech.take(trained), digits[trained]).recognize(speech.take(tested))
        rows += [
            (d, a.word == d, a.score or 0) for d, a in zip(digits[tested], answers, strict=True)
        ]
    return np.array(rows).T


def percent(shares: Iterable[float]) -> list[str]:
    return [f"{share:.1%}" for share in shares]


def report(corpus: Corpus) -> None:
    trials = [trial(corpus, **options) for options in METHODS.values()]
    rows = [
        [d, *percent(right[truth == d].mean() for truth, right, _ in trials)] for d in range(10)
    ]
    print_table(["digit", *METHODS], [*rows, ["all", *percent(t[1].mean() for t in trials)]])

    if len(corpus.folds) == 1:
        names = np.setdiff1d(corpus.speakers, corpus.speakers[corpus.folds[0]])
        groups = [names[first :: len(names) // 6][:6] for first in range(6)]
        results = sorted(trial(corpus, np.isin(corpus.speakers, g))[1].mean() for g in groups)
        print("\nTrained on six speakers, six times:", *percent(results))

    truth, _, scores = trial(corpus, corpus.digits < 7)
    known, unknown = scores[truth < 7], scores[truth >= 7]
    rows = [[t, *percent([np.mean(known >= t), np.mean(unknown < t)])] for t in THRESHOLDS]
    print("\nTrained on the digits 0 to 6:")
    print_table(["threshold", "known accepted", "unknown rejected"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    data = parser.parse_args().data
    loaders = {"words-english": recorded, "words-azerbaijani": recorded, "arabic-digits": arabic}
    for name, load in loaders.items():
        print(f"\n{name}\n")
        report(load(data / name))


if __name__ == "__main__":
    main()
