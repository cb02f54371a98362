"""``fastclust train``: from labelled recordings to a model file."""

import argparse
import time
from collections import Counter
from pathlib import Path

from fastclust.cli.options import output_path
from fastclust.cli.output import format_seconds, print_json, print_table, printable
from fastclust.cli.speech import add_training_arguments, new_recognizer, read_corpus
lazy from fastclust.io.corpus import AUDIO_SUFFIXES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser)
    parser.add_argument(
        "--model", type=output_path, required=True, metavar="FILE", help="where to save the model"
    )


def run(args: argparse.Namespace) -> int:
    """Train on every recording that can be read; the status is 1 if any could not."""
    _refuse_to_overwrite_data(args.model, Path(args.data))
    recognizer = new_recognizer(args, args.codewords)
    started = time.perf_counter()
    corpus = read_corpus(args)
    recognizer.fit(corpus.speech, corpus.words).save(args.model)
    seconds = time.perf_counter() - started
    used = corpus.speech.has_speech.nonzero()[0]
    counts = Counter(corpus.words[i] for i in used)
    n_speakers = len({corpus.speakers[i] for i in used} - {None})
    if args.json:
        print_json(
            {
                "model": args.model,
                "method": args.method,
                "words": recognizer.words,
                "recordings": len(used),
                "speakers": n_speakers or None,
                "seconds": seconds,
                "no_speech": corpus.silent,
                "unreadable": corpus.unreadable,
            }
        )
    else:
        print_table(["word", "recordings"], sorted(counts.items()))
        speakers = f" by {n_speakers} speaker{'s' * (n_speakers > 1)}" if n_speakers else ""
        print(
            f"\nLearned {len(counts)} words from {len(used):,} recordings{speakers} "
            f"in {format_seconds(seconds)}; saved {printable(str(args.model))}"
        )
    return 1 if corpus.unreadable else 0


def _refuse_to_overwrite_data(model: Path, data: Path) -> None:
    looks_like_data = model.suffix.lower() in {*AUDIO_SUFFIXES, ".csv"}
    if model.exists() and (looks_like_data or model.samefile(data)):
        raise ValueError(f"--model {model} would overwrite a recording or an index")
