"""Hypothesis strategies for structural models."""

from typing import Any

from symid.arguments import flag, whole_number
from symid.errors import SymidError
from symid.graph import Graph
from symid.models import DiscreteSCM, FunctionalSCM, LinearSCM
from symid.testing.cases import GraphSource, draw_graph, graph_source
from symid.testing.choices import Choices, Planner, SearchStrategy
from symid.testing.graphs import admgs

_SEEDS = 2**16


def discrete_models(
    graph: GraphSource = None,
    *,
    max_states: int = 2,
    exact: bool = False,
    explicit_noise: bool = False,
    noise_states: int | None = None,
) -> SearchStrategy[DiscreteSCM]:
    """Discrete models with strictly positive tables. A failure prints the call that makes one.

    Parameters
    ----------
    graph : Graph or strategy, optional
        The default is ``admgs(max_nodes=6)``, since tables grow exponentially with parents.
    max_states : int
        Each node has from 2 to this many states.
    exact : bool
        Tables of fractions.
    explicit_noise : bool
        Give a `FunctionalSCM`, which determines every counterfactual.
    noise_states : int, optional
        With `explicit_noise`, the states of each node's noise: at least `max_states`.

    Examples
    --------
    >>> from symid.testing import examples
    >>> examples(discrete_models(Graph("X -> Y")), 1)[0].joint().shape
    (2, 2)
    """
    source = admgs(max_nodes=6) if graph is None else graph_source(graph)
    extra = whole_number("max_states", max_states, 2, 10**6) - 2
    fixed: dict[str, Any] = {"exact": True} if flag("exact", exact) else {}
    explicit_noise = flag("explicit_noise", explicit_noise)
    if noise_states is not None:
        if not explicit_noise:
            raise SymidError("noise_states needs explicit_noise=True")
        fixed["noise_states"] = whole_number("noise_states", noise_states, max_states)

    def build(choices: Choices) -> DiscreteSCM:
        drawn = draw_graph(choices, source)
        options = dict(fixed)
        more = {
            node: choices.number(choices.rng.randint(0, extra), extra)
            for node in drawn.topological_order
        }
        if any(more.values()):
            options["states"] = {node: 2 + count for node, count in more.items() if count}
        return _model(choices, FunctionalSCM if explicit_noise else DiscreteSCM, drawn, options)

    return Planner("discrete_models", build).strategy()


def linear_models(graph: GraphSource = None) -> SearchStrategy[LinearSCM]:
    """Numeric linear models, by default on ``admgs()``. A failure prints the call that makes one.

    Examples
    --------
    >>> from symid.testing import examples
    >>> examples(linear_models(Graph("X -> Y")), 1)[0].total_effect("X", "Y").is_number
    True
    """
    source = graph_source(graph)
    return Planner(
        "linear_models", lambda choices: _model(choices, LinearSCM, draw_graph(choices, source), {})
    ).strategy()


def _model(choices: Choices, kind: Any, graph: Graph, options: dict[str, Any]) -> Any:
    options = {"seed": choices.number(choices.rng.randint(0, _SEEDS), _SEEDS), **options}
    written = ", ".join(f"{name}={value!r}" for name, value in options.items())
    choices.note(lambda: f"Model: {kind.__name__}.random({graph!r}, {written})")
    return kind.random(graph, **options)
