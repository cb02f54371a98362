"""The pictures of the report, each as an SVG document. Users' text is never read as markup."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fastclust.choose_k import Candidate

_PALETTE = [
    matplotlib.colors.to_hex(colour)
    for shade in (0, 1)
    for colour in matplotlib.colormaps["tab20"](range(shade, 20, 2))
]
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "fastclust",
    "text.parse_math": False,
    "text.usetex": False,
}
_MOST_NUMBERED = 50


def colour(cluster: int) -> str:
    return _PALETTE[cluster % len(_PALETTE)]


def choice_of_k(candidates: Sequence[Candidate], chosen: int) -> bytes:
    ks, inertias, silhouettes = zip(*candidates, strict=True)
    with _drawing(8, 2.6) as (figure, svg):
        panels = {"inertia": inertias, "silhouette": silhouettes}
        for axes, (name, values) in zip(figure.subplots(1, 2), panels.items(), strict=True):
            axes.plot(ks, values, "o-", color="#34495e", markersize=4)
            axes.axvline(chosen, color="#c0392b", linestyle=":", linewidth=1.2)
            axes.set(xlabel="k", ylabel=name)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return svg.getvalue()


def scatter(
    points: np.ndarray, labels: np.ndarray, centers: np.ndarray, names: Sequence[str]
) -> bytes:
    """Points (n, 2) in their clusters' colours, under the numbered centres."""
    with _drawing(8, 5.2) as (figure, svg):
        axes = figure.subplots()
        colours = [colour(label) for label in labels]
        size = np.clip(12_000 / len(points), 5, 28)
        axes.scatter(
            points[:, 0], points[:, 1], c=colours, s=size, alpha=0.6, linewidths=0, rasterized=True
        )
        numbered = len(centers) <= _MOST_NUMBERED
        axes.scatter(
            centers[:, 0],
            centers[:, 1],
            s=200 if numbered else 8,
            c="#ffffffb0",
            edgecolors="black",
            linewidths=0.8,
        )
        for cluster, place in enumerate(centers if numbered else []):
            axes.text(
                place[0], place[1], str(cluster), ha="center", va="center_baseline", fontsize=8
            )
        axes.set(xlabel=names[0], ylabel=names[1])
    return svg.getvalue()


def curves(
    cluster: int, center: np.ndarray, members: np.ndarray, names: Sequence[str], limits: np.ndarray
) -> bytes:
    """A centre (points, channels) over members (n, points, channels), a panel per channel."""
    progress = np.linspace(0, 100, len(center)) if len(center) > 1 else np.array([50.0])
    with _drawing(3.2, max(2.3, 0.75 + 1.05 * len(names))) as (figure, svg):
        panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
        for channel, axes in enumerate(panels):
            lines = [np.column_stack([progress, member[:, channel]]) for member in members]
            axes.add_collection(
                LineCollection(lines, colors=colour(cluster), alpha=0.45, linewidths=0.8)
            )
            marker = "o" if len(center) == 1 else ""
            axes.plot(progress, center[:, channel], color="#111111", linewidth=1.8, marker=marker)
            axes.update_datalim([(0, limits[0, channel]), (100, limits[1, channel])])
            axes.autoscale_view()
            axes.set_ylabel(names[channel])
        panels[-1].set(xlabel="% of its length", xlim=(0, 100))
    return svg.getvalue()


@contextmanager
def _drawing(width: float, height: float) -> Iterator[tuple[Figure, io.BytesIO]]:
    """A figure, and the buffer that holds its SVG once the block ends."""
    # The browser sets the text, so a glyph that matplotlib's font lacks does no harm.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, svg = Figure(figsize=(width, height), layout="constrained"), io.BytesIO()
        yield figure, svg
        figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
