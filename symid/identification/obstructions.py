"""The reasons that a query has no formula. Each is a value that prints as a sentence."""

from dataclasses import dataclass
from typing import NamedTuple

from symid.calculus.conversion import Converter
from symid.calculus.core import obstructions as core
from symid.calculus.core.diagram import Diagram
from symid.calculus.core.syntax import Expression, Rejected, Sources
from symid.errors import InvalidDerivation
from symid.formula import nodes
from symid.formula.nodes import Probability
from symid.formula.problem import Problem
from symid.graph import Graph
from symid.identification.interventional.algorithm import districts, nested_districts
from symid.identification.interventional.moves import act_on_conditions
from symid.identification.interventional.trace import UNTRACED
from symid.identification.interventional.tree import Term
from symid.names import format_set, quote


@dataclass(frozen=True)
class Hedge:
    """Two nested sets of observed nodes whose presence rules out any formula.

    Hidden common causes link up each set, and within `forest` every node has a directed path to
    `subforest`. Only `forest` holds treatments, and `subforest` leads to the outcomes without
    passing through one.

    Attributes
    ----------
    forest, subforest : frozenset of str
    treatments, outcomes : frozenset of str
        The unconditional effect that the hedge blocks. For a conditional query, each condition has
        joined the treatments if rule 2 allows it, and otherwise the outcomes.
    """

    forest: frozenset[str]
    subforest: frozenset[str]
    treatments: frozenset[str]
    outcomes: frozenset[str]

    def __str__(self) -> str:
        forest, subforest = format_set(self.forest), format_set(self.subforest)
        acted = format_set(self.forest & self.treatments)
        return (
            f"{forest} and {subforest} form a hedge: hidden common causes link all of {forest}, "
            f"and the rest of it leads into {subforest}, so no data can tell the effect of "
            f"{acted} on {subforest} from confounding."
        )

    def __repr__(self) -> str:
        return f"<Hedge {format_set(self.forest)} around {format_set(self.subforest)}>"

    def check(self, diagram: Diagram, sources: Sources, term: Expression) -> None:
        """Have the core verify that this bars the term, which is in the core's own form."""
        core.check_hedge(diagram, self.forest, self.subforest)
        core.check_factor(diagram, sources, term, self.subforest)
        diagram.require(self.treatments | self.outcomes)
        leads_out = self.subforest <= diagram.ancestors(self.outcomes, self.treatments)
        if not (leads_out and self.forest & self.treatments) or self.treatments & (
            self.subforest | self.outcomes
        ):
            raise Rejected("the sets do not form a hedge for those treatments and outcomes")


@dataclass(frozen=True)
class Conflict:
    """A district whose factor needs one variable at two values at once, as no experiment has it.

    Attributes
    ----------
    district : frozenset of str
        Observed nodes that hidden common causes link.
    variable : str
        A member of the district, or a parent of one.
    witness : str or None
        A node that is itself needed in two worlds, if there is one.
    """

    district: frozenset[str]
    variable: str
    witness: str | None = None

    def __str__(self) -> str:
        variable = quote(self.variable)
        if self.witness:
            return (
                f"It needs {quote(self.witness)} in two worlds at once, which differ in "
                f"{variable}. A unit shows one of them only, so no experiment gives both."
            )
        needs = "its natural value and another" if self.variable in self.district else "two values"
        return (
            f"Hidden common causes link {format_set(self.district)}, and those nodes need "
            f"{variable} at {needs} at once, which no experiment can give them."
        )

    def check(self, diagram: Diagram, sources: Sources, term: Expression) -> None:
        """Have the core verify that this bars the term, which is in the core's own form."""
        core.check_conflict(diagram, term, self.district, self.variable, self.witness)


class Lack(NamedTuple):
    """Why one source does not supply a factor.

    It "holds" some of the factor's nodes still; it "fixes" a parent at a value that will not do; or
    hidden causes link the factor with other nodes, which is a hedge, and it "confounds" them.
    """

    kind: str
    nodes: frozenset[str]

    def __str__(self) -> str:
        nodes = format_set(self.nodes)[1:-1]
        if self.kind == "holds":
            return f"{nodes} is set and not observed"
        if self.kind == "fixes":
            return f"{nodes} is fixed, and the factor needs another of its values"
        return f"it is confounded with {nodes}"


@dataclass(frozen=True)
class Unsupplied:
    """A factor P(district | do(parents)) that the query needs, and that no source determines.

    Attributes
    ----------
    district, parents : frozenset of str
    lacks : tuple of Lack
        The reason for each source, in their order.
    """

    district: frozenset[str]
    parents: frozenset[str]
    lacks: tuple[Lack, ...]

    @property
    def factor(self) -> Probability:
        return Probability(self.district, (), self.parents)

    def __str__(self) -> str:
        numbers: dict[Lack, list[str]] = {}
        for number, lack in enumerate(self.lacks, 1):
            numbers.setdefault(lack, []).append(str(number))
        causes = "; ".join(
            f"in sources {', '.join(others)} and {last}, {lack}"
            if others
            else f"in source {last}, {lack}"
            for lack, (*others, last) in numbers.items()
        )
        return f"It needs the factor {self.factor}, which no source supplies: {causes}."

    def check(self, diagram: Diagram, sources: Sources, term: Expression) -> None:
        """Have the core verify that this bars the term, which is in the core's own form."""
        for parents, reasons in core.check_factor(diagram, sources, term, self.district):
            is_whole = (parents, len(reasons)) == (self.parents, len(self.lacks))
            if is_whole and all(lack in own for lack, own in zip(self.lacks, reasons, strict=True)):
                return
        raise Rejected("the factor has other parents, or a source lacks it for another reason")


@dataclass(frozen=True)
class Doubt:
    """Why a query is neither identified nor proved not to be identifiable."""

    reason: str

    def __str__(self) -> str:
        return self.reason


Obstruction = Hedge | Conflict | Unsupplied
"""What proves that a term has no formula. A new kind needs a sentence, and a `check`."""


def fault_in(problem: Problem, obstruction: Obstruction, term: nodes.Term) -> str | None:
    """Why the core does not accept that the obstruction bars the term, if it does not."""
    converter = Converter(problem)
    try:
        obstruction.check(converter.diagram, converter.sources, converter.probability(term))
    except InvalidDerivation as error:
        return str(error)
    return None


def find_hedge(graph: Graph, query: Term) -> Hedge | None:
    """The smallest of the hedges on which ID sticks, or None if the query is identifiable."""
    outcomes, given, do = act_on_conditions(graph.bits, query, UNTRACED)
    outcomes |= given
    bits = graph.bits.project(graph.hidden_mask, graph.bits.ancestors(outcomes))
    causes = bits.ancestors(outcomes, bits.everything & ~do)
    ends = ((nested_districts(bits, inner)[-1], inner) for inner in districts(bits, causes))
    stuck = [(outer, inner) for outer, inner in ends if outer != inner]
    if not stuck:
        return None
    forest, subforest = min(stuck, key=lambda pair: pair[0].bit_count())
    return Hedge(*map(graph.named, (forest, subforest, do | query.do, outcomes)))
