"""The parameters of a linear model: reading them, changing them and printing the equations."""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import sympy
from sympy import Add, Eq, Expr, S, Symbol

from symid.arguments import mapping
from symid.errors import QueryError, SymidError, unknown_name
from symid.graph.fields import Edge, ordered_pair
from symid.graph.graph import Graph, require_graph
from symid.latex_names import name_to_latex
from symid.models.linear.symbols import (
    MAX_DECORATED,
    ModelSymbol,
    Notation,
    Value,
    as_value,
    known_node,
    node_values,
)
from symid.models.mechanisms import random_generator
from symid.names import printable, quote


class LinearEquations:
    """The equations of a `LinearSCM`, without the questions that can be asked of them."""

    graph: Graph
    coefficients: Mapping[Edge, Expr]
    intercepts: Mapping[str, Expr]
    variances: Mapping[str, Expr]
    covariances: Mapping[Edge, Expr]
    _notation: Notation

    def __init__(
        self,
        graph: Graph,
        coefficients: Mapping[Any, Value] | None = None,
        intercepts: Mapping[str, Value] | None = None,
        variances: Mapping[str, Value] | None = None,
        covariances: Mapping[Any, Value] | None = None,
    ) -> None:
        require_graph(graph, "LinearSCM")
        graph.refuse_selection("a linear model")
        notation, edges = Notation(graph.nodes), len(graph.directed) + len(graph.bidirected)
        theta = partial(notation.symbol, "theta", "θ", plain=edges > MAX_DECORATED)
        omega = partial(notation.symbol, "omega", "ω", (), plain=edges > MAX_DECORATED)
        slopes = _edge_values(graph, "->", coefficients, "coefficients")
        shared = _edge_values(graph, "<->", covariances, "covariances")
        levels = node_values(graph, intercepts, "intercepts")
        spreads = node_values(graph, variances, "variances")
        for node, variance in spreads.items():
            if variance.is_negative:
                raise SymidError(f"the noise variance of {node!r} is negative: {variance}")
        order = graph.topological_order
        tables: dict[str, dict[Any, Expr]] = {
            "coefficients": {
                (u, v): slopes[u, v] if (u, v) in slopes else theta([v], [u])
                for u, v in graph.directed
            },
            "intercepts": {v: levels[v] if v in levels else theta([v]) for v in order},
            "variances": {v: spreads[v] if v in spreads else omega([v]) for v in order},
            "covariances": {e: shared[e] if e in shared else omega(e) for e in graph.bidirected},
        }
        vars(self).update({name: MappingProxyType(table) for name, table in tables.items()})
        vars(self).update(graph=graph, _notation=notation)

    @classmethod
    def random(cls, graph: Graph, seed: int | np.random.Generator | None = 0) -> Self:
        """A model with random numbers for all parameters, and positive definite noise."""
        require_graph(graph, "LinearSCM")
        rng = random_generator(seed)

        def signed(keys: Iterable[Any], low: float, high: float) -> dict[Any, Any]:
            return {key: rng.uniform(low, high) * (-1) ** (rng.random() < 0.5) for key in keys}

        order = graph.topological_order
        covariances = signed(graph.bidirected, 0.3, 0.8)
        variances = {node: rng.uniform(0.5, 1.5) for node in order}
        for edge, value in covariances.items():
            for node in edge:
                variances[node] += abs(value)  # A dominant diagonal is positive definite.
        coefficients = signed(graph.directed, 0.3, 1.2)
        return cls(graph, coefficients, signed(order, 0, 1), variances, covariances)

    def coefficient(self, cause: str, effect: str) -> Expr:
        """The coefficient of an edge. An edge that the graph lacks is an error."""
        edge = known_node(self.graph, cause), known_node(self.graph, effect)
        if edge not in self.coefficients:
            raise QueryError(f"there is no edge {quote(cause)} -> {quote(effect)}")
        return self.coefficients[edge]

    def intercept(self, node: str) -> Expr:
        """The constant in a node's equation."""
        return self.intercepts[known_node(self.graph, node)]

    def noise_variance(self, node: str) -> Expr:
        """The variance of a node's noise."""
        return self.variances[known_node(self.graph, node)]

    def noise_covariance(self, u: str, v: str) -> Expr:
        """The covariance of two nodes' noise, which is 0 without a bidirected edge."""
        if known_node(self.graph, u) == known_node(self.graph, v):
            return self.variances[u]
        return self.covariances.get(ordered_pair(u, v), S.Zero)

    def noise(self, node: str) -> Symbol:
        """The symbol of a node's noise, whose mean is 0."""
        return self._notation.symbol("epsilon", "ε", (), [known_node(self.graph, node)])

    def variable(self, node: str) -> Symbol:
        """The symbol of a node: ``Symbol(node)``, or ``[node]`` if a parameter has that name."""
        if known_node(self.graph, node) not in self._parameter_names:
            return Symbol(node)
        name = "node_" + self.noise(node).name
        return ModelSymbol(name, f"[{node}]", f"[{name_to_latex(node)}]")

    @cached_property
    def parameters(self) -> tuple[Symbol, ...]:
        """The symbols in the coefficients, intercepts, variances and covariances, in that order."""
        values = (value for table in self._tables for value in table.values())
        found = (s for value in values for s in sorted(value.free_symbols, key=str))
        return tuple(dict.fromkeys(found))

    @cached_property
    def _parameter_names(self) -> frozenset[str]:
        return frozenset(symbol.name for symbol in self.parameters)

    @cached_property
    def inputs(self) -> Mapping[str, Mapping[str, Expr]]:
        """For each node, causes first: its parents, each with its coefficient."""
        inputs: dict[str, dict[str, Expr]] = {node: {} for node in self.intercepts}
        for (cause, effect), value in self.coefficients.items():
            inputs[effect][cause] = value
        return MappingProxyType({node: MappingProxyType(row) for node, row in inputs.items()})

    def own_term(self, node: str) -> Expr:
        """A node's intercept plus its noise, if it has any."""
        return self.intercept(node) + (0 if self.variances[node].is_zero else self.noise(node))

    def equation(self, node: str) -> Eq:
        """A node's structural equation."""
        left = self.variable(node)
        terms = [value * self.variable(cause) for cause, value in self.inputs[node].items()]
        return Eq(left, Add(self.own_term(node), *terms), evaluate=False)

    def equations(self) -> tuple[Eq, ...]:
        """All the structural equations, causes first."""
        return tuple(map(self.equation, self.inputs))

    def latex(self, expr: sympy.Basic | None = None) -> str:
        """The equations, or an expression, as LaTeX with the names of nodes and labels escaped."""
        if expr is None:
            rows = (f"{self.latex(eq.lhs)} &= {self.latex(eq.rhs)}" for eq in self.equations())
            return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"
        if not isinstance(expr, sympy.Basic | sympy.MatrixBase):
            raise SymidError(f"expected a sympy expression, not {type(expr).__name__}")
        plain = (symbol for symbol in expr.free_symbols if type(symbol) is Symbol)
        return sympy.latex(expr, symbol_names={s: name_to_latex(s.name) for s in plain})

    def subs(self, values: Mapping[Any, Value]) -> Self:
        """A model with values for some parameters, given by symbol or by printed name, at once."""
        by_text = {str(symbol): symbol for symbol in self.parameters}
        known, changes = set(self.parameters), {}
        for key, value in mapping("the argument of subs", values).items():
            symbol = by_text.get(key) if isinstance(key, str) else key
            if symbol not in known:
                raise QueryError(unknown_name(str(key), by_text.keys() - {str(key)}, "parameter"))
            changes[symbol] = as_value(value, f"the value of {key}")
        tables = ({k: v.xreplace(changes) for k, v in table.items()} for table in self._tables)
        return type(self)(self.graph, *tables)

    def intervene(self, do: Mapping[str, Value]) -> Self:
        """The model in which each of these nodes is a constant. Other symbols stay as they are."""
        fixed = node_values(self.graph, do, "do")
        graph = self.graph.cut(incoming=list(fixed))
        return type(self)(
            graph,
            {edge: self.coefficients[edge] for edge in graph.directed},
            {**self.intercepts, **fixed},
            {**self.variances, **dict.fromkeys(fixed, 0)},
            {edge: self.covariances[edge] for edge in graph.bidirected},
        )

    @property
    def _tables(self) -> tuple[Mapping[Any, Expr], ...]:
        return self.coefficients, self.intercepts, self.variances, self.covariances

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LinearEquations):
            return NotImplemented
        return self.graph == other.graph and self._tables == other._tables

    def __hash__(self) -> int:
        return hash((self.graph, *(tuple(table.values()) for table in self._tables)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.graph, *map(dict, self._tables))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a model is immutable; use subs() or intervene() for a changed copy")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __str__(self) -> str:
        return "\n".join(printable(f"{row.lhs} = {row.rhs}") for row in self.equations())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on {self.graph!r}, {len(self.parameters)} symbols>"

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"


def _edge_values(graph: Graph, arrow: str, given: object, what: str) -> dict[Edge, Expr]:
    """The values that the user gives for edges, and otherwise those in the graph's attributes."""
    edges = set(graph.directed if arrow == "->" else graph.bidirected)
    values: dict[Edge, Expr] = {}
    for key, value in mapping(what, given).items():
        u, v = edge = _read_edge(graph, arrow, key, what)
        text = f"{quote(u)} {arrow} {quote(v)}"
        if edge not in edges:
            raise QueryError(f"in {what}: there is no edge {text}")
        if edge in values:
            raise QueryError(f"in {what}: the edge {text} is given twice")
        values[edge] = as_value(value, f"in {what}, the value of {text}")
    for (u, kind, v), attributes in graph.edge_attributes.items():
        label = attributes.get("coefficient") or attributes.get("beta")
        if kind == arrow and label and (u, v) not in values:
            values[u, v] = as_value(label, f"the label of {quote(u)} {arrow} {quote(v)}")
    return values


def _read_edge(graph: Graph, arrow: str, key: object, what: str) -> Edge:
    ends = key
    if isinstance(key, str):
        ends = tuple(end.strip() for end in key.split(arrow))
        if '"' in key or "<-" in key:
            parsed = Graph(key)
            edges = parsed.directed if arrow == "->" else parsed.bidirected
            ends = edges[0] if edges and len(parsed.nodes) == 2 else None
    if not isinstance(ends, tuple) or len(ends) != 2:
        raise QueryError(f"in {what}: an edge is a pair of names or 'U {arrow} V', not {key!r}")
    u, v = (known_node(graph, end) for end in ends)
    return (u, v) if arrow == "->" else ordered_pair(u, v)
