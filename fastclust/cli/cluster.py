"""``fastclust cluster``: what groups are in this file?"""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from fastclust._runtime.files import atomic_write
from fastclust.cli import inputs
from fastclust.cli.assignments import Assignments, add_out_argument
from fastclust.cli.options import output_path
from fastclust.cli.output import note, to_plain
from fastclust.cli.reading import add_reading_arguments, reading_options
from fastclust.cli.scheduler import add_scheduler_argument
lazy from fastclust._runtime.mapped import take_rows
lazy from fastclust.choose_k import centred, choose_k, sample_rows
lazy from fastclust.cli.report import render
lazy from fastclust.clustering import Fitter, Inputs
lazy from fastclust.io.names import near_duplicates
lazy from fastclust.io.records import SeriesSet, Table
lazy from fastclust.recognition.frontend import FrontEnd

MAX_CANDIDATES = 1000
_SCALE_SAMPLE_VALUES = 200_000
_DOMINANT_SHARE = 0.99


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="FILE", help="a table, a file of series or a folder of audio")
    add(
        "-k",
        type=cluster_counts,
        default="2..10",
        help="the number of clusters, or a range such as 2..20 or a list such as 4,8,16 "
        "to compare and choose from (default: 2..10)",
    )
    add(
        "--method",
        help="for a table: hierarchical (default) or kmeans; for series and audio: dtw-spectral "
        "(default), dtw-kmeans, dtw-ward, dtw-hdbscan, or one of those without dtw-",
    )
    add(
        "--standardize",
        action="store_true",
        help="give every column or channel mean 0 and standard deviation 1 first",
    )
    add_out_argument(parser)
    add("--model", type=output_path, metavar="FILE", help="save the clustering, for predict")
    add("--report", type=output_path, metavar="FILE", help="write a self-contained HTML page")
    add_scheduler_argument(parser)
    add_reading_arguments(parser)


def cluster_counts(text: str) -> Sequence[int]:
    """``5``, ``2..20`` or ``4,8,16``."""
    counts: Sequence[int] = []
    if span := re.fullmatch(r"(\d{1,9})(?:\.\.|-|:)(\d{1,9})", text):
        counts = range(int(span[1]), int(span[2]) + 1)
    elif re.fullmatch(r"\d{1,9}(,\d{1,9})*", text):
        counts = sorted(set(map(int, text.split(","))))
    if not counts or counts[0] < 1 or len(counts) > MAX_CANDIDATES:
        raise argparse.ArgumentTypeError(
            f"must be a count of at least 1, or up to {MAX_CANDIDATES:,} of them as 2..20 or "
            f"4,8,16, not {text!r}"
        )
    return counts


def run(args: argparse.Namespace) -> int:
    outputs = {"--out": args.out, "--model": args.model, "--report": args.report}
    inputs.refuse_overwriting(args.data, outputs)
    data, described = _read(args)

    fitter = Fitter(
        data,
        method=args.method,
        standardize=args.standardize,
        random_state=args.seed,
        inputs=described,
        progress=True,
        client=args.client,
    )
    notes = [*data.notes, *_advice(data, args.standardize)]
    ks = _feasible(args.k, len(data.row_ids), notes)
    fit, candidates = choose_k(fitter, ks) if len(ks) > 1 else (fitter.fit(ks[0]), [])
    name = args.data.resolve().name if args.data.is_dir() else args.data.name
    found = Assignments(name, data, fit.clustering, fit.labels, notes, candidates)

    _save(found, fitter.method, args)
    if args.json:
        found.print_json(method=fitter.method, inertia=fit.inertia, candidates=candidates)
    else:
        found.print_text()
    return 0


def _read(args: argparse.Namespace) -> tuple[Table | SeriesSet, Inputs]:
    if not inputs.is_audio(args.data):
        data = inputs.read_file(args)
        return data, Inputs.of(data, reading_options(args))
    described = Inputs("audio", None, front_end=to_plain(FrontEnd()))
    return inputs.read_recordings(args, FrontEnd()), described


def _feasible(ks: Sequence[int], n_items: int, notes: list[str]) -> list[int]:
    if ks[0] > n_items:
        raise ValueError(f"-k {ks[0]} is more than the {n_items:,} rows or series to cluster")
    if len(ks) == 1 or ks[-1] < n_items:
        return list(ks)
    kept = [k for k in ks if k < n_items] or [ks[0]]
    notes.append(f"With {n_items} items to cluster, k stops at {kept[-1]}.")
    return kept


def _advice(data: Table | SeriesSet, standardize: bool) -> list[str]:
    """What the user should know about the labels and the scales of a table."""
    notes = []
    if data.labels is not None and data.labels.dtype.kind == "f":
        notes.append("The labels are regression targets, so the clusters are not scored.")
    if isinstance(data, Table):
        notes += near_duplicates(data.labels)
        rows = sample_rows(len(data.values), 20 + _SCALE_SAMPLE_VALUES // len(data.columns), 0)
        spread = centred(take_rows(data.values, rows)).var(axis=0)
        if not standardize and len(spread) > 1 and spread.max() > _DOMINANT_SHARE * spread.sum():
            notes.append(
                f"Column {data.columns[spread.argmax()]} holds over {_DOMINANT_SHARE:.0%} of the "
                "variance; --standardize gives the others equal weight."
            )
    return notes


def _save(found: Assignments, method: str, args: argparse.Namespace) -> None:
    if args.out:
        found.write(args.out)
    if args.model:
        found.clustering.save(args.model)
        note(f"Wrote {args.model}")
    if args.report:
        with atomic_write(args.report) as file:
            file.write(render(found, method, args.seed).encode(errors="backslashreplace"))
        note(f"Wrote {args.report}")
