"""All that Graphviz is asked. Nodes are numbered, so users' text reaches it only as labels."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

from symid.errors import MissingExtra
from symid.extras import needs_extra
from symid.graph.partial.marks import CIRCLE, ENDS, TAIL
from symid.render.drawing.shapes import (
    FONT_SIZE,
    INK,
    SUBSCRIPT_SIZE,
    Edge,
    Node,
    Scene,
    text_width,
)

_POINTS_PER_INCH = 72
_FONT = f'fontname="Helvetica", fontsize={FONT_SIZE}'
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def render(source: str, output_format: str) -> bytes:
    """Run Graphviz on DOT text."""
    with needs_extra("draw"):
        import graphviz
    try:
        return graphviz.pipe("dot", output_format, source.encode(), quiet=True)
    except graphviz.ExecutableNotFound:
        raise MissingExtra(
            "this needs Graphviz's dot program: run apt install graphviz, brew install graphviz "
            "or conda install graphviz. TikZ (.tex) works without it"
        ) from None


def layered_centres(
    nodes: Mapping[str, Node], directed: Iterable[tuple[str, str]], downward: bool
) -> dict[str, complex]:
    """Graphviz's layout of the directed edges alone, which bidirected ones would distort."""
    number = {name: index for index, name in enumerate(nodes)}
    direction = "TB" if downward else "LR"
    lines = [f"rankdir={direction}; ranksep=0.45; nodesep=0.36; splines=none; nslimit=20"]
    lines += [f'{number[name]} [label="", shape=box, {_size(nodes[name])}]' for name in nodes]
    lines += [f"{number[u]} -> {number[v]}" for u, v in directed]
    laid_out = json.loads(render("digraph {" + "\n".join(lines) + "}", "json0"))
    places = {int(node["name"]): node["pos"].split(",") for node in laid_out.get("objects", [])}
    return {name: complex(*map(float, places[number[name]])) for name in nodes}


def to_source(scene: Scene, dpi: float | None = None) -> str:
    """DOT with every position fixed."""
    ids = {name: f"n{index}" for index, name in enumerate(scene.nodes)}
    resolution = f", dpi={dpi:.2f}" if dpi else ""
    lines = [
        f"graph [layout=nop2, pad=0.08, bgcolor=white{resolution}]",
        f'node [{_FONT}, color="#{INK}", margin=0]',
        f"edge [{_FONT}]",
    ]
    for index, (outline, centre, bar) in enumerate(scene.splits):
        lines.append(f'split{index} [pos="{_point(centre)}", {_look(outline)}]')
        line = replace(outline, half=complex(0, outline.half.imag), boxed=True)
        line = replace(line, hidden=False, thick=False, double=False)
        lines.append(f'bar{index} [pos="{_point(bar)}", {_look(line)}]')
    for name, node in scene.nodes.items():
        lines.append(f'{ids[name]} [pos="{_point(scene.centres[name])}", {_look(node)}]')
        lines += _subscripted(ids[name], node, scene.centres[name]) if node.subscript else []
    for index, edge in enumerate(scene.edges):
        lines.append(f"{ids[edge.key[0]]} -> {ids[edge.key[2]]} [{_stroke(scene, edge)}]")
        if edge.cut:
            middle = _point(scene.visible_part(edge).at(0.5))
            lines.append(
                f'cut{index} [pos="{middle}", shape=plain, label="×", fontsize=16, '
                f'fontcolor="#{edge.colour}"]'
            )
    return "digraph symid {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _text(*lines: str) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines) + '"'


def _point(point: complex) -> str:
    return f"{point.real:z.2f},{point.imag:z.2f}"


def _size(node: Node) -> str:
    size = 2 * node.half / _POINTS_PER_INCH
    return f"fixedsize=true, width={size.real:.3f}, height={size.imag:.3f}"


def _subscripted(name: str, node: Node, centre: complex) -> list[str]:
    """A label as two texts that meet at a point, since not every viewer of SVG lowers one."""
    stem, index = text_width(node.lines[0]), text_width(node.subscript) * SUBSCRIPT_SIZE / FONT_SIZE
    meeting = centre + (stem - index) / 2 + 1j
    parts = (
        ("stem", node.lines[0], FONT_SIZE, stem, meeting - stem / 2, "r"),
        ("index", node.subscript, SUBSCRIPT_SIZE, index, meeting + index / 2 - 4j, "l"),
    )
    return [
        f'{name}{part} [pos="{_point(place)}", label="{text.translate(_ESCAPES)}\\{side}", '
        f"shape=none, fixedsize=true, width={width / _POINTS_PER_INCH:.3f}, height=0.2, "
        f'fontsize={size}, fontcolor="#{node.text_colour}"]'
        for part, text, size, width, place, side in parts
    ]


def _look(node: Node) -> str:
    label = _text() if node.subscript else _text(*node.lines)
    if not node.outlined:
        return f'label={label}, shape=none, {_size(node)}, fontcolor="#{node.text_colour}"'
    rounded = not (node.boxed or node.is_circle)
    style = "filled" + ",rounded" * rounded + ",dashed" * node.hidden
    return (
        f"label={label}, shape={'circle' if node.is_circle else 'box'}, "
        f'{_size(node)}, style="{style}", fillcolor="#{node.fill}", '
        f'fontcolor="#{node.text_colour}", penwidth={2 if node.thick else 0.8}, '
        f"peripheries={1 + node.double}"
    )


def _stroke(scene: Scene, edge: Edge) -> str:
    ends = edge.ends or ENDS[edge.key[1]]
    first, last = (mark != TAIL for mark in ends)
    gap, head = (2, 7) if edge.bold else (1, 6)
    tips = scene.visible_part(edge, gap if first else 0.5, gap if last else 0.5)
    shaft = tips.shortened(head * first, head * last)
    points = [f"s,{_point(tips.start)}"] * first + [f"e,{_point(tips.end)}"] * last
    points += map(_point, shaft)
    direction = (("none", "forward"), ("back", "both"))[first][last]
    for key, mark in zip(("arrowtail", "arrowhead"), ends, strict=True):
        direction += f", {key}=odot" * (mark == CIRCLE)
    style = "dashed" if ends == ENDS["<->"] else "dotted" if edge.cut else "solid"
    label = f', label={_text(edge.label)}, lp="{_point(edge.label_place)}"' if edge.label else ""
    return (
        f'pos="{" ".join(points)}", dir={direction}, style={style}, '
        f'color="#{edge.colour}", penwidth={1.9 if edge.bold else 0.8}, '
        f"arrowsize={head / 10}{label}"
    )
