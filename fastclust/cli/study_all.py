"""``fastclust study --all``: every representation against every clustering."""

import argparse

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from fastclust.cli.output import (
    figure_file,
    format_seconds,
    print_json,
    print_table,
    printable,
    to_plain,
    write_records,
)
lazy from fastclust.experiments.crossed import DEFAULT, CrossedRow, CrossedStudy, run_crossed
lazy from fastclust.experiments.data import StudyData
lazy from fastclust.experiments.study import StudySettings


def run(args: argparse.Namespace, data: StudyData) -> int:
    settings = StudySettings(args.k, 1, args.length, args.interval, args.seed, args.threads)
    study = run_crossed(data, settings, progress=True)
    if args.json:
        print_json({"data": data.summary(), "settings": settings} | to_plain(study))
    else:
        _show(study, data)
    if args.csv:
        write_records(args.csv, study.results)
    if args.plot:
        with figure_file(args.plot, (1.6 + 3.6 * len(args.k), 4.8)) as figure:
            _draw(figure, study, data)
    return 0


def _show(study: CrossedStudy, data: StudyData) -> None:
    print(printable(data.describe()))
    print(f"Information gain is in bits, and cannot exceed {study.ceiling:.2f}.\n")
    header = [
        "k",
        "features",
        "clustering",
        "clusters",
        "information gain",
        "test accuracy",
        "time",
    ]
    print_table(header, map(_cells, sorted(study.results, key=lambda row: row.k)))
    print("\n* The default of cluster_series.")
    print("HDBSCAN finds its own number of clusters, and more clusters gain more bits.")
    for name, reason in study.skipped.items():
        print(f"{name} is left out: {reason}")


def _cells(row: CrossedRow) -> list[object]:
    return [
        row.k,
        row.features,
        row.clustering + (" *" if (row.features, row.clustering) == DEFAULT else ""),
        row.clusters,
        f"{row.information_gain:.2f}",
        None if row.accuracy is None else f"{row.accuracy:.1%}",
        format_seconds(row.seconds),
    ]


def _draw(figure: Figure, study: CrossedStudy, data: StudyData) -> None:
    ks = sorted({row.k for row in study.results})
    features = list(dict.fromkeys(row.features for row in study.results))
    panels = figure.subplots(1, len(ks), sharey=True, squeeze=False)[0]
    for axes, k in zip(panels, ks, strict=True):
        _draw_panel(axes, [row for row in study.results if row.k == k], features, study.ceiling)
        axes.set_title(f"k = {k}")
    figure.suptitle(data.name, parse_math=False)
    figure.supxlabel(
        f"Information gain in bits (of {study.ceiling:.2f})\nabove test accuracy and time",
        fontsize=9,
    )


def _draw_panel(axes: Axes, rows: list[CrossedRow], features: list[str], ceiling: float) -> None:
    clusterings = list(dict.fromkeys(row.clustering for row in rows))
    shares = [[float("nan")] * len(clusterings) for _ in features]
    for row in rows:
        y, x = features.index(row.features), clusterings.index(row.clustering)
        shares[y][x] = row.information_gain / (ceiling or 1)
        colour = "white" if shares[y][x] > 0.55 else "black"
        found = "" if row.clusters == row.k else f" (k={row.clusters})"
        hits = "" if row.accuracy is None else f"{row.accuracy:.0%}, "
        axes.text(x, y, f"{row.information_gain:.2f}{found}", c=colour, ha="center", size=9)
        axes.text(x, y + 0.3, hits + format_seconds(row.seconds), c=colour, ha="center", size=7)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(clusterings)), clusterings)
    axes.set_yticks(range(len(features)), features)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
