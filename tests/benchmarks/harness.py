"""Timing and reporting that the benchmarks share."""

import os
import platform
import re
import sys
from pathlib import Path
from time import process_time

import symid

CIFLY_RULES = """
EDGES --> <--
SETS X, Z
START <-- AT X
OUTPUT ...

--> | <-- | current in Z
... | ... | current not in Z
"""


def network(name):
    folder = os.environ.get("SYMID_CORPUS")
    if not folder:
        sys.exit("set SYMID_CORPUS to the folder that holds networks/*.dagitty")
    return symid.read(Path(folder, "networks", f"{name}.dagitty"))


def best_times(jobs, rounds=7, clock=process_time):
    """The least time of each job. They take turns, so that a busy spell slows them all alike.

    Every other round goes backward, since a job gains from one before it that read the same data.
    """
    times = dict.fromkeys(jobs, float("inf"))
    for turn in range(rounds):
        for name, job in list(jobs.items())[:: -1 if turn % 2 else 1]:
            start = clock()
            job()
            times[name] = min(times[name], clock() - start)
    return times


def print_machine():
    info = Path("/proc/cpuinfo")
    fields = dict(re.findall(r"(.+?)\t*: (.*)", info.read_text())) if info.exists() else {}
    processor = fields.get("model name") or platform.processor()
    if "cpu family" in fields:
        processor += f" (family {fields['cpu family']}, model {fields.get('model')})"
    print(f"{processor}, Python {platform.python_version()}\n")


def print_table(header, rows):
    """Print Markdown, ready for the manual."""
    for row in (header, ["---"] + ["---:"] * (len(header) - 1), *rows):
        print("| " + " | ".join(map(_cell, row)) + " |")
    print()


def _cell(value):
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
