"""The section of a report that shows two models which no data can tell apart."""

from collections.abc import Iterator

import sympy

from symid.errors import QueryError
from symid.identification import Identification
from symid.models.parity import Bit, Equation
from symid.render.blocks import (
    XOR,
    Block,
    Columns,
    Inline,
    Line,
    Name,
    Paragraph,
    Sign,
    joined,
    listed,
)
from symid.render.model_pair import ModelPair

_HEADER = [["Model 1"], ["Model 2"]]


def counterexample(result: Identification) -> Iterator[Block]:
    try:
        pair = ModelPair(result)
    except QueryError:
        yield Paragraph(["No two models were found that disagree on the query as a whole."])
        return
    first = pair.models[0]
    labels = _labels(pair.causes, set(result.graph.nodes))

    def label(bit: Bit) -> Name:
        name = labels.get(bit.variable, bit.variable)
        return Name(f"{name}[{bit.place}]" if len(first.equations[bit.variable]) > 1 else name)

    def right_side(equation: Equation) -> Line:
        coin = [_coin(str(equation.flip))] if equation.flip else []
        return joined([*map(label, equation.inputs), *coin], " ", XOR, " ") or ["0"]

    line: list[Inline] = [
        "These two models of the graph give the observed variables the same strictly positive "
        "distribution. Here ",
        XOR,
        " is addition modulo 2, and each ",
        _coin("p"),
        " is a new coin that is 1 with probability ",
        Sign("p", "<i>p</i>"),
        ".",
    ]
    if labels:
        line += [" Hidden common causes: ", *listed(labels.values()), "."]
    if any(bit.place for bit in pair.bits):
        line.append(" A number in square brackets picks a binary digit, counted from the lowest.")
    if pair.idle:
        line.append(" The observed nodes that are left out are fair coins.")
    for name, coding in pair.codings().items():
        pairs = ", ".join(f"{state} for {code}" for state, code in coding.items())
        shared = "; those for one number are equally likely" * (len(coding) > 2)
        line += [" The states of ", Name(name), f" are {pairs}{shared}."]
    yield Paragraph(line)
    rows: list[list[Line]] = [[["Variable"], *_HEADER]]
    for bit in pair.bits:
        one, two = map(right_side, pair.equations(bit))
        rows.append([[label(bit)], one, ["the same"] if one == two else two])
    yield Columns(rows)
    yield _disagreement(pair)


def _labels(causes: list[str], taken: set[str]) -> dict[str, str]:
    """Short names for the hidden causes: U1, U2, ..., unless nodes have those."""
    free = (n for n in range(1, len(causes) + len(taken) + 1) if not {f"U{n}", f"U_{n}"} & taken)
    return {cause: f"U{number}" for cause, number in zip(causes, free, strict=False)}


def _coin(chance: str) -> Sign:
    return Sign(rf"\mathrm{{B}}({chance})", f"B({chance})")


def _disagreement(pair: ModelPair) -> Paragraph:
    """The query's two values, at the states where they differ most."""
    line: list[Inline] = ["Yet they disagree on ", pair.query]
    if not (tables := pair.answers(most_rows=1)):
        return Paragraph([*line, "."])
    row = tables[0].variables
    for place, variable in enumerate(row):
        line += [", " if place else ". At ", Name(variable), f" = {tables[0].states[variable][0]}"]
    one, two = (_number(table.to_numpy().flat[0]) for table in tables)
    return Paragraph(
        [*line, ", it is " if row else ": it is ", one, " in model 1 and ", two, " in model 2."]
    )


def _number(value: object) -> Inline:
    if isinstance(value, sympy.Expr) and not value.is_Rational:
        return value
    return f"{value:.6g}" if isinstance(value, float) else str(value)
