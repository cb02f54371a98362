"""Each row's cluster, as ``cluster`` and ``predict`` print and save it."""

import argparse
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastclust.cli.options import output_path
from fastclust.cli.output import note, plain_items, print_json, print_table, printable, write_csv

if TYPE_CHECKING:
    import numpy as np

    from fastclust.choose_k import Agreement, Candidate
    from fastclust.clustering import Clustering
    from fastclust.io.records import SeriesSet, Table

_NOUNS = {"table": "rows", "series": "series", "audio": "recordings"}
_MOST_LISTED = 50
_OTHER_FORMATS = (".xlsx", ".xls", ".parquet", ".npy", ".npz", ".json", ".gz", ".zip")


def add_out_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=_csv_path, metavar="FILE", help="write each id and its cluster, as CSV"
    )


def _csv_path(text: str) -> Path:
    if Path(text).suffix.lower() in _OTHER_FORMATS:
        raise argparse.ArgumentTypeError(f"{text} would hold plain CSV; name a .csv or .tsv file")
    return output_path(text)


@dataclass(frozen=True)
class Assignments:
    """Data, the clustering applied to it, and the cluster of each row or series."""

    name: str
    data: Table | SeriesSet
    clustering: Clustering
    labels: np.ndarray
    notes: list[str]
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def noun(self) -> str:
        return _NOUNS[self.clustering.inputs.kind]

    @cached_property
    def sizes(self) -> np.ndarray:
        import numpy as np

        from fastclust._runtime.mapped import row_blocks

        k = len(self.clustering.centers)
        counts = (np.bincount(block, minlength=k) for _, block in row_blocks(self.labels))
        return sum(counts, np.zeros(k, np.int64))

    @cached_property
    def agreement(self) -> Agreement | None:
        from fastclust.choose_k import agreement

        return agreement(self.data.labels, self.labels)

    def headline(self) -> str:
        k = len(self.sizes)
        return f"{len(self.labels):,} {self.noun} in {k:,} cluster{'s' * (k != 1)}"

    def verdict(self) -> str | None:
        if (scores := self.agreement) is None:
            return None
        part = f" of {scores.labelled:,} {self.noun}" * (scores.labelled < len(self.labels))
        return (
            f"Against the true labels{part}: information gain {scores.information_gain:.3f} of "
            f"{scores.entropy:.3f} bits, purity {scores.purity:.1%}."
        )

    def write(self, path: Path) -> None:
        rows = zip(plain_items(self.data.row_ids), plain_items(self.labels), strict=True)
        separator = "\t" if path.suffix.lower() == ".tsv" else ","
        write_csv(path, ["id", "cluster"], rows, delimiter=separator)
        note(f"Wrote {path}")

    def print_json(self, **extra: Any) -> None:
        from fastclust.clustering import columns_of

        for line in self.notes:
            note(line)
        scores = {} if self.agreement is None else self.agreement._asdict()
        facts = {"kind": self.clustering.inputs.kind, "columns": columns_of(self.data)}
        found = {"k": len(self.sizes), "sizes": self.sizes, **scores, "notes": self.notes}
        print_json(facts | extra | found, ids=self.data.row_ids, labels=self.labels)

    def print_text(self) -> None:
        for line in [f"{self.name}: {self.headline()}.", *self.notes]:
            print(printable(line))
        if self.candidates:
            print()
            print_table(["k", "inertia", "silhouette", ""], self.candidate_rows())
        print()
        shown = self.largest(_MOST_LISTED)
        print_table(
            ["cluster", self.noun, "share"],
            ([c, f"{self.sizes[c]:,}", f"{self.sizes[c] / len(self.labels):.1%}"] for c in shown),
        )
        if len(shown) < len(self.sizes):
            print(f"These are the {len(shown)} largest; --json lists all.")
        if verdict := self.verdict():
            print(f"\n{verdict}")

    def candidate_rows(self) -> list[list[Any]]:
        return [
            [
                k,
                f"{inertia:.6g}",
                f"{silhouette:.3f}".replace("nan", "-"),
                "chosen" * (k == len(self.sizes)),
            ]
            for k, inertia, silhouette in self.candidates
        ]

    def largest(self, count: int) -> list[int]:
        """The numbers of the largest clusters, in order."""
        return sorted((-self.sizes).argsort(kind="stable")[:count].tolist())
