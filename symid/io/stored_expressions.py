"""Expressions as a table, in which each part stands once and refers to earlier parts by number.

The tags and the lists of names here are part of the saved format: add to them, and change none.
"""

import math
import re
from functools import cmp_to_key
from typing import Any, NamedTuple

import sympy
from sympy import Add, Basic, Expr, Float, Mul, Pow, Rational, S, Symbol
from sympy.core.symbol import Str

from symid.criteria.selection import Level, PathSelection, select_paths
from symid.criteria.unfolding import unfold
from symid.errors import ParseError, SymidError
from symid.formula.nodes import Bound, Expectation, Probability, Summation, Term
from symid.formula.unknown import Text
from symid.graph import Graph
from symid.identification.nested import Nested
from symid.io.stored_fields import row, typed

MAX_DEPTH = 200
MAX_PARTS = 2_000_000
"""The parts of one expression, each counted as often as it occurs."""
MAX_DIGITS = 4_000
MAX_BITS = 100_000
"""How large a number may become if the arithmetic around it is carried out."""

_UNARY = "Abs sign exp log floor ceiling sin cos tan asin acos atan sinh cosh tanh asinh acosh"
# Each function with its number of arguments; None is two or more.
_FUNCTIONS: dict[str, int | None] = {
    **dict.fromkeys([*_UNARY.split(), "atanh", "erf", "erfc"], 1),
    "KroneckerDelta": 2,
    "Min": None,
    "Max": None,
}
_GROWING = (sympy.exp, sympy.sinh, sympy.cosh)
_CONSTANTS = {"pi": S.Pi, "e": S.Exp1, "infinity": S.Infinity, "-infinity": S.NegativeInfinity}
_SIGNS = ("positive", "negative", "nonpositive", "nonnegative", "nonzero", "real")
_ASSUMPTIONS = {
    *_SIGNS,
    *(f"extended_{sign}" for sign in _SIGNS),
    *("algebraic", "antihermitian", "complex", "composite", "even", "finite", "hermitian"),
    *("imaginary", "infinite", "integer", "irrational", "noninteger", "odd", "polar", "prime"),
    *("rational", "transcendental", "zero"),
}
_LEVELS = {"active": Level.ACTIVE, "reference": Level.REFERENCE}
_WHOLE = re.compile(rf"-?[0-9]{{1,{MAX_DIGITS}}}")
_CANONICAL = cmp_to_key(Basic.compare)


class TableWriter:
    """Collects expressions. `graph` is the document's, or becomes that of a nested outcome."""

    def __init__(self, graph: Graph | None) -> None:
        self.graph = graph
        self.entries: list[list[Any]] = []
        self._numbers: dict[Basic, int] = {}

    def add(self, expr: Basic) -> int:
        """Enter an expression, and return its number."""
        if not isinstance(expr, Basic):
            raise SymidError(f"cannot save {type(expr).__name__} as part of a formula")
        if expr not in self._numbers:
            self.entries.append(self._entry(expr))
            self._numbers[expr] = len(self.entries) - 1
        return self._numbers[expr]

    def _entry(self, expr: Any) -> list[Any]:
        kind = type(expr)
        if kind is Probability or kind is Expectation:
            first = expr.variable if kind is Expectation else self._values(expr.parts[0])
            return [kind.__name__.lower(), first, *map(self._values, expr.parts[1:])]
        if kind is Summation:
            return ["sum", [[name, self.add(s)] for name, s in expr.bound], self.add(expr.body)]
        if kind is Nested:
            return ["nested", *self._paths(expr.selection), list(map(self.add, expr.args[1:]))]
        if kind in (Add, Mul):
            return [kind.__name__.lower(), list(map(self.add, expr.args))]
        if kind is Pow:
            return ["power", *map(self.add, expr.args)]
        if kind.__name__ in _FUNCTIONS and kind is getattr(sympy, kind.__name__):
            return ["function", kind.__name__, list(map(self.add, expr.args))]
        return _atom_entry(expr)

    def _values(self, pairs: Any) -> dict[str, int]:
        return {name: self.add(value) for name, value in pairs}

    def _paths(self, selection: PathSelection) -> list[Any]:
        if self.graph is None:
            self.graph = selection.graph
        if self.graph != selection.graph:
            raise SymidError("cannot save paths that were selected in another graph")
        words: dict[Any, str] = {level: word for word, level in _LEVELS.items()}
        copies = [
            [node, {parent: words.get(source, source) for parent, source in inputs.items()}]
            for node, inputs in selection.unfold()
        ]
        return [selection.treatment, selection.outcome, copies]


def _atom_entry(expr: Any) -> list[Any]:
    kind = type(expr)
    if kind is Bound:
        return ["bound", expr.variable, expr.level, expr.primed]
    if kind is Symbol:
        assumed = dict(sorted(expr.assumptions0.items()))
        if not assumed.pop("commutative", True):
            raise SymidError(f"cannot save the symbol {expr.name!r}, which does not commute")
        return ["symbol", expr.name, assumed]
    if kind in (Str, Text):
        return ["text", expr.name]
    if isinstance(expr, Rational):
        return ["rational", _digits(expr.p), _digits(expr.q)]
    if kind is Float:
        negative, mantissa, exponent, _ = expr._mpf_
        return ["float", _digits(-mantissa if negative else mantissa), int(exponent), expr._prec]
    for name, constant in _CONSTANTS.items():
        if expr is constant:
            return ["constant", name]
    raise SymidError(f"cannot save {kind.__name__}, in {str(expr)[:60]}: the format lacks it")


def _digits(number: int) -> str:
    if int(number).bit_length() > MAX_DIGITS * math.log2(10):
        raise SymidError(f"cannot save a number of more than {MAX_DIGITS:,} digits")
    return str(int(number))


class _Part(NamedTuple):
    expr: Any
    depth: int
    size: int
    bits: float


class TableReader:
    """Builds every entry of a table as it is written: no arithmetic is carried out."""

    def __init__(self, entries: Any, graph: Graph | None) -> None:
        self.graph = graph
        self._parts: list[_Part] = []
        self._used: list[_Part] = []
        for number, entry in enumerate(typed(entries, list, "expressions")):
            self._used = []
            try:
                self._parts.append(self._measured(self._build(entry)))
            except SymidError as error:
                raise ParseError(f"expression {number}: {error}") from None
            except (ValueError, TypeError) as error:
                raise ParseError(f"expression {number}: sympy refuses it: {error}") from None

    def get(self, number: Any, what: str = "an operand", kind: Any = Expr) -> Any:
        """The expression with this number."""
        if not 0 <= typed(number, int, what) < len(self._parts):
            raise ParseError(f"{what} must be the number of an earlier expression")
        self._used.append(part := self._parts[number])
        if not isinstance(part.expr, kind):
            raise ParseError(f"{what} cannot be expression {number}, which is of another kind")
        return part.expr

    def _build(self, entry: Any) -> Basic:
        match entry:
            case ["probability", outcomes, conditions, actions]:
                return Probability(*map(self._values, (outcomes, conditions, actions)))
            case ["expectation", str(variable), conditions, actions]:
                return Expectation(variable, self._values(conditions), self._values(actions))
            case ["sum", [_, *_] as pairs, body]:
                bound = [
                    (typed(name, str, "a variable"), self.get(symbol, "a summed symbol", Bound))
                    for name, symbol in (row(pair, 2, "a summed variable") for pair in pairs)
                ]
                return Summation(self.get(body), bound)
            case ["add" | "mul" as tag, [_, _, *_] as operands]:
                # Sorted anew, since equality depends on an order that is sympy's to change.
                ordered = sorted(map(self.get, operands), key=_CANONICAL)
                return (Add if tag == "add" else Mul)(*ordered, evaluate=False)
            case ["power", base, exponent]:
                return Pow(self.get(base), self.get(exponent), evaluate=False)
            case ["function", str(name), list(operands)]:
                if name not in _FUNCTIONS:
                    raise ParseError(f"the format has no function {name[:40]!r}")
                if len(operands) != (_FUNCTIONS[name] or max(2, len(operands))):
                    raise ParseError(f"{name} does not take {len(operands)} arguments")
                return getattr(sympy, name)(*map(self.get, operands), evaluate=False)
            case ["nested", str(x), str(y), [_, *_] as copies, ([_, _] | [_, _, _]) as values]:
                return Nested(self._paths(x, y, copies), *map(self._value, values))
        return _atom(entry)

    def _value(self, number: Any) -> Basic:
        return self.get(number, "a value", Basic)

    def _values(self, values: Any) -> dict[str, Basic]:
        return {name: self._value(n) for name, n in typed(values, dict, "a term's part").items()}

    def _paths(self, treatment: str, outcome: str, copies: list[Any]) -> PathSelection:
        if self.graph is None:
            raise ParseError("a nested outcome needs the document's graph")
        select_paths(self.graph, treatment, outcome, [])

        def source(index: Any, node: str, parent: str) -> Any:
            name, inputs = row(copies[index], 2, "a copy of a node")
            found = typed(inputs, dict, "a copy's inputs").get(parent) if name == node else None
            if parent == treatment and isinstance(found, str) and found in _LEVELS:
                return found
            if parent != treatment and type(found) is int and 0 <= found < index:
                return found
            raise ParseError(f"copy {index} does not fit the edge from {parent!r} to {node!r}")

        ends = self.graph, treatment, outcome
        return PathSelection(*ends, unfold(*ends, len(copies) - 1, source, "active".__eq__))

    def _measured(self, expr: Any) -> _Part:
        """Refuse what is small as a table but too large to print or to check."""
        used = self._used
        depth = 1 + max((part.depth for part in used), default=0)
        size = 1 + sum(part.size for part in used)
        bits = sum(part.bits for part in used)
        if isinstance(expr, Rational):
            bits = math.log2(max(abs(expr.p), expr.q))
        elif isinstance(expr, Float):
            bits = abs(expr._mpf_[2] + expr._mpf_[3])
        elif isinstance(expr, sympy.NumberSymbol):
            bits = 2
        elif isinstance(expr, Term):
            bits = 0
        elif isinstance(expr, Pow) and len(used) == 2 and expr.exp.is_number:
            bits = used[0].bits * 2 ** min(used[1].bits if _may_exceed_one(expr.exp) else 0, 64)
        elif isinstance(expr, _GROWING) and expr.args[0].is_number:
            bits = 2 ** min(bits + 1 if _may_exceed_one(expr.args[0]) else 1, 64)
        if depth > MAX_DEPTH:
            raise ParseError(f"formulas may nest {MAX_DEPTH} deep at most")
        if size > MAX_PARTS:
            raise ParseError(f"a formula may have {MAX_PARTS:,} parts at most")
        if bits > MAX_BITS:
            raise ParseError(f"its numbers would need more than {MAX_BITS:,} bits")
        return _Part(expr, depth, size, bits)


def _may_exceed_one(number: Expr) -> bool:
    return not number.is_Number or bool(abs(number) > 1)


def _atom(entry: Any) -> Basic:
    match entry:
        case ["symbol", str(name), dict(assumed)]:
            for key, value in assumed.items():
                if key not in _ASSUMPTIONS:
                    raise ParseError(f"the format has no assumption {key[:40]!r}")
                typed(value, bool, "an assumption")
            return Symbol(name, **assumed)
        case ["bound", str(variable), level, bool(primed)] if variable:
            return Summation.symbol(variable, _within(level, 0, MAX_PARTS, "a level"), primed)
        case ["text", str(text)]:
            return Str(text)
        case ["rational", numerator, denominator]:
            if _whole(denominator) <= 0:
                raise ParseError("a denominator must be positive")
            return Rational(_whole(numerator), _whole(denominator))
        case ["float", mantissa, exponent, precision]:
            scale = S(2) ** _within(exponent, -MAX_BITS, MAX_BITS, "a float's exponent")
            precision = _within(precision, 1, MAX_BITS, "a float's precision")
            return Float(_whole(mantissa) * scale, precision=precision)
        case ["constant", str(name)] if name in _CONSTANTS:
            return _CONSTANTS[name]
    raise ParseError(f"this is no entry of the format: {str(entry)[:60]}")


def _whole(digits: Any) -> int:
    if not isinstance(digits, str) or not _WHOLE.fullmatch(digits):
        raise ParseError(f"expected a whole number as text, of at most {MAX_DIGITS:,} digits")
    return int(digits)


def _within(number: Any, least: int, most: int, what: str) -> int:
    if not least <= typed(number, int, what) <= most:
        raise ParseError(f"{what} must be from {least:,} to {most:,}")
    return number
