"""Sums over directed paths, each found in one pass over the edges."""

from collections.abc import Callable, Collection, Iterable, Mapping

from sympy import Expr, S

from symid.criteria.selection import Level, PathSelection
from symid.graph.potentials import Potential
from symid.models.linear.closed_form import Steps
from symid.models.linear.parameters import LinearEquations


def ancestral_order(model: LinearEquations, nodes: Iterable[str], cut: Iterable[str]) -> list[str]:
    """The ancestors of the nodes once the edges into `cut` are gone, causes first."""
    bits = model.graph.bits
    return list(bits.names(bits.ancestors(bits.mask(nodes), None, bits.mask(cut), 0)))


def propagate(
    model: LinearEquations,
    steps: Steps,
    targets: Iterable[str],
    fixed: Mapping[str, Expr],
    own_term: Callable[[str], Expr] = lambda node: S.Zero,
) -> dict[str, Expr]:
    """Solve the equations forward, with `own_term` in place of each intercept and noise."""
    values = dict(fixed)
    for node in ancestral_order(model, targets, list(fixed)):
        if node not in fixed:
            terms = [weight * values[cause] for cause, weight in model.inputs[node].items()]
            values[node] = steps.total([own_term(node), *terms])
    return values


def effects_on(
    model: LinearEquations, steps: Steps, outcome: str, holding: Collection[str] = ()
) -> dict[str, Expr]:
    """The effect of each ancestor on the outcome, along the paths that do not cross `holding`."""
    terms, effects = {outcome: [S.One]}, {}
    for node in reversed(ancestral_order(model, [outcome], holding)):
        effects[node] = effect = steps.total(terms.pop(node))
        if node not in holding:
            for cause, weight in model.inputs[node].items():
                terms.setdefault(cause, []).append(weight * effect)
    return effects


def nested_value(
    model: LinearEquations,
    steps: Steps,
    selection: PathSelection,
    active: Expr = S.One,
    reference: Expr = S.Zero,
    own_term: Callable[[str], Expr] = lambda node: S.Zero,
) -> Expr:
    """The nested potential outcome; by default, without own terms, the effect per unit."""
    values: dict[Potential | Level, Expr] = {Level.ACTIVE: active, Level.REFERENCE: reference}
    for copy in selection.copies:
        weights = model.inputs[copy.variable].items()
        terms = [weight * values[copy.do[cause]] for cause, weight in weights]
        values[copy] = result = steps.total([own_term(copy.variable), *terms])
    return result
