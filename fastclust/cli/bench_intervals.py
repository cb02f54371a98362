"""``fastclust bench intervals``: run time and quality against the sampling interval."""

import argparse

lazy from matplotlib.figure import Figure

from fastclust.cli import bench, series_input
from fastclust.cli.options import positive_int
from fastclust.cli.output import format_seconds, print_table, printable
from fastclust.cli.scheduler import add_scheduler_argument
lazy from fastclust.experiments.data import StudyData
lazy from fastclust.experiments.intervals import INTERVALS, IntervalRow, bench_intervals


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--intervals",
        type=positive_int,
        nargs="+",
        metavar="N",
        help="steps of the stretched grid (default: twelve, from 1 to 30)",
    )
    add("-k", "--k", type=positive_int, default=10, help="number of clusters (default: 10)")
    add("--runs", type=positive_int, default=20, help="K-means runs per interval (default: 20)")
    add("--no-peer", action="store_true", help="leave out SciPy and scikit-learn")
    add_scheduler_argument(parser)
    series_input.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    data = series_input.load(args, require_labels=False)
    settings = {"k": args.k, "runs": args.runs, "length": args.length}
    rows = bench_intervals(
        data,
        sorted(set(args.intervals or INTERVALS)),
        **settings,
        peer=not args.no_peer,
        seed=args.seed,
        n_threads=args.threads,
        progress=True,
        client=args.client,
    )
    return bench.report(
        args,
        {"data": data.summary(), "settings": settings, "results": rows},
        show=lambda: _show(rows, data, args),
        draw=lambda figure: _draw(figure, rows, data),
    )


def _show(rows: list[IntervalRow], data: StudyData, args: argparse.Namespace) -> None:
    print(printable(data.describe()))
    print(f"{args.runs} K-means runs from random starts at k={args.k}; gain is in bits.\n")
    header = ["interval", "size", "features", "clustering", "gain"]
    if not args.no_peer:
        header += ["SciPy", "scikit-learn", "their gain", "speed-up"]
    print_table(header, map(_cells, rows))


def _cells(row: IntervalRow) -> list[object]:
    ours = (row.feature_seconds, row.cluster_seconds)
    gain, peer_gain = row.information_gain, row.peer_information_gain
    cells = [
        row.interval,
        row.n_features,
        *map(format_seconds, ours),
        None if gain is None else f"{gain:.2f} ± {row.information_gain_std:.2f}",
    ]
    if row.peer_feature_seconds is None or row.peer_cluster_seconds is None:
        return list(cells)
    theirs = (row.peer_feature_seconds, row.peer_cluster_seconds)
    return [
        *cells,
        *map(format_seconds, theirs),
        None if peer_gain is None else f"{peer_gain:.2f}",
        f"{sum(theirs) / sum(ours):.1f}x",
    ]


def _draw(figure: Figure, rows: list[IntervalRow], data: StudyData) -> None:
    intervals = [row.interval for row in rows]
    panels = figure.subplots(1, 1 + data.labelled, squeeze=False)[0]
    for field, label, style in (
        ("peer_cluster_seconds", "scikit-learn: clustering", "C1o-"),
        ("peer_feature_seconds", "SciPy: features", "C1s--"),
        ("cluster_seconds", "fastclust: clustering", "C0o-"),
        ("feature_seconds", "fastclust: features", "C0s--"),
    ):
        seconds = [getattr(row, field) for row in rows]
        if None not in seconds:
            panels[-1].semilogy(intervals, seconds, style, label=label, markersize=4)
    panels[-1].set_ylabel("Seconds")
    if data.labelled:
        gains = [row.information_gain for row in rows]
        spreads = [row.information_gain_std for row in rows]
        panels[0].errorbar(intervals, gains, spreads, fmt="C0o-", markersize=4, capsize=2)
        panels[0].set_ylabel("Information gain (bits)")
    for axes in panels:
        axes.set(xscale="log", xlabel="Sampling interval")
        axes.set_xticks(intervals, map(str, intervals), size=8)
        axes.set_xticks([], minor=True)
        axes.grid(alpha=0.3)
    figure.suptitle(data.name, parse_math=False)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
