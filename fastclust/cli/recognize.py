"""``fastclust recognize``: the word in each recording."""

import argparse
import os
from typing import Any

from fastclust.cli.output import print_json, print_table
from fastclust.cli.speech import add_threshold_argument, report_unreadable
lazy from fastclust.io.corpus import list_audio, list_corpus
lazy from fastclust.recognition.recognizer import WordRecognizer
lazy from fastclust.recognition.speech import read_speech


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "audio", nargs="+", metavar="AUDIO", help="recordings, folders of them or a CSV index"
    )
    parser.add_argument("--model", required=True, metavar="FILE", help="saved by fastclust train")
    parser.add_argument("--encoding", default="utf-8", help="of a CSV index (default: utf-8)")
    add_threshold_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Answer for every recording that can be read; the status is 1 if any could not."""
    recognizer = WordRecognizer.load(args.model)
    if recognizer.front_end is None:
        raise ValueError(f"{args.model}: trained on feature series, so it cannot read audio")
    recognizer.progress = True
    if args.threshold is not None:
        recognizer.threshold = args.threshold
    paths = [path for source in args.audio for path in _recordings(source, args.encoding)]
    speech = read_speech(paths, recognizer.front_end, progress=True)
    errors = report_unreadable(speech)
    rows = [
        {"path": path, **prediction._asdict(), "error": errors.get(index)}
        for index, (path, prediction) in enumerate(
            zip(paths, recognizer.recognize(speech), strict=True)
        )
    ]
    if args.json:
        print_json({"predictions": rows})
    else:
        print_table(["path", "word", "score", "runner-up"], map(_cells, rows))
    return 1 if errors else 0


def _recordings(source: str, encoding: str) -> list[str]:
    if os.path.isdir(source):
        return [str(path) for path in list_audio(source)]
    if source.lower().endswith((".csv", ".tsv")):
        return [str(recording.path) for recording in list_corpus(source, encoding=encoding)]
    return [source]


def _cells(row: dict[str, Any]) -> list[Any]:
    if row["score"] is None:
        return [row["path"], "(unreadable)" if row["error"] else "(no speech)", None, None]
    word = "(unknown word)" if row["word"] is None else row["word"]
    return [row["path"], word, f"{row['score']:.2f}", row["runner_up"]]
