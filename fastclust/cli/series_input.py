"""The options with which ``study`` and ``bench intervals`` read and stretch their series."""

import argparse

from fastclust.cli.options import positive_int
from fastclust.cli.output import note
from fastclust.cli.reading import add_reading_arguments, reading_options
lazy from fastclust.experiments.data import StudyData, load_study_data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--length", type=positive_int, default=60, help="frames to stretch to (default: 60)"
    )
    for option, side, paper in (("--min-length", "shorter", 20), ("--max-length", "longer", 60)):
        parser.add_argument(
            option,
            type=positive_int,
            metavar="FRAMES",
            help=f"drop {side} series (default: {paper} for the Arabic digits, else none)",
        )
    add_reading_arguments(parser, tables=False)


def load(
    args: argparse.Namespace, *, test: str | None = None, require_labels: bool = True
) -> StudyData:
    """The series that the options name."""
    if args.data is None:
        note("No DATA given: running on generated series.")
    data = load_study_data(
        args.data,
        test=test,
        min_length=args.min_length,
        max_length=args.max_length,
        require_labels=require_labels,
        read_options=reading_options(args),
    )
    for line in data.notes:
        note(line)
    return data
