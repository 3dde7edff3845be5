"""Hypothesis strategies for classes of graphs. Each shrinks as the diagram that it comes from."""

from typing import Any

from symid.arguments import flag
from symid.graph import Graph
from symid.graph.partial import PartialGraph
from symid.testing.choices import Choices, Planner, SearchStrategy
from symid.testing.graphs import admgs, dags


def cpdags(*, knowledge: bool = False, **options: Any) -> SearchStrategy[PartialGraph]:
    """CPDAGs, which with `knowledge` may have more arrows. The options are those of `dags`.

    Examples
    --------
    >>> from hypothesis import find
    >>> find(cpdags(), lambda graph: bool(graph.edges))
    PartialGraph('pdag { A -- B }')
    """
    diagrams, has_knowledge = dags(**options), flag("knowledge", knowledge)

    def build(choices: Choices) -> PartialGraph:
        dag: Graph = choices.draw(diagrams)
        edges = dag.directed if has_knowledge else ()
        return dag.cpdag().orient([e for e in edges if choices.flag(choices.rng.random() < 0.25)])

    return Planner("cpdags", build).strategy()


def mags(**options: Any) -> SearchStrategy[PartialGraph]:
    """Maximal ancestral graphs without selection. The options are those of `admgs`."""
    diagrams = admgs(**options)
    return Planner("mags", lambda choices: choices.draw(diagrams).mag()).strategy()


def pags(**options: Any) -> SearchStrategy[PartialGraph]:
    """Partial ancestral graphs without selection. The options are those of `admgs`."""
    diagrams = admgs(**options)
    return Planner("pags", lambda choices: choices.draw(diagrams).pag()).strategy()
