"""``fastclust evaluate``: accuracy on unheard speakers, per word and per speaker."""

import argparse
from pathlib import Path
from typing import Any

from fastclust.cli.options import plot_path, positive_int
from fastclust.cli.output import figure_file, note, print_json, print_table, printable
from fastclust.cli.speech import Corpus, add_training_arguments, new_recognizer, read_corpus
lazy from fastclust.recognition.evaluation import (
    Split,
    confusion,
    plan_split,
    predict_held_out,
    tally,
)
lazy from fastclust.recognition.recognizer import WordRecognizer

_NO_WORD = "(none)"
_MAX_WORDS_SHOWN = 30
_MAX_WORDS_LABELLED = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser, compare=True)
    parser.add_argument(
        "--folds",
        type=positive_int,
        metavar="N",
        help="cross-validate over N groups of speakers "
        "(default: leave one out, or hold out 30%% of more than ten)",
    )
    parser.add_argument("--plot", type=plot_path, metavar="FILE", help="save the confusion plot")


def run(args: argparse.Namespace) -> int:
    """Evaluate on every recording that can be read; the status is 1 if any could not."""
    recognizers = [new_recognizer(args, size) for size in args.codewords or [None]]
    corpus = read_corpus(args)
    split = plan_split(corpus.words, corpus.speakers, args.folds)
    if not split.by_speaker:
        note(
            "fastclust: warning: cannot split by speaker, so expect less accuracy on new "
            f"speakers than this: {split.description}"
        )
    results = [_evaluate(recognizer, corpus, split) for recognizer in recognizers]
    if args.json:
        print_json(
            {
                **results[-1],
                "method": args.method,
                "split": split.description,
                "by_speaker": split.by_speaker,
                "results": results,
                "no_speech": corpus.silent,
                "unreadable": corpus.unreadable,
            }
        )
    else:
        _print_report(results, split)
    if args.plot:
        _plot_confusion(args.plot, results[-1])
    return 1 if corpus.unreadable else 0


def _evaluate(recognizer: WordRecognizer, corpus: Corpus, split: Split) -> dict[str, Any]:
    predictions = predict_held_out(recognizer, corpus.speech, corpus.words, split, progress=True)
    truth = [corpus.words[i] for i in predictions]
    speakers = [str(corpus.speakers[i]) for i in predictions]
    correct = [corpus.words[i] == word for i, word in predictions.items()]
    words, counts = confusion(truth, list(predictions.values()))
    return {
        "codewords": recognizer.n_codewords,
        "accuracy": sum(correct) / len(correct),
        "recordings": len(correct),
        "per_word": tally(truth, correct),
        "per_speaker": tally(speakers, correct) if split.by_speaker else [],
        "confusion": {"words": words, "counts": counts},
    }


def _print_report(results: list[dict[str, Any]], split: Split) -> None:
    last = results[-1]
    titles = [f"K={r['codewords']}" if r["codewords"] else "accuracy" for r in results]
    overall = ["all", last["recordings"], *(f"{r['accuracy']:.1%}" for r in results)]
    for group in ("word", "speaker")[: 1 + split.by_speaker]:
        rows = [
            [tallies[0].name, tallies[0].recordings, *(f"{t.accuracy:.1%}" for t in tallies)]
            for tallies in zip(*(result[f"per_{group}"] for result in results), strict=True)
        ]
        print_table([group, "recordings", *titles], [*rows, overall])
        print()
    words, counts = last["confusion"].values()
    if len(words) <= _MAX_WORDS_SHOWN:
        rows = [[word, *(n or None for n in row)] for word, row in zip(words, counts, strict=True)]
        print_table(["spoken \\ heard", *words, _NO_WORD], rows)
        print()
    on = "unheard speakers" if split.by_speaker else "speakers that training may have heard"
    size = f" at {titles[-1]}" if last["codewords"] else ""
    print(f"Accuracy{size} on {on}: {last['accuracy']:.1%} ({split.description})")


def _plot_confusion(path: Path, result: dict[str, Any]) -> None:
    words, counts = result["confusion"].values()
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    labels = [printable(word)[:20] for word in words]
    side = min(max(4.0, 1.5 + 0.35 * len(words)), 16.0)
    with figure_file(path, (side + 1.2, side)) as figure:
        axes = figure.subplots()
        image = axes.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100)
        figure.colorbar(image, label="% of the word's recordings", shrink=0.8)
        if len(words) <= _MAX_WORDS_LABELLED:
            axes.set_yticks(range(len(words)), labels, parse_math=False)
            axes.set_xticks(
                range(len(words) + 1), [*labels, _NO_WORD], rotation=90, parse_math=False
            )
        if len(words) <= _MAX_WORDS_SHOWN:
            for row, column in zip(*counts.nonzero(), strict=True):
                colour = "white" if shares[row, column] > 0.5 else "black"
                text = str(counts[row, column])
                axes.text(column, row, text, ha="center", va="center", size=8, color=colour)
        axes.set(xlabel="heard", ylabel="spoken", title=f"Accuracy {result['accuracy']:.1%}")
