"""Coverage of linear fits on awkward studies, at default settings.

Run as ``python -m tests.benchmarks.linear_fits [STUDIES [FIRST_SEED]]``, where STUDIES is the
number for each family and design. The methods were tuned on seeds below 1,000.
"""

import sys

import numpy as np
import pandas as pd

from symid import Graph, LinearSCM, SymidError
from tests.benchmarks.harness import print_table
from tests.studies.linear import DESIGNS, FAMILIES, LinearStudy, designs_of


def outcomes(study):
    """A row for each question. A refusal counts as an interval that misses."""
    family, design, _ = study.name
    try:
        fitted = LinearSCM(Graph(study.graph_text)).fit(study.frame())
    except SymidError:
        fitted = None
    for paths, truth in study.questions:
        row = {"family": family, "instrumented": bool(DESIGNS[design][1])}
        row |= {"refused": fitted is None, "covers": False}
        if fitted is not None:
            found = fitted.path_effect(paths)
            low, high = found.interval
            test = found.overidentification
            row |= {
                "covers": low <= truth <= high,
                "unbounded": float(np.isinf(high - low)),
                "rejected": float(test.rejected) if test else np.nan,
            }
        yield row


def run(count, first):
    studies = (
        LinearStudy(family, design, seed)
        for family in FAMILIES
        for design in designs_of(family)
        for seed in range(first, first + count)
    )
    return pd.DataFrame([row for study in studies for row in outcomes(study)])


def summary(name, rows):
    covers = rows.covers, rows.covers[~rows.instrumented], rows.covers[rows.instrumented]
    shares = (column.mean() for column in (*covers, rows.unbounded, rows.rejected, rows.refused))
    return [name, f"{len(rows):,}", *("" if np.isnan(s) else f"{s:.1%}" for s in shares)]


def main(count=60, first=100_000):
    rows = run(count, first)
    header = ["Family", "Intervals", "Cover", "Without instruments", "With instruments"]
    header += ["Unbounded", "Valid instruments rejected", "Refused"]
    table = [summary(name, own) for name, own in rows.groupby("family", sort=False)]
    print_table(header, [*table, summary("all", rows)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
