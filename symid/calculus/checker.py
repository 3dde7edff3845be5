"""Hands a derivation to the core, and says in the user's notation why it is rejected."""

from dataclasses import astuple

from sympy import Expr

from symid.calculus.conditions import why_open
from symid.calculus.conversion import Converter
from symid.calculus.core import syntax
from symid.calculus.core.proofs import check_proof
from symid.calculus.core.sources import is_supplied
from symid.calculus.steps import Derivation, Separation, Step
from symid.errors import InvalidDerivation, QueryError
from symid.formula.nodes import Probability, Summation, Term
from symid.formula.nodes.base import is_constant, own_symbol
from symid.formula.problem import Problem
from symid.names import sort_names


def check(derivation: Derivation, problem: Problem, partial: bool = False) -> None:
    """Raise `InvalidDerivation` unless the steps lead from the query to the formula.

    Unless the proof is `partial`, the problem's sources must supply each term of the formula.
    """
    converter = Converter(problem)
    proofs = [*derivation.lemmas, derivation]
    numbers = {id(lemma): number for number, lemma in enumerate(proofs)}
    leads = [*(f"lemma {number}, " for number in range(1, len(proofs))), ""]
    chains: list[syntax.Chain] = []
    malformed = None
    try:
        for proof, lead in zip(proofs, leads, strict=True):
            _add_chain(chains, proof, lead, converter, numbers)
    except InvalidDerivation as error:
        malformed = error  # An earlier step may fail too, and the first fault is the one to name.
    partial = partial or bool(malformed)
    try:
        check_proof(converter.diagram, converter.sources, converter.parts, chains, partial)
    except syntax.Rejected as error:
        if error.term is not None:
            raise _unsupplied(problem, converter.originals[error.term]) from None
        place = len(chains) - 1 if error.lemma is None else error.lemma
        if error.step is None:
            raise InvalidDerivation(f"{leads[place]}the query: {error}") from None
        step, cause = proofs[place].steps[error.step], str(error)
        if error.needed is not None:
            needed = Separation(*error.needed)
            if needed != step.separation:
                cause = f"it states {step.separation}, but the rule asks for {needed}"
            else:
                cause = why_open(problem.graph, needed) or cause
        raise InvalidDerivation(
            f"{leads[place]}step {error.step + 1} ({step.rule}): {cause}"
        ) from None
    if malformed:
        raise malformed


def _add_chain(
    chains: list[syntax.Chain],
    proof: Derivation,
    lead: str,
    converter: Converter,
    numbers: dict[int, int],
) -> None:
    """Add a proof's steps to the chains, as far as they are well formed."""
    current, source, place = proof.query, "the query", "the query"
    try:
        chains.append(syntax.Chain(converter.whole(current), []))
        for number, step in enumerate(proof.steps, 1):
            place = f"step {number}"
            if not isinstance(step, Step):
                raise InvalidDerivation("it is not a Step")
            place += f" ({step.rule})"
            # Compared as converted, since sympy's equality may be redefined by a subclass.
            if converter.whole(step.before) != converter.whole(current):
                raise InvalidDerivation(f"it does not start from {source}")
            if not isinstance(step.separation, Separation | None):
                raise InvalidDerivation("it states no separation")
            said = syntax.Separation(*astuple(step.separation)) if step.separation else None
            cited = tuple(numbers[id(lemma)] for lemma in step.lemmas)
            chains[-1].steps.append(
                syntax.Step(step.rule, converter.whole(step.after), said, cited)
            )
            current, source = step.after, f"the result of step {number}"
        place = "the formula"
        is_reached = converter.whole(proof.formula) == converter.whole(current)
    except InvalidDerivation as error:
        raise error.at(lead + place) from None
    if not is_reached:
        raise InvalidDerivation(f"{lead}the formula is not {source}")


def _unsupplied(problem: Problem, part: Expr) -> InvalidDerivation:
    assert isinstance(part, Term | Summation)
    nodes = part.nodes if isinstance(part, Term) else dict(part.bound).keys()
    if hidden := problem.graph.latent.intersection(nodes):
        cause = f"the formula mentions {sort_names(hidden)[0]!r}, which is hidden"
    elif problem.is_observational:
        cause = f"the formula still holds {part}"
    else:
        cause = f"no source supplies {part}"
    way = "check with {} to prove the equality alone"
    return InvalidDerivation(cause, way.format("partial=True"), command=way.format("--partial"))


def source_of(problem: Problem, term: Term) -> Probability | None:
    """The first source of which the term is a marginal or a conditional, if there is one."""
    converter, sources = Converter(problem), problem.sources
    term = term.with_values(lambda name, value: value if is_constant(value) else own_symbol(name))
    if problem.has_experiments:
        acted = list(term.interventions)
        sources = (Probability(set(problem.graph.observed).difference(acted), (), acted),)
    for source in sources:
        if is_supplied(converter.diagram, (converter.whole(source),), converter.probability(term)):
            return source
    return None


def checked(derivation: Derivation, problem: Problem) -> Derivation:
    """One of our own proofs, once the core has accepted it."""
    try:
        check(Derivation(derivation.query, derivation.query), problem, partial=True)
    except InvalidDerivation as error:
        raise QueryError(f"a proof of this query cannot be checked: {error}") from None
    try:
        check(derivation, problem)
    except InvalidDerivation as error:
        # Not the user's input, so it must not end as a SymidError does.
        raise RuntimeError(f"the checker rejects the proof: {error}") from error
    return derivation
