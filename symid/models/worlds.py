"""What a potential outcome depends on, in a model of any kind."""

from collections.abc import Iterable, Mapping
from typing import Any

from symid.graph.potentials import Potential, Variable


def settled(variable: Variable) -> Any:
    """The state that a variable is set to, or the potential outcome whose equation it follows."""
    return _setting(Potential(variable) if isinstance(variable, str) else variable)


def _setting(value: Any) -> Any:
    while isinstance(value, Potential) and value.variable in value.do:
        value = value.do[value.variable]
    return value


def unrolled(
    variables: Iterable[Variable], parents: Mapping[str, Iterable[str]]
) -> dict[Potential, list[Any]]:
    """Each potential outcome that the variables need, with the `settled` value of each parent.

    The nodes come in the order of `parents`, which must have causes first. Potential outcomes of
    one node share its noise.

    Examples
    --------
    >>> unrolled([Potential("Y", {"X": 1})], {"X": [], "C": [], "Y": ["C", "X"]})
    {C[X=1]: [], Y[X=1]: [C[X=1], 1]}
    """
    by_node: dict[str, dict[Potential, list[Any]]] = {node: {} for node in parents}
    pending = list(map(settled, variables))
    while pending:
        own = pending.pop()
        if isinstance(own, Potential) and own not in by_node[own.variable]:
            do = own.do
            inputs = [
                _setting(do[u]) if u in do else Potential(u, do) for u in parents[own.variable]
            ]
            by_node[own.variable][own] = inputs
            pending += inputs
    return {own: inputs for copies in by_node.values() for own, inputs in copies.items()}
