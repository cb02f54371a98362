"""``fastclust bench restarts``: time per phase, memory and quality against the restart count."""

import argparse
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from fastclust.cli import bench
from fastclust.cli.options import positive_int
from fastclust.cli.output import format_seconds, note, print_table, printable
from fastclust.cli.reading import add_reading_arguments, reading_options
from fastclust.cli.scheduler import add_scheduler_argument
lazy from fastclust.experiments.data import is_arabic, load_rows, load_study_data
lazy from fastclust.experiments.restarts import COUNTS, PEER_BUDGET, RestartRow, bench_restarts
lazy from fastclust.features.stretch import stretch

_PHASES = ("seeding", "assignment", "update", "linkage", "refinement")
_OUTCOMES = ("worst", "median", "best", "consensus", "refined")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--restarts",
        type=positive_int,
        nargs="+",
        metavar="N",
        help="counts of restarts (default: 1 10 100 1000 10000)",
    )
    add("-k", "--k", type=positive_int, default=10, help="number of clusters (default: 10)")
    add("--init", default="k-means++", help="k-means++ (default) or random")
    add("--linkage", default="ward", help="ward (default), average, centroid, complete or single")
    add("--no-peer", action="store_true", help="leave out scikit-learn")
    add_scheduler_argument(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    X, data = _load(args)
    settings = {"k": args.k, "init": args.init, "linkage": args.linkage}
    rows = bench_restarts(
        X,
        args.restarts or COUNTS,
        **settings,
        peer_budget=0 if args.no_peer else PEER_BUDGET,
        seed=args.seed,
        n_threads=args.threads,
        progress=True,
        client=args.client,
    )
    title = "{name}: {rows:,}×{columns}, k={k}, {init} starts, {linkage} linkage"
    title = title.format(**data, **settings)
    return bench.report(
        args,
        {"data": data, "settings": settings, "results": rows},
        show=lambda: _show(rows, title),
        draw=lambda figure: _draw(figure, rows, title),
        size=(12, 3.9),
    )


def _load(args: argparse.Namespace) -> tuple[np.ndarray, dict[str, Any]]:
    """The rows to cluster: the paper's features of the sample or the digits, or a user's own."""
    if args.data is None:
        note("No DATA given: running on generated series.")
    if args.data is None or is_arabic(args.data):
        data = load_study_data(args.data)
        X, name = stretch(data.train.series, n_threads=args.threads), data.name
    else:
        X, name = load_rows(args.data, reading_options(args)), Path(args.data).name
    return X, {"name": name, "generated": args.data is None, "rows": len(X), "columns": X.shape[1]}


def _show(rows: list[RestartRow], title: str) -> None:
    print(printable(title), end="\n\n")
    peer = ["scikit-learn"] if rows[0].peer_seconds is not None else []
    print_table(["restarts", *_PHASES, "total", *peer], map(_time_cells, rows))
    if peer:
        print("scikit-learn does the first three phases only; ~ marks an extrapolated time.")
    print()
    header = ["restarts", "per second", "peak MB", "over 1 thread", "distances skipped", "pool"]
    print_table(header, map(_cost_cells, rows))
    lowest = _lowest(rows)
    print(f"\nInertia above the lowest found, {lowest:.7g}:")
    print_table(["restarts", "optima", *_OUTCOMES], (_quality_cells(row, lowest) for row in rows))


def _time_cells(row: RestartRow) -> list[object]:
    seconds = [*(getattr(row, f"{phase}_seconds") for phase in _PHASES), row.seconds]
    cells: list[object] = [row.restarts, *map(format_seconds, seconds)]
    if row.peer_seconds is not None:
        cells.append(format_seconds(row.peer_seconds) + " ~" * row.peer_extrapolated)
    return cells


def _cost_cells(row: RestartRow) -> list[object]:
    return [
        row.restarts,
        f"{row.restarts_per_second:,.1f}",
        f"{row.peak_memory_mb:.1f}",
        f"{row.thread_speedup:.2f}x",
        f"{row.skipped_share:.0%}",
        "reduced" if row.pool_reduced else "exact",
    ]


def _quality_cells(row: RestartRow, lowest: float) -> list[object]:
    excesses = (_excess(row, outcome, lowest) for outcome in _OUTCOMES)
    return [row.restarts, row.distinct_optima, *(f"{excess:.3f}%" for excess in excesses)]


def _lowest(rows: list[RestartRow]) -> float:
    return min(row.refined_inertia for row in rows)


def _excess(row: RestartRow, outcome: str, lowest: float) -> float:
    """The percentage by which one of a row's inertias lies above `lowest`."""
    inertia = getattr(row, f"{outcome}_inertia")
    if lowest == 0:
        return float("inf") if inertia else 0.0
    return 100 * (inertia / lowest - 1)


def _draw(figure: Figure, rows: list[RestartRow], title: str) -> None:
    time, quality, memory = figure.subplots(1, 3, width_ratios=[4, 4, 3])
    counts = [row.restarts for row in rows]
    _draw_time(time, rows)
    for outcome in _OUTCOMES[1:]:
        label = f"{outcome} restart" if outcome in ("median", "best") else outcome
        excesses = [_excess(row, outcome, _lowest(rows)) for row in rows]
        quality.plot(counts, excesses, "o-", markersize=4, label=label)
    quality.set_ylabel("Inertia above the lowest found (%)")
    quality.legend(fontsize=8, frameon=False)
    memory.plot(counts, [row.peak_memory_mb for row in rows], "ko-", markersize=4)
    memory.set_ylabel("Peak memory beyond the data (MB)")
    memory.set_ylim(bottom=0)
    for axes in (time, quality, memory):
        axes.set(xscale="log", xlabel="Restarts")
        axes.grid(alpha=0.3)
    figure.suptitle(title, parse_math=False)


def _draw_time(axes: Axes, rows: list[RestartRow]) -> None:
    counts = [row.restarts for row in rows]
    if rows[0].peer_seconds is not None:
        measured = [not row.peer_extrapolated for row in rows]
        label = "scikit-learn" if all(measured) else "scikit-learn (no marker: extrapolated)"
        seconds = [row.peer_seconds or 0.0 for row in rows]
        axes.plot(counts, seconds, "s:", color="grey", markevery=measured, label=label)
    axes.plot(counts, [row.seconds for row in rows], "ko-", markersize=4, label="total")
    for phase in _PHASES:
        seconds = [getattr(row, f"{phase}_seconds") for row in rows]
        axes.plot(counts, seconds, ".-", linewidth=1, label=phase)
    axes.set(yscale="log", ylabel="Seconds")
    axes.legend(fontsize=8, frameon=False)
