"""The factor that no source supplies, even if each is taken as a joint of all the nodes."""

from symid.formula.problem import Problem
from symid.graph.masks import union
from symid.identification.counterfactual.states import are_distinct
from symid.identification.interventional.algorithm import nested_districts
from symid.identification.interventional.moves import act_on_conditions
from symid.identification.interventional.trace import UNTRACED
from symid.identification.interventional.tree import Term, singletons
from symid.identification.obstructions import Lack, Unsupplied
from symid.identification.sources.methods import Methods
from symid.identification.sources.supply import Source, Supply


def refutation(problem: Problem, methods: Methods, term: Term) -> Unsupplied | None:
    """The smallest such factor of a term, if it has one. A lone root comes last."""
    supply, graph = methods.supply, problem.graph
    y, given, x = act_on_conditions(methods.graph, term, UNTRACED)
    factors = methods.factors(Term(y | given, 0, x), graph.hidden_mask)
    for factor in sorted(factors, key=lambda own: (own.length == 1, own.outcomes.bit_count())):
        lacks = []
        for source in supply.sources:
            if (lack := _lack(problem, supply, factor, source)) is None:
                break
            lacks.append(lack)
        else:
            district, _, parents = map(graph.named, supply.folded(factor))
            return Unsupplied(district, parents, tuple(lacks))
    return None


def _lack(problem: Problem, supply: Supply, factor: Term, source: Source) -> Lack | None:
    graph, district, held = supply.graph, supply.fold(factor.outcomes), supply.fold(source.held)
    if district & held:
        return Lack("holds", graph.named(district & held))
    for bit in singletons(source.held & ~graph.bits.everything):
        if needed := factor.do & supply.spread(node := supply.fold(bit)):
            own, wanted = supply.value(bit), supply.value(needed)
            if (
                _is_uncovered(problem, supply, node)
                if wanted is None
                else are_distinct(own, wanted)
            ):
                return Lack("fixes", graph.named(node))
    smaller = graph.bits.project(
        graph.hidden_mask, graph.bits.ancestors(district, None, held) & ~held
    )
    forest = nested_districts(smaller, district)[-1]
    return None if forest == district else Lack("confounds", graph.named(forest & ~district))


def _is_uncovered(problem: Problem, supply: Supply, node: int) -> bool:
    """Whether the node surely has a state at which no source holds it."""
    (name,) = supply.bits.names(node)
    values = union(own.held for own in supply.sources) & supply.spread(node) & ~node
    return values.bit_count() < len(problem.states.get(name, (0, 1)))
