"""Two models that agree on the data and disagree on the query."""

from collections.abc import Iterator

from symid.errors import QueryError
from symid.identification import Identification
from symid.identification.classes.disagreement import Disagreement
from symid.latex_names import name_to_latex
from symid.models.parity import Bit, Equation, Gated
from symid.render.blocks import (
    Block,
    Caption,
    Columns,
    Formula,
    Gap,
    Inline,
    Line,
    Name,
    Number,
    Paragraph,
    Sign,
    Wording,
    braced,
    joined,
    walk,
)
from symid.render.sections.model_pair import ModelPair
from symid.render.sections.values import axis, side_by_side, state

_MODELS = ["Model 1", "Model 2"]
_XOR = Sign("^", r"\oplus", "⊕")
_MOST_IDLE = 8


def counterexample(result: Identification, most_rows: int) -> Iterator[Block]:
    """The models' equations, with their joint and their effects where those have few rows."""
    if isinstance(found := result.obstruction, Disagreement):
        result.check()
        yield Paragraph("A linear model gives the query different values in two DAGs of the class.")
        for word, own, other in (
            ("first", found.first, found.second),
            ("second", found.second, found.first),
        ):
            edges = (walk(edge, ["->"]) for edge in own.directed if edge not in other.directed)
            yield Paragraph([f"Only the {word} has ", *joined(edges, ", "), "."])
        return
    try:
        pair = ModelPair(result)
    except QueryError:
        yield Paragraph("No two models are built that disagree on the query as a whole.")
        return
    causes = _causes(pair)

    def label(bit: Bit) -> list[Inline]:
        name = causes.get(bit.variable) or Name(bit.variable)
        is_single = len(pair.models[0].equations[bit.variable]) == 1
        return [name] if is_single else [name, Sign(f"[{bit.place}]", f"[{bit.place}]")]

    def parts(term: Gated) -> list[Line]:
        coin = [[_coin(str(term.flip))]] if term.flip else []
        own = joined([*map(label, term.inputs), *coin], " ", _XOR, " ")
        gap = Wording(page=" ")  # A narrow column needs a place to break.
        gates = [part for bit, value in term.gate for part in ("[", *label(bit), f"={value}]", gap)]
        is_sum = gates and len(term.inputs) + len(coin) > 1
        return [[*gates, *(["(", *own, ")"] if is_sum else own)]] if own else []

    def right_side(equation: Equation) -> Line:
        return (
            joined([part for term in equation.terms for part in parts(term)], " ", _XOR, " ") or "0"
        )

    if result.problem.has_policies:
        simple: list[Inline] = ["For a policy that is constant or copies an input, the query is "]
        yield Caption([*simple, Formula(pair.query), "."])
    yield from _legend(pair, list(causes.values()))
    yield Gap()
    rows: list[list[Line]] = [[[Wording(page="Variable")], *_MODELS]]
    for bit in pair.bits:
        one, two = map(right_side, pair.equations(bit))
        rows.append([[*label(bit), " ="], one, "same" if one == two else two])
    yield Columns(rows)
    yield Gap()
    joint = pair.joint(most_rows)
    agreement = "Both models give the observed variables one strictly positive distribution"
    if pair.has_experiments:
        agreement = agreement.replace("models", "models agree on every experiment, and", 1)
    elif not result.problem.is_observational:
        agreement = agreement.replace("models", "models agree on every source, and", 1)
    yield Caption(agreement + (":" if joint else "."))
    if joint:
        yield side_by_side([[Name("P")]], [joint])
    yield Gap()
    yield from _disagreement(pair, most_rows)


def _causes(pair: ModelPair) -> dict[str, Sign]:
    """The hidden causes, which on a page have the short names U1, U2, ..., unless nodes do."""
    taken = set(pair.graph.nodes)
    numbers = range(1, len(pair.causes) + len(taken) + 1)
    free = (n for n in numbers if not {f"U{n}", f"U_{n}"} & taken)
    return {
        cause: Sign(cause, name_to_latex(f"U{number}"), f"<i>U</i><sub>{number}</sub>")
        for cause, number in zip(pair.causes, free, strict=False)
    }


def _coin(chance: str) -> Sign:
    return Sign(f"B({chance})", rf"\mathrm{{B}}({chance})")


def _legend(pair: ModelPair, causes: list[Sign]) -> Iterator[Block]:
    coins: list[Inline] = [_coin("p"), " is a new coin that is 1 with probability ", Name("p"), "."]
    line: list[Inline] = [
        Wording(page="In these two models, "),
        _XOR,
        " is addition modulo 2, and each ",
        *coins,
    ]
    hidden = [" Hidden common causes: ", *joined(([c] for c in causes), ", "), "."]
    yield Caption([*line, Wording(page=hidden * bool(causes))])
    if pair.models[0].has_noise:
        yield Caption("A unit keeps its coins in every world.")
    if any(equation.gated for bit in pair.bits for equation in pair.equations(bit)):
        yield Caption("A factor [V=1] is 1 if V is 1, and else 0.")
    if any(bit.place for bit in pair.bits):
        yield Caption("V[i] is binary digit i of V, counted from the lowest, 0.")
    if idle := pair.idle:
        many = [f"the other {len(idle)} observed nodes"]
        yield Caption(
            ["Left out, as fair coins: ", *(many if len(idle) > _MOST_IDLE else braced(idle)), "."]
        )
    for name, coding in pair.codings().items():
        pairs = ", ".join(f"{own!r} for {code}" for own, code in coding.items())
        shared = "; those for one number are equally likely" * (len(coding) > 2)
        yield Caption(["The states of ", Name(name), f" are {pairs}{shared}."])


def _disagreement(pair: ModelPair, most_rows: int) -> Iterator[Block]:
    line: list[Inline] = ["They disagree on ", Formula(pair.query)]
    match pair.answers(most_rows):
        case []:
            yield Caption([*line, "."])
        case [[(where, one)], [(_, two)]]:
            at = joined(([axis(name), " = ", state(own)] for name, own in where.items()), ", ")
            line += [". At ", *at, ", it is "] if at else [": it is "]
            yield Caption([*line, Number(one), " in model 1 and ", Number(two), " in model 2."])
        case tables:
            yield Caption([*line, ":"])
            yield side_by_side(_MODELS, tables)
