"""``fastclust predict``: a saved clustering applied to new data."""

import argparse
from pathlib import Path
from typing import Any

from fastclust.cli import inputs
from fastclust.cli.assignments import Assignments, add_out_argument
from fastclust.cli.output import print_table
from fastclust.cli.reading import add_reading_arguments
from fastclust.io.text import naming
lazy from fastclust.clustering import Clustering, Inputs
lazy from fastclust.io.model_file import damaged
lazy from fastclust.io.records import SeriesSet, Table
lazy from fastclust.recognition.frontend import FrontEnd
lazy from fastclust.recognition.saved import stored_front_end

_MOST_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="of the kind that was clustered")
    parser.add_argument(
        "--model", type=Path, required=True, metavar="FILE", help="saved by cluster --model"
    )
    add_out_argument(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    inputs.refuse_overwriting(args.data, {"--out": args.out}, args.model)
    clustering = Clustering.load(args.model)
    data = _read(args, clustering.inputs)
    with naming(args.data):
        labels = clustering.predict(data, renamed=args.columns is not None)
    found = Assignments(args.data.name, data, clustering, labels, data.notes)
    if args.out:
        found.write(args.out)
    if args.json:
        found.print_json()
        return 0
    found.print_text()
    if not args.out:
        print()
        print_table(["id", "cluster"], zip(data.row_ids[:_MOST_LISTED], labels, strict=False))
        if len(labels) > _MOST_LISTED:
            print(f"These are the first {_MOST_LISTED}; --out FILE writes all {len(labels):,}.")
    return 0


def _read(args: argparse.Namespace, fitted: Inputs) -> Table | SeriesSet:
    if inputs.is_audio(args.data) != (fitted.kind == "audio"):
        raise ValueError(f"{args.model} clusters {fitted.kind} data, which {args.data} is not")
    if fitted.kind != "audio":
        return inputs.read_file(
            args, layout=fitted.layout or fitted.kind, precedent=fitted.precedent
        )
    return inputs.read_recordings(args, _front_end(args.model, fitted.front_end))


def _front_end(model: Path, stored: Any) -> FrontEnd:
    """The features that the model was made with, whatever the defaults are now."""
    try:
        return stored_front_end(stored)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise damaged(model, error) from None
