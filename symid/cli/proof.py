"""What ``--proof`` adds to an answer: a checked derivation, or two models that disagree."""

import math
from dataclasses import asdict
from fractions import Fraction
from typing import Any

from symid.calculus import Derivation
from symid.calculus.checker import checked
from symid.cli.output import Answer, latex_comment
from symid.cli.values import aligned, columns_latex, columns_text, values_json
from symid.errors import QueryError
from symid.formula import Table, to_latex, to_text
from symid.identification import Identification
from symid.latex_names import name_to_latex, text_to_latex
from symid.models.parity import Bit, Equation
from symid.names import format_set, quote, sort_names
from symid.render.model_pair import ModelPair

_MOST_ROWS = 16
_LEGEND = "^ is addition modulo 2, and each B(p) is a new coin that is 1 with probability p."


def derivation_proof(result: Identification, width: dict[str, Any]) -> Answer:
    """The derivation, once the checker has accepted it."""
    derivation = checked(result.derivation, result.problem)
    return Answer(
        text=lambda: f"Proof, each step checked against the graph:\n{derivation}",
        latex=lambda: derivation.latex(**width),
        json=lambda: derivation_json(derivation, width),
    )


def derivation_json(derivation: Derivation, width: dict[str, Any]) -> dict[str, Any]:
    """The steps as text, and the whole as LaTeX."""
    return {
        "steps": [
            {
                "rule": step.rule,
                "before": to_text(step.before, beside=derivation.query),
                "after": to_text(step.after, beside=derivation.query),
                "separation": step.separation
                and {role: sort_names(s) for role, s in asdict(step.separation).items()},
            }
            for step in derivation.steps
        ],
        "latex": derivation.latex(**width),
    }


def counterexample_proof(result: Identification) -> Answer:
    """The two models, or the reason that there are none to show."""
    try:
        report = _Report(result)
    except QueryError:
        note = "No two models were found that disagree on the query as a whole."
        return Answer(lambda: note, lambda: latex_comment(note), lambda: {"models": None})
    return Answer(report.text, report.latex, report.json)


class _Report(ModelPair):
    """Two models by their equations, with their joint and their effects where those are small."""

    def __init__(self, result: Identification) -> None:
        super().__init__(result)
        first, observed = self.models[0], sort_names(self.graph.observed)
        self.joint = None
        if self.exact and math.prod(map(first.size, observed)) <= _MOST_ROWS:
            self.joint = first.sparse(observed, True).joint(observed)
        self.effects = self.answers(_MOST_ROWS)

    def bit(self, bit: Bit, latex: bool) -> str:
        is_node = bit.variable in self.graph.nodes
        name = (name_to_latex if latex else quote if is_node else str)(bit.variable)
        if len(self.models[0].equations[bit.variable]) == 1:
            return name
        return f"{name}[{bit.place}]"

    def right_side(self, equation: Equation, latex: bool = False) -> str:
        parts = [self.bit(bit, latex) for bit in equation.inputs]
        if equation.flip:
            parts.append(rf"\mathrm{{B}}({equation.flip})" if latex else f"B({equation.flip})")
        return (r" \oplus " if latex else " ^ ").join(parts) or "0"

    def notes(self) -> list[str]:
        notes = []
        if any(bit.place for bit in self.bits):
            notes.append("V[i] is binary digit i of V, counted from the lowest, 0.")
        if idle := self.idle:
            coins = format_set(idle) if len(idle) <= 8 else f"the other {len(idle)} observed nodes"
            notes.append(f"Left out, as fair coins: {coins}.")
        for name, coding in self.codings().items():
            pairs = ", ".join(f"{state!r} for {code}" for state, code in coding.items())
            shared = "; those for one number are equally likely" * (len(coding) > 2)
            notes.append(f"The states of {quote(name)} are {pairs}{shared}.")
        return notes

    def text(self) -> str:
        rows = [["", "Model 1", "Model 2"]]
        for bit in self.bits:
            first, second = map(self.right_side, self.equations(bit))
            rows.append([f"{self.bit(bit, False)} =", first, "same" if first == second else second])
        parts = ["\n".join([_LEGEND, *self.notes()]), aligned(rows)]
        agreement = "Both models give the observed variables one strictly positive distribution"
        if self.joint is None:
            parts.append(f"{agreement}.")
        else:
            parts.append(f"{agreement}:\n{columns_text({'P': self.joint})}")
        effects = dict(zip(rows[0][1:], self.effects, strict=False))
        ending = f":\n{columns_text(effects)}" if effects else "."
        return "\n\n".join([*parts, f"They disagree on {self.query}{ending}"])

    def latex(self) -> str:
        headings = [text_to_latex(f"Model {number}") for number in (1, 2)]
        rows = [f"& {headings[0]} && {headings[1]}"]
        for bit in self.bits:
            first, second = (self.right_side(e, latex=True) for e in self.equations(bit))
            other = r"\text{same}" if first == second else second
            rows.append(f"{self.bit(bit, True)} = {{}} & {first} && {other}")
        lines = [
            r"Here $\oplus$ is addition modulo 2, and each $\mathrm{B}(p)$ is a new coin that is 1 "
            "with probability $p$.",
            *(" ".join(f"${text_to_latex(w)}$" for w in note.split()) for note in self.notes()),
            r"\begin{align*}",
            # The braces keep TeX from reading a name's bracket as an option of the line break.
            " \\\\\n{}".join(rows),
            r"\end{align*}",
            "Both models give the observed variables one strictly positive distribution.",
        ]
        if self.joint is not None:
            lines.append(rf"\[ {columns_latex({'P': self.joint})} \]")
        lines.append(f"They disagree on ${to_latex(self.query)}$.")
        if self.effects:
            lines.append(rf"\[ {columns_latex(dict(zip(headings, self.effects, strict=True)))} \]")
        return "\n".join(lines)

    def json(self) -> dict[str, Any]:
        def values(table: Table) -> list[dict[str, Any]]:
            return values_json(table, isinstance(table.to_numpy().flat[0], Fraction))

        def equation(bit: Bit, model: int) -> dict[str, Any]:
            inputs, flip = self.equations(bit)[model]
            return {"bit": bit, "inputs": inputs, "flip": str(flip)}

        return {
            "models": [
                {
                    "equations": [equation(bit, model) for bit in self.bits],
                    "effect": values(self.effects[model]) if self.effects else None,
                }
                for model in (0, 1)
            ],
            "states": {name: list(coding.items()) for name, coding in self.codings().items()},
            "joint": None if self.joint is None else values(self.joint),
        }
