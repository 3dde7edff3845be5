"""The formulas that a bandit chooses among, and what an observation of each costs."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice
from typing import Any

from symid import adjustment, front_door
from symid.arguments import brief, mapping, real_number
from symid.criteria.roles import effect_masks
from symid.errors import NotIdentifiable, QueryError
from symid.graph import Graph, require_graph
from symid.names import Names, format_set, name_key, sort_names

MAX_ARMS = 128
MAX_SETS_EXAMINED = 20_000
_CRITERIA: dict[str, Any] = {"adjustment": adjustment, "front door": front_door}


@dataclass(frozen=True)
class Arm:
    """One formula for the effect, made by `Arm.adjustment` or `Arm.front_door`.

    Attributes
    ----------
    kind : {"adjustment", "front door"}
    nodes : frozenset of str
        What it measures beside the treatment and the outcome.
    cost : float or None
        Of one whole observation. If None, it is added up from the costs of the variables.

    Examples
    --------
    >>> print(Arm.front_door("M", cost=5))
    front door {M}
    """

    kind: str
    nodes: frozenset[str]
    cost: float | None = None

    @classmethod
    def adjustment(cls, covariates: Names = (), cost: float | None = None) -> "Arm":
        """The adjustment formula on these covariates."""
        return cls("adjustment", _as_set(covariates), cost)

    @classmethod
    def front_door(cls, mediators: Names, cost: float | None = None) -> "Arm":
        """The front-door formula through these mediators."""
        return cls("front door", _as_set(mediators), cost)

    @property
    def covariates(self) -> frozenset[str]:
        """The adjustment set; empty for a front door."""
        return self.nodes if self.kind == "adjustment" else frozenset()

    @property
    def mediators(self) -> frozenset[str]:
        """The front-door set; empty for an adjustment."""
        return self.nodes - self.covariates

    def __str__(self) -> str:
        return f"{self.kind} {format_set(self.nodes)}"


def find_arms(
    graph: Graph,
    treatment: str,
    outcome: str,
    arms: str | Iterable[Arm | Names] | None = None,
    costs: Mapping[str, float] | None = None,
) -> tuple[Arm, ...]:
    """List the formulas to choose among, each checked and with its cost.

    Parameters
    ----------
    graph : Graph
    treatment, outcome : str
    arms : None, "minimal" or iterable
        None gives the valid adjustment sets that hold no needless covariate, the minimal
        front-door sets, and all front-door sets of nodes on causal paths. "minimal" gives the
        minimal sets of both kinds. An iterable holds `Arm` objects or adjustment sets.
    costs : mapping of name to number
        A node that is left out costs 1, the treatment and the outcome too.

    Examples
    --------
    >>> for arm in find_arms(Graph("X <- V -> Z -> Y; X -> M -> Y"), "X", "Y", costs={"Z": 2}):
    ...     print(arm, arm.cost)
    adjustment {V} 3.0
    adjustment {Z} 4.0
    front door {M} 3.0
    """
    require_graph(graph, "find_arms")
    if not isinstance(treatment, str) or not isinstance(outcome, str):
        raise QueryError("choosing a formula takes one treatment and one outcome, each a name")
    effect_masks(graph, treatment, outcome)
    costs = mapping("costs", costs, error=QueryError)
    prices = {name: _amount(brief(name), cost) for name, cost in costs.items()}
    graph.bits.mask(prices)
    if arms is None or (isinstance(arms, str) and arms == "minimal"):
        found = _from_graph(graph, treatment, outcome, minimal=arms is not None)
    elif isinstance(arms, str) or not isinstance(arms, Iterable):
        raise QueryError(f"arms must be None, 'minimal' or a list of arms, not {brief(arms)}")
    else:
        found = _checked(graph, treatment, outcome, arms)

    def priced(arm: Arm) -> Arm:
        total = math.fsum(prices.get(name, 1) for name in (treatment, outcome, *arm.nodes))
        cost = total if arm.cost is None else _amount(str(arm), arm.cost)
        if not cost:
            raise QueryError(f"{arm} would be free, so it would win whatever its variance")
        return replace(arm, cost=cost)

    return tuple(map(priced, found))


def _as_set(names: Names) -> frozenset[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise QueryError(f"an arm is an Arm, a name or a set of names, not {brief(names)}")
    return frozenset(map(str, listed))


def _amount(what: str, cost: Any) -> float:
    cost = float(cost) if isinstance(cost, Decimal) else cost
    return real_number(f"the cost of {what}", cost, least=0, error=QueryError)


def _checked(graph: Graph, x: str, y: str, given: Iterable[Arm | Names]) -> list[Arm]:
    arms: dict[str, Arm] = {}
    for entry in given:
        arm = entry if isinstance(entry, Arm) else Arm.adjustment(entry)
        if arm.kind not in _CRITERIA:
            raise QueryError(f"an arm's kind is 'adjustment' or 'front door', not {arm.kind!r}")
        if reason := _CRITERIA[arm.kind].why_invalid(graph, x, y, arm.nodes):
            raise QueryError(f"{arm} is not valid: {reason}")
        if arm.kind == "front door" and not arm.nodes:
            raise QueryError("a front-door arm needs a mediator")
        if str(arm) in arms:
            raise QueryError(f"{arm} is listed twice")
        arms[str(arm)] = arm
    if not arms:
        raise QueryError("the list of arms is empty")
    return list(arms.values())


def _from_graph(graph: Graph, x: str, y: str, minimal: bool) -> list[Arm]:
    def bounded(sets: Iterable[frozenset[str]], limit: int, what: str) -> set[frozenset[str]]:
        found = set(islice(sets, limit + 1))
        if len(found) > limit:
            raise too_many(limit, what)
        return found

    def too_many(limit: int, what: str) -> QueryError:
        way_out = "" if minimal else "pass arms='minimal', or "
        return QueryError(
            f"too many formulas: there are more than {limit:,} {what}; "
            f"{way_out}list those to compare in arms="
        )

    doors = bounded(front_door.minimal_sets(graph, x, y), MAX_ARMS, "front-door sets")
    if minimal:
        sets = bounded(adjustment.minimal_sets(graph, x, y), MAX_ARMS, "minimal adjustment sets")
    else:
        others = set(graph.observed) - {x, y}
        off_path = others - adjustment.causal_nodes(graph, x, y)
        on_path = front_door.all_sets(graph, x, y, excluded=off_path)
        doors |= bounded(on_path, MAX_ARMS, "front-door sets")
        listed = adjustment.all_sets(graph, x, y, excluded=others - _linked_around(graph, x, y))
        valid = bounded(listed, MAX_SETS_EXAMINED, "adjustment sets")
        # Dropping a covariate that says nothing more of the outcome raises no cost or variance.
        sets = {
            z
            for z in valid
            if not any(z - {v} in valid and graph.d_separated(v, y, z - {v} | {x}) for v in z)
        }
    arms = [*map(Arm.adjustment, sets), *map(Arm.front_door, filter(None, doors))]
    if len(arms) > MAX_ARMS:
        raise too_many(MAX_ARMS, "arms")
    if not arms:
        raise NotIdentifiable(
            f"there is no formula to choose. No adjustment set: {adjustment.why_none(graph, x, y)}"
            f". No front-door set: {front_door.why_none(graph, x, y) or 'there is no causal path'}"
        )
    return sorted(arms, key=lambda a: (a.kind, len(a.nodes), [*map(name_key, sort_names(a.nodes))]))


def _linked_around(graph: Graph, x: str, y: str) -> frozenset[str]:
    """The nodes joined to the outcome by a path, open or not, that avoids the treatment."""
    links = {tuple(sorted(edge)) for edge in (*graph.directed, *graph.bidirected) if x not in edge}
    skeleton = Graph(nodes=[y], bidirected=[(a, b) for a, b in links])
    return next(part for part in skeleton.districts() if y in part)
