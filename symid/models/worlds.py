"""What a potential outcome depends on, in a model of any kind.

A *world* is a `Potential` of no variable, which only holds settings. A *copy* is a pair of a node
and a world that does not set it. All the copies of a node share its noise.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from symid.graph.potentials import Potential, Variable

_ACTUAL = Potential("")


def world_of(do: Mapping[str, Any]) -> Potential:
    return Potential("", do)


def settled(variable: Variable, world: Potential = _ACTUAL) -> Any:
    """The state that a variable is set to, or else its copy. A name is read in `world`."""
    if isinstance(variable, str) and variable not in world.do:
        return variable, world
    value = world.do[variable] if isinstance(variable, str) else variable
    while isinstance(value, Potential) and value.variable in value.do:
        value = value.do[value.variable]
    return (value.variable, world_of(value.do)) if isinstance(value, Potential) else value


def is_copy(value: Any) -> bool:
    """Whether a `settled` value is a copy; a state must not be a tuple."""
    return isinstance(value, tuple)


def unrolled(
    values: Iterable[Any], parents: Mapping[str, Iterable[str]]
) -> dict[tuple[str, Potential], list[Any]]:
    """Each copy that some `settled` values need, with the settled value of each of its parents.

    The nodes come in the order of `parents`, which must have causes first.
    """
    by_node: dict[str, dict[Potential, list[Any]]] = {node: {} for node in parents}
    pending = list(filter(is_copy, values))
    while pending:
        node, world = pending.pop()
        if world not in by_node[node]:
            by_node[node][world] = inputs = [settled(cause, world) for cause in parents[node]]
            pending += filter(is_copy, inputs)
    return {(node, world): own for node in by_node for world, own in by_node[node].items()}
