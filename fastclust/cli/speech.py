"""What the speech commands share: their options, and reading a corpus past bad recordings."""

from __future__ import annotations  # or else fields would load their lazy types

import argparse
from typing import NamedTuple

lazy import numpy as np

from fastclust.cli.options import positive_int
from fastclust.cli.output import note
lazy from fastclust.io.corpus import list_corpus
lazy from fastclust.recognition.frontend import FrontEnd
lazy from fastclust.recognition.recognizer import WordRecognizer
lazy from fastclust.recognition.speech import Speech, read_speech


class Corpus(NamedTuple):
    """The recordings that could be read, and those that could not or that hold no speech."""

    speech: Speech
    words: list[str]
    speakers: list[str | None]
    unreadable: list[str]
    silent: list[str]


def add_training_arguments(parser: argparse.ArgumentParser, *, compare: bool = False) -> None:
    """Add the corpus and the model's options; with ``compare``, several codebook sizes."""
    parser.add_argument(
        "data",
        metavar="DATA",
        help="a folder per word, a folder of files named word_speaker_take, "
        "or a CSV index with the columns path,word[,speaker]",
    )
    parser.add_argument(
        "--method",
        choices=("segmental", "codebook", "dtw"),
        default="segmental",
        help="states with a codebook each (default), a codebook per word, or nearest recording",
    )
    parser.add_argument(
        "--codewords",
        type=positive_int,
        nargs="+" if compare else None,
        metavar="K",
        help="size of each codebook" + "; several are compared side by side" * compare,
    )
    parser.add_argument("--states", type=positive_int, metavar="N", help="states in each word")
    parser.add_argument("--encoding", default="utf-8", help="of a CSV index (default: utf-8)")
    add_threshold_argument(parser)


def add_threshold_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threshold",
        type=_fraction,
        metavar="SCORE",
        help="reject as unknown a word that scores below this, from 0 to 1",
    )


def new_recognizer(args: argparse.Namespace, n_codewords: int | None) -> WordRecognizer:
    return WordRecognizer(
        args.method,
        args.seed,
        n_codewords=n_codewords,
        n_states=args.states,
        threshold=args.threshold,
    )


def read_corpus(args: argparse.Namespace) -> Corpus:
    """Read ``args.data``, naming on standard error each recording that is of no use."""
    recordings = list_corpus(args.data, encoding=args.encoding)
    speech = read_speech([r.path for r in recordings], FrontEnd(), progress=True)
    report_unreadable(speech)
    readable = [i for i in range(len(recordings)) if i not in speech.errors]
    silent = [str(recordings[i].path) for i in readable if not speech.has_speech[i]]
    for path in silent:
        note(f"fastclust: warning: {path}: no speech")
    if not speech.has_speech.any():
        raise ValueError(f"{args.data}: no recording could be read and holds speech")
    return Corpus(
        speech.take(np.array(readable)),
        [recordings[i].word for i in readable],
        [recordings[i].speaker for i in readable],
        [str(recordings[i].path) for i in speech.errors],
        silent,
    )


def report_unreadable(speech: Speech) -> dict[int, str]:
    """Name each unreadable recording on standard error, and give the messages by position."""
    messages = {
        index: f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
        for index, error in speech.errors.items()
    }
    for message in messages.values():
        note(f"fastclust: error: {message}")
    return messages


def _fraction(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number from 0 to 1, not {text!r}")
