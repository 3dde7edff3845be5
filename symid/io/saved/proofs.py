"""A derivation as plain data. Its lemmas stand in one list, and a step cites them by place."""

from collections.abc import Callable
from typing import Any

from sympy import Expr

from symid.calculus import Derivation, Separation, Step
from symid.errors import ParseError, SymidError
from symid.graph import Graph
from symid.io.saved.expressions import TableReader
from symid.io.saved.fields import read_sets, record, set_fields, typed

_SEPARATION = ("x", "y", "given", "cut_incoming", "cut_outgoing")
_CHAIN = ("query", "formula", "steps")


def proof_fields(
    derivation: Derivation, write: Callable[[Derivation, Expr], Any]
) -> dict[str, Any]:
    """Write a proof, with `write(chain, expression)` for each expression in it or in a lemma."""
    places = {id(lemma): place for place, lemma in enumerate(derivation.lemmas)}

    def step_fields(chain: Derivation, step: Step) -> dict[str, Any]:
        if not isinstance(step, Step) or not isinstance(step.rule, str):
            raise SymidError("cannot save a derivation unless each step is a Step with a rule")
        cited = [places[id(lemma)] for lemma in step.lemmas]
        return {
            "rule": step.rule,
            "before": write(chain, step.before),
            "after": write(chain, step.after),
            "separation": step.separation and set_fields(step.separation, _SEPARATION),
        } | ({"lemmas": cited} if cited else {})

    def chain_fields(chain: Derivation) -> dict[str, Any]:
        query = write(chain, chain.query)
        steps = [step_fields(chain, step) for step in chain.steps]
        return {"query": query, "formula": write(chain, chain.formula), "steps": steps}

    lemmas = list(map(chain_fields, derivation.lemmas))
    return chain_fields(derivation) | ({"lemmas": lemmas} if lemmas else {})


def read_proof(fields: Any, table: TableReader, graph: Graph | None) -> Derivation:
    """Read what `proof_fields` wrote with the numbers of a table."""
    record(fields, "the proof", _CHAIN, ["lemmas"])
    lemmas: list[Derivation] = []
    for number, lemma in enumerate(typed(fields.get("lemmas", []), list, "the lemmas"), 1):
        record(lemma, f"lemma {number}", _CHAIN)
        try:
            lemmas.append(_read_chain(lemma, table, lemmas, graph))
        except ParseError as error:
            raise error.at(f"lemma {number}") from None
    derivation = _read_chain(fields, table, lemmas, graph)
    # The checker would pass over such a lemma, and a reader of the file might trust it.
    if len(derivation.lemmas) < len(lemmas):
        raise ParseError("the proof lists a lemma that it does not rest on")
    return derivation


def _read_chain(
    fields: dict[str, Any], table: TableReader, lemmas: list[Derivation], graph: Graph | None
) -> Derivation:
    listed = enumerate(typed(fields["steps"], list, "steps"), 1)
    steps = tuple(_read_step(step, f"step {number}", table, lemmas) for number, step in listed)
    query, formula = (table.get(fields[key], f"the {key}") for key in ("query", "formula"))
    return Derivation(query, formula, steps, graph)


def _read_step(fields: Any, what: str, table: TableReader, lemmas: list[Derivation]) -> Step:
    record(fields, what, ["rule", "before", "after"], ["separation", "lemmas"])
    before, after = (table.get(fields[side], f"{side!r} in {what}") for side in ("before", "after"))
    if (said := fields.get("separation")) is not None:
        said = Separation(*read_sets(said, f"{what}'s separation", _SEPARATION))
    cited = typed(fields.get("lemmas", []), list, f"the lemmas of {what}")
    if not all(type(place) is int and 0 <= place < len(lemmas) for place in cited):
        raise ParseError(f"{what} must cite earlier lemmas, each by its place in the list")
    rule = typed(fields["rule"], str, f"the rule of {what}")
    return Step(rule, before, after, said, tuple(lemmas[place] for place in cited))
