"""Writes the commonest equations in LaTeX straight from their trees, without building sympy's.

The text is exactly that of `equation_latex`, which takes any equation that is declined here.
"""

from symid._kernel import BitGraph
from symid.identification.interventional.tree import Sum, Term, Tree
from symid.latex_names import name_to_latex
from symid.names import sort_names

_LONGEST = 400
"""Ordering the factors takes time that grows faster than their number."""

Labels = dict[int, str]
"""How each variable is written where a part stands, in the order of the names."""


class _Declined(Exception):
    """sympy would rearrange the formula, or its order of factors needs sympy's keys."""


def plain_equation(graph: BitGraph, query: Term, tree: Tree) -> str | None:
    """The equation for a probability whose variables have no values, or None if it is declined."""
    if tree.length > _LONGEST:
        return None
    # A product outside any sum is laid out by sympy's own printer.
    if isinstance(tree, Sum) and not tree.over and max(map(len, (tree.factors, tree.divisors))) > 1:
        return None
    names, labels = {}, {}
    for name in sort_names(graph.names(query.free | _mentioned(tree))):
        node = 1 << graph.number(name)
        names[node], labels[node] = name, name_to_latex(name)
    if len(set(labels.values())) < len(labels):
        return None
    try:
        formula = _part(tree, names, labels, query.free | tree.free)
    except _Declined:
        return None
    arbitrary = tree.free & ~query.free
    note = rf" \quad \text{{for any }} {_listed(arbitrary, labels)}" if arbitrary else ""
    return f"{_term(query, labels)} = {formula}{note}"


def _mentioned(tree: Tree) -> int:
    if not isinstance(tree, Sum):
        return tree.free
    nodes = tree.over | tree.free
    for part in tree.factors + tree.divisors:
        if isinstance(part, Sum):
            nodes |= _mentioned(part)
    return nodes


def _listed(mask: int, labels: Labels) -> str:
    return labels.get(mask) or ", ".join([labels[node] for node in labels if node & mask])


def _term(term: Term, labels: Labels) -> str:
    after = _listed(term.given, labels) if term.given else ""
    if term.do:
        after = rf"\mathrm{{do}}({_listed(term.do, labels)}){after and ', '}{after}"
    outcomes = _listed(term.outcomes, labels)
    return rf"P({outcomes} \mid {after})" if after else f"P({outcomes})"


def _part(tree: Tree, names: Labels, labels: Labels, in_use: int) -> str:
    if isinstance(tree, Term):
        return _term(tree, labels)
    if not isinstance(tree, Sum) or not tree.factors:
        raise _Declined
    if tree.divisors and not set(tree.factors).isdisjoint(tree.divisors):
        raise _Declined
    if primed := tree.over & in_use:
        labels = {node: label + "'" if node & primed else label for node, label in labels.items()}
    body = _row(tree.factors, names, labels, in_use | tree.over)
    if tree.divisors:
        body = rf"\frac{{{body}}}{{{_row(tree.divisors, names, labels, in_use | tree.over)}}}"
    return rf"\sum_{{{_listed(tree.over, labels)}}} {body}" if tree.over else body


def _row(parts: tuple[Tree, ...], names: Labels, labels: Labels, in_use: int) -> str:
    terms, sums = [], []
    for part in parts:
        if isinstance(part, Term):
            terms.append(part)
        elif isinstance(part, Sum) and part.over:
            sums.append(part)
        else:
            raise _Declined
    row = [_term(term, labels) for term in (_chain_order(terms, names) if terms[1:] else terms)]
    if sums:
        *early, last = _largest_first(sums, names) if sums[1:] else sums
        for part in early:
            row.append(rf"\left({_part(part, names, labels, in_use)}\right)")
        row.append(_part(last, names, labels, in_use))
    return " ".join(row)


def _chain_order(terms: list[Term], names: Labels) -> list[Term]:
    if len(terms) == 2:
        first, second = terms
        forward, backward = first.outcomes & second.free, second.outcomes & first.free
        if bool(forward) != bool(backward):
            return terms if backward else [second, first]
    by_key = {}
    for term in terms:
        outcomes = [place for place, node in enumerate(names) if node & term.outcomes]
        by_key[len(outcomes) - term.length, *outcomes] = term
    if len(by_key) < len(terms):
        raise _Declined
    left, ordered = [by_key[key] for key in sorted(by_key)], []
    while left:
        conditions = 0
        for term in left:
            conditions |= term.given | term.do
        for term in left:
            if not term.outcomes & conditions:
                break
        else:
            term = left[0]
        left.remove(term)
        ordered.append(term)
    return ordered


def _largest_first(sums: list[Sum], names: Labels) -> list[Sum]:
    by_key = {}
    for part in sums:
        first = next(name for node, name in names.items() if node & part.over)
        size = part.free.bit_count() + len(part.factors) + len(part.divisors)
        by_key[-size, first.partition("#")[0] + "#"] = part
    if len(by_key) < len(sums):
        raise _Declined
    return [by_key[key] for key in sorted(by_key)]
