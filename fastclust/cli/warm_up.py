"""``fastclust warm-up``: fill the kernel cache ahead of time, for an image or a cluster."""

import argparse

from fastclust.cli.output import format_seconds, note, print_json
lazy from fastclust._runtime.cache import cache_folder
lazy from fastclust._runtime.checks import check_choice
lazy from fastclust._runtime.files import check_writable
lazy from fastclust.experiments.timing import timed
lazy from fastclust.warm_up import PARTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help="any of kmeans, sparse, series, speech (default: all)",
    )


def run(args: argparse.Namespace) -> int:
    for part in args.parts:
        check_choice(part, "a part", PARTS)
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        check_writable(folder / "kernel")
    except OSError as error:
        raise OSError(f"cannot write to {folder}; set NUMBA_CACHE_DIR to another folder") from error
    seconds = {}
    for part in args.parts or PARTS:
        seconds[part] = timed(PARTS[part])[1]
        note(f"{part}: {format_seconds(seconds[part])}")
    if args.json:
        print_json({"cache": folder, "seconds": seconds})
    else:
        print(f"The kernels for this processor are in {folder}")
    return 0
