"""How often an audit's intervals cover, on the awkward studies that have a mediator.

Run as ``python -m tests.benchmarks.audits [--seeds N] [--first-seed N]``. The direct path is
unfair. Seeds below 1,000 are for trying changes out.
"""

import argparse
import warnings

import numpy as np

from symid import Graph
from symid.errors import PositivityError
from symid.estimation import OverlapWarning
from symid.fairness import audit
from tests.benchmarks.harness import print_table
from tests.studies.generator import FAMILIES, NO_OVERLAP, Study


def covered(study):
    """Whether the intervals of the unfair and the fair part cover; nothing if it is refused."""
    try:
        with warnings.catch_warnings(action="ignore", category=OverlapWarning):
            found = audit(Graph(study.graph_text), study.frame(), unfair="X -> Y")
    except PositivityError:
        return []
    direct = study.direct_effect
    parts = (found.unfair, direct), (found.fair, study.effect - direct)
    return [part.interval[0] <= true <= part.interval[1] for part, true in parts]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=320_000)
    options = parser.parse_args()
    seeds, rows = range(options.first_seed, options.first_seed + options.seeds), []
    for family in (*FAMILIES, NO_OVERLAP):
        runs = [covered(Study(family, "mediation", seed)) for seed in seeds]
        hits = np.concatenate(runs)
        rows.append([family, runs.count([]), f"{hits.sum():.0f} of {len(hits)}"])
    print_table(["family", "refused", "intervals that cover"], rows)


if __name__ == "__main__":
    main()
