"""Sums over directed paths, each found in one pass over the edges."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sympy import Expr, S

from symid.criteria.selection import Level, PathSelection
from symid.graph.potentials import Variable
from symid.models.linear.closed_form import Steps
from symid.models.linear.parameters import LinearEquations
from symid.models.worlds import is_copy, settled, unrolled, world_of


def ancestral_order(model: LinearEquations, nodes: Iterable[str], cut: Iterable[str]) -> list[str]:
    """The ancestors of the nodes once the edges into `cut` are gone, causes first."""
    bits = model.graph.bits
    return list(bits.names(bits.ancestors(bits.mask(nodes), None, bits.mask(cut), 0)))


def propagate(
    model: LinearEquations,
    steps: Steps,
    targets: Iterable[Variable],
    fixed: Mapping[str, Expr],
    own_term: Callable[[str], Expr] = lambda node: S.Zero,
    levels: Mapping[Level, Expr] | None = None,
) -> dict[Any, Expr]:
    """Solve the equations for the targets, with `own_term` in place of each intercept and noise.

    `fixed` sets nodes in the world of the targets that are names.
    """
    world = world_of(fixed)
    asked = {target: settled(target, world) for target in targets}
    values: dict[Any, Expr] = dict(levels or {})
    for (node, world), inputs in unrolled(asked.values(), model.inputs).items():
        pairs = zip(model.inputs[node].values(), inputs, strict=True)
        terms = [weight * values.get(source, source) for weight, source in pairs]
        values[node, world] = steps.total([own_term(node), *terms])
    return {target: values.get(own, own) for target, own in asked.items()}


def effects_on(model: LinearEquations, steps: Steps, outcome: Variable) -> dict[str, Expr]:
    """The effect on the outcome of the noise of each node that has any."""
    terms = {(last := settled(outcome)): [S.One]}
    effects: dict[str, Expr] = {}
    for (node, world), inputs in reversed(unrolled([last], model.inputs).items()):
        effect = steps.total(terms.pop((node, world)))
        effects[node] = steps.let(effects.get(node, S.Zero) + effect)
        for weight, source in zip(model.inputs[node].values(), inputs, strict=True):
            if is_copy(source):
                terms.setdefault(source, []).append(weight * effect)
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
    outcome, levels = selection.copies[-1], {Level.ACTIVE: active, Level.REFERENCE: reference}
    return propagate(model, steps, [outcome], {}, own_term, levels)[outcome]
