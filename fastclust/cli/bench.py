"""``fastclust bench``: the options and the report that its three benchmarks share.

A benchmark is the module ``fastclust.cli.bench_<name>``, with ``add_arguments(parser)`` for its
own options and ``run(args) -> int``. ``args`` already has ``data``, ``csv``, ``plot``,
``threads``, ``json`` and ``seed``.
"""

import argparse
import importlib
from collections.abc import Callable, Mapping
from typing import Any

lazy from matplotlib.figure import Figure

from fastclust.cli.options import add_shared_arguments, output_path, plot_path, positive_int
from fastclust.cli.output import figure_file, print_json, printable, write_records
lazy from fastclust.experiments.machine import describe_machine, machine_record

BENCHMARKS = {
    "intervals": "run time and quality against the sampling interval",
    "restarts": "time per phase, memory and quality against the restart count",
    "peers": "K-means side by side with every other library that is installed",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subparsers = parser.add_subparsers(dest="benchmark", metavar="BENCHMARK", required=True)
    for name, summary in BENCHMARKS.items():
        subparser = subparsers.add_parser(name, help=summary, description=f"Measure {summary}.")
        subparser.add_argument(
            "data",
            nargs="?",
            metavar="DATA",
            help="your own file, a folder with the Arabic digits, or arabic-digits to download "
            "them (default: generated data)",
        )
        _module(name).add_arguments(subparser)
        subparser.add_argument("--csv", type=output_path, metavar="FILE", help="save the results")
        subparser.add_argument("--plot", type=plot_path, metavar="FILE", help="save a plot")
        subparser.add_argument(
            "--threads", type=positive_int, metavar="N", help="threads (default: one per core)"
        )
        add_shared_arguments(subparser, inherit=True)


def run(args: argparse.Namespace) -> int:
    return _module(args.benchmark).run(args)


def report(
    args: argparse.Namespace,
    document: Mapping[str, Any],
    show: Callable[[], object],
    draw: Callable[[Figure], object],
    size: tuple[float, float] = (10, 3.6),
) -> int:
    """Give a benchmark's outcome in every form asked for, with a record of the machine.

    ``document["results"]`` holds flat records, which are the rows of the CSV file. `show` prints
    the text form, and `draw` fills an empty figure of `size` inches.
    """
    machine = machine_record(args.threads)
    if args.json:
        print_json({**document, "seed": args.seed, "machine": machine})
    else:
        show()
        print(f"\n{printable(describe_machine(machine))}")
    if args.csv:
        write_records(args.csv, document["results"])
    if args.plot:
        with figure_file(args.plot, size) as figure:
            draw(figure)
    return 0


def _module(benchmark: str) -> Any:
    return importlib.import_module(f"fastclust.cli.bench_{benchmark}")
