"""Draw why the exact polynomial fails: ``python scripts/plot_runge.py OUT.png [DATA]``."""

import argparse

import numpy as np

import fastclust as fc
from fastclust.cli.output import figure_file
from fastclust.experiments.data import load_study_data


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("data", nargs="?", help="as for `fastclust study`")
    args = parser.parse_args()

    series = load_study_data(args.data).train.series
    samples = series[np.abs(series.lengths - 40).argmin()][:, 0]
    frames = np.arange(len(samples))
    fine = np.linspace(0, frames[-1], 40 * frames[-1] + 1)

    with figure_file(args.out, (7.5, 3.8)) as figure:
        axes = figure.subplots()
        for method, colour, label in (
            ("exact", "C3", "One exact polynomial"),
            ("rational", "C2", "Rational (the default)"),
        ):
            (curve,) = fc.stretch([samples], length=len(fine), interval=1, method=method)
            axes.plot(fine, curve, colour, linewidth=1.2, label=label)
        axes.plot(frames, samples, "k.", markersize=4, label="Samples")
        axes.set_yscale("symlog", linthresh=10, linscale=4)
        axes.set(xlabel="Frame", ylabel="Value (linear within ±10, then logarithmic)")
        axes.legend(loc="upper center", frameon=False)


if __name__ == "__main__":
    main()
