"""The counterfactual quantities that have names. Each is a query that `identify` could be given."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sympy import Add

from symid.criteria.roles import effect_masks
from symid.criteria.selection import Paths, by_treatment, select_paths
from symid.errors import QueryError
from symid.formula import Expectation, Probability
from symid.formula.nodes import Term
from symid.formula.nodes.base import Assignments, read_pairs
from symid.graph import Graph, require_graph
from symid.graph.potentials import Potential, Variable
from symid.identification.effects import mediated_paths
from symid.identification.engine import identify
from symid.identification.result import Identification
from symid.names import Names


def effect_on_treated(
    graph: Graph,
    treatment: Names,
    outcome: str,
    active: Any = 1,
    reference: Any = 0,
    *,
    state: Any = None,
    **options: Any,
) -> Identification:
    """Identify E[Y[X=1] | X=1] - E[Y[X=0] | X=1], the average effect among those who were treated.

    Parameters
    ----------
    graph : Graph
    treatment : name or iterable of names
    outcome : str
    active, reference
        Two values of the treatment. For several treatments, each may be a mapping by name.
    state : optional
        Contrast the probability of this state of the outcome, in place of its mean.
    **options
        `data` and `states`, as for `identify`.

    Examples
    --------
    >>> effect_on_treated(Graph("Z -> X -> Y; Z -> Y"), "X", "Y").formula
    E[Y | X=1] - (Σ_Z E[Y | X=0, Z] P(Z | X=1))
    """
    require_graph(graph, "effect_on_treated")
    on, off = _worlds(graph, treatment, outcome, active, reference)
    first, second = (_measure(Potential(outcome, do), on, state) for do in (on, off))
    return identify(graph, first - second, **options)


def effect_on_untreated(
    graph: Graph,
    treatment: Names,
    outcome: str,
    active: Any = 1,
    reference: Any = 0,
    *,
    state: Any = None,
    **options: Any,
) -> Identification:
    """Identify E[Y[X=1] | X=0] - E[Y[X=0] | X=0]. The arguments are as for `effect_on_treated`."""
    require_graph(graph, "effect_on_untreated")
    on, off = _worlds(graph, treatment, outcome, active, reference)
    first, second = (_measure(Potential(outcome, do), off, state) for do in (on, off))
    return identify(graph, first - second, **options)


def probability_of_necessity(
    graph: Graph,
    treatment: Names,
    outcome: str,
    active: Any = 1,
    reference: Any = 0,
    *,
    present: Any = 1,
    absent: Any = 0,
    **options: Any,
) -> Identification:
    """Identify P(Y[X=0]=0 | X=1, Y=1), the chance that a treated case needed the treatment.

    `present` and `absent` are the two states of the outcome. The other arguments are those of
    `effect_on_treated`.

    Examples
    --------
    >>> probability_of_necessity(Graph("X -> Y"), "X", "Y").identifiable
    False
    """
    require_graph(graph, "probability_of_necessity")
    on, off = _worlds(graph, treatment, outcome, active, reference)
    _require_different("present and absent states", present, absent)
    query = Probability({Potential(outcome, off): absent}, on | {outcome: present})
    return identify(graph, query, **options)


def probability_of_sufficiency(
    graph: Graph,
    treatment: Names,
    outcome: str,
    active: Any = 1,
    reference: Any = 0,
    *,
    present: Any = 1,
    absent: Any = 0,
    **options: Any,
) -> Identification:
    """Identify P(Y[X=1]=1 | X=0, Y=0). The arguments are those of `probability_of_necessity`."""
    require_graph(graph, "probability_of_sufficiency")
    return probability_of_necessity(
        graph, treatment, outcome, reference, active, present=absent, absent=present, **options
    )


def probability_of_necessity_and_sufficiency(
    graph: Graph,
    treatment: Names,
    outcome: str,
    active: Any = 1,
    reference: Any = 0,
    *,
    present: Any = 1,
    absent: Any = 0,
    **options: Any,
) -> Identification:
    """Identify P(Y[X=1]=1, Y[X=0]=0). The arguments are those of `probability_of_necessity`."""
    require_graph(graph, "probability_of_necessity_and_sufficiency")
    on, off = _worlds(graph, treatment, outcome, active, reference)
    _require_different("present and absent states", present, absent)
    query = Probability({Potential(outcome, on): present, Potential(outcome, off): absent})
    return identify(graph, query, **options)


class GapParts(NamedTuple):
    """An observed gap, and the three parts that add up to it. Each is an `Identification`."""

    gap: Identification
    direct: Identification
    indirect: Identification
    spurious: Identification

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {part}" for name, part in zip(self._fields, self, strict=True))


def gap_parts(
    graph: Graph,
    treatment: str,
    outcome: str,
    active: Any = 1,
    reference: Any = 0,
    *,
    mediators: Names | None = None,
    state: Any = None,
    **options: Any,
) -> GapParts:
    """Split E[Y | X=1] - E[Y | X=0] into a direct, an indirect and a spurious part.

    Start from the group with X=0. The direct part is the change if X were 1 along the paths that
    avoid the mediators; the indirect part is the further change if it were 1 along all paths; and
    the spurious part is what then still sets the group with X=1 apart. `mediators` is as for
    `natural_direct_effect`, and the other arguments are those of `effect_on_treated`.

    Examples
    --------
    >>> gap_parts(Graph("Z -> X -> Y; Z -> Y"), "X", "Y").spurious.formula
    E[Y | X=1] - (Σ_Z E[Y | X=1, Z] P(Z | X=0))
    """
    require_graph(graph, "gap_parts")
    unmediated = ~mediated_paths(graph, treatment, outcome, mediators)
    on, off = _worlds(graph, treatment, outcome, active, reference)
    nested = unmediated.potential(on[treatment], off[treatment])
    stages = (outcome, off), (nested, off), (Potential(outcome, on), off), (outcome, on)
    means = [_measure(variable, group, state) for variable, group in stages]
    ends = (3, 0), (1, 0), (2, 1), (3, 2)
    parts = (_difference(means[later], means[earlier]) for later, earlier in ends)
    return GapParts(*(identify(graph, part, **options) for part in parts))


def path_specific_effect(
    graph: Graph,
    treatment: Names,
    outcome: str,
    paths: Paths | None = None,
    active: Any = 1,
    reference: Any = 0,
    *,
    given: Assignments = (),
    state: Any = None,
    data: Any = None,
    states: Any = None,
    **filters: Any,
) -> Identification:
    """Identify the effect of one or more treatments along some paths, given any evidence.

    It is the mean outcome with the treatments active along those paths alone, less the mean with
    none active. A path runs from one treatment to the outcome, and passes through no other.

    Parameters
    ----------
    paths, **filters
        As for `select_paths`. The filters apply to the paths of each treatment.
    given : name, iterable of names or mapping of name to value, optional
        What was observed in the actual world. It may include the treatments and their effects.
    graph, treatment, outcome, active, reference, state, data, states
        As for `effect_on_treated`.

    Examples
    --------
    >>> path_specific_effect(Graph("{A B} -> M -> Y; A -> Y"), ["A", "B"], "Y", "A -> Y").query
    E[Y[A=1, M[A=0, B=0]]] - E[Y | do(A=0, B=0)]
    """
    require_graph(graph, "path_specific_effect")
    on, off = _worlds(graph, treatment, outcome, active, reference)
    cut = graph.cut(incoming=list(on)) if len(on) > 1 else graph
    listed, edges = (
        by_treatment(graph, list(on), own) for own in (paths, filters.pop("first_edges", None))
    )
    chosen = {
        x: select_paths(cut, x, outcome, listed[x], first_edges=edges[x], **filters) for x in on
    }
    nested = _together(cut, {x: chosen[x].potential(on[x], off[x]) for x in on}, outcome)
    first, second = (_measure(v, given, state) for v in (nested, Potential(outcome, off)))
    return identify(graph, _difference(first, second), data=data, states=states)


def _together(graph: Graph, potentials: Mapping[str, Potential], outcome: str) -> Potential:
    """The outcome that each treatment reaches as it does in its own potential outcome."""
    treatments = list(potentials)
    affected = graph.descendants(treatments)

    def seen(own: Potential, parent: str) -> Any:
        """What a potential outcome has for a parent: a value, or a potential outcome."""
        return own.do.get(parent, Potential(parent, own.do if own.is_flat else {}))

    def inputs(views: tuple[Potential, ...]) -> dict[str, Any]:
        return {
            p: seen(views[treatments.index(p)], p)
            if p in potentials
            else tuple(seen(own, p) for own in views)
            for p in graph.parents(views[0].variable) & affected
        }

    root = tuple(potentials.values())
    made: dict[tuple[Potential, ...], Potential] = {}
    pending = [root]
    while pending:
        node = (views := pending[-1])[0].variable
        if all(own.is_flat for own in views):
            causes = graph.ancestors(node)
            do = {x: value for own in views for x, value in own.do.items() if x in causes}
        else:
            do = inputs(views)
            if waiting := [v for p, v in do.items() if p not in potentials and v not in made]:
                pending += waiting
                continue
            do = {p: v if p in potentials else made[v] for p, v in do.items()}
        made[pending.pop()] = Potential(node, do)
    return made[root]


def _worlds(
    graph: Graph, treatment: Names, outcome: str, active: Any, reference: Any
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings of the treatments at their active and at their reference values."""
    if not isinstance(outcome, str):
        raise QueryError(f"the outcome is one node, given by its name, not {outcome!r}")
    treatments = effect_masks(graph, treatment, outcome)[0]
    names = graph.bits.names(treatments)
    worlds = []
    for values in (active, reference):
        if isinstance(values, Mapping) and set(values) != set(names):
            raise QueryError(f"the values {dict(values)} must be for the treatments {list(names)}")
        worlds.append(values if isinstance(values, Mapping) else dict.fromkeys(names, values))
    on, off = (dict(read_pairs(world)) for world in worlds)
    if on == off:
        raise QueryError(f"the active and reference values are both {active!r}")
    return on, off


def _require_different(what: str, first: Any, second: Any) -> None:
    if read_pairs({"value": first}) == read_pairs({"value": second}):
        raise QueryError(f"the {what} are both {first!r}")


def _measure(outcome: Variable, given: Assignments, state: Any) -> Term:
    return Expectation(outcome, given) if state is None else Probability([(outcome, state)], given)


def _difference(first: Term, second: Term) -> Any:
    """If no path tells the two apart, this is a term less itself, which is still a query."""
    return Add(first, -second, evaluate=first != second)
