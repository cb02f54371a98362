"""``fastclust bench peers``: K-means side by side with every other library that is installed."""

from __future__ import annotations  # or else fields would load their lazy types

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

lazy import numpy as np
lazy from matplotlib.figure import Figure

from fastclust.cli import bench
from fastclust.cli.options import positive_int
from fastclust.cli.output import format_seconds, print_table, printable
from fastclust.cli.reading import add_reading_arguments, reading_options
lazy from fastclust._runtime.checks import check_choice
lazy from fastclust.experiments import workloads
lazy from fastclust.experiments.data import is_arabic, load_rows, load_study_data
lazy from fastclust.experiments.libraries import LIBRARIES, OURS
lazy from fastclust.experiments.peers import PeerRow, bench_peers
lazy from fastclust.experiments.workloads import Workload


class _Plan(NamedTuple):
    """The workloads, where their rows come from, and the name of the real data, if any."""

    workloads: list[Workload]
    rows_of: Callable[[Workload], np.ndarray]
    real: str | None = None

    def source(self, workload: Workload) -> str:
        if workload.data not in ("features", "frames", "given"):
            return f"generated: {workload.data}"
        return self.real or "generated stand-in for the Arabic digits"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choose = parser.add_mutually_exclusive_group().add_argument
    choose(
        "--full",
        action="store_true",
        help="run the whole table, as is done for the Arabic digits; it takes minutes "
        "(default without DATA: two small rows)",
    )
    choose("--random", type=positive_int, metavar="N", help="run N randomly drawn shapes")
    add = parser.add_argument
    add("--only", nargs="+", metavar="NAME", help="run only these workloads, such as wide")
    add("--peers", nargs="+", metavar="NAME", help="compare only with these, such as faiss")
    add("-k", "--k", type=positive_int, help="number of clusters for your own data (default: 10)")
    add("--restarts", type=positive_int, help="restarts for your own data (default: 1)")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    plan = _plan(args)
    workloads = _chosen(plan.workloads, args.only)
    rows = bench_peers(
        workloads,
        plan.rows_of,
        peers=args.peers,
        seed=args.seed,
        n_threads=args.threads,
        progress=True,
    )
    used = {row.library for row in rows}
    titles = {work.name: f"{work.describe()} ({plan.source(work)})" for work in workloads}
    document: dict[str, Any] = {
        "data": {"name": plan.real or "generated", "generated": plan.real is None},
        "workloads": titles,
        "results": rows,
        "caveats": {
            name: it.caveat for name, it in LIBRARIES.items() if name in used and it.caveat
        },
        "not_installed": [name for name, it in LIBRARIES.items() if not it.is_installed()],
    }
    return bench.report(
        args,
        document,
        show=lambda: _show(rows, titles, document["caveats"], document["not_installed"]),
        draw=lambda figure: _draw(figure, rows, workloads),
        size=(9, min(1.8 + 0.5 * len(workloads), 100)),
    )


def _plan(args: argparse.Namespace) -> _Plan:
    if args.random and args.data is not None:
        raise ValueError("--random generates its own data; leave out DATA")
    if args.data is not None and not is_arabic(args.data):
        X = load_rows(args.data, reading_options(args))
        own = workloads.workloads_for(X, args.k or 10, args.restarts or 1)
        return _Plan(own, lambda _: X, Path(args.data).name)
    if args.k or args.restarts:
        raise ValueError("-k and --restarts apply to your own DATA; the table's rows are fixed")
    if args.data is not None:
        data = load_study_data(args.data, min_length=1, max_length=2**31)
        return _Plan(
            list(workloads.TABLE),
            lambda work: workloads.make_rows(work, args.seed, data.train.series),
            data.name,
        )
    if args.random:
        chosen = list(workloads.random_workloads(args.random, args.seed))
    elif args.only:
        chosen = [*workloads.TABLE, *workloads.QUICK]
    else:
        chosen = list(workloads.TABLE if args.full else workloads.QUICK)
    return _Plan(chosen, lambda work: workloads.make_rows(work, args.seed))


def _chosen(workloads: list[Workload], names: list[str] | None) -> list[Workload]:
    for name in names or ():
        check_choice(name, "--only", [work.name for work in workloads])
    return [work for work in workloads if not names or work.name in names]


def _show(rows: list[PeerRow], titles: dict[str, str], caveats: dict, missing: list) -> None:
    header = ["library", "time", "ratio", "iterations", "inertia", "peak MB", "in call"]
    for name, title in titles.items():
        ours, *peers = (row for row in rows if row.workload == name)
        print(printable(f"{name}: {title}"))
        print_table(header, map(_cells, [ours, *peers]))
        for row in peers:
            if row.error:
                print(printable(f"{row.library}: {row.error}"))
        if ours.compile_seconds:
            print(f"Compiling, once only and not counted: {format_seconds(ours.compile_seconds)}")
        print()
    if len(titles) > 1:
        _show_closest(rows)
    print("Ratio is a library's time over fastclust's: above 1, fastclust is faster.")
    print("Peak MB is the whole process; the next column is the part added during the call.")
    for library, caveat in caveats.items():
        print(f"{library}: {caveat}.")
    if missing:
        extras = sorted({LIBRARIES[name].extra for name in missing})
        remedy = f'pip install ".[{",".join(extras)}]"'
        print(f"Not installed: {', '.join(missing)}. In a clone: {remedy}")


def _show_closest(rows: list[PeerRow]) -> None:
    """Each workload's fastest peer, with the closest contest first."""
    shares = {row.workload: f"{row.share_of_limit:.0%}" for row in rows if row.library == OURS}
    closest: dict[str, list[str]] = {}
    for row in sorted(rows, key=lambda row: row.ratio or 0):
        if row.ratio and row.library != OURS:
            cells = [row.workload, row.library, f"{row.ratio:.2f}x", shares[row.workload]]
            closest.setdefault(row.workload, cells)
    print_table(["workload", "fastest peer", "ratio", "of the limit"], closest.values())
    print("The limit is this machine's speed at measuring every distance, or reading every row.")
    print()


def _cells(row: PeerRow) -> list[object]:
    figures = [
        (row.ratio, "{:.2f}x"),
        (row.n_iter, "{}"),
        (row.inertia, "{:.6e}"),
        (row.peak_memory_mb, "{:.0f}"),
        (row.extra_memory_mb, "{:.0f}"),
    ]
    time = None if row.seconds is None else format_seconds(row.seconds)
    return [row.library, time, *(None if x is None else form.format(x) for x, form in figures)]


def _draw(figure: Figure, rows: list[PeerRow], workloads: list[Workload]) -> None:
    axes = figure.subplots()
    place = {work.name: number for number, work in enumerate(workloads)}
    for number, (library, marker) in enumerate(zip(LIBRARIES, "|osD^v", strict=True)):
        own = {row.workload: row.ratio for row in rows if row.library == library and row.ratio}
        if own and library != OURS:
            heights = [place[name] + 0.1 * (number - 3) for name in own]
            label = library if LIBRARIES[library].exact else f"{library} (approximate)"
            axes.plot(list(own.values()), heights, f"C{number}{marker}", label=label)
    axes.axvline(1, color="C0", label=OURS)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(place)), [f"{w.name}\n{w.describe()}" for w in workloads], size=8)
    axes.set(ylim=(len(place) - 0.5, -0.5), xlabel="Time relative to fastclust (right is slower)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
