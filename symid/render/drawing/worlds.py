"""What a graph of worlds adds to a picture: subscripts, constants and split nodes."""

from dataclasses import replace

from symid.graph import Graph
from symid.graph.networks import Fixed, WorldGraph, unused_name
from symid.graph.notation import (
    AnyState,
    setting_latex,
    setting_text,
    subscripted,
    variable_latex,
    variable_text,
)
from symid.graph.potentials import Potential, node_of
from symid.latex_names import name_to_latex
from symid.render.drawing.placement import Centres, place
from symid.render.drawing.shapes import INK, WHITE, Measure, Node, Split, half_size, printable


def place_worlds(
    graph: WorldGraph, plain: dict[str, Node], measure: Measure
) -> tuple[Graph, dict[str, Node], Centres, list[Split]]:
    """The graph with its constants as nodes; how each node looks and where; and the splits."""
    nodes = {name: _labelled(graph, name, node, measure) for name, node in plain.items()}
    taken = set(nodes)
    constants = {unused_name(setting_text(*own[:2]), taken): own for own in graph.fixed}
    copies = {node_of(v): name for name, v in graph.variables.items() if graph.is_single_world}
    # In a single world, a constant is the right half of its node.
    left_of = {name: copies[own.node] for name, own in constants.items() if own.node in copies}
    nodes |= {name: _constant(own, measure) for name, own in constants.items()}

    wholes = {name: node for name, node in nodes.items() if name not in left_of}
    for right, left in left_of.items():
        height = max(nodes[left].half.imag, nodes[right].half.imag, 11)
        for name in (left, right):
            half = complex(nodes[name].half.real, height)
            nodes[name] = replace(nodes[name], half=half, outlined=False)
        nodes[right] = replace(nodes[right], boxed=nodes[left].boxed, double=nodes[left].double)
        nodes[right] = replace(nodes[right], text_colour=nodes[left].text_colour)
        half = nodes[left].half + nodes[right].half.real
        wholes[left] = replace(wholes[left], lines=("",), subscript="", latex="", half=half)

    def with_constants(stand_ins: dict[str, str]) -> Graph:
        edges = [
            (stand_ins.get(n, n), child) for n, own in constants.items() for child in own.children
        ]
        names = [name for name in nodes if name not in stand_ins]
        return Graph.replace(graph, nodes=names, directed=[*graph.directed, *edges])

    centres, splits = place(with_constants(left_of), wholes)[0], []
    for right, left in left_of.items():
        centre, shift = centres[left], nodes[right].half.real
        centres[left], centres[right] = centre - shift, centre + nodes[left].half.real
        splits.append(Split(wholes[left], centre, centres[right] - shift))
    return with_constants({}), nodes, centres, splits


def _labelled(graph: WorldGraph, name: str, node: Node, measure: Measure) -> Node:
    variable = graph.variables.get(name)
    if name in graph.noise:
        stem, subscript = name[0], ", ".join(graph.noise[name])
        latex = ", ".join(map(name_to_latex, graph.noise[name]))
    elif isinstance(variable, Potential):
        own = variable.variable
        stem = graph.node_attributes.get(name, {}).get("label") or own
        subscript = variable_text(variable, short=True)[len(own) + 1 : -1]
        latex = variable_latex(variable, short=True)[len(subscripted(own, " ")) - 2 : -1]
    else:
        return node
    lines, subscript = (printable(stem),), printable(subscript)
    half = half_size(lines, measure, subscript)
    latex = subscripted(lines[0], latex)
    return replace(node, lines=lines, half=half, subscript=subscript, latex=latex)


def _constant(fixed: Fixed, measure: Measure) -> Node:
    """A box, as for a node that is given: neither lets a path through."""
    text = setting_text(fixed.node, fixed.state, short=True)
    latex = setting_latex(fixed.node, fixed.state, short=True)
    if fixed.state == AnyState(fixed.node):
        text, latex = f"do({text})", rf"\mathrm{{do}}({latex})"
    lines = (printable(text),)
    half = half_size(lines, measure)
    return Node(lines, half, True, False, False, False, WHITE, INK, latex=latex)
