"""``fastclust study``: the first paper's experiment, as a table, JSON and its Figure 3."""

import argparse

lazy from matplotlib.figure import Figure

from fastclust.cli import series_input
from fastclust.cli.options import output_path, plot_path, positive_int
from fastclust.cli.output import (
    figure_file,
    format_seconds,
    print_json,
    print_table,
    printable,
    to_plain,
    write_records,
)
lazy from fastclust.cli.study_all import run as run_all
lazy from fastclust.experiments.data import StudyData
lazy from fastclust.experiments.study import Study, StudyRow, StudySettings, run_study
lazy from fastclust.experiments.timing import timed

_LEGEND = {
    "average": "Averages",
    "segments": "Segment counts",
    "polynomial": "Polynomial (rational)",
    "exact-polynomial": "One exact polynomial",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "data",
        nargs="?",
        metavar="DATA",
        help="labelled series, a folder with the Arabic digits, or arabic-digits to download "
        "them (default: a generated sample)",
    )
    add(
        "--test",
        metavar="FILE",
        help="labelled series to measure accuracy on (default: the test file beside DATA, if any)",
    )
    add(
        "-k",
        "--k",
        type=positive_int,
        nargs="+",
        default=[10, 20, 30],
        help="numbers of clusters (default: 10 20 30)",
    )
    add("--runs", type=positive_int, default=20, help="K-means runs to average (default: 20)")
    add("--interval", type=positive_int, default=5, help="step of the stretched grid (default: 5)")
    series_input.add_arguments(parser)
    add("--all", action="store_true", help="cross every representation with every clustering")
    add("--threads", type=positive_int, metavar="N", help="threads (default: one per core)")
    add("--csv", type=output_path, metavar="FILE", help="save the results")
    add("--plot", type=plot_path, metavar="FILE", help="save a plot of the information gain")


def run(args: argparse.Namespace) -> int:
    args.k = sorted(set(args.k))
    data, read_seconds = timed(lambda: series_input.load(args, test=args.test))
    if args.all:
        return run_all(args, data)
    settings = StudySettings(args.k, args.runs, args.length, args.interval, args.seed, args.threads)
    study = run_study(data, settings, progress=True)
    if args.json:
        about = {"data": data.summary(), "settings": settings, "read_seconds": read_seconds}
        print_json(about | to_plain(study))
    else:
        _show(study, data, args.runs, read_seconds)
    if args.csv:
        write_records(args.csv, study.results)
    if args.plot:
        with figure_file(args.plot, (7, 4)) as figure:
            _draw(figure, study, data)
    return 0


def _show(study: Study, data: StudyData, runs: int, read_seconds: float) -> None:
    print(printable(data.describe()))
    print(f"Mean ± standard deviation over {runs} K-means runs from random starts.")
    print(f"Information gain is in bits, and cannot exceed {study.ceiling:.2f}.\n")
    header = ["features", "size", "k", "information gain", "range", "test accuracy", "clustering"]
    print_table(header, map(_cells, study.results))
    for name, reason in study.skipped.items():
        print(f"{name} is left out: {reason}")
    phases = {
        "reading": read_seconds,
        "features": sum({row.features: row.feature_seconds for row in study.results}.values()),
        "clustering": sum(row.cluster_seconds for row in study.results),
        "scoring": sum(row.score_seconds for row in study.results),
        "compiling or loading kernels": study.compile_seconds,
    }
    print("\nTime:", ", ".join(f"{name} {format_seconds(s)}" for name, s in phases.items() if s))


def _cells(row: StudyRow) -> list[object]:
    return [
        row.features,
        row.n_features,
        row.k,
        f"{row.information_gain:.2f} ± {row.information_gain_std:.2f}",
        f"{row.information_gain_min:.2f} to {row.information_gain_max:.2f}",
        None if row.accuracy is None else f"{row.accuracy:.1%} ± {row.accuracy_std:4.1%}",
        format_seconds(row.cluster_seconds),
    ]


def _draw(figure: Figure, study: Study, data: StudyData) -> None:
    axes = figure.subplots()
    names = list(dict.fromkeys(row.features for row in study.results))
    width = 0.84 / len(names)
    for place, name in enumerate(names):
        rows = [row for row in study.results if row.features == name]
        bars = axes.bar(
            [group + (place - (len(names) - 1) / 2) * width for group in range(len(rows))],
            [row.information_gain for row in rows],
            width,
            yerr=[row.information_gain_std for row in rows],
            label=_LEGEND[name],
        )
        axes.bar_label(bars, fmt="%.2f", fontsize=8, padding=1)
    axes.axhline(study.ceiling, color="grey", linestyle=":", label="Ceiling")
    axes.set_xticks(range(len(rows)), [str(row.k) for row in rows])
    axes.set(xlabel="Clusters", ylabel="Information gain (bits)")
    axes.set_title(data.name, parse_math=False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
