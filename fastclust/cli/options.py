"""Options that several commands share, and checks for argparse's ``type=``."""

import argparse
from pathlib import Path

from fastclust._runtime.files import check_writable

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps", ".webp", ".tif", ".tiff")


def add_shared_arguments(
    parser: argparse.ArgumentParser, *, seeded: bool = True, inherit: bool = False
) -> None:
    """Add ``--json`` and ``--seed``. With `inherit`, they default to the parent command's."""
    parser.add_argument(
        "--json",
        action="store_true",
        default=argparse.SUPPRESS if inherit else False,
        help="print one JSON object instead of text",
    )
    if seeded:
        parser.add_argument(
            "--seed",
            type=seed,
            default=argparse.SUPPRESS if inherit else 0,
            help="seed of the random numbers (default: 0)",
        )


def positive_int(text: str) -> int:
    """A whole number of 1 or more."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 1, not {text!r}")
    return int(text)


def seed(text: str) -> int:
    """A seed that every random generator accepts."""
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(
            f"must be a whole number from 0 to {2**32 - 1}, not {text!r}"
        )
    return int(text)


def output_path(text: str) -> Path:
    """A file that can be written, checked now rather than after the work."""
    try:
        check_writable(text)
    except OSError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return Path(text)


def plot_path(text: str) -> Path:
    """A writable file whose ending names a picture format."""
    if Path(text).suffix.lower() not in _PLOT_SUFFIXES:
        raise argparse.ArgumentTypeError(f"{text} must end in one of {', '.join(_PLOT_SUFFIXES)}")
    return output_path(text)
