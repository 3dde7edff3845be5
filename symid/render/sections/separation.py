"""Independence: one question of d-separation, and all that a graph implies."""

from collections.abc import Iterator

from symid.criteria.implications import Independence
from symid.criteria.independence import IndependenceResult
from symid.criteria.paths import Path
from symid.graph import Graph
from symid.graph.networks import WorldGraph
from symid.graph.notation import variable_latex
from symid.graph.potentials import Potential
from symid.render.blocks import (
    GIVEN,
    INDEPENDENT,
    Block,
    Inline,
    Items,
    Listing,
    Name,
    Paragraph,
    Sign,
    Wording,
    braced,
    listed,
    one_or_set,
    sentence,
    walk,
)

_DEPENDENT = Sign("not _||_", rf"\not\!{INDEPENDENT.latex}")


def separation(asked: Independence, witness: Path | None) -> Iterator[Block]:
    """Whether a statement holds, given an open path if it does not."""
    sides = [*one_or_set(asked.x), " and ", *one_or_set(asked.y)]
    condition = [" given ", *braced(asked.given)] if asked.given else []
    verdict = " are not d-separated" if witness else " are d-separated"
    line = [Wording("no: " if witness else "yes: "), *sides, verdict, *condition]
    yield Paragraph(line, math=[independence_line(asked, _DEPENDENT if witness else INDEPENDENT)])


def independence(result: IndependenceResult) -> Iterator[Block]:
    """Whether counterfactuals are independent; and why, unless an open path will say."""
    x, y, given = (", ".join(side) for side in result.sides())
    x, y = (f"{{{text}}}" if own[1:] else text for text, own in ((x, result.x), (y, result.y)))
    verdict = "are independent" if result else "are not d-separated"
    condition = f" given {{{given}}}" * bool(given)
    line = f"{'yes' if result else 'no'}: {x} and {y} {verdict}{condition}"
    yield Paragraph(line, math=[[Sign(result.text(), result.latex())]])
    if result.path is None or not result.path.arrows:
        yield Paragraph(f"reason: {result.reason}")


def path_list(graph: Graph, paths: Listing[Path]) -> Iterator[Block]:
    """Paths, each with the reason that it is open or closed."""

    def item(path: Path) -> Paragraph:
        parts = walk(path.nodes, path.arrows), sentence(path.reason, graph)
        shown, reason = ([_with_settings(graph, part) for part in own] for own in parts)
        line = ["open path: " if path.is_open else "closed path: ", *shown]
        return Paragraph([*line, " (", *reason, ")"], [line], [*shown, ": ", *reason])

    yield Items(list(map(item, paths.found)), paths.is_cut, is_indented=False)


def _with_settings(graph: Graph, part: Inline) -> Inline:
    if isinstance(graph, WorldGraph) and isinstance(part, Name):
        variable = graph.variables.get(part.name)
        if isinstance(variable, Potential):
            return Sign(part.name, variable_latex(variable))
    return part


def independencies(
    graph: Graph, statements: Listing[Independence], why_none: str | None = None
) -> Iterator[Block]:
    """Statements that the graph implies, or the reason that there are none."""
    if why_none:
        yield Paragraph(["no implied independencies: ", *sentence(why_none, graph)])
        return
    lines = [independence_line(statement) for statement in statements.found]
    yield Items([Paragraph(line, [line]) for line in lines], statements.is_cut, is_indented=False)


def independence_line(statement: Independence, relation: Sign = INDEPENDENT) -> list[Inline]:
    """A statement, such as X _||_ Y | Z."""
    x, y, given = map(listed, statement)
    return [*x, " ", relation, " ", *y, *([" ", GIVEN, " ", *given] if given else [])]
