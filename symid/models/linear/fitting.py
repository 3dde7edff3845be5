"""Fits a linear model to data, estimating only what its graph establishes."""

from collections.abc import Iterator
from types import MappingProxyType
from typing import Any

import numpy as np
import sympy

from symid.criteria.coefficients import CoefficientSearch
from symid.criteria.selection import PathSelection, path_text, select_paths
from symid.data import Weights, read_data
from symid.errors import NotEstablished, QueryError
from symid.graph import Graph
from symid.graph.fields import Edge
from symid.models.linear.estimates import Estimate, Linearised, Sample, add
from symid.models.linear.model import LinearSCM
from symid.models.linear.routes import Router, read_edge, read_paths
from symid.names import Names, quote, sort_names


class LinearFit:
    """Estimates for a `LinearSCM`; made by `fit`.

    Asking for anything that is not established raises `NotEstablished`.

    Attributes
    ----------
    coefficients : mapping of edge to Estimate
        Those that are established or fixed.
    not_established : mapping of edge to str
        The others, each with its reason.
    rows : int
    """

    def __init__(self, model: LinearSCM, sample: Sample) -> None:
        self.graph, self.rows, self._sample = model.graph, sample.size, sample
        self._unfitted = model
        self._reduced, fixed = _constraints(model)
        nonzero = frozenset(edge for edge, value in fixed.items() if value)
        self._search = search = CoefficientSearch(self._reduced, nonzero, precise=True)
        for edge in sorted(nonzero):
            if not self.graph.latent.isdisjoint(edge) or search.mediated(*edge):
                raise QueryError(
                    f"a fit cannot hold {path_text(edge)} at {fixed[edge]:g}, since it touches or "
                    "runs beside a hidden node; leave it a symbol"
                )
        self._router = Router(search, nonzero)
        self._known = {edge: Linearised(fixed[edge]) for edge in nonzero}
        for step in dict.fromkeys(search.steps.values()):
            for parent, result in zip(
                step.regressors, sample.solve(step, self._known), strict=False
            ):
                self._known[parent, step.outcome] = result
        estimates, reasons = {}, {}
        for edge in self.graph.directed:
            if edge in fixed:
                estimates[edge] = Estimate(fixed[edge], 0.0, "fixed")
            elif reason := self._router.obstacle(edge):
                reasons[edge] = f"{path_text(edge)} is not established: {reason}"
            else:
                estimates[edge] = sample.estimate(self._known[edge], str(search.steps[edge]))
        self._estimates, self._reasons = estimates, reasons

    @property
    def coefficients(self) -> MappingProxyType[Edge, Estimate]:
        return MappingProxyType(self._estimates)

    @property
    def not_established(self) -> MappingProxyType[Edge, str]:
        return MappingProxyType(self._reasons)

    @property
    def weak_instruments(self) -> tuple[Edge, ...]:
        """The edges whose estimates rest on a first-stage F below 10."""
        return tuple(edge for edge, estimate in self._estimates.items() if estimate.weak)

    def coefficient(self, cause: str, effect: str) -> Estimate:
        """The coefficient of one edge."""
        if (edge := read_edge(self.graph, cause, effect)) in self._reasons:
            raise NotEstablished(self._reasons[edge])
        return self._estimates[edge]

    def total_effect(self, treatment: str, outcome: str) -> Estimate:
        """The effect of one unit of the treatment along all paths."""
        return self._effect(select_paths(self.graph, treatment, outcome))

    def path_effect(
        self,
        paths: Any = None,
        *,
        treatment: str | None = None,
        outcome: str | None = None,
        **filters: Any,
    ) -> Estimate:
        """The effect of one unit of the treatment along paths chosen as for `select_paths`."""
        return self._effect(read_paths(self.graph, paths, treatment, outcome, filters))

    def _effect(self, selection: PathSelection) -> Estimate:
        route, sample = self._router.route(selection), self._sample
        result = route.value(self._known.__getitem__, lambda s: sample.solve(s, {})[0], add)
        return sample.estimate(result, str(route))

    def intercept(self, node: str) -> Estimate:
        """The constant in a node's equation."""
        parents, sample = self._equation(node, "intercept"), self._sample

        def mean(name: str) -> Linearised:
            return Linearised(sample.means[name], sample.columns[name])

        explained = add(*(self._known[parent, node] * mean(parent) for parent in parents))
        return sample.estimate(mean(node) - explained, "means")

    def noise_variance(self, node: str) -> Estimate:
        """The variance of a node's noise."""
        return self.noise_covariance(node, node)

    def noise_covariance(self, first: str, second: str) -> Estimate:
        """The covariance of two nodes' noises, which is zero unless a bidirected edge joins them.

        The divisor is the number of rows, so that the noise covariances fit together as a matrix.
        """
        if second not in self._reduced.siblings([first]) and first != second:
            self.graph.bits.mask(second)
            return Estimate(0.0, 0.0, "fixed")
        sample, nodes = self._sample, (first, second)
        parents = [self._equation(node, "noise") for node in nodes]
        noises = [sample.less(n, p, self._known) for n, p in zip(nodes, parents, strict=True)]
        product = noises[0] * noises[1]
        value = float(sample.shares @ product)
        influence, strength = product - value, np.inf
        for node, causes, other in zip(nodes, parents, noises[::-1], strict=True):
            for cause in causes:
                coefficient = self._known[cause, node]
                slope = sample.shares @ (sample.columns[cause] * other)
                influence = influence - slope * coefficient.influence
                strength = min(strength, coefficient.strength)
        return sample.estimate(Linearised(value, influence, strength), "residuals")

    def _equation(self, node: str, what: str) -> list[str]:
        """The parents of a node whose whole equation is established."""
        graph = self._reduced
        parents = graph.bits.names(graph.bits.parents(graph.bits.mask([node])))
        reasons = [self._reasons[p, node] for p in parents if (p, node) in self._reasons]
        if node in graph.latent or reasons:
            reason = "it is hidden" if node in graph.latent else reasons[0]
            raise NotEstablished(f"the {what} of {quote(node)} is not established, since {reason}")
        return parents

    @property
    def model(self) -> LinearSCM:
        """The model with every parameter at its estimate, if all are established."""
        graph = self.graph
        return LinearSCM(
            graph,
            coefficients={edge: self.coefficient(*edge).value for edge in graph.directed},
            intercepts={node: self.intercept(node).value for node in graph.nodes},
            variances={node: self.noise_variance(node).value for node in graph.nodes},
            covariances={edge: self.noise_covariance(*edge).value for edge in graph.bidirected},
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return LinearFit, (self._unfitted, self._sample)

    def __repr__(self) -> str:
        lines = [
            f"{path_text(e)}: {found}  by {found.method}" for e, found in self._estimates.items()
        ]
        return "\n".join([f"fitted to {self.rows:,} rows", *lines, *self._reasons.values()])


def fit(
    model: LinearSCM, frame: Any, *, weights: Weights = None, categorical: Names = ()
) -> LinearFit:
    """Estimate what the graph establishes, with errors that are robust to heteroskedasticity.

    Parameters
    ----------
    model : LinearSCM
        A coefficient that is a number is held there, and a noise covariance may be held at zero.
        Other constraints, such as one symbol on two edges, are refused.
    frame : pandas or polars frame
        Independent rows, with a column of numbers for each observed node.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"X": [0, 1, 2, 3], "Y": [1, 2, 6, 7]})
    >>> round(fit(LinearSCM(Graph("X -> Y")), frame).coefficient("X", "Y").value, 3)
    2.2
    """
    nodes, hidden = sort_names(model.graph.observed), model.graph.latent
    data = read_data(frame, nodes, hidden=hidden, weights=weights, categorical=categorical)
    data.refuse_gaps(nodes)
    columns = {node: data.column(node).numbers() for node in nodes}
    return LinearFit(model, Sample(columns, data.counts()))


def _constraints(model: LinearSCM) -> tuple[Graph, dict[Edge, float]]:
    """The graph without edges held at zero, and the fixed coefficients. Refuses all else."""
    graph = model.graph
    owners: dict[sympy.Expr, str] = {}
    for name, value, may_be_fixed in _parameters(model):
        if value.is_Symbol:
            if owners.setdefault(value, name) != name:
                raise QueryError(
                    f"a fit cannot tie {owners[value]} and {name} to the one symbol {value}; "
                    "give each its own"
                )
        elif not (value.is_number and may_be_fixed):
            raise QueryError(f"a fit cannot hold {name} at {value}; leave it a symbol")
    values = {edge: model.coefficient(*edge) for edge in graph.directed}
    fixed = {edge: float(value) for edge, value in values.items() if value.is_number}
    reduced = graph.replace(
        directed=[edge for edge in graph.directed if fixed.get(edge) != 0],
        bidirected=[e for e in graph.bidirected if not model.noise_covariance(*e).is_zero],
    )
    return reduced, fixed


def _parameters(model: LinearSCM) -> Iterator[tuple[str, sympy.Expr, bool]]:
    """Each parameter's description and value, and whether a fit can honour a number there."""
    graph = model.graph
    for edge in graph.directed:
        yield f"the coefficient of {path_text(edge)}", model.coefficient(*edge), True
    for first, second in graph.bidirected:
        value = model.noise_covariance(first, second)
        yield f"the covariance of {quote(first)} <-> {quote(second)}", value, bool(value.is_zero)
    for node in sort_names(graph.nodes):
        # A hidden node's origin and scale are conventions, on which no estimate depends.
        hidden, variance = node in graph.latent, model.noise_variance(node)
        yield f"the intercept of {quote(node)}", model.intercept(node), hidden
        yield f"the noise variance of {quote(node)}", variance, hidden and not variance.is_zero
