"""Learned policies against known constrained optima, judged by the true outcome model.

Run as ``python -m tests.benchmarks.fair_policy [--seeds N] [--rows N ...] [--plot FILE]``.
Seeds below 1,000 are for trying changes out.
"""

import argparse
import time

import numpy as np

from symid.fairness import FairPolicy
from tests.fairness.policy_problems import PROBLEMS, Dose


def learn(problem, rows, seed):
    roles = {"sensitive": "A", "action": "D", "outcome": "Y"}
    policy = FairPolicy(**roles, **problem.settings, progress=False)
    return policy.fit(problem.log(rows, seed))


def measure(problem, rows, seeds):
    epsilon, started = problem.settings["epsilon"], time.process_time()
    gains, disparities = np.array([problem.truth(learn(problem, rows, s)) for s in seeds]).T
    shares = gains / problem.best_gain(epsilon)
    print(
        f"| {type(problem).__name__} | {rows:,} | {(disparities <= epsilon).sum()} of {len(seeds)} "
        f"| {np.sqrt(disparities.max() / epsilon):.2f} | {shares.mean():.1%} | {shares.min():.1%} "
        f"| {(time.process_time() - started) / len(seeds):.0f} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=100_000)
    parser.add_argument("--rows", type=int, nargs="*", default=[20_000])
    parser.add_argument("--problems", nargs="*", choices=PROBLEMS, default=PROBLEMS)
    parser.add_argument("--plot", help="save the frontier of the problem Dose to this file")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("| problem | rows | met | worst gap / bound | mean gain | worst gain | CPU s a fit |")
    for rows in options.rows:
        for name in options.problems:
            measure(PROBLEMS[name](), rows, seeds)
    if options.plot:
        frontier = learn(Dose(), 20_000, options.first_seed).frontier()
        print(frontier)
        frontier.plot().figure.savefig(options.plot, dpi=90)


if __name__ == "__main__":
    main()
