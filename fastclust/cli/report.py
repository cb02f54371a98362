"""A clustering as one HTML page that needs no other file, no script and no network."""

import base64
import html
from collections.abc import Iterable, Sequence
from importlib.resources import files
from string import Template

import numpy as np
import pandas as pd
lazy from sklearn.utils.extmath import randomized_svd

from fastclust import __version__
from fastclust._runtime.mapped import take_rows
from fastclust.choose_k import SILHOUETTE_ROWS, centred, labelled_rows, sample_rows
from fastclust.cli import charts
from fastclust.cli.assignments import Assignments
from fastclust.cli.output import printable
from fastclust.features.grid import resample
from fastclust.io.records import SeriesSet, Table

_MOST_CLUSTERS = 100
_MOST_CARDS = 36
_MOST_CLASSES = 30
_MOST_COLUMNS = 12
_MOST_CHANNELS = 3
_MEMBERS_DRAWN = 15
_MEMBERS_NAMED = 4
_POINTS_DRAWN = 5000


def render(found: Assignments, method: str, seed: int) -> str:
    data = found.data
    sections = {
        "Cluster sizes": _sizes(found),
        "Centres": _projection(found, data, seed) + _centre_table(found, data)
        if isinstance(data, Table)
        else _cards(found, data, seed),
        "Choice of k": _choice(found),
        "Clusters against labels": _against_labels(found),
    }
    scaled = ", standardized" * (found.clustering.scaling is not None)
    page = Template(files("fastclust.cli").joinpath("report.html").read_text(encoding="utf-8"))
    return page.substitute(
        name=_text(found.name),
        headline=_text(found.headline()),
        notes="".join(f"<li>{_text(line)}</li>" for line in found.notes),
        sections="\n".join(
            f"<section><h2>{title}</h2>\n{body}</section>"
            for title, body in sections.items()
            if body
        ),
        footer=_text(f"fastclust {__version__}; method {method}{scaled}; seed {seed}"),
    )


def _sizes(found: Assignments) -> str:
    sizes, rows = found.sizes, []
    for cluster in found.largest(_MOST_CLUSTERS):
        style = f"width:{sizes[cluster] / sizes.max():.1%};background:{charts.colour(cluster)}"
        firsts = np.flatnonzero(found.labels == cluster)[:_MEMBERS_NAMED]
        members = [found.data.row_ids[at] for at in firsts]
        rows.append(
            _cells([f"{sizes[cluster]:,}", f"{sizes[cluster] / sizes.sum():.1%}"], cluster)
            + f'<td class="bar"><div style="{style}"></div></td>'
            + f'<td class="words">{", ".join(_text(member, 40) for member in members)}</td>'
        )
    table = _table(["Cluster", found.noun.capitalize(), "Share", "", "First members"], rows)
    return table + _only(len(rows), len(sizes), "largest clusters")


def _projection(found: Assignments, table: Table, seed: int) -> str:
    rows = sample_rows(len(table.values), _POINTS_DRAWN, seed)
    both = np.vstack([take_rows(table.values, rows), found.clustering.centers]).astype(np.float64)
    names = [_short(name if table.named else f"column {name}", 40) for name in table.columns[:2]]
    if both.shape[1] == 1:
        both = np.column_stack([both, [*found.labels[rows], *range(len(found.sizes))]])
        names.append("cluster")
    elif both.shape[1] > 2:
        scaling = found.clustering.scaling
        both, shares = _principal_plane(both if scaling is None else scaling.apply(both), len(rows))
        names = [
            f"component {at} ({share:.0%} of the variance)" for at, share in enumerate(shares, 1)
        ]
    svg = charts.scatter(both[: len(rows)], found.labels[rows], both[len(rows) :], names)
    drawn = f"{len(rows):,} rows, drawn at random," if len(rows) < len(found.labels) else "The rows"
    plane = " on the first two principal components" * (len(table.columns) > 2)
    return _figure(svg, f"{drawn} and the centres{plane}.")


def _principal_plane(points: np.ndarray, n_fitted: int) -> tuple[np.ndarray, np.ndarray]:
    """All points on the plane that best fits the first ones, and each axis' share of variance."""
    points = centred(points)
    points -= points[:n_fitted].mean(axis=0)
    total = np.square(points[:n_fitted]).sum()
    if not total:
        return np.zeros((len(points), 2)), np.zeros(2)
    _, lengths, axes = randomized_svd(points[:n_fitted], 2, random_state=0)
    return points @ axes.T, np.square(lengths) / total


def _centre_table(found: Assignments, table: Table) -> str:
    columns = _most_telling(found, _MOST_COLUMNS)
    centers = found.clustering.centers[:, columns]
    rows = [_cells(map("{:.5g}".format, centers[c]), c) for c in found.largest(_MOST_CLUSTERS)]
    body = _table(["Cluster", *(table.columns[at] for at in columns)], rows)
    return body + _only(
        len(columns), len(table.columns), "columns in which the centres differ most"
    )


def _cards(found: Assignments, data: SeriesSet, seed: int) -> str:
    channels = _most_telling(found, _MOST_CHANNELS)
    centers = found.clustering.centers
    names = [_channel_name(found, data, channel) for channel in channels]
    drawn = {}
    for cluster in found.largest(_MOST_CARDS):
        members = np.flatnonzero(found.labels == cluster)
        if len(members):
            chosen = data.series[members[sample_rows(len(members), _MEMBERS_DRAWN, seed)]]
            on_grid = resample(chosen, centers.shape[1]).reshape(len(chosen), -1, centers.shape[1])
            drawn[cluster] = on_grid.transpose(0, 2, 1)[:, :, channels]
    frames = np.concatenate([*drawn.values(), centers[list(drawn)][:, :, channels]])
    limits = np.array([frames.min(axis=(0, 1)), frames.max(axis=(0, 1))])
    cards = [
        _figure(
            charts.curves(cluster, centers[cluster][:, channels], members, names, limits),
            f"Cluster {cluster}: {found.sizes[cluster]:,} {found.noun}",
        )
        for cluster, members in drawn.items()
    ]
    return (
        f"<p>Each centre, in black, over up to {_MEMBERS_DRAWN} of its members, all stretched to "
        f'one length.</p><div class="cards">{"".join(cards)}</div>'
        + _only(len(channels), centers.shape[2], "channels in which the centres differ most")
        + _only(len(cards), len(centers), "largest clusters")
    )


def _channel_name(found: Assignments, data: SeriesSet, channel: int) -> str:
    if data.channels:
        return _short(data.channels[channel], 16)
    if found.clustering.inputs.kind == "audio":
        return f"cepstrum c{channel}"
    return "value" if data.series.n_channels == 1 else f"channel {channel + 1}"


def _most_telling(found: Assignments, count: int) -> np.ndarray:
    """The columns or channels in which the centres lie furthest apart, in their own order."""
    centers, scaling = found.clustering.centers, found.clustering.scaling
    spread = centred(centers if scaling is None else scaling.apply(centers)).var(axis=0)
    spread = spread.reshape(-1, centers.shape[-1]).sum(axis=0)
    return np.sort(np.argsort(-spread, kind="stable")[:count])


def _choice(found: Assignments) -> str:
    k = len(found.sizes)
    if not found.candidates:
        return (
            f"<p>k = {k} was given. A range, such as <code>-k 2..20</code>, compares several.</p>"
        )
    caption = (
        f"k = {k} has the highest silhouette, measured on up to {SILHOUETTE_ROWS:,} {found.noun}. "
        "Near 1, clusters lie well apart; near 0, they overlap."
    )
    rows = [_cells(row) for row in found.candidate_rows()]
    return _figure(charts.choice_of_k(found.candidates, k), caption) + (
        f"<details><summary>Figures</summary>{_table(['k', 'Inertia', 'Silhouette', ''], rows)}"
        "</details>"
    )


def _against_labels(found: Assignments) -> str:
    truth, rows = found.data.labels, labelled_rows(found.data.labels)
    if truth is None or not len(rows):
        return ""
    codes, classes = pd.factorize(truth[rows], sort=True)
    shown = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:_MOST_CLASSES])
    clusters, lines = found.labels[rows], []
    for cluster in found.largest(_MOST_CLUSTERS):
        counts = np.bincount(codes[clusters == cluster], minlength=len(classes))
        shaded = (_shaded(count, int(counts.sum())) for count in counts[shown].tolist())
        lines.append(_cells([], cluster) + "".join(shaded))
    return f"<p>{_text(found.verdict())}</p>{_table(['Cluster', *classes[shown]], lines)}" + _only(
        len(shown), len(classes), "commonest labels"
    )


def _shaded(count: int, total: int) -> str:
    if not count:
        return '<td class="none">0</td>'
    return f'<td style="background:rgba(31,119,180,{0.6 * count / total:.2f})">{count:,}</td>'


def _short(value: object, limit: int) -> str:
    text = printable(str(value)).encode(errors="backslashreplace").decode()
    return text if len(text) <= limit else text[: limit - 1] + "…"


def _text(value: object, limit: int = 2000) -> str:
    """The one way by which users' text enters the page."""
    return html.escape(_short(value, limit))


def _cells(values: Iterable[object], cluster: int | None = None) -> str:
    cells = "".join(f"<td>{_text(value)}</td>" for value in values)
    if cluster is None:
        return cells
    return (
        f'<th scope="row"><i style="background:{charts.colour(cluster)}"></i>{cluster}</th>{cells}'
    )


def _table(header: Sequence[object], rows: Iterable[str]) -> str:
    head = "".join(f'<th scope="col">{_text(name, 80)}</th>' for name in header)
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    return f'<div class="scroll"><table><thead><tr>{head}</tr></thead>\n{body}</table></div>\n'


def _figure(svg: bytes, caption: str) -> str:
    source = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
    words = _text(caption)
    return f'<figure><img src="{source}" alt="{words}"><figcaption>{words}</figcaption></figure>\n'


def _only(shown: int, total: int, what: str) -> str:
    return f'<p class="aside">Shown: the {shown} {what}, of {total:,}.</p>' if shown < total else ""
