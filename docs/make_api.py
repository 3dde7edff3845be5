"""Write api.md from the docstrings. Run ``python docs/make_api.py`` after adding a public name."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
MODULES = [
    "symid",
    "symid.adjustment",
    "symid.front_door",
    "symid.calculus",
    "symid.io",
    "symid.testing",
    "symid.estimation",
    "symid.fairness",
]

# Each topic's heading, its page, and the modules that define its names; the longest match wins.
TOPICS = [
    ("Graphs", "graphs.md", "graph"),
    ("CPDAGs, MAGs and PAGs", "partial-graphs.md", "graph.partial"),
    ("Reading and writing", "reading.md", "io"),
    ("Pictures and reports", "pictures.md", "render"),
    ("Separation", "separation.md", "criteria"),
    ("Graphs of several worlds", "worlds.md", "independence criteria.independence graph.networks"),
    ("Adjustment", "adjustment.md", "adjustment criteria.adjustment criteria.efficiency"),
    (
        "Front door and instruments",
        "front-door.md",
        "front_door criteria.front_door criteria.instruments",
    ),
    ("Identification", "identification.md", "identification"),
    (
        "Path-specific effects",
        "path-specific.md",
        "criteria.selection identification.effects",
    ),
    (
        "What would help, and sensitivity",
        "what-would-help.md",
        "identification.remedies models.linear.sensitivity estimation.sensitivity",
    ),
    ("Proofs", "proofs.md", "calculus"),
    ("Formulas", "formulas.md", "formula"),
    ("Tables and evaluation", "evaluation.md", "formula.table formula.evaluation"),
    ("Discrete models", "counterfactuals.md", "models"),
    ("Linear models", "linear.md", "models.linear"),
    ("Estimation", "estimation.md", "estimation"),
    (
        "Testing a graph",
        "testing-a-graph.md",
        "estimation.falsification identification.constraints",
    ),
    ("Fairness", "fairness.md", "fairness"),
    ("Testing", "testing.md", "testing"),
    ("Errors", None, "errors"),
]


def public_names() -> Iterator[tuple[str, Any]]:
    """Each name in the modules' ``__all__``, in full, with its object."""
    for module in map(import_module, MODULES):
        for name in sorted(module.__all__, key=lambda name: (name.casefold(), name)):
            yield f"{module.__name__}.{name}", getattr(module, name)


def topic(name: str, thing: Any) -> str:
    home = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", name)
    matches = [
        (len(module), heading)
        for heading, _, modules in TOPICS
        for module in modules.split()
        if f"{home}.".startswith(f"symid.{module}.")
    ]
    if not matches:
        raise LookupError(f"{name} is defined in {home}, which has no entry in TOPICS")
    return max(matches)[1]


def signature(thing: Any) -> str:
    """The parameters and their defaults, without annotations."""
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return ""
    if inspect.isclass(thing) and hasattr(thing, "__members__"):
        return ""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(thing).parameters.values()
    ]
    return re.sub(r"<function (\S+) at \w+>", r"\1", str(inspect.Signature(parameters)))


def summary(name: str, thing: Any) -> str:
    if not thing.__doc__:
        raise LookupError(f"{name} has no docstring")
    return " ".join(inspect.cleandoc(thing.__doc__).split("\n\n")[0].split()).replace("``", "`")


def page() -> str:
    rows = defaultdict(list)
    for name, thing in public_names():
        cells = f"`{name}{signature(thing)}`", summary(name, thing)
        row = " | ".join(cell.replace("|", r"\|") for cell in cells)
        rows[topic(name, thing)].append(f"| {row} |")
    lines = [
        "# API reference",
        "",
        "Every public name, by topic. `help(name)` has the parameters, a class's members and an",
        "example. `python docs/make_api.py` writes this page from the docstrings.",
    ]
    for heading, manual, _ in TOPICS:
        if rows[heading]:
            lines += ["", f"## {heading}", ""]
            lines += [f"In the manual: [{manual}]({manual}).", ""] if manual else []
            lines += ["| Name | Summary |", "|---|---|", *rows[heading]]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
